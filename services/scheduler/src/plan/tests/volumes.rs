use super::*;
use crate::volumes::SELECTED_NODE;

fn mounting(claim: &str) -> Value {
    json!({"volumes": [{"name": "data", "persistentVolumeClaim": {"claimName": claim}}]})
}

fn bound(volume: &str) -> Value {
    json!({"spec": {"volumeName": volume}, "status": {"phase": "Bound"}})
}

fn with_storage() -> World {
    let mut world = World::with_nodes(3);
    world.put(Input::Classes, "late", json!({"volumeBindingMode": "WaitForFirstConsumer"}));
    let terms = json!([{"matchExpressions": [{"key": ZONE, "operator": "In", "values": ["zone-2"]}]}]);
    world.put(Input::Volumes, "zonal", json!({"spec": {"nodeAffinity": {"required": {"nodeSelectorTerms": terms}}}}));
    world
}

#[test]
fn a_pod_waits_for_its_claim_and_follows_its_volume() {
    let cases = [
        (None, "persistentvolumeclaim \"data\" not found"),
        (Some(json!({})), "pod has unbound immediate PersistentVolumeClaims"),
        (
            Some(json!({"metadata": {"deletionTimestamp": Time::default()}})),
            "persistentvolumeclaim \"data\" is being deleted",
        ),
        (Some(bound("gone")), "3 node(s) unavailable due to one or more pvc(s) bound to non-existent pv(s)"),
    ];
    for (claim, wanted) in cases {
        let mut world = with_storage();
        claim.into_iter().for_each(|claim| world.put(Input::Claims, "data", claim));
        world.pod("db", mounting("data"));
        assert_eq!(world.outcome("db"), wanted);
        world.remove(Input::Claims, "data");
        world.put(Input::Claims, "data", bound("zonal"));
        assert_eq!(world.outcome("db"), "node-2");
    }
}

#[test]
fn a_node_is_held_while_a_delayed_claim_is_provisioned() {
    let mut world = with_storage();
    world.put(Input::Volumes, "anywhere", json!({}));
    for name in ["db-0", "db-1", "db-2"] {
        world.put(Input::Claims, name, json!({"spec": {"storageClassName": "late"}}));
        world.pod(name, merged(mounting(name), cpu(3)));
        assert_eq!(world.outcome(name), "untouched");
    }
    world.pod("web", cpu(2));
    assert_eq!(world.outcome("web"), "3 Insufficient cpu");
    for (name, node) in [("db-2", "node-2"), ("db-0", "node-0")] {
        assert_eq!(world.objects[&(Input::Claims, name.into())]["metadata"]["annotations"][SELECTED_NODE], node);
        world.put(Input::Claims, name, bound("anywhere"));
        assert_eq!(world.outcome(name), node);
    }
    world.remove(Input::Claims, "db-1");
    assert_eq!(world.outcome("web"), "node-1");
}

#[test]
fn without_a_provisioner_only_a_node_with_a_free_volume_will_do() {
    let mut world = World::with_nodes(3);
    let class = json!({"provisioner": "kubernetes.io/no-provisioner", "volumeBindingMode": "WaitForFirstConsumer"});
    world.put(Input::Classes, "local", class);
    let local = |zone: &str, size: &str| {
        let terms = json!([{"matchExpressions": [{"key": ZONE, "operator": "In", "values": [zone]}]}]);
        let reach = json!({"required": {"nodeSelectorTerms": terms}});
        json!({"spec": {"storageClassName": "local", "capacity": {"storage": size}, "nodeAffinity": reach}})
    };
    world.put(Input::Volumes, "small", local("zone-0", "1Gi"));
    world.put(
        Input::Claims,
        "data",
        json!({"spec": {"storageClassName": "local", "resources": {"requests": {"storage": "2Gi"}}}}),
    );
    world.pod("db", mounting("data"));
    assert_eq!(world.outcome("db"), "3 node(s) didn't find available persistent volumes to bind");
    world.put(Input::Volumes, "large", local("zone-2", "2Gi"));
    world.settle();
    assert_eq!(world.objects[&(Input::Claims, "data".into())]["metadata"]["annotations"][SELECTED_NODE], "node-2");
}

#[test]
fn a_read_write_once_pod_claim_serves_one_pod_at_a_time() {
    let mut world = with_storage();
    world.put(Input::Claims, "data", merged(bound("zonal"), json!({"spec": {"accessModes": ["ReadWriteOncePod"]}})));
    world.pods("db", 2, &mounting("data"));
    assert_eq!(world.outcome("db-0"), "node-2");
    for world in [&mut world.restarted(), &mut world] {
        assert!(world.outcome("db-1").ends_with("ReadWriteOncePod access mode already in-use by another pod"));
        world.remove(Input::Pods, "db-0");
        assert_eq!(world.outcome("db-1"), "node-2");
    }
}

#[test]
fn a_pod_waits_for_its_claim_for_devices_then_for_their_class_and_then_for_any_device() {
    let mut world = World::with_nodes(1);
    world.pod("gpu", json!({"resourceClaims": [{"name": "a", "resourceClaimTemplateName": "one"}]}));
    assert_eq!(world.outcome("gpu"), "untouched");
    let request = json!({"name": "card", "exactly": {"deviceClassName": "gpu"}});
    world.put(Input::DeviceTemplates, "one", json!({"spec": {"spec": {"devices": {"requests": [request]}}}}));
    assert_eq!(world.outcome("gpu"), "request card: device class gpu does not exist");
    world.put(Input::DeviceClasses, "gpu", json!({}));
    assert_eq!(world.outcome("gpu"), "1 cannot allocate all claims");
    world.put(Input::DeviceSlices, "node-0", json!({}));
    assert_eq!(world.outcome("gpu"), "node-0");
}

#[test]
fn a_pod_goes_to_a_zone_that_its_volumes_labels_name() {
    for (label, zones, wanted) in [
        (ZONE, "zone-2", "node-2"),
        ("failure-domain.beta.kubernetes.io/zone", "zone-9__zone-1", "node-1"),
        (ZONE, "zone-2__", "node-0"),
        (ZONE, "zone-9", "3 node(s) had no available volume zone"),
        ("topology.kubernetes.io/region", "north", "3 node(s) had no available volume zone"),
    ] {
        let mut world = World::with_nodes(3);
        world.put(Input::Volumes, "labelled", json!({"metadata": {"labels": {label: zones}}}));
        world.put(Input::Claims, "data", bound("labelled"));
        world.pod("db", mounting("data"));
        assert_eq!(world.outcome("db"), wanted, "{label}={zones}");
    }
}
