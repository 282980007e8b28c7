//! Whatever names and sizes the store accepts, it reads the same objects back. `tests/etcd/run` tries this on etcd.

use fastrand::Rng;
use muster_testkit::{
    TestStore,
    objects::{name_of, with},
};
use serde_json::{Value, json};

use crate::folders::{folder_of, start_on_copy};

/// Kinds that take almost any name: one without a namespace and one with.
const KINDS: [(&str, &str); 2] = [("ClusterRole", "clusterroles"), ("Role", "roles")];
/// What a name goes on with. These resemble the ends of keys on disk and in etcd, or need escapes in JSON.
const ENDINGS: [&str; 14] =
    ["\0", "\0\0", "\0\0\0", "\0\0\u{1}", "\u{1}", "0", "1", ".", "/0", "\n", " ", "\"", "\\", "\u{10ffff}"];
/// Around the lengths at which each backend replaces a name by its hash, and far past them.
const LONG_NAMES: [usize; 5] = [310, 318, 1014, 1022, 70_000];
/// Around the ends of chunks on disk.
const SIZES: [usize; 6] = [0, 0, 3_700, 4_096, 7_900, 20_000];
/// Two and three chunks in etcd. They are slow to write, so few objects have them.
const LARGE_SIZES: [usize; 2] = [530_000, 1_100_000];

/// Most names are another one with an ending, so that their keys lie side by side.
fn next_name(rng: &mut Rng, earlier: &[String]) -> String {
    match rng.choice(earlier) {
        Some(stem) if rng.u8(..6) > 0 => [stem, rng.choice(ENDINGS).unwrap()].concat(),
        _ if rng.bool() => rng.lowercase().to_string(),
        _ => "n".repeat(rng.choice(LONG_NAMES).unwrap()),
    }
}

fn rules(rng: &mut Rng) -> Value {
    let size = if rng.u8(..16) == 0 { rng.choice(LARGE_SIZES) } else { rng.choice(SIZES) };
    let padding = "x".repeat(size.unwrap() + rng.usize(1..300));
    json!({"rules": [{"apiGroups": [""], "resources": [padding], "verbs": ["get"]}]})
}

async fn contents(store: &TestStore) -> Vec<Value> {
    [
        store.list("clusterroles", crate::releases::NOT_BUILT_IN).await,
        store.list("roles", crate::releases::NOT_BUILT_IN).await,
    ]
    .concat()
}

#[tokio::test]
async fn objects_of_any_accepted_name_and_size_are_the_same_after_a_restart() {
    let seeds = std::env::var("MUSTER_NAME_SEEDS").map_or(2, |seeds| seeds.parse().unwrap());
    for seed in 0..seeds {
        let mut rng = Rng::with_seed(seed);
        let (kind, resource) = KINDS[seed as usize % KINDS.len()];
        let mut store = TestStore::start().await;
        let mut names = Vec::new();
        for round in 0..3 {
            for step in 0..20 {
                let name = match (round, step) {
                    (0, 0) => "a".into(),
                    (0, 1) => "a\0\0\0".into(),
                    _ => next_name(&mut rng, &names),
                };
                let role =
                    json!({"apiVersion": "rbac.authorization.k8s.io/v1", "kind": kind, "metadata": {"name": name}});
                match store.try_create(with(role, rules(&mut rng))).await {
                    Ok(_) => names.push(name),
                    Err(refusal) => assert!(refusal.code == 409 || name.contains('/'), "seed {seed}: {refusal:?}"),
                }
                match rng.u8(..6) {
                    0 if names.len() > 2 => {
                        drop(store.delete(resource, &names.swap_remove(rng.usize(2..names.len()))).await)
                    }
                    1 | 2 => drop(store.patch(resource, rng.choice(&names).unwrap(), rules(&mut rng)).await),
                    _ => {}
                }
            }
            let before = contents(&store).await;
            assert!(
                before.len() == names.len() && before.iter().all(|role| names.iter().any(|it| it == name_of(role)))
            );
            store.restart().await;
            assert!(contents(&store).await == before, "seed {seed}, round {round}");
        }
    }
}

/// It has 250 chunks, and the key of each must not repeat the name.
#[tokio::test]
async fn a_long_name_takes_no_more_room_on_disk_than_other_text() {
    let store = TestStore::start_on_sled(|_| {}).await;
    let metadata = json!({"name": "n".repeat(1_000_000)});
    store
        .create(json!({"apiVersion": "rbac.authorization.k8s.io/v1", "kind": "ClusterRole", "metadata": metadata}))
        .await;
    let size = |name| std::fs::metadata(folder_of(&store).join("store").join(name)).unwrap().len();
    assert!(size("journal-a") + size("journal-b") < 2_000_000);
    assert!(contents(&start_on_copy(folder_of(&store)).await).await == contents(&store).await);
}
