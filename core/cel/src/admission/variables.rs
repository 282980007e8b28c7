//! The variables of admission expressions: their types for the checker, and their values for one request.

use std::{cell::OnceCell, sync::LazyLock};

use muster_model::{Json, quote};
use muster_rbac::{AUTHENTICATED, Action, Decision, User};
use serde_json::Value;

use super::{AdmissionInput, policy::PolicyScope};
use crate::{
    Budget, Fault,
    eval::Variables,
    library::{AccessCheck, Authorization, names},
    types::{
        FieldTypes,
        Type::{self, Bool, Dyn, Int, Timestamp},
        field_types,
    },
    value::{Outcome, Val},
};

const TEXT: Type = Type::String;

type Fields = LazyLock<FieldTypes>;

static KIND: Fields = LazyLock::new(|| field_types([("group", TEXT), ("version", TEXT), ("kind", TEXT)]));
static RESOURCE: Fields = LazyLock::new(|| field_types([("group", TEXT), ("version", TEXT), ("resource", TEXT)]));
static USER: Fields = LazyLock::new(|| {
    let extra = Type::map(TEXT, Type::list(TEXT));
    field_types([("username", TEXT), ("uid", TEXT), ("groups", Type::list(TEXT)), ("extra", extra)])
});
static REQUEST: Fields = LazyLock::new(|| {
    let kind = || Type::object("kubernetes.GroupVersionKind", &KIND);
    let resource = || Type::object("kubernetes.GroupVersionResource", &RESOURCE);
    field_types([
        ("kind", kind()),
        ("resource", resource()),
        ("subResource", TEXT),
        ("requestKind", kind()),
        ("requestResource", resource()),
        ("requestSubResource", TEXT),
        ("name", TEXT),
        ("namespace", TEXT),
        ("operation", TEXT),
        ("userInfo", Type::object("kubernetes.UserInfo", &USER)),
        ("dryRun", Bool),
        ("options", Dyn),
    ])
});

/// Kubernetes declares `UID` in capitals and the times as timestamps, though the values have `uid` and strings.
static NAMESPACE_METADATA: Fields = LazyLock::new(|| {
    field_types([
        ("name", TEXT),
        ("generateName", TEXT),
        ("namespace", TEXT),
        ("labels", Type::map(TEXT, TEXT)),
        ("annotations", Type::map(TEXT, TEXT)),
        ("UID", TEXT),
        ("creationTimestamp", Timestamp),
        ("deletionGracePeriodSeconds", Int),
        ("deletionTimestamp", Timestamp),
        ("generation", Int),
        ("resourceVersion", TEXT),
        ("finalizers", Type::list(TEXT)),
    ])
});
static NAMESPACE_SPEC: Fields = LazyLock::new(|| field_types([("finalizers", Type::list(TEXT))]));
static NAMESPACE_CONDITION: Fields = LazyLock::new(|| {
    field_types([
        ("status", TEXT),
        ("type", TEXT),
        ("lastTransitionTime", Timestamp),
        ("message", TEXT),
        ("reason", TEXT),
    ])
});
static NAMESPACE_STATUS: Fields = LazyLock::new(|| {
    let condition = Type::object("kubernetes.NamespaceCondition", &NAMESPACE_CONDITION);
    field_types([("conditions", Type::list(condition)), ("phase", TEXT)])
});
static NAMESPACE: Fields = LazyLock::new(|| {
    field_types([
        ("metadata", Type::object("kubernetes.NamespaceMetadata", &NAMESPACE_METADATA)),
        ("spec", Type::object("kubernetes.NamespaceSpec", &NAMESPACE_SPEC)),
        ("status", Type::object("kubernetes.NamespaceStatus", &NAMESPACE_STATUS)),
    ])
});

/// The variables that every admission expression has.
pub fn of_request(object: Type) -> Vec<(&'static str, Type)> {
    vec![
        ("object", object.clone()),
        ("oldObject", object),
        ("request", Type::object("kubernetes.AdmissionRequest", &REQUEST)),
        ("namespaceObject", Type::object("kubernetes.Namespace", &NAMESPACE)),
    ]
}

pub const OF_AUTHORIZER: [(&str, Type); 2] = [
    ("authorizer", Type::Library(names::AUTHORIZER)),
    ("authorizer.requestResource", Type::Library(names::RESOURCE_CHECK)),
];

/// The values of the variables, for one group of expressions.
#[derive(Clone, Copy)]
pub struct Values<'v, 'a> {
    pub admission: &'a AdmissionInput,
    pub params: &'a Value,
    pub namespace: &'a Value,
    pub has_authorizer: bool,
    pub scope: &'v PolicyScope,
    /// The value of each of the policy's own variables that may be read, once it is worked out. A variable is given
    /// only those before it, so that none can depend on itself.
    pub composited: &'v [OnceCell<Outcome<'a>>],
}

impl<'a> Variables<'a> for Values<'_, 'a> {
    fn get(&self, name: &str) -> Option<Outcome<'a>> {
        Some(Ok(match name {
            "object" => Val::plain(&self.admission.object),
            "oldObject" => Val::plain(&self.admission.old_object),
            "request" => Val::plain(&self.admission.request),
            "params" => Val::plain(self.params),
            "namespaceObject" => Val::plain(self.namespace),
            "variables" => Val::Variables,
            "authorizer" if self.has_authorizer => Authorization::value(names::AUTHORIZER, AccessCheck::default()),
            "authorizer.requestResource" if self.has_authorizer => {
                Authorization::value(names::RESOURCE_CHECK, target_of(&self.admission.request))
            }
            _ => return None,
        }))
    }

    fn composited(&self, name: &str, budget: &Budget) -> Option<Outcome<'a>> {
        let (place, variable) = self.scope.variable(name)?;
        let work_out = || {
            let failed = |why: String| Fault::new(format!("composited variable {} {why}", quote(name)));
            let program = variable.program.as_ref().map_err(|why| failed(format!("fails to compile: {why}")))?;
            match program.run(&Values { composited: &self.composited[..place], ..*self }, budget) {
                Err(fault @ (Fault::OutOfBudget | Fault::TooMuchWork)) => Err(fault),
                outcome => outcome.map_err(|fault| failed(format!("fails to evaluate: {fault}"))),
            }
        };
        Some(self.composited.get(place)?.get_or_init(work_out).clone())
    }

    fn authorize(&self, check: &AccessCheck) -> Option<Decision> {
        let AccessCheck { service_account, verb, path, group, resource, subresource, namespace, name } = check;
        let account = service_account.as_ref().map(|(namespace, name)| {
            // Kubernetes leaves this user out of `system:authenticated`.
            let mut user = User::service_account(namespace, name);
            user.groups.retain(|group| group != AUTHENTICATED);
            user
        });
        let action = Action { verb, group, resource, subresource, namespace, name, path: path.as_deref() };
        let authorizer = &self.admission.authorizer;
        Some(authorizer.policy.decide(account.as_ref().unwrap_or(&authorizer.user), &action))
    }
}

/// What an AdmissionRequest is aimed at.
fn target_of(request: &Value) -> AccessCheck {
    AccessCheck {
        group: request["requestResource"]["group"].str().into(),
        resource: request["requestResource"]["resource"].str().into(),
        subresource: request["subResource"].str().into(),
        namespace: request["namespace"].str().into(),
        name: request["name"].str().into(),
        ..AccessCheck::default()
    }
}
