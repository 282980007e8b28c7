//! The runs that a check makes, in an order that lets a budget cut them off anywhere.

use std::collections::{BTreeMap, BTreeSet};

use muster_gateway::Fault;

use crate::{
    Config, Scenario,
    baseline::Baseline,
    ignore::is_chatter,
    record::Request,
    run::{Run, deletable_namespaces},
    scenario::{Phase, WritePoint},
};

/// The scenarios of the chosen checks. Any first part of them is an even sample of each check's.
pub fn plan(config: &Config, baseline: &Baseline) -> Vec<Scenario> {
    let mut all = vec![Scenario::Restart];
    if !deletable_namespaces(config).is_empty() {
        all.push(Scenario::DeleteNamespace);
    }
    if config.steps.len() > 1 {
        all.push(Scenario::Path);
    }
    for (point, is_conditional) in write_points(config, baseline) {
        let conflict = is_conditional.then_some(Fault::Conflict);
        let faults = [Fault::HoldReply, Fault::Refuse, Fault::LoseReply].into_iter().chain(conflict);
        all.extend(faults.map(|fault| Scenario::Write(point.clone(), fault)));
    }
    all.extend(eventful_watches(baseline).into_iter().map(|resource| Scenario::Lag { resource }));
    if baseline.has_watches() {
        all.extend((0..config.steps.len()).map(Phase::Step).chain([Phase::Deletion]).map(Scenario::Relist));
    }
    all.retain(|scenario| config.has(scenario.check()) && scenario.phase().is_none_or(|phase| baseline.covers(phase)));
    spread(all)
}

/// Each write that most clean runs made, in the order of the first, and whether it can meet a conflict.
fn write_points(config: &Config, baseline: &Baseline) -> Vec<(WritePoint, bool)> {
    let in_all_runs = |part: fn(&Request) -> &String| {
        let of_run =
            |run: &Run| run.recording.effective_writes().map(|write| part(write).clone()).collect::<BTreeSet<_>>();
        baseline.runs.iter().map(|run| of_run(run)).reduce(|all, next| &all & &next).unwrap_or_default()
    };
    let namespaces = in_all_runs(|write| &write.action.namespace);
    let names = in_all_runs(|write| &write.action.name);
    let user = config.identity().user().name;

    let mut points = Vec::new();
    let mut runs_with = BTreeMap::<WritePoint, usize>::new();
    for run in &baseline.runs {
        // A rule counts every write that changes something, so one that is ignored counts here too.
        let is_counted = |request: &&Request| request.written.is_some() && request.user.as_deref() == Some(&user);
        let counted: Vec<_> = run.recording.requests.values().filter(is_counted).collect();
        for write in run.recording.effective_writes().filter(is_counted) {
            let mut point = WritePoint {
                phase: write.phase,
                verb: write.action.verb.clone(),
                resource: write.resource.clone(),
                namespace: namespaces.get(&write.action.namespace).cloned().unwrap_or_default(),
                name: names.get(&write.action.name).cloned().unwrap_or_default(),
                nth: 0,
            };
            let nth = counted.iter().filter(|other| other.at <= write.at && matches(&point, other)).count();
            point.nth = nth.try_into().unwrap_or(u32::MAX);
            let count = runs_with.entry(point.clone()).or_default();
            *count += 1;
            if *count == 1 {
                points.push((point, write.is_conditional && !write.action.name.is_empty()));
            }
        }
    }
    points.retain(|(point, _)| runs_with.get(point).is_some_and(|count| count * 2 > baseline.runs.len()));
    points.sort_by_key(|(point, _)| point.phase);
    points
}

fn matches(point: &WritePoint, write: &Request) -> bool {
    let allows = |wanted: &String, given: &String| wanted.is_empty() || wanted == given;
    point.phase == write.phase
        && point.verb == write.action.verb
        && point.resource == write.resource
        && allows(&point.namespace, &write.action.namespace)
        && allows(&point.name, &write.action.name)
}

/// The watched resources that had events after the start. To delay any other would change nothing.
fn eventful_watches(baseline: &Baseline) -> BTreeSet<String> {
    let deliveries = baseline.runs.iter().flat_map(|run| &run.recording.deliveries);
    let eventful = deliveries.filter(|delivery| delivery.phase != Phase::Start && !is_chatter(&delivery.resource));
    eventful.map(|delivery| delivery.resource.clone()).collect()
}

/// Orders each sort of scenario by halving: the first, the middle, the quarters, and so on. The sorts are then mixed in
/// proportion to their sizes.
///
/// With four crashes and two lags, that gives crash 1, lag 1, crash 3, crash 2, lag 2, crash 4.
fn spread(scenarios: Vec<Scenario>) -> Vec<Scenario> {
    let mut sorts = BTreeMap::<_, Vec<_>>::new();
    for scenario in scenarios {
        let fault = if let Scenario::Write(_, fault) = &scenario { Some(*fault) } else { None };
        sorts.entry((scenario.check(), fault)).or_default().push(scenario);
    }
    let mut ranked = Vec::new();
    for sort in sorts.into_values() {
        let size = sort.len() as f64;
        let mut numbered: Vec<_> = sort.into_iter().enumerate().collect();
        numbered.sort_by_key(|(place, _)| place.reverse_bits());
        ranked.extend(numbered.into_iter().enumerate().map(|(turn, (_, scenario))| (turn as f64 / size, scenario)));
    }
    ranked.sort_by(|(one, _), (other, _)| one.total_cmp(other));
    ranked.into_iter().map(|(_, scenario)| scenario).collect()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn any_first_part_samples_each_check_evenly() {
        let crashes = (1..=4).map(|nth| format!("crash:start:create:pods:{nth}:/"));
        let texts = crashes.chain(["lag:a".into(), "lag:b".into()]);
        let order = spread(texts.map(|text| text.parse().unwrap()).collect());
        let short = |scenario: &Scenario| scenario.to_string().replace("start:create:pods:", "").replace(":/", "");
        let order: Vec<_> = order.iter().map(short).collect();
        assert_eq!(order, ["crash:1", "lag:a", "crash:3", "crash:2", "lag:b", "crash:4"]);
    }
}
