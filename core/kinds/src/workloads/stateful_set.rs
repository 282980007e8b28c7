//! StatefulSets, and the ControllerRevisions that hold their history and that of DaemonSets.

use std::collections::BTreeSet;

use muster_model::{Json, Time, names};
use serde_json::{Value, json};

use super::{CONTAINERS, IMAGES, READY_OF_DESIRED, containers, images, ready_of_desired};
use crate::{
    Column,
    check::Field,
    fill::{fill, remove, visit},
    kind::Kind,
    pod, selector,
    storage::claim,
    table::{AGE, NAME, age, plucked, row},
};

pub static STATEFUL_SET: Kind = Kind {
    checks_prefix_on_update: false,
    name: names::dns_label,
    defaults,
    prepare_create: |set| set.set("status", json!({"replicas": 0, "availableReplicas": 0})),
    validate,
    validate_status,
    warnings,
    generation: &["spec"],
    columns: &[NAME, READY_OF_DESIRED, AGE, CONTAINERS, IMAGES],
    cells: |set, now| {
        let template = &set["spec"]["template"];
        row![set, ready_of_desired(set), age(set, now), containers(template), images(template)]
    },
    ..Kind::PLAIN
};

pub static CONTROLLER_REVISION: Kind = Kind {
    validate: validate_revision,
    columns: &[
        NAME,
        Column::text("Controller", "The object whose history it belongs to."),
        Column::text("Revision", "Its place in that history."),
        AGE,
    ],
    cells: revision_cells,
    ..Kind::PLAIN
};

const MUTABLE: [&str; 7] = [
    "replicas",
    "ordinals",
    "template",
    "updateStrategy",
    "revisionHistoryLimit",
    "persistentVolumeClaimRetentionPolicy",
    "minReadySeconds",
];

fn defaults(set: &mut Value) {
    let spec = set.field("spec");
    spec.set_default("replicas", 1);
    spec.set_default("revisionHistoryLimit", 10);
    spec.set_default("podManagementPolicy", "OrderedReady");
    for name in ["whenDeleted", "whenScaled"] {
        spec.field("persistentVolumeClaimRetentionPolicy").set_default(name, "Retain");
    }
    let strategy = spec.field("updateStrategy");
    if strategy["type"].is_null() {
        strategy.set("type", "RollingUpdate");
        strategy.field("rollingUpdate");
    }
    if strategy["type"] == "RollingUpdate" {
        fill(strategy, "rollingUpdate.partition", 0);
    }
    // Behind a feature gate that is off by default.
    remove(strategy, "rollingUpdate.maxUnavailable");
    visit(spec, "volumeClaimTemplates", &mut |template| {
        template.set("apiVersion", "v1");
        template.set("kind", "PersistentVolumeClaim");
        claim::defaults(template);
    });
    super::default_template(set);
}

fn validate(set: Field, old: Option<&Value>) {
    let spec = set.at("spec");
    if !["OrderedReady", "Parallel"].contains(&spec["podManagementPolicy"].str()) {
        spec.at("podManagementPolicy").invalid("must be 'OrderedReady' or 'Parallel'");
    }
    let strategy = spec.at("updateStrategy");
    match (strategy["type"].str(), strategy.some("rollingUpdate")) {
        ("OnDelete", Some(rolling)) => rolling.invalid("only allowed for updateStrategy 'RollingUpdate'"),
        ("OnDelete" | "RollingUpdate", _) => strategy.at("rollingUpdate.partition").not_negative(),
        _ => strategy.invalid("must be 'RollingUpdate' or 'OnDelete'"),
    }
    for name in ["whenDeleted", "whenScaled"] {
        spec.at("persistentVolumeClaimRetentionPolicy").at(name).one_of(&["Retain", "Delete"]);
    }
    if old.is_none() {
        spec.at("volumeClaimTemplates").each().for_each(|template| claim::validate_spec(template.at("spec")));
    }
    for path in ["replicas", "minReadySeconds", "ordinals.start"] {
        spec.at(path).not_negative();
    }
    if old.is_none() && spec["serviceName"] != "" {
        spec.at("serviceName").syntax(names::dns_label);
    }
    validate_template(spec);
    let Some(old) = old.map(|old| &old["spec"]) else { return };
    if spec.entries().chain(old.entries()).any(|(name, _)| !MUTABLE.contains(&name.as_str()) && spec[name] != old[name])
    {
        let [others @ .., last] = MUTABLE;
        let others = others.join("', '");
        spec.forbidden(&format!(
            "updates to statefulset spec for fields other than '{others}' and '{last}' are forbidden"
        ));
    }
}

fn validate_template(spec: Field) {
    super::validate_selector(spec.at("selector"), "statefulset");
    if spec["selector"].is_set() && selector::parse(&spec["selector"]).is_none() {
        selector::invalid(spec.at("selector"), "");
    } else {
        super::validate_template_labels(spec);
        pod::validate_template(spec.at("template").holding(&template_as_run(&spec)));
    }
    super::validate_runs_forever(spec.at("template.spec"), "StatefulSet");
}

/// The template as the controller completes it: with a volume for each claim, and its own host name.
fn template_as_run(spec: &Value) -> Value {
    let mut template = spec["template"].clone();
    let claims: BTreeSet<_> =
        spec["volumeClaimTemplates"].items().iter().map(|claim| claim["metadata"]["name"].str()).collect();
    let pod = template.field("spec");
    pod.unset("hostname");
    pod.unset("subdomain");
    let own = pod.unset("volumes");
    let kept = own.items().iter().zip(plucked(&own, "name")).filter(|(_, name)| !claims.contains(name));
    let claimed = claims.iter().map(|name| json!({"name": name, "persistentVolumeClaim": {"claimName": name}}));
    pod.set("volumes", Value::from_iter(claimed.chain(kept.map(|(volume, _)| volume.clone()))));
    template
}

fn validate_status(status: Field, _set: &Value, old: &Value) {
    let counts = [
        "replicas",
        "readyReplicas",
        "currentReplicas",
        "updatedReplicas",
        "availableReplicas",
        "observedGeneration",
        "collisionCount",
    ];
    let parts = ["readyReplicas", "currentReplicas", "updatedReplicas", "availableReplicas"];
    super::validate_counts(status, &counts, &parts, "status.readyReplicas");
    super::validate_collisions(status, old);
}

fn warnings(set: &Value, old: Option<&Value>) -> Vec<String> {
    let mut warnings = super::template_warnings(set, old, "spec.template");
    if set["spec"]["revisionHistoryLimit"].int() < 0 {
        let advice = "a negative value retains all historical revisions; a value >= 0 is recommended";
        warnings.push(format!("spec.revisionHistoryLimit: {advice}"));
    }
    warnings
}

fn validate_revision(revision: Field, old: Option<&Value>) {
    let data = revision.at("data");
    revision.at("revision").not_negative();
    match old {
        Some(old) => data.immutable(&old["data"]),
        None if data.is_null() => data.required("data is mandatory"),
        None if !data.is_object() => data.required("data must be a valid JSON object"),
        None => {}
    }
}

fn revision_cells(revision: &Value, now: Time) -> Vec<Value> {
    let owner = revision["metadata"]["ownerReferences"].items().iter().find(|owner| owner["controller"].is_true());
    let controller = owner.map_or("<none>".into(), |owner| {
        let group = owner["apiVersion"].str().split_once('/').map_or(String::new(), |(group, _)| format!(".{group}"));
        format!("{}{group}/{}", owner["kind"].str().to_lowercase(), owner["name"].str())
    });
    row![revision, controller, revision["revision"].int(), age(revision, now)]
}
