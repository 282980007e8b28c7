//! The `authorizer` variable of admission expressions, which asks RBAC what the requester may do.

use std::{rc::Rc, sync::Arc};

use muster_model::{Json, Name, names};
use muster_rbac::{Action, Decision, Policy, User};
use serde_json::Value;

use super::{Called, Fault, Meter, Val};

pub const NAMES: &str = "path group serviceAccount resource subresource namespace name fieldSelector labelSelector \
    check allowed reason errored error";

/// What Kubernetes charges for a check, so that one expression can make only two.
const CHECK_COST: u64 = 350_000;

/// The roles and bindings to ask, and the user to ask about.
#[derive(Clone, Default)]
pub struct Authorizer {
    pub policy: Arc<Policy>,
    pub user: Arc<User>,
}

/// How far a chain like `authorizer.group('').resource('pods').check('get')` has come.
#[derive(Clone)]
pub struct Authorization(Rc<Step>);

enum Step {
    /// With the resource that the request is aimed at.
    Authorizer(Authorizer, Target),
    Path(Authorizer, Name),
    Group(Authorizer, Name),
    Resource(Authorizer, Target),
    Decision(Decision),
}

#[derive(Clone, Default)]
struct Target {
    group: Name,
    resource: Name,
    subresource: Name,
    namespace: Name,
    name: Name,
}

impl Authorization {
    /// The value of `authorizer` for an AdmissionRequest.
    pub fn begin(authorizer: &Authorizer, request: &Value) -> Self {
        let target = Target {
            group: request["requestResource"]["group"].str().into(),
            resource: request["requestResource"]["resource"].str().into(),
            subresource: request["subResource"].str().into(),
            namespace: request["namespace"].str().into(),
            name: request["name"].str().into(),
        };
        Self(Step::Authorizer(authorizer.clone(), target).into())
    }

    /// The value of `authorizer.requestResource`.
    pub fn request_resource(&self) -> Option<Self> {
        let Step::Authorizer(authorizer, target) = &*self.0 else { return None };
        Some(Self(Step::Resource(authorizer.clone(), target.clone()).into()))
    }
}

pub fn call<'a>(name: &str, arguments: &[Val<'a>], meter: &mut Meter) -> Called<'a> {
    let [Val::Authorization(Authorization(step)), rest @ ..] = arguments else { return Ok(None) };
    let next = match (&**step, name, rest) {
        (Step::Authorizer(asker, target), "serviceAccount", [Val::Text(namespace), Val::Text(account)]) => {
            if !names::dns_subdomain(account).is_empty() {
                return Err(Fault::new("Invalid service account name"));
            }
            if !names::is_dns_label(namespace) {
                return Err(Fault::new("Invalid service account namespace"));
            }
            // Kubernetes leaves this user out of `system:authenticated`.
            let mut user = User::service_account(namespace, account);
            user.groups.retain(|group| group != muster_rbac::AUTHENTICATED);
            Step::Authorizer(Authorizer { user: user.into(), ..asker.clone() }, target.clone())
        }
        (Step::Authorizer(asker, _), "path", [Val::Text(path)]) => Step::Path(asker.clone(), filled("path", path)?),
        (Step::Authorizer(asker, _), "group", [Val::Text(group)]) => Step::Group(asker.clone(), Name::new(&**group)),
        (Step::Group(asker, group), "resource", [Val::Text(resource)]) => {
            let resource = filled("resource", resource)?;
            Step::Resource(asker.clone(), Target { group: group.clone(), resource, ..Target::default() })
        }
        (Step::Path(asker, path), "check", [Val::Text(verb)]) => asker.check(&Action::on_path(verb, path), meter)?,
        (Step::Resource(asker, target), "check", [Val::Text(verb)]) => {
            let Target { group, resource, subresource, namespace, name } = target;
            asker.check(&Action { verb, group, resource, subresource, namespace, name, path: None }, meter)?
        }
        (Step::Resource(asker, target), part, [Val::Text(value)]) => {
            let mut target = target.clone();
            match part {
                "subresource" => target.subresource = Name::new(&**value),
                "namespace" => target.namespace = Name::new(&**value),
                "name" => target.name = Name::new(&**value),
                // RBAC reads no selectors.
                "fieldSelector" | "labelSelector" => {}
                _ => return Ok(None),
            }
            Step::Resource(asker.clone(), target)
        }
        (Step::Decision(decision), "allowed", []) => return Ok(Some(Val::Bool(decision.is_allowed))),
        (Step::Decision(decision), "reason", []) => return Ok(Some(Val::text(decision.reason.as_str()))),
        (Step::Decision(_), "errored", []) => return Ok(Some(Val::Bool(false))),
        (Step::Decision(_), "error", []) => return Ok(Some(Val::text(""))),
        _ => return Ok(None),
    };
    Ok(Some(Val::Authorization(Authorization(next.into()))))
}

impl Authorizer {
    fn check(&self, action: &Action, meter: &mut Meter) -> Result<Step, Fault> {
        meter.charge(CHECK_COST)?;
        Ok(Step::Decision(self.policy.decide(&self.user, action)))
    }
}

fn filled(what: &str, text: &str) -> Result<Name, Fault> {
    if text.trim().is_empty() { Err(Fault::new(format!("{what} must not be empty"))) } else { Ok(text.into()) }
}
