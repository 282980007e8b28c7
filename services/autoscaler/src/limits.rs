//! What holds a recommendation back: stabilisation, the rate of change, and the bounds.

use std::time::Duration;

use muster_controller::{Clock, Condition};
use muster_model::time::seconds;

use crate::{
    history::History,
    view::{Policy, Rules, Spec},
};

pub const ABLE_TO_SCALE: &str = "AbleToScale";
pub const SCALING_LIMITED: &str = "ScalingLimited";
pub const TOO_MANY: &str = "TooManyReplicas";
pub const TOO_FEW: &str = "TooFewReplicas";
const DOWN_WINDOW_SECONDS: i32 = 300;

pub struct Limited {
    pub replicas: i64,
    pub conditions: [Condition; 2],
    /// Whether time alone can change the outcome.
    pub is_provisional: bool,
}

pub fn limit(spec: &Spec, current: i64, wanted: i64, history: &History, clock: Clock) -> Limited {
    let stable = stabilise(spec, current, wanted, history, clock);
    let (reason, message) = match stable.cmp(&wanted) {
        std::cmp::Ordering::Equal => ("ReadyForNewScale", "recommended size matches current size"),
        std::cmp::Ordering::Greater => (
            "ScaleDownStabilized",
            "recent recommendations were higher than current one, applying the highest recent recommendation",
        ),
        std::cmp::Ordering::Less => (
            "ScaleUpStabilized",
            "recent recommendations were lower than current one, applying the lowest recent recommendation",
        ),
    };
    let able = Condition::new(ABLE_TO_SCALE, true, clock.now).because(reason, message);

    let (floor, ceiling) = match &spec.behavior {
        None => (0, (2 * current).max(4)),
        Some(behavior) => (
            current - allowed_change(&behavior.scale_down, -1, current, history, clock),
            current + allowed_change(&behavior.scale_up, 1, current, history, clock),
        ),
    };
    let (replicas, reason, what) = if stable > ceiling && ceiling < spec.max_replicas {
        (ceiling, "ScaleUpLimit", "replica count is increasing faster than the maximum scale rate")
    } else if stable > spec.max_replicas {
        (spec.max_replicas, TOO_MANY, "replica count is more than the maximum replica count")
    } else if stable < floor && floor > spec.min_replicas {
        (floor, "ScaleDownLimit", "replica count is decreasing faster than the maximum scale rate")
    } else if stable < spec.min_replicas {
        (spec.min_replicas, TOO_FEW, "replica count is less than the minimum replica count")
    } else {
        (stable, "DesiredWithinRange", "count is within the acceptable range")
    };
    let limited =
        Condition::new(SCALING_LIMITED, replicas != stable, clock.now).because(reason, format!("the desired {what}"));

    let policies = spec.behavior.iter().flat_map(|both| both.scale_up.policies.iter().chain(&both.scale_down.policies));
    let longest_period = policies.map(|policy| seconds(policy.period_seconds)).max().unwrap_or(Duration::ZERO);
    let waits_for_period = replicas != stable && history.steps(longest_period, clock).next().is_some();
    Limited { replicas, conditions: [able, limited], is_provisional: stable != wanted || waits_for_period }
}

fn stabilise(spec: &Spec, current: i64, wanted: i64, history: &History, clock: Clock) -> i64 {
    let recent = |window: Option<i32>, default| history.recommended(seconds(window.unwrap_or(default)), clock);
    let Some(behavior) = &spec.behavior else { return recent(None, DOWN_WINDOW_SECONDS).fold(wanted, i64::max) };
    let lowest = recent(behavior.scale_up.stabilization_window_seconds, 0).fold(wanted, i64::min);
    let highest = recent(behavior.scale_down.stabilization_window_seconds, DOWN_WINDOW_SECONDS).fold(wanted, i64::max);
    current.clamp(lowest, highest)
}

/// How many Pods the policies allow to be added (`sign` is 1) or removed (-1) now.
///
/// The size is 12 after two Pods were added within the period, which so began at 10. 50% allows 15: three more.
fn allowed_change(rules: &Rules, sign: i64, current: i64, history: &History, clock: Clock) -> i64 {
    let allowed = |policy: &Policy| {
        let made: i64 = history.steps(seconds(policy.period_seconds), clock).sum();
        let whole = match policy.r#type.as_str() {
            "Pods" => policy.value,
            _ => (current - made).saturating_mul(policy.value).saturating_add(99) / 100,
        };
        (whole - sign * made).max(0)
    };
    let changes = rules.policies.iter().map(allowed);
    match rules.select_policy.as_str() {
        "Disabled" => None,
        "Min" => changes.min(),
        _ => changes.max(),
    }
    .unwrap_or(0)
}
