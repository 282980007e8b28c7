//! Creating, mending and deleting the Pod of one ordinal.

use muster_controller::{Event, Kind, Plan, Waiting, Write};
use muster_model::Json;
use muster_workload::{Owner, Pod, REVISION_LABEL, Versioned, create_owned, delete_owned, in_turn};
use serde_json::{Value, json};

use super::Scene;
use crate::view::StatefulSet;

const NAME_LABEL: &str = "statefulset.kubernetes.io/pod-name";
const INDEX_LABEL: &str = "apps.kubernetes.io/pod-index";

impl Scene<'_> {
    /// The claims and then the Pod, unless a claim of the last Pod is still on its way out.
    pub(super) fn create(&self, ordinal: u32) -> Plan {
        let name = self.set.pod_name(ordinal);
        if let Some(claim) = self.leaving_claim(ordinal) {
            let message = format!("pvc {} is being deleted", claim.name);
            let warning = claim.is_deleting().then(|| self.failure("Create", &name, &message));
            return Plan::from(Waiting::Refused { message }).and(warning);
        }
        let create = self.reported(create_owned(self.set, &Kind::POD, &self.new_pod(ordinal, &name)), "Create", &name);
        in_turn(self.missing_claims(ordinal).into_iter().chain([create])).into()
    }

    pub(super) fn delete(&self, pod: &Pod) -> Write {
        self.reported(delete_owned(self.set, &Kind::POD, &pod.metadata), "Delete", &pod.metadata.name)
    }

    /// Restores the labels that name the Pod, and gives its claims the owners that the retention policy calls for.
    pub(super) fn mend(&self, ordinal: u32, pod: &Pod) -> Plan {
        let meta = &pod.metadata;
        let relabel = (meta.labels.get(NAME_LABEL) != Some(&meta.name) && !meta.is_deleting()).then(|| {
            let labels = json!({NAME_LABEL: meta.name, INDEX_LABEL: ordinal.to_string()});
            self.reported(
                Write::merge(&Kind::POD, meta, &json!({"metadata": {"labels": labels}})),
                "Update",
                &meta.name,
            )
        });
        self.retain_claims(ordinal, pod).and(relabel)
    }

    fn new_pod(&self, ordinal: u32, name: &str) -> Value {
        let set = self.set;
        let old = self.old_revision.filter(|_| set.keeps_old_revision(ordinal));
        let old = old.and_then(|old| Some((old.template()?, old.metadata.name.as_str())));
        let (template, revision) = old.as_ref().map_or((set.template(), self.new_revision), |(old, name)| (old, name));
        let mut pod = template.new_pod(&StatefulSet::KIND, &set.metadata);

        pod.field("metadata").set("name", name);
        let labels = pod.field("metadata").field("labels");
        for (key, value) in [(NAME_LABEL, name), (INDEX_LABEL, &ordinal.to_string()), (REVISION_LABEL, revision)] {
            labels.set(key, value);
        }
        let spec = pod.field("spec");
        spec.set("hostname", name);
        spec.set("subdomain", set.spec.service_name.as_str());
        let claimed: Vec<_> = (self.claim_names(ordinal))
            .map(|(template, claim)| json!({"name": template["metadata"]["name"], "persistentVolumeClaim": {"claimName": claim}}))
            .collect();
        let volumes = spec.list("volumes");
        volumes.retain(|volume| claimed.iter().all(|own| own["name"] != volume["name"]));
        volumes.splice(..0, claimed);
        pod
    }

    fn reported(&self, write: Write, verb: &str, pod: &str) -> Write {
        let meta = &self.set.metadata;
        let message = format!("{} Pod {pod} in StatefulSet {} successful", verb.to_lowercase(), meta.name);
        let success = Event::normal(&StatefulSet::KIND, meta, &format!("Successful{verb}"), message);
        write.reporting(success).or_report(self.failure(verb, pod, Write::ERROR))
    }

    fn failure(&self, verb: &str, pod: &str, error: &str) -> Event {
        let meta = &self.set.metadata;
        let message = format!("{} Pod {pod} in StatefulSet {} failed error: {error}", verb.to_lowercase(), meta.name);
        Event::warning(&StatefulSet::KIND, meta, &format!("Failed{verb}"), message)
    }
}
