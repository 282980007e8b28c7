//! Runs the `muster` program in a scratch folder, and talks to the cluster that it starts.

use std::{
    fmt::Debug,
    path::{Path, PathBuf},
    process::Stdio,
    time::Duration,
};

use muster_client::{Client, StoreClient};
use muster_cluster::Kubeconfig;
use muster_proto::{CreateRequest, Encoding, ListRequest};
use muster_testkit::PATIENCE;
use serde_json::Value;
use tempfile::TempDir;
use tokio::{
    io::{AsyncBufReadExt, BufReader, Lines},
    net::TcpSocket,
    process::{Child, ChildStdout, Command},
    time::{Instant, sleep, timeout},
};

const MUSTER: &str = env!("CARGO_BIN_EXE_muster");
pub const FREE_PORTS: &str = "--listen 127.0.0.1:0 --grpc-listen 127.0.0.1:0";

/// A port that is bound but not listened on: nothing else is given it, yet a server that names it can take it.
pub fn reserve_port() -> std::io::Result<(TcpSocket, String)> {
    let socket = TcpSocket::new_v4()?;
    socket.set_reuseaddr(true)?;
    socket.bind(([127, 0, 0, 1], 0).into())?;
    let address = socket.local_addr()?.to_string();
    Ok((socket, address))
}

/// The working folder of the commands of one test.
pub struct Folder(TempDir);

impl Folder {
    pub fn new() -> Self {
        Self(TempDir::new().unwrap())
    }

    pub fn path(&self, name: impl AsRef<Path>) -> PathBuf {
        self.0.path().join(name)
    }

    /// `muster` with these blank-separated arguments, and none of the caller's settings.
    pub fn command(&self, arguments: &str) -> Command {
        self.prepare(Command::new(MUSTER), arguments)
    }

    /// The same for a program in this folder.
    pub fn program(&self, path: &str, arguments: &str) -> Command {
        self.prepare(Command::new(self.path(path)), arguments)
    }

    fn prepare(&self, mut command: Command, arguments: &str) -> Command {
        command.args(arguments.split_whitespace()).current_dir(&self.0).env_clear().kill_on_drop(true);
        command.stdin(Stdio::null()).stdout(Stdio::piped()).stderr(Stdio::piped());
        command
    }

    pub fn spawn(&self, arguments: &str) -> Process {
        Process(self.command(arguments).spawn().unwrap())
    }

    /// As `spawn`, after a shell has run `setup`, such as a `ulimit`.
    pub fn spawn_in_shell(&self, setup: &str, arguments: &str) -> Process {
        let mut shell = Command::new("/bin/sh");
        shell.args(["-c", &format!(r#"{setup}; exec "$0" "$@""#), MUSTER]);
        Process(self.prepare(shell, arguments).spawn().unwrap())
    }

    pub async fn run(&self, arguments: &str) -> Ended {
        self.spawn(arguments).ended().await
    }

    /// `muster up` on free ports, once it has said that it is ready.
    pub async fn up(&self, flags: &str) -> Up {
        Up::when_ready(self.spawn(&format!("up {FREE_PORTS} {flags}"))).await
    }
}

/// Dropping it kills the process.
pub struct Process(Child);

impl Process {
    pub fn start(command: &mut Command) -> Self {
        Self(command.spawn().unwrap())
    }

    /// Sends a signal such as `TERM`, and waits for the end.
    pub async fn signal(self, name: &str) -> Ended {
        self.send(name).await;
        self.ended().await
    }

    pub async fn send(&self, name: &str) {
        let id = self.0.id().unwrap();
        assert!(Command::new("sh").args(["-c", &format!("kill -s {name} {id}")]).status().await.unwrap().success());
        if name == "STOP" {
            // On Linux its threads run on until one of them has taken the signal.
            let runs =
                async || std::fs::read_to_string(format!("/proc/{id}/stat")).is_ok_and(|it| !it.contains(") T "));
            eventually(runs, false).await;
        }
    }

    /// What it prints, as it prints it.
    pub fn lines(&mut self) -> Lines<BufReader<ChildStdout>> {
        BufReader::new(self.0.stdout.take().unwrap()).lines()
    }

    /// The first line of its log that has these words, once there is one.
    #[allow(dead_code, reason = "only the tests on etcd need it")]
    pub async fn logged(&mut self, words: &str) -> String {
        let mut lines = BufReader::new(self.0.stderr.as_mut().unwrap()).lines();
        loop {
            let line = timeout(PATIENCE, lines.next_line()).await.unwrap().unwrap().unwrap();
            if line.contains(words) {
                return line;
            }
        }
    }

    pub async fn ended(self) -> Ended {
        self.ended_within(PATIENCE).await
    }

    pub async fn ended_within(self, patience: Duration) -> Ended {
        let output = timeout(patience, self.0.wait_with_output()).await.unwrap().unwrap();
        let text = |bytes| String::from_utf8(bytes).unwrap();
        Ended { code: output.status.code(), stdout: text(output.stdout), stderr: text(output.stderr) }
    }
}

#[derive(Debug, Default, PartialEq)]
pub struct Ended {
    pub code: Option<i32>,
    pub stdout: String,
    pub stderr: String,
}

impl Ended {
    pub fn quietly() -> Self {
        Self { code: Some(0), ..Self::default() }
    }

    /// The command failed with one line that has each of these parts.
    #[track_caller]
    pub fn assert_error(&self, parts: &[&str]) {
        assert_eq!((self.code, self.stderr.lines().count()), (Some(1), 1), "{self:?}");
        assert!(parts.iter().all(|part| self.stderr.contains(part)), "{parts:?} in {self:?}");
    }
}

pub struct Up {
    pub process: Process,
    /// What it printed, up to the `export` line.
    pub greeting: String,
    pub kubeconfig: Kubeconfig,
}

impl Up {
    pub async fn when_ready(mut process: Process) -> Self {
        let mut lines = process.lines();
        let mut greeting = String::new();
        while let Some(line) = timeout(PATIENCE, lines.next_line()).await.unwrap().unwrap() {
            greeting += &format!("{line}\n");
            if let Some((_, path)) = line.split_once("export KUBECONFIG=") {
                return Self { process, greeting, kubeconfig: Kubeconfig::read(path).unwrap() };
            }
        }
        panic!("`muster up` ended: {:?}", process.ended().await);
    }

    pub fn objects(&self) -> Objects {
        Objects(Client::for_cluster(&self.kubeconfig).unwrap().store())
    }
}

/// A cluster's objects as JSON, over gRPC.
pub struct Objects(pub StoreClient);

impl Objects {
    pub fn new(address: &str, token: &str) -> Self {
        Self(Client::new(address, token).unwrap().store())
    }

    pub async fn create(&self, object: Value) -> tonic::Result<()> {
        let request = CreateRequest { json: object.to_string().into(), ..CreateRequest::default() };
        self.0.clone().create(request).await.map(drop)
    }

    pub async fn list(&self, resource: &str) -> tonic::Result<Vec<Value>> {
        let request =
            ListRequest { resource: resource.into(), encoding: Encoding::Bytes.into(), ..ListRequest::default() };
        let items = self.0.clone().list(request).await?.into_inner().items;
        Ok(items.iter().map(|item| serde_json::from_slice(&item.json).unwrap()).collect())
    }

    /// The text at a JSON pointer in each object, or "" where there is none.
    pub async fn column(&self, resource: &str, pointer: &str) -> Vec<String> {
        let text = |object: &Value| object.pointer(pointer).and_then(Value::as_str).unwrap_or_default().to_owned();
        self.list(resource).await.unwrap().iter().map(text).collect()
    }

    pub async fn await_running_pods(&self, count: usize) {
        eventually(async || self.column("pods", "/status/phase").await, vec!["Running"; count]).await;
    }
}

pub async fn eventually<T: PartialEq<U> + Debug, U: Debug>(mut look: impl AsyncFnMut() -> T, expected: U) {
    let deadline = Instant::now() + PATIENCE;
    loop {
        let seen = look().await;
        if seen == expected {
            return;
        }
        assert!(Instant::now() < deadline, "waited for {expected:?}, and last saw {seen:?}");
        sleep(Duration::from_millis(20)).await;
    }
}
