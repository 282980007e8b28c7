//! What a node would make of a Pod if it were new. `muster why` asks this of templates.
//!
//! A Pod that runs says nothing about the next one: its Secret may have been deleted since, or it may be a CronJob's and not
//! exist yet. The checks are the very ones that a starting Pod goes through, less those that depend on its node or on time.

use muster_controller::{Plan, Waiting};
use muster_pod_behaviour::Behaviour;

use super::{
    admission, obstacles,
    story::Story,
    supplies::{Assumption, Supplies},
    view::Pod,
};

/// The plan has no writes. It waits for the first thing that is wrong, and its events say what was assumed on the way.
pub fn preview(pod: &Pod, behaviour: &Behaviour, supplies: &Supplies) -> Plan {
    let mut assumptions = Vec::new();
    let waiting = check(pod, behaviour, supplies, &mut assumptions).err();
    let mut story = Story::new(pod);
    story.assumed(assumptions);
    Plan::from(story.news).and(waiting)
}

fn check(
    pod: &Pod,
    behaviour: &Behaviour,
    supplies: &Supplies,
    assumptions: &mut Vec<Assumption>,
) -> Result<(), Waiting> {
    if let Some(defect) = admission::sysctl_defect(pod, behaviour).or_else(|| pod.sandbox_defect()) {
        return Err(Waiting::Defect(defect.into()));
    }
    assumptions.extend(supplies.for_volumes(pod).map_err(|(_, lack)| Waiting::Lacks(lack.into()))?);
    let containers = &pod.spec.containers;
    for container in containers {
        assumptions.extend(obstacles::check(pod, container, supplies).map_err(|it| it.into_waiting(container))?);
    }
    let probe = containers.iter().flat_map(|container| container.probe_defects()).next();
    probe.map_or(Ok(()), |(_, defect)| Err(Waiting::Defect(defect.into())))
}
