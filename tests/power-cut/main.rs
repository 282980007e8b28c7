//! Power cuts under the `muster` program. They need root and a loop device, so only `tests/power-cut/run` runs them.
//!
//! `MUSTER_CUTS` says how many cuts each test makes, and `MUSTER_SEED` chooses their moments.

#![allow(clippy::unwrap_used, clippy::panic, reason = "a panic is how a test fails")]

mod disk;
#[allow(dead_code, reason = "shared with the tests that need no root")]
#[path = "../cluster/harness.rs"]
mod harness;
#[path = "../cluster/ledger.rs"]
mod ledger;

use std::time::{Duration, Instant};

use disk::Disk;
use fastrand::Rng;
use harness::{FREE_PORTS, Folder, Process, Up};
use ledger::Ledger;
use muster_testkit::PATIENCE;
use tokio::{task::JoinSet, time::sleep};

const WRITERS: u64 = 3;
const FIXTURES: &str = concat!(env!("CARGO_MANIFEST_DIR"), "/tests/fixtures/716d41a");

fn setting(name: &str) -> u64 {
    std::env::var(name).unwrap().parse().unwrap()
}

fn start(folder: &Folder, disk: &Disk) -> Process {
    folder.spawn(&format!("up {FREE_PORTS} --nodes 2 --data-dir {}", disk.path("data").display()))
}

/// Puts a release's data folder on the disk, durably.
fn put_fixture(disk: &Disk, name: &str) {
    disk.run(&format!("rm -rf mounted/data && cp -R '{FIXTURES}/{name}' mounted/data"));
    disk.run("rm -f mounted/data/kubeconfig && sync --file-system mounted");
}

/// Waits until one of these paths on the disk exists, and then for a random time up to `most_millis`.
async fn aim_after(disk: &Disk, names: &[&str], most_millis: u64, rng: &mut Rng) {
    let deadline = Instant::now() + PATIENCE;
    while !names.iter().any(|name| disk.path(name).exists()) {
        assert!(Instant::now() < deadline, "none of {names:?} appeared");
        sleep(Duration::from_millis(1)).await;
    }
    sleep(Duration::from_millis(rng.u64(..most_millis))).await;
}

/// Each life of the cluster goes on from what the last cut left.
#[tokio::test]
async fn a_cut_under_load_loses_no_acknowledged_write() {
    let folder = Folder::new();
    let disk = Disk::new();
    let mut rng = Rng::with_seed(setting("MUSTER_SEED"));
    let mut ledgers: Vec<_> = (0..WRITERS).map(Ledger::new).collect();
    let mut up = Up::when_ready(start(&folder, &disk)).await;
    let mut amid_a_checkpoint = 0;
    for cut in 0..setting("MUSTER_CUTS") {
        let mut writers = JoinSet::new();
        for mut ledger in ledgers {
            let mut store = up.objects().0;
            writers.spawn(async move {
                while ledger.write(&mut store).await.is_ok() {}
                ledger
            });
        }
        match cut % 4 {
            0 => aim_after(&disk, &["data/store/draft"], 5, &mut rng).await,
            1 => aim_after(&disk, &["data/store/draft"], 300, &mut rng).await,
            _ => sleep(Duration::from_millis(rng.u64(..500))).await,
        }
        assert!(writers.try_join_next().is_none(), "a write failed before the cut");
        if cut % 4 == 3 {
            // This cut meets a clean stop.
            up.process.send("TERM").await;
            sleep(Duration::from_millis(rng.u64(..150))).await;
        }
        up.process.signal("KILL").await;
        ledgers = writers.join_all().await;
        amid_a_checkpoint += u64::from(disk.path("data/store/draft").exists());
        disk.cut_power();

        if cut % 4 == 2 {
            // A second cut meets the recovery from the first.
            let starting = start(&folder, &disk);
            sleep(Duration::from_millis(rng.u64(..300))).await;
            starting.signal("KILL").await;
            disk.cut_power();
        }
        up = Up::when_ready(start(&folder, &disk)).await;
        for ledger in &mut ledgers {
            ledger.audit(&mut up.objects().0).await;
        }
    }
    up.process.signal("KILL").await;
    let writes: usize = ledgers.iter().map(|ledger| ledger.writes).sum();
    println!("{writes} acknowledged writes audited; {amid_a_checkpoint} cuts fell amid a checkpoint");
    assert!(amid_a_checkpoint > 0);
}

#[tokio::test]
async fn a_cut_in_a_first_start_or_a_migration_leaves_a_folder_that_opens_whole() {
    let folder = Folder::new();
    let disk = Disk::new();
    let mut rng = Rng::with_seed(setting("MUSTER_SEED"));
    for cut in 0..setting("MUSTER_CUTS") {
        let is_migration = cut % 2 == 1;
        disk.run("rm -rf mounted/data && sync --file-system mounted");
        if is_migration {
            put_fixture(&disk, "killed");
        }

        let starting = start(&folder, &disk);
        if is_migration {
            aim_after(&disk, &["data/store/draft", "data/kubeconfig"], 200, &mut rng).await;
        } else {
            aim_after(&disk, &["data/ca.crt"], 60, &mut rng).await;
        }
        starting.signal("KILL").await;
        disk.cut_power();

        let up = Up::when_ready(start(&folder, &disk)).await;
        let secrets = up.objects().column("secrets", "/metadata/name").await;
        let expected: &[&str] = if is_migration { &["late", "password"] } else { &[] };
        assert_eq!(secrets, expected);
        up.process.signal("KILL").await;
    }
}

#[tokio::test]
async fn a_cut_in_a_restore_leaves_the_old_cluster_or_the_new_one_or_asks_for_the_restore_again() {
    let folder = Folder::new();
    let disk = Disk::new();
    let mut rng = Rng::with_seed(setting("MUSTER_SEED"));
    std::fs::copy(format!("{FIXTURES}/killed.snapshot"), folder.path("snapshot")).unwrap();
    let restore = format!("snapshot restore snapshot --data-dir {}", disk.path("data").display());
    for _ in 0..setting("MUSTER_CUTS") {
        put_fixture(&disk, "stopped");
        let restoring = folder.spawn(&format!("{restore} --force"));
        aim_after(&disk, &["data/store/draft", "data/store/checkpoint-1"], 60, &mut rng).await;
        restoring.signal("KILL").await;
        disk.cut_power();

        if disk.run("cat mounted/data/store/format") == "restoring\n" {
            start(&folder, &disk).ended().await.assert_error(&["was interrupted"]);
            assert_eq!(folder.run(&restore).await.code, Some(0));
        }
        let is_restored = disk.run("cat mounted/data/store/format") != "1\n";
        let up = Up::when_ready(start(&folder, &disk)).await;
        let expected: &[&str] = if is_restored { &["late", "password"] } else { &["password"] };
        assert_eq!(up.objects().column("secrets", "/metadata/name").await, expected);
        up.process.signal("KILL").await;
    }
}
