use std::time::Duration;

use muster_controller::Change;
use muster_model::{Labels, Meta};
use serde_json::{Value, json};

use crate::{Behaviour, Rules, matching::draw};

fn rules(specs: &[(&str, Value)]) -> Rules {
    let mut rules = Rules::default();
    for (name, spec) in specs {
        let json = json!({"metadata": {"name": name, "uid": name}, "spec": spec}).to_string();
        assert!(rules.observe(&Change::new((*name).into(), Some(json.into()))));
    }
    rules
}

fn object(name: &str, annotations: &[(&str, &str)]) -> Meta {
    Meta {
        name: name.into(),
        namespace: "shop".into(),
        labels: Labels::from_iter([("app", "db")]),
        annotations: annotations.iter().map(|(key, value)| (format!("muster.sim/{key}"), *value)).collect(),
        ..Meta::default()
    }
}

fn behaviour(rules: &Rules, pod: &Meta) -> Behaviour {
    rules.behaviour_of(pod, ["busybox", "postgres:17"].into_iter())
}

#[test]
fn a_rule_has_the_effects_of_the_annotations() {
    let cases = [
        ("startDelay", json!("5s"), "start-delay", "5s"),
        ("stopDelay", json!("1m"), "stop-delay", "60s"),
        ("ready", json!(false), "ready", "false"),
        ("runFor", json!("0s"), "run-for", "0"),
        ("exitCode", json!(0), "exit-code", "0"),
        ("reject", json!("Evicted"), "reject", "Evicted"),
        ("sandboxError", json!("no network"), "sandbox-error", "no network"),
        ("cpu", json!("1500m"), "cpu", "1.5"),
        ("memory", json!("1Gi"), "memory", "1024Mi"),
        ("loadCpu", json!("2"), "load-cpu", "2"),
        ("probeDelays", json!(true), "probe-delays", "true"),
        ("waitForConfig", json!(true), "wait-for-config", "true"),
        ("allowedUnsafeSysctls", json!("net.*"), "allowed-unsafe-sysctls", "net.*"),
    ];
    for (field, value, annotation, text) in cases {
        let rules = rules(&[("rule", json!({"pods": {field: value}}))]);
        let ruled = behaviour(&rules, &object("db", &[]));
        assert_ne!(ruled, Behaviour::default(), "{field}");
        assert_eq!(ruled, behaviour(&Rules::default(), &object("db", &[(annotation, text)])), "{field}");
        assert_eq!(behaviour(&rules, &object("db", &[(annotation, "")])), Behaviour::default(), "{field}");
    }
}

#[test]
fn every_part_of_a_match_must_hold() {
    let cases = [
        (json!({}), true),
        (json!({"namespaces": ["web", "sh*"]}), true),
        (json!({"namespaces": ["web"]}), false),
        (json!({"images": ["postgres:*"], "labelSelector": {"matchLabels": {"app": "db"}}}), true),
        (json!({"images": ["postgres:*"], "labelSelector": {"matchLabels": {"app": "web"}}}), false),
        (json!({"images": ["redis*"], "namespaces": ["shop"]}), false),
        (json!({"percent": 100}), true),
        (json!({"percent": 0}), false),
    ];
    for (parts, wanted) in cases {
        let rules = rules(&[("rule", json!({"match": parts, "pods": {"ready": false}}))]);
        assert_eq!(behaviour(&rules, &object("db", &[])).is_unready, wanted, "{parts}");
    }
}

#[test]
fn a_rule_matches_on_annotations() {
    let hook = Meta { annotations: [("helm.sh/hook", "pre-install,test")].into_iter().collect(), ..object("db", &[]) };
    for (pattern, wanted) in [("*", true), ("*test*", true), ("test", false)] {
        let rules =
            rules(&[("rule", json!({"match": {"annotations": {"helm.sh/hook": pattern}}, "pods": {"ready": false}}))]);
        assert_eq!(behaviour(&rules, &hook).is_unready, wanted, "{pattern}");
        assert!(!behaviour(&rules, &object("db", &[])).is_unready, "{pattern}");
    }
}

#[test]
fn a_star_stands_for_any_characters() {
    let cases = [("*", "", true), ("a*a", "a", false), ("*/db:*", "x.io/db:1", true), ("*b*a*", "ab", false)];
    for (pattern, text, wanted) in cases {
        assert_eq!(muster_model::names::fits(pattern, text), wanted, "{pattern} {text}");
    }
}

#[test]
fn a_later_rule_overrules_an_earlier_one_and_an_annotation_overrules_both() {
    let rules = rules(&[
        ("b", json!({"pods": {"startDelay": "2s", "loadCpu": "1"}})),
        ("a", json!({"pods": {"startDelay": "1s", "stopDelay": "1s", "ready": false}})),
    ]);
    let wanted = Behaviour {
        start_delay: Duration::from_secs(2),
        stop_delay: Duration::from_secs(1),
        cpu: "5m".parse().unwrap(),
        ..Behaviour::default()
    };
    assert_eq!(behaviour(&rules, &object("db", &[("ready", "true"), ("cpu", "5m")])), wanted);
}

#[test]
fn a_malformed_annotation_is_named_and_changes_nothing() {
    let rules = rules(&[("rule", json!({"pods": {"runFor": "1s"}}))]);
    let found = behaviour(&rules, &object("db", &[("run-for", "5"), ("strat-delay", "1s")]));
    assert_eq!(found.run_for, Some(Duration::from_secs(1)));
    assert_eq!(
        found.malformed[0].to_string(),
        "Annotation muster.sim/run-for is ignored: \"5\" is not a duration such as 500ms, 30s or 1h30m"
    );
    assert!(found.malformed[1].to_string().contains("strat-delay is ignored: a Pod takes only start-delay, "));
}

#[test]
fn a_share_is_about_its_size_and_follows_the_seed() {
    let chosen = |seed: i64| -> Vec<u32> {
        let rules = rules(&[("rule", json!({"match": {"percent": 20, "seed": seed}, "pods": {"exitCode": 1}}))]);
        (0..2000)
            .filter(|number| behaviour(&rules, &object(&format!("db-{number}"), &[])).exit_code.is_some())
            .collect()
    };
    assert!((340..=460).contains(&chosen(1).len()), "{}", chosen(1).len());
    assert_ne!(chosen(1), chosen(2));
    assert_eq!(["db-0", "db-1", "db-2"].map(|name| draw(1, &object(name, &[]))), [19, 15, 36]);
}

#[test]
fn a_load_balancer_gets_an_address_only_where_a_rule_says_so() {
    let on = json!({"services": {"loadBalancerAddress": true}});
    let off = json!({"match": {"namespaces": ["shop"]}, "services": {"loadBalancerAddress": false}});
    let gives = |specs: &[(&str, Value)]| rules(specs).gives_load_balancer_address(&object("db", &[]));
    assert_eq!([gives(&[]), gives(&[("a", on.clone())]), gives(&[("a", on), ("b", off)])], [false, true, false]);
}
