//! Validation of a Pod's spec.

use muster_model::{Json, names};
use serde_json::Value;

use crate::check::Field;

pub fn validate(spec: Field, _is_pod: bool) {
    let mut seen = Default::default();
    spec.at("containers").need();
    for container in spec.at("containers").each() {
        container.at("name").need_syntax(names::dns_label);
        container.at("image").need();
        super::resources::validate(
            container.at("resources"),
            &spec["resourceClaims"],
            super::resources::validate_container_name,
        );
        container.at("name").unique(&mut seen);
    }
    spec.at("restartPolicy").need_one_of(&["Always", "OnFailure", "Never"]);
}

pub fn validate_annotations(annotations: Field, spec: &Value) {
    if let Some(mirror) = Some(annotations.key("kubernetes.io/config.mirror")).filter(|mirror| mirror.is_set())
        && spec["nodeName"].is_null()
    {
        mirror.invalid("must set spec.nodeName if mirror pod annotation is set");
    }
    let cost = annotations.key("controller.kubernetes.io/pod-deletion-cost");
    let is_padded = cost.str().starts_with(['+', '0']) && cost.str() != "0";
    if cost.is_set() && (is_padded || cost.str().parse::<i32>().is_err()) {
        cost.invalid("must be a 32bit integer");
    }
}
