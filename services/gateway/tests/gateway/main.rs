//! The gateway over real TLS, in front of a real store.

#![allow(clippy::unwrap_used, reason = "a panic is how a test fails")]

mod access;
mod cluster;
mod discovery;
mod faults;
mod harness;
mod limits;
mod metrics;
mod pods;
mod reading;
mod request_id;
mod watching;
mod websocket;
mod writing;
