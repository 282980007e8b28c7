//! Tests of the built `muster` program, used as people use it.

mod compose_file;
mod harness;
mod serve;
mod up;
