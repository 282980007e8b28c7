//! A live web page of the cluster. Like every service, it knows only the store.
//!
//! While somebody looks, a `mirror` follows the store, and each viewer is sent a bounded `view` of it whenever that
//! changes. Otherwise the service is one task that waits for a connection.

mod actions;
mod mirror;
mod server;
mod view;

use std::time::Duration;

pub use crate::server::{link_token, serve};

#[derive(Clone)]
pub struct Config {
    /// The cluster's token. It opens the dashboard, and so does its [`link_token`].
    pub token: String,
    /// How long the store is still followed after the last viewer has left, so that a reload keeps the chart.
    pub linger: Duration,
}

impl Config {
    pub fn new(token: &str) -> Self {
        Self { token: token.to_owned(), linger: Duration::from_secs(10) }
    }
}
