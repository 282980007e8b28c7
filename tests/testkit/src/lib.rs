//! A real store on a free port, for the tests of the services around it.

#![allow(clippy::unwrap_used, clippy::panic, reason = "a panic is how a test fails")]

mod calls;
mod cancelling;
mod crashing;
mod etcd;
pub mod objects;
pub mod planning;
mod waiting;
pub mod webhook;

use std::{
    net::SocketAddr,
    sync::{Arc, LazyLock},
};

pub use cancelling::survives_cancelled_requests;
pub use etcd::etcd_of_this_run;
use muster_client::Client;
use muster_controller::Driver;
use muster_store::{ClusterKeys, Config, Store};
use tempfile::TempDir;
use tokio::{net::TcpListener, runtime::Runtime, sync::watch, task::JoinSet};
use tokio_util::sync::{CancellationToken, DropGuard};
pub use waiting::PATIENCE;

pub const TOKEN: &str = "test-token";

/// Calls name an object as `NAME`, in `default` if it has a namespace, or as `NAMESPACE/NAME`.
pub struct TestStore {
    config: Config,
    address: SocketAddr,
    client: Client,
    server: Option<Running>,
    _folder: TempDir,
}

impl TestStore {
    pub async fn start() -> Self {
        Self::start_with(|_| {}).await
    }

    /// For another speed or other limits.
    pub async fn start_with(change: impl FnOnce(&mut Config)) -> Self {
        Self::start_on_sled(|config| {
            config.etcd = etcd_of_this_run();
            change(config);
        })
        .await
    }

    /// For tests of the data folder itself, whichever backend the other tests run on.
    pub async fn start_on_sled(change: impl FnOnce(&mut Config)) -> Self {
        let folder = TempDir::new().unwrap();
        let mut config = Config { data_dir: Some(folder.path().into()), token: TOKEN.into(), ..Config::default() };
        config.signing.keys = Some(new_keys());
        change(&mut config);
        let listener = TcpListener::bind("127.0.0.1:0").await.unwrap();
        let address = listener.local_addr().unwrap();
        let client = Client::new(&address.to_string(), TOKEN).unwrap();
        let store = Self { server: Some(serve(&config, listener)), config, address, client, _folder: folder };
        store.until_it_leads().await;
        store
    }

    pub fn address(&self) -> String {
        self.address.to_string()
    }

    pub fn client(&self) -> Client {
        self.client.clone()
    }

    pub fn config(&self) -> &Config {
        &self.config
    }

    pub async fn stop(&mut self) {
        if let Some(server) = self.server.take() {
            server.stop().await;
        }
    }

    /// Stops the store if it runs, and starts it on the same folder and port.
    pub async fn restart(&mut self) {
        self.stop().await;
        self.server = Some(serve(&self.config, TcpListener::bind(self.address).await.unwrap()));
        self.client = self.client.apart();
        self.until_it_leads().await;
    }

    /// Runs controllers until the result is stopped or dropped. Returns once they have started.
    pub async fn run(&self, drivers: impl IntoIterator<Item = Driver>) -> Running {
        let stop = CancellationToken::new();
        let mut tasks = JoinSet::new();
        for driver in drivers {
            let (synced, mut is_synced) = watch::channel(false);
            tasks.spawn(muster_executor::run(driver, self.client.apart(), stop.clone(), synced));
            tokio::time::timeout(PATIENCE, is_synced.wait_for(|synced| *synced)).await.unwrap().unwrap();
        }
        Running { stop: stop.drop_guard(), tasks }
    }
}

#[must_use = "dropping it stops what runs"]
pub struct Running {
    stop: DropGuard,
    tasks: JoinSet<()>,
}

impl Running {
    pub async fn stop(self) {
        drop(self.stop);
        self.tasks.join_all().await;
    }
}

fn new_keys() -> Arc<ClusterKeys> {
    let credentials = muster_credentials::Credentials::generate(&[]).unwrap();
    Arc::new(ClusterKeys {
        tokens: credentials.token_keys().unwrap(),
        clients: credentials.client_authority().unwrap(),
    })
}

fn serve(config: &Config, listener: TcpListener) -> Running {
    // On the test's own runtime the store would leave every write to its thread, which it does not in the program.
    static RUNTIME: LazyLock<Runtime> = LazyLock::new(|| Runtime::new().unwrap());
    let store = Store::open(config.clone()).unwrap();
    let stop = CancellationToken::new();
    let mut tasks = JoinSet::new();
    let serving = store.serve(listener, stop.clone());
    tasks.spawn_on(async move { serving.await.unwrap() }, RUNTIME.handle());
    Running { stop: stop.drop_guard(), tasks }
}
