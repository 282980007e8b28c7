//! The calls on objects: everything below a group version's path.

mod envelope;
mod logs;
pub mod metrics;
mod read;
mod reviews;
mod story;
mod target;
mod watch;
mod write;

use hyper::body::Incoming;
use muster_model::Status;
use target::{Target, Verb};
pub use write::patch_types;

use crate::{
    catalog::{CONNECTIONS, REVIEW_GROUPS},
    reply::Outcome,
    request::Call,
    router::Gateway,
};

const ENDPOINTS_DEPRECATED: &str = "v1 Endpoints is deprecated in v1.33+; use discovery.k8s.io/v1 EndpointSlice";

pub async fn serve(
    gateway: &Gateway,
    call: &Call,
    group_version: (&str, &str),
    path: &[&str],
    body: Incoming,
) -> Outcome {
    // Even a request that is refused has its body read, so that its sender gets to see the refusal.
    let body = gateway.bodies.read(body).await?;
    let (last, fresh);
    last = gateway.catalog.last();
    let target = match Target::find(&last, call, group_version, path) {
        Ok(target) => target,
        Err(_) => {
            fresh = gateway.catalog.refresh().await?;
            Target::find(&fresh, call, group_version, path)?
        }
    };

    if group_version.0.is_empty() && target.resource.plural == "endpoints" {
        call.warn([ENDPOINTS_DEPRECATED.into()]);
    }

    match target.verb {
        _ if CONNECTIONS.contains(&target.subresource) => Err(nothing_to_connect_to(target.subresource)),
        _ if REVIEW_GROUPS.contains(&group_version.0) => reviews::answer(gateway, call, &target, &body).await,
        _ if group_version.0 == metrics::GROUP => metrics::serve(gateway, call, &target).await,
        Verb::Get if target.subresource == "log" => logs::serve(gateway, call, &target).await,
        Verb::Get => read::get(gateway, call, &target).await,
        Verb::List => read::list(gateway, call, &target).await,
        Verb::Watch => watch::serve(gateway, call, &target).await,
        Verb::Create => write::create(gateway, call, &target, &body).await,
        Verb::Update => write::update(gateway, call, &target, &body).await,
        Verb::Patch => write::patch(gateway, call, &target, &body).await,
        Verb::Delete => write::delete(gateway, call, &target, &body).await,
        Verb::DeleteCollection => write::delete_collection(gateway, call, &target, &body).await,
    }
}

fn nothing_to_connect_to(subresource: &str) -> Status {
    let lacking = match subresource {
        "exec" => "no container to run a command in",
        "attach" => "no process to attach to",
        "portforward" => "no port to forward to",
        _ => "no server to proxy to",
    };
    Status::bad_request(format!("Muster's nodes and containers are simulated, so there is {lacking}"))
}
