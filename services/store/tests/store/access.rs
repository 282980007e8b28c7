use muster_client::Client;
use muster_proto::{
    CreateRequest, FollowRequest, GetRequest, ListRequest, Source, WatchRequest, from_struct, to_struct,
};
use muster_testkit::{TestStore, objects::config_map};
use tonic::Code;

fn list(resource: &str) -> ListRequest {
    ListRequest { resource: resource.into(), ..Default::default() }
}

#[tokio::test]
async fn open_reads_cover_everything_but_secrets_and_writes() {
    let store = TestStore::start_with(|config| config.open_reads = true).await;
    let mut stranger = Client::new(&store.address(), "").unwrap().store();
    assert_eq!(stranger.list(list("ns")).await.unwrap().into_inner().items.len(), 4);

    let follow = |resource: &str| FollowRequest {
        sources: vec![Source { resource: resource.into(), ..Default::default() }],
        ..Default::default()
    };
    let refusals = [
        stranger
            .create(CreateRequest { object: Some(to_struct(config_map("a"))), ..Default::default() })
            .await
            .unwrap_err(),
        stranger.list(list("Secret")).await.unwrap_err(),
        stranger
            .get(GetRequest { resource: "secrets.v1.".into(), name: "a".into(), ..Default::default() })
            .await
            .unwrap_err(),
        stranger.watch(WatchRequest { resource: "SECRETS".into(), ..Default::default() }).await.unwrap_err(),
        stranger.follow(follow("secret")).await.unwrap_err(),
        stranger.follow(follow("*")).await.unwrap_err(),
    ];
    assert_eq!(refusals.map(|refusal| refusal.code()), [Code::Unauthenticated; 6]);
}

#[tokio::test]
async fn closed_reads_and_wrong_tokens_are_refused() {
    let store = TestStore::start().await;
    for token in ["", "another"] {
        let refusal = Client::new(&store.address(), token).unwrap().store().list(list("pods")).await.unwrap_err();
        assert_eq!(refusal.code(), Code::Unauthenticated);
    }
}

#[tokio::test]
async fn objects_travel_as_plain_json_and_default_to_the_default_namespace() {
    let store = TestStore::start().await;
    let request = CreateRequest { object: Some(to_struct(config_map("plain"))), ..Default::default() };
    let created = from_struct(store.client().store().create(request).await.unwrap().into_inner().object.unwrap());
    assert_eq!(Some(created), store.get("cm", "default/plain").await);
}
