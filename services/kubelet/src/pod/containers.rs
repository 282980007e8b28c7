//! Moves each container from its stored state to the one that it has now.

use std::time::Duration;

use muster_controller::{Backoff, Clock, Waiting};
use muster_model::{Time, time::seconds};
use muster_pod_behaviour::Behaviour;
use muster_workload::Phase;

use super::{
    defects::ProbeKind,
    memory::Moment,
    obstacles::{self, Obstacle},
    status::{ContainerStatus, State, Status},
    story::Story,
    supplies::Supplies,
    view::{Container, Pod, RestartPolicy, Role},
};

const RESTART: Backoff = Backoff { first: Duration::from_secs(10), longest: Duration::from_secs(300) };
/// At any speed a restart waits a moment, so that a crash loop is no hot loop.
const SHORTEST_BACK_OFF: Duration = Duration::from_millis(50);
const CRASH_LOOP: &str = "CrashLoopBackOff";
/// The exit codes of a process that SIGTERM and SIGKILL end.
pub const TERMINATED: i32 = 143;
pub const KILLED: i32 = 137;

pub struct Runtime<'a, 's> {
    pub pod: &'a Pod,
    pub behaviour: &'a Behaviour,
    pub supplies: Supplies<'a>,
    pub clock: Clock,
    pub admitted_at: Time,
    pub ran: Moment,
    pub story: &'s mut Story<'a>,
    pub wake_at: Option<Time>,
    /// Whether a container started or exited in this step.
    pub has_run: bool,
}

impl Runtime<'_, '_> {
    /// Sets the containers' statuses and the phase. Nothing starts without a sandbox.
    pub fn advance(&mut self, status: &mut Status, has_sandbox: bool) {
        let mut init = Vec::new();
        let mut app = Vec::new();
        let has_init = self.pod.spec.containers.first().is_some_and(|first| first.role != Role::App);
        let mut may_start = has_sandbox;
        for container in &self.pod.spec.containers {
            let (old, new) = match container.role {
                Role::Init | Role::Sidecar => (&status.init_container_statuses, &mut init),
                Role::App | Role::Ephemeral => (&status.container_statuses, &mut app),
            };
            let mut it = old.iter().find(|old| old.name == container.name).cloned().unwrap_or_default();
            it.name = container.name.clone();
            if may_start || !it.is_waiting() || it.has_run_before() {
                self.step(container, &mut it, &status.pod_ip);
            } else {
                it.image = container.image.clone();
                it.state =
                    State::waiting(if has_init { "PodInitializing" } else { "ContainerCreating" }, String::new());
            }
            match container.role {
                Role::Init => may_start &= it.state.exit_code() == Some(0),
                Role::Sidecar => may_start &= it.started,
                Role::App | Role::Ephemeral => {}
            }
            new.push(it);
        }
        let has_failed_init = init.iter().any(|it| it.state.exit_code().is_some_and(|code| code != 0));
        status.phase = if has_failed_init { Phase::Failed } else { phase_of(&app) };
        status.init_container_statuses = init.into();
        status.container_statuses = app.into();
        self.advance_ephemeral(status, has_sandbox);
        if status.is_finished() {
            status.containers_mut().for_each(|helper| helper.end(0, self.clock.now));
        }
    }

    fn step(&mut self, container: &Container, it: &mut ContainerStatus, pod_ip: &str) {
        if it.state.terminated.is_some() {
            return;
        }
        if std::mem::replace(&mut it.image, container.image.clone()) != container.image {
            self.replace(container, it);
        }
        let started_at = match it.state.running_since() {
            Some(stored) => self.ran.refine(stored),
            None if self.stays_in_crash_loop(container, it) => return,
            None if self.start(container, it) => self.clock.now,
            None => return,
        };
        match self.exit_of(container) {
            Some((run_for, code)) if self.has_waited(started_at, run_for) => self.exit(container, it, code, started_at),
            _ => self.probe(container, it, started_at, pod_ip),
        }
    }

    /// Stops a container whose image was changed.
    fn replace(&mut self, container: &Container, it: &mut ContainerStatus) {
        if it.state.running.is_some() {
            let message = format!("Container {} definition changed, will be restarted", container.name);
            self.story.tell(container, "Killing", message);
            it.end(TERMINATED, self.clock.now);
            it.last_state = std::mem::take(&mut it.state);
        }
        it.state = State::default();
    }

    /// Returns whether it could.
    pub fn start(&mut self, container: &Container, it: &mut ContainerStatus) -> bool {
        (it.ready, it.started) = (false, false);
        if let Some(waiting) = self.obstacle(container, it) {
            it.state = waiting;
            return false;
        }
        it.state = State::running(self.clock.now);
        it.restart_count = it.restart_count.saturating_add(it.has_run_before().into());
        self.story.started(container);
        self.has_run = true;
        true
    }

    /// The state in which the container stays, if it cannot start now.
    fn obstacle(&mut self, container: &Container, it: &ContainerStatus) -> Option<State> {
        let checked = obstacles::check(self.pod, container, &self.supplies);
        let has_image = !checked.as_ref().is_err_and(Obstacle::concerns_the_image);
        if has_image
            && container.role == Role::App
            && !it.has_run_before()
            && !self.has_waited(self.admitted_at, self.behaviour.start_delay)
        {
            self.story.waits(Waiting::Starting);
            return Some(State::waiting("ContainerCreating", String::new()));
        }
        let obstacle = match checked {
            Ok(assumptions) => {
                self.story.assumed(assumptions);
                return None;
            }
            Err(obstacle) => obstacle,
        };
        let is_last_try = container.role != Role::Sidecar && self.pod.spec.restart_policy == RestartPolicy::Never;
        let has_failed = is_last_try && matches!(obstacle, Obstacle::Start(_));
        let waiting = self.story.held_up(container, obstacle);
        Some(if has_failed { State::failed_to_start(self.clock.now) } else { waiting })
    }

    /// How long it runs and with what code it exits, if it does.
    fn exit_of(&self, container: &Container) -> Option<(Duration, i32)> {
        let Behaviour { run_for, exit_code, .. } = *self.behaviour;
        match container.role {
            Role::Init => Some((Duration::ZERO, 0)),
            Role::App if run_for.is_some() || exit_code.is_some() || self.pod.runs_to_an_end() => {
                Some((run_for.unwrap_or_default(), exit_code.unwrap_or(0).into()))
            }
            _ => None,
        }
    }

    fn restarts_after(&self, code: i32) -> bool {
        match self.pod.spec.restart_policy {
            RestartPolicy::Always => true,
            RestartPolicy::OnFailure => code != 0,
            RestartPolicy::Never => false,
        }
    }

    fn exit(&mut self, container: &Container, it: &mut ContainerStatus, code: i32, started_at: Time) {
        self.has_run = true;
        it.end(code, self.clock.now);
        if container.role == Role::Init {
            it.ready = true;
        } else if self.restarts_after(code) {
            // A kubelet restarts a container at once the first time, and backs off only when that fails too.
            self.crash(container, it, code, started_at);
        }
    }

    /// Counts a restart that ends like the run before it.
    fn crash(&mut self, container: &Container, it: &mut ContainerStatus, code: i32, started_at: Time) {
        it.restart_count = it.restart_count.saturating_add(1);
        it.last_state = State::terminated(code, started_at, self.clock.now);
        let message = format!(
            "back-off {} restarting failed container={} pod={}",
            as_go_prints(back_off(it)),
            container.name,
            self.pod.full_name()
        );
        it.state = State::waiting(CRASH_LOOP, message);
        self.story.started(container);
        self.story.crashed(container);
        self.has_run = true;
        self.wake_by(self.restart_time(it, self.clock.now));
    }

    /// CrashLoopBackOff shows without a break. Each further run shows in `lastState` and `restartCount` when it ends.
    fn stays_in_crash_loop(&mut self, container: &Container, it: &mut ContainerStatus) -> bool {
        let is_looping = it.state.waiting.as_ref().is_some_and(|waiting| waiting.reason == CRASH_LOOP);
        let Some((run_for, code)) =
            self.exit_of(container).filter(|(_, code)| is_looping && self.restarts_after(*code))
        else {
            return false;
        };
        // A run longer than the Pod's life so far was asked for since the crash, as a cure.
        if !self.clock.has_reached(self.clock.deadline(self.admitted_at, run_for)) {
            return false;
        }
        self.story.waits(Waiting::CrashLoop { container: container.name.clone() });
        let crashed_at = it.last_state.terminated.as_ref().and_then(|last| last.finished_at).unwrap_or_default();
        let restart_at = self.restart_time(it, self.ran.refine(crashed_at));
        if self.has_waited(restart_at, run_for) {
            let started_at = if run_for.is_zero() { self.clock.now } else { restart_at };
            self.crash(container, it, code, started_at);
        }
        true
    }

    fn restart_time(&self, it: &ContainerStatus, crashed_at: Time) -> Time {
        crashed_at + self.clock.scaled(back_off(it)).max(SHORTEST_BACK_OFF)
    }

    /// Probes are not run, but their initial delays may count. What has passed once stays passed.
    fn probe(&mut self, container: &Container, it: &mut ContainerStatus, started_at: Time, pod_ip: &str) {
        let counts = self.behaviour.counts_probe_delays;
        let delay = |count: i32| seconds(if counts { count } else { 0 });
        let readiness_delay = delay(container.readiness_probe.as_ref().map_or(0, |probe| probe.initial_delay_seconds));
        self.story.cannot_probe(container);
        let can_start = !container.defects.spoil(ProbeKind::Startup);
        it.started = it.started || (can_start && self.has_waited(started_at, delay(container.startup_delay_seconds)));
        let can_probe = it.started && !container.defects.spoil(ProbeKind::Readiness);
        let is_probed = can_probe && (it.ready || self.has_waited(started_at, readiness_delay));
        let fails = self.behaviour.is_unready && container.role == Role::App;
        it.ready = is_probed && !fails;
        if !is_probed {
            self.story.waits(Waiting::Starting);
        } else if fails {
            self.story.unready(container, pod_ip);
        }
    }

    /// Whether a wait is over. If it is not, the Pod is planned again when it will be.
    fn has_waited(&mut self, since: Time, wait: Duration) -> bool {
        let end = self.clock.deadline(since, wait);
        if !self.clock.has_reached(end) {
            self.wake_by(end);
        }
        self.clock.has_reached(end)
    }

    fn wake_by(&mut self, time: Time) {
        self.wake_at = Some(self.wake_at.map_or(time, |other| other.min(time)));
    }
}

fn back_off(it: &ContainerStatus) -> Duration {
    RESTART.after(it.restart_count.try_into().unwrap_or(1))
}

fn as_go_prints(wait: Duration) -> String {
    match (wait.as_secs() / 60, wait.as_secs() % 60) {
        (0, seconds) => format!("{seconds}s"),
        (minutes, seconds) => format!("{minutes}m{seconds}s"),
    }
}

fn phase_of(app: &[ContainerStatus]) -> Phase {
    if app.iter().any(|it| it.is_waiting() && !it.has_run_before()) {
        Phase::Pending
    } else if app.iter().any(|it| it.state.terminated.is_none()) {
        Phase::Running
    } else if app.iter().all(|it| it.state.exit_code() == Some(0)) {
        Phase::Succeeded
    } else {
        Phase::Failed
    }
}
