//! APIServices.

use muster_model::{Json, Time, names};
use serde_json::{Value, json};

use crate::{
    Column,
    check::Field,
    fill::fill,
    kind::{Kind, clear_status},
    metadata, syntax,
    table::{AGE, NAME, age, condition, row},
};

pub static API_SERVICE: Kind = Kind {
    name: syntax::path_segment,
    strict_finalizers: false,
    defaults: |service| fill(service, "spec.service.port", 443),
    prepare_create: |service| {
        clear_status(service);
        if service["spec"]["service"].is_null() {
            let available = json!({
                "type": "Available",
                "status": "True",
                "reason": "Local",
                "message": "Local APIServices are always available",
                "lastTransitionTime": service["metadata"]["creationTimestamp"],
            });
            service.field("status").list("conditions").push(available);
        }
    },
    prepare_status: metadata::keep,
    validate: |service, _| validate(service),
    validate_status: |status, _, _| {
        status
            .at("conditions")
            .each()
            .for_each(|condition| condition.at("status").one_of(&["True", "False", "Unknown"]));
    },
    warnings: |service, old| {
        let is_new_proxy = old.is_none() && service["spec"]["service"].is_set();
        syntax::unless(!is_new_proxy, "Muster stores this APIService but forwards no requests to it")
    },
    allows_unconditional_update: false,
    columns: &[
        NAME,
        Column::text("Service", "The Service that answers for the API."),
        Column::text("Available", "Whether the API can be reached."),
        AGE,
    ],
    cells,
    ..Kind::PLAIN
};

fn validate(service: Field) {
    let spec = service.at("spec");
    let name = format!("{}.{}", spec["version"].str(), spec["group"].str());
    for given in [service.some("metadata.generateName"), service.some("metadata.name")].into_iter().flatten() {
        if given.str() != name {
            given.invalid(&format!("must be `spec.version+\".\"+spec.group`: \"{name}\""));
        }
    }
    if spec["version"] != "v1" {
        spec.at("group").need_because("only v1 may have an empty group and it better be legacy kube");
    }
    spec.at("group").allow_syntax(names::dns_subdomain);
    spec.at("version").syntax(syntax::dns_1035_label);
    for (name, most) in [("groupPriorityMinimum", 20_000), ("versionPriority", 1000)] {
        if !(1..=most).contains(&spec[name].int()) {
            spec.at(name).invalid(&format!("must be positive and less than {most}"));
        }
    }
    let bundle = spec.at("caBundle");
    let skips = spec.at("insecureSkipTLSVerify");
    let Some(backend) = spec.some("service") else {
        if bundle.is_set() {
            let bytes = bundle.str().trim_end_matches('=').len() * 3 / 4;
            bundle.invalid_as(format!("{bytes} bytes"), "local APIServices may not have a caBundle");
        }
        if skips.is_set() {
            skips.invalid("local APIServices may not have insecureSkipTLSVerify");
        }
        return;
    };
    backend.need_all(&["namespace", "name"]);
    if !(1..=65535).contains(&backend["port"].int()) {
        backend.at("port").invalid("port is not valid: must be between 1 and 65535, inclusive");
    }
    if skips.is_set() && bundle.is_set() {
        skips.invalid("may not be true if caBundle is present");
    }
}

fn cells(service: &Value, now: Time) -> Vec<Value> {
    let backend = match &service["spec"]["service"] {
        Value::Null => "Local".into(),
        backend => format!("{}/{}", backend["namespace"].str(), backend["name"].str()),
    };
    let available = condition(service, "Available");
    let available = match (available["status"].as_str(), available["reason"].as_str()) {
        (None, _) => "Unknown".into(),
        (Some(status), Some(reason)) if status != "True" => format!("{status} ({reason})"),
        (Some(status), _) => status.into(),
    };
    row![service, backend, available, age(service, now)]
}
