//! Watches: the store's stream, as one JSON event a line.

use std::time::Duration;

use bytes::Bytes;
use futures_util::{Stream, StreamExt, stream};
use http::StatusCode;
use muster_model::{Reason, Status};
use muster_proto::{Column, Encoding, EventType, WatchEvent, WatchRequest, WatchResponse};
use serde_json::json;
use tokio::time::sleep;
use tonic::Streaming;

use super::{
    Target,
    envelope::{self, META_VERSION},
};
use crate::{
    reply::{
        self, Body, JSON, Outcome,
        errors::{from_store, from_store_read},
        escape,
        style::Verbatim,
        websocket::{self, Content},
    },
    request::{Call, View, options::ListOptions},
    state::Gateway,
};

/// How long a watch lasts when its client names no time. Kubernetes picks between 30 and 60 minutes.
const DEFAULT_TIME: Duration = Duration::from_secs(3600);

pub async fn serve(gateway: &Gateway, call: &Call, target: &Target<'_>) -> Outcome {
    let view = call.accept.choose(|view| matches!(view, View::Table { .. } | View::Metadata))?;
    call.accept.allow_stream()?;
    let options = ListOptions::read(&call.query, true)?;
    let request = WatchRequest {
        label_selector: options.label_selector,
        resource_version: options.resource_version,
        send_initial_events: options.send_initial_events,
        form: envelope::form(view, call)?.into(),
        ..request_for(target, &options.field_selector)
    };
    let place = gateway.watches.take()?;
    let body = match open(gateway.store_for_streams(call), request).await {
        Ok((first, rest)) => {
            let mut writer = EventWriter::new(view, &first, options.allow_bookmarks);
            let rest = rest.take_until(sleep(options.timeout.unwrap_or(DEFAULT_TIME)));
            let responses = stream::iter([Ok(first)]).chain(rest).map(|response| response.map_err(from_store));
            let lines = gateway.faults.on_watch(call, responses).map(move |response| {
                let _held = &place;
                Ok(response.map_or_else(|status| ending(&status), |response| writer.lines(&response.events)))
            });
            until_stopped(gateway, lines)
        }
        // Clients look for a version that cannot be served in the stream, not in the status code.
        Err(status) if status.reason == Reason::Expired || status.has_cause("ResourceVersionTooLarge") => {
            reply::whole(ending(&status))
        }
        Err(status) => return Err(status),
    };
    let mut reply = reply::new(StatusCode::OK, JSON, body);
    reply.extensions_mut().insert(Verbatim);
    websocket::if_asked(call, reply, Content::Events, gateway.limits.patience)
}

/// A watch of the target, narrowed to its object if it names one.
pub fn request_for(target: &Target, field_selector: &str) -> WatchRequest {
    let escaped = || target.name.replace('\\', r"\\").replace(',', r"\,").replace('=', r"\=");
    let field_selector = match (target.name, field_selector) {
        ("", selector) => selector.to_owned(),
        (_, "") => format!("metadata.name={}", escaped()),
        (_, selector) => format!("metadata.name={},{selector}", escaped()),
    };
    WatchRequest {
        resource: target.store_resource(),
        namespace: target.namespace.into(),
        field_selector,
        encoding: Encoding::Bytes.into(),
        ..WatchRequest::default()
    }
}

/// The first response, which the store sends at once, and the stream of the rest.
pub async fn open(
    mut store: muster_client::StoreClient,
    request: WatchRequest,
) -> Result<(WatchResponse, Streaming<WatchResponse>), Status> {
    let mut responses = store.watch(request).await.map_err(from_store_read)?.into_inner();
    Ok((responses.message().await.map_err(from_store_read)?.unwrap_or_default(), responses))
}

/// A body that ends cleanly when the gateway stops.
pub fn until_stopped(gateway: &Gateway, chunks: impl Stream<Item = Result<Bytes, Status>> + Send + 'static) -> Body {
    gateway.streamer.body(chunks.take_until(gateway.stop.clone().cancelled_owned()))
}

/// The last line of a watch that failed. One that only lost the store, or whose definition has changed, just
/// ends, and its client resumes it.
fn ending(status: &Status) -> Bytes {
    let mut line = Vec::new();
    let mut causes = status.details.iter().flat_map(|details| &details.causes);
    if status.reason != Reason::ServiceUnavailable && !causes.any(|cause| cause.reason == "DefinitionChanged") {
        envelope::event("ERROR", &mut line, |out| out.extend(reply::in_field_order(&status.to_json())));
    }
    line.into()
}

struct EventWriter {
    view: View,
    api_version: String,
    kind: String,
    columns: Vec<Column>,
    has_sent_columns: bool,
    allows_bookmarks: bool,
}

impl EventWriter {
    fn new(view: View, first: &WatchResponse, allows_bookmarks: bool) -> Self {
        let (api_version, kind) = match view {
            View::Plain => (first.api_version.clone(), first.kind.clone()),
            _ => (META_VERSION.into(), "PartialObjectMetadata".into()),
        };
        Self { view, api_version, kind, columns: first.columns.clone(), has_sent_columns: false, allows_bookmarks }
    }

    fn lines(&mut self, events: &[WatchEvent]) -> Bytes {
        let mut out = Vec::with_capacity(events.iter().map(|event| event.json.len() + 32).sum());
        for event in events {
            match event.r#type() {
                EventType::Bookmark if self.allows_bookmarks => self.line(event, &self.bookmark(event), &mut out),
                EventType::Bookmark | EventType::Unspecified => {}
                EventType::Added | EventType::Modified | EventType::Deleted => self.line(event, &event.json, &mut out),
            }
        }
        escape::as_go_does(out).into()
    }

    fn line(&mut self, event: &WatchEvent, object: &[u8], out: &mut Vec<u8>) {
        envelope::event(event.r#type().as_str_name(), out, |out| match self.view {
            View::Table { api_version } => {
                let is_first = !std::mem::replace(&mut self.has_sent_columns, true);
                envelope::one_row(api_version, event.revision, is_first.then_some(&self.columns), object, out);
            }
            _ => out.extend_from_slice(object),
        });
    }

    fn bookmark(&self, event: &WatchEvent) -> Vec<u8> {
        let mut metadata = json!({"resourceVersion": event.revision.to_string()});
        if event.end_of_snapshot {
            metadata["annotations"] = json!({"k8s.io/initial-events-end": "true"});
        }
        let mut object = Vec::new();
        envelope::bare_object(&self.kind, &self.api_version, &metadata.to_string(), &mut object);
        match self.view {
            View::Table { .. } => {
                let cells = json!(vec![""; self.columns.len()]);
                [format!(r#"{{"cells":{cells},"object":"#).as_bytes(), &object, b"}"].concat()
            }
            _ => object,
        }
    }
}
