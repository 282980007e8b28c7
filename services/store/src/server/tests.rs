//! Who sees a commit while its sync is held up.

use futures_util::FutureExt;
use muster_apiserver::Commit;
use muster_client::Client;
use muster_proto::{CreateRequest, FollowRequest, FollowResponse, GetRequest, READ_AHEAD};
use muster_testkit::{PATIENCE, TOKEN, objects::config_map};
use tokio::time::timeout;
use tonic::{Code, Request, Streaming};

use super::*;

/// Each sync waits for a message, until the sender is dropped.
struct Gated(std::sync::mpsc::Receiver<()>);

impl Backend for Gated {
    fn commit(&mut self, _: &[Commit]) -> io::Result<()> {
        self.0.recv().ok();
        Ok(())
    }
}

async fn follow(client: Client, asks_ahead: bool) -> Streaming<FollowResponse> {
    let field_selector = "metadata.name=note".into();
    let source = muster_proto::Source { resource: "cm".into(), field_selector, ..Default::default() };
    let mut request = Request::new(FollowRequest { sources: vec![source], ..Default::default() });
    if asks_ahead {
        request.metadata_mut().insert(READ_AHEAD, "true".parse().unwrap());
    }
    timeout(PATIENCE, client.store().follow(request)).await.unwrap().unwrap().into_inner()
}

async fn deltas(stream: &mut Streaming<FollowResponse>) -> usize {
    timeout(PATIENCE, stream.message()).await.unwrap().unwrap().unwrap().deltas.len()
}

#[tokio::test]
async fn only_a_stream_in_the_process_that_asks_sees_a_write_before_it_is_durable() {
    let (config, (gate, gated)) = (Config { token: TOKEN.into(), ..Config::default() }, std::sync::mpsc::channel());
    gate.send(()).unwrap();
    let writer = Writer::new(&config.settings(), 0, fastrand::Rng::with_seed(0));
    let loaded = Loaded::settle(writer, Some(Box::new(Gated(gated))), &config).unwrap();
    let store = Store {
        config,
        source: Source::Loaded(loaded.into()),
        pipes: mpsc::unbounded_channel(),
        neighbours: Vec::new(),
    };
    let listener = TcpListener::bind("127.0.0.1:0").await.unwrap();
    let outside = Client::new(&listener.local_addr().unwrap().to_string(), TOKEN).unwrap();
    let inside = outside.through(&store.pipes());
    tokio::spawn(store.serve(listener, CancellationToken::new()));

    let mut ahead = follow(inside.clone(), true).await;
    let mut others = [follow(inside.clone(), false).await, follow(outside.clone(), true).await];
    for stream in others.iter_mut().chain([&mut ahead]) {
        assert_eq!(deltas(stream).await, 0);
    }
    let (mut caller, json) = (inside.store(), config_map("note").to_string().into());
    let create = tokio::spawn(async move { caller.create(CreateRequest { json, ..Default::default() }).await });
    assert_eq!(deltas(&mut ahead).await, 1);

    let reopened = tokio::spawn(follow(inside.clone(), true));
    for (client, asks_ahead) in [(&outside, true), (&inside, false)] {
        assert_eq!(deltas(&mut follow(client.clone(), asks_ahead).await).await, 0);
    }
    let get = GetRequest { resource: "cm".into(), name: "note".into(), ..Default::default() };
    assert_eq!(inside.store().get(get).await.unwrap_err().code(), Code::NotFound);
    assert!(others.iter_mut().all(|stream| stream.message().now_or_never().is_none()));
    assert!(!create.is_finished());

    drop(gate);
    create.await.unwrap().unwrap();
    assert_eq!(deltas(&mut reopened.await.unwrap()).await, 1, "a new snapshot is never behind the last stream");
    for stream in &mut others {
        assert_eq!(deltas(stream).await, 1);
    }
}
