//! The `json-patch` crate is the independent judge of the two standard patches.

use muster_model::{Json, patch};
use proptest::{
    collection::{btree_map, vec},
    prelude::*,
    sample::{select, subsequence},
};
use serde_json::{Map, Value, json};

use crate::{pod, seeded};

const PLAIN_KEYS: &[&str] = &["a", "b", "a/b", "~"];
const POD_KEYS: &[&str] = &[
    "containers",
    "name",
    "env",
    "volumes",
    "$patch",
    "$retainKeys",
    "$setElementOrder/containers",
    "$setElementOrder/env",
    "$deleteFromPrimitiveList/containers",
];

fn object_of(keys: &'static [&'static str], values: impl Strategy<Value = Value>) -> impl Strategy<Value = Value> {
    btree_map(select(keys), values, 0..4).prop_map(|fields| fields.into_iter().collect())
}

fn object(keys: &'static [&'static str], leaves: &[Value]) -> impl Strategy<Value = Value> + use<> {
    let value = select(leaves.to_vec()).prop_recursive(4, 32, 3, move |inner| {
        prop_oneof![vec(inner.clone(), 0..3).prop_map(Value::from), object_of(keys, inner)]
    });
    object_of(keys, value)
}

fn plain() -> impl Strategy<Value = Value> {
    object(PLAIN_KEYS, &[json!(1), json!("x"), json!(true)])
}

fn hostile() -> impl Strategy<Value = Value> {
    object(POD_KEYS, &[json!(null), json!(1), json!("name"), json!("delete"), json!("replace"), json!({"name": "a"})])
}

/// A merge patch from `old` to `new`.
fn merge_patch(old: &Value, new: &Value) -> Value {
    if !old.is_object() || !new.is_object() {
        return new.clone();
    }
    let removed = old.entries().map(|(name, _)| (name.clone(), Value::Null));
    removed
        .chain(new.entries().map(|(name, new)| (name.clone(), merge_patch(&old[name], new))))
        .collect::<Map<_, _>>()
        .into()
}

fn operation() -> impl Strategy<Value = Value> {
    let pointer = "(/(a|b|~0|~|0|1|-|-1|-9223372036854775808|é|)){0,3}";
    (select(&["add", "remove", "replace", "move", "copy", "test"]), pointer, pointer, plain())
        .prop_map(|(op, path, from, value)| json!({"op": op, "path": path, "from": from, "value": value}))
}

fn names() -> impl Strategy<Value = Vec<&'static str>> {
    subsequence(&["a", "b", "c", "d", "e"], 0..=5).prop_shuffle()
}

proptest! {
    #![proptest_config(seeded())]

    #[test]
    fn a_json_patch_from_one_object_to_another_gives_the_other(mut old in plain(), new in plain()) {
        let difference = json!(json_patch::diff(&old, &new));
        patch::json(&mut old, difference).unwrap();
        prop_assert_eq!(old, new);
    }

    #[test]
    fn a_json_patch_that_the_standard_allows_has_its_effect(mut target in plain(), operations in vec(operation(), 1..3)) {
        let (mut expected, is_at_root) = (target.clone(), operations.iter().any(|it| it["path"] == "" || it["from"] == ""));
        let outcome = patch::json(&mut target, operations.clone().into());
        if let Ok(json_patch::Patch(standard)) = serde_json::from_value(operations.into())
            && json_patch::patch(&mut expected, &standard).is_ok()
            && !is_at_root
        {
            prop_assert_eq!((outcome, target), (Ok(()), expected));
        }
    }

    #[test]
    fn a_merge_patch_from_one_object_to_another_gives_the_other(old in plain(), new in plain()) {
        let (mut merged, mut strategic, mut judged) = (old.clone(), old.clone(), old.clone());
        let difference = merge_patch(&old, &new);
        json_patch::merge(&mut judged, &difference);
        patch::merge(&mut merged, difference.clone()).unwrap();
        // With no list that merges, a strategic patch is a merge patch.
        patch::strategic(&mut strategic, difference, pod()).unwrap();
        prop_assert_eq!([&merged, &strategic, &judged], [&new; 3]);
    }

    #[test]
    fn a_strategic_patch_from_one_list_to_another_gives_the_other(old in names(), new in names()) {
        let items = |names: &[&str], image: &str| names.iter().map(|name| json!({"name": name, "image": image})).collect::<Vec<_>>();
        let deleted = old.iter().filter(|name| !new.contains(name)).map(|name| json!({"name": name, "$patch": "delete"}));
        let changes: Value = items(&new, "2").into_iter().chain(deleted).collect();
        let mut target = json!({"spec": {"containers": items(&old, "1")}});
        let difference = json!({"spec": {"containers": changes, "$setElementOrder/containers": items(&new, "")}});
        patch::strategic(&mut target, difference, pod()).unwrap();
        prop_assert_eq!(target, json!({"spec": {"containers": items(&new, "2")}}));
    }

    #[test]
    fn no_patch_panics_or_leaves_anything_but_an_object(spec in hostile(), change in hostile()) {
        let (mut merged, mut strategic) = (json!({"spec": spec}), json!({"spec": spec}));
        patch::merge(&mut merged, json!({"spec": change})).unwrap();
        let outcome = patch::strategic(&mut strategic, json!({"spec": change}), pod());
        prop_assert!(merged["spec"].is_object() && (outcome.is_err() || strategic["spec"].is_object()));
    }
}
