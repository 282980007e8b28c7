//! `muster init`: the credentials and kubeconfig of a cluster whose services run apart.

use std::{
    fs,
    os::unix::fs::{MetadataExt, lchown},
    path::{self, Path, PathBuf},
};

use anyhow::Context;
use muster_credentials::{Credentials, Kubeconfig};

use crate::{
    flags::{self, DATA_DIR, GATEWAY_ADDRESS, STORE_ADDRESS},
    kubeconfig_file, terminal,
};

#[derive(clap::Args)]
pub struct Args {
    /// The folder for the certificates and token. Those that it already has are kept
    #[arg(long, env = "MUSTER_CREDENTIALS", value_name = "DIR", default_value = DATA_DIR)]
    credentials: PathBuf,
    /// Where to write the kubeconfig [default: <DIR>/kubeconfig]
    #[arg(long, value_name = "FILE")]
    kubeconfig: Option<PathBuf>,
    /// Where the kubeconfig's user will find the gateway
    #[arg(long, value_name = "ADDRESS", default_value = GATEWAY_ADDRESS, value_parser = flags::host_and_port)]
    gateway: String,
    /// Where the kubeconfig's user will find the store: HOST:PORT or https://HOST:PORT, with commas between several
    #[arg(long, value_name = "ADDRESSES", default_value = STORE_ADDRESS, value_parser = flags::store_addresses)]
    store: String,
    /// More names and IP addresses for a new certificate to cover
    #[arg(long = "host", value_name = "HOSTS", value_delimiter = ',')]
    hosts: Vec<String>,
}

pub fn run(args: &Args) -> anyhow::Result<()> {
    let kubeconfig = args.kubeconfig.clone().unwrap_or_else(|| kubeconfig_file::in_data_dir(&args.credentials));
    kubeconfig_file::check_replaceable(&kubeconfig)?;
    let is_new = !Credentials::FILES.iter().any(|name| args.credentials.join(name).exists());
    if is_new && !args.hosts.is_empty() {
        Credentials::generate(&args.hosts)?.save(&args.credentials)?;
    }
    let credentials = Credentials::load_or_create(&args.credentials)?;
    kubeconfig_file::write(&Kubeconfig::new(&args.gateway, &args.store, &credentials), &kubeconfig)?;
    for file in Credentials::FILES.map(|name| args.credentials.join(name)).iter().chain([&kubeconfig]) {
        hand_over(file).with_context(|| format!("cannot give {} to the owner of its folder", file.display()))?;
    }
    terminal::say(&format!(
        "The credentials are in {}, and the kubeconfig is {}.",
        args.credentials.display(),
        kubeconfig.display()
    ));
    Ok(())
}

/// In a container this runs as root, and only their owner can read the files.
fn hand_over(file: &Path) -> std::io::Result<()> {
    const ROOT: u32 = 0;
    let folder = fs::metadata(path::absolute(file)?.parent().unwrap_or(file))?;
    if fs::symlink_metadata(file)?.uid() == ROOT && folder.uid() != ROOT {
        lchown(file, Some(folder.uid()), Some(folder.gid()))?;
    }
    Ok(())
}
