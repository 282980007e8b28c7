use muster_model::{
    Json, Status,
    patch::{self, MAX_COPIED_BYTES, MAX_OPERATIONS, MAX_STEPS},
    schema::MAX_DEPTH,
};
use serde_json::{Value, json};

use crate::pod;

fn json_patched(mut target: Value, patch: Value) -> Result<Value, Status> {
    patch::json(&mut target, patch).map(|()| target)
}

fn strategically_patched(mut target: Value, patch: Value) -> Result<Value, Status> {
    patch::strategic(&mut target, patch, pod()).map(|()| target)
}

#[test]
fn json_patch_reads_paths_as_kubernetes_does() {
    let target = json!({"a/b": {"~": 1}, "list": [1, 2]});
    for (operation, pointer, expected) in [
        (json!({"op": "replace", "path": "/a~1b/~0", "value": 2}), "/a~1b", json!({"~": 2})),
        (json!({"op": "add", "path": "/list/-", "value": 3}), "/list", json!([1, 2, 3])),
        (json!({"op": "add", "path": "/list/-2", "value": 3}), "/list", json!([1, 3, 2])),
        (json!({"op": "remove", "path": "/list/-1"}), "/list", json!([1])),
        (json!({"op": "move", "from": "/list/0", "path": "/list/1"}), "/list", json!([2, 1])),
        (json!({"op": "replace", "path": "/new", "value": 1}), "/new", json!(1)),
        (json!({"op": "copy", "from": "/absent", "path": "/list"}), "/list", json!(null)),
        (json!({"op": "test", "path": "/absent", "value": null}), "/list", json!([1, 2])),
        (json!({"op": "replace", "path": "", "value": {}}), "", json!({})),
    ] {
        let patched = json_patched(target.clone(), json!([operation])).unwrap();
        assert_eq!(patched.pointer(pointer), Some(&expected), "{operation}");
    }
}

#[test]
fn a_failed_json_patch_names_its_cause() {
    for (patch, code, cause) in [
        (json!({}), 400, "cannot unmarshal object into Go value of type []handlers.jsonPatchOp"),
        (json!([1]), 400, "cannot unmarshal number into Go value of type handlers.jsonPatchOp"),
        (json!([{"op": "zap", "path": "/a"}]), 422, r#"there is no operation "zap""#),
        (json!([{"op": "remove", "path": "/b"}]), 422, r#"the path "/b" does not exist"#),
        (json!([{"op": "add", "path": "/a/2", "value": 1}]), 422, r#"the path "/a/2" does not exist"#),
        (json!([{"op": "move", "from": "/a", "path": "/a/0"}]), 422, r#"the path "/a/0" does not exist"#),
        (json!([{"op": "test", "path": "/a/0", "value": 2}]), 422, r#"the test of "/a/0" failed"#),
    ] {
        let status = json_patched(json!({"a": [1]}), patch).unwrap_err();
        assert!(status.code == code && status.message.ends_with(cause), "{status:?}");
    }
}

#[test]
fn json_patch_operations_are_limited() {
    let patched = |count| json_patched(json!({}), vec![json!({"op": "add", "path": "/a", "value": 1}); count].into());
    assert!(patched(MAX_OPERATIONS).is_ok());
    assert_eq!(patched(MAX_OPERATIONS + 1).unwrap_err().code, 413);
}

#[test]
fn json_patch_copies_are_limited() {
    let copy = json!({"op": "copy", "from": "/a", "path": "/b"});
    let copied_twice = |bytes: usize| json_patched(json!({"a": "x".repeat(bytes - 2)}), json!([copy, copy]));
    assert!(copied_twice(MAX_COPIED_BYTES / 2).is_ok());
    assert!(copied_twice(MAX_COPIED_BYTES / 2 + 1).unwrap_err().message.contains("limit of 3145728 bytes"));
    let zeros_copied_twice = |count: usize| json_patched(json!({"a": vec![0; count - 1]}), json!([copy, copy]));
    assert!(
        zeros_copied_twice(MAX_COPIED_BYTES / 40).is_ok() && zeros_copied_twice(MAX_COPIED_BYTES / 40 + 1).is_err()
    );
}

#[test]
fn json_patch_cannot_nest_past_the_limit() {
    let wrap = [
        json!({"op": "add", "path": "/outer", "value": {}}),
        json!({"op": "move", "from": "/a", "path": "/outer/a"}),
        json!({"op": "move", "from": "/outer", "path": "/a"}),
    ];
    let nested =
        |depth: usize| json_patched(json!({"a": 1}), wrap.iter().cycle().take(3 * (depth - 1)).cloned().collect());
    assert!(nested(MAX_DEPTH).is_ok());
    assert!(nested(MAX_DEPTH + 1).unwrap_err().message.contains("nesting is deeper"));
}

#[test]
fn going_over_a_long_list_again_and_again_is_limited() {
    let length = 8_000;
    let pair = [json!({"op": "remove", "path": "/a/0"}), json!({"op": "add", "path": "/a/-", "value": 0})];
    let rotated = |length: usize| {
        json_patched(json!({"a": vec![0; length]}), pair.iter().cycle().take(MAX_OPERATIONS).cloned().collect())
    };
    assert!(rotated(MAX_STEPS / (MAX_OPERATIONS / 2) - 1).is_ok());
    assert_eq!(rotated(MAX_STEPS / (MAX_OPERATIONS / 2)).unwrap_err().code, 413);

    let container = |variable: &str| json!({"name": "a", "env": [{"name": variable}]});
    let target = json!({"spec": {"containers": [container(&"x".repeat(MAX_STEPS / length))]}});
    let patch = json!({"spec": {"containers": vec![container("y"); length]}});
    assert_eq!(strategically_patched(target, patch).unwrap_err().code, 413);
}

/// `a b -c` is two containers and the deletion of a third.
fn containers(names: &str) -> Value {
    let item = |name: &str| match name.strip_prefix('-') {
        Some(name) => json!({"name": name, "$patch": "delete"}),
        None => json!({"name": name}),
    };
    names.split_whitespace().map(item).collect()
}

#[test]
fn merged_lists_end_in_kubernetes_order() {
    for (live, patch, order, expected) in [
        ("a b", "c", None, "c a b"),
        ("a b", "b c", None, "a b c"),
        ("a b c", "c a", None, "b c a"),
        ("a b c", "-b", None, "a c"),
        ("a x b", "", Some("b a"), "x b a"),
        ("a x", "b", Some("a b"), "a b x"),
        ("a x", "b -a", Some("b"), "x b"),
    ] {
        let mut spec = json!({"containers": containers(patch)});
        spec.set("$setElementOrder/containers", order.map(containers));
        let patched = strategically_patched(json!({"spec": {"containers": containers(live)}}), json!({"spec": spec}));
        assert_eq!(patched.unwrap()["spec"]["containers"], containers(expected), "{live} + {patch}");
    }
}

#[test]
fn strategic_directives_are_obeyed() {
    let target = json!({
        "metadata": {"labels": {"a": "1"}, "finalizers": ["x", "y"]},
        "spec": {"volumes": [{"name": "v", "emptyDir": {}}], "tolerations": [{"key": "a"}]},
    });
    let volume = json!({"name": "v", "secret": {}});
    for (parent, patch, name, expected) in [
        ("metadata", json!({"labels": {"$patch": "replace", "b": "2"}}), "labels", json!({"b": "2"})),
        ("metadata", json!({"labels": {"$patch": "delete"}}), "labels", json!({})),
        ("metadata", json!({"labels": null}), "labels", json!(null)),
        ("metadata", json!({"annotations": {"a": null, "b": "2"}}), "annotations", json!({"b": "2"})),
        ("metadata", json!({"finalizers": ["y", "z"]}), "finalizers", json!(["x", "y", "z"])),
        ("metadata", json!({"$deleteFromPrimitiveList/finalizers": ["x"]}), "finalizers", json!(["y"])),
        ("spec", json!({"tolerations": [{"key": "b"}]}), "tolerations", json!([{"key": "b"}])),
        ("spec", json!({"volumes": [volume, {"$patch": "replace"}]}), "volumes", json!([volume])),
        (
            "spec",
            json!({"volumes": [{"name": "v", "secret": {}, "$retainKeys": ["name", "secret"]}]}),
            "volumes",
            json!([volume]),
        ),
        ("spec", json!({"containers": containers("a -b")}), "containers", containers("a")),
    ] {
        assert_eq!(
            strategically_patched(target.clone(), json!({parent: patch})).unwrap()[parent][name],
            expected,
            "{patch}"
        );
    }
}

#[test]
fn a_bad_strategic_patch_fails_in_kubernetes_words() {
    for (spec, code, message) in [
        (json!({"$patch": "zap"}), 500, "unknown patch type: zap in map: map[$patch:zap]"),
        (json!({"containers": [{"image": "x"}]}), 500, "map: map[image:x] does not contain declared merge key: name"),
        (json!({"containers": [3]}), 500, "list element types are not identical: [[map[name:a]] [3]]"),
        (json!({"$retainKeys": ["a"], "nodeName": "n"}), 400, "invalid patch format of retainKeys"),
        (json!({"$setElementOrder": []}), 400, "invalid patch format of setElementOrder list"),
        (
            json!({"$setElementOrder/containers": containers("a"), "containers": containers("b")}),
            500,
            "The order in patch list:\n[map[name:b]]\n doesn't match $setElementOrder list:\n[map[name:a]]\n",
        ),
    ] {
        let status =
            strategically_patched(json!({"spec": {"containers": containers("a")}}), json!({"spec": spec})).unwrap_err();
        assert_eq!((status.code, status.message.as_str()), (code, message));
    }
}
