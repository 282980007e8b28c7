//! The fields that an apply would take from others.

use muster_model::{Cause, Reason, Status, quote};

use crate::{
    MAX_MESSAGE_BYTES,
    managers::{Manager, Managers, Operation},
    set::FieldSet,
    versions::Differences,
};

/// Fails if the write changes fields of any of the `others`, apart from those that it has `inherited`.
pub fn check(others: &Managers, differences: &Differences, inherited: &FieldSet) -> Result<(), Status> {
    let mut causes = Vec::new();
    let mut count = 0;
    let mut bytes = 0;
    let mut list = Vec::new();
    for (manager, owned) in &others.0 {
        let manager = shown(manager);
        let before = causes.len();
        let taken = owned.fields.intersection(&differences.seen_by(owned).changed).without(inherited);
        taken.each_path(&mut String::new(), &mut |field| {
            count += 1;
            if bytes >= MAX_MESSAGE_BYTES {
                return;
            }
            bytes += field.len() + manager.len();
            if causes.len() == before {
                list.push(format!("conflicts with {manager}:"));
            }
            list.push(format!("- {field}"));
            let message = format!("conflict with {manager}");
            causes.push(Cause { reason: "FieldManagerConflict".into(), message, field: field.into() });
        });
    }
    let message = match causes.first() {
        None => return Ok(()),
        Some(only) if count == 1 => format!("Apply failed with 1 conflict: {}: {}", only.message, only.field),
        Some(_) => format!("Apply failed with {count} conflicts: {}", list.join("\n")),
    };
    Err(causes.into_iter().fold(Status::new(Reason::Conflict, message), Status::caused_by))
}

fn shown(manager: &Manager) -> String {
    let mut shown = quote(&manager.name);
    if !manager.subresource.is_empty() {
        shown += &format!(" with subresource {}", quote(&manager.subresource));
    }
    if let Operation::Update { api_version } = &manager.operation {
        shown += &format!(" using {api_version}");
    }
    shown
}
