//! Bare mode: a cluster that is only an API server, as envtest starts one, with the controllers that are asked for.

use muster_apiserver::{Controllers, STORE_CONTROLLERS};
use muster_credentials::Credentials;

use crate::{CONTROLLERS, Error, KUBELET, Options};

const ALL: &str = "all";
/// Nodes need a kubelet to play them, and the controller that takes the not-ready taint off a new one.
const OF_NODES: [&str; 2] = [KUBELET, "node-lifecycle"];

/// What [`Options::with`] takes: `all`, the controllers that are services, and those whose work the store does.
pub fn controller_names() -> impl Iterator<Item = &'static str> {
    let services = CONTROLLERS.iter().map(|controller| controller.name);
    [ALL].into_iter().chain(services).chain(STORE_CONTROLLERS.iter().copied())
}

/// What kube-apiserver's own flags decide, in a cluster that stands in for it.
#[derive(Clone, Debug)]
pub struct StandIn {
    /// They are used instead of the data folder's, and are not written there.
    pub credentials: Credentials,
    pub allow_privileged: bool,
    pub aggregated_discovery: bool,
    /// Whether lists wait where kube-apiserver's watch cache would make them.
    pub watch_cache: bool,
}

impl Options {
    /// The controllers that the cluster has. [`Options::without`] can still keep a service from running here.
    pub(crate) fn controller_set(&self) -> Result<Controllers, Error> {
        if let Some(unknown) = self.with.iter().find(|given| !controller_names().any(|name| name == *given)) {
            return Err(Error::UnknownInWith(unknown.clone()));
        }
        if !self.bare {
            return Ok(Controllers::All);
        }
        let has_nodes = ![0, Self::UNCHANGED].contains(&self.nodes);
        let is_asked_for = |name: &&str| {
            self.with.iter().any(|given| given == name || given == ALL) || (has_nodes && OF_NODES.contains(name))
        };
        Ok(Controllers::Only(controller_names().filter(is_asked_for).map(String::from).collect()))
    }

    /// Without the controller that makes each namespace's account, the ServiceAccount plugin would refuse every Pod.
    /// So envtest switches it off, and bare mode does too. A stand-in is told by its flags.
    pub(crate) fn disabled_plugins(&self, controllers: &Controllers) -> Vec<String> {
        let mut disabled = self.disable_admission_plugins.clone();
        if self.stand_in.is_none() && !controllers.has("serviceaccount") {
            disabled.push("ServiceAccount".into());
        }
        disabled
    }
}
