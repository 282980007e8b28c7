//! Gives the default IngressClass to a new Ingress that names none.

use std::cmp::Reverse;

use muster_model::Json;
use serde_json::Value;

use super::{Admission, Plugin, Reads};
use crate::Halt;

const CLASSES: &str = "ingressclasses.networking.k8s.io";
const IS_DEFAULT: &str = "ingressclass.kubernetes.io/is-default-class";
const LEGACY_CLASS: &str = "kubernetes.io/ingress.class";

pub struct DefaultIngressClass;

impl Plugin for DefaultIngressClass {
    fn name(&self) -> &'static str {
        "DefaultIngressClass"
    }

    fn handles(&self, request: &Admission) -> bool {
        request.creates("ingresses.networking.k8s.io")
    }

    fn reads(&self) -> Reads {
        Reads::Tables(&[CLASSES])
    }

    fn mutate(&self, request: &Admission, ingress: &mut Value, _: Option<&Value>) -> Result<(), Halt> {
        if ingress["spec"]["ingressClassName"].is_set() || ingress["metadata"]["annotations"][LEGACY_CLASS].is_set() {
            return Ok(());
        }
        let mut defaults = Vec::new();
        for class in request.cluster.objects.in_namespace(CLASSES, "") {
            if class.value()?["metadata"]["annotations"][IS_DEFAULT] == "true" {
                defaults.push(&class.meta);
            }
        }
        // Of several defaults the newest counts, and of equally new ones the first by name.
        if let Some(class) = defaults.into_iter().min_by_key(|class| Reverse(class.creation_timestamp)) {
            ingress.field("spec").set("ingressClassName", class.name.as_str());
        }
        Ok(())
    }
}
