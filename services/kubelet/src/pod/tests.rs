//! The planner on a virtual clock. Each write is applied to the stored Pod, as the store would.

use std::time::Duration;

use muster_controller::{Action, Change, Clock, Event, Plan};
use muster_model::{Json, Time, patch};
use muster_pod_behaviour::{Behaviour, Makers};
use serde_json::{Value, json};

use super::{
    ledger::Ledger,
    memory::Memory,
    needs::Configuration,
    plan::{Scene, plan},
    supplies::Supplies,
    view::Pod,
};
use crate::{fleet::Fleet, node::Node};

/// Late in its second, so that a wait measured from a stored timestamp would end early.
const START: i64 = 1_000_000_900_000;

struct Life {
    pod: Value,
    node: Value,
    configuration: Configuration,
    memory: Memory,
    clock: Clock,
    wake_at: Option<Time>,
    events: Vec<Event>,
    writes: usize,
    is_gone: bool,
}

fn annotations(pairs: &str) -> Value {
    let pair = |pair: &str| pair.split_once('=').map(|(key, value)| (format!("muster.sim/{key}"), json!(value)));
    json!({"metadata": {"annotations": pairs.split(' ').filter_map(pair).collect::<serde_json::Map<_, _>>()}})
}

impl Life {
    fn of(annotated: &str, spec: Value) -> Self {
        let mut pod = json!({
            "metadata": {"name": "web", "namespace": "shop", "uid": "1", "generation": 1},
            "spec": {"nodeName": "node-0", "containers": [{"name": "main", "image": "app:1"}]},
        });
        patch::merge(&mut pod, json!({"spec": spec})).unwrap();
        patch::merge(&mut pod, annotations(annotated)).unwrap();
        let node = json!({
            "metadata": {"name": "node-0", "labels": {"disk": "ssd"}},
            "status": {
                "allocatable": {"cpu": "2", "pods": "5"},
                "addresses": [{"type": "InternalIP", "address": "172.16.0.1"}],
                "conditions": [{"type": "Ready", "status": "True"}],
            },
        });
        let (configuration, memory, wake_at, events, writes, is_gone) = Default::default();
        Self {
            pod,
            node,
            configuration,
            memory,
            clock: Clock::at(Time::from_micros(START)),
            wake_at,
            events,
            writes,
            is_gone,
        }
    }

    fn plan(&mut self) -> Plan {
        let pod = Pod::read(&self.pod.to_string(), &mut Default::default()).unwrap();
        let node: Node = serde_json::from_value(self.node.clone()).unwrap();
        let mut ledger = Ledger::new(Fleet::default());
        ledger.note_node(&node);
        let behaviour = Behaviour::default().annotated(&pod.metadata.annotations);
        let makers = Makers::default();
        let scene = Scene {
            pod: &pod,
            node: &node,
            behaviour: &behaviour,
            supplies: Supplies::new(&self.configuration, &makers, None, &behaviour),
            clock: self.clock,
        };
        plan(scene, &mut ledger, &mut self.memory)
    }

    /// Plans until nothing more is written, and gives the Pod's line in a table.
    fn settle(&mut self) -> String {
        for _ in 0..3 {
            let plan = self.plan();
            self.wake_at = plan.wake_at;
            self.events.extend(plan.events);
            for write in &plan.writes {
                self.writes += 1;
                self.is_gone |= matches!(write.action, Action::Delete { .. });
                self.events.extend(write.on_success.clone());
                patch::merge(&mut self.pod, json!({"status": write.body().get("status").unwrap_or(&json!({}))}))
                    .unwrap();
            }
            if plan.writes.is_empty() || self.is_gone {
                return self.line();
            }
        }
        panic!("the Pod never settles: {:#}", self.pod)
    }

    /// Wakes as often as the plans ask until this many milliseconds after the start.
    fn at(&mut self, milliseconds: u64) -> String {
        let end = Time::from_micros(START) + Duration::from_millis(milliseconds);
        self.settle();
        while let Some(time) = self.wake_at.filter(|time| *time <= end && !self.is_gone) {
            self.clock.now = time;
            self.settle();
        }
        self.clock.now = end;
        self.line()
    }

    fn change(&mut self, change: Value) -> String {
        patch::merge(&mut self.pod, change).unwrap();
        self.settle()
    }

    fn delete(&mut self, grace: i64) -> String {
        let deadline = self.clock.now.plus_seconds(grace);
        self.change(json!({"metadata": {"deletionTimestamp": deadline, "deletionGracePeriodSeconds": grace}}))
    }

    /// The phase, the reason, the readiness, and each container's state with its restarts.
    fn line(&self) -> String {
        let status = &self.pod["status"];
        let container = |it: &Value| {
            let (kind, state) = it["state"].entries().next().unwrap();
            let code = state["exitCode"].as_i64().map(|code| format!(":{code}")).unwrap_or_default();
            format!(
                "{}{code}{}",
                state["reason"].as_str().unwrap_or(kind),
                "+".repeat(it["restartCount"].int() as usize)
            )
        };
        let ready = if self.condition("Ready")["status"] == "True" { "ready" } else { "" };
        let head = [status["phase"].str(), status["reason"].str(), ready].into_iter().filter(|word| !word.is_empty());
        let lists = ["initContainerStatuses", "containerStatuses"];
        let words = head.map(str::to_owned).chain(lists.iter().flat_map(|list| status[list].items()).map(container));
        if self.is_gone { "gone".into() } else { words.collect::<Vec<_>>().join(" ") }
    }

    fn condition(&self, kind: &str) -> &Value {
        self.pod["status"]["conditions"].items().iter().find(|found| found["type"] == kind).unwrap_or(&Value::Null)
    }

    fn told(&self, reason: &str) -> Vec<&str> {
        self.events.iter().filter(|event| event.reason == reason).map(|event| &*event.message).collect()
    }
}

fn with_helpers() -> Value {
    json!({"initContainers": [{"name": "setup", "image": "a"}, {"name": "proxy", "image": "b", "restartPolicy": "Always"}]})
}

#[test]
fn a_new_pod_reaches_its_state_in_one_write_and_a_restart_adds_none() {
    let never = || json!({"restartPolicy": "Never"});
    let images = |images: [&str; 2]| json!([{"name": "a", "image": images[0]}, {"name": "b", "image": images[1]}]);
    let requesting = |requests| json!({"containers": [{"name": "main", "resources": {"requests": requests}}]});
    let cases = [
        ("", json!({}), "Running ready running"),
        ("", with_helpers(), "Running ready Completed:0 running running"),
        ("ready=false", json!({}), "Running running"),
        ("start-delay=1h", json!({}), "Pending ContainerCreating"),
        ("start-delay=soon", json!({}), "Running ready running"),
        ("sandbox-error=broken", json!({}), "Pending ContainerCreating"),
        ("sandbox-error=broken", with_helpers(), "Pending PodInitializing PodInitializing PodInitializing"),
        ("", json!({"containers": images(["a:not-real", "b"])}), "Pending ImagePullBackOff running"),
        (
            "",
            json!({"initContainers": images(["a", "doesnotexist"])}),
            "Pending Completed:0 ImagePullBackOff PodInitializing",
        ),
        ("exit-code=0", json!({}), "Running CrashLoopBackOff+"),
        ("exit-code=1", json!({"restartPolicy": "OnFailure"}), "Running CrashLoopBackOff+"),
        ("exit-code=0", json!({"restartPolicy": "OnFailure"}), "Succeeded Completed:0"),
        ("exit-code=3", never(), "Failed Error:3"),
        ("run-for=1h", never(), "Running ready running"),
        ("reject=Evicted", json!({}), "Failed Evicted"),
        ("", json!({"readinessGates": [{"conditionType": "lb"}]}), "Running running"),
        ("", json!({"nodeSelector": {"disk": "tape"}}), "Failed NodeAffinity"),
        ("", requesting(json!({"cpu": "3"})), "Failed OutOfcpu"),
        ("", requesting(json!({"example.com/gpu": "1"})), "Failed OutOfexample.com/gpu"),
    ];
    for (annotated, spec, wanted) in cases {
        let mut life = Life::of(annotated, spec);
        assert_eq!((life.settle().as_str(), life.writes), (wanted, 1), "{annotated} {}", life.pod["spec"]);
        life.memory = Memory::default();
        life.clock.now = life.clock.now.plus_seconds(5);
        assert_eq!(life.plan().writes, [], "{annotated} {}", life.pod["spec"]);
    }
}

#[test]
fn a_running_pod_has_its_addresses_conditions_and_events() {
    let mut life = Life::of("", json!({}));
    life.settle();
    let status = &life.pod["status"];
    assert_eq!((&status["podIPs"], &status["hostIP"]), (&json!([{"ip": "10.128.0.1"}]), &json!("172.16.0.1")));
    for kind in ["PodReadyToStartContainers", "Initialized", "Ready", "ContainersReady", "PodScheduled"] {
        assert_eq!(
            (life.condition(kind)["status"].str(), life.condition(kind)["observedGeneration"].int()),
            ("True", 1)
        );
    }
    assert_eq!(life.events.iter().map(|event| &event.reason).collect::<Vec<_>>(), ["Pulled", "Created", "Started"]);
    assert_eq!(life.wake_at, None);

    let mut life = Life::of("", json!({"hostNetwork": true}));
    life.settle();
    assert_eq!(life.pod["status"]["podIP"], "172.16.0.1");
}

#[test]
fn waits_are_exact_and_speed_divides_them() {
    let mut life = Life::of("start-delay=10s run-for=20s", json!({"restartPolicy": "Never"}));
    life.clock.speed = 100.0;
    let lines = [99, 100, 299, 300].map(|time| life.at(time));
    assert_eq!(
        lines,
        ["Pending ContainerCreating", "Running ready running", "Running ready running", "Succeeded Completed:0"]
    );
}

#[test]
fn a_jobs_pod_completes_at_once_and_takes_its_sidecars_with_it() {
    let mut life = Life::of("", with_helpers());
    let job = json!({"metadata": {"ownerReferences": [{"kind": "Job"}]}, "spec": {"restartPolicy": "Never"}});
    assert_eq!((life.change(job).as_str(), life.writes), ("Succeeded Completed:0 Completed:0 Completed:0", 1));
    assert_eq!(life.condition("Ready")["reason"], "PodCompleted");
}

#[test]
fn a_crash_loop_backs_off_up_to_five_minutes_until_it_is_cured() {
    let mut life = Life::of("run-for=2s exit-code=1", json!({}));
    assert_eq!(life.at(1999), "Running ready running");
    let mut time = 0;
    for (restarts, back_off) in (1..).zip([0, 10, 20, 40, 80, 160, 300, 300]) {
        time += (back_off + 2) * 1000;
        assert_eq!(life.at(time - 1).matches('+').count(), restarts - 1);
        assert_eq!(life.at(time), format!("Running CrashLoopBackOff{}", "+".repeat(restarts)));
    }
    let it = &life.pod["status"]["containerStatuses"][0];
    assert_eq!(it["state"]["waiting"]["message"], "back-off 5m0s restarting failed container=main pod=web_shop(1)");
    assert_eq!((it["lastState"]["terminated"]["exitCode"].int(), life.told("BackOff").len()), (1, 8));
    assert_eq!(life.change(annotations("run-for=1h")), "Running ready running+++++++++");
}

#[test]
fn a_crash_loop_is_no_hot_loop_at_any_speed() {
    let mut life = Life::of("exit-code=1", json!({}));
    life.clock.speed = 1e6;
    life.at(999);
    assert_eq!(life.writes, 20);
}

#[test]
fn a_running_pod_follows_changes() {
    let image = |image| json!({"spec": {"containers": [{"name": "main", "image": image}]}});
    let cases = [
        (annotations("ready=false"), "Running running"),
        (annotations("exit-code=1"), "Running CrashLoopBackOff+"),
        (annotations("reject=Evicted"), "Failed Evicted Error:143"),
        (annotations("start-delay=1h sandbox-error=late"), "Running ready running"),
        (image("app:2"), "Running ready running+"),
        (image("app:not-real"), "Running ImagePullBackOff"),
        (json!({"spec": {"activeDeadlineSeconds": 3}}), "Failed DeadlineExceeded Error:143"),
        (json!({"status": {"phase": "Failed"}}), "Failed ready running"),
        (json!({"status": {"conditions": [{"type": "Ready", "status": "False"}]}}), "Running ready running"),
    ];
    for (change, wanted) in cases {
        let mut life = Life::of("", json!({}));
        life.at(5000);
        assert_eq!(life.change(change.clone()), wanted, "{change}");
    }
}

#[test]
fn readiness_needs_open_gates_and_a_ready_node() {
    let mut life = Life::of("", json!({"readinessGates": [{"conditionType": "lb"}]}));
    life.settle();
    assert_eq!(life.condition("Ready")["reason"], "ReadinessGatesNotReady");
    life.pod["status"].list("conditions").push(json!({"type": "lb", "status": "True", "reason": "Theirs"}));
    assert_eq!((life.settle().as_str(), life.condition("lb")["reason"].str()), ("Running ready running", "Theirs"));
    life.node["status"]["conditions"][0]["status"] = "False".into();
    assert_eq!(life.settle(), "Running running");
}

#[test]
fn a_node_refuses_a_pod_that_its_taint_would_evict() {
    for (tolerations, wanted) in
        [(json!([]), "Failed TaintToleration"), (json!([{"operator": "Exists"}]), "Running ready running")]
    {
        let mut life = Life::of("", json!({"tolerations": tolerations}));
        life.node.set(
            "spec",
            json!({"taints": [{"key": "a", "effect": "NoSchedule"}, {"key": "b", "effect": "NoExecute"}]}),
        );
        assert_eq!(life.settle(), wanted);
    }
}

#[test]
fn probes_delay_readiness_only_when_asked_and_a_sidecars_holds_up_the_rest() {
    let spec = json!({
        "initContainers": [{"name": "proxy", "restartPolicy": "Always", "startupProbe": {"initialDelaySeconds": 2}}],
        "containers": [{"name": "main", "readinessProbe": {"initialDelaySeconds": 5}}],
    });
    assert_eq!(Life::of("", spec.clone()).settle(), "Running ready running running");
    let mut life = Life::of("probe-delays=true", spec);
    let lines = [1999, 2000, 6999, 7000].map(|time| life.at(time));
    let (pending, unready) = ("Pending running PodInitializing", "Running running running");
    assert_eq!(lines, [pending, unready, unready, "Running ready running running"]);
}

#[test]
fn a_pod_waits_for_the_configuration_that_it_needs() {
    let env = |from| json!({"containers": [{"name": "main", "env": [{"name": "A", "value": "b"}, {"name": "B", "valueFrom": from}]}]});
    let volume = |source: &str, value| json!({"volumes": [{"name": "files", source: value}], "containers": [{"volumeMounts": [{"name": "files"}]}]});
    let mount = "MountVolume.SetUp failed for volume \"files\" : ";
    let cases = [
        (env(json!({"secretKeyRef": {"name": "db", "key": "user"}})), "Error: secret \"db\" not found".to_owned()),
        (
            env(json!({"configMapKeyRef": {"name": "app", "key": "b"}})),
            "Error: couldn't find key b in ConfigMap shop/app".into(),
        ),
        (
            json!({"containers": [{"envFrom": [{"configMapRef": {"name": "x"}}]}]}),
            "Error: configmap \"x\" not found".into(),
        ),
        (volume("secret", json!({"secretName": "db"})), format!("{mount}secret \"db\" not found")),
        (
            volume("projected", json!({"sources": [{"configMap": {"name": "x"}}]})),
            format!("{mount}configmap \"x\" not found"),
        ),
        (volume("configMap", json!({"name": "app", "items": [{"key": "a"}, {"key": "b"}]})), String::new()),
        (
            volume("configMap", json!({"name": "app", "items": [{"key": "c"}]})),
            format!("{mount}configmap references non-existent config key: c"),
        ),
        (json!({"volumes": [{"name": "unmounted", "secret": {"secretName": "db"}}]}), String::new()),
        (env(json!({"secretKeyRef": {"name": "db", "key": "user", "optional": true}})), String::new()),
    ];
    let app = json!({"metadata": {"name": "app", "namespace": "shop"}, "data": {"a": ""}, "binaryData": {"b": ""}})
        .to_string();
    for (spec, complaint) in cases {
        assert_eq!(Life::of("wait-for-config=false", spec.clone()).settle(), "Running ready running");
        let mut life = Life::of("", spec);
        life.configuration.config_maps.apply(&Change::new("2".into(), Some(app.clone().into())));
        assert_eq!(life.settle().starts_with("Pending"), !complaint.is_empty(), "{complaint}");
        assert_eq!([life.told("Failed"), life.told("FailedMount")].concat().concat(), complaint);
    }
}

#[test]
fn a_node_refuses_what_a_real_one_would_and_says_so_in_its_words() {
    let main = |more: Value| json!({"containers": [more]});
    let tiny = json!({"name": "tiny", "resources": {"limits": {"memory": "512m"}}});
    let non_root = |user: i64| json!({"securityContext": {"runAsNonRoot": true}, "containers": [{"securityContext": {"runAsUser": user}}]});
    let sysctl = |name: &str| json!({"securityContext": {"sysctls": [{"name": name}]}});
    let probed =
        |probe: &str, port: &str| main(json!({"ports": [{"name": "http"}], probe: {"httpGet": {"port": port}}}));
    let mounting =
        |env: Value| main(json!({"env": env, "volumeMounts": [{"name": "a", "subPathExpr": "$$(A)/$(POD)"}]}));
    let ready = "Running ready running";
    let cases = [
        (main(json!({"image": "shop:"})), "Pending InvalidImageName", "InspectFailed", "invalid reference format"),
        (
            non_root(0),
            "Pending CreateContainerConfigError",
            "Failed",
            "runAsUser breaks non-root policy (pod: \"web_shop(1)\"",
        ),
        (non_root(1), ready, "", ""),
        (
            sysctl("net/core/somaxconn"),
            "Failed SysctlForbidden",
            "SysctlForbidden",
            "\"net.core.somaxconn\" not allowlisted",
        ),
        (sysctl("net.ipv4.tcp_syncookies"), ready, "", ""),
        (sysctl("kernel.msgmax"), ready, "", ""),
        (json!({"os": {"name": "windows"}}), "Failed PodOSNotSupported", "PodOSNotSupported", "OS field"),
        (main(tiny.clone()), "Pending ContainerCreating", "FailedCreatePodSandBox", "memory limit too low?"),
        (json!({"containers": [tiny, {"name": "b"}]}), "Pending RunContainerError running", "Failed", "OOM-killed"),
        (
            json!({"initContainers": [tiny], "restartPolicy": "Never"}),
            "Failed StartError:128 ContainerStatusUnknown:137",
            "Failed",
            "OOM",
        ),
        (main(json!({"resources": {"limits": {"memory": "0"}}})), ready, "", ""),
        (probed("readinessProbe", "http"), ready, "", ""),
        (probed("readinessProbe", "web"), "Running running", "Unhealthy", "Readiness probe errored"),
        (probed("startupProbe", "web"), "Running running", "Unhealthy", "Startup probe errored"),
        (probed("livenessProbe", "web"), ready, "Unhealthy", "parsing \"web\": invalid syntax"),
        (mounting(json!([])), "Pending CreateContainerConfigError", "Failed", "missing value for POD"),
        (mounting(json!([{"name": "POD", "valueFrom": {"fieldRef": {}}}])), ready, "", ""),
        (
            json!({"setHostnameAsFQDN": true, "subdomain": "a".repeat(38)}),
            "Pending ContainerCreating",
            "FailedCreatePodSandBox",
            "65 characters",
        ),
        (json!({"setHostnameAsFQDN": true, "subdomain": "a".repeat(37)}), ready, "", ""),
    ];
    for (spec, line, reason, part) in cases {
        let mut life = Life::of("allowed-unsafe-sysctls=kernel.msg*", spec.clone());
        assert_eq!((life.settle().as_str(), life.writes), (line, 1), "{spec}");
        let warning = life.events.iter().find(|event| event.is_warning);
        let (told, message) = warning.map_or(("", ""), |event| (&*event.reason, &*event.message));
        assert!(told == reason && message.contains(part), "{spec}: {told} {message}");
    }
}

#[test]
fn a_hook_exits_at_once_unless_it_restarts_always() {
    for key in ["helm.sh/hook", "argocd.argoproj.io/hook"] {
        for (policy, wanted) in [
            ("Never", "Succeeded Completed:0"),
            ("OnFailure", "Succeeded Completed:0"),
            ("Always", "Running ready running"),
        ] {
            let mut life = Life::of("", json!({"restartPolicy": policy}));
            assert_eq!(life.change(json!({"metadata": {"annotations": {key: "test"}}})), wanted);
        }
    }
}

#[test]
fn a_lasting_trouble_is_reported_less_and_less_often_and_costs_no_write() {
    let spec = json!({"containers": [{"name": "main", "readinessProbe": {"tcpSocket": {"port": 80}}}]});
    let mut life = Life::of("ready=false exit-code=many", spec);
    life.at(70_000);
    assert_eq!(
        life.told("Unhealthy"),
        ["Readiness probe failed: dial tcp 10.128.0.1:80: connect: connection refused"; 4]
    );
    assert_eq!(
        life.told("InvalidAnnotation")[0],
        "Annotation muster.sim/exit-code is ignored: \"many\" is not a number from 0 to 255"
    );
    assert_eq!(life.writes, 1);
}

#[test]
fn a_pod_stops_after_its_delay_or_its_grace_period() {
    for (annotated, lasts) in [("stop-delay=3s", 3000), ("stop-delay=1h", 30_000)] {
        let mut life = Life::of(annotated, json!({}));
        life.settle();
        life.delete(30);
        assert_eq!([life.at(lasts - 1), life.at(lasts)], ["Running ready running", "gone"]);
        assert_eq!((life.told("Killing"), life.writes), (vec!["Stopping container main"], 2));
    }
}

#[test]
fn a_pod_that_a_finalizer_keeps_is_left_failed() {
    for (grace, is_gone, exit_code) in [(30, true, 143), (0, false, 137)] {
        let mut life = Life::of("", json!({}));
        life.change(json!({"metadata": {"finalizers": ["example.com/pin"]}}));
        life.delete(grace);
        let status = &life.pod["status"];
        let found = status["containerStatuses"][0]["state"]["terminated"]["exitCode"].int();
        assert_eq!((status["phase"].str(), life.is_gone, found), ("Failed", is_gone, exit_code));
    }
}
