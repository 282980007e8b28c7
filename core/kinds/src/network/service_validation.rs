//! What a Service may say.

use std::collections::BTreeSet;

use muster_model::{Json, field::Verbatim, names};
use serde_json::Value;

use super::{
    PROTOCOLS,
    service::{has_cluster_ip, has_health_check, is_external, is_load_balancer},
};
use crate::{check::Field, metadata, syntax};

const ONLY_LOAD_BALANCER: &str = "may only be used when `type` is 'LoadBalancer'";
pub const TRAFFIC_POLICIES: &[&str] = &["Cluster", "Local"];
const TOPOLOGY_MODE: &str = "service.kubernetes.io/topology-mode";
/// The older name of [`TOPOLOGY_MODE`].
const TOPOLOGY_HINTS: &str = "service.kubernetes.io/topology-aware-hints";
/// The older form of `loadBalancerSourceRanges`, with commas between the ranges.
const SOURCE_RANGES: &str = "service.beta.kubernetes.io/load-balancer-source-ranges";
const SET_ONCE: &str = "may not change once set";

pub fn validate(service: Field, old: Option<&Value>) {
    let spec = service.at("spec");
    // Kubernetes checks these before it allocates, and goes no further if they are wrong.
    let errors_before = spec.error_count();
    if has_cluster_ip(&spec) {
        validate_addresses(spec);
    }
    if spec.error_count() > errors_before {
        return;
    }
    if let Some(old) = old {
        validate_update(spec, &old["spec"]);
    }
    validate_annotations(service.at("metadata.annotations"), &spec);
    let is_headless = spec["clusterIP"] == "None";
    if !is_headless && has_cluster_ip(&spec) {
        spec.at("ports").need();
    }
    validate_type(spec, is_headless);
    validate_ports(spec.at("ports"));
    metadata::labels(spec.at("selector"));
    spec.at("sessionAffinity").need_one_of(&["ClientIP", "None"]);
    let timeout = spec.at("sessionAffinityConfig.clientIP.timeoutSeconds");
    if spec["sessionAffinity"] == "ClientIP" && !(1..=86400).contains(&timeout.int()) {
        timeout.invalid("must be greater than 0 and less than 86400");
    }
    for address in spec.at("externalIPs").each() {
        address.syntax(if syntax::parse_ip(address.str()).is_some() { syntax::routable_ip } else { syntax::ip });
    }
    spec.at("type").need_one_of(&["ClusterIP", "ExternalName", "LoadBalancer", "NodePort"]);
    validate_port_numbers(spec);
    validate_load_balancer(spec);
    validate_traffic(spec);
}

fn validate_annotations(annotations: Field, spec: &Value) {
    let mode = annotations.key(TOPOLOGY_MODE);
    if mode.is_set() && annotations[TOPOLOGY_HINTS].is_set() && *mode != annotations[TOPOLOGY_HINTS] {
        mode.invalid(&format!("must match annotations[{TOPOLOGY_HINTS}] when both are specified"));
    }
    let ranges = annotations.key(SOURCE_RANGES);
    if ranges.is_null() || spec["loadBalancerSourceRanges"].is_set() {
        return;
    }
    if !is_load_balancer(spec) {
        ranges.forbidden(ONLY_LOAD_BALANCER);
    }
    if !ranges.str().trim().is_empty() {
        ranges.str().split(',').for_each(|range| ranges.syntax_of(range.trim(), syntax::cidr));
    }
}

fn validate_update(spec: Field, old: &Value) {
    let addresses = spec.at("clusterIPs");
    let both = |applies: fn(&Value) -> bool| applies(&spec) && applies(old);
    if both(has_cluster_ip) && old["clusterIPs"].is_set() && addresses[0] != old["clusterIPs"][0] {
        addresses.item(0).invalid_as(addresses.value, SET_ONCE);
    }
    let families = spec.at("ipFamilies");
    let is_unmanaged = spec["clusterIP"] == "None" && spec["selector"].is_null();
    if both(has_cluster_ip) && !is_unmanaged && old["ipFamilies"].is_set() && families[0] != old["ipFamilies"][0] {
        families.item(0).invalid_as(families.value, SET_ONCE);
    }
    if both(is_load_balancer) && spec["loadBalancerClass"] != old["loadBalancerClass"] {
        spec.at("loadBalancerClass").invalid_as(&spec["loadBalancerClass"], SET_ONCE);
    }
    if both(has_health_check) && spec["healthCheckNodePort"] != old["healthCheckNodePort"] {
        spec.at("healthCheckNodePort").forbidden(crate::check::IMMUTABLE);
    }
}

fn validate_type(spec: Field, is_headless: bool) {
    match spec["type"].str() {
        kind @ ("LoadBalancer" | "NodePort") if is_headless => {
            spec.at("clusterIPs").item(0).invalid(&format!("may not be set to 'None' for {kind} services"));
        }
        "ExternalName" => {
            for name in ["clusterIPs", "ipFamilies", "ipFamilyPolicy"] {
                spec.at(name).forbid("may not be set for ExternalName services");
            }
            let name = spec.at("externalName");
            match name.str().strip_suffix('.').unwrap_or(name.str()) {
                "" => name.required(""),
                host => name.syntax_of(host, names::dns_subdomain),
            }
        }
        _ => {}
    }
}

fn validate_ports(ports: Field) {
    let mut seen = BTreeSet::new();
    for port in ports.each() {
        let name = port.at("name");
        if name.is_set() {
            name.syntax(names::dns_label);
            name.unique(&mut seen);
        } else if ports.len() > 1 {
            name.required("");
        }
        port.at("port").port();
        port.at("protocol").need_one_of(PROTOCOLS);
        syntax::port_number_or_name(port.at("targetPort"));
        port.at("appProtocol").allow_syntax(names::qualified_name);
    }
}

fn validate_port_numbers(spec: Field) {
    let ports = spec.at("ports");
    if spec["type"] == "ClusterIP" {
        ports.each().for_each(|port| port.at("nodePort").forbid("may not be used when `type` is 'ClusterIP'"));
    }
    let mut node_ports = BTreeSet::new();
    let mut numbers = BTreeSet::new();
    for port in ports.each().filter(|port| port["nodePort"].is_set()) {
        if !node_ports.insert((port.value["protocol"].str(), port["nodePort"].int())) {
            port.at("nodePort").duplicate();
        }
    }
    for port in ports.each() {
        if !numbers.insert((port.value["protocol"].str(), port["port"].int())) {
            let protocol = &port["protocol"];
            let number = &port["port"];
            port.duplicate_as(Verbatim(format!(
                r#"{{"Name":"","Protocol":{protocol},"AppProtocol":null,"Port":{number},"TargetPort":0,"NodePort":0}}"#
            )));
        }
    }
}

fn validate_addresses(spec: Field) {
    let addresses = spec.at("clusterIPs");
    let errors_before = spec.error_count();
    if spec["clusterIP"].is_null() && addresses.is_set() {
        addresses.invalid("must be empty when `clusterIP` is not specified");
    } else if spec["clusterIP"] != addresses[0] {
        addresses.invalid("first value must match `clusterIP`");
    }
    let families = spec.at("ipFamilies");
    let mut seen = BTreeSet::new();
    for family in families.each() {
        family.one_of(&["IPv4", "IPv6"]);
        family.unique(&mut seen);
    }
    spec.at("ipFamilyPolicy").allow_one_of(&["PreferDualStack", "RequireDualStack", "SingleStack"]);
    for (index, address) in addresses.each().enumerate() {
        if index > 0 || address.str() != "None" {
            address.syntax(syntax::ip);
        } else if addresses.len() > 1 {
            addresses.invalid("'None' must be the first and only value");
        }
    }
    if addresses.len() > 2 {
        addresses.invalid("may only hold up to 2 values");
    }
    if spec.error_count() > errors_before {
        return;
    }
    for (list, noun) in [(addresses, "cluster IPs"), (families, "IP families")] {
        if spec["ipFamilyPolicy"] == "SingleStack" && list.len() > 1 {
            let rule = format!("must be 'RequireDualStack' or 'PreferDualStack' when multiple {noun} are specified");
            return spec.at("ipFamilyPolicy").invalid(&rule);
        }
    }
    if spec["clusterIP"] == "None" && spec["selector"].is_null() {
        return;
    }
    if spec["ipFamilyPolicy"] == "RequireDualStack" {
        spec.at("ipFamilyPolicy").invalid("this cluster is not configured for dual-stack services");
    }
    for family in families.each().filter(|family| family.str() == "IPv6") {
        family.invalid("not configured on this cluster");
    }
}

fn validate_load_balancer(spec: Field) {
    let ranges = spec.at("loadBalancerSourceRanges");
    let class = spec.at("loadBalancerClass");
    let ranges = ranges.renamed("spec.LoadBalancerSourceRanges");
    if !is_load_balancer(&spec) {
        ranges.forbid(ONLY_LOAD_BALANCER);
    }
    ranges.each().for_each(|range| range.syntax_of(range.str().trim(), syntax::cidr));
    if is_load_balancer(&spec) {
        class.allow_syntax(names::qualified_name);
    } else {
        spec.at("allocateLoadBalancerNodePorts").forbid(ONLY_LOAD_BALANCER);
        class.forbid(ONLY_LOAD_BALANCER);
    }
}

fn validate_traffic(spec: Field) {
    let policy = spec.at("externalTrafficPolicy");
    let health_port = spec.at("healthCheckNodePort");
    if is_external(&spec) {
        policy.need_one_of(TRAFFIC_POLICIES);
    } else if policy.is_set() {
        policy.invalid("may only be set for externally-accessible services");
    }
    if has_health_check(&spec) {
        health_port.allow_between(1, 65535);
    } else if health_port.is_set() {
        health_port.invalid("may only be set when `type` is 'LoadBalancer' and `externalTrafficPolicy` is 'Local'");
    }
    spec.at("internalTrafficPolicy").allow_one_of(TRAFFIC_POLICIES);
    spec.at("trafficDistribution").allow_one_of(&["PreferClose", "PreferSameZone", "PreferSameNode"]);
}

pub fn validate_status(status: Field, service: &Value, _old: &Value) {
    let points = status.at("loadBalancer.ingress");
    if !is_load_balancer(&service["spec"]) {
        return points.forbid("may only be used when `spec.type` is 'LoadBalancer'");
    }
    for point in points.each() {
        validate_ingress_point(point);
        if point["ip"].is_set() {
            point.at("ipMode").need_one_of(&["Proxy", "VIP"]);
        } else {
            point.at("ipMode").forbid("may not be specified when `ip` is not set");
        }
    }
}

pub fn validate_ingress_point(point: Field) {
    point.at("ip").allow_syntax(syntax::ip);
    point.at("hostname").allow_syntax(names::dns_subdomain);
    if syntax::parse_ip(point["hostname"].str()).is_some() {
        point.at("hostname").invalid("must be a DNS name, not an IP address");
    }
}

pub fn warnings(service: &Value, _old: Option<&Value>) -> Vec<String> {
    let spec = &service["spec"];
    let is_headless = spec["clusterIP"] == "None";
    let is_alias = !has_cluster_ip(spec);
    let renamed = format!("annotation {TOPOLOGY_HINTS} is deprecated, please use {TOPOLOGY_MODE} instead");
    [
        (service["metadata"]["annotations"][TOPOLOGY_HINTS].is_set(), renamed.as_str()),
        (is_headless && spec["loadBalancerIP"].is_set(), "spec.loadBalancerIP is ignored for headless services"),
        (is_headless && spec["externalIPs"].is_set(), "spec.externalIPs is ignored for headless services"),
        (is_headless && spec["sessionAffinity"] != "None", "spec.SessionAffinity is ignored for headless services"),
        (is_alias && spec["externalIPs"].is_set(), "spec.externalIPs is ignored when spec.type is \"ExternalName\""),
        (
            !is_alias && spec["externalName"].is_set(),
            "spec.externalName is ignored when spec.type is not \"ExternalName\"",
        ),
    ]
    .iter()
    .filter(|(applies, _)| *applies)
    .map(|(_, warning)| (*warning).to_owned())
    .collect()
}
