//! The Event that says which client deleted or evicted a Pod. `muster why` reads it once the Pod is gone.

use muster_model::{Meta, names::MAX_SUBDOMAIN_LENGTH};
use muster_proto::{CreateRequest, Encoding, write::Request};
use serde_json::json;

use super::Preparation;

const MAX_CLIENT_BYTES: usize = 128;

impl Preparation<'_> {
    /// `verb` is `Deleted` or `Evicted`. Controllers give no name, so their deletions cost nothing here.
    pub(super) fn departure_event(&self, pod: &Meta, verb: &str, client: &str) -> Option<Request> {
        if !self.pipeline.records_departures {
            return None;
        }
        if client.is_empty() || self.attributes.resource.table != "pods" || pod.is_deleting() {
            return None;
        }
        // A namespace that is being deleted takes no new Event.
        if self.cluster.objects.get("namespaces", "", &pod.namespace).is_none_or(|found| found.meta.is_deleting()) {
            return None;
        }
        let client = &client[..client.floor_char_boundary(MAX_CLIENT_BYTES)];
        let stem = &pod.name[..pod.name.floor_char_boundary(MAX_SUBDOMAIN_LENGTH - ".0123456789abcdef".len())];
        let name = format!("{}.{:x}", stem.trim_end_matches(['-', '.']), self.revision);
        let event = json!({
            "apiVersion": "v1",
            "kind": "Event",
            "metadata": {"name": name, "namespace": pod.namespace},
            "involvedObject":
                {"apiVersion": "v1", "kind": "Pod", "namespace": pod.namespace, "name": pod.name, "uid": pod.uid},
            "type": "Normal",
            "reason": format!("{verb}ByClient"),
            "message": format!("{verb} by {client}"),
            "source": {"component": client},
            "firstTimestamp": self.attributes.now,
            "lastTimestamp": self.attributes.now,
            "count": 1,
        });
        let json = event.to_string().into();
        Some(Request::Create(CreateRequest { json, encoding: Encoding::None.into(), ..CreateRequest::default() }))
    }
}
