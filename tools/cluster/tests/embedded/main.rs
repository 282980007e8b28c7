//! Fifty clusters in one process. This is the only test of its program, since it counts the process's threads and files.

use std::{
    collections::BTreeSet,
    fs,
    io::Read,
    net::TcpStream,
    sync::Barrier,
    thread,
    time::{Duration, Instant},
};

use muster_client::Client;
use muster_cluster::{Cluster, Error, Kubeconfig, Options};
use muster_proto::{CreateRequest, Encoding, ListRequest};
use muster_testkit::objects::workload;
use serde_json::Value;

const CLUSTERS: usize = 50;
const PATIENCE: Duration = Duration::from_secs(240);

type Outcome<T> = Result<T, Box<dyn std::error::Error + Send + Sync>>;

fn block_on<T>(future: impl Future<Output = Outcome<T>>) -> Outcome<T> {
    tokio::runtime::Builder::new_current_thread().enable_all().build()?.block_on(future)
}

fn deploy(address: &str, token: &str, image: &str) -> Outcome<()> {
    let mut object = workload("Deployment", "web", 2);
    object["spec"]["template"]["spec"]["containers"][0]["image"] = image.into();
    let request = CreateRequest { json: object.to_string().into(), ..CreateRequest::default() };
    block_on(async { Ok(Client::new(address, token)?.store().create(request).await.map(drop)?) })
}

fn running_images(kubeconfig: &Kubeconfig) -> Outcome<Vec<Value>> {
    let request = ListRequest {
        resource: "pods".into(),
        field_selector: "status.phase=Running".into(),
        encoding: Encoding::Bytes.into(),
        ..ListRequest::default()
    };
    let list = block_on(async { Ok(Client::new(&kubeconfig.store, &kubeconfig.token)?.store().list(request).await?) })?;
    let image = |json: &[u8]| Ok(serde_json::from_slice::<Value>(json)?["spec"]["containers"][0]["image"].clone());
    list.get_ref().items.iter().map(|item| image(&item.json)).collect()
}

/// The process's threads and open files. Sockets are files, and a task cannot outlive its runtime's threads.
fn resources() -> [usize; 2] {
    ["/proc/self/task", "/proc/self/fd"].map(|folder| fs::read_dir(folder).map_or(0, Iterator::count))
}

fn wait_until(what: &str, mut holds: impl FnMut() -> bool) {
    let deadline = Instant::now() + PATIENCE;
    while !holds() {
        assert!(Instant::now() < deadline, "gave up waiting until {what}; threads and files: {:?}", resources());
        thread::sleep(Duration::from_millis(50));
    }
}

#[test]
fn fifty_clusters_run_at_once_apart_and_leave_nothing_behind() {
    // Tokio keeps a few files for the whole process from its first use on.
    block_on(async { Ok(()) }).unwrap();
    let before = resources();

    let misspelt = Options { without: vec!["schedular".into()], ..Options::default() };
    assert!(matches!(Cluster::start_with(misspelt), Err(Error::UnknownController(_))));
    assert!(matches!(Cluster::start_with(Options { speed: 0.0, ..Options::default() }), Err(Error::Speed(_))));

    let together = Barrier::new(CLUSTERS);
    let start = || {
        together.wait();
        Cluster::start().unwrap()
    };
    let clusters: Vec<Cluster> = thread::scope(|scope| {
        let starting: Vec<_> = (0..CLUSTERS).map(|_| scope.spawn(start)).collect();
        starting.into_iter().map(|thread| thread.join().unwrap()).collect()
    });
    let configs: Vec<_> = clusters.iter().map(|cluster| Kubeconfig::read(cluster.kubeconfig_path()).unwrap()).collect();
    assert_eq!(configs.iter().map(|config| &config.token).collect::<BTreeSet<_>>().len(), CLUSTERS);
    assert!(deploy(&configs[0].store, &configs[1].token, "intruder").is_err());

    for (index, config) in configs.iter().enumerate() {
        deploy(&config.store, &config.token, &format!("web:{index}")).unwrap();
    }
    for (index, config) in configs.iter().enumerate() {
        wait_until("each runs its own Pods", || running_images(config).unwrap() == vec![format!("web:{index}"); 2]);
    }

    // A client that is still connected must neither hold a cluster up nor stay connected.
    let mut idle = TcpStream::connect(configs[0].server.trim_start_matches("https://")).unwrap();
    idle.set_read_timeout(Some(PATIENCE)).unwrap();
    let files: Vec<_> = clusters.iter().map(|cluster| cluster.kubeconfig_path().to_owned()).collect();
    drop(clusters);
    let read = idle.read(&mut [0]).map_err(|error| error.kind());
    assert!(matches!(read, Ok(0) | Err(std::io::ErrorKind::ConnectionReset)), "{read:?}");
    drop(idle);
    assert!(files.iter().all(|file| !file.parent().unwrap().exists()));
    wait_until(&format!("only {before:?} are left"), || resources() == before);
}
