//! The PersistentVolumeClaims of one ordinal.
//!
//! Nothing here deletes a claim. The retention policy is carried out by giving it an owner, the set or the Pod,
//! with which the garbage collector then takes it.

use muster_controller::{Event, Kind, Plan, Write};
use muster_model::{Json, Meta, OwnerRef};
use muster_workload::{Owner, Pod, create_owned};
use serde_json::{Value, json};

use super::Scene;
use crate::view::{Claim, StatefulSet};

impl Scene<'_> {
    /// Each template, with the name of its claim.
    pub(super) fn claim_names(&self, ordinal: u32) -> impl Iterator<Item = (&Value, String)> {
        let templates = self.set.spec.volume_claim_templates.iter();
        templates.map(move |template| (template, format!("{}-{ordinal}", self.set.claim_prefix(template))))
    }

    fn existing_claims(&self, ordinal: u32) -> impl Iterator<Item = &Meta> {
        let claims = self.claim_names(ordinal).map(|(_, name)| self.claims.named(&self.set.metadata.namespace, &name));
        claims.flatten().map(|claim| &claim.metadata)
    }

    /// For an ordinal without a Pod: a claim that is being deleted, or that went to an earlier Pod and soon will be.
    pub(super) fn leaving_claim(&self, ordinal: u32) -> Option<&Meta> {
        let pod = self.set.pod_name(ordinal);
        let is_pods = |owner: &OwnerRef| owner.kind == Kind::POD.name && owner.name == pod;
        let is_stale = |claim: &Meta| claim.controller().is_some_and(is_pods) && claim.owner_references.len() == 1;
        self.existing_claims(ordinal).find(|claim| claim.is_deleting() || is_stale(claim))
    }

    pub(super) fn missing_claims(&self, ordinal: u32) -> Vec<Write> {
        let set = self.set;
        let meta = &self.set.metadata;
        let missing = self.claim_names(ordinal).filter(|(_, name)| self.claims.named(&meta.namespace, name).is_none());
        let create = |(template, name): (&Value, String)| {
            let mut metadata = json!({"name": name, "ownerReferences": self.first_owners(template)});
            for inherited in ["labels", "annotations", "finalizers"] {
                metadata.set(inherited, template["metadata"][inherited].clone());
            }
            for (key, value) in set.spec.selector.match_labels.iter() {
                metadata.field("labels").set(key, value.as_str());
            }
            let pod = set.pod_name(ordinal);
            let kind = &StatefulSet::KIND;
            let success = format!("create Claim {name} Pod {pod} in StatefulSet {} success", meta.name);
            let failure =
                format!("create Claim {name} for Pod {pod} in StatefulSet {} failed error: {{error}}", meta.name);
            create_owned(set, &Claim::KIND, &json!({"metadata": metadata, "spec": template["spec"]}))
                .reporting(Event::normal(kind, meta, "SuccessfulCreate", success))
                .or_report(Event::warning(kind, meta, "FailedCreate", failure))
        };
        missing.map(create).collect()
    }

    /// The owners of a new claim: those of its template, and the set unless one of those is the controller.
    fn first_owners(&self, template: &Value) -> Vec<Value> {
        let mut owners = template["metadata"]["ownerReferences"].items().to_vec();
        if !owners.iter().any(|owner| owner["controller"].is_true()) {
            owners.extend(self.set_as_owner().map(|owner| json!(owner)));
        }
        owners
    }

    pub(super) fn retain_claims(&self, ordinal: u32, pod: &Pod) -> Plan {
        let set = &self.set.metadata;
        let is_ours = |owner: &OwnerRef| owner.uid == set.uid || owner.uid == pod.metadata.uid;
        let retain = |claim: &Meta| {
            let others = claim.owner_references.iter().filter(|owner| !is_ours(owner));
            let wanted =
                match self.set.spec.retention.when_scaled == "Delete" && !self.set.ordinals().contains(&ordinal) {
                    true => Some(Kind::POD.controller_ref(&pod.metadata)),
                    false => self.set_as_owner(),
                };
            if wanted.is_some() && others.clone().any(|owner| owner.controller) {
                let message = format!(
                    "PersistentVolumeClaim {} has a conflicting OwnerReference that acts as a managing controller, \
                     the retention policy is ignored for this claim",
                    claim.name
                );
                return Event::warning(&StatefulSet::KIND, set, "ConflictingController", message).into();
            }
            if claim.owner_references.iter().filter(|owner| is_ours(owner)).eq(&wanted) {
                return Plan::default();
            }
            let patch = json!({"metadata": {"ownerReferences": others.chain(&wanted).collect::<Vec<_>>()}});
            Write::merge(&Claim::KIND, claim, &patch).if_unchanged(claim).if_alive(&StatefulSet::KIND, set).into()
        };
        self.existing_claims(ordinal).filter(|claim| !claim.is_deleting()).map(retain).collect()
    }

    fn set_as_owner(&self) -> Option<OwnerRef> {
        (self.set.spec.retention.when_deleted == "Delete").then(|| StatefulSet::KIND.controller_ref(&self.set.metadata))
    }
}
