//! `muster snapshot`: a running cluster to a file, and a file to a stopped one.

use std::{
    fs::{self, File},
    io::{self, Read, Write},
    path::{Path, PathBuf},
};

use anyhow::{Context, bail, ensure};
use clap::Subcommand;
use muster_client::Client;
use muster_grpc::from_grpc;
use muster_proto::SnapshotRequest;
use muster_store::{SNAPSHOT_MAGIC, Snapshot};
use tempfile::NamedTempFile;

use crate::{
    find::ClusterFlags,
    flags::{DATA_DIR, EtcdFlags},
    signals, terminal,
};

#[derive(Subcommand)]
pub enum Args {
    /// Write every object of a running cluster, Secrets too, to a file
    Save {
        file: PathBuf,
        #[command(flatten)]
        cluster: ClusterFlags,
    },
    /// Put a snapshot into a data folder, or into etcd, that no store is using
    Restore {
        file: PathBuf,
        /// The data folder to restore into
        #[arg(long, value_name = "DIR", default_value = DATA_DIR, conflicts_with = "etcd")]
        data_dir: PathBuf,
        #[command(flatten)]
        etcd: EtcdFlags,
        /// Replace the cluster that is there
        #[arg(long)]
        force: bool,
    },
}

pub async fn run(args: Args) -> anyhow::Result<()> {
    match args {
        Args::Save { file, cluster } => {
            save(&file, &cluster).await.with_context(|| format!("cannot save {}", file.display()))
        }
        Args::Restore { file, data_dir, etcd, force } => {
            restore(&file, &data_dir, &etcd, force).await.with_context(|| format!("cannot restore {}", file.display()))
        }
    }
}

async fn save(file: &Path, cluster: &ClusterFlags) -> anyhow::Result<()> {
    check_replaceable(file)?;
    let client = Client::for_cluster(&cluster.find()?)?;
    // With the signal caught, no draft is left behind.
    let interrupted = signals::interrupted()?;
    let text = tokio::select! {
        () = interrupted => bail!("interrupted"),
        text = download(&client) => text.map_err(|error| anyhow::anyhow!(from_grpc(&error).message))?.into(),
    };
    let snapshot = Snapshot::parse(&text).context("what the store sent is not usable")?;
    replace(file, &text)?;
    let count = snapshot.count();
    let revision = snapshot.revision();
    terminal::say(&format!("Saved {count} objects at revision {revision} to {}", file.display()));
    Ok(())
}

/// Refuses a path that holds anything but an empty file or an earlier snapshot.
fn check_replaceable(file: &Path) -> anyhow::Result<()> {
    let Ok(found) = fs::metadata(file) else { return Ok(()) };
    ensure!(found.is_file(), "it is not a file");
    let mut start = Vec::new();
    File::open(file)?.take(SNAPSHOT_MAGIC.len() as u64).read_to_end(&mut start)?;
    ensure!(
        start.is_empty() || start == SNAPSHOT_MAGIC.as_bytes(),
        "it holds something other than a snapshot, which would be lost; remove it, or name another file"
    );
    Ok(())
}

async fn download(client: &Client) -> tonic::Result<Vec<u8>> {
    let mut pieces = client.store().snapshot(SnapshotRequest {}).await?.into_inner();
    let mut text = Vec::new();
    while let Some(piece) = pieces.message().await? {
        text.extend_from_slice(&piece.data);
    }
    Ok(text)
}

/// In one step, and with mode 0600.
fn replace(file: &Path, text: &[u8]) -> io::Result<()> {
    let folder = file.parent().filter(|folder| !folder.as_os_str().is_empty()).unwrap_or(Path::new("."));
    let mut draft = NamedTempFile::new_in(folder)?;
    draft.write_all(text)?;
    draft.as_file().sync_all()?;
    draft.persist(file)?;
    File::open(folder)?.sync_all()
}

async fn restore(file: &Path, data_dir: &Path, etcd: &EtcdFlags, force: bool) -> anyhow::Result<()> {
    let snapshot = Snapshot::parse(&fs::read(file)?.into())?;
    let count = snapshot.count();
    let (revision, place) = match etcd.config() {
        Some(etcd) => (snapshot.restore_to_etcd(&etcd, force).await?, format!("etcd under {}", etcd.prefix)),
        None => (snapshot.restore_to_folder(data_dir, force)?, data_dir.display().to_string()),
    };
    terminal::say(&format!("Restored {count} objects to {place}, now at revision {revision}"));
    Ok(())
}
