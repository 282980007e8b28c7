//! Validation of a Pod's spec.

use std::collections::BTreeSet;

use muster_model::{Json, names, quote};

use super::{
    container::{self, Volumes},
    placement, resources, security,
    sources::{self, Holder},
    windows,
};
use crate::{check::Field, metadata, policy::PREEMPTION_POLICIES, syntax, table::texts};

/// `pod_name` is empty for a template.
pub fn validate(spec: Field, pod_name: &str) {
    let volumes = validate_volumes(spec.at("volumes"), pod_name);
    validate_claims(spec.at("resourceClaims"));
    container::validate_all(spec, &volumes);
    resources::validate_pod_level(spec);
    if spec["hostNetwork"].is_true() {
        validate_host_network(spec.at("containers"));
    }
    spec.at("restartPolicy").need_one_of(&["Always", "OnFailure", "Never"]);
    spec.at("dnsPolicy").need_one_of(&["ClusterFirstWithHostNet", "ClusterFirst", "Default", "None"]);
    metadata::labels(spec.at("nodeSelector"));
    security::validate_pod(spec);
    if let Some(affinity) = spec.some("affinity") {
        placement::validate_affinity(affinity);
    }
    validate_dns(spec);
    spec.at("readinessGates").each().for_each(|gate| gate.at("conditionType").syntax(names::qualified_name));
    placement::validate_gates(spec.at("schedulingGates"));
    placement::validate_spread(spec.at("topologySpreadConstraints"));
    windows::validate_host_process(spec);
    security::validate_user_namespace(spec);
    spec.at("serviceAccountName").allow_syntax(names::dns_subdomain);
    spec.at("nodeName").allow_syntax(names::dns_subdomain);
    spec.at("activeDeadlineSeconds").allow_between(1, i32::MAX.into());
    spec.at("hostname").allow_syntax(names::dns_label);
    spec.at("subdomain").allow_syntax(names::dns_label);
    placement::validate_tolerations(spec.at("tolerations"));
    for alias in spec.at("hostAliases").each() {
        alias.at("ip").syntax(syntax::ip);
        alias.at("hostnames").each().for_each(|name| name.syntax(names::dns_subdomain));
    }
    spec.at("priorityClassName").allow_syntax(names::dns_subdomain);
    spec.at("runtimeClassName").allow_syntax(names::dns_subdomain);
    if let Some(policy) = spec.some("preemptionPolicy") {
        policy.need_one_of(PREEMPTION_POLICIES);
    }
    resources::validate_overhead(spec.at("overhead"));
    security::validate_os(spec);
}

fn validate_volumes<'v>(volumes: Field<'v, '_>, pod_name: &str) -> Volumes<'v> {
    // An ephemeral volume gets a claim that is named after it and its Pod.
    let ephemeral = volumes.items().iter().filter(|volume| volume["ephemeral"].is_set() && !pod_name.is_empty());
    let own_claims: BTreeSet<_> = ephemeral.map(|volume| format!("{pod_name}-{}", volume["name"].str())).collect();
    let mut valid = Volumes::new();
    for volume in volumes.each() {
        let name = volume.at("name");
        let errors_before = volume.error_count();
        sources::validate_one(volume, Holder::Pod);
        if volume["ephemeral"].is_set() && !pod_name.is_empty() && !name.is_empty() {
            let claim = format!("{pod_name}-{}", name.str());
            for problem in names::dns_subdomain(&claim) {
                name.invalid(&format!("PVC name {}: {problem}", quote(&claim)));
            }
        }
        name.need_syntax(names::dns_label);
        if valid.contains_key(name.str()) {
            name.duplicate();
        }
        if volume.error_count() == errors_before {
            valid.insert(name.str(), volume.value);
        }
        let claim = volume.at("persistentVolumeClaim.claimName");
        if own_claims.contains(claim.str()) {
            claim.invalid("must not reference a PVC that gets created for an ephemeral volume");
        }
    }
    valid
}

fn validate_claims(claims: Field) {
    let mut seen = BTreeSet::new();
    for claim in claims.each() {
        claim.at("name").need_syntax(names::dns_label);
        claim.at("name").unique(&mut seen);
        let sources = [claim.some("resourceClaimName"), claim.some("resourceClaimTemplateName")];
        match sources.iter().flatten().count() {
            0 => claim.invalid("must specify one of: `resourceClaimName`, `resourceClaimTemplateName`"),
            1 => {}
            _ => claim.invalid("at most one of `resourceClaimName` or `resourceClaimTemplateName` may be specified"),
        }
        sources.iter().flatten().for_each(|name| name.syntax(names::dns_subdomain));
    }
}

fn validate_host_network(containers: Field) {
    for container in containers.each() {
        for port in container.at("ports").each().filter(|port| port["hostPort"].is_set()) {
            if port["hostPort"] != port["containerPort"] {
                port.at("hostPort").invalid("must match `containerPort` when `hostNetwork` is true");
            }
        }
    }
}

fn validate_dns(spec: Field) {
    let config = spec.at("dnsConfig");
    let servers = config.at("nameservers");
    let searches = config.at("searches");
    if spec["dnsPolicy"] == "None" && config.need_because("must provide `dnsConfig` when `dnsPolicy` is None") {
        servers.need_because("must provide at least one DNS nameserver when `dnsPolicy` is None");
    }
    if servers.len() > 3 {
        servers.invalid("must not have more than 3 nameservers");
    }
    servers.each().for_each(|server| server.syntax(syntax::ip));
    if searches.len() > 32 {
        searches.invalid("must not have more than 32 search paths");
    }
    if texts(&searches).map(|search| search.len() + 1).sum::<usize>() > 2049 {
        searches.invalid("must not have more than 2048 characters (including spaces) in the search list");
    }
    for search in searches.each().filter(|search| search.str() != ".") {
        search.syntax_of(search.str().strip_suffix('.').unwrap_or(search.str()), syntax::search_domain);
    }
    for option in config.at("options").each() {
        option.holding(&option["name"]).need_because("must not be empty");
    }
}
