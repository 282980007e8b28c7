//! Where the operator's webhooks listen in one run.

use std::net::SocketAddr;

use anyhow::anyhow;
use muster_cluster::ServiceRoute;
use muster_manifest::Manifest;
use muster_model::Json;
use serde_json::Value;

use super::Placeholders;
use crate::Config;

/// What names the webhooks, with this run's ports filled in.
pub struct Webhooks {
    pub routes: Vec<ServiceRoute>,
    pub setup: Vec<Manifest>,
    /// Those of their addresses that are on loopback.
    pub local_addresses: Vec<SocketAddr>,
}

impl Webhooks {
    pub fn of(config: &Config, placeholders: &mut Placeholders) -> anyhow::Result<Self> {
        let mut webhooks = Self { routes: Vec::new(), setup: config.setup.clone(), local_addresses: Vec::new() };
        for route in &config.webhook_routes {
            let route = placeholders.fill(route)?;
            webhooks.routes.push(route.parse().map_err(|why| anyhow!("{route}: {why}"))?);
            webhooks.local_addresses.extend(route.split_once('=').and_then(|(_, address)| on_loopback(address)));
        }
        for manifest in &mut webhooks.setup {
            let admission = (0..manifest.object["webhooks"].items().len()).map(|index| format!("/webhooks/{index}"));
            for webhook in admission.chain(["/spec/conversion/webhook".into()]) {
                if let Some(Value::String(url)) = manifest.object.pointer_mut(&format!("{webhook}/clientConfig/url")) {
                    *url = placeholders.fill(url)?;
                    webhooks.local_addresses.extend(url.split('/').nth(2).and_then(on_loopback));
                }
            }
        }
        // Until the operator runs, its webhooks would refuse the rest.
        webhooks.setup.sort_by_key(|manifest| manifest.kind().ends_with("WebhookConfiguration"));
        webhooks.local_addresses.sort();
        webhooks.local_addresses.dedup();
        Ok(webhooks)
    }
}

fn on_loopback(host_and_port: &str) -> Option<SocketAddr> {
    let address: SocketAddr = host_and_port.replace("localhost", "127.0.0.1").parse().ok()?;
    address.ip().is_loopback().then_some(address)
}
