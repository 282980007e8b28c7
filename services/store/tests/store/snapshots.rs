use std::{fs, path::Path};

use bytes::Bytes;
use muster_client::Client;
use muster_model::Json;
use muster_proto::{ListRequest, SnapshotRequest};
use muster_store::{Config, RestoreError, Snapshot, Store};
use muster_testkit::{
    TestStore,
    objects::{config_map, namespace, with},
};
use serde_json::json;
use tonic::Code;

use crate::{
    names,
    releases::{leave_objects_alone, objects_in},
    revision_of,
    streams::{events, watch},
};

const FORMAT_1: &str = include_str!("../../../../tests/fixtures/716d41a/killed.snapshot");

async fn save(store: &TestStore) -> Bytes {
    let mut pieces = store.client().store().snapshot(SnapshotRequest {}).await.unwrap().into_inner();
    let mut file = Vec::new();
    while let Some(piece) = pieces.message().await.unwrap() {
        file.extend(piece.data);
    }
    file.into()
}

/// Replaces the store's cluster, on whichever backend it has.
async fn restore(store: &mut TestStore, file: &Bytes) {
    store.stop().await;
    let snapshot = Snapshot::parse(file).unwrap();
    match store.config() {
        Config { etcd: Some(etcd), .. } => snapshot.restore_to_etcd(etcd, true).await.unwrap(),
        Config { data_dir, .. } => snapshot.restore_to_folder(data_dir.as_ref().unwrap(), true).unwrap(),
    };
    store.restart().await;
}

fn restore_fixture(folder: &Path, overwrite: bool) -> Result<u64, RestoreError> {
    Snapshot::parse(&FORMAT_1.into()).unwrap().restore_to_folder(folder, overwrite)
}

#[tokio::test]
async fn a_snapshot_in_format_1_is_restored_whole() {
    let saved = objects_in(FORMAT_1);
    for table in ["pods", "secrets", "events", "apps.example.com"] {
        assert!(saved.iter().any(|(found, _)| *found == table), "{table}");
    }
    let mut store = TestStore::start_with(leave_objects_alone).await;
    restore(&mut store, &FORMAT_1.into()).await;
    for (table, object) in saved {
        let name = format!("{}/{}", object["metadata"]["namespace"].str(), object["metadata"]["name"].str());
        let restored = store.get(table, &name).await.unwrap();
        assert!(revision_of(&restored) > revision_of(&object));
        let renewed = json!({"metadata": {"resourceVersion": restored["metadata"]["resourceVersion"]}});
        assert_eq!(restored, with(object, renewed));
    }
}

/// The file was saved by version 0.1.0, which took leap seconds. Never regenerate it.
#[tokio::test]
async fn a_stored_leap_second_is_mended_and_a_new_one_is_refused() {
    let (leap, mended) = ("2016-12-31T23:59:60Z", "2016-12-31T23:59:59Z");
    let mut store =
        TestStore::start_with(|config| config.limits.event_lifetime = std::time::Duration::from_secs(1 << 32)).await;
    restore(&mut store, &include_str!("leap-seconds.snapshot").into()).await;
    let node = store.get("nodes", "leap").await.unwrap();
    assert_eq!(node["spec"]["taints"][0]["timeAdded"], mended);
    let event = store.get("events", "leap").await.unwrap();
    assert_eq!([&event["firstTimestamp"], &event["message"]], [mended, leap]);
    assert_eq!(store.get("configmaps", "leap").await.unwrap()["data"]["when"], leap);

    store.restart().await;
    assert_eq!(store.get("nodes", "leap").await.unwrap(), node);
    assert_eq!(store.get("events", "leap").await.unwrap(), event);
    let refusal = store.try_update(with(event, json!({"firstTimestamp": leap}))).await.unwrap_err();
    assert!(refusal.code == 400 && refusal.message.contains("parsing time"), "{refusal:?}");
}

#[tokio::test]
async fn no_revision_from_before_a_restore_means_anything_after_it() {
    let mut store = TestStore::start().await;
    store.create(config_map("kept")).await;
    let file = save(&store).await;
    // The second round's old cluster is itself a restore of this snapshot.
    for _ in 0..2 {
        let untouched = store.get("cm", "kept").await.unwrap();
        let last = revision_of(&store.create(config_map("lost")).await);
        let paged = ListRequest { resource: "cm".into(), limit: 1, ..Default::default() };
        let r#continue = store.client().store().list(paged.clone()).await.unwrap().into_inner().r#continue;
        restore(&mut store, &file).await;

        let restored = store.list("cm", "app").await;
        assert!(names(&restored) == ["kept"] && revision_of(&restored[0]) > last, "{restored:?}");
        assert_eq!(events(&mut watch(&store, "app", last).await, 1).await, Err(Code::OutOfRange));
        let next_page = store.client().store().list(ListRequest { r#continue, ..paged }).await;
        assert_eq!(next_page.unwrap_err().code(), Code::OutOfRange);
        assert_eq!(store.try_update(untouched).await.unwrap_err().code, 409);
    }
}

#[tokio::test]
async fn a_snapshot_taken_amid_writes_holds_one_revision() {
    let store = TestStore::start().await;
    store.create(with(config_map("ballast"), json!({"data": {"text": "x".repeat(900_000)}}))).await;
    let start = Snapshot::parse(&save(&store).await).unwrap();
    let write = async {
        for number in 0..40 {
            store.create(namespace(&format!("n{number}"))).await;
        }
    };
    let check = async {
        for _ in 0..5 {
            let snapshot = Snapshot::parse(&save(&store).await).unwrap();
            // Each namespace comes with two objects, and each object takes one revision.
            let added = (snapshot.count() - start.count()) as u64;
            assert_eq!((added % 3, added), (0, snapshot.revision() - start.revision()));
        }
    };
    tokio::join!(write, check);
}

#[tokio::test]
async fn a_snapshot_needs_the_token_even_where_reads_are_open() {
    let store = TestStore::start_with(|config| config.open_reads = true).await;
    let refusal = Client::new(&store.address(), "").unwrap().store().snapshot(SnapshotRequest {}).await.unwrap_err();
    assert_eq!(refusal.code(), Code::Unauthenticated);
}

#[test]
fn a_file_that_is_cut_changed_newer_or_foreign_is_refused() {
    let refusal = |file: &[u8]| Snapshot::parse(&Bytes::copy_from_slice(file)).err().expect("it was taken").to_string();
    let file = FORMAT_1.as_bytes();
    let line_ends = FORMAT_1.trim_end().match_indices('\n').map(|(end, _)| end + 1);
    for place in (0..40).chain((40..file.len()).step_by(1999)).chain(line_ends).chain(file.len() - 80..file.len()) {
        assert!(refusal(&file[..place]).contains("cut short"), "cut at {place}");
        let mut changed = file.to_vec();
        changed[place] ^= 1;
        refusal(&changed);
    }
    assert!(refusal(FORMAT_1.replacen("Running", "Pending", 1).as_bytes()).contains("checksum does not match"));
    assert!(refusal(FORMAT_1.replacen(" 1\n", " 2\n", 1).as_bytes()).contains("use a newer Muster"));
    assert!(refusal(b"apiVersion: v1\n").contains("not a Muster snapshot"));
}

#[test]
fn a_restore_replaces_a_damaged_folder_and_one_that_failed_is_no_cluster() {
    let folder = tempfile::tempdir().unwrap();
    let open = || Store::open(Config { data_dir: Some(folder.path().into()), ..Config::default() }).map(drop);
    let store = folder.path().join("store");
    // What a restore into a new folder has written before any object.
    fs::create_dir_all(store.join("draft")).unwrap();
    fs::write(store.join("format"), "restoring\n").unwrap();
    assert!(open().unwrap_err().to_string().contains("was interrupted"));
    restore_fixture(folder.path(), false).unwrap();
    open().unwrap();

    fs::write(store.join("format"), "?").unwrap();
    assert!(matches!(restore_fixture(folder.path(), false), Err(RestoreError::Occupied(_))));
    restore_fixture(folder.path(), true).unwrap();
    open().unwrap();
}
