//! Turns watches into reconciles, one at a time. It does the job of `kube`'s `Controller`, in which no bug can be planted.

use std::{collections::BTreeSet, pin::pin, time::Duration};

use futures_util::{Stream, StreamExt};
use k8s_openapi::api::{apps::v1::Deployment, core::v1::Secret};
use kube::{
    Api, ResourceExt,
    runtime::{
        reflector::{reflector, store::Writer},
        watcher::{self, Event, watcher},
    },
};
use tokio::{
    sync::mpsc::{UnboundedReceiver, UnboundedSender, unbounded_channel},
    time::{sleep, timeout},
};

use crate::{LABEL, Operator, Outcome, bug::Bug, database::Database, reconcile::Reconcile};

/// It is short so that the tests are quick.
const RETRY_DELAY: Duration = Duration::from_millis(50);

/// The namespace and the name of a Database.
type Key = (String, String);

pub async fn run(operator: &Operator, secret_writer: Writer<Secret>) -> Outcome {
    let client = &operator.client;
    let children = watcher::Config::default().labels(LABEL);
    let databases = watcher(Api::<Database>::all(client.clone()), watcher::Config::default());
    let deployments = watcher(Api::<Deployment>::all(client.clone()), children.clone());
    let secrets = reflector(secret_writer, watcher(Api::all(client.clone()), children));

    let (sender, receiver) = unbounded_channel();
    tokio::select! {
        outcome = enqueue(operator, databases, &sender) => outcome,
        outcome = enqueue(operator, deployments, &sender) => outcome,
        outcome = enqueue(operator, secrets, &sender) => outcome,
        outcome = work(operator, receiver) => outcome,
    }
}

/// Sends the key of each Database that has changed, or whose child has.
async fn enqueue<K: ResourceExt>(
    operator: &Operator,
    events: impl Stream<Item = watcher::Result<Event<K>>>,
    sender: &UnboundedSender<Key>,
) -> Outcome {
    let mut events = pin!(events);
    let mut has_listed = false;
    while let Some(event) = events.next().await {
        match event {
            Ok(Event::InitApply(_)) if has_listed && operator.has(Bug::IgnoresRelist) => {}
            Ok(Event::InitApply(object) | Event::Apply(object) | Event::Delete(object)) => {
                let name = object.labels().get(LABEL).cloned().unwrap_or_else(|| object.name_any());
                sender.send((object.namespace().unwrap_or_default(), name))?;
            }
            Ok(Event::Init) => {}
            Ok(Event::InitDone) => has_listed = true,
            Err(watcher::Error::WatchError(status)) if status.code == 410 && operator.has(Bug::ExitsOnExpiredWatch) => {
                return Err(status.message.into());
            }
            Err(error) => {
                eprintln!("cannot watch: {error}");
                sleep(RETRY_DELAY).await;
            }
        }
    }
    Ok(())
}

async fn work(operator: &Operator, mut receiver: UnboundedReceiver<Key>) -> Outcome {
    operator.secrets.wait_until_ready().await?;
    let mut due = BTreeSet::new();
    loop {
        if let Ok(key) = timeout(RETRY_DELAY, receiver.recv()).await {
            due.extend(key);
        }
        while let Ok(key) = receiver.try_recv() {
            due.insert(key);
        }
        for (namespace, name) in std::mem::take(&mut due) {
            let outcome = Reconcile::run(operator, &namespace, &name).await;
            if let Err(error) = &outcome {
                eprintln!("cannot reconcile {namespace}/{name}: {error}");
            }
            if outcome.is_err() || operator.has(Bug::StampsEveryPoll) {
                due.insert((namespace, name));
            }
        }
    }
}
