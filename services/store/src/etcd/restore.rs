//! Puts a snapshot's objects into etcd. It takes the lead for that, so no store can serve meanwhile.

use std::sync::Arc;

use muster_apiserver::Commit;
use tokio::time::Instant;

use super::{Campaign, Etcd, EtcdConfig, EtcdError, Lead, Records, keys::Head, members::FIRST_PATIENCE, packing::pack};
use crate::RestoreError;

pub async fn restore(config: &EtcdConfig, cluster: &Commit, overwrite: bool) -> Result<(), RestoreError> {
    let etcd = Arc::new(Etcd::new(config)?);
    // A leader that was killed keeps the lead for a while.
    let deadline = Instant::now() + config.lease + FIRST_PATIENCE;
    let tenure = loop {
        match etcd.campaign("muster snapshot restore").await? {
            Campaign::Won(tenure) => break tenure,
            Campaign::Lost { leader, .. } if Instant::now() > deadline => return Err(RestoreError::Led(leader)),
            Campaign::Lost { seen_at, .. } => etcd.await_vacancy(seen_at).await,
        }
    };
    let outcome = replace(tenure.lead.clone(), cluster, overwrite).await;
    tenure.resign().await;
    outcome.and_then(|done| done.then_some(()).ok_or(RestoreError::Occupied(format!("etcd under {}", config.prefix))))
}

/// Gives false if there is a cluster already that must be kept.
async fn replace(lead: Arc<Lead>, cluster: &Commit, overwrite: bool) -> Result<bool, RestoreError> {
    let (mut records, stored) = Records::unread(lead).await?;
    let is_occupied = match stored.as_deref().map(Head::parse) {
        None => records.has_objects().await?,
        Some(head) => !head.is_ok_and(|head| head.restoring),
    };
    if is_occupied && !overwrite {
        return Ok(false);
    }
    write(&mut records, cluster).await?;
    Ok(true)
}

async fn write(records: &mut Records, cluster: &Commit) -> Result<(), EtcdError> {
    let objects = cluster.changes.len() as i64;
    records.head = Head { revision: cluster.revision, objects, restoring: true, ..Head::EMPTY };
    records.transact(vec![records.keys().objects.clear(), records.keys().journal.clear()]).await?;
    for part in pack(records.keys(), cluster.changes.chunks(1)).into_iter().flat_map(|step| step.parts) {
        records.transact(part).await?;
    }
    records.head.restoring = false;
    records.transact(Vec::new()).await
}
