//! The objects that a binding gives its policy as `params`.

use bytes::Bytes;
use muster_model::{Name, Revision};

use super::policy::{Binding, Policy};
use crate::{Halt, object::Object, plugins::Admission, registry::Resource, webhooks::convert_one};

/// What one binding runs its policy with.
pub struct Params {
    /// The table that they are looked for in.
    pub table: Option<Name>,
    /// The policy is run once for each of these texts, which come with their revisions. An error is a fault in the policy
    /// or the binding, in Kubernetes' words.
    pub found: Result<Vec<(Revision, Bytes)>, Misconfigured>,
}

pub enum Misconfigured {
    Policy(String),
    Binding(&'static str),
}

pub fn collect(request: &Admission, policy: &Policy, binding: &Binding) -> Result<Params, Halt> {
    let none = || Params { table: None, found: Ok(vec![(0, Bytes::from_static(b"null"))]) };
    let Some(kind) = &policy.param_kind else { return Ok(none()) };
    let Ok(resource) = request.cluster.registry.of_kind(&kind.api_version, &kind.kind) else {
        let (group, version) = kind.api_version.split_once('/').unwrap_or(("", &kind.api_version));
        let why = format!("failed to find resource referenced by paramKind: '{group}/{version}, Kind={}'", kind.kind);
        return Ok(Params { table: Some(crate::registry::DEFINITIONS.into()), found: Err(Misconfigured::Policy(why)) });
    };
    let Some(reference) = &binding.param_ref else { return Ok(none()) };
    let table = Some(resource.table.clone());
    let misconfigured = |why| Ok(Params { table: table.clone(), found: Err(Misconfigured::Binding(why)) });

    let namespace = match (resource.api.namespaced, reference.namespace.as_str()) {
        (false, "") => "",
        (false, _) => return misconfigured("paramRef.namespace must not be provided for a cluster-scoped `paramKind`"),
        // A Namespace counts as being in itself.
        (true, "") if request.resource.table == "namespaces" => &request.name,
        (true, "") => &request.namespace,
        (true, given) => given,
    };
    if resource.api.namespaced && namespace.is_empty() {
        return misconfigured("cannot use namespaced paramRef in policy binding that matches cluster-scoped resources");
    }
    let objects = &request.cluster.objects;
    let chosen: Vec<_> = match &reference.selector {
        Some(selector) => {
            objects.in_namespace(&resource.table, namespace).filter(|it| selector.matches(&it.meta.labels)).collect()
        }
        None => objects.get(&resource.table, namespace, &reference.name).into_iter().collect(),
    };
    if chosen.is_empty() && reference.parameter_not_found_action == "Deny" {
        return misconfigured("no params found for policy binding with `Deny` parameterNotFoundAction");
    }
    let mut found = Vec::new();
    for object in chosen {
        found.push((object.meta.revision, text_of(request, resource, object)?));
    }
    Ok(Params { table, found: Ok(found) })
}

/// The object in the version that the policy names.
fn text_of(request: &Admission, resource: &Resource, object: &Object) -> Result<Bytes, Halt> {
    if !resource.needs_webhook_for(object) {
        return Ok(resource.present(object)?);
    }
    let route = |client: &_| request.routes.resolve(client, &request.cluster.objects);
    let value =
        convert_one(resource, resource.read(object)?, &resource.api_version, route, request.calls, request.seed)?;
    Ok(resource.encode_served(&value))
}
