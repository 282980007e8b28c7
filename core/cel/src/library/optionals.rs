//! Optional values, as `self.?field` gives them.

use super::{A, Arguments, B, Library, Run};
use crate::{
    Fault,
    types::Type::{self, Bool, Int},
    value::{Outcome, Val},
};

/// The start of the year 1, which is Go's zero time.
const ZERO_TIME: i64 = -62_135_596_800;

pub(super) fn declare(library: &mut Library) {
    let optional = || Type::optional(A);
    let list = || Type::list(A);
    library.function("optional.none", &[], optional(), |_| Ok(Val::Optional(None)));
    library.function("optional.of", &[A], optional(), |call| Ok(Val::optional(Some(call.take(0)?))));
    library.function("optional.ofNonZeroValue", &[A], optional(), |call| {
        Ok(Val::optional(Some(call.take(0)?).filter(|value| !is_zero(value))))
    });
    library.method("hasValue", &[optional()], Bool, |call| Ok(matches!(call.value(0)?, Val::Optional(Some(_))).into()));
    library.method("value", &[optional()], A, |call| match call.value(0)? {
        Val::Optional(Some(inner)) => Ok(Val::clone(inner)),
        _ => Err(Fault::new("optional.none() dereference")),
    });
    library.special("or", &[optional(), optional()], optional(), Run::OptionalOr).on_receiver();
    library.special("orValue", &[optional(), A], A, Run::OptionalOrValue).on_receiver();

    library.special("_[?_]", &[list(), Int], optional(), Run::OptionalIndex);
    library.special("_[?_]", &[Type::optional(list()), Int], optional(), Run::OptionalIndex);
    library.special("_[?_]", &[Type::map(B, A), B], optional(), Run::OptionalIndex);
    library.special("_[?_]", &[Type::optional(Type::map(B, A)), B], optional(), Run::OptionalIndex);
    library.special("_[_]", &[Type::optional(list()), Int], optional(), Run::Index);
    library.special("_[_]", &[Type::optional(Type::map(B, A)), B], optional(), Run::Index);

    library.method("first", &[list()], optional(), |call| Ok(Val::optional(call.list(0)?.get(0).transpose()?)));
    library.method("last", &[list()], optional(), |call| {
        let list = call.list(0)?;
        Ok(Val::optional(list.get(list.len().saturating_sub(1)).transpose()?))
    });
    library.function("optional.unwrap", &[Type::list(optional())], list(), unwrap_all);
    library.method("unwrapOpt", &[Type::list(optional())], list(), unwrap_all);
}

/// A list or a map from a custom resource never counts as zero, even if it is empty.
fn is_zero(value: &Val) -> bool {
    match value {
        Val::Null | Val::Empty | Val::Bool(false) | Val::Int(0) | Val::Uint(0) | Val::Duration(0) => true,
        Val::Double(number) => *number == 0.0,
        Val::Timestamp(time) => time.seconds == ZERO_TIME && time.nanos == 0,
        Val::List(list) if list.has_schema() => false,
        Val::Map(map) if map.has_schema() => false,
        _ => value.size() == Some(0),
    }
}

fn unwrap_all<'a>(call: &mut Arguments<'_, 'a>) -> Outcome<'a> {
    let mut present = Vec::new();
    for item in call.list(0)?.to_vec(call.budget)? {
        let Val::Optional(inner) = item else { return Err(Fault::new(format!("value {item} is not optional"))) };
        present.extend(inner.as_deref().cloned());
    }
    Ok(Val::list(present))
}
