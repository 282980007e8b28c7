//! `muster kubeconfig`: a kubeconfig for a running cluster, as its administrator or as a ServiceAccount.

use std::time::Duration;

use anyhow::Context;
use muster_client::Client;

use crate::{find::ClusterFlags, flags, terminal};

#[derive(clap::Args)]
pub struct Args {
    /// Give it a new token of this ServiceAccount, and so only that account's rights
    #[arg(long = "as", value_name = "NAMESPACE/ACCOUNT", value_parser = account)]
    account: Option<(String, String)>,
    /// How long that token lasts
    #[arg(long, value_name = "DURATION", default_value = "24h", value_parser = lifetime, requires = "account")]
    duration: Duration,
    #[command(flatten)]
    cluster: ClusterFlags,
}

pub async fn run(args: Args) -> anyhow::Result<()> {
    let mut kubeconfig = args.cluster.find()?;
    if let Some((namespace, name)) = args.account {
        let token = Client::for_cluster(&kubeconfig)?.request_token(&namespace, &name, args.duration).await;
        kubeconfig.token = token.with_context(|| format!("cannot get a token for {namespace}/{name}"))?;
        kubeconfig.namespace = namespace;
    }
    terminal::say(kubeconfig.to_text().trim_end());
    Ok(())
}

fn lifetime(text: &str) -> anyhow::Result<Duration> {
    // A TokenRequest for less is refused.
    const LEAST: Duration = Duration::from_secs(600);
    let lifetime = flags::duration(text).ok().filter(|lifetime| *lifetime >= LEAST);
    lifetime.context("expected a time of at least 10m with its unit, such as 30m or 2h")
}

pub fn account(text: &str) -> anyhow::Result<(String, String)> {
    let parts = text.split_once('/').filter(|(namespace, name)| !namespace.is_empty() && !name.is_empty());
    let (namespace, name) = parts.context("expected a namespace and a ServiceAccount, such as shop/operator")?;
    Ok((namespace.into(), name.into()))
}
