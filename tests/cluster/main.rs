//! Tests of the built `muster` program, used as people use it.

#![allow(clippy::unwrap_used, clippy::panic, reason = "a panic is how a test fails")]

mod access;
mod apply;
mod bare;
mod check;
mod completions;
mod compose_file;
mod dashboard;
mod election;
mod envtest;
mod explain;
mod failover;
mod full_disk;
mod harness;
mod idle_connections;
mod kill;
mod ledger;
mod metrics;
mod rehearse;
mod releases;
mod scene;
mod serve;
mod simulation;
mod snapshot;
mod tls;
mod up;
mod users_files;
mod webhooks;
