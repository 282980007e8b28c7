//! Turns events into Event objects as Kubernetes' recorder does: repeats are counted, and floods are thinned.
//!
//! Events are only reports. So the backlog and the memory of earlier events are both bounded, and under load the recorder
//! drops events and does not delay the writes that they tell of.

use std::{
    borrow::Cow,
    collections::{BTreeMap, VecDeque},
    time::Duration,
};

use muster_model::{Name, Time, Uid, names::MAX_SUBDOMAIN_LENGTH};
use muster_proto::{Encoding, UpdateRequest, write::Request};
use rustc_hash::FxHashMap;
use serde::Serialize;

use crate::{Culprit, Event};

/// Events that wait for room in a batch. Past this many of a type, the oldest are dropped.
const MAX_BACKLOG: usize = 1000;
/// A controller writes one Normal event for each `PACE`, and may run this far ahead of that. Faster than this,
/// they would only push each other out of the store.
const PACE: Duration = Duration::from_millis(2);
const CREDIT_SECONDS: i64 = 2;
/// How long Normal events wait to join a batch of other writes. A batch of their own would delay the next round.
const LINGER: Duration = Duration::from_millis(10);
/// An object gets this many events of a type, and then one for each `REFILL`.
const BURST: u32 = 25;
const REFILL: Duration = Duration::from_secs(300);
/// This many messages with one reason are combined into one Event, until `SIMILAR_WINDOW` passes without any.
const SIMILAR: usize = 10;
const SIMILAR_WINDOW: Duration = Duration::from_secs(600);
/// The older of two generations is forgotten when the recent one has this many objects, or this many series.
const REMEMBERED_OBJECTS: usize = 2048;
const REMEMBERED_SERIES: usize = 8192;
const MAX_MESSAGE_BYTES: usize = 8 << 10;

pub(crate) struct Recorder {
    component: &'static str,
    warnings: VecDeque<(Event, Time)>,
    normal: VecDeque<(Event, Time)>,
    recent: FxHashMap<(Uid, bool), History>,
    recent_series: usize,
    older: FxHashMap<(Uid, bool), History>,
    last_serial: i64,
    last_recorded: Time,
    paid_until: Time,
}

/// The events of one type about one object.
struct History {
    /// When its allowance is whole again.
    refilled_at: Time,
    series: Vec<Series>,
}

/// One Event object.
struct Series {
    reason: Name,
    field_path: Name,
    /// `None` for the one that combines similar messages.
    message: Option<Cow<'static, str>>,
    serial: i64,
    count: u32,
    first: Time,
    last: Time,
}

impl Recorder {
    pub fn new(component: &'static str) -> Self {
        let (warnings, normal, recent, recent_series, older) = Default::default();
        let (last_serial, last_recorded, paid_until) = Default::default();
        Self { component, warnings, normal, recent, recent_series, older, last_serial, last_recorded, paid_until }
    }

    pub fn record(&mut self, mut event: Event, now: Time) {
        if event.message.len() > MAX_MESSAGE_BYTES {
            event.message =
                format!("{}...", &event.message[..event.message.floor_char_boundary(MAX_MESSAGE_BYTES)]).into();
        }
        let backlog = if event.is_warning { &mut self.warnings } else { &mut self.normal };
        if backlog.len() == MAX_BACKLOG {
            backlog.pop_front();
        }
        // No two share a moment, so that the two backlogs merge in the order of recording.
        self.last_recorded = now.max(self.last_recorded + Duration::from_micros(1));
        backlog.push_back((event, self.last_recorded));
    }

    /// Whether there are events that should get a batch of their own.
    pub fn is_due(&self, now: Time) -> bool {
        !self.warnings.is_empty() || self.next_due().is_some_and(|due| due <= now)
    }

    /// Up to `most` writes, in the order in which things happened. Normal events come only if `has_room`.
    pub fn take(&mut self, most: usize, has_room: bool, now: Time) -> Vec<muster_proto::Write> {
        let takes_normal = has_room && self.affordable_at() <= now;
        let mut writes = Vec::new();
        while writes.len() < most {
            let next = match (self.warnings.front(), self.normal.front().filter(|_| takes_normal)) {
                (Some((_, warned)), Some((_, told))) if told <= warned => self.normal.pop_front(),
                (None, Some(_)) => self.normal.pop_front(),
                _ => self.warnings.pop_front(),
            };
            let Some((event, time)) = next else { break };
            let Some(json) = self.correlate(&event, time) else { continue };
            if !event.is_warning {
                self.paid_until = self.paid_until.max(now) + PACE;
            }
            // An update also creates, so a repeat brings back an Event that has expired.
            let update = UpdateRequest {
                resource: "events".into(),
                json: json.into(),
                encoding: Encoding::None.into(),
                ..Default::default()
            };
            writes.push(muster_proto::Write { request: Some(Request::Update(update)), after_previous: false });
        }
        writes
    }

    /// When the Normal events that wait get a batch of their own.
    pub fn next_due(&self) -> Option<Time> {
        self.normal.front().map(|&(_, recorded)| self.affordable_at().max(recorded + LINGER))
    }

    fn affordable_at(&self) -> Time {
        self.paid_until.plus_seconds(-CREDIT_SECONDS)
    }

    /// The Event object to write, unless the object has had too many.
    fn correlate(&mut self, event: &Event, now: Time) -> Option<Vec<u8>> {
        if self.recent.len() >= REMEMBERED_OBJECTS || self.recent_series >= REMEMBERED_SERIES {
            (self.older, self.recent_series) = (std::mem::take(&mut self.recent), 0);
        }
        let key = (event.uid.clone(), event.is_warning);
        let history = self.recent.entry(key).or_insert_with_key(|key| {
            let history = self.older.remove(key).unwrap_or(History { refilled_at: now, series: Vec::new() });
            self.recent_series += history.series.len();
            history
        });
        self.last_serial = now.micros().saturating_mul(1000).max(self.last_serial.saturating_add(1));
        let is_allowed = history.refilled_at.since(now) <= REFILL * (BURST - 1);
        if is_allowed {
            history.refilled_at = history.refilled_at.max(now) + REFILL;
        }
        let known = history.series.len();
        let series = history.count(event, self.last_serial, now);
        let json = is_allowed.then(|| encode(event, series, event.component.unwrap_or(self.component)));
        self.recent_series += history.series.len() - known;
        json
    }
}

impl History {
    fn count(&mut self, event: &Event, serial: i64, now: Time) -> &Series {
        let is_similar = |series: &&Series| series.reason == event.reason && now.since(series.last) < SIMILAR_WINDOW;
        let is_same = |series: &Series| {
            series.reason == event.reason
                && series.field_path == event.field_path
                && series.message.as_ref() == Some(&event.message)
        };
        let is_combined =
            !self.series.iter().any(is_same) && self.series.iter().filter(is_similar).count() >= SIMILAR - 1;
        let found = self.series.iter().position(|series| match is_combined {
            true => series.reason == event.reason && series.message.is_none(),
            false => is_same(series),
        });
        let position = found.unwrap_or_else(|| {
            if self.series.len() == 2 * BURST as usize {
                self.series.remove(0);
            }
            self.series.push(Series {
                reason: event.reason.clone(),
                field_path: event.field_path.clone(),
                message: (!is_combined).then(|| event.message.clone()),
                serial,
                count: 0,
                first: now,
                last: now,
            });
            self.series.len() - 1
        });
        let series = &mut self.series[position];
        (series.count, series.last) = (series.count.saturating_add(1), now);
        series
    }
}

fn encode(event: &Event, series: &Series, component: &str) -> Vec<u8> {
    #[derive(Serialize)]
    #[serde(rename_all = "camelCase")]
    struct Object<'a> {
        kind: &'a str,
        api_version: &'a str,
        metadata: Metadata<'a>,
        involved_object: Reference<'a>,
        reason: &'a str,
        message: &'a str,
        source: Reporter<'a>,
        first_timestamp: Time,
        last_timestamp: Time,
        count: u32,
        r#type: &'a str,
        reporting_component: &'a str,
        reporting_instance: &'a str,
    }
    #[derive(Serialize)]
    struct Metadata<'a> {
        name: String,
        namespace: &'a str,
        #[serde(skip_serializing_if = "BTreeMap::is_empty")]
        annotations: BTreeMap<&'a str, String>,
    }
    #[derive(Serialize)]
    #[serde(rename_all = "camelCase")]
    struct Reference<'a> {
        kind: &'a str,
        namespace: &'a str,
        name: &'a str,
        uid: &'a str,
        api_version: &'a str,
        resource_version: String,
        field_path: &'a str,
    }
    #[derive(Serialize)]
    struct Reporter<'a> {
        component: &'a str,
        host: &'a str,
    }

    let stem = &event.name[..event.name.floor_char_boundary(MAX_SUBDOMAIN_LENGTH - ".0123456789abcdef".len())];
    let message = match series.message {
        Some(_) => Cow::Borrowed(&*event.message),
        None => format!("(combined from similar events): {}", event.message).into(),
    };
    let culprit = event.culprit.as_ref().and_then(|culprit| serde_json::to_string(culprit).ok());
    let object = Object {
        kind: "Event",
        api_version: "v1",
        metadata: Metadata {
            name: format!("{}.{:x}", stem.trim_end_matches(['-', '.']), series.serial),
            namespace: if event.namespace.is_empty() { "default" } else { &event.namespace },
            annotations: culprit.map(|json| (Culprit::ANNOTATION, json)).into_iter().collect(),
        },
        involved_object: Reference {
            kind: &event.kind.name,
            namespace: &event.namespace,
            name: &event.name,
            uid: &event.uid,
            api_version: &event.kind.api_version,
            resource_version: event.revision.to_string(),
            field_path: &event.field_path,
        },
        reason: &event.reason,
        message: &message,
        source: Reporter { component, host: &event.host },
        first_timestamp: series.first,
        last_timestamp: series.last,
        count: series.count,
        r#type: if event.is_warning { "Warning" } else { "Normal" },
        reporting_component: component,
        reporting_instance: &event.host,
    };
    serde_json::to_vec(&object).unwrap_or_default()
}

#[cfg(test)]
mod tests {
    use muster_model::Meta;
    use serde_json::Value;

    use super::*;
    use crate::Kind;

    fn record(recorder: &mut Recorder, message: &str, second: i64) -> Option<Value> {
        let about = Meta { name: "web".into(), uid: "1".into(), ..Meta::default() };
        recorder.record(Event::normal(&Kind::POD, &about, "Did", message.to_owned()), Time::from_seconds(second));
        let Request::Update(update) = recorder.take(1, true, Time::from_seconds(second)).pop()?.request? else {
            return None;
        };
        serde_json::from_slice(&update.json).ok()
    }

    #[test]
    fn a_repeat_raises_the_count_of_the_same_event() {
        let mut recorder = Recorder::new("tester");
        let first = record(&mut recorder, "it", 1).unwrap();
        let second = record(&mut recorder, "it", 9).unwrap();
        assert_eq!(first["metadata"], second["metadata"]);
        assert_eq!((&second["count"], &second["firstTimestamp"]), (&2.into(), &first["firstTimestamp"]));
    }

    #[test]
    fn the_tenth_similar_message_and_those_after_it_are_combined() {
        let mut recorder = Recorder::new("tester");
        let events: Vec<_> = (1..=12).map(|number| record(&mut recorder, &format!("#{number}"), 1).unwrap()).collect();
        assert_eq!(events[8]["message"], "#9");
        assert_eq!(events[11]["message"], "(combined from similar events): #12");
        assert_eq!((&events[11]["count"], &events[11]["metadata"]), (&3.into(), &events[9]["metadata"]));
    }

    #[test]
    fn normal_events_are_paced_and_warnings_are_not() {
        let mut recorder = Recorder::new("tester");
        let now = Time::from_seconds(100);
        let mut burst = |event: fn(&Kind, &Meta, &str, &'static str) -> Event, round: usize, now| {
            for number in 0..600 {
                let about = Meta { uid: format!("{round}-{number}").into(), ..Meta::default() };
                recorder.record(event(&Kind::POD, &about, "Did", "it"), now);
            }
            std::iter::from_fn(|| recorder.take(1, true, now).pop()).count()
        };
        assert_eq!([burst(Event::normal, 0, now), burst(Event::normal, 1, now)], [600, 401]);
        assert_eq!([burst(Event::warning, 2, now), burst(Event::warning, 3, now.plus_seconds(1))], [600, 799]);
    }

    #[test]
    fn what_is_remembered_of_talkative_objects_is_bounded_and_keeps_the_active_one() {
        let mut recorder = Recorder::new("tester");
        let now = Time::from_seconds(1);
        let event = |uid: String, message: String| {
            Event::normal(&Kind::POD, &Meta { uid: uid.into(), ..Meta::default() }, "Did", message)
        };
        for object in 0..REMEMBERED_OBJECTS {
            for number in 0..SIMILAR {
                recorder.correlate(&event(object.to_string(), format!("#{number}")), now);
            }
            recorder.correlate(&event("active".into(), "it".into()), now);
        }
        let series = || recorder.recent.values().chain(recorder.older.values()).flat_map(|history| &history.series);
        assert!(series().count() <= 2 * REMEMBERED_SERIES);
        assert_eq!(series().map(|series| series.count as usize).max(), Some(REMEMBERED_OBJECTS));
    }

    #[test]
    fn a_flood_is_cut_to_a_burst_and_then_a_trickle() {
        let mut recorder = Recorder::new("tester");
        assert_eq!((0..100).filter_map(|_| record(&mut recorder, "it", 1)).count(), 25);
        assert_eq!(record(&mut recorder, "it", 301).unwrap()["count"], 101);
        assert_eq!(record(&mut recorder, "it", 302), None);
    }
}
