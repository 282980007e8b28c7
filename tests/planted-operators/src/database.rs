//! The custom resource of `manifests/setup/crd.yaml`.

use std::collections::BTreeMap;

use k8s_openapi::{Metadata, NamespaceResourceScope, Resource, apimachinery::pkg::apis::meta::v1::Condition};
use kube::core::ObjectMeta;
use serde::{Deserialize, Serialize};

#[derive(Clone, Debug, Deserialize)]
pub struct Database {
    pub metadata: ObjectMeta,
    pub spec: Spec,
    #[serde(default)]
    pub status: Status,
}

#[derive(Clone, Debug, Deserialize)]
pub struct Spec {
    pub version: String,
    /// A Database has a Service only if it has a port.
    pub port: Option<u16>,
    #[serde(default)]
    pub settings: BTreeMap<String, String>,
}

#[derive(Clone, Debug, Default, PartialEq, Deserialize, Serialize)]
#[serde(default, rename_all = "camelCase")]
pub struct Status {
    pub observed_generation: Option<i64>,
    pub secret_name: String,
    pub conditions: Vec<Condition>,
    pub reconciles: Option<i64>,
}

impl Resource for Database {
    const API_VERSION: &str = "example.com/v1";
    const GROUP: &str = "example.com";
    const KIND: &str = "Database";
    const VERSION: &str = "v1";
    const URL_PATH_SEGMENT: &str = "databases";
    type Scope = NamespaceResourceScope;
}

impl Metadata for Database {
    type Ty = ObjectMeta;

    fn metadata(&self) -> &ObjectMeta {
        &self.metadata
    }

    fn metadata_mut(&mut self) -> &mut ObjectMeta {
        &mut self.metadata
    }
}
