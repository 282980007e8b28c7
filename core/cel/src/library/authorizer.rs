//! The `authorizer` variable of admission expressions.
//!
//! Muster does not enforce RBAC, so every check is allowed, as a SelfSubjectAccessReview is.

use super::{Called, Meter, Val};

pub const NAMES: &str = "path group serviceAccount resource subresource namespace name fieldSelector labelSelector \
    check allowed reason errored error";

/// What Kubernetes charges for a check, so that one expression can make only two.
const CHECK_COST: u64 = 350_000;

/// How far a chain like `authorizer.group('').resource('pods').check('get')` has come.
#[derive(Clone, Copy)]
pub enum Authorization {
    Authorizer,
    PathCheck,
    GroupCheck,
    ResourceCheck,
    Decision,
}

pub fn call<'a>(name: &str, arguments: &[Val<'a>], meter: &mut Meter) -> Called<'a> {
    use Authorization::{Authorizer, Decision, GroupCheck, PathCheck, ResourceCheck};
    let [Val::Authorization(step), rest @ ..] = arguments else { return Ok(None) };
    Ok(Some(match (step, name, rest) {
        (Authorizer, "serviceAccount", [Val::Text(_), Val::Text(_)]) => Val::Authorization(Authorizer),
        (Authorizer, "path", [Val::Text(_)]) => Val::Authorization(PathCheck),
        (Authorizer, "group", [Val::Text(_)]) => Val::Authorization(GroupCheck),
        (GroupCheck, "resource", [Val::Text(_)])
        | (ResourceCheck, "subresource" | "namespace" | "name" | "fieldSelector" | "labelSelector", [Val::Text(_)]) => {
            Val::Authorization(ResourceCheck)
        }
        (PathCheck | ResourceCheck, "check", [Val::Text(_)]) => {
            meter.charge(CHECK_COST)?;
            Val::Authorization(Decision)
        }
        (Decision, "allowed", []) => Val::Bool(true),
        (Decision, "errored", []) => Val::Bool(false),
        (Decision, "reason" | "error", []) => Val::text(""),
        _ => return Ok(None),
    }))
}
