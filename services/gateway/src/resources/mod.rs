//! The calls on objects: everything below a group version's path.

pub mod components;
mod connect;
mod envelope;
mod filter;
mod logs;
pub mod metrics;
mod read;
mod reviews;
mod target;
mod watch;
mod watch_cache;
mod write;

use bytes::Bytes;
pub use target::{Target, Verb};
pub use watch_cache::WatchCacheLag;
pub use write::patch_types;

use crate::{
    catalog::{CONNECTIONS, REVIEW_GROUPS, built_in_type},
    reply::Outcome,
    request::Call,
    state::Gateway,
};

const ENDPOINTS_DEPRECATED: &str = "v1 Endpoints is deprecated in v1.33+; use discovery.k8s.io/v1 EndpointSlice";

pub async fn serve(gateway: &Gateway, call: &Call, target: &Target<'_>, body: &Bytes) -> Outcome {
    let group = target.resource.group.as_str();
    if group.is_empty() && target.resource.plural == "endpoints" {
        call.warn([ENDPOINTS_DEPRECATED.into()]);
    }
    if group != metrics::GROUP && built_in_type(target.resource).is_none() {
        call.accept.allow_custom_object()?;
    }

    if !target.resource.deprecation_warning.is_empty() {
        call.warn([target.resource.deprecation_warning.clone()]);
    }

    let outcome = match target.verb {
        _ if CONNECTIONS.contains(&target.subresource) => connect::refuse(gateway, call, target).await,
        _ if REVIEW_GROUPS.contains(&group) || (group.is_empty() && target.subresource == "token") => {
            reviews::answer(gateway, call, target, body).await
        }
        _ if group == metrics::GROUP => metrics::serve(gateway, call, target).await,
        _ if group.is_empty() && target.resource.plural == components::PLURAL => {
            components::serve(gateway, call, target).await
        }
        Verb::Get if target.subresource == "log" => logs::serve(gateway, call, target).await,
        Verb::Get => read::get(gateway, call, target).await,
        Verb::List => read::list(gateway, call, target).await,
        Verb::Watch => watch::serve(gateway, call, target).await,
        Verb::Create => write::create(gateway, call, target, body).await,
        Verb::Update => write::update(gateway, call, target, body).await,
        Verb::Patch => write::patch(gateway, call, target, body).await,
        Verb::Delete => write::delete(gateway, call, target, body).await,
        Verb::DeleteCollection => write::delete_collection(gateway, call, target, body).await,
    };
    let is_write = target.verb.is_write();
    if let Some(lag) = &gateway.watch_cache_lag
        && is_write
        && outcome.is_ok()
    {
        lag.note_write(target.resource);
        if matches!(target.verb, Verb::Create) {
            lag.let_watchers_lead(target.resource).await;
        }
    }
    if group == "apiextensions.k8s.io" && is_write {
        gateway.catalog.note_written_definition();
    }
    outcome
}
