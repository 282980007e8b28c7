//! The admission of a [`Question`]. Nothing is stored, and the reply is the question as mutating webhooks have left it.

use std::sync::Arc;

use bytes::Bytes;
use muster_model::{Status, schema::Parsed};
use serde_json::json;

use super::{Outcome, Preparation};
use crate::{
    Halt,
    access::{Question, Topic},
    object::Object,
    plugins::Operation,
};

impl Preparation<'_> {
    pub(super) fn admit_question(&self, body: Parsed) -> Result<Outcome, Halt> {
        let attributes = self.attributes;
        let kind = attributes.subresource.own_kind().map_or(attributes.resource.api.kind.as_str(), |(_, kind)| kind);
        let mut question = Question {
            topic: Topic::of_kind(kind)?,
            namespace: attributes.namespace.to_string(),
            name: attributes.name.to_string(),
            object: body.value,
        };
        let operation = if attributes.subresource.is_connection() { Operation::Connect } else { Operation::Create };
        self.mutate(operation, &mut question.object, None)?;
        question.check(&self.cluster.objects, &self.pipeline.signing, attributes.now)?;
        self.validate(operation, &question.object, None)?;

        // An outcome names an object, though this one leaves it unchanged.
        let nothing = Object::new(&json!({"metadata": {}}), Bytes::new(), 0, None).map_err(Status::internal)?;
        Ok(Outcome { reply: Some(question.object), ..Outcome::unchanged(Arc::new(nothing)) })
    }
}
