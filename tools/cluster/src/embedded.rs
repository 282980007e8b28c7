//! A cluster on threads of its own, for tests.

use std::{
    path::{Path, PathBuf},
    sync::mpsc,
    thread::{self, JoinHandle},
};

use muster_credentials::Kubeconfig;
use tempfile::TempDir;
use tokio_util::sync::CancellationToken;

use crate::{Error, Listeners, Options, Running};

/// Many clusters share a test process, so each takes few threads.
const WORKER_THREADS: usize = 2;

/// A running cluster. Dropping it ends its tasks and threads, closes its ports and deletes its kubeconfig.
///
/// It has its own runtime, so it serves plain and async tests alike, and goes on while the test blocks.
pub struct Cluster {
    kubeconfig: Kubeconfig,
    kubeconfig_path: PathBuf,
    thread: ClusterThread,
    _scratch: TempDir,
}

impl Cluster {
    /// Starts a cluster of three nodes, in memory and on free loopback ports. It is ready when this returns.
    pub fn start() -> Result<Self, Error> {
        Self::start_with(Options::default())
    }

    pub fn start_with(options: Options) -> Result<Self, Error> {
        let (ready, started) = mpsc::channel();
        let stop = CancellationToken::new();
        let stopped = stop.clone();
        let handle = thread::Builder::new().name("muster".into()).spawn(move || run(options, &ready, &stopped))?;
        let mut thread = ClusterThread { stop, handle: Some(handle) };
        let Ok(kubeconfig) = started.recv() else {
            return Err(thread.finish().err().unwrap_or_else(|| Error::failed("cluster", "it stopped by itself")));
        };
        let scratch = TempDir::with_prefix("muster-")?;
        let kubeconfig_path = scratch.path().join("kubeconfig");
        kubeconfig.write(&kubeconfig_path)?;
        Ok(Self { kubeconfig, kubeconfig_path, thread, _scratch: scratch })
    }

    /// The addresses and credentials. [`Kubeconfig::to_text`] gives them in the form that clients read.
    pub fn kubeconfig(&self) -> &Kubeconfig {
        &self.kubeconfig
    }

    /// The same as a file, for `KUBECONFIG`.
    pub fn kubeconfig_path(&self) -> &Path {
        &self.kubeconfig_path
    }

    /// Does what dropping does, and tells whether a service failed while the cluster ran.
    pub fn stop(mut self) -> Result<(), Error> {
        self.thread.finish()
    }
}

struct ClusterThread {
    stop: CancellationToken,
    handle: Option<JoinHandle<Result<(), Error>>>,
}

impl ClusterThread {
    fn finish(&mut self) -> Result<(), Error> {
        self.stop.cancel();
        let Some(handle) = self.handle.take() else { return Ok(()) };
        handle.join().unwrap_or_else(|_| Err(Error::failed("cluster", "its thread panicked")))
    }
}

impl Drop for ClusterThread {
    fn drop(&mut self) {
        if let Err(error) = self.finish() {
            // A test rarely has a log subscriber, and this is what explains its failure.
            eprintln!("muster: {error}");
        }
    }
}

/// The runtime is dropped on return, which ends every task and joins its threads.
fn run(options: Options, ready: &mpsc::Sender<Kubeconfig>, stop: &CancellationToken) -> Result<(), Error> {
    let runtime = crate::runtime_builder().worker_threads(WORKER_THREADS).thread_name("muster").build()?;
    runtime.block_on(async {
        let listeners = Listeners::bind(&options).await?;
        let Running { kubeconfig, services } = Running::start(options, listeners).await?;
        // The receiver waits until it has this, so the send cannot fail.
        ready.send(kubeconfig).ok();
        services.run_until(stop.cancelled()).await
    })
}
