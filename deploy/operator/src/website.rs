//! The custom resource of `crd.yaml`.

use k8s_openapi::{Metadata, NamespaceResourceScope, Resource};
use kube::core::{ObjectMeta, TypeMeta};
use serde::{Deserialize, Serialize};

#[derive(Clone, Debug, Deserialize, Serialize)]
pub struct Website {
    #[serde(flatten)]
    pub types: Option<TypeMeta>,
    pub metadata: ObjectMeta,
    pub spec: Spec,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub status: Option<Status>,
}

#[derive(Clone, Debug, Deserialize, Serialize)]
pub struct Spec {
    pub image: String,
    pub replicas: i32,
}

#[derive(Clone, Debug, PartialEq, Deserialize, Serialize)]
#[serde(rename_all = "camelCase")]
pub struct Status {
    pub phase: Phase,
    pub ready_replicas: i32,
    pub observed_generation: Option<i64>,
}

#[derive(Clone, Copy, Debug, PartialEq, Deserialize, Serialize)]
pub enum Phase {
    Progressing,
    Ready,
    /// The rollout has passed its deadline.
    Failed,
}

impl Resource for Website {
    const API_VERSION: &str = "example.com/v1";
    const GROUP: &str = "example.com";
    const KIND: &str = "Website";
    const VERSION: &str = "v1";
    const URL_PATH_SEGMENT: &str = "websites";
    type Scope = NamespaceResourceScope;
}

impl Metadata for Website {
    type Ty = ObjectMeta;

    fn metadata(&self) -> &ObjectMeta {
        &self.metadata
    }

    fn metadata_mut(&mut self) -> &mut ObjectMeta {
        &mut self.metadata
    }
}
