//! What goes with an object without being its dependent: a namespace's Events, and a Service's Endpoints.

use muster_model::{Name, Time};
use muster_proto::{DeleteRequest, Encoding, write::Request};

use super::{FollowUp, Reactor};
use crate::{Cluster, object::Change};

#[derive(Default)]
pub struct Leftovers(Vec<FollowUp>);

impl Reactor for Leftovers {
    fn observe(&mut self, change: &Change, cluster: &Cluster, _: Time) {
        let (Some(gone), None) = (&change.old, &change.new) else { return };
        let namespace = &gone.meta.namespace;
        let name = &gone.meta.name;
        match change.table.as_str() {
            // The garbage collector does not follow Events, which are many and short-lived.
            "namespaces" => self.0.extend(
                (cluster.objects.in_namespace("events", name))
                    .map(|event| FollowUp::Remove { table: Name::new_static("events"), key: event.key.clone() }),
            ),
            "services" if cluster.objects.get("endpoints", namespace, name).is_some() => {
                self.0.push(FollowUp::Write(Box::new(Request::Delete(DeleteRequest {
                    resource: "endpoints".into(),
                    namespace: namespace.to_string(),
                    name: name.to_string(),
                    encoding: Encoding::None.into(),
                    ..DeleteRequest::default()
                }))));
            }
            _ => {}
        }
    }

    fn follow_ups(&mut self, _: &Cluster, _: Time) -> Vec<FollowUp> {
        std::mem::take(&mut self.0)
    }
}
