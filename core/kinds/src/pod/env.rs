//! A container's environment, and the references to the Pod's own fields that volumes share with it.

use muster_model::{Json, Quantity, names};

use crate::{check::Field, metadata, syntax};

const ENV_FIELDS: &[&str] = &[
    "metadata.name",
    "metadata.namespace",
    "metadata.uid",
    "spec.nodeName",
    "spec.serviceAccountName",
    "status.hostIP",
    "status.hostIPs",
    "status.podIP",
    "status.podIPs",
];
pub const VOLUME_FIELDS: &[&str] =
    &["metadata.annotations", "metadata.labels", "metadata.name", "metadata.namespace", "metadata.uid"];
/// Fields of a Pod that have a label, but that neither place can show.
const OTHER_FIELDS: &[&str] = &["spec.restartPolicy", "spec.schedulerName", "status.phase"];
const RESOURCES: &[&str] = &[
    "limits.cpu",
    "limits.ephemeral-storage",
    "limits.memory",
    "requests.cpu",
    "requests.ephemeral-storage",
    "requests.memory",
];
const BYTE_DIVISORS: [&str; 13] = ["1", "1k", "1M", "1G", "1T", "1P", "1E", "1Ki", "1Mi", "1Gi", "1Ti", "1Pi", "1Ei"];

pub fn validate(container: Field) {
    for variable in container.at("env").each() {
        variable.at("name").need_syntax(syntax::env_name);
        if let Some(source) = variable.some("valueFrom") {
            validate_value_from(source, variable["value"].is_set());
        }
    }
    let imports = container.at("envFrom");
    for import in imports.each() {
        import.at("prefix").allow_syntax(syntax::env_name);
        let sources = [import.some("configMapRef"), import.some("secretRef")];
        for source in sources.iter().flatten().filter(|source| source.at("name").need()) {
            // Kubernetes checks these names as it does a `generateName`, so they may end in a dash.
            metadata::validate_prefix(source.at("name"), names::dns_subdomain);
        }
        match sources.iter().flatten().count() {
            0 => imports.invalid_as("", "must specify one of: `configMapRef` or `secretRef`"),
            1 => {}
            _ => imports.invalid_as("", "may not have more than one field specified at a time"),
        }
    }
}

fn validate_value_from(source: Field, has_value: bool) {
    if let Some(field) = source.some("fieldRef") {
        validate_field_ref(field, ENV_FIELDS);
    }
    if let Some(resource) = source.some("resourceFieldRef") {
        validate_resource_ref(resource, false);
    }
    for reference in [source.some("configMapKeyRef"), source.some("secretKeyRef")].into_iter().flatten() {
        reference.at("name").syntax(names::dns_subdomain);
        reference.at("key").need_syntax(syntax::data_key);
    }
    match source.entries().count() {
        0 => source
            .invalid_as("", "must specify one of: `fieldRef`, `resourceFieldRef`, `configMapKeyRef` or `secretKeyRef`"),
        _ if has_value => source.invalid_as("", "may not be specified when `value` is not empty"),
        1 => {}
        _ => source.invalid_as("", "may not have more than one field specified at a time"),
    }
}

pub fn validate_field_ref(reference: Field, supported: &[&str]) {
    let path = reference.at("fieldPath");
    if !path.need() {
        return;
    }
    let unconvertible = |why: &str, what: &str| path.invalid(&format!("error converting fieldPath: {why}: {what}"));
    let subscripted = path.str().strip_suffix("']").and_then(|rest| rest.split_once("['"));
    match subscripted {
        _ if reference["apiVersion"] != "v1" => unconvertible("unsupported pod version", reference["apiVersion"].str()),
        Some(("metadata.labels", key)) => reference.syntax_of(key, names::qualified_name),
        Some(("metadata.annotations", key)) => {
            reference.syntax_of(key, |key| names::qualified_name(&key.to_lowercase()))
        }
        Some(_) => unconvertible("field label does not support subscript", path.str()),
        None if path.str() == "spec.host" && supported == ENV_FIELDS => {}
        None if [ENV_FIELDS, VOLUME_FIELDS, OTHER_FIELDS].iter().any(|known| known.contains(&path.str())) => {
            path.one_of(supported)
        }
        None => unconvertible("field label not supported", path.str()),
    }
}

pub fn validate_resource_ref(reference: Field, is_in_volume: bool) {
    let resource = reference.at("resource");
    let divisor = reference.at("divisor");
    let name = resource.str().strip_prefix("limits.").or(resource.str().strip_prefix("requests.")).unwrap_or_default();
    let is_huge_pages = name.starts_with("hugepages-");
    if (!is_in_volume || reference.at("containerName").need()) && !is_huge_pages {
        resource.need_one_of(RESOURCES);
    }
    let (divisors, noun): (&[&str], _) = match name {
        _ if Quantity::of(&divisor).is_zero() => return,
        "cpu" => (&["1m", "1"], "cpu"),
        "memory" => (&BYTE_DIVISORS, "memory"),
        "ephemeral-storage" => (&BYTE_DIVISORS, "local ephemeral storage"),
        _ if is_huge_pages => (&BYTE_DIVISORS, "hugepages"),
        _ => return,
    };
    if !divisors.contains(&divisor.str()) {
        let listed = divisors.join(if name == "cpu" { " and " } else { ", " });
        divisor.invalid_as(
            resource.value,
            &format!("only divisor's values {listed} are supported with the {noun} resource"),
        );
    }
}
