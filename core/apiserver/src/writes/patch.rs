use muster_model::{
    Reason, Status, patch,
    schema::{Parsed, Type},
};
use muster_proto::PatchType;
use serde_json::Value;

use super::{Attempt, Done, Writer, part::Part, update::Current};
use crate::registry::scale_type;

impl Writer {
    pub(super) fn patch(&mut self, attempt: &Attempt, kind: PatchType, body: Parsed) -> Result<Done, Status> {
        let stored = attempt.target(&self.cluster)?;
        // A write to an object that is being deleted may be its last, and then answers with all of it.
        let part = Part::for_patch(attempt, kind, &body.value).filter(|_| !stored.meta.is_deleting());
        let current = Current { value: attempt.read_part(&stored, part.as_ref()), stored, part };
        if let Some(paths) = attempt.scale_paths() {
            let patched = patched(paths.scale_of(&current.value), kind, body, Some(scale_type()?))?;
            let scale = attempt.decode_owned_scale(patched, paths, Some(&current))?;
            return self.rescale(attempt, paths, &scale, current);
        }
        let served = attempt.resource.to_served(current.value.clone());
        let object =
            attempt.decode_owned(patched(served, kind, body, attempt.resource.served_type())?, Some(&current.value))?;
        self.update(attempt, object, current)
    }
}

fn patched(mut value: Value, kind: PatchType, body: Parsed, of: Option<&Type>) -> Result<Parsed, Status> {
    match (kind, of) {
        (PatchType::Json, _) => patch::json(&mut value, body.value)?,
        (PatchType::Merge, _) => patch::merge(&mut value, body.value)?,
        (PatchType::Strategic, Some(message)) => patch::strategic(&mut value, body.value, message)?,
        (PatchType::Strategic | PatchType::Apply, _) => {
            let accepted = "application/json-patch+json, application/merge-patch+json, application/apply-patch+yaml";
            let message =
                format!("the body of the request was in an unknown format - accepted media types include: {accepted}");
            return Err(Status::new(Reason::UnsupportedMediaType, message));
        }
    }
    Ok(Parsed { value, duplicates: body.duplicates })
}
