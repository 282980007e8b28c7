//! The dashboard's flags and its link, for `up` and `serve`.

use std::net::SocketAddr;

use anyhow::ensure;
use muster_cluster::reachable;
use tokio::net::TcpListener;

use crate::flags;

#[derive(clap::Args)]
pub struct DashboardFlags {
    /// Where the dashboard is served, over HTTP. Port 0 picks a free port
    #[arg(long, value_name = "ADDRESS", default_value = "127.0.0.1:0", value_parser = flags::address)]
    dashboard_listen: SocketAddr,
    /// Let the dashboard listen off loopback, where its token crosses the network in plain text
    #[arg(long)]
    dashboard_plaintext: bool,
}

impl DashboardFlags {
    pub async fn bind(&self) -> anyhow::Result<TcpListener> {
        let address = self.dashboard_listen;
        ensure!(
            address.ip().is_loopback() || self.dashboard_plaintext,
            "on {address} the dashboard's token would cross the network in plain text; \
             give --dashboard-listen a loopback address, or allow that with --dashboard-plaintext"
        );
        flags::bind("--dashboard-listen", address).await
    }
}

/// The link at which the page asks for the token.
pub fn bare_link(listener: &TcpListener) -> anyhow::Result<String> {
    Ok(format!("http://{}/", reachable(listener.local_addr()?)))
}

/// The token is in the fragment, which a browser sends to no server.
pub fn link(listener: &TcpListener, cluster_token: &str) -> anyhow::Result<String> {
    Ok(format!("{}#token={}", bare_link(listener)?, muster_dashboard::link_token(cluster_token)))
}
