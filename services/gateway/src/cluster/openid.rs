//! OpenID discovery, through which another service learns to check ServiceAccount tokens by itself.

use std::collections::BTreeSet;

use http::{HeaderValue, StatusCode, Uri, header::CACHE_CONTROL};
use muster_model::{Json, Status};
use muster_proto::DescribeRequest;
use serde_json::{Value, json};

use crate::{
    reply::{
        self, JSON, Outcome, Reply,
        errors::{from_store_read, no_such_path},
    },
    request::Call,
    state::Gateway,
};

pub async fn configuration(gateway: &Gateway, call: &Call) -> Outcome {
    let (issuer, keys) = issuer_and_keys(gateway, call).await?;
    let algorithms: BTreeSet<_> = keys.iter().map(|key| key["alg"].str()).collect();
    let configuration = json!({
        "issuer": issuer,
        "jwks_uri": format!("https://{}/openid/v1/jwks", call.authority()),
        "response_types_supported": ["id_token"],
        "subject_types_supported": ["public"],
        "id_token_signing_alg_values_supported": algorithms,
    });
    Ok(cacheable(JSON, &configuration))
}

pub async fn keys(gateway: &Gateway, call: &Call) -> Outcome {
    let (_, keys) = issuer_and_keys(gateway, call).await?;
    Ok(cacheable("application/jwk-set+json", &json!({"keys": keys})))
}

/// As in Kubernetes, neither document is served for an issuer that OpenID does not allow.
async fn issuer_and_keys(gateway: &Gateway, call: &Call) -> Result<(String, Vec<Value>), Status> {
    let described = gateway.store_as_itself(&call.id).describe(DescribeRequest {}).await;
    let described = described.map_err(from_store_read)?.into_inner();
    let is_https = described.issuer.parse::<Uri>().is_ok_and(|url| url.scheme_str() == Some("https"));
    if !is_https || described.issuer.contains(['?', '#']) || described.public_keys.is_empty() {
        return Err(no_such_path());
    }
    let keys = described.public_keys.iter().map(|key| serde_json::from_str(key).map_err(Status::internal));
    let keys = keys.collect::<Result<_, _>>()?;
    Ok((described.issuer, keys))
}

fn cacheable(content_type: &'static str, document: &Value) -> Reply {
    let mut reply = reply::new(StatusCode::OK, content_type, reply::whole(document.to_string()));
    reply.headers_mut().insert(CACHE_CONTROL, HeaderValue::from_static("public, max-age=3600"));
    reply
}
