//! `/healthz`, `/livez`, `/readyz` and `/version`, which need no token.

use std::{env::consts, fmt::Write, time::Duration};

use http::StatusCode;
use muster_model::schema::table;
use muster_proto::GetRequest;
use serde_json::json;
use tokio::time::timeout;

use crate::{
    reply::{self, Outcome, Reply, TEXT, errors},
    request::Call,
    state::Gateway,
};

const STORE_PATIENCE: Duration = Duration::from_secs(5);

/// A gateway is alive if it answers, and healthy and ready if the store does too.
pub async fn probe(gateway: &Gateway, call: &Call, probe: &str, only: &[&str]) -> Outcome {
    let mut checks = if probe == "livez" { vec!["ping"] } else { vec!["ping", "store"] };
    checks.retain(|check| only.is_empty() || only == [*check]);
    if checks.is_empty() {
        return Err(errors::no_such_path());
    }
    checks.retain(|check| !call.query.all("exclude").any(|excluded| excluded == *check));

    let mut report = String::new();
    let mut passed = true;
    for check in checks {
        let is_ok = check == "ping" || store_answers(gateway, call).await;
        let _ = if is_ok { writeln!(report, "[+]{check} ok") } else { writeln!(report, "[-]{check} failed") };
        passed &= is_ok;
    }
    let (code, text) = match passed {
        false => (StatusCode::INTERNAL_SERVER_ERROR, format!("{report}{probe} check failed\n")),
        true if call.query.get("verbose").is_some() => (StatusCode::OK, format!("{report}{probe} check passed\n")),
        true => (StatusCode::OK, "ok".into()),
    };
    Ok(reply::new(code, TEXT, reply::whole(text)))
}

async fn store_answers(gateway: &Gateway, call: &Call) -> bool {
    let request = GetRequest { resource: "namespaces".into(), name: "default".into(), ..GetRequest::default() };
    matches!(timeout(STORE_PATIENCE, gateway.store_as_itself(&call.id).get(request)).await, Ok(Ok(_)))
}

/// The Kubernetes release that Muster follows, since charts and clients choose what to send by it.
pub fn version() -> Reply {
    let release = table().kubernetes;
    let mut numbers = release.trim_start_matches('v').split('.');
    let major = numbers.next();
    let minor = numbers.next();
    let architecture = match consts::ARCH {
        "x86_64" => "amd64",
        "aarch64" => "arm64",
        other => other,
    };
    let version = json!({
        "major": major, "minor": minor, "emulationMajor": major, "emulationMinor": minor, "gitVersion": release,
        "gitCommit": concat!("muster-", env!("CARGO_PKG_VERSION")), "gitTreeState": "", "buildDate": "",
        "goVersion": "", "compiler": "rustc", "platform": format!("{}/{architecture}", consts::OS),
    });
    reply::object(StatusCode::OK, &version)
}
