//! IPAddresses and ServiceCIDRs.

use muster_model::{Json, names};
use serde_json::Value;

use crate::{
    Column,
    check::{Field, IMMUTABLE},
    kind::{Kind, clear_status},
    metadata, syntax,
    table::{AGE, NAME, age, joined, row, texts},
};

pub static IP_ADDRESS: Kind = Kind {
    name: syntax::canonical_ip,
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
    checks_prefix_on_update: false,
    prepare_create: clear_status,
    prepare_status: metadata::keep,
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
        parent.at("namespace").allow_syntax(syntax::path_segment);
    }
    if let Some(old) = old {
        parent.immutable(&old["spec"]["parentRef"]);
    }
}

fn validate_ranges(holder: Field, old: Option<&Value>) {
    let ranges = holder.at("spec.cidrs");
    if let Some(before) = old.map(|old| &old["spec"]["cidrs"]) {
        // A second family may be added, and nothing else may change.
        if ranges.len() != before.items().len() && (ranges.len(), before.items().len()) != (2, 1) {
            return ranges.invalid_as(ranges.value, IMMUTABLE);
        }
        ranges.each().zip(before.items()).for_each(|(range, before)| range.immutable(before));
        if ranges.len() == before.items().len() {
            return;
        }
    }
    ranges.need_because("at least one CIDR required");
    if ranges.len() > 2 {
        return ranges.invalid("may only hold up to 2 values");
    }
    let errors_before = ranges.error_count();
    ranges.each().for_each(|range| range.syntax(syntax::canonical_cidr));
    let is_ipv6 = |index: usize| ranges[index].str().contains(':');
    if ranges.len() == 2 && ranges.error_count() == errors_before && is_ipv6(0) == is_ipv6(1) {
        ranges.invalid("may specify no more than one IP for each IP family, i.e 192.168.0.0/24 and 2001:db8::/64");
    }
}
