//! Whether a Pod has the ConfigMaps and Secrets that it needs, or may be taken to have them.
//!
//! What is missing holds a Pod up, unless a container could have made it: a Pod that has run had an account that may create
//! the object or, for a missing key, update it. The Pod's own containers count for those that start after them. They never
//! count for a volume, because a node mounts all volumes before it starts any container.

use muster_controller::Lack;
use muster_model::quote;
use muster_pod_behaviour::{Behaviour, Deed, Maker, Makers};

use super::{
    needs::{Configuration, Gap, Holder, Need},
    view::{Container, Pod},
};

/// Says what was assumed, and because of whom.
pub type Assumption = String;

#[derive(Clone, Copy)]
pub struct Supplies<'a> {
    configuration: &'a Configuration,
    makers: &'a Makers,
    /// What the Pod's own account may make, which is on record only once the Pod has run.
    own: Option<&'a Maker>,
    /// The Pod's `wait-for-config`, which overrides the rule both ways.
    waits: Option<bool>,
}

impl<'a> Supplies<'a> {
    pub fn new(
        configuration: &'a Configuration,
        makers: &'a Makers,
        own: Option<&'a Maker>,
        behaviour: &Behaviour,
    ) -> Self {
        Self { configuration, makers, own, waits: behaviour.waits_for_config }
    }

    /// Fails with the first volume that cannot be mounted.
    pub fn for_volumes<'p>(&self, pod: &'p Pod) -> Result<Vec<Assumption>, (&'p Need, Lack)> {
        self.check(&pod.metadata.namespace, &pod.spec.volumes, None)
    }

    pub fn for_environment(&self, pod: &Pod, container: &Container) -> Result<Vec<Assumption>, Lack> {
        let is_first = pod.spec.containers.first().is_some_and(|first| first.name == container.name);
        let own = if is_first { None } else { self.own };
        self.check(&pod.metadata.namespace, &container.environment, own).map_err(|(_, lack)| lack)
    }

    fn check<'n>(
        &self,
        namespace: &str,
        needs: &'n [Need],
        own: Option<&Maker>,
    ) -> Result<Vec<Assumption>, (&'n Need, Lack)> {
        let mut assumptions = Vec::new();
        if self.waits == Some(false) {
            return Ok(assumptions);
        }
        for need in needs {
            let Some(gap) = self.configuration.gap(namespace, need) else { continue };
            let deed = deed_for(need.holder, gap);
            let own = own.filter(|own| own.may(deed, namespace, &need.name));
            let assumption = match own.or_else(|| self.makers.who_may(deed, namespace, &need.name)) {
                Some(maker) if self.waits.is_none() => assumption(need, gap, maker),
                _ => return Err((need, need.lack(namespace, gap))),
            };
            if !assumptions.contains(&assumption) {
                assumptions.push(assumption);
            }
        }
        Ok(assumptions)
    }
}

fn deed_for(holder: Holder, gap: Gap) -> Deed {
    match (holder, gap) {
        (Holder::ConfigMap, Gap::Object) => Deed::CreateConfigMap,
        (Holder::ConfigMap, Gap::Key(_)) => Deed::UpdateConfigMap,
        (Holder::Secret, Gap::Object) => Deed::CreateSecret,
        (Holder::Secret, Gap::Key(_)) => Deed::UpdateSecret,
    }
}

fn assumption(need: &Need, gap: Gap, Maker { namespace, account, pod, .. }: &Maker) -> Assumption {
    let (state, verb) = match gap {
        Gap::Object => ("exist".to_owned(), "create"),
        Gap::Key(key) => (format!("have the key {key}"), "update"),
    };
    let object = format!("{} {}", need.holder.kind(), quote(&need.name));
    format!(
        "{object} is assumed to {state}: pod/{pod} ran as ServiceAccount {namespace}/{account}, which may {verb} it"
    )
}
