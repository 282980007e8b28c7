//! The `authorizer` variable of admission expressions, which asks what a user may do.
//!
//! A chain such as `authorizer.group('apps').resource('deployments').check('get').allowed()` fills in an [`AccessCheck`]
//! step by step. `check` puts it to whoever gave the expression its variables.

use std::sync::Arc;

use muster_model::{
    Name,
    names::{dns_label, dns_subdomain},
};
use muster_rbac::Decision;

use super::{Arguments, Code, Library, Price, names};
use crate::{
    Fault,
    types::Type,
    value::{Outcome, Val},
};

const PATH_CHECK: &str = "kubernetes.authorization.PathCheck";
const GROUP_CHECK: &str = "kubernetes.authorization.GroupCheck";
const DECISION: &str = "kubernetes.authorization.Decision";

/// What Kubernetes charges for a check, so that one expression can make only two.
const CHECK_COST: u64 = 350_000;

#[derive(Clone, Default)]
pub struct AccessCheck {
    /// The namespace and name of the account to ask about, in place of the requester.
    pub service_account: Option<(Name, Name)>,
    pub verb: Name,
    /// A path that names no resource, such as `/healthz`. The remaining fields are then empty.
    pub path: Option<Name>,
    pub group: Name,
    pub resource: Name,
    pub subresource: Name,
    pub namespace: Name,
    pub name: Name,
}

/// How far a chain has come.
pub enum Authorization {
    /// The name of the step's type, and the check so far.
    Asking(&'static str, AccessCheck),
    Decided(Decision),
}

impl Authorization {
    pub fn value<'a>(type_name: &'static str, check: AccessCheck) -> Val<'a> {
        Val::Authorization(Arc::new(Self::Asking(type_name, check)))
    }

    pub fn type_name(&self) -> &'static str {
        if let Self::Asking(type_name, _) = self { type_name } else { DECISION }
    }
}

pub(super) fn declare(library: &mut Library) {
    use names::{AUTHORIZER, RESOURCE_CHECK};
    let steps: [(&str, &str, &str, Price, Code); 10] = [
        (AUTHORIZER, "path", PATH_CHECK, Price::Unit, |call| {
            let path = Some(not_blank(call)?);
            Ok(Authorization::value(PATH_CHECK, AccessCheck { path, ..so_far(call)? }))
        }),
        (AUTHORIZER, "group", GROUP_CHECK, Price::Unit, |call| {
            Ok(Authorization::value(GROUP_CHECK, AccessCheck { group: argument(call)?, ..so_far(call)? }))
        }),
        (GROUP_CHECK, "resource", RESOURCE_CHECK, Price::Unit, |call| {
            on_resource(AccessCheck { resource: not_blank(call)?, ..so_far(call)? })
        }),
        (RESOURCE_CHECK, "subresource", RESOURCE_CHECK, Price::Unit, |call| {
            on_resource(AccessCheck { subresource: argument(call)?, ..so_far(call)? })
        }),
        (RESOURCE_CHECK, "namespace", RESOURCE_CHECK, Price::Unit, |call| {
            on_resource(AccessCheck { namespace: argument(call)?, ..so_far(call)? })
        }),
        (RESOURCE_CHECK, "name", RESOURCE_CHECK, Price::Unit, |call| {
            on_resource(AccessCheck { name: argument(call)?, ..so_far(call)? })
        }),
        // RBAC reads no selectors.
        (RESOURCE_CHECK, "fieldSelector", RESOURCE_CHECK, Price::Selector, |call| call.take(0)),
        (RESOURCE_CHECK, "labelSelector", RESOURCE_CHECK, Price::Selector, |call| call.take(0)),
        (PATH_CHECK, "check", DECISION, Price::Fixed(CHECK_COST), check),
        (RESOURCE_CHECK, "check", DECISION, Price::Fixed(CHECK_COST), check),
    ];
    for (from, name, to, price, code) in steps {
        library.method(name, &[Type::Library(from), Type::String], Type::Library(to), code).priced(price);
    }
    let authorizer = || Type::Library(AUTHORIZER);
    library.method("serviceAccount", &[authorizer(), Type::String, Type::String], authorizer(), service_account);

    let decided = [Type::Library(DECISION)];
    library.method("allowed", &decided, Type::Bool, |call| Ok(decision(call)?.is_allowed.into()));
    library.method("reason", &decided, Type::String, |call| call.new_text(&decision(call)?.reason));
    // RBAC always comes to a decision.
    library.method("errored", &decided, Type::Bool, |_| Ok(Val::Bool(false)));
    library.method("error", &decided, Type::String, |_| Ok(Val::text("")));
}

fn step<'c>(call: &'c Arguments) -> Result<&'c Authorization, Fault> {
    if let Val::Authorization(step) = call.value(0)? { Ok(step) } else { Err(Fault::no_overload()) }
}

fn so_far(call: &Arguments) -> Result<AccessCheck, Fault> {
    if let Authorization::Asking(_, check) = step(call)? { Ok(check.clone()) } else { Err(Fault::no_overload()) }
}

fn decision<'c>(call: &'c Arguments) -> Result<&'c Decision, Fault> {
    if let Authorization::Decided(decision) = step(call)? { Ok(decision) } else { Err(Fault::no_overload()) }
}

fn argument(call: &Arguments) -> Result<Name, Fault> {
    let text = call.text(1)?;
    call.budget.allocate_bytes(text.len())?;
    Ok(text.into())
}

fn not_blank(call: &Arguments) -> Result<Name, Fault> {
    if call.text(1)?.trim().is_empty() {
        return Err(Fault::new(format!("{} must not be empty", call.call.function)));
    }
    argument(call)
}

fn on_resource<'a>(check: AccessCheck) -> Outcome<'a> {
    Ok(Authorization::value(names::RESOURCE_CHECK, check))
}

fn service_account<'a>(call: &mut Arguments<'_, 'a>) -> Outcome<'a> {
    let (namespace, name) = (call.text(1)?, call.text(2)?);
    if !dns_subdomain(name).is_empty() {
        return Err(Fault::new("Invalid service account name"));
    }
    if !dns_label(namespace).is_empty() {
        return Err(Fault::new("Invalid service account namespace"));
    }
    let service_account = Some((namespace.into(), name.into()));
    Ok(Authorization::value(names::AUTHORIZER, AccessCheck { service_account, ..AccessCheck::default() }))
}

fn check<'a>(call: &mut Arguments<'_, 'a>) -> Outcome<'a> {
    let decision = call.variables.authorize(&AccessCheck { verb: argument(call)?, ..so_far(call)? });
    Ok(Val::Authorization(Arc::new(Authorization::Decided(decision.ok_or_else(Fault::no_overload)?))))
}
