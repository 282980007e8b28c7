//! A whole document, and its JSON.

use std::collections::BTreeMap;

use muster_model::schema::table;
use muster_proto::Resource;
use serde_json::{Value, json};

use super::{Dialect, paths, schemas::Schemas};

/// Named schemas or paths. Each is kept as JSON text, because as values a document takes ten times its size in memory.
#[derive(Default)]
pub struct Section(BTreeMap<String, String>);

impl Section {
    pub fn insert(&mut self, name: &str, entry: &Value) {
        self.0.insert(name.to_owned(), entry.to_string());
    }

    pub fn contains(&self, name: &str) -> bool {
        self.0.contains_key(name)
    }

    pub fn entries(&self) -> impl Iterator<Item = (&str, Value)> {
        self.0.iter().map(|(name, text)| (name.as_str(), serde_json::from_str(text).unwrap_or_default()))
    }

    fn to_json(&self) -> String {
        let entries: Vec<_> = self.0.iter().map(|(name, text)| format!("{}:{text}", json!(name))).collect();
        format!("{{{}}}", entries.join(","))
    }
}

pub struct Document {
    dialect: Dialect,
    pub paths: Section,
    pub schemas: Section,
}

impl Document {
    pub const TITLE: &str = "Kubernetes";

    /// `schemas` has those of the custom resources already.
    pub fn new(resources: &[Resource], mut schemas: Schemas) -> Self {
        let mut all_paths = Section::default();
        for resource in resources {
            paths::add(resource, &mut schemas, &mut all_paths);
        }
        Self { dialect: schemas.dialect, paths: all_paths, schemas: schemas.finish() }
    }

    pub fn to_json(&self) -> String {
        let info = json!({"title": Self::TITLE, "version": table().kubernetes});
        let schemes = json!({"BearerToken": {"type": "apiKey", "name": "authorization", "in": "header"}});
        let paths = self.paths.to_json();
        let schemas = self.schemas.to_json();
        match self.dialect {
            Dialect::V2 => format!(
                r#"{{"swagger":"2.0","info":{info},"paths":{paths},"definitions":{schemas},"securityDefinitions":{schemes}}}"#
            ),
            Dialect::V3 => format!(
                r#"{{"openapi":"3.0.0","info":{info},"paths":{paths},"components":{{"schemas":{schemas},"securitySchemes":{schemes}}}}}"#
            ),
        }
    }
}
