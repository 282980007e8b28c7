//! Several stores on one etcd.

use muster_grpc::is_not_leader;
use muster_proto::{BatchRequest, SnapshotRequest, WatchRequest};
use muster_testkit::objects::config_map;
use tonic::Code;
use tonic_health::pb::{HealthCheckRequest, health_client::HealthClient};

use crate::{
    proxy::Proxy,
    rig::{LONG_LEASE, Rig, Store},
};

async fn health(store: &Store, service: &str) -> &'static str {
    let answer = HealthClient::new(store.client.channel()).check(HealthCheckRequest { service: service.into() }).await;
    answer.unwrap().into_inner().status().as_str_name()
}

#[tokio::test]
async fn a_standby_refuses_calls_until_a_clean_stop_hands_it_the_lead() {
    let rig = Rig::start().await;
    let first = rig.store(LONG_LEASE).leading().await;
    first.begin_note("a").await;
    let last = first.write("b").await.unwrap();

    let second = rig.store(LONG_LEASE);
    second.until_it_says("this store is not the leader: the store at 127.0.0.1").await;
    for refusal in [second.read().await.unwrap_err(), second.write("c").await.unwrap_err()] {
        assert!(refusal.code() == Code::Unavailable && is_not_leader(&refusal), "{refusal}");
    }
    assert_eq!([health(&second, "").await, health(&second, "muster.v1.Store").await], ["SERVING", "NOT_SERVING"]);

    assert_eq!(first.process.signal("TERM").await.code, Some(0));
    second.until_it_leads().await;
    assert_eq!(health(&second, "muster.v1.Store").await, "SERVING");
    assert_eq!(second.write("d").await.unwrap(), last + 1);
    assert_eq!(second.watch(last).await.next().await, Ok(vec![last + 1]));
    assert_eq!(second.watch(last - 1).await.next().await, Err(Code::OutOfRange));
}

/// Each call is the first that its store gets after losing the lead, and no timer has told it.
#[tokio::test]
async fn a_store_that_takes_itself_for_the_leader_answers_no_kind_of_call() {
    let rig = Rig::start().await;
    let mut old = rig.store(LONG_LEASE).leading().await;
    old.begin_note("start").await;
    let mut new = rig.store(LONG_LEASE);
    for call in ["get", "list", "watch", "dry run", "snapshot", "write", "same write", "refused write"] {
        new.until_it_says("holds the lead").await;
        let before = old.read().await.unwrap();
        rig.expire_lease().await;
        new.until_it_leads().await;
        new.write(call).await.unwrap();

        let outcome = match call {
            "get" => old.read().await.map(drop),
            "list" => old.objects().list("cm").await.map(drop),
            "watch" => old.calls().watch(WatchRequest { resource: "cm".into(), ..Default::default() }).await.map(drop),
            "dry run" => {
                old.calls().dry_run(tonic::codegen::tokio_stream::once(BatchRequest::default())).await.map(drop)
            }
            "snapshot" => old.calls().snapshot(SnapshotRequest {}).await.map(drop),
            "write" => old.write("stale").await.map(drop),
            "same write" => old.write(&before).await.map(drop),
            _ => old.objects().create(config_map("note")).await,
        };
        let refusal = outcome.expect_err(call);
        assert_eq!((refusal.code(), is_not_leader(&refusal)), (Code::Unavailable, !call.ends_with("write")), "{call}");
        assert!(!rig.etcdctl("get --prefix /muster/objects/configmaps/default/note").await.contains("stale"));
        (old, new) = (new, old);
    }
}

#[tokio::test]
async fn a_leader_that_is_paused_past_its_lease_serves_nothing_and_can_lead_again() {
    let rig = Rig::start().await;
    let first = rig.store("").leading().await;
    first.begin_note("a").await;
    let last = first.write("b").await.unwrap();
    let mut watch = first.watch(last).await;

    first.process.send("STOP").await;
    let second = rig.store(LONG_LEASE).leading().await;
    assert_eq!(second.write("new").await.unwrap(), last + 1);
    let (read, write, ()) = tokio::join!(first.read(), first.write("stale"), first.process.send("CONT"));
    assert_eq!([read.unwrap_err().code(), write.unwrap_err().code()], [Code::Unavailable; 2]);
    assert_eq!(watch.next().await, Err(Code::Unavailable));

    second.process.signal("TERM").await;
    assert_eq!(first.leading().await.read().await.unwrap(), "new");
}

#[tokio::test]
async fn a_leader_that_is_cut_off_ends_its_streams_and_comes_back_with_the_network() {
    let rig = Rig::start().await;
    let proxy = Proxy::to(&rig.address).await;
    let store = rig.store_through(&proxy.url, "").leading().await;
    store.begin_note("a").await;
    let mut watch = store.watch(store.write("b").await.unwrap()).await;

    proxy.requests.set(0);
    assert!(is_not_leader(&store.read().await.unwrap_err()));
    assert_eq!(watch.next().await, Err(Code::Unavailable));
    store.until_it_says("cannot be reached").await;
    proxy.requests.set(usize::MAX);
    assert_eq!(store.leading().await.read().await.unwrap(), "b");
}

#[tokio::test]
async fn stores_with_different_prefixes_share_nothing() {
    let rig = Rig::start().await;
    let (one, other) = (rig.store(LONG_LEASE), rig.store("--etcd-prefix /muster-2"));
    one.leading().await.begin_note("a").await;
    assert_eq!(other.leading().await.read().await.unwrap_err().code(), Code::NotFound);
}

#[tokio::test]
async fn a_learner_among_the_members_is_passed_over() {
    let rig = Rig::start().await;
    let learner = rig.add_learner().await;
    let store = rig.store_through(&format!("http://{},http://{}", learner.address, rig.address), LONG_LEASE);
    let store = store.leading().await;
    store.begin_note("kept").await;
    assert_eq!(store.read().await.unwrap(), "kept");
}
