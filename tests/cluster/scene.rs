//! A running cluster with something in it.

use std::{fs, path::Path};

use muster_model::Json;
use muster_proto::{DeleteRequest, PatchRequest, PatchType};
use serde_json::{Value, json};

use crate::harness::{Folder, Objects, Up, eventually};

pub struct Scene {
    pub folder: Folder,
    pub up: Up,
    pub objects: Objects,
}

impl Scene {
    /// With one manifest of `deploy/` applied.
    pub async fn of(manifest: &str, speed: u32) -> Self {
        let folder = Folder::new();
        fs::copy(Path::new(env!("CARGO_MANIFEST_DIR")).join("deploy").join(manifest), folder.path("in.yaml")).unwrap();
        Self::start(folder, &format!("--speed {speed} -f in.yaml")).await
    }

    /// With these objects created, in order.
    pub async fn with(flags: &str, objects: impl IntoIterator<Item = Value>) -> Self {
        let scene = Self::start(Folder::new(), flags).await;
        for object in objects {
            scene.objects.create(object).await.unwrap();
        }
        scene
    }

    async fn start(folder: Folder, flags: &str) -> Self {
        let up = folder.up(flags).await;
        Self { objects: up.objects(), folder, up }
    }

    pub async fn shows(&self, resource: &str, pointer: &str, wanted: &[&str]) {
        let column = async || {
            let mut column = self.objects.column(resource, pointer).await;
            column.sort();
            column
        };
        eventually(column, wanted).await;
    }

    pub async fn tells(&self, reason: &str, part: &str) {
        let is_told = async || {
            let events = self.objects.list("events").await.unwrap();
            events.iter().any(|event| event["reason"] == reason && event["message"].str().contains(part))
        };
        eventually(is_told, true).await;
    }

    pub async fn apply(&self, object: Value) {
        fs::write(self.folder.path("more.json"), object.to_string()).unwrap();
        let ended = self.folder.run("apply -f more.json").await;
        assert_eq!(ended.code, Some(0), "{ended:?}");
    }

    /// A JSON merge patch.
    pub async fn patch(&self, resource: &str, name: &str, patch: Value) {
        let (resource, name, json) = (resource.into(), name.into(), patch.to_string().into());
        let request = PatchRequest { resource, name, json, r#type: PatchType::Merge.into(), ..PatchRequest::default() };
        self.objects.0.clone().patch(request).await.unwrap();
    }

    /// In the name of the client `janitor`.
    pub async fn delete(&self, resource: &str, name: &str) {
        let (resource, name, client) = (resource.into(), name.into(), "janitor".into());
        self.objects
            .0
            .clone()
            .delete(DeleteRequest { resource, name, client, ..DeleteRequest::default() })
            .await
            .unwrap();
    }

    pub async fn set_down(&self, node: &str, is_down: bool) {
        self.patch("nodes", node, json!({"metadata": {"annotations": {"muster.sim/down": is_down.to_string()}}})).await;
    }
}
