//! Nothing is created of a custom kind whose definition is being deleted.

use serde_json::Value;

use super::{Admission, Operation, Plugin, Reads};
use crate::{Halt, registry::DEFINITIONS};

pub struct DefinitionLifecycle;

impl Plugin for DefinitionLifecycle {
    fn name(&self) -> &'static str {
        "CustomResourceDefinitionLifecycle"
    }

    fn handles(&self, request: &Admission) -> bool {
        request.operation == Operation::Create && request.resource.served_type().is_none()
    }

    fn reads(&self) -> Reads {
        Reads::Tables(&[DEFINITIONS])
    }

    fn mutate(&self, request: &Admission, _: &mut Value, _: Option<&Value>) -> Result<(), Halt> {
        let name = &request.resource.table;
        if request.cluster.objects.get(DEFINITIONS, "", name).is_some_and(|definition| definition.meta.is_deleting()) {
            let why = "create not allowed while custom resource definition is terminating";
            return Err(request.forbid(&Value::Null, why).due_to("CustomResourceDefinition", name).into());
        }
        Ok(())
    }
}
