//! What a ResourceClaim, or a template for one, may ask for.

use std::collections::BTreeSet;

use muster_cel::{SelectorFault, check_device_selector};
use muster_model::{Json, names};
use serde_json::Value;

use super::{MAX_ITEMS, names::validate_attribute};
use crate::{check::Field, pod::sources::validate_csi_driver, table::plucked};

/// The most that an expression, or a driver's own data, may take.
const MAX_BYTES: usize = 10 << 10;

/// The names by which other fields can refer to a claim's requests: `REQUEST` and `REQUEST/SUBREQUEST`.
pub struct RequestNames(BTreeSet<String>);

impl RequestNames {
    pub fn of(devices: &Value) -> Self {
        let mut known = BTreeSet::new();
        for request in devices["requests"].items() {
            let name = request["name"].str();
            known.insert(name.to_owned());
            known.extend(plucked(&request["firstAvailable"], "name").map(|choice| format!("{name}/{choice}")));
        }
        Self(known)
    }

    pub fn validate_reference(&self, reference: Field) {
        if reference.str().matches('/').count() <= 1 {
            reference.str().split('/').for_each(|part| reference.syntax_of(part, names::dns_label));
        }
        if !self.0.contains(reference.str()) {
            reference.invalid(
                "must be the name of a request in the claim or the name of a request and a subrequest separated by '/'",
            );
        }
    }

    pub fn validate_references(&self, references: Field) {
        references.max_items(MAX_ITEMS);
        let mut seen = BTreeSet::new();
        for reference in references.each() {
            self.validate_reference(reference);
            reference.unique(&mut seen);
        }
    }
}

pub fn validate(devices: Field) {
    validate_named(devices.at("requests"), MAX_ITEMS, validate_request);
    let known = RequestNames::of(&devices);
    let constraints = devices.at("constraints");
    constraints.max_items(MAX_ITEMS);
    for constraint in constraints.each() {
        known.validate_references(constraint.at("requests"));
        let Some(name) = constraint.some("matchAttribute").or(constraint.some("distinctAttribute")) else {
            constraint.at("matchAttribute").required("");
            continue;
        };
        validate_attribute(name.str(), name);
        if !name.is_empty() && !name.str().contains('/') {
            name.invalid("must include a domain");
        }
    }
    let configurations = devices.at("config");
    configurations.max_items(MAX_ITEMS);
    for configuration in configurations.each() {
        known.validate_references(configuration.at("requests"));
        validate_configuration(configuration);
    }
}

/// Checks a list whose items each have a name of their own.
pub fn validate_named(list: Field, most: usize, validate_item: fn(Field)) {
    list.max_items(most);
    for item in list.each() {
        item.at("name").syntax(names::dns_label);
        validate_item(item);
    }
    let mut seen = BTreeSet::new();
    list.each().for_each(|item| item.at("name").unique(&mut seen));
}

fn validate_request(request: Field) {
    const CHOICE: &str = "exactly one of `exactly` or `firstAvailable` is required";
    match (request["exactly"].is_set(), request["firstAvailable"].is_set()) {
        (false, false) => request.required(CHOICE),
        (true, true) => request.invalid_as(&Value::Null, &format!("{CHOICE}, but multiple fields are set")),
        _ => {}
    }
    validate_named(request.at("firstAvailable"), 8, validate_wanted);
    if let Some(wanted) = request.some("exactly") {
        validate_wanted(wanted);
    }
}

fn validate_wanted(wanted: Field) {
    wanted.at("deviceClassName").need_syntax(names::dns_subdomain);
    validate_selectors(wanted.at("selectors"));
    let count = wanted.at("count");
    match wanted["allocationMode"].str() {
        "All" if count.is_set() => count.invalid("must not be specified when allocationMode is 'All'"),
        "ExactCount" => count.at_least(1, "must be greater than zero"),
        _ => wanted.at("allocationMode").one_of(&["All", "ExactCount"]),
    }
    wanted.at("tolerations").each().for_each(validate_toleration);
}

fn validate_toleration(toleration: Field) {
    toleration.at("key").allow_syntax(names::qualified_name);
    let value = toleration.at("value");
    match toleration["operator"].str() {
        "Exists" if value.is_set() => value.invalid("must be empty for operator `Exists`"),
        "Equal" => value.syntax(names::label_value),
        _ => toleration.at("operator").need_one_of(&["Equal", "Exists"]),
    }
    toleration.at("effect").allow_one_of(&["NoExecute", "NoSchedule"]);
}

pub fn validate_selectors(selectors: Field) {
    selectors.max_items(MAX_ITEMS);
    for selector in selectors.each().filter(|selector| selector.at("cel").need()) {
        let expression = selector.at("cel.expression");
        if expression.str().len() > MAX_BYTES {
            expression.too_long(MAX_BYTES);
            continue;
        }
        match check_device_selector(expression.str()) {
            Ok(()) => {}
            Err(SelectorFault::Invalid(why)) => expression.not_compiled(expression.str(), &why),
            Err(SelectorFault::TooCostly) => expression.forbidden("too complex, exceeds cost limit"),
        }
    }
}

pub fn validate_configuration(configuration: Field) {
    let opaque = configuration.at("opaque");
    if opaque.need() {
        validate_csi_driver(opaque.at("driver"));
        match opaque.some("parameters") {
            Some(parameters) => validate_driver_data(parameters),
            None => opaque.at("parameters").required(""),
        }
    }
}

pub fn validate_driver_data(data: Field) {
    if data.value.to_string().len() > MAX_BYTES {
        data.too_long(MAX_BYTES);
    } else if !data.is_object() {
        data.invalid_as("<value omitted>", "must be a valid JSON object");
    }
}
