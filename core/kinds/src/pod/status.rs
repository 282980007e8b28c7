//! What a Pod's status may say, and how it may change.

use std::collections::BTreeSet;

use muster_model::{Json, names};
use serde_json::Value;

use super::{annotations, is_sidecar, security};
use crate::{check::Field, fill::remove, syntax, table::plucked};

const CONTAINER_STATUSES: [&str; 3] = ["containerStatuses", "initContainerStatuses", "ephemeralContainerStatuses"];

/// Drops what is behind feature gates that are off by default.
pub fn drop_gated(status: &mut Value) {
    status.unset("extendedResourceClaimStatus");
    for list in CONTAINER_STATUSES {
        if let Some(statuses) = status.get_mut(list) {
            remove(statuses, "allocatedResourcesStatus");
        }
    }
}

pub fn validate(status: Field, pod: &Value, old: &Value) {
    let spec = &pod["spec"];
    let before = &old["status"];
    let written = status.holding(&pod["metadata"]["annotations"]).renamed("metadata.annotations");
    annotations::validate_of_pod(written, spec, Some(old));
    for condition in status.at("conditions").each() {
        condition.at("Type").syntax_of(condition["type"].str(), names::qualified_name);
        condition.at("observedGeneration").allow_at_least(0, "must be a non-negative integer");
    }
    status.at("nominatedNodeName").allow_syntax(names::dns_subdomain);
    status.at("observedGeneration").allow_at_least(0, "must be a non-negative integer");
    status.at("qosClass").immutable(&before["qosClass"]);

    let policy = spec["restartPolicy"].str();
    let init_policy = |name: &str| {
        let keeps_running = spec["initContainers"].items().iter().any(|it| it["name"] == name && is_sidecar(it));
        if keeps_running { "Always" } else { policy }
    };
    let [apps, inits, ephemeral] = CONTAINER_STATUSES;
    validate_stays_ended(status.at(apps), &before[apps], |_| policy);
    validate_stays_ended(status.at(inits), &before[inits], init_policy);
    validate_stays_ended(status.at(ephemeral), &before[ephemeral], |_| "Never");

    validate_claim_statuses(status.at("resourceClaimStatuses"), &spec["resourceClaims"]);
    validate_addresses(status.at("podIPs"));
    if let Some(first) = status.at("hostIPs").each().next().filter(|first| first["ip"].str() != status["hostIP"].str())
    {
        first.at("ip").invalid("must be equal to `hostIP`");
    }
    validate_addresses(status.at("hostIPs"));
    for list in CONTAINER_STATUSES {
        status.at(list).each().for_each(|container| validate_user(container.at("user.linux"), spec));
    }
}

fn validate_user(user: Field, spec: &Value) {
    if user.is_null() {
        return;
    }
    if spec["os"]["name"] == "windows" {
        return user.forbidden("cannot be set for a windows pod");
    }
    security::validate_id(user.at("uid"));
    security::validate_id(user.at("gid"));
    user.at("supplementalGroups").each().for_each(security::validate_id);
}

fn validate_addresses(list: Field) {
    list.each().for_each(|entry| entry.holding(&entry.value["ip"]).syntax(syntax::ip));
    let family = |index: usize| syntax::parse_ip(list[index]["ip"].str()).map(|address| address.is_ipv4());
    if list.len() > 2 || list.len() == 2 && family(0) == family(1) {
        list.invalid("may specify no more than one IP for each IP family");
    }
}

fn validate_claim_statuses(statuses: Field, claims: &Value) {
    let known = plucked(claims, "name").collect::<BTreeSet<_>>();
    let mut seen = BTreeSet::new();
    for status in statuses.each() {
        let name = status.at("name");
        if !known.contains(name.str()) {
            name.invalid("must match the name of an entry in `spec.resourceClaims`");
        }
        name.unique(&mut seen);
        name.holding(&status["resourceClaimName"]).allow_syntax(names::dns_subdomain);
    }
}

/// A container that has ended, and that its restart policy will not start again, stays ended.
fn validate_stays_ended<'a>(statuses: Field, before: &Value, policy_of: impl Fn(&str) -> &'a str) {
    let is_final = |status: &&Value| {
        let ended = &status["state"]["terminated"];
        ended.is_set()
            && match policy_of(status["name"].str()) {
                "Always" => false,
                "OnFailure" => ended["exitCode"] == 0,
                _ => true,
            }
    };
    let ended: BTreeSet<_> = before.items().iter().filter(is_final).map(|status| status["name"].str()).collect();
    for status in statuses.each().filter(|status| ended.contains(status["name"].str())) {
        if status["state"]["terminated"].is_null() {
            status.at("state").forbidden("may not be transitioned to non-terminated state");
        }
    }
}
