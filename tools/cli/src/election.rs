//! The flags that let a controller run as several replicas.

use std::{env, time::Duration};

use clap::builder::BoolishValueParser;
use muster_election::Election;

use crate::flags;

#[derive(clap::Args)]
pub struct ElectionFlags {
    /// Act only while holding this controller's Lease, so that several replicas can run
    #[arg(long, env = "MUSTER_LEADER_ELECT", value_parser = BoolishValueParser::new())]
    leader_elect: bool,
    /// How long the other replicas wait for a silent leader
    #[arg(long, env = "MUSTER_LEASE_DURATION", value_name = "DURATION", default_value = "8s")]
    #[arg(value_parser = lease_duration)]
    lease_duration: Duration,
}

impl ElectionFlags {
    pub fn on(&self, lease: String) -> Option<Election> {
        // The host only helps people find the leader. The number tells two runs on it apart.
        let host = env::var("HOSTNAME").unwrap_or_else(|_| "muster".into());
        let identity = format!("{host}_{:016x}", fastrand::u64(..));
        self.leader_elect.then_some(Election { lease, identity, duration: self.lease_duration })
    }
}

fn lease_duration(text: &str) -> anyhow::Result<Duration> {
    let duration = flags::duration(text)?;
    anyhow::ensure!((1..=3600).contains(&duration.as_secs()), "expected a time from 1s to 1h");
    Ok(duration)
}
