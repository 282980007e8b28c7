//! The planners on small clusters. An object's UID is its name.

use muster_controller::{Action, Change, Clock, Controller, Queue, Write};
use muster_model::{Json, Time, patch::merge};
use serde_json::{Value, json};

use crate::{
    backends::MANAGER,
    controller::{Input, Services},
    load_balancer,
    slices::{MANAGED_BY, SERVICE_NAME},
};

type Object = (Input, Value);

fn object(source: Input, name: &str, mut object: Value, change: Value) -> Object {
    merge(&mut object, json!({"metadata": {"name": name, "uid": name, "namespace": "shop"}})).unwrap();
    merge(&mut object, change).unwrap();
    (source, object)
}

fn service(spec: Value) -> Object {
    let ports = [json!({"port": 80, "protocol": "TCP", "targetPort": 8080})];
    object(Input::Services, "web", json!({"spec": {"selector": {"app": "web"}, "ports": ports}}), json!({"spec": spec}))
}

fn pod_with(number: usize, change: Value) -> Object {
    let status = json!({
        "podIP": format!("10.0.{}.{}", number / 250, number % 250),
        "conditions": [{"type": "Ready", "status": "True"}],
    });
    let pod = json!({"metadata": {"labels": {"app": "web"}}, "spec": {"nodeName": "node"}, "status": status});
    object(Input::Pods, &format!("pod-{number}"), pod, change)
}

fn pods(numbers: std::ops::Range<usize>) -> Vec<Object> {
    numbers.map(|number| pod_with(number, json!({}))).collect()
}

fn writes(resource: &str, objects: &[Object]) -> Vec<Write> {
    let (mut controller, mut queue, clock) = (Services::default(), Queue::default(), Clock::at(Time::default()));
    let node = object(
        Input::Nodes,
        "node",
        json!({}),
        json!({"metadata": {"namespace": null, "labels": {"topology.kubernetes.io/zone": "a"}}}),
    );
    for (source, object) in objects.iter().chain([&node]) {
        let (uid, json) = (object["metadata"]["uid"].str().into(), Some(object.to_string().into()));
        controller.observe(source, &Change::new(uid, json), clock, &mut queue);
    }
    let writes = controller.plan(&("shop".into(), "web".into()), clock).writes;
    writes.into_iter().filter(|write| write.resource.split('.').next() == Some(resource)).collect()
}

fn made(resource: &str, objects: &[Object]) -> Vec<Value> {
    writes(resource, objects).iter().map(Write::body).collect()
}

/// The one slice that is made for these Pods.
fn slice(name: &str, numbers: std::ops::Range<usize>) -> Object {
    let made = made("endpointslices", &[pods(numbers), vec![service(json!({}))]].concat()).remove(0);
    object(Input::Slices, name, made, json!({}))
}

/// As in `a=3 made=100 b=gone`.
fn slice_sizes(objects: &[Object]) -> String {
    let size = |write: Write| match write.action {
        Action::Create(_) => format!("made={}", write.body()["endpoints"].items().len()),
        Action::Delete { .. } => format!("{}=gone", write.name),
        _ => format!("{}={}", write.name, write.body()[2]["value"].items().len()),
    };
    writes("endpointslices", objects).into_iter().map(size).collect::<Vec<_>>().join(" ")
}

#[test]
fn endpoints_are_packed_with_few_writes() {
    let mut foreign = slice("a", 0..3);
    foreign.1["metadata"]["ownerReferences"][0]["uid"] = json!("predecessor");
    for (numbers, slices, expected) in [
        (0..0, vec![], "made=0"),
        (0..250, vec![], "made=100 made=100 made=50"),
        (0..0, vec![slice("a", 0..0)], ""),
        (0..3, vec![slice("a", 0..0)], "a=3"),
        (0..3, vec![slice("a", 0..3)], ""),
        (0..0, vec![slice("a", 0..3), slice("b", 3..6)], "a=0 b=gone"),
        (0..151, vec![slice("a", 0..100), slice("b", 100..150)], "b=51"),
        (1..151, vec![slice("a", 0..100), slice("b", 100..150)], "a=100"),
        (0..120, vec![slice("a", 0..90)], "made=30"),
        (0..3, vec![slice("a", 0..3), slice("b", 0..3)], "b=gone"),
        (0..3, vec![foreign], "made=3 a=gone"),
    ] {
        assert_eq!(slice_sizes(&[pods(numbers), slices, vec![service(json!({}))]].concat()), expected);
    }
}

#[test]
fn readiness_follows_the_pod() {
    let (unready, leaving) =
        (json!({"status": {"conditions": []}}), json!({"metadata": {"deletionTimestamp": Time::default()}}));
    for (publishes_all, change, [ready, serving, terminating], listed) in [
        (false, json!({}), [true, true, false], [1, 0]),
        (false, unready.clone(), [false, false, false], [0, 1]),
        (false, leaving.clone(), [false, true, true], [0, 0]),
        (true, unready, [true, false, false], [1, 0]),
        (true, leaving, [true, true, true], [1, 0]),
    ] {
        let objects = [service(json!({"publishNotReadyAddresses": publishes_all})), pod_with(0, change)];
        let conditions = &made("endpointslices", &objects)[0]["endpoints"][0]["conditions"];
        assert_eq!(*conditions, json!({"ready": ready, "serving": serving, "terminating": terminating}));
        let subset = &made("endpoints", &objects)[0]["subsets"][0];
        assert_eq!(["addresses", "notReadyAddresses"].map(|list| subset[list].items().len()), listed);
    }
}

#[test]
fn a_named_port_has_the_number_that_each_pod_gives_it() {
    let container = |number: i32| json!({"restartPolicy": "Always", "ports": [{"name": "http", "protocol": "TCP", "containerPort": number}]});
    let objects = [
        service(json!({"ports": [{"port": 80, "protocol": "TCP", "targetPort": "http"}]})),
        pod_with(0, json!({"spec": {"containers": [container(81)]}})),
        pod_with(1, json!({"spec": {"initContainers": [container(82)]}})),
        pod_with(2, json!({})),
    ];
    let numbers = |groups: &[Value]| Vec::from_iter(groups.iter().map(|group| group["ports"][0]["port"].int()));
    assert_eq!(numbers(&made("endpointslices", &objects)), [0, 81, 82]);
    assert_eq!(numbers(made("endpoints", &objects)[0]["subsets"].items()), [81, 82]);
}

#[test]
fn an_endpoint_has_its_hostname_zone_and_hints() {
    let headless = service(json!({"clusterIP": "None", "ports": null, "trafficDistribution": "PreferSameNode"}));
    let objects = [headless, pod_with(0, json!({"spec": {"hostname": "first", "subdomain": "web"}}))];
    let slice = made("endpointslices", &objects).remove(0);
    let labels = json!({SERVICE_NAME: "web", MANAGED_BY: MANAGER, "service.kubernetes.io/headless": ""});
    assert_eq!(slice["metadata"]["labels"], labels);
    let endpoint = &slice["endpoints"][0];
    assert_eq!([&endpoint["hostname"], &endpoint["zone"]], ["first", "a"]);
    assert_eq!(endpoint["hints"], json!({"forZones": [{"name": "a"}], "forNodes": [{"name": "node"}]}));
    assert_eq!(made("endpoints", &objects)[0]["subsets"][0]["addresses"][0]["hostname"], "first");
}

#[test]
fn endpoints_hold_a_thousand_addresses_and_say_so() {
    let objects = [pods(0..1001), vec![service(json!({}))]].concat();
    let endpoints = made("endpoints", &objects).remove(0);
    assert_eq!(endpoints["subsets"][0]["addresses"].items().len(), 1000);
    assert_eq!(endpoints["metadata"]["annotations"]["endpoints.kubernetes.io/over-capacity"], "truncated");
    assert_eq!(
        writes("endpoints", &[objects, vec![object(Input::Endpoints, "web", endpoints, json!({}))]].concat()),
        []
    );
}

#[test]
fn only_the_endpoints_of_a_service_without_a_selector_are_mirrored() {
    let subsets = json!({"subsets": [{"addresses": [{"ip": "10.1.1.1"}, {"ip": "fd00::1"}], "notReadyAddresses": [{"ip": "10.1.1.2"}]}]});
    let written = |change| object(Input::Endpoints, "web", subsets.clone(), change);
    let skipped = json!({"metadata": {"labels": {"endpointslice.kubernetes.io/skip-mirror": "true"}}});
    for (objects, expected) in [
        (vec![service(json!({"selector": null})), written(json!({}))], "made=2 made=1"),
        (vec![service(json!({"selector": null})), written(skipped)], ""),
        (vec![service(json!({"type": "ExternalName"})), written(json!({}))], ""),
        (vec![written(json!({}))], ""),
    ] {
        assert_eq!(slice_sizes(&objects), expected);
    }
}

#[test]
fn a_load_balancer_has_an_address_while_a_rule_gives_one() {
    for (gets_address, asked, current, expected) in [
        (true, "", None, Some("172.17.2.3")),
        (true, "1.2.3.4", None, Some("1.2.3.4")),
        (true, "", Some("172.17.2.3"), None),
        (true, "", Some("9.9.9.9"), None),
        (false, "", None, None),
        (false, "", Some("9.9.9.9"), None),
        (false, "", Some("172.17.2.3"), Some("")),
    ] {
        let service = json!({
            "metadata": {}, "spec": {"clusterIP": "10.97.2.3", "loadBalancerIP": asked},
            "status": {"loadBalancer": {"ingress": current.map(|ip| [json!({"ip": ip})])}},
        });
        let written =
            load_balancer::plan(&serde_json::from_value(service).unwrap(), gets_address).map(|write| write.body());
        assert_eq!(written.as_ref().map(|body| body["status"]["loadBalancer"]["ingress"][0]["ip"].str()), expected);
    }
}
