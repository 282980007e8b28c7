//! LimitRanges: default requests and limits for containers, and bounds for containers, Pods and claims.

use std::collections::BTreeMap;

use muster_model::{Json, Name, Quantity, Status};
use muster_placement::{PodSpec, Requirements, ResourceList};
use serde::Deserialize;
use serde_json::Value;

use super::{Admission, Plugin, Reads};
use crate::{Cluster, Halt, Subresource, object::Change};

const ANNOTATION: &str = "kubernetes.io/limit-ranger";

/// By namespace and name.
#[derive(Default)]
pub struct LimitRanges(BTreeMap<Name, BTreeMap<Name, Vec<Item>>>);

#[derive(Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
struct Item {
    r#type: Name,
    min: ResourceList,
    max: ResourceList,
    max_limit_request_ratio: ResourceList,
    default: ResourceList,
    default_request: ResourceList,
}

impl LimitRanges {
    /// Each range's name and items.
    fn ranges(&self, namespace: &str) -> impl Iterator<Item = (&Name, &Vec<Item>)> {
        self.0.get(namespace).into_iter().flatten()
    }
}

impl Plugin for LimitRanges {
    fn name(&self) -> &'static str {
        "LimitRanger"
    }

    fn handles(&self, request: &Admission) -> bool {
        request.creates("pods")
            || request.subresource == Subresource::Resize
            || request.writes("persistentvolumeclaims")
    }

    fn reads(&self) -> Reads {
        Reads::Tables(&["limitranges"])
    }

    fn mutate(&self, request: &Admission, pod: &mut Value, _: Option<&Value>) -> Result<(), Halt> {
        if request.resource.table == "pods" {
            self.ranges(&request.namespace).for_each(|(_, items)| fill_in(pod, items));
        }
        Ok(())
    }

    fn validate(&self, request: &Admission, object: &Value, _: Option<&Value>) -> Result<(), Halt> {
        // A claim that is being deleted must be able to lose its finalizers.
        if object["metadata"]["deletionTimestamp"].is_set() {
            return Ok(());
        }
        let breaches = if request.resource.table == "pods" { breaches_by_pod } else { breaches_by_claim };
        for (name, items) in self.ranges(&request.namespace) {
            let mut distinct = Vec::new();
            for breach in breaches(&object["spec"], items).map_err(Status::internal)? {
                if !distinct.contains(&breach) {
                    distinct.push(breach);
                }
            }
            let why = match distinct.as_slice() {
                [] => continue,
                [only] => only.clone(),
                several => format!("[{}]", several.join(", ")),
            };
            return Err(request.forbid(object, why).due_to("LimitRange", name).into());
        }
        Ok(())
    }

    fn observe(&mut self, change: &Change, _: &Cluster) {
        if change.table != "limitranges" {
            return;
        }
        let Some(range) = change.new.as_ref().or(change.old.as_ref()) else { return };
        let ranges = self.0.entry(range.meta.namespace.clone()).or_default();
        if change.new.is_some() {
            let items = range.value_or_log().and_then(|range| Vec::deserialize(&range["spec"]["limits"]).ok());
            ranges.insert(range.meta.name.clone(), items.unwrap_or_default());
        } else if ranges.remove(&range.meta.name).is_some() && ranges.is_empty() {
            self.0.remove(&range.meta.namespace);
        }
    }
}

fn fill_in(pod: &mut Value, items: &[Item]) {
    let defaults = |list: fn(&Item) -> &ResourceList| -> BTreeMap<_, _> {
        items.iter().filter(|item| item.r#type == "Container").flat_map(list).collect()
    };
    let defaults = [("request", defaults(|item| &item.default_request)), ("limit", defaults(|item| &item.default))];
    let mut notes = Vec::new();
    for (list, what) in [("containers", "container"), ("initContainers", "init container")] {
        for container in pod.field("spec").get_mut(list).into_iter().flat_map(Json::items_mut) {
            for (side, amounts) in &defaults {
                let field = format!("{side}s");
                let mut filled = Vec::new();
                for (name, &&amount) in amounts {
                    if !container["resources"][&field][name.as_str()].is_set() {
                        container.field("resources").field(&field).set(name, amount);
                        filled.push(name.as_str());
                    }
                }
                if !filled.is_empty() {
                    notes.push(format!("{} {side} for {what} {}", filled.join(", "), container["name"].str()));
                }
            }
        }
    }
    if !notes.is_empty() {
        let note = format!("LimitRanger plugin set: {}", notes.join("; "));
        pod.field("metadata").field("annotations").set(ANNOTATION, note);
    }
}

fn breaches_by_pod(spec: &Value, items: &[Item]) -> serde_json::Result<Vec<String>> {
    let spec = PodSpec { overhead: ResourceList::new(), ..PodSpec::deserialize(spec)? };
    let mut breaches = Vec::new();
    for item in items {
        if item.r#type == "Container" {
            let containers = spec.containers.iter().chain(&spec.init_containers);
            breaches.extend(containers.flat_map(|container| item.breaches(&container.resources)));
        } else if item.r#type == "Pod" {
            let footprint = spec.footprint();
            breaches
                .extend(item.breaches(&Requirements { requests: footprint.requests(), limits: footprint.limits() }));
        }
    }
    Ok(breaches)
}

fn breaches_by_claim(spec: &Value, items: &[Item]) -> serde_json::Result<Vec<String>> {
    let requests = Option::<ResourceList>::deserialize(&spec["resources"]["requests"])?.unwrap_or_default();
    let mut breaches = Vec::new();
    for item in items.iter().filter(|item| item.r#type == "PersistentVolumeClaim") {
        for (bound, amounts) in [(Bound::Min, &item.min), (Bound::Max, &item.max)] {
            let check =
                |(name, &amount): (&Name, _)| bound.check(item, name, amount, &[("request", requests.get(name))]);
            breaches.extend(amounts.iter().filter_map(check));
        }
    }
    Ok(breaches)
}

impl Item {
    fn breaches(&self, given: &Requirements) -> Vec<String> {
        let sides = |name| [("request", given.requests.get(name)), ("limit", given.limits.get(name))];
        let least = self.min.iter().map(|(name, &amount)| Bound::Min.check(self, name, amount, &sides(name)));
        let most = self.max.iter().map(|(name, &amount)| {
            let [request, limit] = sides(name);
            Bound::Max.check(self, name, amount, &[limit, request])
        });
        let ratios = self.max_limit_request_ratio.iter().map(|(name, most)| {
            let [request, limit] = sides(name).map(|(_, amount)| amount.map_or(0, |amount| amount.millis()));
            let problem = match (request, limit) {
                (0, _) => "no request is specified or request is 0".into(),
                (_, 0) => "no limit is specified or limit is 0".into(),
                _ if i128::from(limit) * 1000 <= i128::from(request) * i128::from(most.millis()) => return None,
                _ => format!("provided ratio is {:.6}", limit as f64 / request as f64),
            };
            Some(format!("{name} max limit to request ratio per {} is {most}, but {problem}", self.r#type))
        });
        least.chain(most).chain(ratios).flatten().collect()
    }
}

#[derive(Clone, Copy, PartialEq)]
enum Bound {
    Min,
    Max,
}

impl Bound {
    /// The first of the sides must be given, and none that is given may pass the bound.
    fn check(self, item: &Item, name: &str, bound: Quantity, sides: &[(&str, Option<&Quantity>)]) -> Option<String> {
        let problem = sides.iter().enumerate().find_map(|(place, &(side, amount))| match (self, amount) {
            (_, None) => (place == 0).then(|| format!(".  No {side} is specified")),
            (Self::Min, Some(&amount)) if amount >= bound => None,
            (Self::Max, Some(&amount)) if amount <= bound => None,
            (_, Some(amount)) => Some(format!(", but {side} is {amount}")),
        })?;
        let word = if self == Self::Min { "minimum" } else { "maximum" };
        Some(format!("{word} {name} usage per {} is {bound}{problem}", item.r#type))
    }
}
