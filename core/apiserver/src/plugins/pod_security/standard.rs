//! Holds one Pod to a standard, and has the wording that the checks share.

use std::collections::BTreeSet;

use muster_model::Json;
use serde_json::Value;

use super::{
    baseline,
    labels::{Level, Standard, Version},
    restricted,
};

/// One way in which a Pod breaks a standard.
pub struct Violation {
    pub reason: &'static str,
    pub detail: String,
}

impl Violation {
    /// `None` if there is nothing at fault.
    pub fn unless(is_allowed: bool, reason: &'static str, detail: impl FnOnce() -> String) -> Option<Self> {
        (!is_allowed).then(|| Self { reason, detail: detail() })
    }
}

impl Standard {
    /// `pod` may also be a template. The order is that of Kubernetes' messages.
    pub fn violations(self, pod: &Value) -> Vec<Violation> {
        let subject = Subject { pod, standard: self };
        let checks = match self.level {
            Level::Privileged => return Vec::new(),
            Level::Baseline => baseline::CHECKS.to_vec(),
            Level::Restricted => [baseline::CHECKS, restricted::CHECKS].concat(),
        };
        checks.into_iter().filter_map(|check| check(&subject)).collect()
    }

    /// The standard and all that the Pod breaks of it, as a refusal or a warning ends.
    pub fn complaint(self, pod: &Value) -> Option<String> {
        let describe = |Violation { reason, detail }| format!("{reason} ({detail})");
        let violations: Vec<_> = self.violations(pod).into_iter().map(describe).collect();
        (!violations.is_empty()).then(|| format!("PodSecurity \"{self}\": {}", violations.join(", ")))
    }
}

pub type Check = fn(&Subject) -> Option<Violation>;

/// A Pod, and the standard that it is held to.
pub struct Subject<'a> {
    pub pod: &'a Value,
    standard: Standard,
}

impl<'a> Subject<'a> {
    /// Whether the standard is that of release 1.`minor` or a later one.
    pub fn is_since(&self, minor: i64) -> bool {
        self.standard.version >= Version::Minor(minor)
    }

    /// Whether the restricted level applies with what release 1.`minor` added to it.
    pub fn is_restricted_since(&self, minor: i64) -> bool {
        self.standard.level == Level::Restricted && self.is_since(minor)
    }

    pub fn spec(&self) -> &'a Value {
        &self.pod["spec"]
    }

    /// The names of the containers whose `securityContext` is at fault.
    pub fn containers_with(&self, is_at_fault: impl Fn(&'a Value) -> bool) -> Vec<&'a str> {
        let at_fault = containers(self.pod).filter(|container| is_at_fault(&container["securityContext"]));
        at_fault.map(|container| container["name"].str()).collect()
    }

    /// The containers for which `find` gives any value, and all those values.
    pub fn containers_using<T: Ord>(&self, find: impl Fn(&'a Value) -> Vec<T>) -> (Vec<&'a str>, BTreeSet<T>) {
        let mut names = Vec::new();
        let mut values = BTreeSet::new();
        for container in containers(self.pod) {
            let found = find(container);
            if !found.is_empty() {
                names.push(container["name"].str());
            }
            values.extend(found);
        }
        (names, values)
    }

    /// Whose `securityContext` is at fault, as in `pod` and `containers "a", "b"`.
    pub fn setters(&self, is_at_fault: impl Fn(&'a Value) -> bool) -> Vec<String> {
        let pod = is_at_fault(&self.spec()["securityContext"]).then(|| "pod".to_owned());
        let names = self.containers_with(is_at_fault);
        pod.into_iter().chain((!names.is_empty()).then(|| listing("container", &names))).collect()
    }

    /// The `securityContext` of the Pod and of each container.
    pub fn contexts(&self) -> impl Iterator<Item = &'a Value> {
        std::iter::once(self.spec()).chain(containers(self.pod)).map(|holder| &holder["securityContext"])
    }
}

pub fn containers(pod: &Value) -> impl Iterator<Item = &Value> {
    ["initContainers", "containers", "ephemeralContainers"].into_iter().flat_map(|list| pod["spec"][list].items())
}

pub fn plural(noun: &str, count: usize) -> String {
    if count == 1 { noun.to_owned() } else { format!("{noun}s") }
}

/// As in `"a", "b"`. Kubernetes escapes nothing here.
pub fn quoted(items: impl IntoIterator<Item = impl AsRef<str>>) -> String {
    items.into_iter().map(|item| format!("\"{}\"", item.as_ref())).collect::<Vec<_>>().join(", ")
}

/// As in `volumes "a", "b"`.
pub fn listing(noun: &str, items: impl IntoIterator<Item = impl AsRef<str>>) -> String {
    let items: Vec<_> = items.into_iter().collect();
    format!("{} {}", plural(noun, items.len()), quoted(items))
}

/// As in `container "a" uses` and `containers "a", "b" use`.
pub fn users(noun: &str, names: &[&str]) -> String {
    format!("{} {}", listing(noun, names), if names.len() == 1 { "uses" } else { "use" })
}
