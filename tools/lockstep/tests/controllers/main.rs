//! What must hold of every controller, tested on a virtual clock.

#![allow(clippy::unwrap_used, reason = "a panic is how a test fails")]

mod cluster;
mod mutation;
mod replacements;
mod unreadable;
mod views;
