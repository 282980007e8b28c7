//! Keeps, for each ConfigMap labelled `mirror`, a Secret of the same name and data.

use std::{sync::Arc, time::Duration};

use futures_util::StreamExt;
use k8s_openapi::{
    ByteString,
    api::core::v1::{ConfigMap, Secret},
};
use kube::{
    Api, Client, Resource, ResourceExt,
    api::{ObjectMeta, PostParams},
    runtime::{Controller, controller::Action, watcher},
};

const RETRY: Duration = Duration::from_millis(100);

/// Runs until dropped. Nothing is requeued after a success, so only watch events can move it.
pub async fn run(client: Client, watching: watcher::Config) {
    let (sources, mirrors) = (Api::<ConfigMap>::default_namespaced(client.clone()), Api::default_namespaced(client));
    Controller::new(sources, watching.clone().labels("mirror"))
        .owns(mirrors.clone(), watching)
        .run(reconcile, |_, _, _| Action::requeue(RETRY), Arc::new(mirrors))
        .for_each(async |_| {})
        .await;
}

async fn reconcile(source: Arc<ConfigMap>, mirrors: Arc<Api<Secret>>) -> kube::Result<Action> {
    let (name, options) = (source.name_any(), PostParams::default());
    let entries = source.data.iter().flatten().map(|(key, text)| (key.clone(), ByteString(text.clone().into())));
    let data = Some(entries.collect());
    match mirrors.get_opt(&name).await? {
        Some(mirror) if mirror.data == data => {}
        Some(mirror) => drop(mirrors.replace(&name, &options, &Secret { data, ..mirror }).await?),
        None => {
            let owner_references = source.controller_owner_ref(&()).map(|owner| vec![owner]);
            let metadata = ObjectMeta { name: Some(name), owner_references, ..ObjectMeta::default() };
            mirrors.create(&options, &Secret { metadata, data, ..Secret::default() }).await?;
        }
    }
    Ok(Action::await_change())
}
