//! Works out a Pod's status from its stored one, its behaviour and the time.

use muster_controller::{Clock, Kind, Plan, Waiting, Write};
use muster_model::{Time, time::seconds};
use muster_pod_behaviour::Behaviour;
use muster_workload::Phase;

use super::{
    admission::{self, Refusal},
    conditions::{self, Surroundings},
    containers::{KILLED, Runtime, TERMINATED},
    identity,
    ledger::Ledger,
    memory::{Memory, Moment},
    resize,
    status::Status,
    story::Story,
    supplies::Supplies,
    view::Pod,
};
use crate::node::Node;

/// All that one plan reads.
#[derive(Clone, Copy)]
pub struct Scene<'a> {
    pub pod: &'a Pod,
    pub node: &'a Node,
    pub behaviour: &'a Behaviour,
    pub supplies: Supplies<'a>,
    pub clock: Clock,
}

pub fn plan(scene: Scene, ledger: &mut Ledger, memory: &mut Memory) -> Plan {
    let Scene { pod, behaviour, clock, .. } = scene;
    if let Some(deadline) = pod.metadata.deletion_timestamp {
        return stop(scene, deadline, memory);
    }
    if pod.status.is_finished() {
        return Plan::default();
    }
    let mut story = Story::new(pod);
    for malformed in &behaviour.malformed {
        story.complain("InvalidAnnotation", malformed.to_string());
    }
    let (status, wake_at) = match admit(scene, ledger, memory) {
        Ok(admitted_at) => run(scene, admitted_at, ledger, memory, &mut story),
        Err(refusal) => (fail(scene, refusal, "Pod was rejected: ", &mut story), None),
    };
    let write = (status != pod.status).then(|| Write { on_success: story.news, ..write_status(pod, &status) });
    Plan { waiting: story.waiting, ..write.into() }.and(memory.complain(story.complaints, clock.now)).wake_at(wake_at)
}

/// When the node took the Pod, which may be now.
fn admit(
    Scene { pod, node, behaviour, clock, .. }: Scene,
    ledger: &mut Ledger,
    memory: &mut Memory,
) -> Result<Time, Refusal> {
    if let Some(reason) = &behaviour.reject {
        return Err(Refusal {
            reason: reason.to_string(),
            message: "The simulation told the node to refuse it".into(),
        });
    }
    if let Some(stored) = pod.status.start_time {
        return Ok(memory.admitted.refine(stored).min(clock.now));
    }
    if let Some(refusal) = admission::refusal(pod, behaviour, node, ledger.room(&pod.node)) {
        return Err(refusal);
    }
    ledger.grant_room(pod);
    memory.admitted = Moment(Some(clock.now));
    Ok(clock.now)
}

fn run<'a>(
    scene: Scene<'a>,
    admitted_at: Time,
    ledger: &mut Ledger,
    memory: &mut Memory,
    story: &mut Story<'a>,
) -> (Status, Option<Time>) {
    let Scene { pod, node, behaviour, supplies, clock } = scene;
    let deadline = pod.spec.active_deadline.map(|wait| clock.deadline(admitted_at, wait));
    if deadline.is_some_and(|deadline| clock.has_reached(deadline)) {
        let message = "Pod was active on the node longer than the specified deadline".into();
        return (fail(scene, Refusal { reason: "DeadlineExceeded".into(), message }, "", story), None);
    }
    let mut status = Status {
        observed_generation: pod.metadata.generation,
        start_time: pod.status.start_time.or(Some(clock.now.whole_seconds())),
        host_ip: node.internal_ip().cloned().unwrap_or_default(),
        ..pod.status.clone()
    };
    if status.pod_ip.is_empty() {
        make_sandbox(scene, &mut status, ledger, story);
    }
    let has_sandbox = !status.pod_ip.is_empty();
    let pending_resize = resize::attempt(pod, &mut status, ledger, story, clock.now);
    let mut runtime = Runtime {
        pod,
        behaviour,
        supplies,
        clock,
        admitted_at,
        ran: memory.ran,
        story,
        wake_at: deadline,
        has_run: false,
    };
    runtime.advance(&mut status, has_sandbox);
    let wake_at = runtime.wake_at;
    if runtime.has_run {
        memory.ran = Moment(Some(clock.now));
    }
    status.conditions =
        conditions::of(pod, &status, &Surroundings { has_sandbox, is_node_ready: node.is_ready() }, clock.now);
    status.conditions.set_passing(resize::PENDING, pending_resize);
    resize::report(pod, &mut status);
    identity::assign(&pod.metadata.uid, &mut status);
    (status, wake_at)
}

/// Gives the Pod its address, or complains of what stands in the way.
fn make_sandbox(
    Scene { pod, behaviour, supplies, .. }: Scene,
    status: &mut Status,
    ledger: &mut Ledger,
    story: &mut Story,
) {
    let assumptions = match supplies.for_volumes(pod) {
        Ok(assumptions) => assumptions,
        Err((need, lack)) => {
            let message = format!("MountVolume.SetUp failed for volume \"{}\" : {}", need.volume, lack.message);
            story.complain("FailedMount", message);
            return story.waits(Waiting::Lacks(lack.into()));
        }
    };
    if let Some(defect) = pod.sandbox_defect() {
        story.complain("FailedCreatePodSandBox", format!("Failed to create pod sandbox: {}", defect.message));
        return story.waits(Waiting::Defect(defect.into()));
    }
    let address = match &behaviour.sandbox_error {
        Some(error) => Err(error.as_str()),
        None if pod.spec.has_host_network => Ok(status.host_ip.clone()),
        None => {
            ledger.grant_address(&pod.node).map(|address| address.to_string().into()).ok_or("no IP addresses are left")
        }
    };
    match address {
        Ok(address) => {
            status.pod_ip = address;
            story.assumed(assumptions);
        }
        Err(error) => {
            story.complain("FailedCreatePodSandBox", format!("Failed to create pod sandbox: {error}"));
            story.waits(Waiting::Sandbox { message: error.to_owned() });
        }
    }
}

fn fail(scene: Scene, Refusal { reason, message }: Refusal, preamble: &str, story: &mut Story) -> Status {
    let status = Status {
        reason: Some(reason.as_str().into()),
        message: Some(format!("{preamble}{message}").into()),
        ..ended(scene, TERMINATED)
    };
    story.news.push(story.warning(&reason, message));
    story.stopping();
    status
}

/// The status of a Pod whose node has ended it.
fn ended(Scene { pod, clock, .. }: Scene, exit_code: i32) -> Status {
    let mut status = Status {
        observed_generation: pod.metadata.generation,
        phase: Phase::Failed,
        start_time: pod.status.start_time.or(Some(clock.now)),
        ..pod.status.clone()
    };
    if !status.container_statuses.is_empty() {
        status.containers_mut().for_each(|container| container.end(exit_code, clock.now));
        identity::assign(&pod.metadata.uid, &mut status);
        status.conditions =
            conditions::of(pod, &status, &Surroundings { has_sandbox: false, is_node_ready: true }, clock.now);
    }
    status
}

fn stop(scene: Scene, deadline: Time, memory: &mut Memory) -> Plan {
    let Scene { pod, behaviour, clock, .. } = scene;
    let grace = pod.metadata.deletion_grace_period_seconds.unwrap_or(0).max(0);
    let removal = (grace > 0).then(|| Write::delete_now(&Kind::POD, &pod.metadata));
    if pod.status.is_finished() {
        return removal.into();
    }
    let mut story = Story::new(pod);
    if memory.told_to_stop.0.is_none() {
        memory.told_to_stop = Moment(Some(clock.now));
        story.stopping();
    }
    let delay = behaviour.stop_delay.min(seconds(grace));
    let stops_at = clock.deadline(memory.told_to_stop.refine(deadline.plus_seconds(-grace)), delay);
    if !delay.is_zero() && !clock.has_reached(stops_at) {
        return Plan::from(story.news).wake_at(stops_at);
    }
    // Only a finalizer keeps the Pod long enough for anyone to read how it ended.
    let exit_code = if behaviour.stop_delay < seconds(grace) { TERMINATED } else { KILLED };
    let last_status = (!pod.metadata.finalizers.is_empty()).then(|| write_status(pod, &ended(scene, exit_code)));
    Plan::from(story.news).and(last_status).and(removal.map(Write::after_previous))
}

fn write_status(pod: &Pod, status: &Status) -> Write {
    Write::merge(&Kind::POD, &pod.metadata, &status.as_patch()).on("status").if_unchanged(&pod.metadata)
}
