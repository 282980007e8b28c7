//! Objects that name another which does not exist. The API server takes them all, and no status shows the mistake.

use muster_model::{Json, Labels};
use muster_pod_behaviour::Deed;
use serde::Deserialize;
use serde_json::Value;

use super::{Finding, Inquiry, Weight, assumed, selectors::selector_of};
use crate::{CauseKind, Object, Target};

const RBAC: &str = "rbac.authorization.k8s.io";

/// A port of a Service, by number or by name, to which an object sends traffic.
struct Backend {
    service: Target,
    port: Value,
}

fn backends_of(object: &Object) -> Vec<Backend> {
    let value = object.value();
    let spec = &value["spec"];
    if object.is("Ingress") {
        let paths = spec["rules"].items().iter().flat_map(|rule| rule["http"]["paths"].items());
        let backends = paths.map(|path| &path["backend"]).chain([&spec["defaultBackend"]]);
        let services = backends.map(|backend| &backend["service"]).filter(|service| service.is_set());
        let backend = |service: &Value| {
            let port = &service["port"];
            let port = if port["name"].is_set() { &port["name"] } else { &port["number"] };
            Backend { service: object.beside("Service", service["name"].str()), port: port.clone() }
        };
        // The AWS load balancer controller takes this port for an action in an annotation, and looks for no Service.
        return services.map(backend).filter(|backend| backend.port != "use-annotation").collect();
    }
    let webhooks = value["webhooks"].items().iter().map(|webhook| &webhook["clientConfig"]["service"]);
    let services = webhooks.chain([&spec["service"]]).filter(|service| service.is_set());
    let backend = |service: &Value| Backend {
        service: Target::new("Service", service["namespace"].str(), service["name"].str()),
        port: service["port"].as_i64().unwrap_or(443).into(),
    };
    services.map(backend).collect()
}

/// The ServiceAccounts among a binding's subjects.
fn accounts_of(binding: &Object) -> Vec<Target> {
    let account = |subject: &Value| {
        let namespace = subject["namespace"].as_str().unwrap_or(&binding.meta.namespace);
        Target::new("ServiceAccount", namespace, subject["name"].str())
    };
    binding.value()["subjects"].items().iter().filter(|it| it["kind"] == "ServiceAccount").map(account).collect()
}

/// Whether a cluster-wide object is there for the sake of something in this namespace, as a chart's often are.
pub(crate) fn serves(object: &Object, namespace: &str) -> bool {
    match object.built_in_kind() {
        "Namespace" => object.meta.name == namespace,
        "ClusterRoleBinding" => accounts_of(object).iter().any(|account| account.namespace == namespace),
        "MutatingWebhookConfiguration" | "ValidatingWebhookConfiguration" | "APIService" => {
            backends_of(object).iter().any(|backend| backend.service.namespace == namespace)
        }
        _ => false,
    }
}

impl<'a> Inquiry<'_, 'a> {
    /// For an Ingress, a webhook configuration or an APIService.
    pub(super) fn backend_flaws(&self, object: &Object) -> Vec<Finding> {
        backends_of(object).into_iter().filter_map(|backend| self.backend_flaw(object, backend)).collect()
    }

    fn backend_flaw(&self, object: &Object, Backend { service, port }: Backend) -> Option<Finding> {
        let subject = object.target();
        let Some(found) = self.snapshot.find(&service) else {
            if let Some(source) = self.operator_for(Deed::CreateService, &service.namespace, &[&service.name]) {
                return Some(assumed(object, &format!("{service} does not exist, but {source}")));
            }
            let says = format!("{subject} sends traffic to this Service, and it does not exist");
            let fix =
                format!("create the Service in namespace {}, or correct the name in {subject}", service.namespace);
            return Some(Weight::Fault.finding(CauseKind::MissingService, service, says, fix));
        };
        let spec = &found.value()["spec"];
        let is_offered = spec["ports"].items().iter().any(|it| it["port"] == port || it["name"] == port);
        if is_offered || spec["type"] == "ExternalName" {
            return None;
        }
        let says = format!("it sends traffic to port {port} of {service}, which has no such port");
        let fix = "name one of the Service's own ports, and not a targetPort";
        Some(Weight::Fault.finding(CauseKind::UnknownPort, subject, says, fix))
    }

    pub(super) fn ingress_flaws(&self, ingress: &Object) -> Vec<Finding> {
        let mut findings = self.backend_flaws(ingress);
        for tls in ingress.value()["spec"]["tls"].items() {
            let secret = ingress.beside("Secret", tls["secretName"].str());
            if !secret.name.is_empty() && self.snapshot.find(&secret).is_none() {
                let says = format!("{secret} does not exist, but an issuer of certificates may make it");
                findings.push(assumed(ingress, &says));
            }
        }
        findings
    }

    pub(super) fn binding_flaws(&self, binding: &Object) -> Vec<Finding> {
        // The built-in bindings name the accounts of controllers, which need none here.
        if binding.meta.labels.get("kubernetes.io/bootstrapping").is_some() {
            return Vec::new();
        }
        let subject = binding.target();
        let reference = &binding.value()["roleRef"];
        let kind = reference["kind"].str();
        let namespace = if kind == "Role" { binding.meta.namespace.as_str() } else { "" };
        let role = Target::new(kind, namespace, reference["name"].str()).in_group(RBAC);
        let mut findings = Vec::new();
        if self.snapshot.find(&role).is_none() {
            let says = format!("{subject} binds this {kind}, and it does not exist, so nothing is granted");
            let fix = format!("create the {kind}, or create {subject} again with the right roleRef");
            findings.push(Weight::Fault.finding(CauseKind::MissingRole, role, says, fix));
        }
        let is_beside = |account: &Target| binding.meta.namespace.is_empty() || account.namespace == subject.namespace;
        for account in accounts_of(binding).into_iter().filter(is_beside) {
            if self.snapshot.find(&account).is_none() {
                let says = format!("{subject} names it in namespace {}, where it does not exist", account.namespace);
                let fix = "correct the subject's name or namespace, unless the account is made later";
                findings.push(Weight::Remark.finding(CauseKind::MissingServiceAccount, account, says, fix));
            }
        }
        findings
    }

    pub(super) fn budget_flaw(&self, budget: &Object) -> Option<Finding> {
        if !self.snapshot.selected_pods(budget).is_empty() || !self.selected_workloads(budget).is_empty() {
            return None;
        }
        let value = budget.value();
        let says = match selector_of(budget, &value) {
            None => "it has no selector".into(),
            // It guards whatever the namespace comes to hold.
            Some(selector) if selector.is_empty() => return None,
            Some(selector) => format!("its selector {selector} matches no Pod"),
        };
        let labels = Labels::deserialize(&value["spec"]["selector"]["matchLabels"]).unwrap_or_default();
        if let Some(source) = self.source_of_pods(budget, &labels) {
            return Some(assumed(budget, &format!("{says}, but {source}")));
        }
        let says = format!("the disruption budget guards nothing: {says}");
        let fix = "give it the selector of the workload that it is for";
        Some(Weight::Fault.finding(CauseKind::EmptyBudget, budget.target(), says, fix))
    }

    /// Says who could have made something for a custom resource of this namespace.
    ///
    /// A right alone would excuse every mistake once an operator is installed. So one of the `names` at hand must also come
    /// from the custom resource, as `db-rw` comes from a Cluster named `db`, or `prometheus-operated` from a Prometheus.
    pub(super) fn operator_for(&self, deed: Deed, namespace: &str, names: &[&str]) -> Option<String> {
        let maker = self.explainer.makers().who_may(deed, namespace, "")?;
        let is_source = |object: &&Object| {
            let kind = object.kind.to_lowercase();
            let has_word = |name: &str, word: &str| format!("-{name}-").contains(&format!("-{word}-"));
            names.iter().any(|name| has_word(name, &object.meta.name) || has_word(name, &kind))
        };
        let mut custom = self.snapshot.all().filter(|object| object.is("") && object.meta.namespace == namespace);
        let source = custom.find(is_source)?.target();
        Some(format!("pod/{} in namespace {} may be the operator that acts on {source}", maker.pod, maker.namespace))
    }
}
