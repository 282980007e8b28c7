//! Whom Muster may call.
//!
//! Anyone who can write a webhook configuration chooses where the store connects. So by default it connects only to its
//! own machine, and any other address must have been named when it was started. Pod and Service addresses are mere labels.

use std::{net::IpAddr, str::FromStr, time::Duration};

use base64::{Engine, prelude::BASE64_STANDARD};
use bytes::Bytes;
use http::{Uri, uri::Authority};
use muster_model::{Json, Name, names::is_dns_label, quote};
use serde::Deserialize;

use crate::objects::Objects;

const HTTPS_PORT: u16 = 443;

#[derive(Clone, Debug, Default)]
pub struct Routes {
    /// The hosts, beside loopback, that a webhook's URL may name.
    pub hosts: Vec<String>,
    pub services: Vec<ServiceRoute>,
    /// Calls nobody, and only notes who would have been asked.
    pub is_offline: bool,
}

/// Where the webhooks behind one Service really listen. It is written `NAMESPACE/NAME=HOST:PORT`.
#[derive(Clone, Debug)]
pub struct ServiceRoute {
    namespace: String,
    name: String,
    address: Authority,
}

impl FromStr for ServiceRoute {
    type Err = &'static str;

    fn from_str(text: &str) -> Result<Self, Self::Err> {
        let parse = || {
            let (service, address) = text.split_once('=')?;
            let (namespace, name) = service.split_once('/')?;
            let address: Authority = address.parse().ok()?;
            let has_port = address.port_u16().is_some_and(|port| port > 0);
            let is_plain = !address.host().is_empty() && !address.as_str().contains('@');
            let route = Self { namespace: namespace.into(), name: name.into(), address };
            (is_dns_label(namespace) && is_dns_label(name) && has_port && is_plain).then_some(route)
        };
        parse().ok_or("expected NAMESPACE/NAME=HOST:PORT, such as system/webhook-service=127.0.0.1:9443")
    }
}

/// A webhook's `clientConfig`.
#[derive(Clone, Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
pub struct ClientConfig {
    url: String,
    service: Option<Service>,
    /// PEM, in base64.
    ca_bundle: String,
}

#[derive(Clone, Default, Deserialize)]
#[serde(default)]
struct Service {
    namespace: String,
    name: String,
    path: String,
    port: Option<u16>,
}

/// Where a call goes.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct Target {
    /// The host and port to connect to.
    pub address: String,
    /// The name that the server's certificate must have.
    pub server_name: String,
    /// The PEM certificates to trust. If there are none, the machine's are trusted.
    pub ca_bundle: Bytes,
}

pub enum Route {
    Call {
        target: Target,
        path: String,
        /// The URL as Kubernetes would show it in a message.
        url: String,
    },
    /// With the reason.
    Unreachable(String),
    /// The Service, as `NAMESPACE/NAME`, has ready endpoints, but they are simulated Pods and nothing can answer.
    Simulated(String),
    /// These settings call nobody.
    Offline,
}

/// One HTTPS POST.
pub struct WebhookCall {
    /// The webhook's name, or the definition's for a conversion.
    pub name: Name,
    pub target: Target,
    pub path_and_query: String,
    /// The URL as Kubernetes would show it in a message.
    pub url: String,
    pub timeout: Duration,
    pub body: Bytes,
}

/// What becomes of a review.
pub enum Outgoing {
    Call(WebhookCall),
    Unreachable(String),
    Noted(Name),
    PassedOver,
}

impl Route {
    pub fn carry(self, name: &Name, timeout: Duration, body: Bytes) -> Outgoing {
        match self {
            Self::Call { target, path, url } => {
                let query = format!("?timeout={}s", timeout.as_secs());
                let path_and_query = path + &query;
                Outgoing::Call(WebhookCall {
                    name: name.clone(),
                    target,
                    path_and_query,
                    url: url + &query,
                    timeout,
                    body,
                })
            }
            Self::Unreachable(why) => Outgoing::Unreachable(why),
            Self::Simulated(_) => Outgoing::PassedOver,
            Self::Offline => Outgoing::Noted(name.clone()),
        }
    }
}

impl Routes {
    pub fn resolve(&self, client: &ClientConfig, objects: &Objects) -> Route {
        if self.is_offline {
            return Route::Offline;
        }
        let ca_bundle = BASE64_STANDARD.decode(&client.ca_bundle).unwrap_or_default().into();
        match &client.service {
            Some(service) => self.to_service(service, ca_bundle, objects),
            None => self.to_url(&client.url, ca_bundle),
        }
    }

    fn to_url(&self, url: &str, ca_bundle: Bytes) -> Route {
        let unreachable = |why: &str| Route::Unreachable(format!("Post {}: {why}", quote(url)));
        let Some(uri) = url.parse::<Uri>().ok().filter(|uri| uri.scheme_str() == Some("https")) else {
            return unreachable("it is not a valid https URL");
        };
        let bracketed = uri.host().unwrap_or_default();
        let host = bracketed.trim_matches(['[', ']']);
        let is_loopback = host.eq_ignore_ascii_case("localhost")
            || host.parse::<IpAddr>().is_ok_and(|address| address.to_canonical().is_loopback());
        if !is_loopback && !self.hosts.iter().any(|listed| listed.trim_matches(['[', ']']).eq_ignore_ascii_case(host)) {
            return unreachable(&format!(
                "Muster calls only loopback addresses, unless it is started with --webhook-hosts {host}"
            ));
        }
        let address = format!("{bracketed}:{}", uri.port_u16().unwrap_or(HTTPS_PORT));
        let target = Target { address, server_name: host.into(), ca_bundle };
        let path = clean(uri.path());
        let url = format!("https://{}{path}", uri.authority().map_or("", Authority::as_str));
        Route::Call { target, path, url }
    }

    fn to_service(&self, service: &Service, ca_bundle: Bytes, objects: &Objects) -> Route {
        let Service { namespace, name, path, port } = service;
        let server_name = format!("{name}.{namespace}.svc");
        let path = clean(path);
        let url = format!("https://{server_name}:{}{path}", port.unwrap_or(HTTPS_PORT));
        if let Some(route) = self.services.iter().find(|route| route.namespace == *namespace && route.name == *name) {
            let target = Target { address: route.address.to_string(), server_name, ca_bundle };
            return Route::Call { target, path, url };
        }
        if objects.get("services", namespace, name).is_none() {
            return Route::Unreachable(format!("Post {}: service {} not found", quote(&url), quote(name)));
        }
        if !has_ready_endpoint(namespace, name, objects) {
            return Route::Unreachable(format!(
                "Post {}: no endpoints available for service {}",
                quote(&url),
                quote(name)
            ));
        }
        Route::Simulated(format!("{namespace}/{name}"))
    }
}

/// The path as Kubernetes' client sends it: without empty segments, `.` and `..`, and so without a final slash.
///
/// envtest registers `https://HOST//path`, to which Go's server would answer with a redirect.
fn clean(path: &str) -> String {
    let mut segments = Vec::new();
    for segment in path.split('/') {
        match segment {
            "" | "." => {}
            ".." => _ = segments.pop(),
            _ => segments.push(segment),
        }
    }
    format!("/{}", segments.join("/"))
}

fn has_ready_endpoint(namespace: &str, service: &str, objects: &Objects) -> bool {
    let slices = objects.in_namespace("endpointslices.discovery.k8s.io", namespace);
    let own = slices.filter(|slice| slice.meta.labels.get("kubernetes.io/service-name") == Some(service));
    // An endpoint that does not say whether it is ready counts as ready.
    own.filter_map(|slice| slice.value_or_log())
        .any(|slice| slice["endpoints"].items().iter().any(|endpoint| endpoint["conditions"]["ready"] != false))
}

#[cfg(test)]
mod tests {
    use super::*;

    fn address(routes: &Routes, url: &str) -> Result<String, String> {
        match routes.resolve(&ClientConfig { url: url.into(), ..ClientConfig::default() }, &Objects::default()) {
            Route::Call { target, .. } => Ok(target.address),
            Route::Unreachable(why) => Err(why),
            Route::Simulated(_) | Route::Offline => panic!("a URL is called or refused"),
        }
    }

    #[test]
    fn only_loopback_and_listed_hosts_are_called() {
        let routes = Routes { hosts: vec!["Listed.test".into()], ..Routes::default() };
        for (url, expected) in [
            ("https://127.0.0.2:9443//path", "127.0.0.2:9443"),
            ("https://[::1]/", "[::1]:443"),
            ("https://LOCALHOST:1", "LOCALHOST:1"),
            ("https://listed.test/x", "listed.test:443"),
        ] {
            assert_eq!(address(&routes, url).unwrap(), expected);
        }
        for host in ["other.test", "localhost.test", "127.0.0.1.test", "127.0.0.1@other.test", "sub.listed.test"] {
            assert!(address(&routes, &format!("https://{host}/")).unwrap_err().contains("--webhook-hosts"), "{host}");
        }
    }

    #[test]
    fn a_route_needs_all_its_parts() {
        assert!("system/hook=127.0.0.1:9443".parse::<ServiceRoute>().is_ok());
        for bad in ["hook=127.0.0.1:1", "a/b=127.0.0.1", "a/b=:1", "a/b=127.0.0.1:0", "a/=127.0.0.1:1", "a/b"] {
            assert!(bad.parse::<ServiceRoute>().is_err(), "{bad}");
        }
    }
}
