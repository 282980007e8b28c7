//! An etcd, and stores on it.

use std::process::Stdio;

use muster_client::{Client, StoreClient};
use muster_cluster::Kubeconfig;
use muster_model::{Json, Revision};
use muster_proto::{Encoding, GetRequest, PatchRequest, WatchRequest, WatchResponse};
use muster_testkit::{
    PATIENCE,
    objects::{config_map, with},
};
use serde_json::{Value, json};
use tokio::{
    net::TcpSocket,
    process::{Child, Command},
    time::timeout,
};
use tonic::Streaming;

use crate::harness::{Folder, Objects, Process, eventually, reserve_port};

/// With this, a store does nothing by the clock while a test runs.
pub const LONG_LEASE: &str = "--etcd-lease 1h";

pub struct Rig {
    /// etcd's `HOST:PORT`.
    pub address: String,
    token: String,
    _etcd: Child,
    _ports: [TcpSocket; 2],
    pub folder: Folder,
}

impl Rig {
    pub async fn start() -> Self {
        Self::start_with(Folder::new(), "http", "").await
    }

    /// etcd may still be starting when this returns.
    pub async fn start_with(folder: Folder, scheme: &str, flags: &str) -> Self {
        let [(client_port, address), (peer_port, peer)] = [(); 2].map(|()| reserve_port().unwrap());
        let flags = format!(
            "--listen-client-urls {scheme}://{address} --advertise-client-urls {scheme}://{address} \
             --listen-peer-urls http://{peer} --initial-advertise-peer-urls http://{peer} \
             --initial-cluster default=http://{peer} {flags}"
        );
        let mut etcd = Command::new("etcd");
        etcd.args(flags.split_whitespace()).current_dir(folder.path("")).stderr(Stdio::null()).kill_on_drop(true);
        let _etcd = etcd.spawn().expect("etcd is not on PATH");
        assert_eq!(folder.run("init").await.code, Some(0));
        let token = Kubeconfig::read(folder.path(".muster/kubeconfig")).unwrap().token;
        Self { address, token, _etcd, _ports: [client_port, peer_port], folder }
    }

    pub fn store(&self, flags: &str) -> Store {
        self.store_through(&format!("http://{}", self.address), flags)
    }

    pub fn store_through(&self, members: &str, flags: &str) -> Store {
        let (_port, address) = reserve_port().unwrap();
        let process = self.folder.spawn(&format!("serve store --grpc-listen {address} --etcd {members} {flags}"));
        Store { process, client: Client::new(&address, &self.token).unwrap(), _port }
    }

    /// What `etcdctl` prints, errors too.
    pub async fn etcdctl(&self, arguments: &str) -> String {
        let mut command = Command::new("etcdctl");
        command.args(["--endpoints", &self.address, "--command-timeout=60s", "--dial-timeout=60s"]);
        let output = command.args(arguments.split_whitespace()).output().await.unwrap();
        String::from_utf8_lossy(&[output.stdout, output.stderr].concat()).trim().to_owned()
    }

    /// A second member that does not vote, once it answers.
    pub async fn add_learner(&self) -> Learner {
        let [(client_port, address), (peer_port, peer)] = [(); 2].map(|()| reserve_port().unwrap());
        let added = self.etcdctl(&format!("member add learner --learner --peer-urls http://{peer}")).await;
        let cluster = added.lines().find_map(|line| line.strip_prefix("ETCD_INITIAL_CLUSTER=")).expect(&added);
        let flags = format!(
            "--name learner --listen-client-urls http://{address} --advertise-client-urls http://{address} \
             --listen-peer-urls http://{peer} --initial-advertise-peer-urls http://{peer} \
             --initial-cluster-state existing --initial-cluster {}",
            cluster.trim_matches('"')
        );
        let mut etcd = Command::new("etcd");
        etcd.args(flags.split_whitespace()).current_dir(self.folder.path("")).stderr(Stdio::null()).kill_on_drop(true);
        let _etcd = etcd.spawn().unwrap();
        eventually(async || self.etcdctl("member list").await.contains("unstarted"), false).await;
        Learner { address, _etcd, _ports: [client_port, peer_port] }
    }

    /// Ends the leader's lease, as time would, without the leader's knowing.
    pub async fn expire_lease(&self) {
        let found: Value = serde_json::from_str(&self.etcdctl("get /muster/leader -w json").await).unwrap();
        let said = self.etcdctl(&format!("lease revoke {:x}", found["kvs"][0]["lease"].as_i64().unwrap())).await;
        assert!(said.ends_with("revoked"), "{said}");
    }
}

pub struct Learner {
    pub address: String,
    _etcd: Child,
    _ports: [TcpSocket; 2],
}

pub struct Store {
    pub process: Process,
    pub client: Client,
    _port: TcpSocket,
}

impl Store {
    pub fn calls(&self) -> StoreClient {
        self.client.store()
    }

    pub fn objects(&self) -> Objects {
        Objects(self.calls())
    }

    pub async fn leading(self) -> Self {
        self.until_it_leads().await;
        self
    }

    pub async fn until_it_leads(&self) {
        eventually(async || self.objects().list("ns").await.map(drop).map_err(|error| error.to_string()), Ok(())).await;
    }

    /// Waits until calls are refused with these words.
    pub async fn until_it_says(&self, words: &str) {
        let said = async || self.objects().list("ns").await.err().map(|error| error.to_string()).unwrap_or_default();
        eventually(async || Some(said().await).filter(|said| !said.contains(words)), None).await;
    }

    /// Makes the ConfigMap `note`, whose text the calls below use.
    pub async fn begin_note(&self, text: &str) {
        self.objects().create(with(config_map("note"), json!({"data": {"text": text}}))).await.unwrap();
    }

    pub async fn write(&self, text: &str) -> tonic::Result<Revision> {
        let (json, encoding) = (json!({"data": {"text": text}}).to_string().into(), Encoding::None.into());
        let request = PatchRequest { resource: "cm".into(), name: "note".into(), json, encoding, ..Default::default() };
        Ok(self.calls().patch(request).await?.into_inner().revision)
    }

    pub async fn read(&self) -> tonic::Result<String> {
        let encoding = Encoding::Bytes.into();
        let request = GetRequest { resource: "cm".into(), name: "note".into(), encoding, ..Default::default() };
        let note: Value = serde_json::from_slice(&self.calls().get(request).await?.into_inner().json).unwrap();
        Ok(note["data"]["text"].str().to_owned())
    }

    pub async fn watch(&self, after: Revision) -> Watch {
        let request = WatchRequest { resource: "cm".into(), resource_version: after.to_string(), ..Default::default() };
        Watch(self.calls().watch(request).await.unwrap().into_inner())
    }
}

pub struct Watch(Streaming<WatchResponse>);

impl Watch {
    /// The revisions in the next message that has any.
    pub async fn next(&mut self) -> Result<Vec<Revision>, tonic::Code> {
        loop {
            let message = timeout(PATIENCE, self.0.message()).await.unwrap().map_err(|error| error.code())?.unwrap();
            if !message.events.is_empty() {
                return Ok(message.events.iter().map(|event| event.revision).collect());
            }
        }
    }
}
