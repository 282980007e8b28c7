//! CertificateSigningRequests.

use std::collections::BTreeSet;

use base64::{Engine, prelude::BASE64_STANDARD};
use muster_model::{Json, Time};
use serde_json::Value;

use crate::{
    Column,
    check::Field,
    fill::copy,
    kind::{Kind, clear_status},
    syntax,
    table::{AGE, NAME, age, condition, human_duration, joined, or_none, row},
};

const USAGES: &[&str] = &[
    "any",
    "cert sign",
    "client auth",
    "code signing",
    "content commitment",
    "crl sign",
    "data encipherment",
    "decipher only",
    "digital signature",
    "email protection",
    "encipher only",
    "ipsec end system",
    "ipsec tunnel",
    "ipsec user",
    "key agreement",
    "key encipherment",
    "microsoft sgc",
    "netscape sgc",
    "ocsp signing",
    "s/mime",
    "server auth",
    "signing",
    "timestamping",
];

pub static SIGNING_REQUEST: Kind = Kind {
    name: syntax::path_segment,
    prepare_create: clear_status,
    prepare_update: |request, old| copy(request, "spec", old),
    validate: |request, _| validate(request.at("spec")),
    validate_status: |status, _, _| validate_status(status),
    selectable_fields: &["spec.signerName"],
    columns: &[
        NAME,
        AGE,
        Column::text("SignerName", "Who is asked to sign."),
        Column::text("Requestor", "Who asks."),
        Column::text("RequestedDuration", "How long the certificate should last."),
        Column::text("Condition", "What has become of the request."),
    ],
    cells,
    ..Kind::PLAIN
};

fn validate(spec: Field) {
    if !has_pem_block(&spec["request"], "CERTIFICATE REQUEST") {
        spec.at("request").invalid("PEM block type must be CERTIFICATE REQUEST");
    }
    let usages = spec.at("usages");
    let mut seen = BTreeSet::new();
    usages.need();
    for usage in usages.each() {
        usage.one_of(USAGES);
        usage.unique(&mut seen);
    }
    let signer = spec.at("signerName");
    if signer.need() && signer.str().matches('/').count() != 1 {
        signer.invalid("must be a fully qualified domain and path of the form 'example.com/signer-name'");
    }
    spec.at("expirationSeconds").allow_at_least(600, "may not specify a duration less than 600 seconds (10 minutes)");
}

fn has_pem_block(encoded: &Value, label: &str) -> bool {
    let pem = BASE64_STANDARD.decode(encoded.str()).unwrap_or_default();
    String::from_utf8_lossy(&pem).contains(&format!("-----BEGIN {label}-----"))
}

fn validate_status(status: Field) {
    let mut seen = BTreeSet::new();
    for condition in status.at("conditions").each() {
        let is_final = ["Approved", "Denied", "Failed"].contains(&condition["type"].str());
        condition.at("type").need();
        condition.at("status").need_one_of(if is_final { &["True"] } else { &["False", "True", "Unknown"] });
        condition.at("type").unique(&mut seen);
        if seen.contains("Approved") && seen.contains("Denied") {
            condition.at("type").invalid("Approved and Denied conditions are mutually exclusive");
        }
    }
    if let Some(issued) = status.some("certificate").filter(|issued| !has_pem_block(issued, "CERTIFICATE")) {
        issued.invalid_as("<certificate data>", "must contain at least one CERTIFICATE PEM block");
    }
}

fn cells(request: &Value, now: Time) -> Vec<Value> {
    let spec = &request["spec"];
    let has = |kind: &&str| condition(request, kind).is_set();
    let decision = ["Denied", "Approved"].into_iter().find(has).unwrap_or("Pending");
    let later = [Some("Failed").filter(has), request["status"]["certificate"].is_set().then_some("Issued")];
    row![
        request,
        age(request, now),
        or_none(spec["signerName"].str()),
        spec["username"].str(),
        spec["expirationSeconds"].as_i64().map_or("<none>".into(), human_duration),
        joined([decision].into_iter().chain(later.into_iter().flatten()), ","),
    ]
}
