//! The `muster` program on etcd. Each test starts an etcd of its own, so only `tests/etcd/run` runs them.

#![allow(clippy::unwrap_used, clippy::panic, reason = "a panic is how a test fails")]

mod faults;
#[allow(dead_code, reason = "shared with the tests that need no etcd")]
#[path = "../cluster/harness.rs"]
mod harness;
mod leadership;
mod proxy;
mod rig;
mod snapshots;
mod tls;
