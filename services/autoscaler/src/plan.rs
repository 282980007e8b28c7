//! One evaluation of an autoscaler.

use std::time::Duration;

use muster_controller::{Clock, Condition, Event, Plan, Waiting, Write};
use serde_json::json;

use crate::{
    history::History,
    limits::{ABLE_TO_SCALE, Limited, SCALING_LIMITED, TOO_FEW, TOO_MANY, limit},
    metrics::{Proposal, Sample, propose},
    targets::Scale,
    view::{AUTOSCALER, Autoscaler, Status},
};

/// The least time between two evaluations of one spec.
const PERIOD: Duration = Duration::from_secs(15);
/// The same after one that found no target or no metrics, as it does when all of a manifest is applied at once.
const PERIOD_AFTER_FAILURE: Duration = Duration::from_secs(1);
const SCALING_ACTIVE: &str = "ScalingActive";
const FIELD_MANAGER: &str = "kube-controller-manager";

pub struct Observed<'a> {
    pub scale: Scale<'a>,
    pub samples: Vec<Sample<'a>>,
    /// All the autoscalers that select any of those Pods, as `NAMESPACE/NAME`.
    pub claimants: Vec<String>,
}

pub fn plan(scaler: &Autoscaler, observed: Result<Observed, String>, history: &mut History, clock: Clock) -> Plan {
    history.advance(clock);
    let mut report = Report { scaler, status: scaler.status.clone(), warnings: Vec::new(), clock };
    let plan = match observed {
        Ok(observed) => evaluate(&observed, history, &mut report),
        Err(why) => {
            let message = format!("the HPA controller was unable to get the target's current scale: {why}");
            report.set(ABLE_TO_SCALE, false, "FailedGetScale", &message);
            report.warn("FailedGetScale", why);
            report.write().into()
        }
    };
    let has_failed = ![ABLE_TO_SCALE, SCALING_ACTIVE].iter().all(|kind| report.status.conditions.is_true(kind));
    history.quiet_until = clock.after(if has_failed { PERIOD_AFTER_FAILURE } else { PERIOD });
    let conditions = [ABLE_TO_SCALE, SCALING_ACTIVE].into_iter().filter_map(|kind| report.status.conditions.get(kind));
    let waiting = conditions.filter(|condition| !condition.is_true()).map(|Condition { reason, message, .. }| {
        Waiting::CannotScale { reason: reason.as_str().into(), message: message.as_str().into() }
    });
    plan.and(waiting.collect::<Plan>()).and(report.warnings)
}

/// The status and the warnings, as an evaluation builds them up.
struct Report<'a> {
    scaler: &'a Autoscaler,
    status: Status,
    warnings: Vec<Event>,
    clock: Clock,
}

impl Report<'_> {
    fn set(&mut self, kind: &str, holds: bool, reason: &str, message: &str) {
        self.status.conditions.set(Condition::new(kind, holds, self.clock.now).because(reason, message));
    }

    fn warn(&mut self, reason: &str, message: String) {
        self.warnings.push(Event::warning(&AUTOSCALER, &self.scaler.metadata, reason, message));
    }

    fn write(&self) -> Option<Write> {
        (self.status != self.scaler.status).then(|| Write::status(&AUTOSCALER, &self.scaler.metadata, &self.status))
    }
}

fn evaluate(observed: &Observed, history: &mut History, report: &mut Report) -> Plan {
    let Autoscaler { spec, status: before, .. } = report.scaler;
    let current = observed.scale.replicas;
    let clock = report.clock;
    // With no history the present size counts as recommended, unless a bound is known to be what set it.
    let is_at_bound =
        before.conditions.get(SCALING_LIMITED).is_some_and(|it| [TOO_FEW, TOO_MANY].contains(&&*it.reason));
    if history.is_blank() && !is_at_bound {
        history.recommend(current, clock.now);
        history.advance(clock);
    }
    report.set(
        ABLE_TO_SCALE,
        true,
        "SucceededGetScale",
        "the HPA controller was able to get the target's current scale",
    );
    (report.status.current_replicas, report.status.current_metrics) = (current, None);

    let (desired, why, is_provisional) = if current == 0 {
        let message = "scaling is disabled since the replica count of the target is zero";
        report.set(SCALING_ACTIVE, false, "ScalingDisabled", message);
        (0, String::new(), false)
    } else if current > spec.max_replicas {
        (spec.max_replicas, "Current number of replicas above Spec.MaxReplicas".into(), false)
    } else if current < spec.min_replicas {
        (spec.min_replicas, "Current number of replicas below Spec.MinReplicas".into(), false)
    } else {
        let Some(Proposal { replicas: wanted, name, .. }) = largest_proposal(observed, report) else {
            return report.write().into();
        };
        let Limited { replicas, conditions, is_provisional } = limit(spec, current, wanted, history, clock);
        history.recommend(wanted, clock.now);
        conditions.into_iter().for_each(|condition| report.status.conditions.set(condition));
        let why = if wanted > current { format!("{name} above target") } else { "All metrics below target".into() };
        (replicas, why, is_provisional)
    };
    match desired == current {
        true => {
            report.status.desired_replicas = desired;
            Plan::from(report.write()).wake_at(is_provisional.then(|| clock.after(PERIOD)))
        }
        false => rescale(&observed.scale, desired, &why, history, report),
    }
}

fn rescale(scale: &Scale, desired: i64, why: &str, history: &mut History, report: &mut Report) -> Plan {
    let meta = &report.scaler.metadata;
    let now = report.clock.now;
    let message = format!("New size: {desired}; reason: {why}");
    let write = Write::merge(scale.kind, scale.meta, &json!({"spec": {"replicas": desired}}))
        .on("scale")
        .managed_by(FIELD_MANAGER)
        .if_unchanged(scale.meta)
        .or_report(Event::warning(&AUTOSCALER, meta, "FailedRescale", format!("{message}; error: {}", Write::ERROR)))
        .reporting(Event::normal(&AUTOSCALER, meta, "SuccessfulRescale", message));
    history.note_step(desired - scale.replicas, now);

    let failure = history.refusal.as_ref().and_then(|refusal| {
        let mut status = report.status.clone();
        let message = format!("the HPA controller was unable to update the target scale: {refusal}");
        status.conditions = report.scaler.status.conditions.clone();
        status.conditions.set(Condition::new(ABLE_TO_SCALE, false, now).because("FailedUpdateScale", message));
        Report { status, warnings: Vec::new(), ..*report }.write()
    });
    let message = format!("the HPA controller was able to update the target scale to {desired}");
    report.set(ABLE_TO_SCALE, true, "SucceededRescale", &message);
    (report.status.desired_replicas, report.status.last_scale_time) = (desired, Some(now.whole_seconds()));
    Plan::from(failure).and(write).and(report.write().map(Write::after_previous))
}

/// `None` if the metrics give no answer. While any of them fails, the others can only raise the size.
fn largest_proposal(observed: &Observed, report: &mut Report) -> Option<Proposal> {
    let metrics = &report.scaler.spec.metrics;
    let current = observed.scale.replicas;
    let unusable = match (&observed.scale.selector, observed.claimants.as_slice()) {
        (Err((event, why)), _) => Some((*event, "InvalidSelector", why.clone())),
        (Ok(selector), claimants @ [_, _, ..]) => {
            let why = format!("pods by selector {selector} are controlled by multiple HPAs: [{}]", claimants.join(" "));
            Some(("AmbiguousSelector", "AmbiguousSelector", why))
        }
        _ => None,
    };
    if let Some((event, reason, why)) = unusable {
        report.set(SCALING_ACTIVE, false, reason, &why);
        report.warn(event, why.clone());
        report.warn("FailedComputeMetricsReplicas", why);
        return None;
    }

    let mut proposals = Vec::new();
    let mut failures = Vec::new();
    let mut statuses = Vec::new();
    for metric in metrics {
        match propose(metric, &observed.samples, current) {
            Ok(proposal) => {
                statuses.push(proposal.status.clone());
                proposals.push(proposal);
            }
            Err(failure) => {
                statuses.push(json!({"type": ""}));
                report.warn(&failure.reason, failure.why.clone());
                failures.push(failure);
            }
        }
    }
    report.status.current_metrics = Some(statuses);
    let largest = proposals.into_iter().rev().max_by_key(|proposal| proposal.replicas);
    if let Some(largest) = largest.filter(|largest| failures.is_empty() || largest.replicas >= current) {
        let message = format!("the HPA was able to successfully calculate a replica count from {}", largest.name);
        report.set(SCALING_ACTIVE, true, "ValidMetricFound", &message);
        return Some(largest);
    }
    let first = failures.first()?;
    let failed = failures.len();
    let all = metrics.len();
    let message = format!("the HPA was unable to compute the replica count: {}", first.why);
    report.set(SCALING_ACTIVE, false, &first.reason, &message);
    let first = format!("failed to get {} metric value: {}", first.name, first.why);
    let summary = format!("invalid metrics ({failed} invalid out of {all}), first error is: {first}");
    report.warn("FailedComputeMetricsReplicas", summary);
    None
}
