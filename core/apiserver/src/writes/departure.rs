//! The Event that says which client deleted or evicted a Pod. `muster why` reads it once the Pod is gone.

use muster_model::{Meta, names::MAX_SUBDOMAIN_LENGTH};
use muster_proto::{CreateRequest, Encoding, write::Request};
use serde_json::json;

use super::{Attempt, Writer};

const MAX_CLIENT_BYTES: usize = 128;

impl Writer {
    /// `verb` is `Deleted` or `Evicted`. Controllers give no name, so their deletions cost nothing here.
    pub(super) fn record_departure(&mut self, attempt: &Attempt, pod: &Meta, verb: &str, client: &str) {
        if client.is_empty() || attempt.dry_run || attempt.resource.table != "pods" || pod.is_deleting() {
            return;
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
            "firstTimestamp": attempt.now,
            "lastTimestamp": attempt.now,
            "count": 1,
        });
        let (json, encoding) = (event.to_string().into(), Encoding::None.into());
        let create = Request::Create(CreateRequest { json, encoding, ..CreateRequest::default() });
        // Events are best effort: a namespace that is being deleted takes none.
        self.serve(create, &mut Vec::new(), attempt.now).ok();
    }
}
