mod patch_properties;
mod patches;
mod text_properties;

use muster_model::schema::{Type, table};
use proptest::test_runner::{Config, RngSeed};

fn seeded() -> Config {
    Config { rng_seed: RngSeed::Fixed(1), failure_persistence: None, ..Config::default() }
}

fn pod() -> &'static Type {
    table().kind("v1", "Pod").expect("Pod is built in")
}
