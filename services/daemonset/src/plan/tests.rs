use muster_controller::{Action, Change, Clock, Controller, Plan, Queue};
use muster_model::{Json, Time};
use muster_testkit::{
    objects::{template, with},
    planning::{owned, planned, show, status, stored},
};
use serde_json::{Value, json};

use crate::{
    controller::{DaemonSets, Input},
    template::pinned,
};

fn at(second: i64) -> Time {
    Time::from_seconds(1_000_000 + second)
}

fn set(spec: Value) -> [Value; 1] {
    let usual = json!({"revisionHistoryLimit": 10, "selector": {"matchLabels": {"app": "agent"}}, "template": template("agent")});
    [stored("agent", json!({"spec": with(usual, spec)}))]
}

fn history() -> [Value; 1] {
    let metadata = json!({"labels": {"controller-revision-hash": "new"}});
    [owned("agent-new", "agent", json!({"metadata": metadata, "data": {"spec": {"template": template("agent")}}}))]
}

fn node(name: &str, rest: Value) -> Value {
    with(json!({"metadata": {"name": name, "uid": name}}), rest)
}

/// `N` is new and ready, `n` new and not ready, `O` and `o` the same for old, `T` terminating, `F` failed.
fn pod(node: &str, place: usize, state: char) -> Value {
    let ready = json!({"type": "Ready", "status": if "NO".contains(state) { "True" } else { "False" }, "lastTransitionTime": at(-5)});
    let labels = json!({"controller-revision-hash": if "Oo".contains(state) { "old" } else { "new" }});
    let metadata = json!({"labels": labels, "creationTimestamp": at(place as i64 - 9), "deletionTimestamp": (state == 'T').then(|| at(9))});
    let status = json!({"phase": if state == 'F' { "Failed" } else { "Running" }, "conditions": [ready]});
    owned(
        &format!("{node}{place}"),
        "agent",
        json!({"metadata": metadata, "spec": {"nodeName": node}, "status": status}),
    )
}

/// A word for each of the nodes `a`, `b` and so on, with a letter for each of its Pods, or `-`.
fn plan(spec: Value, words: &str) -> Plan {
    let named = || ["a", "b", "c", "d"].into_iter().zip(words.split(' '));
    let nodes: Vec<_> = named().map(|(name, _)| node(name, json!({}))).collect();
    let of_node = |(name, word): (&str, &str)| -> Vec<_> {
        word.chars()
            .enumerate()
            .filter(|(_, state)| *state != '-')
            .map(|(place, state)| pod(name, place, state))
            .collect()
    };
    let pods: Vec<_> = named().flat_map(of_node).collect();
    planned::<DaemonSets>(
        "agent",
        &[
            (Input::DaemonSets, &set(spec)),
            (Input::Pods, &pods),
            (Input::Revisions, &history()),
            (Input::Nodes, &nodes),
        ],
        at(0),
    )
}

/// `+NODE` for a Pod that is made, and `-POD` for one that is deleted.
fn moves(plan: &Plan) -> String {
    let term = "/spec/affinity/nodeAffinity/requiredDuringSchedulingIgnoredDuringExecution/nodeSelectorTerms/0";
    let moves = plan.writes.iter().filter(|write| write.resource == "pods").map(|write| match write.action {
        Action::Delete { .. } => format!("-{}", write.name),
        _ => format!("+{}", write.body().pointer(term).unwrap()["matchFields"][0]["values"][0].str()),
    });
    moves.collect::<Vec<_>>().join(" ")
}

fn rolling(max_unavailable: Value, max_surge: Value) -> Value {
    json!({"updateStrategy": {"rollingUpdate": {"maxUnavailable": max_unavailable, "maxSurge": max_surge}}})
}

#[test]
fn each_strategy_keeps_to_its_pace() {
    let strategies = [
        rolling(json!(1), json!(0)),
        rolling(json!("50%"), json!(0)),
        rolling(json!(0), json!(1)),
        json!({"updateStrategy": {"type": "OnDelete"}}),
    ];
    for (words, expected) in [
        ("N N N", ["", "", "", ""]),
        ("N - -", ["+b +c", "+b +c", "+b +c", "+b +c"]),
        ("N T N", ["", "", "+b", ""]),
        ("N NN F", ["-b1 -c0", "-b1 -c0", "-b1 -c0", "-b1 -c0"]),
        ("O O O", ["-a0", "-a0 -b0", "+a", ""]),
        ("n O O", ["", "-b0", "+b", ""]),
        ("O o o", ["-b0 -c0", "-b0 -c0", "+b +c +a", ""]),
        ("On O O", ["-a1", "-a1 -b0", "", "-a1"]),
        ("ON O O", ["-a1", "-a1 -b0", "-a0 +b", "-a1"]),
    ] {
        assert_eq!(strategies.clone().map(|strategy| moves(&plan(strategy, words))), expected, "{words}");
    }
}

#[test]
fn of_two_pods_made_in_one_second_the_earlier_generation_is_the_older() {
    let made = |pod, generation: &str| {
        with(pod, json!({"metadata": {"creationTimestamp": at(-1), "labels": {"pod-template-generation": generation}}}))
    };
    let pods = [made(pod("a", 0, 'n'), "10"), made(pod("a", 1, 'O'), "9")];
    let sources: [(Input, &[Value]); _] = [
        (Input::DaemonSets, &set(rolling(json!(0), json!(1)))),
        (Input::Pods, &pods),
        (Input::Revisions, &history()),
        (Input::Nodes, &[node("a", json!({}))]),
    ];
    assert_eq!(status(&planned::<DaemonSets>("agent", &sources, at(0)))["numberReady"], 1);
}

#[test]
fn an_old_pod_stays_until_the_new_one_has_been_ready_long_enough() {
    let plan = plan(with(rolling(json!(0), json!(1)), json!({"minReadySeconds": 8})), "ON");
    assert_eq!((moves(&plan).as_str(), plan.wake_at), ("", Some(at(3))));
}

#[test]
fn taints_and_selectors_decide_where_pods_start_and_stay() {
    let tainted = |key: &str, effect: &str| json!({"spec": {"taints": [{"key": key, "effect": effect}]}});
    let (any, no_network) = (json!({}), tainted("node.kubernetes.io/network-unavailable", "NoSchedule"));
    for (pod_spec, rest, starts, stays) in [
        (any.clone(), tainted("node.kubernetes.io/unreachable", "NoExecute"), true, true),
        (any.clone(), tainted("busy", "PreferNoSchedule"), true, true),
        (any.clone(), tainted("busy", "NoSchedule"), false, true),
        (any.clone(), tainted("busy", "NoExecute"), false, false),
        (json!({"tolerations": [{"operator": "Exists"}]}), tainted("busy", "NoExecute"), true, true),
        (any.clone(), no_network.clone(), false, true),
        (json!({"hostNetwork": true}), no_network, true, true),
        (json!({"nodeSelector": {"logs": "on"}}), any.clone(), false, false),
        (json!({"nodeName": "b"}), any.clone(), false, false),
    ] {
        let set = set(json!({"template": {"spec": pod_spec}, "updateStrategy": {"type": "OnDelete"}}));
        let plan = |pods: &[Value]| {
            planned::<DaemonSets>(
                "agent",
                &[(Input::DaemonSets, &set), (Input::Pods, pods), (Input::Nodes, &[node("a", rest.clone())])],
                at(0),
            )
        };
        let (empty, occupied) = (plan(&[]), plan(&[pod("a", 0, 'N')]));
        assert_eq!((moves(&empty) == "+a", moves(&occupied).is_empty()), (starts, stays), "{pod_spec} {rest}");
        assert_eq!(status(&occupied)["numberMisscheduled"], i32::from(!starts));
    }
}

#[test]
fn an_unscheduled_pod_belongs_to_the_node_that_it_is_pinned_to() {
    let waiting = |node| pinned(with(pod(node, 0, 'n'), json!({"spec": {"nodeName": null}})), node);
    let sources: [(Input, &[Value]); _] = [
        (Input::DaemonSets, &set(json!({}))),
        (Input::Pods, &[waiting("a"), waiting("gone")]),
        (Input::Revisions, &history()),
        (Input::Nodes, &[node("a", json!({}))]),
    ];
    assert_eq!(moves(&planned::<DaemonSets>("agent", &sources, at(0))), "-gone0");
}

#[test]
fn a_node_whose_pods_keep_failing_is_backed_off_alone() {
    let mut controller = DaemonSets::default();
    show(
        &mut controller,
        &[
            (Input::DaemonSets, &set(json!({}))),
            (Input::Revisions, &history()),
            (Input::Nodes, &[node("a", json!({})), node("b", json!({}))]),
        ],
        at(-9),
    );
    show(&mut controller, &[(Input::Pods, &[pod("a", 0, 'F')])], at(-1));
    show(&mut controller, &[(Input::Pods, &[pod("a", 1, 'F'), pod("b", 0, 'F')])], at(0));
    let plan = controller.plan(&"agent".into(), Clock::at(at(0)));
    assert_eq!((moves(&plan).as_str(), plan.wake_at.is_some()), ("-b0", true));
}

/// One that has planned before only counts the steady nodes, and must notice each change to them.
#[test]
fn a_controller_that_follows_each_change_plans_as_a_new_one_does() {
    let clock = Clock::at(at(0));
    let names = ["a", "b", "c", "d"];
    for spec in [rolling(json!(2), json!(0)), rolling(json!(0), json!(1))] {
        let mut controller = DaemonSets::default();
        let nodes = names.map(|name| node(name, json!({})));
        let sources =
            [(Input::DaemonSets, &set(spec.clone())[..]), (Input::Revisions, &history()), (Input::Nodes, &nodes)];
        show(&mut controller, &sources, at(0));
        let mut states = [['-'; 2]; 4];
        let mut draw = 1_usize;
        for _ in 0..300 {
            draw = (draw * 75 + 74) % 65_537;
            let (node, place) = (draw % 4, draw / 4 % 2);
            let state = [b"NNOOOnT-", b"------Nn"][place][draw / 8 % 8].into();
            states[node][place] = state;
            let json = (state != '-').then(|| pod(names[node], place, state).to_string().into());
            let change = Change::new(format!("{}{place}", names[node]).into(), json);
            controller.observe(&Input::Pods, &change, clock, &mut Queue::default());
            let words = states.map(String::from_iter).join(" ");
            assert_eq!(controller.plan(&"agent".into(), clock), plan(spec.clone(), &words), "{words}");
        }
    }
}
