//! NetworkPolicies.

use muster_model::Json;
use serde_json::Value;

use crate::{
    Column,
    check::Field,
    fill::fill,
    kind::Kind,
    selector, syntax,
    table::{AGE, NAME, age, row},
};

pub static NETWORK_POLICY: Kind = Kind {
    defaults,
    validate: |policy, _| validate(policy.at("spec")),
    generation: &["spec"],
    columns: &[NAME, Column::text("Pod-Selector", "The Pods that it applies to."), AGE],
    cells: |policy, now| row![policy, selector::cell(&policy["spec"]["podSelector"]), age(policy, now)],
    ..Kind::PLAIN
};

fn defaults(policy: &mut Value) {
    let spec = policy.field("spec");
    fill(spec, "ingress.ports.protocol", "TCP");
    fill(spec, "egress.ports.protocol", "TCP");
    let types: &[_] = if spec["egress"].is_set() { &["Ingress", "Egress"] } else { &["Ingress"] };
    spec.set_default("policyTypes", types);
}

fn validate(spec: Field) {
    selector::validate(spec.at("podSelector"));
    for (direction, peers) in [("ingress", "from"), ("egress", "to")] {
        for rule in spec.at(direction).each() {
            rule.at("ports").each().for_each(validate_port);
            rule.at(peers).each().for_each(validate_peer);
        }
    }
    let types = spec.at("policyTypes");
    if types.len() > 2 {
        return types.invalid("may not specify more than two policyTypes");
    }
    types.each().for_each(|kind| kind.one_of(&["Ingress", "Egress"]));
}

fn validate_port(range: Field) {
    range.at("protocol").one_of(&["TCP", "UDP", "SCTP"]);
    let port = range.at("port");
    if port.is_set() {
        syntax::port_number_or_name(port);
    }
    let Some(end) = range.some("endPort") else { return };
    match port.value {
        Value::Null => end.invalid("may not be specified when `port` is not specified"),
        Value::String(_) => end.invalid("may not be specified when `port` is non-numeric"),
        _ => {
            if end.int() < port.int() {
                end.invalid_as(port.int(), "must be greater than or equal to `port`");
            }
            end.port();
        }
    }
}

fn validate_peer(peer: Field) {
    selector::validate(peer.at("podSelector"));
    selector::validate(peer.at("namespaceSelector"));
    if let Some(block) = peer.some("ipBlock") {
        validate_block(block);
    }
    match peer.entries().count() {
        0 => peer.required("must specify a peer"),
        2.. if peer["ipBlock"].is_set() => peer.forbidden("may not specify both ipBlock and another peer"),
        _ => {}
    }
}

fn validate_block(block: Field) {
    block.at("cidr").need_syntax(syntax::cidr);
    let Some(whole) = syntax::parse_cidr(block["cidr"].str()) else { return };
    for exception in block.at("except").each() {
        exception.syntax(syntax::cidr);
        if syntax::parse_cidr(exception.str())
            .is_some_and(|part| part.bits <= whole.bits || !whole.contains(part.address))
        {
            exception.invalid("must be a strict subset of `cidr`");
        }
    }
}
