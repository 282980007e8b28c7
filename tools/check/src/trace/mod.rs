//! A finding's trace: one HTML file with its run beside a clean one. The page's script draws the data that is made here.

use std::time::Duration;

use muster_gateway::Fault;
use serde_json::{Value, json};

use crate::{
    Finding,
    fields::ORDER,
    record::{Author, Change, Delivery, Mark, Recording, Request},
    run::Run,
    secrets::Secrets,
};

/// A run with more entries, as that of a hot loop, keeps its first and its last ones.
const MOST_ENTRIES: usize = 5000;
/// A definition has thousands.
const MOST_FIELDS: usize = 300;

impl Finding {
    /// `replay` is the command that repeats the run.
    pub fn trace(&self, replay: &str) -> String {
        let mut secrets = self.run.recording.secrets.clone();
        let mut runs = vec![("This run", &self.run)];
        if let Some(clean_run) = &self.clean_run {
            secrets.merge(&clean_run.recording.secrets);
            runs.push(("A clean run", clean_run));
        }
        let runs: Vec<_> = runs.into_iter().map(|(title, run)| data_of(title, run, &secrets)).collect();
        let mut finding = json!(self);
        finding["replay"] = secrets.hide_in(replay).into();
        // In JSON a `<` can only be within a string, where this escape means the same and cannot end the script element.
        let data = json!({"finding": finding, "runs": runs}).to_string().replace('<', "\\u003c");
        // The data goes in last, so that nothing in it is taken for a place to fill.
        let page = include_str!("page.html").replace("{{style}}", include_str!("page.css"));
        page.replace("{{script}}", include_str!("page.js")).replace("{{data}}", &data)
    }
}

enum Entry<'a> {
    Mark(&'a Mark),
    Request(&'a Request),
    Change(&'a Change),
    Delivery(&'a Delivery),
    Output(&'a str),
}

fn data_of(title: &str, run: &Run, secrets: &Secrets) -> Value {
    let recording = &run.recording;
    let mut entries = Vec::new();
    entries.extend(recording.marks.iter().map(|(at, mark)| (*at, Entry::Mark(mark))));
    entries.extend(recording.requests.values().map(|request| (request.at, Entry::Request(request))));
    let changes = recording.changes.iter().filter(|change| !is_background(change, recording));
    entries.extend(changes.map(|change| (change.at, Entry::Change(change))));
    entries.extend(recording.deliveries.iter().map(|delivery| (delivery.at, Entry::Delivery(delivery))));
    entries.extend(recording.output.iter().map(|(at, line)| (*at, Entry::Output(line))));
    entries.sort_by_key(|(at, _)| *at);

    let middle = MOST_ENTRIES / 2..entries.len().saturating_sub(MOST_ENTRIES / 2);
    let is_landmark = |entry: &Entry| match entry {
        Entry::Mark(_) => true,
        Entry::Request(request) => request.hit.is_some(),
        _ => false,
    };
    let kept = entries.iter().enumerate().filter(|(place, (_, entry))| !middle.contains(place) || is_landmark(entry));
    let kept: Vec<_> = kept.map(|(_, (at, entry))| entry.to_json(*at, recording, secrets)).collect();
    json!({"title": title, "leftOut": entries.len() - kept.len(), "entries": kept})
}

/// The nodes' heartbeats and the run's own rule are no part of the story.
fn is_background(change: &Change, recording: &Recording) -> bool {
    let is_heartbeat = change.object.namespace == "kube-node-lease" && recording.author_of(change) != Author::Operator;
    is_heartbeat || change.object.is("muster.sim", "FaultRule")
}

fn milliseconds(time: Duration) -> f64 {
    (time.as_secs_f64() * 10_000.0).round() / 10.0
}

impl Entry<'_> {
    fn to_json(&self, at: Duration, recording: &Recording, secrets: &Secrets) -> Value {
        let mut json = match self {
            Self::Mark(Mark::Phase(text)) => json!({"type": "phase", "text": text}),
            Self::Mark(Mark::Fault(text)) => json!({"type": "fault", "text": text}),
            Self::Mark(Mark::Process(text)) => json!({"type": "process", "text": text}),
            Self::Output(line) => json!({"type": "output", "text": secrets.hide_in(line)}),
            Self::Delivery(it) => json!({"type": "delivery", "resource": it.resource, "revisions": it.revisions}),
            Self::Request(request) => request_to_json(request, recording, secrets),
            Self::Change(change) => change_to_json(change, recording, secrets),
        };
        json["at"] = milliseconds(at).into();
        json
    }
}

fn request_to_json(request: &Request, recording: &Recording, secrets: &Secrets) -> Value {
    let fault = request.hit.map(|fault| match fault {
        Fault::Refuse => "refused with a 500",
        Fault::Conflict => "another client changes the object first",
        Fault::LoseReply => "made, but answered with a 504",
        _ => "made, but never answered",
    });
    json!({
        "type": "request",
        "verb": request.action.verb,
        "resource": request.resource,
        "object": request.object(),
        "code": request.code,
        "took": milliseconds(request.answered_at.unwrap_or(request.at).saturating_sub(request.at)),
        "message": secrets.hide_in(request.failure.as_ref().map_or("", |failure| &failure.message)),
        "revision": request.written.as_ref().and_then(|written| recording.revision_of(written)),
        "fault": fault,
    })
}

fn change_to_json(change: &Change, recording: &Recording, secrets: &Secrets) -> Value {
    let mut fields = Vec::new();
    for it in change.fields.iter().filter(|it| it.before.is_some() || !it.field.ends_with(ORDER)).take(MOST_FIELDS) {
        let show = |value: &Value| secrets.show(&change.object, &it.field, value);
        fields.push(
            json!({"field": it.field, "before": it.before.as_ref().map(show), "after": it.after.as_ref().map(show)}),
        );
    }
    json!({
        "type": "change",
        "change": change.happening,
        "object": change.object.to_string(),
        "author": recording.author_of(change),
        "revision": change.revision,
        "fields": fields,
    })
}
