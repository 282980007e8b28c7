//! The answer of `why`.

use std::fmt;

use serde::Serialize;

use crate::Target;

#[derive(Clone, Debug, PartialEq, Serialize)]
pub struct Explanation {
    pub object: Target,
    /// Whether it is settled and healthy, in which case there is no `cause`.
    pub healthy: bool,
    /// From the object down to where the cause shows.
    pub chain: Vec<Step>,
    pub cause: Option<Cause>,
    /// What else is wrong, or for a healthy object, worth knowing.
    pub others: Vec<Cause>,
}

#[derive(Clone, Debug, PartialEq, Serialize)]
pub struct Step {
    pub object: Target,
    pub state: String,
    /// How many more of its owner's dependents are in this state.
    pub like: usize,
}

#[derive(Clone, Debug, PartialEq, Serialize)]
pub struct Cause {
    pub kind: CauseKind,
    /// The object at fault, which may be one that is missing.
    pub object: Target,
    pub message: String,
    pub fix: String,
}

/// Scripts match on these names.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Serialize)]
pub enum CauseKind {
    ImagePull,
    CrashLoop,
    Unready,
    PodFailed,
    Sandbox,
    MissingConfiguration,
    /// A mistake in a Pod's spec that shows only on a node, such as a probe on a port that does not exist.
    PodDefect,
    Unschedulable,
    SchedulingGated,
    UnboundClaim,
    Quota,
    LimitRange,
    MissingServiceAccount,
    MissingPriorityClass,
    MissingRuntimeClass,
    /// A Pod's own overhead or node selector differs from its RuntimeClass's.
    RuntimeClassConflict,
    /// A Pod names a Secret that its ServiceAccount does not allow.
    SecretNotMountable,
    PodSecurity,
    /// A ValidatingAdmissionPolicy denies a controller's write.
    PolicyDenied,
    WebhookDenied,
    /// A call to a webhook failed, and its policy is to refuse.
    WebhookUnreachable,
    /// The store refuses a controller's write for another reason.
    Refused,
    Paused,
    Suspended,
    ProgressDeadline,
    JobFailed,
    DeadNode,
    Cordoned,
    Finalizer,
    DisruptionBudget,
    OverlappingSelectors,
    AutoscalerCannotScale,
    AutoscalerOnReplicaSet,
    NoEndpoints,
    /// A Service names a port that its Pods lack, or another object names one that the Service lacks.
    UnknownPort,
    MissingService,
    MissingRole,
    /// A disruption budget selects nothing.
    EmptyBudget,
    /// Only a running container could tell, and Muster took it that all is well. It is never more than a note.
    Assumed,
    /// A Pod that is gone.
    Deleted,
    /// Nothing is at fault, and the object is on its way.
    InProgress,
}

/// Text from an object must not pass for a line of the answer.
pub(crate) fn one_line(text: &str) -> String {
    text.replace('\n', " ")
}

impl fmt::Display for Cause {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&one_line(&format!("{}: {}", self.object, self.message)))
    }
}

impl fmt::Display for Step {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{}", self.object)?;
        if !self.state.is_empty() {
            write!(f, ": {}", one_line(&self.state))?;
        }
        if self.like > 0 {
            write!(f, " (and {} more like it)", self.like)?;
        }
        Ok(())
    }
}

impl fmt::Display for Explanation {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let verdict = match self.cause.as_ref().map(|cause| cause.kind) {
            None => "is healthy",
            Some(CauseKind::Deleted) => "is gone",
            Some(CauseKind::InProgress) => "has not settled",
            Some(_) => "is in trouble",
        };
        write!(f, "{} {verdict}", self.object)?;
        if let Some(own) = self.chain.first().filter(|own| !own.state.is_empty()) {
            write!(f, ": {}", one_line(&own.state))?;
        }
        for (depth, step) in self.chain.iter().skip(1).enumerate() {
            write!(f, "\n{}└─ {step}", "   ".repeat(depth))?;
        }
        if let Some(cause) = &self.cause {
            write!(f, "\nCause: {cause}\nFix:   {}", one_line(&cause.fix))?;
        }
        let label = |other: &Cause| if self.healthy || other.kind == CauseKind::Assumed { "Note: " } else { "Also: " };
        self.others.iter().try_for_each(|other| write!(f, "\n{} {other}", label(other)))
    }
}
