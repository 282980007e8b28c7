//! A controller written with the `kube` crate, which shares no code with Muster, run against a cluster.

#![cfg(test)]

mod mirror;
mod restart;
