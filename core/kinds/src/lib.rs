//! What differs from one built-in kind to the next: defaults, validation, selectable fields and table columns.
//!
//! The store asks [`rules`] for a resource's [`Rules`], and so needs to know no kind itself. A rule sees one object, and
//! on an update its earlier state. It does no I/O and looks at no other object, which is admission's job. Its messages
//! are Kubernetes' own, word for word, because users' tests match on them.
//!
//! Every object passed in has been through [`muster_model::schema::conform`], so each value has its field's type.

mod access;
pub mod check;
mod cluster;
mod conversion;
mod fill;
mod json_annotation;
mod kind;
mod metadata;
mod network;
mod pod;
mod policy;
mod registry;
mod rules;
mod scale;
mod selector;
mod storage;
pub mod syntax;
mod table;
mod workloads;

pub use access::admission::validate_client as validate_webhook_client;
pub use conversion::{Conversion, conversion};
pub use metadata::{
    annotations as validate_annotations, labels as validate_labels, validate as validate_object_meta, validate_metadata,
};
pub use registry::{rules, subresource_rules};
pub use rules::{Column, Rules};
pub use scale::ScalePaths;
pub use table::{
    AGE, NAME, NAME_AND_AGE, NAME_AND_CREATED_AT, age, human_duration, name_and_age, name_and_created_at, since,
};
