use serde_json::{Value, json};

use super::*;
use crate::Impersonation;

fn rule(group: &str, resource: &str, verbs: &[&str]) -> Value {
    json!({"apiGroups": [group], "resources": [resource], "verbs": verbs})
}

fn put(policy: &mut Policy, table: &str, namespace: &str, name: &str, object: &Value) {
    policy.apply(table, namespace, name, Some(object.to_string().as_bytes()));
}

/// A policy in which a RoleBinding in `shop` gives these rules to `ann`.
fn granting(rules: &[Value]) -> Policy {
    let mut policy = Policy::default();
    let binding =
        json!({"roleRef": {"kind": "ClusterRole", "name": "r"}, "subjects": [{"kind": "User", "name": "ann"}]});
    put(&mut policy, CLUSTER_ROLES, "", "r", &json!({"rules": rules}));
    put(&mut policy, ROLE_BINDINGS, "shop", "b", &binding);
    policy
}

fn ann() -> User {
    User::authenticated("ann", ["staff"])
}

fn in_shop<'a>(verb: &'a str, resource: &'a str, subresource: &'a str) -> Action<'a> {
    Action { namespace: "shop", subresource, ..Action::on(verb, "", resource) }
}

#[test]
fn a_subresource_is_named_exactly_or_for_all_resources() {
    for (entry, expected) in
        [("pods", [true, false]), ("pods/log", [false, true]), ("*/log", [false, true]), ("pods/*", [false, false])]
    {
        let policy = granting(&[rule("", entry, &["get"])]);
        let verdicts = ["", "log"].map(|subresource| policy.allows(&ann(), &in_shop("get", "pods", subresource)));
        assert_eq!(verdicts, expected, "{entry}");
    }
}

#[test]
fn a_role_binding_grants_nothing_outside_its_namespace() {
    let policy = granting(&[rule("*", "*", &["*"]), json!({"nonResourceURLs": ["*"], "verbs": ["*"]})]);
    assert!(policy.allows(&ann(), &in_shop("list", "pods", "")));
    assert!(!policy.allows(&ann(), &Action { namespace: "bank", ..in_shop("list", "pods", "") }));
    assert!(!policy.allows(&ann(), &Action::on("list", "", "pods")));
    assert!(!policy.allows(&ann(), &Action::on_path("get", "/metrics")));
}

#[test]
fn a_binding_that_changes_or_goes_leaves_nothing_in_the_index() {
    let mut policy = granting(&[rule("", "pods", &["list"])]);
    let list = in_shop("list", "pods", "");
    let to_robot = json!({
        "roleRef": {"kind": "ClusterRole", "name": "r"}, "subjects": [{"kind": "ServiceAccount", "name": "robot"}],
    });
    put(&mut policy, ROLE_BINDINGS, "shop", "b", &to_robot);
    assert!(!policy.allows(&ann(), &list));
    assert_eq!(
        policy.decide(&User::service_account("shop", "robot"), &list).reason,
        r#"RBAC: allowed by RoleBinding "b/shop" of ClusterRole "r" to ServiceAccount "robot/shop""#
    );
    policy.apply(ROLE_BINDINGS, "shop", "b", None);
    assert!(policy.grants.is_empty() && policy.bindings.is_empty());
}

#[test]
fn a_check_reads_only_the_bindings_of_its_user_and_namespace() {
    let mut policy = granting(&[]);
    for number in 0..5000 {
        let to = |kind, name| json!({"roleRef": {"kind": "ClusterRole", "name": "r"}, "subjects": [{"kind": kind, "name": name}]});
        put(&mut policy, CLUSTER_ROLE_BINDINGS, "", &format!("b{number}"), &to("User", format!("user-{number}")));
        put(&mut policy, ROLE_BINDINGS, &format!("team-{number}"), "b", &to("Group", "staff".into()));
    }
    assert_eq!(policy.grants(&ann(), "shop").count(), 1);
}

#[test]
fn rights_are_held_piece_by_piece_and_a_wildcard_only_by_a_wildcard() {
    let policy = granting(&[rule("", "pods", &["get"]), rule("", "pods", &["list"])]);
    let roles = muster_model::GroupName { group: crate::GROUP, name: "roles" };
    let confirm =
        |wanted: Value| policy.confirm_holds(&ann(), "shop", &[serde_json::from_value(wanted).unwrap()], roles);
    assert_eq!(confirm(rule("", "pods", &["get", "list"])), Ok(()));
    let refusal = confirm(rule("", "pods", &["*", "get", "watch"])).unwrap_err();
    assert!(refusal.ends_with(r#"{APIGroups:[""], Resources:["pods"], Verbs:["*" "watch"]}"#), "{refusal}");

    let many: Vec<_> = (0..1000).map(|number| number.to_string()).collect();
    let huge = json!({"apiGroups": many, "resources": many, "verbs": many});
    assert!(confirm(huge).unwrap_err().contains("too many to check"));
}

#[test]
fn each_part_of_an_impersonation_needs_its_own_right() {
    let policy = granting(&[rule("", "serviceaccounts", &["impersonate"])]);
    let ask = |headers: &[(&str, &str)]| {
        let asked = Impersonation::from_headers(headers.iter().map(|(name, value)| (*name, value.as_bytes())))?;
        asked.unwrap().check(&ann(), &policy)
    };
    let robot = ("impersonate-user", "system:serviceaccount:shop:robot");
    assert_eq!(ask(&[robot]), Ok(User::service_account("shop", "robot")));
    for part in ["impersonate-group", "impersonate-uid", "impersonate-extra-scope"] {
        assert_eq!(ask(&[robot, (part, "system:masters")]).unwrap_err().code, 403);
        assert_eq!(ask(&[(part, "system:masters")]).unwrap_err().code, 500);
    }
}
