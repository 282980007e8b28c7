//! A damaged data folder is refused, unless the damage missed all that matters.

use std::{fs, path::Path};

use muster_testkit::{
    TestStore,
    objects::{config_map, with},
};
use serde_json::{Value, json};

use crate::{
    folders::{checkpoint_in, copy_of, files, folder_of, refusal},
    limits::event,
};

#[derive(Clone, Copy, Debug)]
enum Damage {
    Remove,
    Flip { at: usize },
    Truncate { to: usize },
    Zero { from: usize, to: usize },
}

impl Damage {
    fn all(length: usize, rng: &mut fastrand::Rng) -> Vec<Self> {
        let (middle, last) = (length / 2, length - 1);
        let mut all = vec![Self::Remove, Self::Zero { from: 0, to: length }, Self::Zero { from: middle, to: length }];
        all.extend([0, middle, last].into_iter().flat_map(|at| [Self::Flip { at }, Self::Truncate { to: at }]));
        let places = std::env::var("MUSTER_DAMAGES").map_or(4, |count| count.parse().unwrap());
        for at in std::iter::repeat_with(|| rng.usize(..length)).take(places.min(length / 64)) {
            all.extend([Self::Flip { at }, Self::Zero { from: at, to: length.min(at + 512) }]);
        }
        all
    }

    fn strike(self, file: &Path) {
        let mut bytes = fs::read(file).unwrap();
        match self {
            Self::Remove => return fs::remove_file(file).unwrap(),
            Self::Flip { at } => bytes[at] ^= 0xff,
            Self::Truncate { to } => bytes.truncate(to),
            Self::Zero { from, to } => bytes[from..to].fill(0),
        }
        fs::write(file, bytes).unwrap();
    }
}

/// It has been restarted, so that it has both a checkpoint and a journal since then.
async fn store_with_a_past() -> TestStore {
    let mut store = TestStore::start_on_sled(|_| {}).await;
    let sized = |bytes: usize| json!({"data": {"text": "x".repeat(bytes)}});
    for life in 0..2 {
        store.restart().await;
        for (index, bytes) in [10, 150_000, 10, 9_000, 10].into_iter().enumerate() {
            store.create(with(config_map(&format!("map-{life}-{index}")), sized(bytes))).await;
        }
        store.patch("cm", "map-0-3", sized(life)).await;
        store.delete("cm", &format!("map-{life}-0")).await;
    }
    store
}

async fn refuses_or_answers_rightly(original: &Path, expected: &[Value]) {
    let (mut rng, mut refused) = (fastrand::Rng::with_seed(1), 0);
    for file in files(original, Path::new("store")) {
        let length = fs::metadata(original.join(&file)).unwrap().len() as usize;
        for damage in if length == 0 { vec![Damage::Remove] } else { Damage::all(length, &mut rng) } {
            let folder = copy_of(original);
            damage.strike(&folder.path().join(&file));
            // What a refused start leaves behind must not make a second try succeed wrongly.
            let refusals: Vec<_> = (0..2).map_while(|_| refusal(folder.path())).collect();
            assert!(refusals.iter().all(|why| why.contains("is damaged")), "{file:?}, {damage:?}: {refusals:?}");
            if refusals.len() == 2 {
                refused += 1;
                continue;
            }
            let mut store = TestStore::start_on_sled(|config| config.data_dir = Some(folder.path().into())).await;
            assert!(store.list("cm", "").await == expected, "{file:?}, {damage:?}: it opened with other objects");
            store.stop().await;
        }
    }
    assert!(refused > 20, "only {refused} were refused");
}

#[tokio::test]
async fn damage_after_a_clean_stop_never_gives_a_wrong_answer() {
    let mut store = store_with_a_past().await;
    store.create(event("written-at-the-stop")).await;
    let expected = store.list("cm", "").await;
    store.stop().await;
    refuses_or_answers_rightly(folder_of(&store), &expected).await;
}

#[tokio::test]
async fn damage_after_a_crash_never_gives_a_wrong_answer() {
    let store = store_with_a_past().await;
    refuses_or_answers_rightly(copy_of(folder_of(&store)).path(), &store.list("cm", "").await).await;
}

#[tokio::test]
async fn a_database_that_lacks_only_the_last_commit_is_refused() {
    let store = TestStore::start_on_sled(|_| {}).await;
    let earlier = copy_of(folder_of(&store));
    store.create(config_map("last")).await;
    let note = earlier.path().join("store/last-synced");
    fs::copy(folder_of(&store).join("store/last-synced"), &note).unwrap();
    assert!(refusal(earlier.path()).unwrap().contains("has only 1 of the 2 commits"));
    fs::remove_file(note).unwrap();
    assert_eq!(refusal(earlier.path()), None, "without the note, the older state is accepted");
}

#[tokio::test]
async fn a_note_that_a_power_cut_left_behind_is_no_damage() {
    let store = TestStore::start_on_sled(|_| {}).await;
    let note = fs::read(folder_of(&store).join("store/last-synced")).unwrap();
    store.create(config_map("last")).await;
    let wreck = copy_of(folder_of(&store));
    fs::write(wreck.path().join("store/last-synced"), note).unwrap();
    assert_eq!(refusal(wreck.path()), None);
}

#[tokio::test]
async fn an_object_that_has_vanished_is_damage() {
    let mut store = TestStore::start_on_sled(|_| {}).await;
    store.create(config_map("gone")).await;
    store.stop().await;
    let database = sled::open(checkpoint_in(folder_of(&store))).unwrap();
    database.remove(b"/configmaps/default/gone\0\0\0").unwrap().unwrap();
    database.flush().unwrap();
    drop(database);
    assert!(refusal(folder_of(&store)).unwrap().contains("not those that were written"));
}

#[tokio::test]
async fn a_folder_whose_format_was_set_back_by_hand_is_refused_and_keeps_its_checkpoint() {
    let mut store = TestStore::start_on_sled(|_| {}).await;
    store.stop().await;
    let format = folder_of(&store).join("store/format");
    let written = fs::read(&format).unwrap();
    fs::write(&format, "1\n").unwrap();
    assert!(refusal(folder_of(&store)).unwrap().contains("is damaged"));
    fs::write(&format, written).unwrap();
    assert_eq!(refusal(folder_of(&store)), None);
}
