//! Endpoints and EndpointSlices.

use std::collections::BTreeSet;

use muster_model::{Json, Time, names};
use serde_json::Value;

use super::PROTOCOLS;
use crate::{
    Column,
    check::{Field, Syntax},
    fill::{fill, nullify_empty, remove},
    kind::Kind,
    syntax,
    table::{AGE, NAME, age, first_few, or, row, scalar_or, texts},
};

const ENDPOINTS_COLUMN: Column = Column::text("Endpoints", "The first few addresses.");

pub static ENDPOINTS: Kind = Kind {
    defaults: |endpoints| fill(endpoints, "subsets.ports.protocol", "TCP"),
    validate: |endpoints, _| endpoints.at("subsets").each().for_each(validate_subset),
    creates_on_update: true,
    columns: &[NAME, ENDPOINTS_COLUMN, AGE],
    cells: |endpoints, now| row![endpoints, ready_addresses(endpoints["subsets"].items()), age(endpoints, now)],
    ..Kind::PLAIN
};

pub static ENDPOINT_SLICE: Kind = Kind {
    defaults: |slice| {
        fill(slice, "ports.name", "");
        fill(slice, "ports.protocol", "TCP");
        remove(slice, "endpoints.deprecatedTopology");
        nullify_empty(slice, "endpoints");
        nullify_empty(slice, "ports");
    },
    validate: validate_slice,
    warnings: |slice, old| {
        syntax::unless(
            old.is_some() || slice["addressType"] != "FQDN",
            "spec.addressType: FQDN endpoints are deprecated",
        )
    },
    generation: &["endpoints", "ports", "metadata.labels"],
    columns: &[
        NAME,
        Column::text("AddressType", "IPv4, IPv6 or FQDN."),
        Column::text("Ports", "The first few ports."),
        ENDPOINTS_COLUMN,
        AGE,
    ],
    cells: slice_cells,
    ..Kind::PLAIN
};

fn validate_subset(subset: Field) {
    if subset["addresses"].is_null() && subset["notReadyAddresses"].is_null() {
        subset.required("must specify `addresses` or `notReadyAddresses`");
    }
    for list in [subset.at("addresses"), subset.at("notReadyAddresses")] {
        for address in list.each() {
            address.at("ip").syntax(syntax::ip);
            address.at("hostname").allow_syntax(names::dns_label);
            address.at("nodeName").allow_syntax(names::dns_subdomain);
            address.at("ip").syntax(syntax::routable_ip);
        }
    }
    let ports = subset.at("ports");
    for port in ports.each() {
        if ports.len() > 1 {
            port.at("name").need();
        }
        port.at("name").allow_syntax(names::dns_label);
        port.at("port").port();
        port.at("protocol").need_one_of(PROTOCOLS);
        port.at("appProtocol").allow_syntax(names::qualified_name);
    }
}

fn ready_addresses(subsets: &[Value]) -> String {
    if subsets.is_empty() {
        return "<none>".into();
    }
    let ports = |subset: &Value| subset["ports"].items().len().max(1);
    let total = subsets.iter().map(|subset| ports(subset) * subset["addresses"].items().len()).sum();
    let all = subsets.iter().flat_map(|subset| {
        (0..ports(subset)).flat_map(move |index| {
            subset["addresses"].items().iter().map(move |address| {
                match (address["ip"].str(), &subset["ports"][index]["port"]) {
                    (ip, Value::Null) => ip.to_owned(),
                    (ip, port) if ip.contains(':') => format!("[{ip}]:{port}"),
                    (ip, port) => format!("{ip}:{port}"),
                }
            })
        })
    });
    first_few(all, total)
}

fn validate_slice(slice: Field, old: Option<&Value>) {
    let family = slice.at("addressType");
    family.need_one_of(&["FQDN", "IPv4", "IPv6"]);
    let endpoints = slice.at("endpoints");
    let ports = slice.at("ports");
    ports.max_items(20_000);
    let mut seen = BTreeSet::new();
    for port in ports.each() {
        if !port.at("name").is_empty() {
            port.at("name").syntax(names::dns_label);
        }
        port.at("name").unique(&mut seen);
        port.at("protocol").one_of(PROTOCOLS);
        port.at("appProtocol").allow_syntax(names::qualified_name);
    }
    if let Some(old) = old {
        family.immutable(&old["addressType"]);
    }
    if old.is_none_or(|old| old["endpoints"] != *endpoints) && endpoints.max_items(1000) {
        endpoints.each().for_each(|endpoint| validate_endpoint(endpoint, family.str()));
    }
}

fn validate_endpoint(endpoint: Field, family: &str) {
    let addresses = endpoint.at("addresses");
    addresses.need_because("must contain at least 1 address");
    addresses.max_items(100);
    for address in addresses.each() {
        match (family, syntax::parse_ip(address.str())) {
            ("FQDN", _) => syntax::domain(address, 2),
            ("IPv6", Some(_)) if !syntax::canonical_ip(address.str()).is_empty() => {
                address.syntax(syntax::canonical_ip)
            }
            ("IPv4" | "IPv6", Some(ip)) if ip.to_canonical().is_ipv4() != (family == "IPv4") => {
                addresses.invalid_as(address.value, &format!("must be an {family} address"));
            }
            ("IPv4" | "IPv6", None) => address.syntax(syntax::ip),
            ("IPv4" | "IPv6", _) => address.syntax(syntax::routable_ip),
            _ => {}
        }
    }
    endpoint.at("nodeName").allow_syntax(names::dns_subdomain);
    endpoint.at("hostname").allow_syntax(names::dns_label);
    validate_hints(endpoint.at("hints.forZones"), names::label_value);
    validate_hints(endpoint.at("hints.forNodes"), names::dns_subdomain);
}

fn validate_hints(hints: Field, name: Syntax) {
    let mut seen = BTreeSet::new();
    hints.max_items(8);
    for hint in hints.each() {
        hint.at("name").unique(&mut seen);
        hint.at("name").syntax(name);
    }
}

fn slice_cells(slice: &Value, now: Time) -> Vec<Value> {
    let ports = slice["ports"].items();
    let port_names = ports.iter().map(|port| scalar_or(&port["port"], port["name"].as_str().unwrap_or("*")));
    let addresses = slice["endpoints"].items().iter().flat_map(|endpoint| texts(&endpoint["addresses"]));
    row![
        slice,
        slice["addressType"].str(),
        or(&first_few(port_names, ports.len()), "<unset>"),
        or(&first_few(addresses.clone(), addresses.count()), "<unset>"),
        age(slice, now),
    ]
}
