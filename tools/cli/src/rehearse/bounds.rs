//! `--min-available` and `--max-pods`.

use std::{fmt, str::FromStr};

use anyhow::{Context, ensure};
use muster_model::IntOrString;
use muster_proto::Resource;
use muster_rehearsal::{Id, Outcome, Workload};
use serde::Serialize;

use super::Args;

#[derive(Clone, Debug)]
pub struct Bound {
    /// A kind, as kubectl names it, and a name.
    only: Option<(String, String)>,
    limit: IntOrString,
}

#[derive(Serialize)]
pub struct Violation<'a> {
    #[serde(flatten)]
    pub workload: &'a Id,
    /// The flag, without its dashes.
    bound: &'static str,
    limit: i64,
    actual: i64,
}

impl FromStr for Bound {
    type Err = anyhow::Error;

    fn from_str(text: &str) -> anyhow::Result<Self> {
        const FORMS: &str = "expected a count, a percentage or either for one workload, such as 8, 75% or deploy/web=8";
        let (only, limit) = match text.split_once('=') {
            Some((workload, limit)) => (Some(workload.split_once('/').context(FORMS)?), limit),
            None => (None, text),
        };
        let number =
            limit.strip_suffix('%').unwrap_or(limit).parse().ok().filter(|number| *number >= 0).context(FORMS)?;
        Ok(Self {
            only: only.map(|(kind, name)| (kind.to_lowercase(), name.into())),
            limit: if limit.ends_with('%') { IntOrString::String(limit.into()) } else { IntOrString::Int(number) },
        })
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

    /// `None` for a percentage of a workload that has no number of replicas.
    fn limit_for(&self, replicas: Option<i64>) -> Option<i64> {
        replicas.or(self.limit.percent().is_none().then_some(0)).map(|replicas| self.limit.of_rounded_up(replicas))
    }
}

pub fn check<'a>(args: &Args, outcome: &'a Outcome, served: &[Resource]) -> anyhow::Result<Vec<Violation<'a>>> {
    for bound in args.min_available.iter().chain(&args.max_pods) {
        let Some((kind, name)) = &bound.only else { continue };
        let is_known = outcome.workloads.iter().any(|workload| bound.names(&workload.id, served));
        ensure!(is_known, "a bound names {kind}/{name}, which is no top-level workload of the input");
    }
    let mut violations = Vec::new();
    for Workload { id, min_available, peak_pods, is_touched, replicas_before, replicas, .. } in &outcome.workloads {
        // A bound that names a workload takes the place of the general ones.
        let limits = |bounds: &[Bound], is_covered: bool, replicas: Option<i64>| -> Vec<i64> {
            let is_named = bounds.iter().any(|bound| bound.names(id, served));
            let holds = |it: &&Bound| if is_named { it.names(id, served) } else { it.only.is_none() && is_covered };
            bounds.iter().filter(holds).filter_map(|bound| bound.limit_for(replicas)).collect()
        };
        let least =
            limits(&args.min_available, *is_touched && replicas_before.is_some(), *replicas_before.min(replicas));
        let most = limits(&args.max_pods, *is_touched, *replicas_before.max(replicas));
        let broken = [
            ("min-available", least.into_iter().max().filter(|limit| min_available < limit), *min_available),
            ("max-pods", most.into_iter().min().filter(|limit| peak_pods > limit), *peak_pods),
        ];
        let violation = |(bound, limit, actual): (_, Option<i64>, _)| {
            Some(Violation { workload: id, bound, limit: limit?, actual })
        };
        violations.extend(broken.into_iter().filter_map(violation));
    }
    Ok(violations)
}

impl fmt::Display for Violation<'_> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{} reached {}, past --{} {}", self.workload, self.actual, self.bound, self.limit)
    }
}
