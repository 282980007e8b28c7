//! A fresh cluster with the setup applied, and the operator that runs against it.

use std::{
    ffi::OsString,
    fs,
    net::SocketAddr,
    sync::{
        Arc,
        atomic::{AtomicUsize, Ordering},
    },
    time::{Duration, Instant},
};

use anyhow::{Context, ensure};
use muster_client::Client;
use muster_cluster::{Kubeconfig, Listeners, Options, Running, Supervisor};
use muster_proto::{BatchRequest, CreateRequest, DeleteRequest, Encoding, Write, write::Request};
use serde_json::{Value, json};
use tempfile::TempDir;
use tokio::time::sleep;

use super::{PhaseEnd, Placeholders, Run, Stop, actions::Applied, operator::Operator, wait::POLL, webhooks::Webhooks};
use crate::{
    Config, Scenario,
    record::{Follower, Mark, Process, Recorder, Recording},
    secrets::Secrets,
};

const TOKEN_LIFETIME: Duration = Duration::from_hours(24);
/// How long the operator gets after SIGTERM, and how long its output is read after SIGKILL.
const GRACE: Duration = Duration::from_secs(2);

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Rights {
    /// What the setup gives the account of `--as`.
    OfAccount,
    All,
}

pub struct Sandbox<'a> {
    pub config: &'a Config,
    pub client: Client,
    pub recorder: Recorder,
    pub follower: Follower,
    pub services: Supervisor,
    /// The steps' objects, in the order in which they were first applied.
    pub applied: Vec<Applied>,
    /// Where the operator should listen.
    pub webhooks: Vec<SocketAddr>,
    /// Whether an operator that exits is started again, as Kubernetes would. Otherwise that is trouble.
    pub restarts_on_exit: bool,
    pub stops_when_forbidden: bool,
    /// How long the operator may repeat itself before that is a loop.
    pub loop_patience: Duration,
    pub exits: usize,
    pub ends: Vec<PhaseEnd>,
    pub is_healed_by_touch: bool,
    pub operator: Option<Operator>,
    command: Vec<OsString>,
    placeholders: Placeholders,
    began: Instant,
    _folder: TempDir,
}

impl<'a> Sandbox<'a> {
    /// The operator is not started yet. `secrets` are those that are known from other runs.
    pub async fn new(config: &'a Config, rights: Rights, secrets: &Secrets) -> anyhow::Result<Self> {
        let began = Instant::now();
        let folder = TempDir::with_prefix("muster-check-")?;
        let mut placeholders = Placeholders::new(folder.path().join("dir"), folder.path().join("kubeconfig"));
        fs::create_dir(&placeholders.folder)?;
        let command = config.command.iter().map(|word| placeholders.fill_argument(word)).collect::<Result<_, _>>()?;

        let Webhooks { routes, setup, local_addresses } = Webhooks::of(config, &mut placeholders)?;
        let options = Options { webhook_routes: routes, ..config.cluster.clone() };
        let recorder = Recorder::new(Recording::new(config.ignore.clone(), secrets.clone()));
        let listeners = Listeners::bind(&options).await?;
        let observer = Arc::new(recorder.clone());
        let Running { kubeconfig, services } = Running::start_observed(options, listeners, Some(observer)).await?;
        let client = Client::for_cluster(&kubeconfig)?;

        shift_revisions(&client).await?;
        grant_rights(&client, config, rights).await?;
        let refusals = super::actions::apply(&client, setup, config).await?.refusals;
        ensure!(!refusals.has_problems(), "--setup cannot be applied\n{}", secrets.hide_in(&refusals.to_string()));

        let account = config.identity();
        let token = client.request_token(&account.namespace, &account.name, TOKEN_LIFETIME).await;
        let token = token.with_context(|| format!("--setup must have the ServiceAccount {account}"))?;
        recorder.lock().secrets.learn(&token);
        let namespace = config.account.as_ref().map_or(&config.namespace, |account| &account.namespace).clone();
        Kubeconfig { token, namespace, ..kubeconfig }.write(&placeholders.kubeconfig)?;

        Ok(Self {
            follower: Follower::start(&client, &recorder).await?,
            config,
            client,
            recorder,
            services,
            applied: Vec::new(),
            webhooks: local_addresses,
            restarts_on_exit: false,
            stops_when_forbidden: false,
            loop_patience: config.patience,
            exits: 0,
            ends: Vec::new(),
            is_healed_by_touch: false,
            operator: None,
            command,
            placeholders,
            began,
            _folder: folder,
        })
    }

    pub fn start_operator(&mut self) -> anyhow::Result<()> {
        let mut recording = self.recorder.lock();
        recording.process = Process::default();
        recording.mark(Mark::Process("the operator starts".into()));
        drop(recording);
        self.operator = Some(Operator::start(&self.command, &self.placeholders.kubeconfig, &self.recorder)?);
        Ok(())
    }

    /// Sends SIGTERM, and SIGKILL if that is not enough.
    pub async fn stop_operator(&mut self) -> anyhow::Result<()> {
        if let Some(operator) = &mut self.operator {
            operator.ask_to_stop()?;
            wait_until_over(operator).await;
        }
        self.kill_operator().await;
        Ok(())
    }

    pub async fn kill_operator(&mut self) {
        if let Some(mut operator) = self.operator.take() {
            operator.kill();
            wait_until_over(&operator).await;
        }
    }

    /// Ends the run, and stops all that it has started.
    pub(super) async fn finish(mut self, scenario: Scenario, ending: Result<(), Stop>) -> anyhow::Result<Run> {
        let recording = self.recorder.take();
        self.kill_operator().await;
        drop(self.follower);
        drop(self.client);
        self.services.stop().await?;
        let trouble = match ending {
            Ok(()) => None,
            Err(Stop::Trouble(trouble)) => Some(trouble),
            Err(Stop::Error(error)) => return Err(error),
        };
        Ok(Run {
            scenario,
            recording,
            took: self.began.elapsed(),
            trouble,
            is_healed_by_touch: self.is_healed_by_touch,
            exits: self.exits,
            ends: self.ends,
        })
    }
}

async fn wait_until_over(operator: &Operator) {
    let deadline = Instant::now() + GRACE;
    while !operator.is_over() && Instant::now() < deadline {
        sleep(POLL).await;
    }
}

/// Clean runs can go so alike that their objects have the same `resourceVersion`s. A field that an operator makes from
/// one would then not be masked, and would differ after any fault. So each run begins at a revision of its own.
async fn shift_revisions(client: &Client) -> anyhow::Result<()> {
    static RUNS: AtomicUsize = AtomicUsize::new(0);
    let pairs = RUNS.fetch_add(1, Ordering::Relaxed) % 4 * 5;
    let metadata = json!({"namespace": "kube-system", "name": "muster-check"});
    let create = creation_of(&json!({"apiVersion": "v1", "kind": "ConfigMap", "metadata": metadata}));
    let delete = Request::Delete(DeleteRequest {
        resource: "configmaps".into(),
        namespace: "kube-system".into(),
        name: "muster-check".into(),
        ..DeleteRequest::default()
    });
    let requests = [create, delete].into_iter().cycle().take(2 * pairs);
    let writes = requests.map(|request| Write { request: Some(request), ..Write::default() }).collect();
    client.store().batch(BatchRequest { writes, ..BatchRequest::default() }).await?;
    Ok(())
}

async fn grant_rights(client: &Client, config: &Config, rights: Rights) -> anyhow::Result<()> {
    let account = config.identity();
    let mut objects = Vec::new();
    if config.account.is_none() {
        let metadata = json!({"namespace": account.namespace, "name": account.name});
        objects.push(json!({"apiVersion": "v1", "kind": "ServiceAccount", "metadata": metadata}));
    }
    if rights == Rights::All {
        objects.push(json!({
            "apiVersion": "rbac.authorization.k8s.io/v1",
            "kind": "ClusterRoleBinding",
            "metadata": {"name": "muster-check"},
            "roleRef": {"apiGroup": muster_rbac::GROUP, "kind": "ClusterRole", "name": "cluster-admin"},
            "subjects": [{"kind": "ServiceAccount", "namespace": account.namespace, "name": account.name}],
        }));
    }
    for object in &objects {
        super::actions::write(client, creation_of(object)).await?;
    }
    Ok(())
}

pub fn creation_of(object: &Value) -> Request {
    let json = object.to_string().into();
    Request::Create(CreateRequest { json, encoding: Encoding::None.into(), ..CreateRequest::default() })
}
