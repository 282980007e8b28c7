//! ResourceQuotas.

use muster_model::{Json, Quantity, Time};
use serde_json::Value;

use crate::{
    Column,
    check::Field,
    fill::round_quantities,
    kind::{Kind, clear_status},
    pod::resources,
    table::{AGE, NAME, age, joined, or, row},
};

const SCOPES: [&str; 7] = [
    "Terminating",
    "NotTerminating",
    "BestEffort",
    "NotBestEffort",
    "CrossNamespacePodAffinity",
    "PriorityClass",
    "VolumeAttributesClass",
];

pub static QUOTA: Kind = Kind {
    checks_prefix_on_update: false,
    defaults: |quota| ["spec.hard", "status.hard", "status.used"].iter().for_each(|path| round_quantities(quota, path)),
    prepare_create: clear_status,
    validate,
    validate_status: |status, _, _| [status.at("hard"), status.at("used")].into_iter().for_each(validate_amounts),
    warnings,
    returns_deleted_object: true,
    columns: &[
        NAME,
        Column::text("Request", "What is used and allowed of each request or count."),
        Column::text("Limit", "What is used and allowed of each limit."),
        AGE,
    ],
    cells,
    ..Kind::PLAIN
};

fn validate_amounts(list: Field) {
    for (name, _) in list.entries() {
        resources::validate_name(name, list.key(name));
        if !name.contains('/') && !resources::is_for_quota(name) {
            list.key(name).invalid_as(name, "must be a standard resource for quota");
        }
        resources::validate_amount(name, list.key(name));
    }
}

fn validate(quota: Field, old: Option<&Value>) {
    let spec = quota.at("spec");
    validate_amounts(spec.at("hard"));
    let scopes = spec.at("scopes");
    validate_scopes(scopes, scopes, &crate::table::texts(&scopes).collect::<Vec<_>>(), &spec["hard"]);
    let terms = spec.at("scopeSelector.matchExpressions");
    for term in terms.value.items() {
        let term = terms.holding(term);
        let scope = term["scopeName"].str();
        let operator = term.at("operator");
        validate_scopes(terms, term.at("scopeName"), &[scope], &spec["hard"]);
        if SCOPES[..5].contains(&scope) && operator.str() != "Exists" {
            operator.invalid(
                "must be 'Exists' when scope is any of ResourceQuotaScopeTerminating, ResourceQuotaScopeNotTerminating, \
                 ResourceQuotaScopeBestEffort, ResourceQuotaScopeNotBestEffort or ResourceQuotaScopeCrossNamespacePodAffinity",
            );
        }
        let values = term.at("values");
        match operator.str() {
            "In" | "NotIn" => drop(
                values.need_because("must be at least one value when `operator` is 'In' or 'NotIn' for scope selector"),
            ),
            "Exists" | "DoesNotExist" if values.is_set() => {
                values.invalid("must be no value when `operator` is 'Exist' or 'DoesNotExist' for scope selector");
            }
            "Exists" | "DoesNotExist" => {}
            _ => operator.invalid("not a valid selector operator"),
        }
    }
    validate_no_opposites(terms, &crate::table::plucked(&terms, "scopeName").collect::<Vec<_>>());
    if let Some(old) = old {
        scopes.immutable(&old["spec"]["scopes"]);
    }
}

fn validate_scopes(place: Field, named: Field, scopes: &[&str], hard: &Value) {
    for scope in SCOPES.iter().filter(|scope| scopes.contains(scope)) {
        if hard.entries().any(|(name, _)| resources::is_for_quota(name) && !applies_to(scope, name)) {
            place.invalid("unsupported scope applied to resource");
        }
    }
    if scopes.iter().any(|scope| !SCOPES.contains(scope)) {
        named.invalid("unsupported scope");
    }
    validate_no_opposites(place, scopes);
}

fn validate_no_opposites(place: Field, scopes: &[&str]) {
    if SCOPES[..4].chunks(2).any(|opposites| opposites.iter().all(|scope| scopes.contains(scope))) {
        place.invalid("conflicting scopes");
    }
}

fn applies_to(scope: &str, name: &str) -> bool {
    let resource = name.strip_prefix("requests.").or(name.strip_prefix("limits.")).unwrap_or(name);
    match scope {
        "BestEffort" => name == "pods",
        "VolumeAttributesClass" => matches!(name, "persistentvolumeclaims" | "requests.storage"),
        _ => matches!(resource, "pods" | "cpu" | "memory"),
    }
}

fn warnings(quota: &Value, old: Option<&Value>) -> Vec<String> {
    let hard = &quota["spec"]["hard"];
    let exceeding = ["cpu", "memory", "storage", "ephemeral-storage"].into_iter().filter_map(|resource| {
        let requests = format!("requests.{resource}");
        let limits = format!("limits.{resource}");
        let requests = if hard[&requests].is_set() { requests } else { resource.to_owned() };
        let request = hard[&requests].as_str()?;
        let limit = hard[&limits].as_str()?;
        (Quantity::of(&hard[&requests]) > Quantity::of(&hard[&limits]))
            .then(|| format!("ResourceQuota {requests} ({request}) should be less than {limits} ({limit})"))
    });
    exceeding.filter(|_| old.is_none()).collect()
}

fn cells(quota: &Value, now: Time) -> Vec<Value> {
    let status = &quota["status"];
    let column = |of_limits: bool| {
        let lines = status["hard"].entries().filter(|(name, _)| name.starts_with("limits.") == of_limits);
        joined(
            lines.map(|(name, hard)| format!("{name}: {}/{}", or(status["used"][name].str(), "0"), hard.str())),
            ", ",
        )
    };
    row![quota, column(false), column(true), age(quota, now)]
}
