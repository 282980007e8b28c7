//! The ConfigMap, the Service and the Deployment, each of which has the name of its Database.

use std::{
    fmt::Debug,
    hash::{BuildHasher, BuildHasherDefault, DefaultHasher, RandomState},
    sync::LazyLock,
};

use k8s_openapi::api::{
    apps::v1::Deployment,
    core::v1::{ConfigMap, Service},
};
use kube::{
    Api, Resource,
    api::{DeleteParams, Patch, PatchParams, PostParams},
    core::ObjectMeta,
};
use serde::de::DeserializeOwned;
use serde_json::{Value, json};

use crate::{LABEL, Outcome, bug::Bug, reconcile::Reconcile};

impl Reconcile<'_> {
    pub async fn write_settings(&self) -> Outcome {
        let config_maps = self.api::<ConfigMap>();
        let settings = self.database.spec.settings.clone();
        let Some(mut config_map) = config_maps.get_opt(self.name).await? else {
            let metadata = ObjectMeta { name: Some(self.name.to_owned()), ..self.child_metadata() };
            let config_map = ConfigMap { metadata, data: Some(settings), ..ConfigMap::default() };
            config_maps.create(&PostParams::default(), &config_map).await?;
            return Ok(());
        };
        if self.operator.has(Bug::KeepsOldSettings) {
            config_map.data.get_or_insert_default().extend(settings);
        } else {
            config_map.data = Some(settings);
        }
        match config_maps.replace(self.name, &PostParams::default(), &config_map).await {
            Err(kube::Error::Api(status)) if status.is_conflict() && self.operator.has(Bug::SwallowsConflict) => Ok(()),
            outcome => Ok(outcome.map(drop)?),
        }
    }

    pub async fn write_service(&self) -> Outcome {
        let services = self.api::<Service>();
        let port = self.database.spec.port;
        if self.operator.has(Bug::ExpectsAPort) {
            println!("{} listens on {}", self.name, port.expect("a Database has a port"));
        }
        let outcome = match port {
            Some(port) => {
                let spec = json!({"selector": {LABEL: self.name}, "ports": [{"port": port}]});
                apply(&services, self.name, json!({"metadata": self.child_metadata(), "spec": spec})).await.map(drop)
            }
            None if self.operator.has(Bug::KeepsOldService) => Ok(()),
            None => delete(&services, self.name).await,
        };
        match outcome {
            Err(error) if self.operator.has(Bug::SwallowsError) => eprintln!("cannot write the Service: {error}"),
            outcome => outcome?,
        }
        Ok(())
    }

    pub async fn write_deployment(&self, secret_name: &str) -> Outcome<Deployment> {
        let version = &self.database.spec.version;
        let labels = json!({LABEL: self.name, "example.com/version": version});
        let selector =
            if self.operator.has(Bug::VersionInSelector) { labels.clone() } else { json!({LABEL: self.name}) };
        let container = json!({
            "name": "database",
            "image": format!("postgres:{version}"),
            "envFrom": [{"secretRef": {"name": secret_name}}, {"configMapRef": {"name": self.name}}],
        });
        let template = json!({
            "metadata": {"labels": labels, "annotations": {"example.com/checksum": self.settings_checksum()}},
            "spec": {"containers": [container]},
        });
        let spec = json!({"replicas": 1, "selector": {"matchLabels": selector}, "template": template});
        Ok(apply(&self.api(), self.name, json!({"metadata": self.child_metadata(), "spec": spec})).await?)
    }

    /// It is in the Pod template so that new settings replace the Pods.
    fn settings_checksum(&self) -> String {
        static SEEDED: LazyLock<RandomState> = LazyLock::new(RandomState::new);
        let settings = &self.database.spec.settings;
        let checksum = if self.operator.has(Bug::SeededChecksum) {
            SEEDED.hash_one(settings)
        } else {
            BuildHasherDefault::<DefaultHasher>::default().hash_one(settings)
        };
        format!("{checksum:016x}")
    }
}

/// Applies an object on the server, after filling in its kind and its name.
pub async fn apply<K>(api: &Api<K>, name: &str, mut object: Value) -> kube::Result<K>
where
    K: Resource<DynamicType = ()> + Clone + Debug + DeserializeOwned,
{
    object["apiVersion"] = K::api_version(&()).into();
    object["kind"] = K::kind(&()).into();
    object["metadata"]["name"] = name.into();
    api.patch(name, &PatchParams::apply("database-operator").force(), &Patch::Apply(object)).await
}

/// Deletes an object, unless it has already gone.
pub async fn delete<K: Clone + Debug + DeserializeOwned>(api: &Api<K>, name: &str) -> kube::Result<()> {
    match api.delete(name, &DeleteParams::default()).await {
        Err(kube::Error::Api(status)) if status.is_not_found() => Ok(()),
        outcome => outcome.map(drop),
    }
}
