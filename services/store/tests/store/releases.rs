//! The data folders that releases wrote, in `tests/fixtures`, and their migration.

use std::{
    fs,
    path::{Path, PathBuf},
    time::Duration,
};

use muster_store::{Config, FORMAT_VERSION};
use muster_testkit::{
    TestStore,
    objects::{config_map, with},
};
use serde_json::{Value, json};

use crate::folders::{checkpoint_in, copy_folder, copy_of, cut_files_short, folder_of, names_in};

fn fixture(name: &str) -> PathBuf {
    Path::new(env!("CARGO_MANIFEST_DIR")).join("../../tests/fixtures/716d41a").join(name)
}

/// Each object in a snapshot file, with its resource.
pub fn objects_in(snapshot: &str) -> Vec<(&str, Value)> {
    let lines = snapshot.lines().filter_map(|line| line.split_once(' ')).filter(|(_, json)| json.starts_with('{'));
    lines.map(|(table, json)| (table, serde_json::from_str(json).unwrap())).collect()
}

/// Keeps a store from changing the fixtures' objects by itself: it would expire Events and publish its own authority.
pub fn leave_objects_alone(config: &mut Config) {
    config.ca_pem = fs::read_to_string(fixture("stopped/ca.crt")).unwrap();
    config.limits.event_lifetime = Duration::from_secs(1 << 32);
}

async fn start_on_fixture(folder: &Path) -> TestStore {
    TestStore::start_on_sled(|config| {
        leave_objects_alone(config);
        copy_folder(folder, config.data_dir.as_ref().unwrap());
    })
    .await
}

/// A selector that leaves out the built-in roles and bindings, which a start adds.
pub const NOT_BUILT_IN: &str = "!kubernetes.io/bootstrapping";

async fn assert_holds_just(store: &TestStore, snapshot: &str) {
    let snapshot = fs::read_to_string(fixture(snapshot)).unwrap();
    let objects = objects_in(&snapshot);
    assert!(objects.len() > 60);
    for run in objects.chunk_by(|one, next| one.0 == next.0) {
        let table = run[0].0;
        let expected: Vec<_> = run.iter().map(|(_, object)| object.clone()).collect();
        let mut found = store.list(table, NOT_BUILT_IN).await;
        // A start also adds the endpoints of the `kubernetes` Service.
        found.retain(|object| !(table.starts_with("endpoint") && object["metadata"]["name"] == "kubernetes"));
        // And in `kube-system` it adds the API server's ConfigMaps and Lease, and the controllers' accounts.
        let was_there = |object: &Value| expected.iter().any(|old| old["metadata"]["uid"] == object["metadata"]["uid"]);
        found.retain(|object| object["metadata"]["namespace"] != "kube-system" || was_there(object));
        assert_eq!(found, expected, "{table}");
    }
    for (resource, name) in [
        ("configmaps", "kube-system/extension-apiserver-authentication"),
        ("serviceaccounts", "kube-system/job-controller"),
        ("apiservices", "v1.apps"),
        ("flowschemas", "exempt"),
    ] {
        assert!(store.get(resource, name).await.is_some(), "{name}");
    }
}

#[tokio::test]
async fn a_folder_opens_whole_whether_its_store_was_stopped_or_killed() {
    for (folder, snapshot) in [("stopped", "stopped.snapshot"), ("killed", "killed.snapshot")] {
        let mut store = start_on_fixture(&fixture(folder)).await;
        assert_holds_just(&store, snapshot).await;
        let migrated = folder_of(&store).join("store");
        assert_eq!(fs::read_to_string(migrated.join("format")).unwrap(), format!("{FORMAT_VERSION}\n"));
        assert!(!migrated.join("sled").exists());

        assert_holds_just(&start_on_fixture(folder_of(&store)).await, snapshot).await;
        store.restart().await;
        assert_holds_just(&store, snapshot).await;
    }
}

#[tokio::test]
async fn objects_whose_chunks_were_interleaved_can_be_changed_after_the_migration() {
    let store = start_on_fixture(&fixture("killed")).await;
    let shrunk = store.patch("clusterroles", "a\0\0\0", json!({"metadata": {"annotations": null}})).await;
    store.delete("clusterroles", "a").await;
    let heir = start_on_fixture(folder_of(&store)).await;
    assert_eq!(heir.list("clusterroles", NOT_BUILT_IN).await, [shrunk]);
}

#[tokio::test]
async fn a_migration_that_is_cut_at_any_step_goes_on_at_the_next_start() {
    let migrated = start_on_fixture(&fixture("killed")).await;
    let checkpoint = checkpoint_in(folder_of(&migrated));
    for step in ["writing the checkpoint", "writing the format", "removing the old database"] {
        let wreck = copy_of(&fixture("killed"));
        let files = wreck.path().join("store");
        if step == "writing the checkpoint" {
            copy_folder(&checkpoint, &files.join("draft"));
            cut_files_short(&files.join("draft"));
        } else {
            copy_folder(&checkpoint, &files.join(checkpoint.file_name().unwrap()));
            fs::write(files.join("format.new"), "").unwrap();
        }
        if step == "removing the old database" {
            fs::write(files.join("format"), format!("{FORMAT_VERSION}\n")).unwrap();
            cut_files_short(&files.join("sled"));
        }

        let mut store = start_on_fixture(wreck.path()).await;
        assert_holds_just(&store, "killed.snapshot").await;
        let names = names_in(folder_of(&store));
        assert!(!names.iter().any(|name| name == "sled" || name == "draft"), "after {step}: {names:?}");
        let added = store.create(with(config_map("added"), json!({"data": {"step": step}}))).await;
        store.restart().await;
        assert_eq!(store.get("cm", "added").await, Some(added));
    }
}
