//! One Watch stream. It has only a place in the history, so readers that stall share one bounded backlog.

use std::sync::Arc;

use muster_model::{Name, Reason, Revision, Status, Time};
use muster_proto::{Encoding, EventType, Form, WatchEvent, WatchRequest, WatchResponse};

use super::{Published, WatchHold, carry, filter::Filter, forms};
use crate::{
    object::{Change, Object, with_revision},
    registry::Registry,
};

pub struct Watcher {
    filter: Filter,
    registry: Arc<Registry>,
    form: Form,
    encoding: Encoding,
    /// What is left of the opening snapshot.
    snapshot: Option<std::vec::IntoIter<Arc<Object>>>,
    /// All changes up to here have been taken.
    position: Revision,
    hold: WatchHold,
    /// The last revision that the reader was told.
    told: Revision,
    is_first: bool,
}

/// An event that is still to be rendered, which needs no lock.
pub struct Pending {
    kind: EventType,
    object: Arc<Object>,
    revision: Revision,
}

impl Watcher {
    pub fn open(request: &WatchRequest, published: &Published) -> Result<Self, Status> {
        let resource = published.registry.named(&request.resource)?;
        let filter = Filter::new(resource, &request.namespace, &request.label_selector, &request.field_selector)?;
        let asked = published.reached(&request.resource_version).map_err(|status| match status.reason {
            // The reader comes from another history, as after a restore. Not every client relists on a timeout.
            Reason::Timeout => Status::new(Reason::Expired, status.message.trim_start_matches("Timeout: ")),
            _ => status,
        })?;
        let snapshot = request.send_initial_events.unwrap_or(asked == 0).then(|| {
            let objects = published.objects.range(&resource.table, filter.keys());
            objects.filter(|object| filter.matches(object)).cloned().collect::<Vec<_>>().into_iter()
        });
        let position = if asked == 0 || snapshot.is_some() { published.revision } else { asked };
        let (form, encoding, registry) = (request.form(), request.encoding(), published.registry.clone());
        let hold = published.holds.for_watch(&resource.table, position);
        Ok(Self { filter, registry, form, encoding, snapshot, position, hold, told: position, is_first: true })
    }

    pub fn table(&self) -> &Name {
        &self.filter.resource.table
    }

    /// The next events, as many as suit one message.
    pub fn take(&mut self, published: &Published) -> Result<Vec<Pending>, Status> {
        let events = self.take_events(published)?;
        self.hold.move_to(self.position);
        Ok(events)
    }

    /// Ends the watch at an object that cannot be shown whole in its version. This needs no lock.
    pub fn check_readable(&self, events: &[Pending]) -> Result<(), Status> {
        events.iter().try_for_each(|event| self.filter.resource.check_readable(&event.object))
    }

    fn take_events(&mut self, published: &Published) -> Result<Vec<Pending>, Status> {
        if let Some(snapshot) = &mut self.snapshot {
            let added =
                |object: Arc<Object>| Pending { kind: EventType::Added, revision: object.meta.revision, object };
            return Ok(forms::one_message(snapshot, self.encoding).into_iter().map(added).collect());
        }
        let (mut events, mut bytes, room) = (Vec::new(), 0, forms::room(self.encoding));
        if self.is_first {
            // The stream opens before it can fail, so that expiry always comes in the stream.
            return Ok(events);
        }
        for change in published.history.since(self.table(), self.position)? {
            if bytes >= room {
                return Ok(events);
            }
            self.position = change.revision;
            events.extend(self.event_for(change).inspect(|event| bytes += event.object.json.len()));
        }
        self.position = published.revision;
        if events.is_empty() {
            self.check_definition(&published.registry)?;
        }
        Ok(events)
    }

    /// `None` if there is nothing to say.
    pub fn render(&mut self, events: Vec<Pending>, wants_bookmark: bool, now: Time) -> Option<WatchResponse> {
        let resource = &self.filter.resource;
        let mut events: Vec<_> = events.into_iter().map(|event| self.render_event(event, now)).collect();
        let end_of_snapshot = self.snapshot.take_if(|rest| rest.len() == 0).is_some();
        if end_of_snapshot || (wants_bookmark && events.is_empty() && self.position > self.told) {
            let (r#type, revision) = (EventType::Bookmark.into(), self.position);
            events.push(WatchEvent { r#type, revision, end_of_snapshot, ..WatchEvent::default() });
        }
        self.told = events.last().map_or(self.told, |last| last.revision);
        if std::mem::take(&mut self.is_first) {
            let (api_version, kind) = (resource.api_version.to_string(), resource.api.kind.clone());
            return Some(WatchResponse { events, api_version, kind, columns: forms::columns(resource, self.form) });
        }
        (!events.is_empty()).then(|| WatchResponse { events, ..WatchResponse::default() })
    }

    fn event_for(&self, change: &Change) -> Option<Pending> {
        let matching =
            |state: &Option<Arc<Object>>| state.as_ref().filter(|object| self.filter.matches(object)).cloned();
        let (kind, object) = match (matching(&change.old), matching(&change.new)) {
            (None, None) => return None,
            (None, Some(new)) => (EventType::Added, new),
            (Some(_), Some(new)) => (EventType::Modified, new),
            (Some(old), None) => (EventType::Deleted, old),
        };
        Some(Pending { kind, object, revision: change.revision })
    }

    fn render_event(&self, Pending { kind, object, revision }: Pending, now: Time) -> WatchEvent {
        let restamped = (kind == EventType::Deleted).then(|| Object {
            json: with_revision(&object.json, revision),
            key: object.key.clone(),
            meta: object.meta.clone(),
            fields: Box::default(),
        });
        let json = forms::render(&self.filter.resource, restamped.as_ref().unwrap_or(&object), self.form, now);
        let (object, json) = carry(json, self.encoding);
        WatchEvent { r#type: kind.into(), object, json, revision, end_of_snapshot: false }
    }

    /// A custom resource's watch ends with its definition, so that the reader comes back to the new one.
    fn check_definition(&mut self, registry: &Arc<Registry>) -> Result<(), Status> {
        if Arc::ptr_eq(&self.registry, registry) {
            return Ok(());
        }
        self.registry = registry.clone();
        let watched = &self.filter.resource;
        match registry.of_kind(&watched.api_version, &watched.api.kind) {
            Ok(served) if Arc::ptr_eq(served, watched) => Ok(()),
            _ => Err(Status::new(Reason::Expired, format!("the definition of {} has changed", watched.name()))),
        }
    }
}
