//! The kinds that a cluster is made of and configured with.

pub mod config;
pub mod devices;
pub mod event;
pub mod fault_rule;
pub mod namespace;
pub mod node;
pub mod simulation_rule;

use std::collections::BTreeSet;

use muster_model::{Json, names};
use serde_json::Value;

use crate::{
    Column,
    check::Field,
    fill::{remove, visit},
    kind::Kind,
    metadata,
    pod::{placement, resources},
    table::{AGE, NAME, age, row},
};

pub static SERVICE_ACCOUNT: Kind = Kind {
    prepare_create: keep_only_secret_names,
    prepare_update: |account, _| keep_only_secret_names(account),
    warnings: warn_of_mountable_secrets,
    returns_deleted_object: true,
    columns: &[NAME, Column::text("Secrets", "How many Secrets the account lists."), AGE],
    cells: |account, now| row![account, account["secrets"].items().len(), age(account, now)],
    ..Kind::PLAIN
};

fn warn_of_mountable_secrets(account: &Value, old: Option<&Value>) -> Vec<String> {
    const KEY: &str = "kubernetes.io/enforce-mountable-secrets";
    let has_annotation = |account: &Value| account["metadata"]["annotations"][KEY].is_set();
    if !has_annotation(account) || old.is_some_and(has_annotation) {
        return Vec::new();
    }
    vec![format!(
        "metadata.annotations[{KEY}]: deprecated in v1.32+; prefer separate namespaces to isolate access to mounted secrets"
    )]
}

fn keep_only_secret_names(account: &mut Value) {
    visit(account, "secrets", &mut |secret| secret.fields_mut().retain(|name, _| name == "name"));
}

pub static RUNTIME_CLASS: Kind = Kind {
    strict_finalizers: false,
    validate: validate_runtime_class,
    creates_on_update: true,
    allows_unconditional_update: false,
    columns: &[NAME, Column::text("Handler", "The runtime that runs its Pods."), AGE],
    cells: |class, now| row![class, class["handler"].str(), age(class, now)],
    ..Kind::PLAIN
};

fn validate_runtime_class(class: Field, old: Option<&Value>) {
    class.at("handler").syntax(names::dns_label);
    resources::validate_overhead(class.at("overhead").holding(&class["overhead"]["podFixed"]));
    metadata::labels(class.at("scheduling.nodeSelector"));
    placement::validate_tolerations(
        class.at("scheduling.tolerations").at("tolerations").holding(&class["scheduling"]["tolerations"]),
    );
    let mut seen = BTreeSet::new();
    for toleration in class.at("scheduling.tolerations").each() {
        if !seen.insert(["key", "operator", "value", "effect"].map(|name| toleration.value[name].str())) {
            toleration.duplicate();
        }
    }
    if let Some(old) = old {
        class.at("handler").immutable(&old["handler"]);
    }
}

pub static LEASE: Kind = Kind {
    checks_prefix_on_update: false,
    strict_finalizers: false,
    prepare_create: drop_coordinated_election,
    prepare_update: |lease, _| drop_coordinated_election(lease),
    validate: |lease, _| validate_lease(lease.at("spec")),
    creates_on_update: true,
    allows_unconditional_update: false,
    columns: &[NAME, Column::text("Holder", "Who holds the lease."), AGE],
    cells: |lease, now| row![lease, lease["spec"]["holderIdentity"].str(), age(lease, now)],
    ..Kind::PLAIN
};

/// These fields are behind a feature gate that is off by default.
fn drop_coordinated_election(lease: &mut Value) {
    remove(lease, "spec.strategy");
    remove(lease, "spec.preferredHolder");
}

fn validate_lease(spec: Field) {
    spec.at("leaseDurationSeconds").allow_at_least(1, "must be greater than 0");
    spec.at("leaseTransitions").not_negative();
}
