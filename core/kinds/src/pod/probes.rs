//! Probes and lifecycle hooks.

use muster_model::Json;

use crate::{check::Field, syntax};

pub const PROBES: [&str; 3] = ["livenessProbe", "readinessProbe", "startupProbe"];

/// `grace` is the Pod's `terminationGracePeriodSeconds`.
pub fn validate(container: Field, grace: i64) {
    for hook in [container.some("lifecycle.postStart"), container.some("lifecycle.preStop")].into_iter().flatten() {
        validate_handler(hook, grace);
    }
    for name in PROBES {
        let Some(probe) = container.some(name) else { continue };
        validate_handler(probe, grace);
        for name in ["initialDelaySeconds", "timeoutSeconds", "periodSeconds", "successThreshold", "failureThreshold"] {
            probe.at(name).not_negative();
        }
        let own_grace = probe.at("terminationGracePeriodSeconds");
        own_grace.allow_at_least(1, "must be greater than 0");
        if name == "readinessProbe" && own_grace.is_set() {
            own_grace.invalid("must not be set for readinessProbes");
        } else if name != "readinessProbe" && probe["successThreshold"] != 1 {
            probe.at("successThreshold").invalid("must be 1");
        }
    }
}

fn validate_handler(handler: Field, grace: i64) {
    let mut present =
        ["exec", "httpGet", "tcpSocket", "grpc", "sleep"].into_iter().filter(|name| handler[name].is_set());
    match present.next() {
        Some("exec") => drop(handler.at("exec.command").need()),
        Some("httpGet") => validate_http_get(handler.at("httpGet")),
        Some("sleep") if !(0..=grace).contains(&handler["sleep"]["seconds"].int()) => {
            let rule = format!("must be non-negative and less than terminationGracePeriodSeconds ({grace})");
            handler.at("sleep").invalid_as(&handler["sleep"]["seconds"], &rule);
        }
        Some("sleep") => {}
        Some(name) => syntax::port_number_or_name(handler.at(name).at("port")),
        None => handler.required("must specify a handler type"),
    }
    present.for_each(|name| handler.at(name).forbidden("may not specify more than 1 handler type"));
}

fn validate_http_get(request: Field) {
    syntax::port_number_or_name(request.at("port"));
    request.at("scheme").one_of(&["HTTP", "HTTPS"]);
    for header in request["httpHeaders"].items() {
        request.at("httpHeaders").syntax_of(header["name"].str(), syntax::header_name);
    }
}
