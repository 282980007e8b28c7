//! etcd's limits, and its failures.

use muster_grpc::is_not_leader;
use serde_json::Value;

use crate::{
    harness::{Folder, eventually},
    proxy::Proxy,
    rig::{LONG_LEASE, Rig},
};

#[tokio::test]
async fn a_write_whose_reply_is_lost_is_made_once_and_acknowledged_through_another_member() {
    let rig = Rig::start().await;
    rig.etcdctl("endpoint health").await;
    let proxy = Proxy::to(&rig.address).await;
    let store = rig.store_through(&format!("{},http://{}", proxy.url, rig.address), LONG_LEASE).leading().await;
    store.begin_note("a").await;
    let last = store.write("b").await.unwrap();
    let mut watch = store.watch(last).await;

    proxy.replies.set(0);
    assert_eq!(store.write("c").await.unwrap(), last + 1);
    assert_eq!(watch.next().await, Ok(vec![last + 1]));
    store.write("d").await.unwrap();
    let stored = rig.etcdctl("get /muster/objects/configmaps/default/note/0 -w json").await;
    assert_eq!(serde_json::from_str::<Value>(&stored).unwrap()["kvs"][0]["version"], 4);
}

/// Its 2 MB of JSON take two journal entries and then two transactions, each of about 1 MB.
#[tokio::test]
async fn a_write_too_large_for_one_transaction_is_whole_or_absent_wherever_its_store_dies() {
    let (rig, large) = (Rig::start().await, "\n".repeat(1_000_000));
    let proxy = Proxy::to(&rig.address).await;
    let mut store = rig.store_through(&proxy.url, LONG_LEASE).leading().await;
    store.begin_note("small").await;
    for (bytes, expected) in [(500_000, "small"), (1_500_000, "small"), (2_500_000, &large), (3_500_000, &large)] {
        store.write("small").await.unwrap();
        proxy.requests.set(bytes);
        tokio::select! {
            outcome = store.write(&large) => panic!("{outcome:?}"),
            () = proxy.requests.used_up() => {}
        }
        store.process.signal("KILL").await;
        rig.expire_lease().await;
        proxy.requests.set(usize::MAX);
        store = rig.store_through(&proxy.url, LONG_LEASE).leading().await;
        assert!(store.read().await.unwrap() == expected, "after {bytes} bytes");
        assert_eq!(rig.etcdctl("get --prefix /muster/journal/ --keys-only").await, "");
    }
}

#[tokio::test]
async fn the_leader_compacts_what_it_has_overwritten() {
    let rig = Rig::start().await;
    let store = rig.store(LONG_LEASE).leading().await;
    store.begin_note("").await;
    for round in 0..70 {
        store.write(&format!("{round}{}", "x".repeat(1_000_000))).await.unwrap();
    }
    eventually(async || rig.etcdctl("get /muster/head --rev 5").await.contains("has been compacted"), true).await;
}

#[tokio::test]
async fn a_compaction_that_etcd_refuses_is_an_error_in_the_log() {
    let rig = Rig::start().await;
    // This head makes a compaction due at the first write, up to a revision that etcd has not reached.
    let head = r#"{"format":1,"revision":1,"objects":0,"restoring":false,"mark":1000000,"bytesSinceMark":1000000000}"#;
    assert_eq!(rig.etcdctl(&format!("put /muster/head {head}")).await, "OK");
    let mut store = rig.store(LONG_LEASE).leading().await;
    let line = store.process.logged("history was not compacted").await;
    assert!(line.contains("ERROR") && line.contains("future revision"), "{line}");
    store.begin_note("it goes on serving").await;
}

#[tokio::test]
async fn a_full_etcd_is_named_and_serving_resumes_once_it_has_room() {
    let rig = Rig::start_with(Folder::new(), "http", "--quota-backend-bytes 4000000").await;
    let store = rig.store(LONG_LEASE).leading().await;
    store.begin_note("").await;
    let text = |round: usize| format!("{round}{}", "x".repeat(200_000));
    let mut failed = 0;
    let refusal = loop {
        match store.write(&text(failed)).await {
            Ok(_) if failed < 1000 => failed += 1,
            outcome => break outcome.unwrap_err(),
        }
    };
    assert!(!is_not_leader(&refusal), "etcd may make a write that it refuses for space");
    store.until_it_says("etcd is out of space").await;

    let head: Value = serde_json::from_str(&rig.etcdctl("get /muster/head -w json").await).unwrap();
    for remedy in [&format!("compact --physical {}", head["header"]["revision"]), "defrag", "alarm disarm"] {
        rig.etcdctl(remedy).await;
    }
    assert!([text(failed - 1), text(failed)].contains(&store.leading().await.read().await.unwrap()));
}

#[tokio::test]
async fn keys_that_are_lost_damaged_or_newer_stop_the_store_with_the_cause() {
    let rig = Rig::start().await;
    for (number, (edit, cause)) in [
        ("del PREFIX/head", "its head is missing"),
        (r#"put PREFIX/head {"format":2}"#, "use a newer Muster"),
        ("put PREFIX/objects/namespaces//default/0 {", "damaged: an object in namespaces"),
        ("del --prefix PREFIX/objects/namespaces/", "were written"),
        ("del --prefix PREFIX/", "etcd has lost data"),
    ]
    .into_iter()
    .enumerate()
    {
        let store = rig.store(&format!("{LONG_LEASE} --etcd-prefix /{number}")).leading().await;
        rig.etcdctl(&edit.replace("PREFIX", &format!("/{number}"))).await;
        rig.etcdctl(&format!("del /{number}/leader")).await;
        store.objects().list("ns").await.unwrap_err();
        let ended = store.process.ended().await;
        assert!(ended.code == Some(1) && ended.stderr.contains(cause), "{cause} in {ended:?}");
    }
}
