//! A controller's next writes as dry runs, which ask the store whether it would take them.

use muster_controller::{Action, Write};
use muster_model::Uid;
use muster_proto::{CreateRequest, DeleteRequest, Encoding, PatchRequest, UpdateRequest, WriteOptions, write::Request};

/// A refusal that is on record may be old, or may have expired, and many are never recorded.
#[derive(Debug)]
pub struct Trial {
    pub key: TrialKey,
    pub writes: Vec<muster_proto::Write>,
}

/// The object that the writes are for. What is created for it is tried apart, since such a refusal has other remedies.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub enum TrialKey {
    Creates(Uid),
    Changes(Uid),
}

/// A binding is posted like a new object, but changes one that exists.
pub fn is_create(write: &Write) -> bool {
    matches!(write.action, Action::Create(_)) && write.subresource.is_empty()
}

/// The first write of each sort. Those that follow it are like it.
pub fn dry_runs<'w>(writes: impl IntoIterator<Item = &'w Write>) -> Vec<muster_proto::Write> {
    let mut sorts = Vec::new();
    let mut requests = Vec::new();
    for write in writes {
        let sort = (&write.resource, write.subresource, std::mem::discriminant(&write.action));
        if !sorts.contains(&sort) {
            sorts.push(sort);
            requests.push(dry_run(write));
        }
    }
    requests
}

/// It drops the write's conditions, since only admission's verdict is wanted.
fn dry_run(write: &Write) -> muster_proto::Write {
    macro_rules! request {
        ($message:ident { $($rest:tt)* }) => {
            $message {
                resource: write.resource.to_string(),
                namespace: write.namespace.to_string(),
                name: write.name.to_string(),
                encoding: Encoding::None.into(),
                $($rest)*,
                ..Default::default()
            }
        };
    }
    let subresource = write.subresource.to_owned();
    let options = Some(WriteOptions { dry_run: true, ..WriteOptions::default() });
    let request = match write.action.clone() {
        Action::Create(json) => Request::Create(request!(CreateRequest { json, subresource, options })),
        Action::Update(json) => Request::Update(request!(UpdateRequest { json, subresource, options })),
        Action::Patch(kind, json) => {
            Request::Patch(request!(PatchRequest { json, subresource, options, r#type: kind.into() }))
        }
        Action::Delete { propagation, grace_seconds } => Request::Delete(request!(DeleteRequest {
            propagation: propagation.into(),
            grace_period_seconds: grace_seconds,
            dry_run: true
        })),
    };
    muster_proto::Write { request: Some(request), after_previous: false }
}
