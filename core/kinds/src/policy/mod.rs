//! The kinds that bound, protect and scale workloads.

pub mod autoscaler;
pub mod autoscaler_v1;
pub mod limit_range;
pub mod quota;

use muster_model::{Json, Time};
use serde_json::{Value, json};

use crate::{
    Column,
    check::Field,
    kind::Kind,
    metadata, selector, syntax,
    table::{AGE, NAME, age, row, scalar_or},
};

pub const PREEMPTION_POLICIES: &[&str] = &["PreemptLowerPriority", "Never"];
const MAX_USER_PRIORITY: i64 = 1_000_000_000;
const SYSTEM_PRIORITIES: [(&str, i64); 2] =
    [("system-node-critical", 2_000_001_000), ("system-cluster-critical", 2_000_000_000)];

pub static DISRUPTION_BUDGET: Kind = Kind {
    name: syntax::path_segment,
    strict_finalizers: false,
    prepare_create: |budget| {
        budget.set(
            "status",
            json!({"disruptionsAllowed": 0, "currentHealthy": 0, "desiredHealthy": 0, "expectedPods": 0}),
        );
    },
    validate: |budget, _| validate_budget(budget.at("spec")),
    validate_status: |status, _, _| {
        metadata::conditions(status.at("conditions"));
        for name in ["disruptionsAllowed", "currentHealthy", "desiredHealthy", "expectedPods"] {
            status.at(name).not_negative();
        }
    },
    generation: &["spec"],
    allows_unconditional_update: false,
    columns: &[
        NAME,
        Column::text("Min Available", "How many Pods must stay available."),
        Column::text("Max Unavailable", "How many Pods may be unavailable."),
        Column::integer("Allowed Disruptions", "How many Pods may be evicted now."),
        AGE,
    ],
    cells: budget_cells,
    ..Kind::PLAIN
};

fn validate_budget(spec: Field) {
    if spec["minAvailable"].is_set() && spec["maxUnavailable"].is_set() {
        spec.invalid("minAvailable and maxUnavailable cannot be both set");
    }
    for bound in [spec.at("minAvailable"), spec.at("maxUnavailable")] {
        syntax::count_or_percent(bound);
        syntax::at_most_100_percent(bound);
    }
    selector::validate(spec.at("selector"));
    spec.at("unhealthyPodEvictionPolicy").allow_one_of(&["AlwaysAllow", "IfHealthyBudget"]);
}

fn budget_cells(budget: &Value, now: Time) -> Vec<Value> {
    let [least, most] = ["minAvailable", "maxUnavailable"].map(|name| scalar_or(&budget["spec"][name], "N/A"));
    row![budget, least, most, budget["status"]["disruptionsAllowed"].int(), age(budget, now)]
}

pub static PRIORITY_CLASS: Kind = Kind {
    checks_prefix_on_update: false,
    defaults: |class| class.set_default("preemptionPolicy", "PreemptLowerPriority"),
    validate: validate_priority_class,
    generation: &["value"],
    columns: &[
        NAME,
        Column::integer("Value", "The priority of its Pods."),
        Column::boolean("Global-Default", "Whether Pods that name no class get this one."),
        AGE,
        Column::text("PreemptionPolicy", "Whether its Pods may displace others."),
    ],
    cells: |class, now| {
        row![
            class,
            class["value"].int(),
            class["globalDefault"].is_true(),
            age(class, now),
            class["preemptionPolicy"].str()
        ]
    },
    ..Kind::PLAIN
};

fn validate_priority_class(class: Field, old: Option<&Value>) {
    let name = class.at("metadata.name");
    let value = class.at("value");
    if name.str().starts_with("system-") {
        let problem = match SYSTEM_PRIORITIES.iter().find(|(known, _)| *known == name.str()) {
            None => Some(format!("{} is not a known system priority class", name.str())),
            Some((name, known)) if *known != value.int() => {
                Some(format!("value of {name} PriorityClass must be {known}"))
            }
            Some((name, _)) => {
                class["globalDefault"].is_true().then(|| format!("globalDefault of {name} PriorityClass must be false"))
            }
        };
        if let Some(problem) = problem {
            name.forbidden(&format!(
                "priority class names with 'system-' prefix are reserved for system use only. error: {problem}"
            ));
        }
    } else if old.is_none() && value.int() > MAX_USER_PRIORITY {
        value.forbidden(&format!("maximum allowed value of a user defined priority is {MAX_USER_PRIORITY}"));
    }
    class.at("preemptionPolicy").need_one_of(PREEMPTION_POLICIES);
    let Some(old) = old else { return };
    if *value != old["value"] {
        value.forbidden("may not be changed in an update.");
    }
    class.at("preemptionPolicy").immutable(&old["preemptionPolicy"]);
}
