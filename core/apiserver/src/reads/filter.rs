//! Which of a resource's objects a reader wants.

use std::{cell::LazyCell, ops::Bound::Included, sync::Arc};

use muster_model::{
    Name, Status, quote,
    selector::{FieldSelector, FieldTerm, Selector, SelectorError},
};

use crate::{
    object::{Object, key_of},
    objects::{KeyRange, keys_in},
    registry::Resource,
};

pub struct Filter {
    pub resource: Arc<Resource>,
    namespace: Name,
    labels: Selector,
    fields: Vec<(Field, FieldTerm)>,
}

#[derive(Clone, Copy, PartialEq)]
enum Field {
    Name,
    Namespace,
    /// A position among the kind's selectable fields.
    Own(usize),
}

impl Filter {
    pub fn new(resource: &Arc<Resource>, namespace: &str, labels: &str, fields: &str) -> Result<Self, Status> {
        let malformed = |error: SelectorError| Status::bad_request(error.to_string());
        let FieldSelector(terms) = fields.parse().map_err(malformed)?;
        let resolve = |term: FieldTerm| match term.field.as_str() {
            "metadata.name" => Ok((Field::Name, term)),
            "metadata.namespace" => Ok((Field::Namespace, term)),
            name => match resource.selectable_position(name) {
                Some(position) => Ok((Field::Own(position), term)),
                None => Err(unknown_field(resource, name)),
            },
        };
        Ok(Self {
            resource: resource.clone(),
            namespace: if resource.api.namespaced { namespace.into() } else { Name::default() },
            labels: labels.parse().map_err(malformed)?,
            fields: terms.into_iter().map(resolve).collect::<Result<_, _>>()?,
        })
    }

    pub fn has_selectors(&self) -> bool {
        !self.labels.is_empty() || !self.fields.is_empty()
    }

    /// A range of keys that has every match.
    pub fn keys(&self) -> KeyRange {
        let is_in_one_place = !self.namespace.is_empty() || !self.resource.api.namespaced;
        match self.fields.iter().find(|(field, term)| *field == Field::Name && term.equal && is_in_one_place) {
            Some((_, term)) => {
                let key = key_of(&self.namespace, &term.value);
                (Included(key.clone()), Included(key))
            }
            None => keys_in(&self.namespace),
        }
    }

    /// Whether a selector names a field that an object may have only once a webhook has converted it.
    pub fn reads_converted_fields(&self) -> bool {
        self.resource.has_conversion_webhook() && self.fields.iter().any(|(field, _)| matches!(field, Field::Own(_)))
    }

    /// An object that is yet to be converted passes the terms about its own fields, and must be asked about again.
    /// So does one that cannot be read, so that the reader gets the error.
    pub fn matches(&self, object: &Object) -> bool {
        let value =
            LazyCell::new(|| self.resource.read(object).ok().filter(|_| !self.resource.needs_webhook_for(object)));
        let holds = |(field, term): &(Field, FieldTerm)| {
            let is_equal = match *field {
                Field::Name => object.meta.name == term.value,
                Field::Namespace => object.meta.namespace == term.value,
                Field::Own(position) => match object.fields.get(position) {
                    Some(indexed) => *indexed == term.value,
                    None => match &*value {
                        Some(value) => self.resource.rules().selectable_value(value, &term.field) == term.value,
                        None => return true,
                    },
                },
            };
            is_equal == term.equal
        };
        (self.namespace.is_empty() || self.namespace == object.meta.namespace)
            && self.labels.matches(&object.meta.labels)
            && self.fields.iter().all(holds)
    }
}

fn unknown_field(resource: &Resource, field: &str) -> Status {
    let has_only_names = resource.served_type().is_some() && resource.rules().selectable_fields().is_empty();
    Status::bad_request(match resource.table.as_str() {
        _ if has_only_names => {
            format!(r#"{} is not a known field selector: only "metadata.name", "metadata.namespace""#, quote(field))
        }
        "jobs.batch" => format!("field label {} not supported for Job", quote(field)),
        _ => format!("field label not supported: {field}"),
    })
}
