//! The fields that an apply would take from others.

use muster_model::{Cause, Reason, Status, quote};

use crate::{
    managers::{Manager, Managers, Operation},
    set::FieldSet,
};

/// Fails if `changed` has fields of managers other than `applier`.
pub fn check(managers: &Managers, applier: &Manager, changed: &FieldSet) -> Result<(), Status> {
    let others = managers.0.iter().filter(|(manager, _)| *manager != applier);
    let mut conflicts: Vec<_> =
        others.map(|(manager, owned)| (manager, owned.fields.intersection(changed).paths())).collect();
    conflicts.retain(|(_, paths)| !paths.is_empty());
    let message = match (conflicts.iter().map(|(_, paths)| paths.len()).sum::<usize>(), conflicts.first()) {
        (_, None) => return Ok(()),
        (1, Some((manager, paths))) => format!("1 conflict: conflict with {}: {}", shown(manager), paths.concat()),
        (count, _) => {
            let listed = |(manager, paths): &(&Manager, Vec<_>)| {
                format!("conflicts with {}:\n- {}", shown(manager), paths.join("\n- "))
            };
            format!("{count} conflicts: {}", conflicts.iter().map(listed).collect::<Vec<_>>().join("\n"))
        }
    };
    let causes = conflicts.into_iter().flat_map(|(manager, paths)| {
        let message = format!("conflict with {}", shown(manager));
        paths.into_iter().map(move |field| Cause {
            reason: "FieldManagerConflict".into(),
            message: message.clone(),
            field,
        })
    });
    Err(causes.fold(Status::new(Reason::Conflict, format!("Apply failed with {message}")), Status::caused_by))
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
