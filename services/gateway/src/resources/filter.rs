//! The name or the selectors of a read, for the resources that the gateway answers itself.

use muster_model::{
    Meta, Status,
    selector::{FieldSelector, FieldTerm, Selector},
};

use super::{Target, Verb};
use crate::request::{Call, options::ListOptions};

pub struct Filter {
    labels: Selector,
    fields: Vec<FieldTerm>,
}

impl Filter {
    pub fn read(call: &Call, target: &Target) -> Result<Self, Status> {
        if target.verb != Verb::List {
            let by_name = FieldTerm { field: "metadata.name".into(), value: target.name.into(), equal: true };
            return Ok(Self { labels: Selector::default(), fields: vec![by_name] });
        }
        let options = ListOptions::read(&call.query, false)?;
        let malformed = |error: muster_model::selector::SelectorError| Status::bad_request(error.to_string());
        let FieldSelector(fields) = options.field_selector.parse().map_err(malformed)?;
        match fields.iter().find(|term| !matches!(term.field.as_str(), "metadata.name" | "metadata.namespace")) {
            Some(term) => Err(Status::bad_request(format!("field label not supported: {}", term.field))),
            None => Ok(Self { labels: options.label_selector.parse().map_err(malformed)?, fields }),
        }
    }

    pub fn admits(&self, meta: &Meta) -> bool {
        let holds = |term: &FieldTerm| {
            let value = if term.field == "metadata.name" { &meta.name } else { &meta.namespace };
            (*value == term.value) == term.equal
        };
        self.labels.matches(&meta.labels) && self.fields.iter().all(holds)
    }
}
