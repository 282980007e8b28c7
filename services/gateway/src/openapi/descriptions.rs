//! The descriptions of Kubernetes' own types and fields, as `build.rs` gathered them.
//!
//! They lie in the program as one text with no pointers into it, so they take no memory until a document needs them.

use std::collections::HashMap;

/// Names and descriptions in turn, each ended by a zero byte.
const RECORDS: &str = include_str!(concat!(env!("OUT_DIR"), "/descriptions"));

pub struct Descriptions(HashMap<&'static str, &'static str>);

impl Descriptions {
    pub fn load() -> Self {
        let mut texts = RECORDS.split_terminator('\0');
        Self(std::iter::from_fn(|| texts.next().zip(texts.next())).collect())
    }

    pub fn of_type(&self, name: &str) -> Option<&'static str> {
        self.0.get(name).copied()
    }

    pub fn of_field(&self, type_name: &str, field: &str) -> Option<&'static str> {
        self.of_type(&format!("{type_name}.{field}"))
    }

    /// For `apiVersion`, `kind` and `metadata`, which read alike in every object.
    pub fn of_common_field(&self, field: &str) -> Option<&'static str> {
        self.of_field("io.k8s.api.core.v1.ConfigMap", field)
    }

    /// The same for a list.
    pub fn of_common_list_field(&self, field: &str) -> Option<&'static str> {
        self.of_field("io.k8s.apimachinery.pkg.apis.meta.v1.Status", field)
    }
}

#[cfg(test)]
mod tests {
    use muster_model::schema::table;

    use super::*;

    #[test]
    fn every_field_of_a_pods_spec_and_of_its_containers_is_described() {
        let descriptions = Descriptions::load();
        for name in ["io.k8s.api.core.v1.Pod", "io.k8s.api.core.v1.PodSpec", "io.k8s.api.core.v1.Container"] {
            assert!(descriptions.of_type(name).is_some(), "{name}");
            for field in &table().named(name).unwrap().fields {
                assert!(descriptions.of_field(name, field.name).is_some(), "{name}.{}", field.name);
            }
        }
    }
}
