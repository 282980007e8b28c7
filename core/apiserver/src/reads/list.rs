//! Lists. An earlier snapshot is the present with the later changes undone.

use std::{
    collections::BTreeMap,
    ops::{Bound::Excluded, RangeBounds},
    sync::Arc,
};

use base64::{Engine, prelude::BASE64_URL_SAFE_NO_PAD};
use muster_model::{
    GroupName, Reason, Revision, Status, Time,
    field::{Errors, Path},
};
use muster_proto::{Encoding, Form, Item, ListRequest, ListResponse};
use serde::{Deserialize, Serialize};

use super::{Published, carry, filter::Filter, forms};
use crate::{
    object::{Key, Object},
    objects::KeyRange,
    registry::Resource,
};

/// The objects of one page, still to be rendered, which needs no lock.
pub struct Page {
    pub resource: Arc<Resource>,
    pub objects: Vec<Arc<Object>>,
    filter: Arc<Filter>,
    revision: Revision,
    next: Option<Place>,
    remaining: Option<i64>,
}

/// What a `continue` token holds.
#[derive(Clone, Serialize, Deserialize)]
struct Place {
    /// Zero goes on from the present, whatever has changed since the last page.
    revision: Revision,
    after: Key,
}

impl Place {
    fn of_token(token: &str) -> Option<Self> {
        serde_json::from_slice(&BASE64_URL_SAFE_NO_PAD.decode(token).ok()?).ok()
    }

    fn to_token(&self) -> String {
        BASE64_URL_SAFE_NO_PAD.encode(serde_json::to_vec(self).unwrap_or_default())
    }
}

impl Published {
    pub fn list(&self, request: &ListRequest) -> Result<Page, Status> {
        validate(request)?;
        let resource = self.registry.named(&request.resource)?;
        let filter =
            Arc::new(Filter::new(resource, &request.namespace, &request.label_selector, &request.field_selector)?);
        let asked = self.reached(&request.resource_version)?;
        let mut keys = filter.keys();
        // As in Kubernetes, "0" asks for whatever is at hand, in one piece.
        let is_paged = request.limit > 0 && (request.resource_version != "0" || !request.r#continue.is_empty());
        let revision = match request.resource_version_match.as_str() {
            _ if !request.r#continue.is_empty() => self.resume(request, &mut keys)?,
            "Exact" => asked,
            "" if asked > 0 && is_paged => asked,
            _ => self.revision,
        };
        let undone = self.undo(&resource.table, &keys, revision).map_err(|_| expired(request))?;
        let mut matches = self.snapshot(&resource.table, keys.clone(), &undone).filter(|object| filter.matches(object));
        let limit = if is_paged { request.limit.try_into().unwrap_or(usize::MAX) } else { usize::MAX };
        let objects: Vec<_> = matches.by_ref().take(limit).cloned().collect();
        let has_more = matches.next().is_some();
        let last = if has_more { objects.last().map(|last| last.key.clone()) } else { None };
        // With selectors the rest cannot be counted without reading it, so Kubernetes gives no count either.
        let rest = if filter.has_selectors() { None } else { last.clone().map(|last| (Excluded(last), keys.1)) };
        self.holds.for_list(&resource.table, revision);
        Ok(Page {
            resource: resource.clone(),
            next: last.map(|after| Place { revision, after }),
            remaining: rest.map(|rest| self.count(&resource.table, rest, &undone)),
            objects,
            filter: filter.clone(),
            revision,
        })
    }

    /// Moves the start of the range to where the last page ended, and gives that page's revision.
    fn resume(&self, request: &ListRequest, keys: &mut KeyRange) -> Result<Revision, Status> {
        if !matches!(request.resource_version.as_str(), "" | "0") {
            return Err(Status::bad_request("specifying resource version is not allowed when using continue"));
        }
        let place = Place::of_token(&request.r#continue).filter(|place| keys.contains(&place.after));
        let place = place.ok_or_else(|| Status::bad_request("invalid continue token: continue key is not valid"))?;
        keys.0 = Excluded(place.after);
        match place.revision {
            0 => Ok(self.revision),
            revision if revision > self.revision => Err(expired(request)),
            revision => Ok(revision),
        }
    }

    /// What each key that has changed since held at the revision.
    fn undo(
        &self,
        table: &str,
        keys: &KeyRange,
        revision: Revision,
    ) -> Result<BTreeMap<&Key, Option<&Arc<Object>>>, Status> {
        let newest_first = self.history.since(table, revision)?.rev().filter(|change| keys.contains(&change.key));
        let mut undone = BTreeMap::new();
        undone.extend(newest_first.map(|change| (&change.key, change.old.as_ref())));
        Ok(undone)
    }

    /// How many objects a range held. It reads only the index, because every page of a long list asks.
    fn count(&self, table: &str, keys: KeyRange, undone: &BTreeMap<&Key, Option<&Arc<Object>>>) -> i64 {
        let changed = undone.iter().filter(|(key, _)| keys.contains(**key));
        let lost =
            changed.map(|(key, then)| i64::from(then.is_some()) - i64::from(self.objects.at(table, key).is_some()));
        lost.sum::<i64>() + self.objects.range(table, keys).count() as i64
    }

    fn snapshot<'a>(
        &'a self,
        table: &str,
        keys: KeyRange,
        undone: &'a BTreeMap<&'a Key, Option<&'a Arc<Object>>>,
    ) -> impl Iterator<Item = &'a Arc<Object>> + use<'a> {
        let mut unchanged =
            self.objects.range(table, keys).filter(|object| !undone.contains_key(&object.key)).peekable();
        let mut restored = undone.values().copied().flatten().peekable();
        std::iter::from_fn(move || match (unchanged.peek(), restored.peek()) {
            (Some(left), Some(right)) if right.key < left.key => restored.next(),
            (Some(_), _) => unchanged.next(),
            (None, _) => restored.next(),
        })
    }
}

impl Page {
    /// Drops the objects that no longer match, now that a webhook has converted them.
    pub fn filter_converted(&mut self) {
        if self.filter.reads_converted_fields() {
            self.objects.retain(|object| self.filter.matches(object));
        }
    }

    /// The page in one or more parts, each as large as suits one message.
    pub fn parts(mut self, encoding: Encoding) -> impl Iterator<Item = Self> {
        let mut rest = std::mem::take(&mut self.objects).into_iter();
        let mut is_first = true;
        std::iter::from_fn(move || {
            let objects = forms::one_message(&mut rest, encoding);
            let part = Self {
                resource: self.resource.clone(),
                filter: self.filter.clone(),
                next: self.next.clone(),
                objects,
                ..self
            };
            (std::mem::take(&mut is_first) || !part.objects.is_empty()).then_some(part)
        })
    }

    pub fn render(&self, form: Form, encoding: Encoding, now: Time) -> Result<ListResponse, Status> {
        let item = |object: &Arc<Object>| {
            let (object, json) = carry(forms::render(&self.resource, object, form, now)?, encoding)?;
            Ok(Item { object, json })
        };
        Ok(ListResponse {
            items: self.objects.iter().map(item).collect::<Result<_, Status>>()?,
            revision: self.revision,
            r#continue: self.next.as_ref().map(Place::to_token).unwrap_or_default(),
            remaining_item_count: self.remaining,
            api_version: self.resource.api_version.to_string(),
            kind: self.resource.api.kind.clone(),
            columns: forms::columns(&self.resource, form),
        })
    }
}

fn validate(request: &ListRequest) -> Result<(), Status> {
    let at = Path::new("resourceVersionMatch");
    let mut errors = Errors::default();
    let given = &request.resource_version_match;
    if given.is_empty() {
        return Ok(());
    }
    if request.resource_version.is_empty() {
        errors.forbidden(at, "resourceVersionMatch is forbidden unless resourceVersion is provided");
    }
    if !request.r#continue.is_empty() {
        errors.forbidden(at, "resourceVersionMatch is forbidden when continue is provided");
    }
    match given.as_str() {
        "Exact" if request.resource_version == "0" => {
            errors.forbidden(at, "resourceVersionMatch \"exact\" is forbidden for resourceVersion \"0\"");
        }
        "Exact" | "NotOlderThan" => {}
        other => errors.unsupported(at, other, &["Exact", "NotOlderThan", ""]),
    }
    let kind = GroupName { group: "meta.k8s.io", name: "ListOptions" };
    if errors.is_empty() { Ok(()) } else { Err(Status::invalid(kind, "", &errors)) }
}

fn expired(request: &ListRequest) -> Status {
    let Some(place) = Place::of_token(&request.r#continue) else {
        return Status::new(Reason::Expired, "The resourceVersion for the provided list is too old.");
    };
    let message = "The provided continue parameter is too old to display a consistent list result. You can start a new \
        list without the continue parameter, or use the continue token in this response to retrieve the remainder of the \
        results. Continuing with the provided token results in an inconsistent list - objects that were created, modified, \
        or deleted between the time the first chunk was returned and now may show up in the list.";
    let token = Place { revision: 0, ..place }.to_token();
    Status { r#continue: Some(token.into()), ..Status::new(Reason::Expired, message) }
}
