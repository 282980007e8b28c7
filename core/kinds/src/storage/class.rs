//! StorageClasses and VolumeAttributesClasses.

use std::collections::BTreeSet;

use muster_model::{Json, Time, names};
use serde_json::Value;

use crate::{
    Column,
    check::Field,
    kind::Kind,
    table::{AGE, NAME, age, row, texts},
};

pub static STORAGE_CLASS: Kind = Kind {
    defaults: |class| {
        class.set_default("reclaimPolicy", "Delete");
        class.set_default("volumeBindingMode", "Immediate");
    },
    validate,
    returns_deleted_object: true,
    columns: &[
        NAME,
        Column::text("Provisioner", "What makes its volumes."),
        Column::text("ReclaimPolicy", "What happens to a volume when its claim is deleted."),
        Column::text("VolumeBindingMode", "When a claim is bound."),
        Column::text("AllowVolumeExpansion", "Whether a claim can grow."),
        AGE,
    ],
    cells,
    ..Kind::PLAIN
};

pub static ATTRIBUTES_CLASS: Kind = Kind {
    validate: |class, old| {
        validate_driver(class.at("driverName"));
        class.at("parameters").need_because("must contain at least one key/value pair");
        validate_parameters(class.at("parameters"));
        forbid_updates(class, old, &["driverName", "parameters"]);
    },
    returns_deleted_object: true,
    columns: &[NAME, Column::text("DriverName", "The CSI driver that it is for."), AGE],
    cells: |class, now| row![class, class["driverName"].str(), age(class, now)],
    ..Kind::PLAIN
};

fn validate(class: Field, old: Option<&Value>) {
    validate_driver(class.at("provisioner"));
    validate_parameters(class.at("parameters"));
    if !class.at("reclaimPolicy").is_empty() {
        class.at("reclaimPolicy").one_of(&["Delete", "Retain"]);
    }
    class.at("volumeBindingMode").one_of(&["Immediate", "WaitForFirstConsumer"]);
    let mut terms = BTreeSet::new();
    for term in class.at("allowedTopologies").each() {
        let mut keys = BTreeSet::new();
        for requirement in term.at("matchLabelExpressions").each() {
            let values = requirement.at("values");
            let mut seen = BTreeSet::new();
            values.need();
            values.each().for_each(|value| value.unique(&mut seen));
            requirement.at("key").syntax(names::qualified_name);
            requirement.at("key").unique(&mut keys);
        }
        let requirements = term.value["matchLabelExpressions"].items().iter();
        let meaning: BTreeSet<_> =
            requirements.map(|it| (it["key"].str(), texts(&it["values"]).collect::<BTreeSet<_>>())).collect();
        if keys.is_empty() || !terms.insert(meaning) {
            term.at("matchLabelExpressions").duplicate_as("");
        }
    }
    forbid_updates(class, old, &["parameters", "provisioner", "reclaimPolicy"]);
    if let Some(old) = old {
        class.at("volumeBindingMode").immutable(&old["volumeBindingMode"]);
    }
}

fn validate_driver(name: Field) {
    if name.need() {
        name.syntax_of(&name.str().to_lowercase(), names::qualified_name);
    }
}

fn validate_parameters(parameters: Field) {
    // Kubernetes words the limit on their number as one on their size.
    if parameters.entries().count() > 512 {
        return parameters.too_long(512);
    }
    if parameters[""].is_set() {
        parameters.invalid_as("", "field can not be empty.");
    }
    if parameters.entries().map(|(key, value)| key.len() + value.str().len()).sum::<usize>() > 256 << 10 {
        parameters.too_long(256 << 10);
    }
}

fn forbid_updates(class: Field, old: Option<&Value>, names: &[&str]) {
    for name in names.iter().filter(|name| old.is_some_and(|old| old[name] != class[name])) {
        class.at(name).forbidden(&format!("updates to {name} are forbidden."));
    }
}

fn cells(class: &Value, now: Time) -> Vec<Value> {
    let annotations = &class["metadata"]["annotations"];
    let is_default =
        ["storageclass.kubernetes.io/is-default-class", "storageclass.beta.kubernetes.io/is-default-class"]
            .iter()
            .any(|key| annotations[key] == "true");
    vec![
        format!("{}{}", class["metadata"]["name"].str(), if is_default { " (default)" } else { "" }).into(),
        class["provisioner"].clone(),
        class["reclaimPolicy"].clone(),
        class["volumeBindingMode"].clone(),
        class["allowVolumeExpansion"].is_true().into(),
        age(class, now).into(),
    ]
}
