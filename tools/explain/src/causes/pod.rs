//! A Pod on its node, in the kubelet's terms.

use muster_controller::Waiting;
use muster_model::Json;
use serde_json::Value;

use super::{Finding, Inquiry, Weight::Fault, awaiting, passing};
use crate::{CauseKind, Health, Object, Target, object::condition};

const CONTAINER_LISTS: [(&str, &str); 2] =
    [("initContainers", "initContainerStatuses"), ("containers", "containerStatuses")];

/// Each container's spec, with its status or `null`.
fn containers(pod: &Value) -> impl Iterator<Item = (&Value, &Value)> {
    CONTAINER_LISTS.into_iter().flat_map(move |(specs, statuses)| {
        pod["spec"][specs].items().iter().map(move |spec| {
            let status = pod["status"][statuses].items().iter().find(|status| status["name"] == spec["name"]);
            (spec, status.unwrap_or(&Value::Null))
        })
    })
}

pub(super) fn container<'a>(pod: &'a Value, name: &str) -> (&'a Value, &'a Value) {
    containers(pod).find(|(spec, _)| spec["name"] == name).unwrap_or((&Value::Null, &Value::Null))
}

/// For a Pod whose status someone other than Muster's kubelet wrote.
fn reported(pod: &Value) -> Option<Waiting> {
    containers(pod).find_map(|(spec, status)| {
        let container = spec["name"].str().into();
        match status["state"]["waiting"]["reason"].str() {
            "ImagePullBackOff" | "ErrImagePull" | "InvalidImageName" => Some(Waiting::ImagePull { container }),
            "CrashLoopBackOff" => Some(Waiting::CrashLoop { container }),
            _ => (status["state"]["running"].is_set() && status["ready"] == false)
                .then_some(Waiting::Unready { container }),
        }
    })
}

impl<'a> Inquiry<'_, 'a> {
    pub(super) fn pod(&mut self, pod: &'a Object) -> Vec<Finding> {
        let state = pod.state();
        match state.health {
            Health::Healthy if state.has_finished() => Vec::new(),
            _ if state.has_finished() => vec![self.failed(pod)],
            _ if state.node.is_empty() => self.unscheduled(pod),
            health => match self.dead_node_under(pod) {
                Some(finding) => vec![finding],
                None if health == Health::Healthy => self.budgets_over(pod),
                None => vec![self.unready(pod)],
            },
        }
    }

    fn unready(&self, pod: &'a Object) -> Finding {
        let value = pod.value();
        let target = pod.target();
        match self.explainer.plan(pod).waiting.clone().or_else(|| reported(&value)) {
            Some(Waiting::CrashLoop { container: name }) => self.crash_loop(pod, &name, container(&value, &name).1),
            Some(Waiting::Unready { container: name }) => {
                let has_probe = container(&value, &name).0["readinessProbe"].is_set();
                let how = if has_probe { ": it fails its readiness probe" } else { "" };
                let fix =
                    format!("{}{}", self.cure(pod, &["ready"], "make the container pass its probe"), self.undo(pod));
                Fault.finding(CauseKind::Unready, target, format!("container {name} runs but is not ready{how}"), fix)
            }
            Some(Waiting::Sandbox { message }) => {
                let message = format!("node {} cannot create its sandbox: {message}", pod.state().node);
                Fault.finding(
                    CauseKind::Sandbox,
                    target,
                    message,
                    self.cure(pod, &["sandbox-error"], "mend the node's network"),
                )
            }
            Some(other) => {
                self.obstacle(pod, &value, other).unwrap_or_else(|| passing(pod, "its containers are starting"))
            }
            None if condition(&value, "Ready")["reason"] == "ReadinessGatesNotReady" => {
                let message = format!("it is not ready: {}", condition(&value, "Ready")["message"].str());
                let fix = "run the controller that sets that condition, or remove the gate from spec.readinessGates";
                Fault.finding(CauseKind::Unready, target, message, fix)
            }
            None => awaiting("kubelet", pod, "report it ready"),
        }
    }

    fn crash_loop(&self, pod: &'a Object, name: &str, status: &Value) -> Finding {
        let code = status["lastState"]["terminated"]["exitCode"].int();
        let restarts = status["restartCount"].int();
        let times = if restarts == 1 { "once".into() } else { format!("{restarts} times") };
        let message =
            format!("container {name} is in a crash loop: it exits with code {code}, and was restarted {times}");
        let usual = match code {
            0 => "work that ends belongs in a Job".into(),
            _ => format!("see why it exits: {} -c {name} --previous", pod.target().kubectl("logs")),
        };
        let fix = format!("{}{}", self.cure(pod, &["exit-code", "run-for"], &usual), self.undo(pod));
        Fault.finding(CauseKind::CrashLoop, pod.target(), message, fix)
    }

    fn failed(&self, pod: &'a Object) -> Finding {
        let value = pod.value();
        let exit = containers(&value).find_map(|(spec, status)| {
            let code = status["state"]["terminated"]["exitCode"].as_i64().filter(|code| *code != 0)?;
            Some(format!("container {} exited with code {code}", spec["name"].str()))
        });
        let why = match (value["status"]["reason"].str(), value["status"]["message"].str()) {
            ("", _) => exit.unwrap_or_else(|| "no reason was given".into()),
            (reason, message) => format!("{reason}: {message}"),
        };
        let usual = match value["status"]["reason"].str() {
            "SysctlForbidden" => {
                "drop the sysctl; or if your nodes allow it, say so with muster.sim/allowed-unsafe-sysctls".into()
            }
            _ => format!("see {}", pod.target().kubectl("describe")),
        };
        let fix = self.cure(pod, &["reject", "exit-code"], &usual);
        Fault.finding(CauseKind::PodFailed, pod.target(), format!("it failed: {why}"), fix)
    }

    /// What a person would do on a real cluster, and the simulation's annotations that stand for the fault here.
    fn cure(&self, pod: &'a Object, effects: &[&str], usual: &str) -> String {
        let keys = effects.iter().map(|effect| format!("muster.sim/{effect}"));
        let keys: Vec<_> = keys.filter(|key| pod.meta.annotations.get(key).is_some()).collect();
        match keys.is_empty() {
            true => usual.into(),
            false => format!("{usual}; here, take {} off {}", keys.join(" and "), self.template_of(pod)),
        }
    }

    /// Where the Pod's spec comes from.
    pub(super) fn template_of(&self, object: &'a Object) -> String {
        match self.author_of(object).target() {
            Target { kind, .. } if kind == "Pod" => "the Pod".into(),
            author => format!("the template of {author}"),
        }
    }

    /// The way back, if the Pod is of a revision that has a predecessor.
    pub(super) fn undo(&self, pod: &'a Object) -> String {
        let author = self.author_of(pod);
        let is_revision = |it: &&Object| it.is("ReplicaSet") || it.is("ControllerRevision");
        match self.snapshot.dependents(&author.meta.uid).filter(is_revision).nth(1) {
            Some(_) => format!("; or go back: {}", author.target().kubectl("rollout undo")),
            None => String::new(),
        }
    }
}
