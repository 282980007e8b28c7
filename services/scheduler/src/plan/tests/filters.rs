use super::*;

#[test]
fn a_pod_gets_a_node_or_the_reasons_why_not() {
    let named = |names: &[&str]| {
        let field = |name| json!({"key": "metadata.name", "operator": "In", "values": [name]});
        let terms = json!({"nodeSelectorTerms": [{"matchFields": names.iter().map(field).collect::<Value>()}]});
        json!({"affinity": {"nodeAffinity": {"requiredDuringSchedulingIgnoredDuringExecution": terms}}})
    };
    let port = json!({"containers": [{"ports": [{"hostPort": 80, "protocol": "TCP"}]}]});
    let gpu = json!({"containers": [{"resources": {"requests": {"example.com/gpu": "1", "memory": "1Ti"}}}]});
    let closed = "1 node(s) had untolerated taint(s), 1 node(s) were unschedulable";
    let cases = [
        (cpu(1), "node-2".into()),
        (cpu(2), format!("1 Insufficient cpu, {closed}")),
        (gpu, format!("1 Insufficient example.com/gpu, 1 Insufficient memory, {closed}")),
        (merged(cpu(2), json!({"tolerations": [{"key": "pool", "operator": "Exists"}]})), "node-1".into()),
        (merged(cpu(2), json!({"tolerations": [{"key": "node.kubernetes.io/unschedulable"}]})), "node-0".into()),
        (
            json!({"nodeSelector": {"disk": "ssd"}}),
            format!("1 node(s) didn't match Pod's node affinity/selector, {closed}"),
        ),
        (port.clone(), format!("1 node(s) didn't have free ports for the requested pod ports, {closed}")),
        (named(&["node-0"]), "1 node(s) were unschedulable, 2 node(s) didn't satisfy plugin(s) [NodeAffinity]".into()),
        (named(&["node-0", "node-2"]), "pod affinity terms conflict".into()),
        (requiring("podAffinity", term("db", ZONE)), "node-2".into()),
        (requiring("podAffinity", term("new", ZONE)), "node-2".into()),
        (requiring("podAffinity", term("cache", ZONE)), format!("1 node(s) didn't match pod affinity rules, {closed}")),
        (
            requiring("podAntiAffinity", term("db", ZONE)),
            format!("1 node(s) didn't match pod anti-affinity rules, {closed}"),
        ),
        (requiring("podAntiAffinity", term("db", "rack")), "node-2".into()),
        (
            spread("new", "rack", json!({})),
            format!("1 node(s) didn't match pod topology spread constraints (missing required label), {closed}"),
        ),
        (json!({"schedulerName": "other"}), "untouched".into()),
        (json!({"schedulingGates": [{"name": "hold"}]}), "untouched".into()),
    ];
    for (spec, wanted) in cases {
        let mut world = World::with_nodes(3);
        world.put(Input::Nodes, "node-0", json!({"spec": {"unschedulable": true}}));
        world.put(Input::Nodes, "node-1", json!({"spec": {"taints": [{"key": "pool", "effect": "NoSchedule"}]}}));
        world.pod("db", on(2, cpu(3)));
        world.pod("proxy", on(2, port.clone()));
        world.pod("new", spec.clone());
        assert_eq!(world.outcome("new"), wanted, "{spec}");
    }
}

#[test]
fn a_cluster_without_nodes_says_so() {
    let mut world = World::with_nodes(0);
    world.pod("web", json!({}));
    world.settle();
    assert_eq!(world.message("web"), "no nodes available to schedule pods");
}

#[test]
fn the_pods_of_one_round_count_each_other() {
    let cases = [
        (cpu(3), [1, 1, 1, 1]),
        (requiring("podAntiAffinity", term("web", HOSTNAME)), [1, 1, 1, 1]),
        (requiring("podAntiAffinity", term("web", ZONE)), [1, 1, 1, 0]),
        (requiring("podAffinity", term("web", HOSTNAME)), [9, 0, 0, 0]),
        (spread("web", ZONE, json!({})), [2, 3, 3, 1]),
        (spread("web", ZONE, json!({"minDomains": 4})), [1, 1, 1, 0]),
    ];
    for (spec, wanted) in cases {
        let mut world = World::with_nodes(4);
        world.pods("web", 9, &spec);
        assert_eq!(world.counts("web"), wanted, "{spec}");
    }
}

#[test]
fn a_spread_counts_the_domains_that_its_policies_name() {
    let cases = [
        (json!({}), json!({}), [1, 1, 0]),
        (json!({"nodeTaintsPolicy": "Honor"}), json!({}), [3, 3, 0]),
        (json!({}), json!({"nodeSelector": {ZONE: "zone-0"}}), [6, 0, 0]),
        (json!({"nodeAffinityPolicy": "Ignore"}), json!({"nodeSelector": {ZONE: "zone-0"}}), [1, 0, 0]),
    ];
    for (policy, more, wanted) in cases {
        let mut world = World::with_nodes(3);
        world.put(Input::Nodes, "node-2", json!({"spec": {"taints": [{"key": "pool", "effect": "NoSchedule"}]}}));
        world.pods("web", 6, &merged(spread("web", ZONE, policy.clone()), more));
        assert_eq!(world.counts("web"), wanted, "{policy}");
    }
}

#[test]
fn anti_affinity_reaches_the_namespaces_that_it_names() {
    let shunned = "1 node(s) didn't satisfy existing pods anti-affinity rules";
    let cases = [
        (json!({}), "node-0"),
        (json!({"namespaces": ["guests"]}), shunned),
        (json!({"namespaceSelector": {}}), shunned),
        (json!({"namespaceSelector": {"matchLabels": {"team": "a"}}}), shunned),
        (json!({"namespaceSelector": {"matchLabels": {"team": "b"}}}), "node-0"),
    ];
    for (scope, wanted) in cases {
        let mut world = World::with_nodes(1);
        world.put(Input::Namespaces, "guests", json!({"metadata": {"labels": {"team": "a"}}}));
        world.pod("db", on(0, requiring("podAntiAffinity", merged(term("web", HOSTNAME), scope.clone()))));
        world.put(Input::Pods, "web", json!({"metadata": {"namespace": "guests"}}));
        world.pod("web", json!({}));
        assert_eq!(world.outcome("web"), wanted, "{scope}");
    }
}

#[test]
fn a_terminating_pod_keeps_its_room_but_leaves_the_spread() {
    let mut world = World::with_nodes(2);
    world.put(Input::Nodes, "node-1", json!({"spec": {"unschedulable": true}}));
    world.pod("web-old", on(0, cpu(3)));
    world.put(Input::Pods, "web-old", json!({"metadata": {"deletionTimestamp": world.now}}));
    world.pod("web-new", spread("web", HOSTNAME, json!({})));
    world.pod("big", cpu(2));
    assert_eq!(world.outcome("web-new"), "node-0");
    assert_eq!(world.outcome("big"), "1 Insufficient cpu, 1 node(s) were unschedulable");
}
