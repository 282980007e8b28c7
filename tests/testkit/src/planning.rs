//! Table tests of a controller's decisions, with no store and on any clock.

use muster_controller::{Action, Change, Clock, Controller, Plan, Queue};
use muster_model::{Json, Time};
use serde_json::{Value, json};

use crate::objects::with;

/// An object in `default` as the store would hold it. Its name is also its UID.
pub fn stored(name: &str, rest: Value) -> Value {
    with(json!({"metadata": {"name": name, "namespace": "default", "uid": name}}), rest)
}

/// The same, labelled `app: OWNER` and controlled by the object with that name.
pub fn owned(name: &str, owner: &str, rest: Value) -> Value {
    let metadata =
        json!({"labels": {"app": owner}, "ownerReferences": [{"name": owner, "uid": owner, "controller": true}]});
    with(stored(name, json!({"metadata": metadata})), rest)
}

/// Shows a controller the objects of each named source, in order.
pub fn show<C: Controller>(controller: &mut C, sources: &[(C::Input, &[Value])], now: Time) {
    for (input, objects) in sources {
        for object in *objects {
            let change = Change::new(object["metadata"]["uid"].str().into(), Some(object.to_string().into()));
            controller.observe(input, &change, Clock::at(now), &mut Queue::default());
        }
    }
}

/// What a new controller that has seen these objects decides about one key.
pub fn planned<C: Controller + Default>(key: impl Into<C::Key>, sources: &[(C::Input, &[Value])], now: Time) -> Plan {
    let mut controller = C::default();
    show(&mut controller, sources, now);
    controller.plan(&key.into(), Clock::at(now))
}

/// The writes but those of a status, as in `create db-0, delete db-2`.
pub fn actions(plan: &Plan) -> String {
    let actions = plan.writes.iter().filter(|write| write.subresource.is_empty()).map(|write| match write.action {
        Action::Create(_) => {
            let metadata = &write.body()["metadata"];
            format!("create {}", metadata["name"].as_str().unwrap_or(metadata["generateName"].str()))
        }
        Action::Delete { .. } => format!("delete {}", write.name),
        Action::Update(_) | Action::Patch(..) => format!("patch {}", write.name),
    });
    actions.collect::<Vec<_>>().join(", ")
}

/// What the plan's `Write::status` holds, or `null`.
pub fn status(plan: &Plan) -> Value {
    let write = plan.writes.iter().find(|write| write.subresource == "status");
    write.map_or(Value::Null, |write| write.body()[0]["value"].clone())
}

/// The reasons of the events that the plan records if all goes well.
pub fn reasons(plan: &Plan) -> Vec<&str> {
    let events = plan.events.iter().chain(plan.writes.iter().flat_map(|write| &write.on_success));
    events.map(|event| event.reason.as_str()).collect()
}
