//! The cluster's SimulationRules.

use std::collections::BTreeMap;

use muster_controller::{Cache, Change, Source};
use muster_model::{Meta, Name};
use serde::{Deserialize, Deserializer};
use serde_json::Value;

use crate::{
    Behaviour,
    behaviour::{EFFECTS, Effect},
    matching::Match,
};

/// Rules apply in order of name, so of two that set one effect the later holds.
#[derive(Debug, Default)]
pub struct Rules(Cache<Rule>);

#[derive(Debug, Deserialize)]
struct Rule {
    metadata: Meta,
    #[serde(default)]
    spec: Spec,
}
muster_controller::view!(Rule);

#[derive(Debug, Default, Deserialize)]
#[serde(default)]
struct Spec {
    r#match: Match,
    #[serde(deserialize_with = "as_annotations")]
    pods: Vec<(Effect, String)>,
    services: Services,
}

#[derive(Debug, Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
struct Services {
    load_balancer_address: Option<bool>,
}

fn as_annotations<'de, D: Deserializer<'de>>(deserializer: D) -> Result<Vec<(Effect, String)>, D::Error> {
    let mut fields = BTreeMap::<Name, Value>::deserialize(deserializer)?;
    let text = |value: Value| value.as_str().map_or_else(|| value.to_string(), str::to_owned);
    Ok(EFFECTS.iter().filter_map(|effect| Some((*effect, text(fields.remove(effect.field)?)))).collect())
}

impl Rule {
    fn apply_to(&self, mut behaviour: Behaviour) -> Behaviour {
        for (effect, text) in &self.spec.pods {
            (effect.apply)(&mut behaviour, text);
        }
        behaviour
    }
}

impl Rules {
    pub const RESOURCE: &str = "simulationrules.muster.sim";

    pub fn source() -> Source {
        Source::resource(Self::RESOURCE)
    }

    /// Takes a change of [`Rules::source`], and returns whether any answer may now differ.
    pub fn observe(&mut self, change: &Change) -> bool {
        self.0.apply(change).changes(|rule| rule.metadata.generation)
    }

    /// `images` are those of the Pod's containers and init containers.
    pub fn behaviour_of<'a>(&self, pod: &Meta, images: impl Iterator<Item = &'a str> + Clone) -> Behaviour {
        let matching = self.0.iter().filter(|rule| rule.spec.r#match.holds(pod, images.clone()));
        matching.fold(Behaviour::default(), |behaviour, rule| rule.apply_to(behaviour)).annotated(&pod.annotations)
    }

    /// Whether this Service, if it is a LoadBalancer, gets an address.
    pub fn gives_load_balancer_address(&self, service: &Meta) -> bool {
        let matching = self.0.iter().filter(|rule| rule.spec.r#match.holds(service, std::iter::empty()));
        matching.filter_map(|rule| rule.spec.services.load_balancer_address).last().unwrap_or(false)
    }
}
