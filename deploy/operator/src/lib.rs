//! An operator that runs each Website as a Deployment and a Service. Nothing in it knows of Muster.
//!
//! It also lists each Website in a ConfigMap that they all share. No owner reference can remove one entry of that, so a
//! finalizer does. Every Website is an owner of the ConfigMap, which therefore goes with the last of them.

mod admission;
mod webhooks;
mod website;

use std::{fmt::Debug, sync::Arc, time::Duration};

pub use admission::TIER;
use futures_util::StreamExt;
use k8s_openapi::{
    NamespaceResourceScope,
    api::{
        apps::v1::Deployment,
        core::v1::{ConfigMap, Service},
    },
};
use kube::{
    Api, Client, Resource, ResourceExt,
    api::{Patch, PatchParams},
    runtime::{
        Controller,
        controller::{self, Action},
        finalizer::{self, Event, finalizer},
        watcher,
    },
};
use serde::de::DeserializeOwned;
use serde_json::{Value, json};
pub use webhooks::Webhooks;
pub use website::{Phase, Spec, Status, Website};

pub const FINALIZER: &str = "example.com/directory";
/// The ConfigMap that gives the address of each Website in its namespace.
pub const DIRECTORY: &str = "website-directory";

/// Runs until it is dropped.
pub async fn run(client: Client) {
    Controller::new(Api::<Website>::all(client.clone()), watcher::Config::default())
        .owns(Api::<Deployment>::all(client.clone()), watcher::Config::default())
        .owns(Api::<Service>::all(client.clone()), watcher::Config::default())
        .run(reconcile, retry, Arc::new(client))
        .for_each(async |outcome| {
            if let Err(controller::Error::QueueError(error)) = outcome {
                eprintln!("cannot watch: {error}");
            }
        })
        .await;
}

async fn reconcile(site: Arc<Website>, client: Arc<Client>) -> Result<Action, finalizer::Error<kube::Error>> {
    finalizer(&beside(&site, &client), FINALIZER, site, async |event| {
        match event {
            Event::Apply(site) => publish(&site, &client).await?,
            Event::Cleanup(site) => list(&site, &client, json!({})).await?,
        }
        Ok(Action::await_change())
    })
    .await
}

fn retry(site: Arc<Website>, error: &finalizer::Error<kube::Error>, _: Arc<Client>) -> Action {
    eprintln!("cannot reconcile {}: {error}", site.name_any());
    Action::requeue(Duration::from_secs(1))
}

async fn publish(site: &Website, client: &Client) -> kube::Result<()> {
    let name = site.name_any();
    let labels = json!({"example.com/website": name});
    let container = json!({"name": "web", "image": site.spec.image, "ports": [{"containerPort": 80}]});
    let template = json!({"metadata": {"labels": labels}, "spec": {"containers": [container]}});
    let pods = json!({"replicas": site.spec.replicas, "selector": {"matchLabels": labels}, "template": template});
    let deployment: Deployment = apply_child(site, client, pods).await?;
    let _: Service = apply_child(site, client, json!({"selector": labels, "ports": [{"port": 80}]})).await?;
    list(site, client, json!({&name: format!("http://{name}")})).await?;

    let status = status_of(site, &deployment);
    if site.status.as_ref() != Some(&status) {
        let patch = Patch::Merge(json!({"status": status}));
        beside::<Website>(site, client).patch_status(&name, &PatchParams::default(), &patch).await?;
    }
    Ok(())
}

fn status_of(site: &Website, deployment: &Deployment) -> Status {
    let seen = deployment.status.clone().unwrap_or_default();
    let counts = [seen.replicas, seen.updated_replicas, seen.available_replicas].map(Option::unwrap_or_default);
    let stalled = seen.conditions.iter().flatten().any(|it| it.reason.as_deref() == Some("ProgressDeadlineExceeded"));
    let phase = if seen.observed_generation != deployment.metadata.generation {
        Phase::Progressing
    } else if counts == [site.spec.replicas; 3] {
        Phase::Ready
    } else if stalled {
        Phase::Failed
    } else {
        Phase::Progressing
    };
    Status { phase, ready_replicas: seen.ready_replicas.unwrap_or(0), observed_generation: site.metadata.generation }
}

/// Each Website is a field manager of its own, so applying no entry removes its entry and no other.
async fn list(site: &Website, client: &Client, entry: Value) -> kube::Result<()> {
    // The owner reference stays when the entry goes. The garbage collector would never delete a directory with no owner.
    let metadata = json!({"name": DIRECTORY, "ownerReferences": [site.owner_ref(&())]});
    let directory = json!({"apiVersion": "v1", "kind": "ConfigMap", "metadata": metadata, "data": entry});
    let params = PatchParams::apply(&format!("website-{}", site.name_any()));
    match beside::<ConfigMap>(site, client).patch(DIRECTORY, &params, &Patch::Apply(directory)).await {
        // The namespace is being deleted, and the directory has already gone with it.
        Err(kube::Error::Api(refusal)) if refusal.code == 403 && site.metadata.deletion_timestamp.is_some() => Ok(()),
        outcome => outcome.map(drop),
    }
}

async fn apply_child<K>(site: &Website, client: &Client, spec: Value) -> kube::Result<K>
where
    K: Resource<DynamicType = (), Scope = NamespaceResourceScope> + Clone + Debug + DeserializeOwned,
{
    let metadata = json!({"name": site.name_any(), "ownerReferences": [site.controller_owner_ref(&())]});
    let child = json!({"apiVersion": K::api_version(&()), "kind": K::kind(&()), "metadata": metadata, "spec": spec});
    let params = PatchParams::apply("website-operator").force();
    beside(site, client).patch(&site.name_any(), &params, &Patch::Apply(child)).await
}

/// The objects of one kind in the Website's namespace.
fn beside<K: Resource<DynamicType = (), Scope = NamespaceResourceScope>>(site: &Website, client: &Client) -> Api<K> {
    Api::namespaced(client.clone(), &site.namespace().unwrap_or_default())
}
