//! `docker-compose.yml` and its overlay against the table of services.

use muster_cluster::{CONTROLLERS, KUBELET};

#[test]
fn each_service_has_a_container_of_its_name() {
    let file = muster_manifest::yaml_to_json(include_bytes!("../../docker-compose.yml")).unwrap();
    let containers = file["services"].as_object().unwrap().iter().filter(|(name, _)| *name != "init");
    let mut served: Vec<_> = containers
        .map(|(name, container)| {
            let service = container["command"].as_str().unwrap().split(' ').nth(1).unwrap();
            assert_eq!(name.trim_end_matches(|c: char| c == '-' || c.is_ascii_digit()), service);
            service
        })
        .collect();
    let mut expected: Vec<_> = CONTROLLERS.iter().map(|controller| controller.name).collect();
    expected.extend(["store", "gateway", "dashboard", KUBELET, KUBELET]);
    served.sort_unstable();
    expected.sort_unstable();
    assert_eq!(served, expected);
}

#[test]
fn the_overlay_gives_every_container_but_the_dashboard_a_twin() {
    let base = muster_manifest::yaml_to_json(include_bytes!("../../docker-compose.yml")).unwrap();
    let overlay = muster_manifest::yaml_to_json(include_bytes!("../../deploy/high-availability.yml")).unwrap();
    for name in base["services"].as_object().unwrap().keys().filter(|name| *name != "init") {
        let container = &overlay["services"][name];
        if name == "dashboard" {
            assert!(container["environment"].is_object(), "it must be told of both stores");
            continue;
        }
        let is_elected =
            container["deploy"]["replicas"] == 2 && container["environment"]["MUSTER_LEADER_ELECT"] == "true";
        assert!(is_elected || overlay["services"][format!("{name}-2")]["command"].is_string(), "{name}");
    }
}

#[test]
fn no_store_lets_reads_go_without_the_token() {
    for file in [include_str!("../../docker-compose.yml"), include_str!("../../deploy/high-availability.yml")] {
        assert!(!file.contains("--open-reads"));
    }
}
