//! `x-kubernetes-validations`: a schema's CEL rules.
//!
//! `shape` tells `muster-cel` how a schema types its values, and `run` puts an object to the rules. A stored rule is
//! compiled when an object first meets it. What a new rule must be like is in `definition::rules`.

mod field_path;
mod run;
mod shape;
#[cfg(test)]
mod tests;

use std::sync::OnceLock;

use muster_cel::{Mode, Role, RuleExpression, RuleScope};
pub use run::MAX_OBJECT_COST;
use serde::Deserialize;

use super::Schema;

#[derive(Debug, Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
pub struct Rule {
    pub rule: String,
    pub message: String,
    pub message_expression: String,
    pub reason: Option<String>,
    pub field_path: String,
    pub optional_old_self: Option<bool>,
    #[serde(skip)]
    compiled: OnceLock<Box<Compiled>>,
}

#[derive(Debug)]
struct Compiled {
    rule: Result<RuleExpression, String>,
    /// Where there is none, or it does not compile, the fixed message is used.
    message: Option<RuleExpression>,
}

impl Rule {
    /// `schema` is the one that the rule stands on.
    pub(crate) fn scope<'s>(&self, schema: &'s Schema) -> RuleScope<'s> {
        RuleScope { schema, is_old_optional: self.optional_old_self == Some(true) }
    }

    fn is_compiled(&self) -> bool {
        self.compiled.get().is_some()
    }

    fn compiled(&self, schema: &Schema) -> &Compiled {
        self.compiled.get_or_init(|| {
            let compile = |source: &str, role| self.scope(schema).compile(source, role, Mode::Running);
            let message = Some(&self.message_expression).filter(|source| !source.is_empty());
            Box::new(Compiled {
                rule: compile(&self.rule, Role::Rule),
                message: message.and_then(|source| compile(source, Role::Message).ok()),
            })
        })
    }

    /// How an error names the rule: by its message if it has one.
    fn shown(&self) -> &str {
        if self.message.is_empty() { self.rule.trim() } else { self.message.trim() }
    }
}
