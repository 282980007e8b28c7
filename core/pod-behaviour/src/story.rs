//! The log of a simulated container: one run of it, told from its Pod's status. No I/O.

use muster_model::{Json, Status, Time, quote};
use serde_json::Value;

const CONTAINER_LISTS: [(&str, &str); 3] = [
    ("initContainers", "initContainerStatuses"),
    ("containers", "containerStatuses"),
    ("ephemeralContainers", "ephemeralContainerStatuses"),
];

#[derive(Debug, PartialEq)]
pub struct Line {
    pub at: Time,
    pub text: String,
}

/// How much of one run has been told.
#[derive(Debug)]
pub struct Story {
    container: String,
    restart_count: i64,
    is_ready: bool,
    is_stopping: bool,
    pub is_over: bool,
}

/// The container that was asked for, or the only one.
pub fn choose_container<'a>(pod: &'a Value, asked: &'a str) -> Result<&'a str, Status> {
    let pod_name = pod["metadata"]["name"].str();
    let names: Vec<_> =
        CONTAINER_LISTS.iter().flat_map(|(list, _)| pod["spec"][list].items()).map(|it| it["name"].str()).collect();
    match (asked, pod["spec"]["containers"].items()) {
        ("", [only]) => Ok(only["name"].str()),
        ("", _) => Err(Status::bad_request(format!(
            "a container name must be specified for pod {pod_name}, choose one of: [{}]",
            names.join(" ")
        ))),
        _ if names.contains(&asked) => Ok(asked),
        _ => Err(Status::bad_request(format!("container {} is not valid for pod {pod_name}", asked.escape_debug()))),
    }
}

impl Story {
    /// The run so far: the present one, or with `previous` the one before.
    pub fn begin(pod: &Value, container: &str, previous: bool) -> Result<(Self, Vec<Line>), Status> {
        let status = status_of(pod, container);
        let state = &status["state"];
        let last = &status["lastState"]["terminated"];
        let candidates = if previous { vec![last] } else { vec![&state["running"], &state["terminated"], last] };
        let Some(run) = candidates.into_iter().find(|run| run.is_set()) else {
            return Err(why_no_log(pod, container, previous));
        };

        let at = time_of(&run["startedAt"]).unwrap_or_default();
        let started = format!("container {container} started from image {}", quote(status["image"].str()));
        let mut lines = vec![Line { at, text: "no process runs here; these lines come from the Pod's status".into() }];
        lines.push(Line { at, text: started });
        let restart_count = status["restartCount"].int();
        let mut story =
            Self { container: container.into(), restart_count, is_ready: false, is_stopping: false, is_over: false };
        if run["exitCode"].is_set() {
            lines.push(story.end(run, at));
        } else {
            lines.extend(story.advance(pod, at));
        }
        Ok((story, lines))
    }

    /// What a later state of the Pod adds. `now` dates whatever the Pod does not.
    pub fn advance(&mut self, pod: &Value, now: Time) -> Vec<Line> {
        if self.is_over {
            return Vec::new();
        }
        let status = status_of(pod, &self.container);
        let has_restarted = status["restartCount"].int() != self.restart_count;
        if has_restarted || !status["state"]["running"].is_set() {
            let is_last = has_restarted || !status["state"]["terminated"].is_set();
            return vec![self.end(&status[if is_last { "lastState" } else { "state" }]["terminated"], now)];
        }

        let mut lines = Vec::new();
        if std::mem::replace(&mut self.is_ready, status["ready"].is_true()) != self.is_ready {
            let condition = pod["status"]["conditions"].items().iter().find(|it| it["type"] == "ContainersReady");
            let at =
                condition.and_then(|condition| time_of(&condition["lastTransitionTime"])).map_or(now, |at| at.max(now));
            lines.push(Line { at, text: if self.is_ready { "ready" } else { "no longer ready" }.into() });
        }
        if let Some(deadline) = time_of(&pod["metadata"]["deletionTimestamp"]).filter(|_| !self.is_stopping) {
            self.is_stopping = true;
            let asked = deadline.plus_seconds(pod["metadata"]["deletionGracePeriodSeconds"].int().saturating_neg());
            lines.push(Line { at: asked.max(now), text: "stopping, since the Pod is being deleted".into() });
        }
        lines
    }

    /// The last line. `terminated` is null if the container went without a word.
    pub fn end(&mut self, terminated: &Value, now: Time) -> Line {
        self.is_over = true;
        let text = match (terminated["exitCode"].as_i64(), terminated["reason"].str()) {
            (None, _) => "stopped".into(),
            (Some(code), "") => format!("exited with code {code}"),
            (Some(code), reason) => format!("exited with code {code} ({})", reason.escape_debug()),
        };
        Line { at: time_of(&terminated["finishedAt"]).unwrap_or(now), text }
    }
}

fn status_of<'a>(pod: &'a Value, container: &str) -> &'a Value {
    let mut statuses = CONTAINER_LISTS.iter().flat_map(|(_, list)| pod["status"][list].items());
    statuses.find(|status| status["name"] == container).unwrap_or(&Value::Null)
}

fn time_of(value: &Value) -> Option<Time> {
    value.as_str()?.parse().ok()
}

fn why_no_log(pod: &Value, container: &str, previous: bool) -> Status {
    let which = format!("container {} in pod {}", quote(container), quote(pod["metadata"]["name"].str()));
    let status = status_of(pod, container);
    Status::bad_request(match status["state"]["waiting"]["reason"].str() {
        _ if !status.is_set() => format!("{which} is not available"),
        _ if previous => format!("previous terminated {which} not found"),
        "" => format!("{which} is waiting to start - no logs yet"),
        "ErrImagePull" => format!("{which} is waiting to start: image can't be pulled"),
        "ImagePullBackOff" => format!("{which} is waiting to start: trying and failing to pull image"),
        reason => format!("{which} is waiting to start: {}", reason.escape_debug()),
    })
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    fn pod(mut status: Value) -> Value {
        status.set("name", "app");
        status.set("image", "app:1");
        let spec = json!({"initContainers": [{"name": "setup"}], "containers": [{"name": "app"}]});
        json!({"metadata": {"name": "web"}, "spec": spec, "status": {"containerStatuses": [status]}})
    }

    fn texts(lines: &[Line]) -> String {
        lines.iter().map(|line| line.text.as_str()).collect::<Vec<_>>().join("; ")
    }

    #[test]
    fn each_state_has_a_log_or_a_reason_why_not() {
        let running = json!({"running": {}});
        let crash = json!({"terminated": {"exitCode": 3, "reason": "Error"}});
        let waiting = |reason| json!({"waiting": {"reason": reason}});
        for (status, previous, expected) in [
            (json!({"state": running}), false, "started from image \"app:1\""),
            (json!({"state": running, "ready": true, "lastState": crash}), false, "\"app:1\"; ready"),
            (json!({"state": running, "lastState": crash}), true, "\"app:1\"; exited with code 3 (Error)"),
            (json!({"state": {"terminated": {"exitCode": 0}}}), false, "exited with code 0"),
            (json!({"state": waiting("CrashLoopBackOff"), "lastState": crash}), false, "exited with code 3 (Error)"),
            (json!({"state": running}), true, "previous terminated container \"app\" in pod \"web\" not found"),
            (json!({"state": waiting("ContainerCreating")}), false, "is waiting to start: ContainerCreating"),
            (json!({"state": waiting("ImagePullBackOff")}), false, "trying and failing to pull image"),
        ] {
            let told = Story::begin(&pod(status), "app", previous).map_or_else(|it| it.message, |it| texts(&it.1));
            assert!(told.ends_with(expected), "{told}");
        }
    }

    #[test]
    fn a_followed_run_tells_each_change_once_and_ends_at_a_restart() {
        let ready = pod(json!({"state": {"running": {}}, "ready": true}));
        let unready = pod(json!({"state": {"running": {}}}));
        let restarted =
            pod(json!({"state": {"running": {}}, "restartCount": 1, "lastState": {"terminated": {"exitCode": 1}}}));
        let (mut story, _) = Story::begin(&ready, "app", false).unwrap();
        let told =
            [&ready, &unready, &unready, &restarted, &ready].map(|pod| texts(&story.advance(pod, Time::default())));
        assert_eq!(told, ["", "no longer ready", "", "exited with code 1", ""]);
    }

    #[test]
    fn a_container_is_chosen_by_name_or_by_being_the_only_one() {
        let mut pod = pod(json!({}));
        assert_eq!([choose_container(&pod, ""), choose_container(&pod, "setup")], [Ok("app"), Ok("setup")]);
        assert_eq!(choose_container(&pod, "db").unwrap_err().message, "container db is not valid for pod web");
        pod["spec"].list("containers").push(json!({"name": "db"}));
        assert!(choose_container(&pod, "").unwrap_err().message.ends_with("choose one of: [setup app db]"));
    }
}
