//! Who deleted a Pod that is gone, from the Events that are left.
//!
//! Clients, the scheduler and the taint manager leave an Event for each Pod. Controllers delete in bulk and name only
//! some, and the garbage collector names none, so their part is worked out from what became of the Pod's owner.

use muster_model::{Json, Time};

use crate::{Cause, CauseKind, Explainer, Object, Target, events::Event};

const REPLACED: &str = "nothing, if that was meant";

struct Departure<'e, 'a> {
    explainer: &'e Explainer<'a>,
    pod: &'e Target,
    /// About the last Pod of that name, newest first.
    own: Vec<&'e Event>,
    /// About other objects of its namespace, newest first.
    around: Vec<&'e Event>,
}

pub fn departure(explainer: &Explainer, pod: &Target) -> Option<Cause> {
    if pod.kind != "Pod" || !pod.group.is_empty() {
        return None;
    }
    let events = explainer.events().iter().filter(|event| event.about.namespace == pod.namespace);
    let (mut own, around): (Vec<_>, Vec<_>) = events.partition(|event| event.about.kind == "Pod");
    own.retain(|event| event.about.name == pod.name);
    let last = own.first().map(|event| event.about.uid.clone());
    own.retain(|event| Some(&event.about.uid) == last.as_ref());
    let departure = Departure { explainer, pod, own, around };
    if departure.own.is_empty() && departure.naming(&["SuccessfulCreate", "SuccessfulDelete"]).is_none() {
        return None;
    }
    let (object, message, fix) = (departure.told()).or_else(|| departure.by_owner()).unwrap_or_else(|| {
        (pod.clone(), "it was deleted, and no Event that is left says by whom".into(), REPLACED.into())
    });
    Some(Cause { kind: CauseKind::Deleted, object, message, fix })
}

/// The object behind the deletion, what happened, and what to do.
type Account = (Target, String, String);

impl<'e, 'a> Departure<'e, 'a> {
    fn event(&self, reason: &str) -> Option<&'e Event> {
        self.own.iter().copied().find(|event| event.reason == reason)
    }

    fn naming(&self, reasons: &[&str]) -> Option<&'e Event> {
        self.around.iter().copied().find(|event| reasons.contains(&&*event.reason) && event.names(&self.pod.name))
    }

    fn node(&self) -> Option<Target> {
        let reporter = self.own.iter().map(|event| event.source.host.as_str()).find(|host| !host.is_empty());
        let name = reporter.or_else(|| self.event("Scheduled")?.message().rsplit(' ').next())?;
        Some(Target::new("Node", "", name))
    }

    fn told(&self) -> Option<Account> {
        let pod = self.pod;
        let snapshot = self.explainer.snapshot;
        if let Some(event) = self.event("EvictedByClient") {
            let message =
                format!("it was evicted by {} through the Eviction API{}", event.source.component, when(event));
            return Some((pod.clone(), message, "to limit evictions, add a PodDisruptionBudget".into()));
        }
        if let Some(event) = self.event("DeletedByClient") {
            return Some((
                pod.clone(),
                format!("it was deleted by the client {}{}", event.source.component, when(event)),
                REPLACED.into(),
            ));
        }
        if let Some(event) = self.event("Preempted") {
            let winner = event.message().split(' ').find_map(|word| snapshot.get(word)).map(Object::target);
            let other = winner.as_ref().map_or_else(|| "a Pod".into(), Target::to_string);
            let message =
                format!("the scheduler preempted {pod}{}, to make room for {other} of higher priority", when(event));
            return Some((
                winner.unwrap_or_else(|| pod.clone()),
                message,
                "add nodes, or raise the Pod's priority".into(),
            ));
        }
        let node = self.node()?;
        if let Some(event) = self.event("TaintManagerEviction") {
            let why = match self.event("NodeNotReady") {
                Some(_) => "the node was lost (NotReady)",
                None => "the node had a NoExecute taint",
            };
            let message =
                format!("the node controller evicted {pod}{}: {why} for longer than the Pod tolerates", when(event));
            return Some((node, message, "keep the node in service, or lengthen the Pod's toleration".into()));
        }
        // A kubelet tells of each Pod that it stops.
        let is_lost = snapshot.find(&node).is_none() && self.event("Killing").is_none();
        is_lost.then(|| {
            (node, format!("the node controller removed {pod}, because its node no longer exists"), REPLACED.into())
        })
    }

    fn by_owner(&self) -> Option<Account> {
        if let Some(event) = self.naming(&["SuccessfulDelete"]).filter(|event| self.is_of_its_end(event)) {
            return Some(self.by_controller(event, &when(event)));
        }
        // A generated name starts with the owner's.
        let is_stem =
            |event: &&Event| self.pod.name.strip_prefix(&*event.about.name).is_some_and(|rest| rest.starts_with('-'));
        let creates = self.around.iter().copied().filter(|event| event.reason == "SuccessfulCreate").filter(is_stem);
        let guess = || creates.rev().max_by_key(|event| event.about.name.len());
        let owner = &self.naming(&["SuccessfulCreate"]).or_else(guess)?.about;
        let mut deletes =
            self.around.iter().filter(|event| event.about.uid == owner.uid && event.reason == "SuccessfulDelete");
        let is_there = self.explainer.snapshot.get(&owner.uid).is_some_and(|owner| !owner.meta.is_deleting());
        match deletes.find(|event| is_there || self.stopped_at().is_some() && self.is_of_its_end(event)) {
            Some(event) => Some(self.by_controller(event, " among others")),
            None if is_there => {
                let message = format!("its controller deleted {}, as no Event names anyone else", self.pod);
                Some((owner.target(), format!("{message}: {}", self.motive(&owner.target())), REPLACED.into()))
            }
            None => {
                let above = self.resizing(&owner.target()).filter(|event| self.is_gone(event));
                let with = above.map(|event| format!(" with {}", event.about.target())).unwrap_or_default();
                let message =
                    format!("the garbage collector deleted {}, because this, its owner, was deleted{with}", self.pod);
                Some((owner.target(), message, "to keep the Pods, delete their owner with --cascade=orphan".into()))
            }
        }
    }

    fn is_gone(&self, event: &Event) -> bool {
        self.explainer.snapshot.get(&event.about.uid).is_none_or(|subject| subject.meta.is_deleting())
    }

    fn stopped_at(&self) -> Option<Time> {
        self.event("Killing")?.last_timestamp
    }

    /// Whether an owner's Event is late enough to be about this Pod's end. Timestamps have whole seconds.
    fn is_of_its_end(&self, event: &Event) -> bool {
        self.stopped_at().zip(event.last_timestamp).is_none_or(|(stopped, told)| told.plus_seconds(1) >= stopped)
    }

    fn by_controller(&self, event: &Event, detail: &str) -> Account {
        let owner = event.about.target();
        let message = format!("the {} deleted {}{detail}: {}", event.source.component, self.pod, self.motive(&owner));
        (owner, message, REPLACED.into())
    }

    /// The last Event in which a Deployment made this set smaller, or else changed it at all.
    fn resizing(&self, set: &Target) -> Option<&'e Event> {
        let all = || self.around.iter().copied().filter(|it| it.reason == "ScalingReplicaSet" && it.names(&set.name));
        all().find(|event| event.names("down")).or_else(|| all().next())
    }

    fn motive(&self, owner: &Target) -> String {
        let snapshot = self.explainer.snapshot;
        let found = snapshot.find(owner);
        match owner.kind.as_str() {
            "Job" => format!("the Job needed it no longer ({})", found.map_or("it is gone", |job| &job.state().text)),
            "DaemonSet" => "it was replaced in a rollout, had ended, or its node no longer suited it".into(),
            _ => {
                let Some(deployment) = found.and_then(|set| snapshot.controller(set)).filter(|it| it.is("Deployment"))
                else {
                    let size = found.map(|set| format!(" to {}", set.value()["spec"]["replicas"].int()));
                    return format!("{owner} was scaled down{}{}", size.unwrap_or_default(), self.by_autoscaler(found));
                };
                let old = found.and_then(crate::tree::own_revision);
                let new = crate::tree::own_revision(deployment);
                match new.filter(|_| old < new) {
                    Some(new) => format!("{} scaled it down in the rollout of revision {new}", deployment.target()),
                    None => format!("{} was scaled down{}", deployment.target(), self.by_autoscaler(Some(deployment))),
                }
            }
        }
    }

    fn by_autoscaler(&self, workload: Option<&Object>) -> String {
        let rescales =
            self.around.iter().filter(|event| event.reason == "SuccessfulRescale" && self.is_of_its_end(event));
        let mut scalers = rescales.filter_map(|event| self.explainer.snapshot.get(&event.about.uid));
        let scaler = scalers.find(|scaler| Some(super::autoscaler::target_of(scaler)) == workload.map(Object::target));
        scaler.map(|scaler| format!(" by {}", scaler.target())).unwrap_or_default()
    }
}

fn when(event: &Event) -> String {
    event.last_timestamp.map(|time| format!(" at {time}")).unwrap_or_default()
}
