//! Requests and limits: their names and amounts, and the class of service that follows from them.

use std::collections::{BTreeMap, BTreeSet};

use muster_model::{Json, Quantity, names};
use serde_json::{Value, json};

use super::is_sidecar;
use crate::check::{Field, NOT_NEGATIVE};

pub const COMPUTE: [&str; 2] = ["cpu", "memory"];
const COUNTED: [&str; 9] = [
    "pods",
    "resourcequotas",
    "services",
    "replicationcontrollers",
    "secrets",
    "configmaps",
    "persistentvolumeclaims",
    "services.nodeports",
    "services.loadbalancers",
];

pub fn qos_class(spec: &Value) -> &'static str {
    let own = &spec["resources"];
    let has_own = COMPUTE.iter().any(|name| own["requests"][name].is_set() || own["limits"][name].is_set());
    let containers = spec["containers"].items().iter().chain(spec["initContainers"].items());
    let all = containers.map(|container| &container["resources"]).filter(|_| !has_own).chain(has_own.then_some(own));
    let mut asks_for_any = false;
    let mut is_guaranteed = true;
    for resources in all {
        for name in COMPUTE {
            let [request, limit] = ["requests", "limits"].map(|list| Quantity::of(&resources[list][name]));
            asks_for_any |= request > Quantity::ZERO || limit > Quantity::ZERO;
            is_guaranteed &= limit > Quantity::ZERO && request == limit;
        }
    }
    match (asks_for_any, is_guaranteed) {
        (false, _) => "BestEffort",
        (true, true) => "Guaranteed",
        (true, false) => "Burstable",
    }
}

/// The most of one resource that a Pod's containers have at any time as `requests` or `limits`, if any has it.
pub fn aggregate(spec: &Value, side: &str, name: &str) -> Option<Quantity> {
    let request =
        |container: &Value| Some(&container["resources"][side][name]).filter(|it| it.is_set()).map(Quantity::of);
    let mut running = Quantity::ZERO;
    let mut peak = None;
    let init = spec["initContainers"].items().iter().map(|container| (container, is_sidecar(container)));
    for (container, keeps_running) in init.chain(spec["containers"].items().iter().map(|container| (container, true))) {
        let Some(amount) = request(container) else { continue };
        peak = peak.max(Some(running + amount));
        if keeps_running {
            running = running + amount;
        }
    }
    peak
}

pub fn is_native(name: &str) -> bool {
    !name.contains('/') || name.contains("kubernetes.io/")
}

fn is_extended(name: &str) -> bool {
    !is_native(name) && !name.starts_with("requests.") && names::qualified_name(&format!("requests.{name}")).is_empty()
}

pub fn is_huge_pages(name: &str) -> bool {
    name.starts_with("hugepages-")
}

pub fn can_overcommit(name: &str) -> bool {
    is_native(name) && !is_huge_pages(name)
}

fn is_for_containers(name: &str) -> bool {
    COMPUTE.contains(&name) || name == "ephemeral-storage" || is_huge_pages(name)
}

/// Whether a Pod as a whole can ask for it.
pub fn is_for_pods(name: &str) -> bool {
    COMPUTE.contains(&name) || is_huge_pages(name)
}

pub fn is_for_quota(name: &str) -> bool {
    match name.split_once('.') {
        Some(("requests", rest)) => is_for_containers(rest) || rest == "storage",
        Some(("limits", rest)) => is_for_containers(rest) && !is_huge_pages(rest),
        _ => is_for_containers(name) || COUNTED.contains(&name),
    }
}

/// Checks the name of any resource.
pub fn validate_name(name: &str, place: Field) {
    place.syntax_of(name, names::qualified_name);
    if !name.contains('/') && !is_for_quota(name) && name != "storage" && names::qualified_name(name).is_empty() {
        place.invalid_as(name, "must be a standard resource type or fully qualified");
    }
}

pub fn validate_container_name(name: &str, place: Field) {
    validate_name(name, place);
    if !name.contains('/') && !is_for_containers(name) {
        place.invalid_as(name, "must be a standard resource for containers");
    } else if !is_native(name) && !is_extended(name) {
        place.invalid_as(name, "doesn't follow extended resource name standard");
    }
}

pub fn validate_amount(name: &str, amount: Field) {
    let quantity = Quantity::of(&amount);
    if quantity.is_negative() {
        amount.invalid(NOT_NEGATIVE);
    }
    if !quantity.is_whole() && (COUNTED.contains(&name) || is_extended(name)) {
        amount.invalid("must be an integer");
    }
}

fn validate_entry(name: &str, amount: Field, validate_name: fn(&str, Field)) {
    validate_name(name, amount);
    validate_amount(name, amount);
}

fn validate_pages(name: &str, amount: Field) {
    if let Some(size) = name.strip_prefix("hugepages-") {
        let size = size.parse::<Quantity>().ok().filter(|size| size.is_whole() && size.value() > 0);
        if size.is_none_or(|size| Quantity::of(&amount).value() % size.value() != 0) {
            amount.invalid(&format!("{} is not positive integer multiple of {name}", amount.str()));
        }
    }
}

/// Checks a list such as `overhead`, which is reported as if it were the limits of a container.
pub fn validate_overhead(overhead: Field) {
    if overhead.is_set() {
        validate(overhead.holding(&json!({"limits": *overhead})), &Value::Null, validate_container_name);
    }
}

/// Checks `resources` of a container or a Pod. `claims` are the Pod's `resourceClaims`.
pub fn validate(resources: Field, claims: &Value, validate_name: fn(&str, Field)) {
    let limits = resources.at("limits");
    let requests = resources.at("requests");
    for (name, _) in limits.entries() {
        validate_entry(name, limits.key(name), validate_name);
        validate_pages(name, limits.key(name));
    }
    for (name, request) in requests.entries() {
        validate_entry(name, requests.key(name), validate_name);
        let limit = &limits[name];
        if limit.is_null() {
            if !can_overcommit(name) {
                limits.required("Limit must be set for non overcommitable resources");
            }
        } else if !can_overcommit(name) && Quantity::of(request) != Quantity::of(limit) {
            requests.invalid_as(request, &format!("must be equal to {name} limit of {}", limit.str()));
        } else if request != limit && Quantity::of(request) > Quantity::of(limit) {
            requests.invalid_as(request, &format!("must be less than or equal to {name} limit of {}", limit.str()));
        }
        validate_pages(name, requests.key(name));
    }
    let names = || limits.entries().chain(requests.entries()).map(|(name, _)| name.as_str());
    if names().any(is_huge_pages) && !names().any(|name| COMPUTE.contains(&name)) {
        resources.forbidden("HugePages require cpu or memory");
    }
    if let Some(used) = resources.some("claims") {
        validate_claims(used, claims);
    }
}

fn validate_claims(used: Field, claims: &Value) {
    let known: BTreeSet<_> = crate::table::plucked(claims, "name").filter(|name| !name.is_empty()).collect();
    let mut requests_of = BTreeMap::<_, BTreeSet<_>>::new();
    for claim in used.each() {
        let name = claim.holding(&claim.value["name"]);
        if !name.need() {
            continue;
        }
        // An entry without a request stands for the whole claim, and so overlaps every other.
        let request = claim.value["request"].str();
        let earlier = requests_of.entry(name.str()).or_default();
        if earlier.contains("") || (request.is_empty() && !earlier.is_empty()) {
            name.duplicate();
        } else if earlier.contains(request) {
            name.duplicate_as(format!("{}/{request}", name.str()));
        }
        earlier.insert(request);
        claim.at("request").allow_syntax(names::dns_label);
        if !known.contains(name.str()) {
            let listed = if known.is_empty() {
                " which is empty".into()
            } else {
                format!(": {}", crate::table::joined(&known, ", "))
            };
            name.not_found(&format!("must be one of the names in pod.spec.resourceClaims{listed}"));
        }
    }
}

/// Checks the resources of the Pod as a whole against those of its containers.
pub fn validate_pod_level(spec: Field) {
    let Some(own) = spec.some("resources") else { return };
    if spec["os"]["name"] == "windows" {
        return own.forbidden("may not be set for a windows pod");
    }
    own.at("claims").forbid("claims may not be set for Resources at pod-level");
    validate(own, &spec["resourceClaims"], |name, place| {
        let errors_before = place.error_count();
        validate_name(name, place);
        if place.error_count() == errors_before && !is_for_pods(name) {
            place.holding(&name.into()).unsupported(&["cpu", "hugepages-", "memory"]);
        }
    });
    let requests = own.at("requests");
    for (name, request) in requests.entries() {
        if let Some(needed) = aggregate(&spec, "requests", name).filter(|needed| *needed > Quantity::of(request)) {
            requests
                .key(name)
                .invalid(&format!("must be greater than or equal to aggregate container requests of {needed}"));
        }
    }
    let limits = own.at("limits");
    for (name, limit) in limits.entries().filter(|(name, _)| is_huge_pages(name)) {
        if let Some(needed) = aggregate(&spec, "limits", name).filter(|needed| *needed > Quantity::of(limit)) {
            limits
                .key(name)
                .invalid(&format!("must be greater than or equal to aggregate container limits of {needed}"));
        }
    }
    for container in own.at("containers").holding(&spec["containers"]).each() {
        for (name, limit) in container["resources"]["limits"].entries() {
            let bound = &own["limits"][name];
            if bound.is_set() && Quantity::of(limit) > Quantity::of(bound) {
                let detail = format!("must be less than or equal to pod limits of {}", bound.str());
                container.key(name).at("limits").invalid_as(limit, &detail);
            }
        }
    }
}
