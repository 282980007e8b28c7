//! The expressions in a definition's `x-kubernetes-validations`, which see one value of an object as `self`, and its
//! earlier state as `oldSelf`.

use serde_json::Value;

use crate::{
    Budget, Fault, Mode, Shape,
    eval::Variables,
    program::{Environment, Program},
    shape,
    types::Type,
    value::{Outcome, Val},
};

/// The name of `self`'s type in messages. Kubernetes has a random number in the place of the zero.
const SELF_TYPE: &str = "selfType0";

/// Which of a rule's two expressions this is.
#[derive(Clone, Copy, PartialEq)]
pub enum Role {
    Rule,
    Message,
}

/// Where a rule stands.
#[derive(Clone, Copy)]
pub struct RuleScope<'s> {
    pub schema: &'s dyn Shape,
    /// Whether `oldSelf` is an optional, as `optionalOldSelf` asks.
    pub is_old_optional: bool,
}

#[derive(Debug)]
pub struct RuleExpression {
    program: Program,
    pub reads_old_self: bool,
    /// The most that one run can cost, as Kubernetes estimates it.
    pub max_cost: u64,
}

/// What a rule runs on.
#[derive(Clone, Copy)]
pub struct RuleInput<'a> {
    pub schema: &'a dyn Shape,
    pub value: &'a Value,
    pub old: OldSelf<'a>,
}

#[derive(Clone, Copy)]
pub enum OldSelf<'a> {
    /// If there is no earlier value, reading `oldSelf` is an error.
    Plain(Option<&'a Value>),
    Optional(Option<&'a Value>),
}

impl RuleScope<'_> {
    /// Whether the schema gives `self` a type. No rule can stand on one that does not.
    pub fn has_type(&self) -> bool {
        Type::of_shape(self.schema, SELF_TYPE).is_some()
    }

    /// The error is what Kubernetes says of the expression when it refuses the definition.
    pub fn compile(&self, source: &str, role: Role, mode: Mode) -> Result<RuleExpression, String> {
        let own = Type::of_shape(self.schema, SELF_TYPE).unwrap_or(Type::Dyn);
        let old = if self.is_old_optional { Type::optional(own.clone()) } else { own.clone() };
        let checked = Environment::new(vec![("self", own), ("oldSelf", old)], mode).check(source);
        let checked =
            checked.map_err(|why| if role == Role::Message { format!("messageExpression {why}") } else { why })?;
        match (role, checked.result_type()) {
            _ if mode == Mode::Running => {}
            (Role::Rule, Type::Bool) | (Role::Message, Type::String) => {}
            (Role::Rule, _) => return Err("cel expression must evaluate to a bool".to_owned()),
            (Role::Message, _) => return Err("messageExpression must evaluate to a string".to_owned()),
        }
        let reads_old_self = checked.root.descendants().any(|node| node.is_name("oldSelf"));
        let max_cost = checked.max_cost(&|path| self.size_at(path));
        let subject = if role == Role::Message { "messageExpression" } else { "program" };
        let program = checked.into_program().map_err(|why| format!("{subject} {why}"))?;
        Ok(RuleExpression { program, reads_old_self, max_cost })
    }

    /// Kubernetes takes a path's first step for `self`, whatever it is.
    fn size_at(&self, path: &[&str]) -> Option<u64> {
        let mut schema = self.schema;
        for (place, step) in path.iter().enumerate().skip(1) {
            schema = match *step {
                "@items" | "@values" => schema.items().or(schema.values())?,
                // A map's keys count as empty.
                "@keys" => return schema.values().filter(|_| place + 1 == path.len()).map(|_| 0),
                _ if schema.values().is_some() => return None,
                written => {
                    let name =
                        shape::unescape(written).filter(|name| shape::escape(name).as_deref() == Some(written))?;
                    schema.field(&name)?
                }
            };
        }
        shape::max_size(schema)
    }
}

impl RuleExpression {
    /// Runs a rule.
    pub fn holds(&self, input: &RuleInput, budget: &Budget) -> Result<bool, Fault> {
        Ok(matches!(self.program.run(input, budget)?, Val::Bool(true)))
    }

    /// Runs a message expression.
    pub fn text(&self, input: &RuleInput, budget: &Budget) -> Result<String, Fault> {
        match self.program.run(input, budget)? {
            Val::Text(text) => Ok(text.to_string()),
            _ => Err(Fault::no_overload()),
        }
    }
}

impl<'a> Variables<'a> for RuleInput<'a> {
    fn get(&self, name: &str) -> Option<Outcome<'a>> {
        let typed = |value| Val::typed(value, self.schema);
        match (name, self.old) {
            ("self", _) => Some(typed(self.value)),
            ("oldSelf", OldSelf::Plain(old)) => old.map(typed),
            ("oldSelf", OldSelf::Optional(old)) => Some(old.map(typed).transpose().map(Val::optional)),
            _ => None,
        }
    }
}
