//! Roles and their bindings.

use muster_model::{Json, Time, field::Verbatim, names};
use serde_json::Value;

use crate::{
    Column,
    check::Field,
    fill::{fill_zero, nullify_empty, visit},
    kind::Kind,
    selector, syntax,
    table::{AGE, NAME, NAME_AND_CREATED_AT, age, joined, name_and_created_at, row},
};

const GROUP: &str = "rbac.authorization.k8s.io";

pub static ROLE: Kind = Kind {
    name: syntax::path_segment,
    defaults: |role| nullify_empty(role, "rules"),
    validate: |role, _| validate_rules(role.at("rules"), true),
    creates_on_update: true,
    columns: NAME_AND_CREATED_AT,
    cells: name_and_created_at,
    ..Kind::PLAIN
};

pub static CLUSTER_ROLE: Kind = Kind {
    validate: |role, _| {
        validate_rules(role.at("rules"), false);
        if let Some(aggregation) = role.some("aggregationRule") {
            let selectors = aggregation.at("clusterRoleSelectors");
            selectors.need_because("at least one clusterRoleSelector required if aggregationRule is non-nil");
            for written in selectors.each() {
                selector::validate(written);
                if selector::parse(&written).is_none() {
                    selector::invalid(written, "invalid label selector.");
                }
            }
        }
    },
    ..ROLE
};

pub static ROLE_BINDING: Kind = Kind {
    defaults: default_binding,
    validate: |binding, old| validate_binding(binding, old, &["Role", "ClusterRole"]),
    columns: &[
        NAME,
        Column::text("Role", "The role that it grants."),
        AGE,
        Column::text("Users", "The users that it names.").wide(),
        Column::text("Groups", "The groups that it names.").wide(),
        Column::text("ServiceAccounts", "The service accounts that it names.").wide(),
    ],
    cells: binding_cells,
    ..ROLE
};

pub static CLUSTER_ROLE_BINDING: Kind =
    Kind { validate: |binding, old| validate_binding(binding, old, &["ClusterRole"]), ..ROLE_BINDING };

fn validate_rules(rules: Field, is_namespaced: bool) {
    for rule in rules.each() {
        rule.at("verbs").need_because("verbs must contain at least one value");
        let Some(urls) = rule.some("nonResourceURLs") else {
            rule.at("apiGroups").need_because("resource rules must supply at least one api group");
            rule.at("resources").need_because("resource rules must supply at least one resource");
            continue;
        };
        if is_namespaced {
            urls.invalid("namespaced rules cannot apply to non-resource URLs");
        }
        if ["apiGroups", "resources", "resourceNames"].iter().any(|name| rule[name].is_set()) {
            urls.invalid("rules cannot apply to both regular resources and non-resource URLs");
        }
    }
}

fn default_binding(binding: &mut Value) {
    fill_zero(binding, "roleRef.apiGroup", GROUP);
    visit(binding, "subjects", &mut |subject| {
        if matches!(subject["kind"].str(), "User" | "Group") {
            subject.set_default("apiGroup", GROUP);
        }
    });
}

fn validate_binding(binding: Field, old: Option<&Value>, role_kinds: &[&str]) {
    let role = binding.at("roleRef");
    role.at("apiGroup").one_of(&[GROUP]);
    role.at("kind").one_of(role_kinds);
    role.at("name").need_syntax(syntax::path_segment);
    for subject in binding.at("subjects").each() {
        let is_named = subject.at("name").need();
        match subject["kind"].str() {
            "ServiceAccount" => {
                if is_named {
                    subject.at("name").syntax(names::dns_subdomain);
                }
                subject.at("apiGroup").one_of(&[""]);
                if !role_kinds.contains(&"Role") {
                    subject.at("namespace").need();
                }
            }
            "User" | "Group" => subject.at("apiGroup").one_of(&[GROUP]),
            _ => subject.at("kind").unsupported(&["ServiceAccount", "User", "Group"]),
        }
    }
    if old.is_some_and(|old| old["roleRef"] != *role) {
        let shown = format!(r#"{{"APIGroup":{},"Kind":{},"Name":{}}}"#, role["apiGroup"], role["kind"], role["name"]);
        role.invalid_as(Verbatim(shown), "cannot change roleRef");
    }
}

fn binding_cells(binding: &Value, now: Time) -> Vec<Value> {
    let subjects = |kind: &str| {
        let named = binding["subjects"].items().iter().filter(|subject| subject["kind"] == kind).map(|subject| {
            let namespace =
                if kind == "ServiceAccount" { format!("{}/", subject["namespace"].str()) } else { String::new() };
            namespace + subject["name"].str()
        });
        joined(named, ", ")
    };
    let role = format!("{}/{}", binding["roleRef"]["kind"].str(), binding["roleRef"]["name"].str());
    row![binding, role, age(binding, now), subjects("User"), subjects("Group"), subjects("ServiceAccount")]
}
