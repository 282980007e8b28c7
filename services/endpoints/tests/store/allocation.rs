use std::collections::BTreeSet;

use muster_model::Json;
use muster_testkit::{
    TestStore,
    objects::{bare, with},
};
use serde_json::{Value, json};

use crate::service;

fn on_node_port(number: i64) -> Value {
    json!({"type": "NodePort", "ports": [{"port": 80, "nodePort": number}]})
}

#[tokio::test]
async fn what_is_in_use_stays_so_across_a_restart_until_it_is_released() {
    let mut store = TestStore::start().await;
    let first = store.create(service("first", json!({"type": "NodePort"}))).await;
    let same_port = on_node_port(first["spec"]["ports"][0]["nodePort"].int());
    let same_address = json!({"clusterIP": first["spec"]["clusterIP"]});
    store.restart().await;
    for (spec, why) in
        [(&same_port, "provided port is already allocated"), (&same_address, "provided IP is already allocated")]
    {
        assert!(store.try_create(service("twin", spec.clone())).await.unwrap_err().message.ends_with(why));
    }

    store.patch("services", "first", json!({"spec": {"type": "ClusterIP"}})).await;
    store.create(service("second", same_port)).await;
    store.delete("services", "first").await;
    store.create(service("third", same_address)).await;
}

#[tokio::test]
async fn every_node_port_is_given_once_and_then_the_range_is_full() {
    let mut store = TestStore::start().await;
    let mut given = BTreeSet::new();
    for name in ["a", "b", "c", "d"] {
        let ports = Value::from_iter((1..=692).map(|port| json!({"name": format!("p{port}"), "port": port})));
        let made = store.create(service(name, json!({"type": "NodePort", "ports": ports}))).await;
        given.extend(made["spec"]["ports"].items().iter().map(|port| port["nodePort"].int()));
        store.restart().await;
    }
    assert!(given.into_iter().eq(30000..=32767));
    let refusal = store.try_create(service("e", json!({"type": "NodePort"}))).await.unwrap_err();
    assert!(refusal.message.ends_with("failed to allocate a nodePort: range is full"), "{refusal:?}");
}

#[tokio::test]
async fn what_cannot_be_had_is_refused_and_takes_nothing() {
    let store = TestStore::start().await;
    let local = json!({"type": "LoadBalancer", "externalTrafficPolicy": "Local", "healthCheckNodePort": 30001});
    let ports = json!([{"name": "a", "port": 1, "nodePort": 30001}, {"name": "b", "port": 2, "protocol": "UDP", "nodePort": 30001}]);
    for (spec, why) in [
        (on_node_port(8080), "The range of valid ports is 30000-32767"),
        (json!({"type": "NodePort", "ports": ports}), "spec.ports[1].nodePort: Invalid value: 30001"),
        (with(on_node_port(30001), local), "failed to allocate requested HealthCheck NodePort 30001"),
        (with(on_node_port(30001), json!({"sessionAffinity": "Odd"})), "spec.sessionAffinity"),
        (json!({"clusterIP": "10.96.0.0"}), "the provided network does not match the current range"),
        (json!({"clusterIP": "10.96.0.1"}), "provided IP is already allocated"),
        (json!({"clusterIP": "fd00::1"}), "IPv6 is not configured on this cluster"),
        (json!({"clusterIP": "nonsense"}), "must be a valid IP address"),
    ] {
        let message = store.try_create(service("web", spec)).await.unwrap_err().message;
        assert!(message.contains(why), "{message}");
    }
    store.create(service("web", on_node_port(30001))).await;
}

#[tokio::test]
async fn a_change_of_type_allocates_what_the_new_type_needs() {
    let store = TestStore::start().await;
    let alias = store.create(service("web", json!({"type": "ExternalName", "externalName": "example.com"}))).await;
    assert!(alias["spec"]["clusterIP"].is_null());
    let change = json!({"spec": {"type": "LoadBalancer", "externalName": null, "externalTrafficPolicy": "Local"}});
    let spec = store.patch("services", "web", change).await["spec"].take();
    assert!(spec["clusterIP"].str().starts_with("10."));
    assert!(spec["healthCheckNodePort"].int() >= 30000 && spec["ports"][0]["nodePort"].int() >= 30000);
    assert_ne!(spec["healthCheckNodePort"], spec["ports"][0]["nodePort"]);
}

#[tokio::test]
async fn one_port_in_two_protocols_has_one_node_port() {
    let store = TestStore::start().await;
    let ports = json!([{"name": "a", "port": 53}, {"name": "b", "port": 53, "protocol": "UDP"}]);
    let ports = store.create(service("dns", json!({"type": "NodePort", "ports": ports}))).await["spec"]["ports"].take();
    assert!(ports[0]["nodePort"].is_set() && ports[0]["nodePort"] == ports[1]["nodePort"]);
}

#[tokio::test]
async fn a_load_balancer_gets_an_address_from_a_rule() {
    let store = TestStore::start().await;
    let _running = store.run(muster_endpoints::drivers()).await;
    store.create(service("web", json!({"type": "LoadBalancer"}))).await;
    let rule = json!({"spec": {"services": {"loadBalancerAddress": true}}});
    store.create(with(bare("muster.sim/v1", "SimulationRule", "cloud"), rule)).await;
    let has_address = |service: &Value| service["status"]["loadBalancer"]["ingress"][0]["ip"].is_set();
    store.until_object("services", "web", has_address).await;
    store.delete("simulationrules", "cloud").await;
    store.until_object("services", "web", |service| !has_address(service)).await;
}

#[tokio::test]
async fn a_service_cidr_adds_addresses_and_stays_while_one_is_in_use() {
    let store = TestStore::start().await;
    let outside = || service("far", json!({"clusterIP": "192.0.2.7"}));
    assert_eq!(store.try_create(outside()).await.unwrap_err().code, 422);
    let cidr = bare("networking.k8s.io/v1", "ServiceCIDR", "more");
    store.create(with(cidr, json!({"spec": {"cidrs": ["192.0.2.0/24"]}}))).await;
    store.create(outside()).await;
    assert_eq!(store.get("ipaddresses", "192.0.2.7").await.unwrap()["spec"]["parentRef"]["name"], "far");

    store.delete("servicecidrs", "more").await;
    assert_eq!(store.get("servicecidrs", "more").await.unwrap()["status"]["conditions"][0]["reason"], "Terminating");
    assert!(store.try_create(service("late", json!({"clusterIP": "192.0.2.8"}))).await.is_err());
    store.delete("services", "far").await;
    assert_eq!((store.get("servicecidrs", "more").await, store.get("ipaddresses", "192.0.2.7").await), (None, None));
}

#[tokio::test]
async fn an_ip_address_of_a_user_keeps_services_off_it() {
    let store = TestStore::start().await;
    let parent = json!({"spec": {"parentRef": {"resource": "gateways", "name": "edge"}}});
    store.create(with(bare("networking.k8s.io/v1", "IPAddress", "10.96.0.9"), parent)).await;
    let refusal = store.try_create(service("web", json!({"clusterIP": "10.96.0.9"}))).await.unwrap_err();
    assert!(refusal.message.ends_with("provided IP is already allocated"), "{}", refusal.message);
}

#[tokio::test]
async fn the_kubernetes_service_comes_back_with_its_address_and_endpoints() {
    let store = TestStore::start().await;
    for resource in ["services", "endpoints", "endpointslices"] {
        store.delete(resource, "kubernetes").await;
    }
    store.delete("ipaddresses", "10.96.0.1").await;
    assert_eq!(store.get("ipaddresses", "10.96.0.1").await.unwrap()["spec"]["parentRef"]["name"], "kubernetes");
    assert_eq!(store.get("endpoints", "kubernetes").await.unwrap()["subsets"][0]["ports"][0]["name"], "https");
    assert_eq!(store.get("endpointslices", "kubernetes").await.unwrap()["endpoints"][0]["conditions"]["ready"], true);
    assert_eq!(store.get("servicecidrs", "kubernetes").await.unwrap()["status"]["conditions"][0]["status"], "True");
}
