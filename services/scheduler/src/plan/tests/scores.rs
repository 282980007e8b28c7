use super::*;

#[test]
fn preferences_outweigh_free_room() {
    let preferred =
        |side: &str, term| json!({"affinity": {side: {"preferredDuringSchedulingIgnoredDuringExecution": [term]}}});
    let zone = json!({"matchExpressions": [{"key": ZONE, "operator": "In", "values": ["zone-0"]}]});
    let near = |app| json!({"weight": 1, "podAffinityTerm": term(app, HOSTNAME)});
    let cases = [
        ("web", json!({}), "node-1"),
        ("web", json!({"tolerations": [{"key": "spot"}]}), "node-2"),
        ("web", preferred("nodeAffinity", json!({"weight": 1, "preference": zone})), "node-0"),
        ("web", preferred("podAffinity", near("db")), "node-0"),
        ("web", preferred("podAntiAffinity", near("cache")), "node-0"),
        ("web", spread("cache", HOSTNAME, json!({"whenUnsatisfiable": "ScheduleAnyway"})), "node-0"),
        ("friend", json!({}), "node-0"),
    ];
    for (name, spec, wanted) in cases {
        let mut world = World::with_nodes(3);
        world.pod("db", on(0, merged(cpu(2), preferred("podAffinity", near("friend")))));
        world.pod("cache", on(1, cpu(1)));
        world.put(Input::Nodes, "node-2", json!({"spec": {"taints": [{"key": "spot", "effect": "PreferNoSchedule"}]}}));
        world.pod(name, spec.clone());
        assert_eq!(world.outcome(name), wanted, "{name} {spec}");
    }
}

#[test]
fn replicas_spread_even_onto_a_busier_node() {
    let mut world = World::with_nodes(3);
    world.pod("db", on(0, cpu(1)));
    for name in ["web-a", "web-b", "web-c"] {
        let owner = json!({"kind": "ReplicaSet", "uid": "set", "controller": true});
        world.put(Input::Pods, name, json!({"metadata": {"ownerReferences": [owner]}}));
        world.pod(name, json!({}));
    }
    assert_eq!(world.counts("web"), [1, 1, 1]);
}

#[test]
fn a_sampled_cluster_is_filled_evenly_and_to_the_last_node() {
    for spec in [json!({}), requiring("podAntiAffinity", term("web", HOSTNAME)), spread("web", HOSTNAME, json!({}))] {
        let mut world = World::with_nodes(150);
        world.pods("web", 150, &spec);
        assert_eq!(world.counts("web"), [1; 150], "{spec}");
    }
}
