//! Services: defaults, what an update keeps and drops, and the table. Addresses and ports are the store's to allocate.

use std::collections::{BTreeMap, BTreeSet};

use muster_model::{Json, Time};
use serde_json::{Value, json};

use super::service_validation::{TRAFFIC_POLICIES, validate, validate_status, warnings};
use crate::{
    Column,
    fill::{copy, fill, fill_zero, remove, visit},
    kind::Kind,
    syntax,
    table::{AGE, NAME, age, joined, labels, or, or_none, row, texts},
};

pub static SERVICE: Kind = Kind {
    checks_prefix_on_update: false,
    name: syntax::dns_1035_label,
    defaults,
    prepare_create,
    prepare_update,
    validate,
    validate_status,
    warnings,
    creates_on_update: true,
    returns_deleted_object: true,
    selectable_fields: &["spec.clusterIP", "spec.type"],
    columns: &[
        NAME,
        Column::text("Type", "How the Service is exposed."),
        Column::text("Cluster-IP", "Its address inside the cluster."),
        Column::text("External-IP", "Its addresses outside the cluster."),
        Column::text("Port(s)", "The ports that it exposes."),
        AGE,
        Column::text("Selector", "The labels of its Pods.").wide(),
    ],
    cells,
    ..Kind::PLAIN
};

pub fn has_cluster_ip(spec: &Value) -> bool {
    spec["type"] != "ExternalName"
}

pub fn has_node_ports(spec: &Value) -> bool {
    spec["type"] == "NodePort" || is_load_balancer(spec)
}

pub fn is_load_balancer(spec: &Value) -> bool {
    spec["type"] == "LoadBalancer"
}

pub fn is_external(spec: &Value) -> bool {
    has_node_ports(spec) || spec["type"] == "ClusterIP" && spec["externalIPs"].is_set()
}

pub fn has_health_check(spec: &Value) -> bool {
    is_load_balancer(spec) && spec["externalTrafficPolicy"] == "Local"
}

fn defaults(service: &mut Value) {
    let spec = service.field("spec");
    spec.set_default("type", "ClusterIP");
    spec.set_default("sessionAffinity", "None");
    match spec["sessionAffinity"].str() {
        "None" => remove(spec, "sessionAffinityConfig"),
        "ClientIP" => spec.field("sessionAffinityConfig").field("clientIP").set_default("timeoutSeconds", 10800),
        _ => {}
    }
    fill(spec, "ports.protocol", "TCP");
    visit(spec, "ports", &mut |port| fill_zero(port, "targetPort", port["port"].int()));
    if is_external(spec) {
        spec.set_default("externalTrafficPolicy", "Cluster");
    }
    if has_cluster_ip(spec) {
        spec.set_default("internalTrafficPolicy", "Cluster");
    } else if TRAFFIC_POLICIES.contains(&spec["internalTrafficPolicy"].str()) {
        // It has no effect here. Kubernetes drops it only after validation, so a wrong one stays to be refused.
        spec.unset("internalTrafficPolicy");
    }
    if is_load_balancer(spec) {
        spec.set_default("allocateLoadBalancerNodePorts", true);
        visit(service, "status.loadBalancer.ingress", &mut |ingress| {
            if ingress["ip"].is_set() {
                ingress.set_default("ipMode", "VIP");
            }
        });
    }
}

fn prepare_create(service: &mut Value) {
    service.set("status", json!({"loadBalancer": {}}));
    complete_addresses(service.field("spec"));
}

/// The cluster has IPv4 alone, but a headless Service without a selector is of both families unless it says otherwise.
fn complete_addresses(spec: &mut Value) {
    if spec["clusterIP"].is_set() && spec["clusterIPs"].is_null() {
        spec.set("clusterIPs", vec![spec["clusterIP"].clone()]);
    }
    if !has_cluster_ip(spec) {
        return;
    }
    let is_unmanaged = spec["clusterIP"] == "None" && spec["selector"].is_null();
    spec.set_default("ipFamilyPolicy", if is_unmanaged { "RequireDualStack" } else { "SingleStack" });
    spec.set_default("ipFamilies", ["IPv4"]);
    if is_unmanaged && spec["ipFamilyPolicy"] != "SingleStack" && spec["ipFamilies"].items().len() == 1 {
        let other = if spec["ipFamilies"][0] == "IPv4" { "IPv6" } else { "IPv4" };
        spec.list("ipFamilies").push(other.into());
    }
}

fn prepare_update(service: &mut Value, old: &Value) {
    if !is_load_balancer(&service["spec"]) {
        service.field("status").set("loadBalancer", json!({}));
    }
    let (spec, old) = (service.field("spec"), &old["spec"]);
    keep_allocated(spec, old);
    if spec["clusterIP"] != old["clusterIP"] && spec["clusterIPs"] == old["clusterIPs"] {
        spec.unset("clusterIPs");
    }
    drop_for_type(spec, old);
    complete_addresses(spec);
}

/// A manifest need not repeat what the server allocated.
fn keep_allocated(spec: &mut Value, old: &Value) {
    let keep = |spec: &mut Value, applies: fn(&Value) -> bool, names: &[&str]| {
        for name in names {
            if applies(spec) && applies(old) && spec[name].is_null() {
                copy(spec, name, old);
            }
        }
    };
    keep(spec, has_cluster_ip, &["clusterIP", "clusterIPs", "ipFamilyPolicy", "ipFamilies"]);
    keep(spec, has_health_check, &["healthCheckNodePort"]);
    if has_node_ports(spec) && has_node_ports(old) {
        let taken = node_ports(spec);
        let by_name: BTreeMap<_, _> = old["ports"].items().iter().map(|port| (port["name"].str(), port)).collect();
        visit(spec, "ports", &mut |port| {
            let before = by_name.get(port["name"].str()).filter(|before| !taken.contains(&before["nodePort"].int()));
            if let Some(before) = before {
                port.set_default("nodePort", before["nodePort"].clone());
            }
        });
    }
}

fn node_ports(spec: &Value) -> BTreeSet<i64> {
    spec["ports"].items().iter().filter_map(|port| port["nodePort"].as_i64()).collect()
}

/// Drops what only the old type needed, unless the update itself changes it.
fn drop_for_type(spec: &mut Value, old: &Value) {
    let drop_unless = |spec: &mut Value, applies: fn(&Value) -> bool, names: &[&str]| {
        for name in names {
            if applies(old) && !applies(spec) && spec[name] == old[name] {
                spec.unset(name);
            }
        }
    };
    let of_addresses = ["clusterIP", "clusterIPs", "ipFamilies", "ipFamilyPolicy", "internalTrafficPolicy"];
    drop_unless(spec, has_cluster_ip, &of_addresses);
    drop_unless(spec, has_health_check, &["healthCheckNodePort"]);
    drop_unless(spec, is_load_balancer, &["allocateLoadBalancerNodePorts", "loadBalancerClass"]);
    drop_unless(spec, is_external, &["externalTrafficPolicy"]);
    if has_node_ports(old) && !has_node_ports(spec) && node_ports(spec).is_subset(&node_ports(old)) {
        remove(spec, "ports.nodePort");
    }
}

/// The sorted addresses of a Service's or an Ingress's load balancer.
pub fn load_balancer_addresses(object: &Value) -> BTreeSet<&str> {
    let points = object["status"]["loadBalancer"]["ingress"].items().iter();
    points.map(|point| or(point["ip"].str(), point["hostname"].str())).filter(|name| !name.is_empty()).collect()
}

fn cells(service: &Value, now: Time) -> Vec<Value> {
    let spec = &service["spec"];
    let external = match spec["type"].str() {
        "ExternalName" => spec["externalName"].str().to_owned(),
        "LoadBalancer" => {
            let addresses = load_balancer_addresses(service).into_iter().chain(texts(&spec["externalIPs"]));
            or(&joined(addresses, ","), "<pending>").to_owned()
        }
        _ => or_none(&joined(texts(&spec["externalIPs"]), ",")).to_owned(),
    };
    let ports = spec["ports"].items().iter().map(|port| match port["nodePort"].as_i64() {
        Some(node_port) => format!("{}:{node_port}/{}", port["port"], port["protocol"].str()),
        None => format!("{}/{}", port["port"], port["protocol"].str()),
    });
    row![
        service,
        spec["type"].str(),
        or_none(spec["clusterIP"].str()),
        external,
        or_none(&joined(ports, ",")),
        age(service, now),
        labels(&spec["selector"]),
    ]
}
