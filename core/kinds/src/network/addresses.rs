//! IPAddresses and ServiceCIDRs.

use std::net::IpAddr;

use muster_model::names;
use serde_json::Value;

use crate::{
    Column,
    check::Field,
    kind::{Kind, clear_status},
    syntax,
    table::{AGE, NAME, age, joined, row, texts},
};

pub static IP_ADDRESS: Kind = Kind {
    name: |name| match name.parse::<IpAddr>() {
        Ok(address) => {
            syntax::unless(address.to_string() == name, &format!("must be in canonical form (\"{address}\")"))
        }
        Err(_) => syntax::ip(""),
    },
    validate: validate_address,
    columns: &[NAME, Column::text("ParentRef", "The object that has the address.")],
    cells: |address, _| {
        let parent = &address["spec"]["parentRef"];
        let resource = joined(["resource", "group"].iter().filter_map(|name| parent[name].as_str()), ".");
        let path = [Some(resource.as_str()), parent["namespace"].as_str(), parent["name"].as_str()];
        row![address, joined(path.into_iter().flatten(), "/")]
    },
    ..Kind::PLAIN
};

pub static SERVICE_CIDR: Kind = Kind {
    prepare_create: clear_status,
    validate: validate_ranges,
    columns: &[NAME, Column::text("CIDRs", "The ranges that Services get addresses from."), AGE],
    cells: |ranges, now| row![ranges, joined(texts(&ranges["spec"]["cidrs"]), ","), age(ranges, now)],
    ..Kind::PLAIN
};

fn validate_address(address: Field, old: Option<&Value>) {
    let parent = address.at("spec.parentRef");
    if parent.need() {
        parent.at("group").allow_syntax(names::dns_subdomain);
        parent.at("resource").need_syntax(syntax::path_segment);
        parent.at("name").need_syntax(syntax::path_segment);
    }
    if let Some(old) = old {
        parent.immutable(&old["spec"]["parentRef"]);
    }
}

fn validate_ranges(holder: Field, old: Option<&Value>) {
    let ranges = holder.at("spec.cidrs");
    ranges.need_because("at least one CIDR required");
    if ranges.len() > 2 {
        return ranges.invalid("may only hold up to 2 values");
    }
    ranges.each().for_each(|range| range.syntax(syntax::cidr));
    if let Some(old) = old {
        ranges.item(0).immutable(&old["spec"]["cidrs"][0]);
    }
}
