//! Tests of the built `muster` program, used as people use it.

mod apply;
mod compose_file;
mod harness;
mod serve;
mod simulation;
mod up;
