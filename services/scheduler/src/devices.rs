//! What a Pod's ResourceClaims mean for whether it is placed.
//!
//! Devices are not allocated here. A Pod is held back where the manifests alone show that no allocation could succeed: its
//! claim or its class of devices is missing, or no node offers any device.

use muster_controller::{Cache, Lack};
use muster_model::{Meta, Name};
use serde::{Deserialize, de::IgnoredAny};

use crate::view::{ClaimKind, ClaimRef, Pod};

#[derive(Default)]
pub struct Devices {
    pub claims: Cache<Claim>,
    pub templates: Cache<Claim>,
    pub classes: Cache<Named>,
    pub slices: Cache<Named>,
}

#[derive(Deserialize)]
pub struct Named {
    metadata: Meta,
}

/// A ResourceClaim or a ResourceClaimTemplate.
#[derive(Default, Deserialize)]
#[serde(default)]
pub struct Claim {
    pub metadata: Meta,
    spec: ClaimSpec,
    status: ClaimStatus,
}

muster_controller::view!(Claim, Named);

#[derive(Default, Deserialize)]
#[serde(default)]
struct ClaimSpec {
    devices: Requests,
    /// A template has the spec of its claims here.
    spec: Option<Box<ClaimSpec>>,
}

#[derive(Default, Deserialize)]
#[serde(default)]
struct ClaimStatus {
    allocation: Option<IgnoredAny>,
}

#[derive(Default, Deserialize)]
#[serde(default)]
struct Requests {
    #[serde(deserialize_with = "muster_controller::null_as_default")]
    requests: Vec<Request>,
}

#[derive(Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
struct Request {
    name: Name,
    exactly: Option<Wish>,
    first_available: Vec<Wish>,
}

#[derive(Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
struct Wish {
    /// Only an alternative has one.
    name: Name,
    device_class_name: Name,
}

impl Devices {
    /// The claim or template that is missing. Kubernetes does not so much as queue such a Pod, and tells it nothing.
    pub fn lack(&self, pod: &Pod) -> Option<Lack> {
        self.claims_of(pod).find_map(Result::err)
    }

    /// The scheduler's message, if no node can give the Pod its devices.
    pub fn objection(&self, pod: &Pod, nodes: usize) -> Option<String> {
        let unallocated = self.claims_of(pod).flatten().filter(|claim| claim.status.allocation.is_none());
        let requests =
            unallocated.flat_map(|claim| &claim.spec.spec.as_deref().unwrap_or(&claim.spec).devices.requests);
        let requests: Vec<_> = requests.collect();
        let reason = match requests.iter().find_map(|request| self.missing_class(request)) {
            Some(missing) => format!("{missing}. no new claims to deallocate"),
            None if requests.is_empty() || !self.slices.is_empty() => return None,
            None => format!("{nodes} cannot allocate all claims. still not schedulable"),
        };
        let none = format!("0/{nodes} nodes are available");
        Some(format!("{none}: {reason}, preemption: {none}: {nodes} Preemption is not helpful for scheduling."))
    }

    fn missing_class(&self, request: &Request) -> Option<String> {
        let mut wishes = request.exactly.iter().chain(&request.first_available);
        let wish = wishes.find(|wish| self.classes.named("", &wish.device_class_name).is_none())?;
        let slash = if wish.name.is_empty() { "" } else { "/" };
        Some(format!(
            "request {}{slash}{}: device class {} does not exist",
            request.name, wish.name, wish.device_class_name
        ))
    }

    fn claims_of(&self, pod: &Pod) -> impl Iterator<Item = Result<&Claim, Lack>> {
        pod.claims.iter().filter_map(move |ClaimRef { name, kind }| {
            let (cache, kind) = match kind {
                ClaimKind::Devices => (&self.claims, "ResourceClaim"),
                ClaimKind::DeviceTemplate => (&self.templates, "ResourceClaimTemplate"),
                ClaimKind::Volume | ClaimKind::EphemeralVolume => return None,
            };
            let lack =
                || Lack { kind, name: name.clone(), message: format!("{} \"{name}\" not found", kind.to_lowercase()) };
            Some(cache.named(&pod.namespace, name).ok_or_else(lack))
        })
    }
}
