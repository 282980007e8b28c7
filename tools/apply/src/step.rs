//! The writes that apply one object, and what came of them.

use muster_manifest::{Change, Kind, Prepared};
use muster_model::{Reason, Revision, Status};
use muster_proto::{
    CreateRequest, Effect, Encoding, FieldValidation, MAX_REQUEST_BYTES, PatchRequest, PatchType, Resource, Write,
    WriteOptions, WriteResult, write::Request, write_result,
};
use serde_json::Value;

/// kubectl's own names, so that fields have one owner whichever of the two commands wrote them.
const CLIENT_SIDE: Manager = Manager { name: "kubectl-client-side-apply", force: false };
const SERVER_SIDE: Manager = Manager { name: "kubectl", force: true };

/// The writes for one object: one, or two for a Node and its status.
pub struct Step<'a> {
    pub object: &'a Prepared,
    pub writes: Vec<Write>,
    pub bytes: usize,
}

pub struct Outcome {
    pub result: Result<Effect, Status>,
    pub warnings: Vec<String>,
    /// The object's revision after the writes, or zero if they failed.
    pub revision: Revision,
}

impl Outcome {
    /// Whether a create found that the object exists.
    pub fn is_taken(&self) -> bool {
        self.result.as_ref().is_err_and(|status| status.reason == Reason::AlreadyExists)
    }
}

#[derive(Clone, Copy)]
struct Manager<'a> {
    name: &'a str,
    /// Whether it takes fields that others own.
    force: bool,
}

pub fn kinds_of(resources: Vec<Resource>) -> Vec<Kind> {
    let kind =
        |Resource { group, version, kind, plural, namespaced, .. }| Kind { group, version, kind, plural, namespaced };
    resources.into_iter().map(kind).collect()
}

impl<'a> Step<'a> {
    /// As `kubectl apply` does it.
    pub fn new(object: &'a Prepared, live: Option<&Value>) -> Self {
        let mut step = Self { object, writes: Vec::new(), bytes: 0 };
        match object.change(live) {
            Change::Create(body) => step.add(None, "", &body, CLIENT_SIDE),
            Change::StrategicPatch(body) => step.add(Some(PatchType::Strategic), "", &body, CLIENT_SIDE),
            Change::MergePatch(body) => step.add(Some(PatchType::Merge), "", &body, CLIENT_SIDE),
            Change::ServerSideApply(body) => step.add(Some(PatchType::Apply), "", &body, SERVER_SIDE),
        }
        if let Some(body) = live.and_then(|live| object.status_patch(live)) {
            step.add(Some(PatchType::Merge), "status", &body, CLIENT_SIDE);
        }
        step
    }

    pub fn server_side(object: &'a Prepared, manager: &str, force: bool) -> Self {
        let mut step = Self { object, writes: Vec::new(), bytes: 0 };
        step.add(Some(PatchType::Apply), "", &object.manifest.object, Manager { name: manager, force });
        step
    }

    fn add(&mut self, patch_type: Option<PatchType>, subresource: &str, body: &Value, manager: Manager) {
        let manifest = &self.object.manifest;
        let json = body.to_string();
        let encoding = Encoding::None.into();
        self.bytes += json.len();
        let options = Some(WriteOptions {
            field_validation: FieldValidation::Strict.into(),
            field_manager: manager.name.into(),
            ..WriteOptions::default()
        });
        let request = match patch_type {
            None => Request::Create(CreateRequest { json: json.into(), options, encoding, ..CreateRequest::default() }),
            Some(patch_type) => Request::Patch(PatchRequest {
                resource: self.object.kind.resource(),
                namespace: manifest.namespace().into(),
                name: manifest.name().into(),
                subresource: subresource.into(),
                r#type: patch_type.into(),
                json: json.into(),
                force: manager.force,
                options,
                encoding,
                ..PatchRequest::default()
            }),
        };
        self.writes.push(Write { request: Some(request), after_previous: !self.writes.is_empty() });
    }

    /// The store would refuse the whole call, without saying which object was at fault.
    pub fn is_too_large_to_send(&self) -> bool {
        self.bytes > MAX_REQUEST_BYTES / 2
    }

    /// Takes the results of its own writes from those of a batch.
    pub fn outcome(&self, results: &mut impl Iterator<Item = WriteResult>) -> Outcome {
        let mut outcome = Outcome { result: Ok(Effect::Unchanged), warnings: Vec::new(), revision: 0 };
        if self.is_too_large_to_send() {
            let message = format!("an object of {} bytes is too large for a request", self.bytes);
            return Outcome { result: Err(Status::new(Reason::RequestEntityTooLarge, message)), ..outcome };
        }
        for written in results.filter_map(|result| result.outcome).take(self.writes.len()) {
            let (result, warnings) = match written {
                write_result::Outcome::Done(done) => {
                    outcome.revision = done.revision;
                    (Ok(done.effect()), done.warnings)
                }
                write_result::Outcome::Failed(failure) => (Err(failure.into()), Vec::new()),
            };
            outcome.result = outcome.result.and_then(|first| result.map(|second| first.max(second)));
            outcome.warnings.extend(warnings);
        }
        outcome
    }
}
