//! One Watch stream. It has only a place in the history, so readers that stall share one bounded backlog.

use std::sync::Arc;

use muster_model::{Cause, Details, Name, Reason, Revision, Status, Time};
use muster_proto::{Encoding, EventType, Form, WatchEvent, WatchRequest, WatchResponse};

use super::{Published, WatchHold, carry, filter::Filter, forms, parse_revision};
use crate::{
    object::{Change, Object, with_revision},
    registry::{Registry, Resource},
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

/// A change that is still to be rendered, which needs no lock. It has the states that match the watch's selectors.
pub struct Pending {
    old: Option<Arc<Object>>,
    new: Option<Arc<Object>>,
    revision: Revision,
}

impl Watcher {
    pub fn open(request: &WatchRequest, published: &Published) -> Result<Self, Status> {
        let resource = published.registry.named(&request.resource)?;
        let filter = Filter::new(resource, &request.namespace, &request.label_selector, &request.field_selector)?;
        // As in Kubernetes, a watch may start in the future, and is silent until then. Its opening snapshot may not.
        let asked = match request.send_initial_events {
            Some(true) => published.reached(&request.resource_version)?,
            _ => parse_revision(&request.resource_version)?,
        };
        let snapshot = request.send_initial_events.unwrap_or(asked == 0).then(|| {
            let objects = published.objects.range(&resource.table, filter.keys());
            objects.filter(|object| filter.matches(object)).cloned().collect::<Vec<_>>().into_iter()
        });
        let position = if asked == 0 || snapshot.is_some() { published.revision } else { asked };
        let form = request.form();
        let encoding = request.encoding();
        let registry = published.registry.clone();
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

    pub fn resource(&self) -> &Arc<Resource> {
        &self.filter.resource
    }

    /// The states that [`Watcher::render`] reads, for a conversion webhook to replace first.
    pub fn states<'a>(&self, events: &'a mut [Pending]) -> Vec<&'a mut Arc<Object>> {
        let mut states = Vec::new();
        for Pending { old, new, .. } in events {
            if new.is_none() || self.filter.reads_converted_fields() {
                states.extend(old);
            }
            states.extend(new);
        }
        states
    }

    fn take_events(&mut self, published: &Published) -> Result<Vec<Pending>, Status> {
        if let Some(snapshot) = &mut self.snapshot {
            let added = |object: Arc<Object>| Pending { old: None, revision: object.meta.revision, new: Some(object) };
            return Ok(forms::one_message(snapshot, self.encoding).into_iter().map(added).collect());
        }
        let mut events = Vec::new();
        let mut bytes = 0;
        let room = forms::room(self.encoding);
        if self.is_first {
            // The stream opens before it can fail, so that expiry always comes in the stream.
            return Ok(events);
        }
        for change in published.history.since(self.table(), self.position)? {
            if bytes >= room {
                return Ok(events);
            }
            self.position = change.revision;
            events.extend(self.event_for(change).inspect(|event| bytes += event.bytes()));
        }
        self.position = self.position.max(published.revision);
        if events.is_empty() {
            self.check_definition(&published.registry)?;
        }
        Ok(events)
    }

    /// `None` if there is nothing to say.
    pub fn render(
        &mut self,
        events: Vec<Pending>,
        wants_bookmark: bool,
        now: Time,
    ) -> Result<Option<WatchResponse>, Status> {
        let resource = &self.filter.resource;
        let rendered = events.into_iter().filter_map(|event| self.render_event(event, now).transpose());
        let mut events = rendered.collect::<Result<Vec<_>, _>>()?;
        let end_of_snapshot = self.snapshot.take_if(|rest| rest.len() == 0).is_some();
        if end_of_snapshot || (wants_bookmark && events.is_empty() && self.position > self.told) {
            let r#type = EventType::Bookmark.into();
            let revision = self.position;
            events.push(WatchEvent { r#type, revision, end_of_snapshot, ..WatchEvent::default() });
        }
        self.told = events.last().map_or(self.told, |last| last.revision);
        if std::mem::take(&mut self.is_first) {
            let api_version = resource.api_version.to_string();
            let kind = resource.api.kind.clone();
            return Ok(Some(WatchResponse { events, api_version, kind, columns: forms::columns(resource, self.form) }));
        }
        Ok((!events.is_empty()).then(|| WatchResponse { events, ..WatchResponse::default() }))
    }

    fn event_for(&self, change: &Change) -> Option<Pending> {
        let old = self.matching(change.old.clone());
        let new = self.matching(change.new.clone());
        (old.is_some() || new.is_some()).then_some(Pending { old, new, revision: change.revision })
    }

    fn matching(&self, state: Option<Arc<Object>>) -> Option<Arc<Object>> {
        state.filter(|object| self.filter.matches(object))
    }

    fn render_event(
        &self,
        Pending { mut old, mut new, revision }: Pending,
        now: Time,
    ) -> Result<Option<WatchEvent>, Status> {
        if self.filter.reads_converted_fields() {
            old = self.matching(old);
            new = self.matching(new);
        }
        let (kind, object) = match (old, new) {
            (None, None) => return Ok(None),
            (None, Some(new)) => (EventType::Added, new),
            (Some(_), Some(new)) => (EventType::Modified, new),
            (Some(old), None) => (EventType::Deleted, Arc::new(at_revision(&old, revision))),
        };
        let json = forms::render(&self.filter.resource, &object, self.form, now)?;
        let (object, json) = carry(json, self.encoding)?;
        Ok(Some(WatchEvent { r#type: kind.into(), object, json, revision, end_of_snapshot: false }))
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
            _ => {
                let mut ending =
                    Status::new(Reason::Expired, format!("the definition of {} has changed", watched.name()));
                let cause = Cause { reason: "DefinitionChanged".into(), ..Cause::default() };
                ending.details = Some(Details { causes: vec![cause], ..Details::default() }.into());
                Err(ending)
            }
        }
    }
}

impl Pending {
    fn bytes(&self) -> usize {
        self.new.as_ref().or(self.old.as_ref()).map_or(0, |object| object.json.len())
    }
}

/// An object's last state, with the revision of its deletion in the text.
fn at_revision(object: &Object, revision: Revision) -> Object {
    Object {
        json: with_revision(&object.json.bytes(), revision).into(),
        key: object.key.clone(),
        meta: object.meta.clone(),
        fields: Box::default(),
        is_converted: object.is_converted,
    }
}
