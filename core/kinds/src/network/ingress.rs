//! Ingresses and IngressClasses.

use muster_model::{Json, Time, names};
use serde_json::{Value, json};

use super::{service::load_balancer_addresses, service_validation::validate_ingress_point};
use crate::{
    Column,
    check::Field,
    fill::fill,
    kind::Kind,
    syntax,
    table::{AGE, NAME, age, joined, or, plucked, row},
};

const CLASS_ANNOTATION: &str = "kubernetes.io/ingress.class";

pub static INGRESS: Kind = Kind {
    prepare_create: |ingress| ingress.set("status", json!({"loadBalancer": {}})),
    validate,
    validate_status: |status, _, _| status.at("loadBalancer.ingress").each().for_each(validate_ingress_point),
    warnings: |ingress, old| {
        let is_annotated = ingress["metadata"]["annotations"][CLASS_ANNOTATION].is_set();
        let warning =
            format!("annotation \"{CLASS_ANNOTATION}\" is deprecated, please use 'spec.ingressClassName' instead");
        syntax::unless(old.is_some() || !is_annotated || ingress["spec"]["ingressClassName"].is_set(), &warning)
    },
    generation: &["spec"],
    columns: &[
        NAME,
        Column::text("Class", "Its IngressClass."),
        Column::text("Hosts", "The hosts that it answers for."),
        Column::text("Address", "The addresses of its load balancer."),
        Column::text("Ports", "The ports that it listens on."),
        AGE,
    ],
    cells,
    ..Kind::PLAIN
};

pub static INGRESS_CLASS: Kind = Kind {
    defaults: |class| fill(class, "spec.parameters.scope", "Cluster"),
    validate: validate_class,
    generation: &["spec"],
    columns: &[
        NAME,
        Column::text("Controller", "The controller that handles its Ingresses."),
        Column::text("Parameters", "The object that configures that controller."),
        AGE,
    ],
    cells: class_cells,
    ..Kind::PLAIN
};

fn validate(ingress: Field, old: Option<&Value>) {
    let spec = ingress.at("spec");
    if let Some(backend) = spec.some("defaultBackend") {
        validate_backend(backend);
    } else if spec["rules"].is_null() {
        spec.invalid_as(&Value::Null, "either `defaultBackend` or `rules` must be specified");
    }
    for rule in spec.at("rules").each() {
        if let Some(host) = rule.some("host") {
            if syntax::parse_ip(host.str()).is_some() {
                host.invalid("must be a DNS name, not an IP address");
            }
            host.syntax(syntax::host);
        }
        if rule["http"].is_set() {
            rule.at("http.paths").need();
            rule.at("http.paths").each().for_each(validate_path);
        }
    }
    for tls in spec.at("tls").each() {
        tls.at("hosts").each().for_each(|host| host.syntax(syntax::host));
        tls.at("secretName").allow_syntax(names::dns_subdomain);
    }
    let class = spec.at("ingressClassName");
    let annotation = &ingress["metadata"]["annotations"][CLASS_ANNOTATION];
    class.allow_syntax(names::dns_subdomain);
    if old.is_none() && class.is_set() && annotation.is_set() && *class != *annotation {
        let place = ingress.renamed("annotations");
        place.at(CLASS_ANNOTATION).invalid_as(annotation, "must match `ingressClassName` when both are specified");
    }
}

fn validate_path(route: Field) {
    let kind = route.at("pathType");
    let path = route.at("path");
    if kind.is_null() {
        return kind.required("pathType must be specified");
    }
    kind.one_of(&["Exact", "ImplementationSpecific", "Prefix"]);
    let is_strict = matches!(kind.str(), "Exact" | "Prefix");
    if (is_strict || kind.str() == "ImplementationSpecific" && path.is_set()) && !path.str().starts_with('/') {
        path.invalid("must be an absolute path");
    }
    if is_strict {
        for part in ["//", "/./", "/../", "%2f", "%2F"].into_iter().filter(|part| path.str().contains(part)) {
            path.invalid(&format!("must not contain '{part}'"));
        }
        for end in ["/..", "/."].into_iter().filter(|end| path.str().ends_with(end)) {
            path.invalid(&format!("cannot end with '{end}'"));
        }
    }
    validate_backend(route.at("backend"));
}

fn validate_backend(backend: Field) {
    match (backend.some("resource"), backend.some("service")) {
        (Some(_), Some(_)) => backend.invalid_as("", "cannot set both resource and service backends"),
        (None, None) => backend.invalid_as("", "resource or service backend is required"),
        (Some(resource), None) => validate_reference(resource),
        (None, Some(service)) => {
            service.at("name").need_syntax(syntax::dns_1035_label);
            match (service.some("port.name"), service.some("port.number")) {
                (Some(_), Some(_)) => backend.invalid_as("", "cannot set both port name & port number"),
                (Some(name), None) => name.syntax(syntax::port_name),
                (None, Some(number)) => number.port(),
                (None, None) => backend.required("port name or number is required"),
            }
        }
    }
}

fn validate_reference(reference: Field) {
    reference.at("apiGroup").allow_syntax(names::dns_subdomain);
    reference.at("kind").need_syntax(syntax::path_segment);
    reference.at("name").need_syntax(syntax::path_segment);
}

fn cells(ingress: &Value, now: Time) -> Vec<Value> {
    let spec = &ingress["spec"];
    let rules = spec["rules"].items().len();
    let named = plucked(&spec["rules"], "host").enumerate().filter(|(_, host)| !host.is_empty());
    let shown: Vec<_> = named.take(3).collect();
    let mut hosts = joined(shown.iter().map(|(_, host)| host), ",");
    if shown.get(2).is_some_and(|(third, _)| third + 1 < rules) {
        hosts += &format!(" + {} more...", rules - 3);
    }
    row![
        ingress,
        spec["ingressClassName"].as_str().unwrap_or("<none>"),
        or(&hosts, "*"),
        joined(load_balancer_addresses(ingress), ","),
        if spec["tls"].is_set() { "80, 443" } else { "80" },
        age(ingress, now),
    ]
}

fn validate_class(class: Field, old: Option<&Value>) {
    let controller = class.at("spec.controller");
    if let Some(old) = old {
        controller.immutable(&old["spec"]["controller"]);
    }
    controller.max_bytes(250);
    syntax::domain_prefixed_path(controller);
    if let Some(parameters) = class.some("spec.parameters") {
        validate_reference(parameters);
        let scope = parameters.at("scope");
        let namespace = parameters.at("namespace");
        scope.one_of(&["Cluster", "Namespace"]);
        match scope.str() {
            "Namespace" if namespace.is_null() => namespace.required("`parameters.scope` is set to 'Namespace'"),
            "Namespace" => namespace.syntax(names::dns_label),
            "Cluster" if namespace.is_set() => namespace.forbidden("`parameters.scope` is set to 'Cluster'"),
            _ => {}
        }
    }
}

fn class_cells(class: &Value, now: Time) -> Vec<Value> {
    let reference = &class["spec"]["parameters"];
    let group = reference["apiGroup"].as_str().map_or(String::new(), |group| format!(".{group}"));
    let parameters = format!("{}{group}/{}", reference["kind"].str(), reference["name"].str());
    row![
        class,
        class["spec"]["controller"].str(),
        if reference.is_set() { &parameters } else { "<none>" },
        age(class, now)
    ]
}
