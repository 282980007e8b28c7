//! `exec`, `attach`, `portforward` and `proxy`. Admission is asked about them, and then there is nothing to connect to.

use muster_model::{Json, Status, quote};
use muster_proto::ReviewRequest;
use serde_json::{Value, json};

use super::Target;
use crate::{
    reply::{Outcome, errors::from_store_read},
    request::Call,
    state::Gateway,
};

pub async fn refuse(gateway: &Gateway, call: &Call, target: &Target<'_>) -> Outcome {
    let request = ReviewRequest {
        json: options(call, target)?.to_string().into(),
        kind: target.kind.into(),
        namespace: target.namespace.into(),
        name: target.name.into(),
        ..ReviewRequest::default()
    };
    let admitted = gateway.store(call).review(request).await.map_err(from_store_read)?.into_inner();
    call.warn(admitted.warnings);
    let lacking = match target.subresource {
        "exec" => "no container to run a command in",
        "attach" => "no process to attach to",
        "portforward" => "no port to forward to",
        _ => "no server to proxy to",
    };
    Err(Status::bad_request(format!("Muster's nodes and containers are simulated, so there is {lacking}")))
}

/// The options that the URL gives, as Go would encode them.
fn options(call: &Call, target: &Target) -> Result<Value, Status> {
    let query = &call.query;
    let mut options = json!({});
    match target.subresource {
        "exec" | "attach" => {
            for stream in ["stdin", "stdout", "stderr", "tty"] {
                options.set(stream, query.is_on(stream).then_some(true));
            }
            options.set("container", query.get("container").filter(|name| !name.is_empty()));
            if target.subresource == "exec" {
                let command: Vec<_> = query.all("command").collect();
                options["command"] = (!command.is_empty()).then_some(command).into();
            }
        }
        "portforward" => {
            let ports = query.all("ports").flat_map(|list| list.split(',')).map(port).collect::<Result<Vec<_>, _>>()?;
            options.set("ports", (!ports.is_empty()).then_some(ports));
        }
        _ => {
            let after_name = format!("/{}/proxy", target.name);
            let path = call.head.uri.path().split_once(&after_name).map(|(_, path)| path);
            options.set("path", path.filter(|path| !path.is_empty()));
        }
    }
    Ok(options)
}

fn port(text: &str) -> Result<u16, Status> {
    text.parse().map_err(|_| Status::bad_request(format!("the port {} is not a number up to 65535", quote(text))))
}
