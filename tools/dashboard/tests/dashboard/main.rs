//! The dashboard's server, against a real store. `tests/dashboard/run` drives the page in a browser.
#![allow(clippy::unwrap_used, clippy::panic, reason = "test helpers")]

mod access;
mod actions;
mod charts;
mod harness;
mod stream;
