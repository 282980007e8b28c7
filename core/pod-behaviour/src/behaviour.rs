//! The effects that an annotation or a rule can have on a Pod.

use std::{fmt, time::Duration};

use muster_model::{Labels, Name, Quantity, names::fits, quote, time::parse_duration};

const PREFIX: &str = "muster.sim/";
const MAX_REASON_BYTES: usize = 128;

/// The default is a Pod that runs and is ready at once, uses nothing, and stops at once.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct Behaviour {
    pub start_delay: Duration,
    pub stop_delay: Duration,
    pub is_unready: bool,
    pub run_for: Option<Duration>,
    pub exit_code: Option<u8>,
    /// The reason for which its node refuses it.
    pub reject: Option<Name>,
    pub sandbox_error: Option<Name>,
    pub cpu: Quantity,
    pub memory: Quantity,
    /// Usage that is shared among the ready Pods of one controller. It stands in for `cpu`.
    pub load_cpu: Option<Quantity>,
    pub counts_probe_delays: bool,
    /// `None` waits for what is missing unless a container could have made it.
    pub waits_for_config: Option<bool>,
    /// Patterns with commas between, as in the kubelet's flag of this name.
    pub allowed_unsafe_sysctls: Name,
    /// The annotations that were ignored.
    pub malformed: Vec<Malformed>,
}

#[derive(Clone, Debug, PartialEq)]
pub struct Malformed {
    annotation: Name,
    value: Name,
    /// `None` if no annotation has this name.
    expected: Option<&'static str>,
}

impl fmt::Display for Malformed {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "Annotation {} is ignored: ", self.annotation)?;
        match self.expected {
            Some(expected) => write!(f, "{} is not {expected}", quote(&self.value)),
            None => write!(f, "a Pod takes only {}", EFFECTS.map(|effect| effect.annotation).join(", ")),
        }
    }
}

/// One effect, with its names as an annotation and as a field of a rule.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Effect {
    annotation: &'static str,
    pub field: &'static str,
    expected: &'static str,
    /// Empty text restores the default. Text that cannot be read changes nothing, and gives `None`.
    pub apply: fn(&mut Behaviour, &str) -> Option<()>,
}

macro_rules! effect {
    ($annotation:literal, $field:literal, $target:ident, $expected:expr, $read:expr) => {
        Effect {
            annotation: $annotation,
            field: $field,
            expected: $expected,
            apply: |behaviour, text| {
                behaviour.$target = if text.is_empty() { Default::default() } else { $read(text)?.into() };
                Some(())
            },
        }
    };
}

const DURATION: &str = "a duration such as 500ms, 30s or 1h30m";
const FLAG: &str = "\"true\" or \"false\"";
const AMOUNT: &str = "a quantity such as 250m or 64Mi";

pub(crate) const EFFECTS: [Effect; 13] = [
    effect!("start-delay", "startDelay", start_delay, DURATION, parse_duration),
    effect!("stop-delay", "stopDelay", stop_delay, DURATION, parse_duration),
    effect!("ready", "ready", is_unready, FLAG, |text| flag(text).map(|is_ready| !is_ready)),
    effect!("run-for", "runFor", run_for, DURATION, parse_duration),
    effect!("exit-code", "exitCode", exit_code, "a number from 0 to 255", |text: &str| text.parse::<u8>().ok()),
    effect!("reject", "reject", reject, "a reason of at most 128 bytes, such as Evicted", reason),
    effect!("sandbox-error", "sandboxError", sandbox_error, "text", |text| Some(Name::new(text))),
    effect!("cpu", "cpu", cpu, AMOUNT, amount),
    effect!("memory", "memory", memory, AMOUNT, amount),
    effect!("load-cpu", "loadCpu", load_cpu, AMOUNT, amount),
    effect!("probe-delays", "probeDelays", counts_probe_delays, FLAG, flag),
    effect!("wait-for-config", "waitForConfig", waits_for_config, FLAG, flag),
    effect!("allowed-unsafe-sysctls", "allowedUnsafeSysctls", allowed_unsafe_sysctls, "text", |text| Some(Name::new(
        text
    ))),
];

fn flag(text: &str) -> Option<bool> {
    text.parse().ok()
}

fn reason(text: &str) -> Option<Name> {
    (text.len() <= MAX_REASON_BYTES).then(|| text.into())
}

fn amount(text: &str) -> Option<Quantity> {
    text.parse().ok().filter(|amount| *amount >= Quantity::ZERO)
}

impl Behaviour {
    pub fn allows_sysctl(&self, name: &str) -> bool {
        self.allowed_unsafe_sysctls.split(',').any(|pattern| fits(pattern.trim(), name))
    }

    /// This behaviour, overruled by a Pod's annotations.
    #[must_use]
    pub fn annotated(mut self, annotations: &Labels) -> Self {
        for (key, value) in annotations.iter() {
            let Some(name) = key.strip_prefix(PREFIX) else { continue };
            let effect = EFFECTS.iter().find(|effect| effect.annotation == name);
            if effect.and_then(|effect| (effect.apply)(&mut self, value)).is_none() {
                let expected = effect.map(|effect| effect.expected);
                self.malformed.push(Malformed { annotation: key.clone(), value: value.clone(), expected });
            } else if name == "cpu" {
                // A rule's shared load would hide it. The Pod's own `load-cpu` sorts later, and so still holds.
                self.load_cpu = None;
            }
        }
        self
    }
}
