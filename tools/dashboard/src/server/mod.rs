//! The web server.

mod access;
mod page;
mod reply;
mod router;
mod stream;

use std::time::Duration;

pub use access::link_token;
use muster_client::Client;
use muster_listener::{Listener, Port};
use tokio::net::TcpListener;
use tokio_util::sync::CancellationToken;

use crate::Config;

const MAX_CONNECTIONS: usize = 256;
/// How long a connection may go without a whole request.
const PATIENCE: Duration = Duration::from_secs(30);

/// Serves plain HTTP until `stop` is cancelled.
pub async fn serve(config: Config, listener: TcpListener, client: Client, stop: CancellationToken) {
    let routes = router::routes(config, client, stop.clone());
    let listener = Listener::new(listener, Port::Dashboard, MAX_CONNECTIONS);
    stop.run_until_cancelled(listener.serve_http(routes, PATIENCE)).await;
}
