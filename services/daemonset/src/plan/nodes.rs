//! What each node needs, and which of the old Pods may give way now.

use muster_controller::{Clock, Event, Plan};
use muster_model::Name;
use muster_workload::{Owner, Phase, Pod, Streaks};

use super::hash_of;
use crate::{
    template::Fit,
    view::{DaemonSet, Pace},
};

pub struct Slot<'a> {
    pub node: &'a Name,
    /// `None` if no Pod may be there.
    pub fit: Option<Fit>,
    /// Oldest first, with those that are terminating.
    pub pods: Vec<&'a Pod>,
}

#[derive(Default)]
pub struct Work<'a> {
    pub create_on: Vec<&'a Name>,
    pub delete: Vec<&'a Pod>,
    /// Events and waits.
    pub plan: Plan,
    /// Nodes that use up the pace's allowance: without an available Pod, or with two Pods.
    in_flux: usize,
    /// Nodes with nothing but an available old Pod.
    due: Vec<(&'a Slot<'a>, &'a Pod)>,
}

impl<'a> Work<'a> {
    pub fn on(set: &DaemonSet, slots: &'a [Slot], hash: &str, pace: Pace, streaks: &Streaks, clock: Clock) -> Self {
        let mut work = Self::default();
        let is_available = |pod: &Pod| pod.is_available(set.spec.min_ready_seconds, clock);
        let mut running = Vec::new();
        for slot in slots {
            running.clear();
            for pod in slot.pods.iter().copied().filter(|pod| !pod.metadata.is_deleting()) {
                match slot.fit {
                    None => work.delete.push(pod),
                    Some(_) if pod.is_finished() => work.clear_away(set, slot, pod, streaks, clock),
                    Some(_) => running.push(pod),
                }
            }
            match pace {
                _ if slot.fit.is_none() => {}
                Pace::CreateFirst(_) => work.surge(slot, &running, hash, is_available),
                _ => work.replace(
                    slot,
                    &running,
                    |pod| pace == Pace::OnDelete || hash_of(pod) == Some(hash),
                    is_available,
                ),
            }
        }
        match pace {
            Pace::OnDelete => {}
            Pace::DeleteFirst(most) => {
                work.delete.extend(work.due.iter().take(most.saturating_sub(work.in_flux)).map(|(_, old)| *old));
            }
            Pace::CreateFirst(most) => {
                let (wanted, unwanted): (Vec<_>, Vec<_>) = work.due.iter().partition(|(slot, _)| slot.is_wanted());
                work.create_on.extend(wanted.iter().take(most.saturating_sub(work.in_flux)).map(|(slot, _)| slot.node));
                // An old Pod that can have no successor goes once the set has available Pods to spare.
                let is_served = |slot: &&Slot| slot.pods.iter().any(|pod| pod.is_active() && is_available(pod));
                let spare = (slots.iter().filter(is_served).count())
                    .saturating_sub(slots.iter().filter(|slot| slot.is_wanted()).count());
                work.delete.extend(unwanted.iter().take(spare).map(|(_, old)| *old));
            }
        }
        work
    }

    /// Without surge a node never has two Pods: the next waits until the last is gone.
    fn replace(
        &mut self,
        slot: &'a Slot,
        running: &[&'a Pod],
        is_current: impl Fn(&Pod) -> bool,
        is_available: impl Fn(&Pod) -> bool,
    ) {
        self.create_on.extend((slot.is_wanted() && slot.pods.is_empty()).then_some(slot.node));
        self.delete.extend(running.iter().skip(1));
        match *running {
            [] => self.in_flux += usize::from(slot.is_wanted() || !slot.pods.is_empty()),
            [pod] if is_available(pod) => self.due.extend((!is_current(pod)).then_some((slot, pod))),
            [pod] => {
                self.in_flux += 1;
                self.delete.extend((!is_current(pod)).then_some(pod));
            }
            _ => self.in_flux += 1,
        }
    }

    /// With surge a node may have one old Pod and one new.
    fn surge(&mut self, slot: &'a Slot, running: &[&'a Pod], hash: &str, is_available: impl Fn(&Pod) -> bool) {
        let mut old = None;
        let mut new = None;
        for pod in running.iter().copied() {
            match if hash_of(pod) == Some(hash) { &mut new } else { &mut old } {
                Some(_) => self.delete.push(pod),
                oldest => *oldest = Some(pod),
            }
        }
        match (old, new) {
            (None, Some(_)) => {}
            (Some(old), Some(new)) if is_available(new) || !old.is_ready() => self.delete.push(old),
            (Some(_), Some(_)) => self.in_flux += 1,
            // A new Pod that failed holds its place until its back-off has passed.
            (old, None) if slot.pods.iter().any(|pod| pod.is_finished()) => self.in_flux += usize::from(old.is_some()),
            (Some(old), None) if is_available(old) => self.due.push((slot, old)),
            (_, None) => self.create_on.extend(slot.is_wanted().then_some(slot.node)),
        }
    }

    fn clear_away(&mut self, set: &DaemonSet, slot: &Slot, pod: &'a Pod, streaks: &Streaks, clock: Clock) {
        let kind = &DaemonSet::KIND;
        let meta = &set.metadata;
        let found = format!("daemon pod {}/{} on node {}", meta.namespace, pod.metadata.name, slot.node);
        let step = streaks.get(slot.node).and_then(|streak| streak.hold(clock)).unwrap_or_else(|| {
            self.delete.push(pod);
            Plan::from(match pod.phase {
                Phase::Failed => {
                    Event::warning(kind, meta, "FailedDaemonPod", format!("Found failed {found}, will try to kill it"))
                }
                _ => Event::normal(
                    kind,
                    meta,
                    "SucceededDaemonPod",
                    format!("Found succeeded {found}, will try to delete it"),
                ),
            })
        });
        self.plan = std::mem::take(&mut self.plan).and(step);
    }
}

impl Slot<'_> {
    pub fn is_wanted(&self) -> bool {
        self.fit == Some(Fit::Wanted)
    }
}
