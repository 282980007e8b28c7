//! The states that a crash or a power cut can leave, put together by hand. `tests/power-cut` makes real ones.

use std::{
    fs,
    path::{Path, PathBuf},
    time::{Duration, Instant},
};

use muster_testkit::{PATIENCE, TestStore, objects::config_map};
use serde_json::json;

use crate::{
    folders::{
        checkpoint_in, checkpoints_in, copy_folder, copy_of, cut_files_short, files, folder_of, refusal, start_on_copy,
    },
    limits::event,
};

/// Writes until the journal has just enough for a checkpoint, and waits until that is in place.
async fn write_past_a_checkpoint(store: &TestStore, round: &str) {
    let old = checkpoint_in(folder_of(store));
    // Nine of these are less than 8 MiB, so only the last write begins a checkpoint.
    for number in 0..10 {
        store.create(config_map(&format!("{round}-{number}"))).await;
        let text = number.to_string().repeat(880_000);
        store.patch("cm", "large", json!({"data": {"text": text}})).await;
    }
    let deadline = Instant::now() + PATIENCE;
    while old.exists() {
        assert!(Instant::now() < deadline, "no checkpoint replaced {old:?}");
        tokio::time::sleep(Duration::from_millis(5)).await;
    }
}

#[tokio::test]
async fn a_checkpoint_that_is_cut_at_any_step_loses_nothing() {
    let mut store = TestStore::start_on_sled(|_| {}).await;
    store.create(config_map("large")).await;
    store.create(config_map("gone")).await;
    store.restart().await;
    let before = copy_of(folder_of(&store));
    let old = checkpoint_in(before.path());
    store.delete("cm", "gone").await;
    write_past_a_checkpoint(&store, "first").await;
    store.create(config_map("after-the-turn")).await;
    let expected = store.list("cm", "").await;

    for step in ["writing the new one", "naming the new one", "syncing its name", "removing the old one"] {
        let wreck = copy_of(folder_of(&store));
        let new = checkpoint_in(wreck.path());
        let draft = new.with_file_name("draft");
        let old_again = new.with_file_name(old.file_name().unwrap());
        copy_folder(&old, &old_again);
        match step {
            "writing the new one" => {
                fs::rename(&new, &draft).unwrap();
                cut_files_short(&draft);
            }
            "naming the new one" => fs::rename(&new, &draft).unwrap(),
            "removing the old one" => cut_files_short(&old_again),
            _ => {}
        }
        let heir = start_on_copy(wreck.path()).await;
        assert!(heir.list("cm", "").await == expected, "cut while {step}");

        // The journal must go on from that state through another checkpoint and another crash.
        if step == "writing the new one" {
            write_past_a_checkpoint(&heir, "second").await;
            let expected = heir.list("cm", "").await;
            let second_heir = start_on_copy(folder_of(&heir)).await;
            assert!(second_heir.list("cm", "").await == expected, "cut while {step}, and written to again");
        }
    }
}

#[tokio::test]
async fn neither_a_start_nor_a_commit_writes_to_the_checkpoint() {
    let contents = |folder: &Path| -> Vec<(PathBuf, Vec<u8>)> {
        let mut paths = files(folder, Path::new(""));
        paths.sort();
        paths.into_iter().map(|path| (path.clone(), fs::read(folder.join(path)).unwrap())).collect()
    };
    let mut store = TestStore::start_on_sled(|_| {}).await;
    store.stop().await;
    let checkpoint = checkpoint_in(folder_of(&store));
    let written = contents(&checkpoint);
    store.restart().await;
    store.create(config_map("later")).await;
    assert!(contents(&checkpoint) == written);
}

#[tokio::test]
async fn a_first_start_that_is_cut_leaves_a_folder_that_opens() {
    let store = TestStore::start_on_sled(|_| {}).await;
    assert!(checkpoints_in(folder_of(&store)).is_empty());
    for has_torn_journal in [false, true] {
        let wreck = copy_of(folder_of(&store));
        let files = wreck.path().join("store");
        fs::rename(files.join("format"), files.join("format.new")).unwrap();
        fs::write(files.join("last-synced"), [0; 16]).unwrap();
        if has_torn_journal {
            for name in ["journal-a", "journal-b"] {
                fs::File::options().write(true).open(files.join(name)).unwrap().set_len(100).unwrap();
            }
        }
        assert_eq!(refusal(wreck.path()), None);
        assert!(start_on_copy(wreck.path()).await.get("ns", "default").await.is_some());
    }
}

#[tokio::test]
async fn an_event_reaches_the_disk_beside_a_writer_that_never_rests() {
    let store = TestStore::start_on_sled(|_| {}).await;
    store.create(config_map("beat")).await;
    store.create(event("noted")).await;
    let write = async {
        for beat in 0.. {
            store.patch("cm", "beat", json!({"data": {"beat": beat.to_string()}})).await;
            // The pause keeps the journal too short for a checkpoint, which would write the Event too.
            tokio::time::sleep(Duration::from_millis(20)).await;
        }
    };
    let survive_a_crash = async {
        while start_on_copy(folder_of(&store)).await.get("events", "noted").await.is_none() {
            tokio::time::sleep(Duration::from_millis(200)).await;
        }
    };
    tokio::select! {
        () = write => {}
        outcome = tokio::time::timeout(PATIENCE, survive_a_crash) => outcome.expect("the Event was never written"),
    }
}
