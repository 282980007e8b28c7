//! The scheduled times that have passed.

use std::iter::successors;

use muster_model::{Time, cron::Schedule};

/// The times after `since`, up to and including `now`.
pub fn times(schedule: &Schedule, since: Time, now: Time) -> impl Iterator<Item = Time> {
    successors(schedule.next(since), |time| schedule.next(*time)).take_while(move |time| *time <= now)
}

/// The last of [`times`], without walking through all that a long outage missed.
///
/// It looks back over a span that doubles until a time is found in it. Spans are whole multiples of the first gap,
/// so that an `@every` schedule, which counts from where it is asked, keeps its beat.
pub fn latest(schedule: &Schedule, since: Time, now: Time) -> Option<Time> {
    let mut passed = times(schedule, since, now);
    let first = passed.next()?;
    let Some(second) = passed.next() else { return Some(first) };
    let gap = (second.seconds() - first.seconds()).max(1);
    let gaps = (now.seconds() - first.seconds()) / gap;
    let spans = successors(Some(1), |span| (*span < gaps).then(|| span * 2));
    let mut starts = spans.map(|span| first.plus_seconds((gaps - span).max(0) * gap));
    starts.find_map(|start| times(schedule, start, now).last())
}
