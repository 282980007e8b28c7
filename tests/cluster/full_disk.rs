//! A disk that fills stops the cluster with the cause, and costs no acknowledged write.
//!
//! A limit on the size of files plays the full disk, unless `MUSTER_SMALL_DISK` names a small file system to fill.

use std::{fs, path::PathBuf};

use tempfile::TempDir;

use crate::{
    harness::{Ended, FREE_PORTS, Folder, Process, Up},
    ledger::Ledger,
};

enum Disk {
    Limited,
    Small(TempDir),
}

impl Disk {
    fn data_dir(&self) -> PathBuf {
        match self {
            Self::Limited => "data".into(),
            Self::Small(folder) => folder.path().join("data"),
        }
    }

    /// Starts a cluster with this much room.
    fn start(&self, folder: &Folder, bytes: u64) -> Process {
        let arguments = format!("up {FREE_PORTS} --kubeconfig config --data-dir {}", self.data_dir().display());
        let Self::Small(small) = self else {
            return folder.spawn_in_shell(&format!("trap '' XFSZ; ulimit -f {}", bytes / 512), &arguments);
        };
        let mut ballast = fs::File::create(small.path().join("ballast")).unwrap();
        let mut zeros = std::io::Read::take(std::io::repeat(0), 256 << 20);
        std::io::copy(&mut zeros, &mut ballast).expect_err("the disk must be smaller than 256 MiB");
        ballast.set_len(ballast.metadata().unwrap().len().saturating_sub(bytes)).unwrap();
        folder.spawn(&arguments)
    }

    #[track_caller]
    fn assert_is_blamed(&self, ended: &Ended) {
        let cause = if matches!(self, Self::Limited) { "File too large" } else { "No space left on device" };
        let last_line = ended.stderr.lines().last().unwrap_or_default();
        assert!(ended.code == Some(1) && last_line.contains(cause) && !last_line.contains("damaged"), "{ended:?}");
    }
}

#[tokio::test]
async fn a_full_disk_ends_it_with_the_cause_and_loses_nothing() {
    let small = std::env::var_os("MUSTER_SMALL_DISK").map(|path| TempDir::new_in(path).unwrap());
    let (folder, disk, mut ledger) = (Folder::new(), small.map_or(Disk::Limited, Disk::Small), Ledger::new(0));
    let up = Up::when_ready(disk.start(&folder, 4 << 20)).await;
    let mut store = up.objects().0;
    while ledger.write(&mut store).await.is_ok() {
        assert!(ledger.writes < 5000, "the disk never filled");
    }
    disk.assert_is_blamed(&up.process.ended().await);
    assert!(ledger.writes > 5 && !folder.path("config").exists());

    disk.assert_is_blamed(&disk.start(&folder, 0).ended().await);

    let up = Up::when_ready(disk.start(&folder, 1 << 30)).await;
    ledger.audit(&mut up.objects().0).await;
    ledger.write(&mut up.objects().0).await.unwrap();
}
