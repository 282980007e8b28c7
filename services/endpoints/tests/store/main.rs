//! Services against a real store.

mod allocation;
mod backends;

use muster_testkit::objects::{bare, with};
use serde_json::{Value, json};

fn service(name: &str, spec: Value) -> Value {
    let usual = json!({"spec": {"selector": {"app": "web"}, "ports": [{"port": 80}]}});
    with(with(bare("v1", "Service", name), usual), json!({"spec": spec}))
}
