//! `kill -9` under load. `MUSTER_KILL_ROUNDS` says how often.

use std::{collections::BTreeSet, time::Duration};

use fastrand::Rng;
use muster_client::StoreClient;
use muster_model::{Json, Revision};
use muster_proto::{CreateRequest, PatchRequest, PatchType};
use muster_testkit::{
    PATIENCE,
    objects::{bare, with, workload},
};
use serde_json::{Value, json};
use tokio::{
    sync::mpsc::{UnboundedSender, unbounded_channel},
    task::JoinSet,
    time::{sleep, timeout},
};

use crate::{
    harness::{FREE_PORTS, Folder, Objects, Up, eventually},
    ledger::Ledger,
};

const WRITERS: u64 = 4;

/// Every revision that a write has been given.
#[derive(Default)]
struct Revisions {
    used: BTreeSet<Revision>,
    /// The highest that an earlier process gave.
    floor: Revision,
}

impl Revisions {
    fn note(&mut self, revision: Revision) {
        assert!(revision > self.floor, "revision {revision} was given after {}", self.floor);
        assert!(self.used.insert(revision), "revision {revision} was used twice");
    }
}

#[tokio::test]
async fn kill_9_loses_no_acknowledged_write_and_the_cluster_converges() {
    let rounds = std::env::var("MUSTER_KILL_ROUNDS").map_or(4, |rounds| rounds.parse().unwrap());
    let (folder, mut rng, mut revisions) = (Folder::new(), Rng::with_seed(9), Revisions::default());
    let mut ledgers: Vec<_> = (0..WRITERS).map(Ledger::new).collect();
    let mut up = folder.up("").await;
    up.objects().create(workload("Deployment", "web", 3)).await.unwrap();
    for round in 0..rounds {
        ledgers = kill_under_load(up, ledgers, &mut rng, &mut revisions).await;
        if round % 4 == 3 {
            // This one dies as it recovers.
            let starting = folder.spawn(&format!("up {FREE_PORTS}"));
            sleep(Duration::from_millis(rng.u64(..400))).await;
            assert_eq!(starting.signal("KILL").await.code, None);
        }
        up = folder.up("").await;
        for ledger in &mut ledgers {
            ledger.audit(&mut up.objects().0).await.into_iter().for_each(|revision| revisions.note(revision));
        }
        revisions.floor = revisions.used.last().copied().unwrap();
        await_rollout(&up.objects()).await;
    }
    let writes: usize = ledgers.iter().map(|ledger| ledger.writes).sum();
    println!(
        "{rounds} rounds, {writes} acknowledged writes audited, {} revisions each used once",
        revisions.used.len()
    );
}

async fn kill_under_load(up: Up, ledgers: Vec<Ledger>, rng: &mut Rng, revisions: &mut Revisions) -> Vec<Ledger> {
    let ((sender, mut acknowledged), mut writers) = (unbounded_channel(), JoinSet::new());
    for mut ledger in ledgers {
        let (mut store, sender) = (up.objects().0, sender.clone());
        writers.spawn(async move {
            while let Ok(revision) = ledger.write(&mut store).await {
                revision.into_iter().for_each(|revision| sender.send(revision).unwrap());
            }
            ledger
        });
    }
    let stirring = tokio::spawn(stir(up.objects().0, rng.fork(), sender));
    for _ in 0..rng.usize(5..80) {
        revisions.note(timeout(PATIENCE, acknowledged.recv()).await.unwrap().unwrap());
    }
    assert!(writers.try_join_next().is_none() && !stirring.is_finished(), "a write failed before the kill");
    assert_eq!(up.process.signal("KILL").await.code, None);
    while let Some(revision) = acknowledged.recv().await {
        revisions.note(revision);
    }
    writers.join_all().await
}

/// Keeps the controllers in the middle of a rollout, and takes revisions for Events, which are never synced.
async fn stir(mut store: StoreClient, mut rng: Rng, revisions: UnboundedSender<Revision>) -> tonic::Result<()> {
    loop {
        let (resource, name, r#type) = ("deployments".into(), "web".into(), PatchType::Merge.into());
        let template = json!({"metadata": {"annotations": {"version": rng.u32(..3).to_string()}}});
        let json = json!({"spec": {"replicas": rng.u32(1..8), "template": template}}).to_string().into();
        store.patch(PatchRequest { resource, name, r#type, json, ..Default::default() }).await?;
        let about = json!({"involvedObject": {"kind": "Deployment", "namespace": "default", "name": "web"}});
        let json = with(bare("v1", "Event", &format!("{:x}", rng.u64(..))), about).to_string().into();
        let event = store.create(CreateRequest { json, ..Default::default() }).await?;
        revisions.send(event.into_inner().revision).unwrap();
    }
}

async fn await_rollout(objects: &Objects) {
    let spec = objects.list("deployments").await.unwrap().remove(0)["spec"].take();
    let is_wanted = |pod: &Value| {
        let version = |pod: &Value| pod["metadata"]["annotations"]["version"].clone();
        version(pod) == version(&spec["template"]) && pod["status"]["phase"] == "Running"
    };
    let look = async || {
        let (pods, web) = (objects.list("pods").await.unwrap(), objects.list("deployments").await.unwrap().remove(0));
        let wanted = pods.iter().filter(|pod| is_wanted(pod)).count();
        [
            pods.len() as i64,
            wanted as i64,
            web["status"]["updatedReplicas"].int(),
            web["status"]["availableReplicas"].int(),
        ]
    };
    eventually(look, [spec["replicas"].int(); 4]).await;
}
