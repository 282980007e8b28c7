//! Replicas come as equal requests. The first goes through every rule, and the rest are copies of its Pod.
//!
//! A copy is made only while that gives what the rules would: every plugin that handles the Pod has declared the tables
//! that it reads, and none of those has changed. Capacity is checked for each copy all the same.

use std::sync::{Arc, LazyLock};

use bytes::Bytes;
use memchr::memmem::Finder;
use muster_model::{Json, Meta, schema::Paths};
use muster_proto::{CreateRequest, Effect, write::Request};
use rustc_hash::{FxHashMap, FxHashSet};
use serde_json::{Value, json};

use super::{Pipeline, Preparation, Prepared, Progress};
use crate::{
    Attributes, Cluster,
    object::{Change, Object, key_of},
    plugins::{Operation::Create, token_volume},
};

/// The fields in which replicas differ, apart from the name of the token volume.
static IDENTITY: LazyLock<Paths> = LazyLock::new(|| {
    Paths::from_iter(["metadata.name", "metadata.uid", "metadata.resourceVersion", "metadata.creationTimestamp"])
});

/// The most request bytes that the cache keeps. A cached request takes about ten times its size in memory.
const MAX_REQUEST_BYTES: usize = 192 << 10;

/// A Pod that was created, and how.
pub struct Template {
    request: CreateRequest,
    attributes: Attributes,
    admitted: Value,
    stored: Arc<Object>,
    tables_read: Vec<&'static str>,
    /// Finds the name that its token volume was given, unless the request itself has that name.
    token_volume: Option<Finder<'static>>,
}

#[derive(Default)]
pub struct TemplateCache {
    /// By the text of their requests.
    templates: FxHashMap<Bytes, Template>,
    /// A change to one of these empties the cache.
    tables_read: FxHashSet<&'static str>,
    request_bytes: usize,
}

impl TemplateCache {
    pub fn insert(&mut self, template: Template) {
        if self.request_bytes >= MAX_REQUEST_BYTES {
            *self = Self::default();
        }
        self.request_bytes += template.request.json.len();
        self.tables_read.extend(&template.tables_read);
        self.templates.insert(template.request.json.clone(), template);
    }

    pub fn observe(&mut self, change: &Change) {
        if self.tables_read.contains(change.table.as_str()) {
            *self = Self::default();
        }
    }
}

impl Pipeline {
    /// `None` leaves the request to the rules, which is also how it gets any refusal.
    pub(super) fn copy_template(&self, cluster: &Cluster, request: &Request, progress: &Progress) -> Option<Prepared> {
        let Request::Create(request) = request else { return None };
        if !request.name.is_empty() {
            return None;
        }
        let template = self.templates.templates.get(&request.json)?;
        // A gated Pod is born with a condition, which has the time in it.
        let is_dated = template.admitted["status"]["conditions"].is_set()
            && template.attributes.now.seconds() != progress.began.seconds();
        if is_dated || template.request != *request {
            return None;
        }
        self.begin(cluster, &template.attributes, progress).copy(template, progress)
    }
}

impl Preparation<'_> {
    /// What equal requests can be copied from, if they would differ only in the name, the UID and the time.
    pub(super) fn template(&self, request: &Request, admitted: Value, prepared: &Prepared) -> Option<Template> {
        let Request::Create(request) = request else { return None };
        let attributes = self.attributes;
        let is_replica = attributes.is_for("pods")
            && attributes.name.is_empty()
            && attributes.field_manager.is_empty()
            && !attributes.dry_run
            && !self.calls.is_particular()
            && request.object.is_none()
            && prepared.response.warnings.is_empty();
        if !is_replica {
            return None;
        }
        let token_volume = Finder::new(&token_volume::name(self.seed)).into_owned();
        let mut attributes = attributes.clone();
        attributes.document = Bytes::new();
        Some(Template {
            token_volume: token_volume.find(&request.json).is_none().then_some(token_volume),
            tables_read: self.tables_read(Create)?,
            // The text is a slice of its whole batch, which it must not keep alive.
            request: CreateRequest { json: Bytes::copy_from_slice(&request.json), ..request.clone() },
            attributes,
            admitted,
            stored: prepared.edit.object.clone(),
        })
    }

    fn copy(&self, template: &Template, progress: &Progress) -> Option<Prepared> {
        let Template { attributes, admitted, stored, .. } = template;
        // A plugin may have begun to handle such Pods since the template was cached, as for a new webhook or policy.
        if self.tables_read(Create)? != template.tables_read {
            return None;
        }
        attributes.check_owner(self.cluster).ok()?;
        self.check_capacity(Create, admitted, None).ok()?;
        let (uid, name) = self.identity("", admitted["metadata"]["generateName"].str());
        self.check_name_is_free(&name).ok()?;

        let creation_timestamp = progress.began.whole_seconds();
        let identity = json!({"metadata": {
            "name": name,
            "uid": uid,
            "resourceVersion": self.revision.to_string(),
            "creationTimestamp": creation_timestamp,
        }});
        let mut text = self.pipeline.scratch.borrow_mut();
        text.clear();
        IDENTITY.splice(&stored.json.bytes(), attributes.resource.served_type()?, &identity, &mut text);
        if let Some(old_name) = &template.token_volume {
            replace_all(&mut text, old_name, token_volume::name(self.seed).as_bytes());
        }
        let object = Object {
            key: key_of(&attributes.namespace, &name),
            meta: Meta { name: name.into(), uid, revision: self.revision, creation_timestamp, ..stored.meta.clone() },
            json: Bytes::copy_from_slice(&text).into(),
            fields: stored.fields.clone(),
            is_converted: false,
        };
        self.finish(self.store(object, Effect::Created).ok()?).ok()
    }
}

/// `new` must be as long as what `old` finds.
fn replace_all(mut text: &mut [u8], old: &Finder, new: &[u8]) {
    while let Some(start) = old.find(text) {
        let (found, rest) = text[start..].split_at_mut(new.len());
        found.copy_from_slice(new);
        text = rest;
    }
}
