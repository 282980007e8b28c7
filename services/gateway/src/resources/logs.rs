//! `kubectl logs`.

use bytes::Bytes;
use futures_util::{StreamExt, stream};
use http::StatusCode;
use muster_model::{
    GroupName, Json, Status, Time,
    field::{Errors, Path},
};
use muster_pod_behaviour::story::{self, Line, Story};
use muster_proto::{EventType, Form, WatchEvent, WatchRequest};
use serde_json::Value;

use super::{Target, read, watch};
use crate::{
    reply::{
        self, Outcome, TEXT,
        websocket::{self, Content},
    },
    request::{Call, Query},
    state::Gateway,
};

pub async fn serve(gateway: &Gateway, call: &Call, target: &Target<'_>) -> Outcome {
    let mut printer = Printer::new(&call.query, target.name, Time::wall_clock())?;
    // The right to read a log is all that the user needs, though the log is told from the Pod.
    let found = read::fetch(gateway.store_as_itself(&call.id), target, "", Form::Object, "").await?;
    let pod: Value = serde_json::from_slice(&found.json).map_err(Status::internal)?;
    let container = story::choose_container(&pod, call.query.text("container"))?;
    if pod["spec"]["nodeName"].str().is_empty() {
        return Ok(reply::new(StatusCode::NO_CONTENT, TEXT, reply::whole("")));
    }
    let (story, lines) = Story::begin(&pod, container, call.query.is_on("previous"))?;
    let past = printer.print(&lines[lines.len().saturating_sub(printer.tail_lines)..]);
    let send =
        |body| websocket::if_asked(call, reply::new(StatusCode::OK, TEXT, body), Content::Log, gateway.limits.patience);
    if story.is_over || !call.query.is_on("follow") {
        return send(reply::whole(past));
    }

    let place = gateway.watches.take()?;
    // From a snapshot, because the Pod's own revision may have left the history long ago.
    let request = WatchRequest { send_initial_events: Some(true), ..watch::request_for(target, "") };
    let (first, rest) = watch::open(gateway.store_for_streams_as_itself(&call.id), request).await?;
    let follower = Follower { story, printer, uid: found.uid, is_seen: false };
    let responses = stream::iter([Ok(first)]).chain(rest);
    let news = stream::unfold((follower, responses, place), async |(mut follower, mut responses, place)| {
        if follower.story.is_over || follower.printer.bytes_left == 0 {
            return None;
        }
        let text = follower.tell(&responses.next().await?.ok()?.events, Time::wall_clock());
        Some((text, (follower, responses, place)))
    });
    send(watch::until_stopped(gateway, stream::iter([past]).chain(news).map(Ok)))
}

struct Follower {
    story: Story,
    printer: Printer,
    uid: String,
    /// Whether the watch has shown this Pod, and not a later one of its name.
    is_seen: bool,
}

impl Follower {
    fn tell(&mut self, events: &[WatchEvent], now: Time) -> Bytes {
        let mut lines = Vec::new();
        for event in events {
            let pod: Value = serde_json::from_slice(&event.json).unwrap_or_default();
            if pod["metadata"]["uid"] == self.uid {
                self.is_seen = true;
                lines.extend(self.story.advance(&pod, now));
            }
            let is_gone = event.r#type() == EventType::Deleted || (event.end_of_snapshot && !self.is_seen);
            if is_gone && !self.story.is_over {
                lines.push(self.story.end(&Value::Null, now));
            }
        }
        self.printer.print(&lines)
    }
}

/// The options that choose and shape lines.
struct Printer {
    timestamps: bool,
    since: Option<Time>,
    tail_lines: usize,
    bytes_left: usize,
}

impl Printer {
    fn new(query: &Query, pod_name: &str, now: Time) -> Result<Self, Status> {
        let mut errors = Errors::default();
        let mut at_least = |least, name, rule| {
            let number = query.integer(name)?;
            if let Some(number) = number.filter(|&number| number < least) {
                errors.invalid(Path::new(name), number, rule);
            }
            Ok::<_, Status>(number)
        };
        let tail_lines = at_least(0, "tailLines", "must be greater than or equal to 0")?;
        let limit_bytes = at_least(1, "limitBytes", "must be greater than 0")?;
        let since_seconds = at_least(1, "sinceSeconds", "must be greater than 0")?;
        let since_time = query.get("sinceTime").map(str::parse::<Time>).transpose();
        let since_time = since_time.map_err(|why| Status::bad_request(why.to_string()))?;
        if since_seconds.and(since_time).is_some() {
            errors.forbidden(Path::new("[]"), "at most one of `sinceTime` or `sinceSeconds` may be specified");
        }
        if !errors.is_empty() {
            return Err(Status::invalid(GroupName { group: "", name: "PodLogOptions" }, pod_name, &errors));
        }
        let count = |given: Option<i64>| given.and_then(|count| count.try_into().ok()).unwrap_or(usize::MAX);
        Ok(Self {
            timestamps: query.is_on("timestamps"),
            since: since_time.or(since_seconds.map(|seconds| now.plus_seconds(-seconds).whole_seconds())),
            tail_lines: count(tail_lines),
            bytes_left: count(limit_bytes),
        })
    }

    /// Every line is marked, so that no choice of lines can pass for a real log.
    fn print(&mut self, lines: &[Line]) -> Bytes {
        let line = |Line { at, text }: &Line| match self.timestamps {
            true => format!("{} [simulated] {text}\n", at.to_micro_string().replace('Z', "000Z")),
            false => format!("[simulated] {text}\n"),
        };
        let mut text =
            Bytes::from(lines.iter().filter(|line| Some(line.at) >= self.since).map(line).collect::<String>());
        text.truncate(self.bytes_left);
        self.bytes_left -= text.len();
        text
    }
}
