//! An operator for the tests of `muster check`. It is correct unless `--bug NAME` plants one of the mistakes in `bug.rs`.
//!
//! It runs each Database as a Secret, a ConfigMap, a Deployment and a Service, and registers it in the operator's own
//! namespace. On purpose it has all that differs between two correct runs: a generated name, a random password,
//! timestamps and a leader's Lease. None of that may raise an alarm.

mod bug;
mod children;
mod database;
mod leader;
mod password;
mod queue;
mod reconcile;

use std::{error::Error, fs::File, io::Read};

use k8s_openapi::{api::core::v1::Secret, jiff::Timestamp};
use kube::{
    Client, Config,
    runtime::reflector::{self, Store},
};
pub use password::PASSWORD_PREFIX;

use crate::bug::Bug;

pub type Outcome<T = ()> = Result<T, Box<dyn Error>>;

const USAGE: &str = "usage: planted-operator [--bug NAME]";
/// The operator's own namespace, which holds its Lease and the registrations.
const HOME: &str = "database-system";
/// Each child has this label, with the name of its Database.
const LABEL: &str = "example.com/database";

struct Operator {
    client: Client,
    bug: Option<Bug>,
    secrets: Store<Secret>,
}

impl Operator {
    fn has(&self, bug: Bug) -> bool {
        self.bug == Some(bug)
    }
}

/// Runs until it fails, or another process takes the lead.
#[tokio::main(flavor = "current_thread")]
pub async fn run(arguments: &[String]) -> Outcome {
    let bug = match arguments {
        [] => None,
        [flag, name] if flag == "--bug" => Some(serde_json::from_value(name.as_str().into())?),
        _ => return Err(USAGE.into()),
    };
    // By default the client sends a create again after a 504, which is the bug `repeats-create`.
    let mut config = Config::infer().await?;
    config.default_retry = false;
    let client = Client::try_from(config)?;
    let identity = random_text()?;
    leader::acquire(&client, &identity).await;

    let (secrets, secret_writer) = reflector::store();
    let operator = Operator { client, bug, secrets };
    tokio::select! {
        outcome = leader::keep(&operator.client, &identity) => outcome,
        outcome = queue::run(&operator, secret_writer) => outcome,
    }
}

fn random_text() -> std::io::Result<String> {
    let mut bytes = [0; 16];
    File::open("/dev/urandom")?.read_exact(&mut bytes)?;
    Ok(format!("{:032x}", u128::from_le_bytes(bytes)))
}

#[allow(clippy::disallowed_methods, reason = "an operator reads the real clock")]
fn now() -> Timestamp {
    Timestamp::now()
}
