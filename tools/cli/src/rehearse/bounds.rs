//! `--min-available` and `--max-pods`.

use std::{fmt, str::FromStr};

use anyhow::{Context, ensure};
use muster_manifest::Prepared;
use muster_model::{IntOrString, Json};
use muster_proto::Resource;
use muster_rehearsal::{Id, Outcome, Workload};
use serde::Serialize;

use super::{Args, input::id_of};

#[derive(Clone, Debug)]
pub struct Bound {
    /// A kind, as kubectl names it, and a name.
    only: Option<(String, String)>,
    limit: Limit,
}

#[derive(Clone, Debug)]
enum Limit {
    Amount(IntOrString),
    /// As many as the workload's own update strategy keeps available.
    Strategy,
}

#[derive(Serialize)]
pub struct Violation {
    #[serde(flatten)]
    pub workload: Id,
    /// The flag, without its dashes.
    bound: &'static str,
    limit: i64,
    actual: i64,
}

impl FromStr for Bound {
    type Err = anyhow::Error;

    fn from_str(text: &str) -> anyhow::Result<Self> {
        const FORMS: &str = "expected a count, a percentage or the word strategy, as in 8, 75% or deploy/web=8";
        let (only, limit) = match text.split_once('=') {
            Some((workload, limit)) => (Some(workload.split_once('/').context(FORMS)?), limit),
            None => (None, text),
        };
        let number =
            || limit.strip_suffix('%').unwrap_or(limit).parse().ok().filter(|number| *number >= 0).context(FORMS);
        let limit = match limit {
            "strategy" => Limit::Strategy,
            _ if limit.ends_with('%') => Limit::Amount(IntOrString::String(format!("{}%", number()?).into())),
            _ => Limit::Amount(IntOrString::Int(number()?)),
        };
        Ok(Self { only: only.map(|(kind, name)| (kind.to_lowercase(), name.into())), limit })
    }
}

impl Bound {
    fn names(&self, workload: &Id, served: &[Resource]) -> bool {
        self.only.as_ref().is_some_and(|(kind, name)| {
            let kind = kind.split('.').next().unwrap_or(kind);
            let mut resources = served.iter().filter(|resource| resource.kind == workload.kind);
            workload.name == name
                && resources
                    .any(|it| [&it.singular, &it.plural].into_iter().chain(&it.short_names).any(|it| it == kind))
        })
    }

    /// `None` for a share of a workload that has no number of replicas.
    fn limit_for(&self, workload: &Workload, replicas: Option<i64>) -> Option<i64> {
        match &self.limit {
            Limit::Amount(IntOrString::Int(count)) => Some((*count).into()),
            Limit::Amount(percentage) => Some(percentage.of_rounded_up(replicas?)),
            Limit::Strategy => {
                let replicas = replicas?;
                // Even a strategy that may stop every Pod does so only for a while.
                let floor = i64::from(replicas > 0 && workload.replicas == Some(0));
                Some((replicas - workload.max_unavailable.of(replicas)).max(floor))
            }
        }
    }
}

pub fn check(args: &Args, outcome: &Outcome, to: &[Prepared], served: &[Resource]) -> anyhow::Result<Vec<Violation>> {
    ensure!(
        args.max_pods.iter().all(|it| matches!(it.limit, Limit::Amount(_))),
        "strategy is a bound of --min-available only"
    );
    for bound in args.min_available.iter().chain(&args.max_pods) {
        let Some((kind, name)) = &bound.only else { continue };
        let mut known = outcome.workloads.iter().map(|workload| workload.id.clone()).chain(to.iter().map(id_of));
        ensure!(
            known.any(|id| bound.names(&id, served)),
            "a bound names {kind}/{name}, which is no top-level workload of the input"
        );
    }
    let mut violations = Vec::new();
    for workload in &outcome.workloads {
        let Workload { id, min_available, peak_pods, is_touched, replicas_before, replicas, .. } = workload;
        // A bound that names a workload takes the place of the general ones.
        let limits = |bounds: &[Bound], is_covered: bool, replicas: Option<i64>| -> Vec<i64> {
            let is_named = bounds.iter().any(|bound| bound.names(id, served));
            let holds = |it: &&Bound| if is_named { it.names(id, served) } else { it.only.is_none() && is_covered };
            bounds.iter().filter(holds).filter_map(|bound| bound.limit_for(workload, replicas)).collect()
        };
        let base = replicas_before.map(|before| asked_replicas(id, to).map_or(before, |asked| asked.min(before)));
        let least = limits(&args.min_available, *is_touched && replicas_before.is_some(), base).into_iter().max();
        // The change is not to blame for the Pods that a workload lacked before it.
        let least = least.map(|least| least.min(workload.available_while_unsettled.unwrap_or(least)));
        if let Some(limit) = least.filter(|limit| min_available < limit) {
            violations.push(Violation { workload: id.clone(), bound: "min-available", limit, actual: *min_available });
        }
        let most = limits(&args.max_pods, *is_touched, *replicas_before.max(replicas)).into_iter().min();
        if let Some(limit) = most.filter(|limit| peak_pods > limit) {
            violations.push(Violation { workload: id.clone(), bound: "max-pods", limit, actual: *peak_pods });
        }
    }
    Ok(violations)
}

/// The most replicas that the change itself sets for a workload, in its manifest or in its autoscaler's.
fn asked_replicas(workload: &Id, to: &[Prepared]) -> Option<i64> {
    let asked = |object: &Prepared| {
        let spec = &object.manifest.object["spec"];
        let target = &spec["scaleTargetRef"];
        if Id::new(target["kind"].str(), object.manifest.namespace(), target["name"].str()) == *workload {
            return spec["maxReplicas"].as_i64();
        }
        spec["replicas"].as_i64().filter(|_| id_of(object) == *workload)
    };
    to.iter().filter_map(asked).min()
}

impl Violation {
    pub fn fix(&self) -> String {
        let Self { workload: Id { kind, name, .. }, bound, actual, .. } = self;
        format!("if that is meant, allow it with --{bound} {}/{name}={actual}", kind.to_lowercase())
    }
}

impl fmt::Display for Violation {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{} reached {}, past --{} {}", self.workload, self.actual, self.bound, self.limit)
    }
}
