//! Who may ask for, approve and sign a certificate.
//!
//! A client certificate is an identity, so each step has a right of its own, and no step can be taken through the
//! subresource of another.

use base64::{Engine, prelude::BASE64_STANDARD};
use muster_model::{
    Json, Status,
    field::{Errors, Path},
    quote,
};
use muster_rbac::{Action, MASTERS};
use serde_json::{Value, json};

use super::{Admission, Operation, Plugin};
use crate::{
    Halt, Subresource,
    access::{CertificateRequest, Signing},
};

pub const SIGNING_REQUESTS: &str = "certificatesigningrequests.certificates.k8s.io";
pub const CLIENT_SIGNER: &str = "kubernetes.io/kube-apiserver-client";
const LEGACY_SIGNER: &str = "kubernetes.io/legacy-unknown";

/// The PEM text in a CertificateSigningRequest's `spec.request`.
pub fn pem_of(object: &Value) -> Vec<u8> {
    BASE64_STANDARD.decode(object["spec"]["request"].str()).unwrap_or_default()
}

/// `None` where the cluster has no keys, and so reads no requests.
fn read(signing: &Signing, object: &Value) -> Option<Result<CertificateRequest, String>> {
    Some(signing.keys.as_ref()?.read_request(&pem_of(object)))
}

fn is_decision(condition: &&Value) -> bool {
    matches!(condition["type"].str(), "Approved" | "Denied")
}

/// The rules of the kind itself that depend on the caller, the subresource or the keys.
pub struct SigningRequests(pub Signing);

impl Plugin for SigningRequests {
    fn name(&self) -> &'static str {
        "CertificateSigningRequest"
    }

    fn handles(&self, request: &Admission) -> bool {
        request.resource.table == SIGNING_REQUESTS && request.operation != Operation::Delete
    }

    /// `approval` changes only the conditions, and `status` all but the decision.
    fn mutate(&self, request: &Admission, object: &mut Value, old: Option<&Value>) -> Result<(), Halt> {
        let Some(old) = old else { return Ok(()) };
        let old_conditions = old["status"]["conditions"].items();
        let status = object.field("status");
        let mut conditions = status["conditions"].items().to_vec();
        match request.subresource {
            Subresource::Approval => status.set("certificate", old["status"]["certificate"].clone()),
            Subresource::Status => {
                let others = conditions.iter().filter(|condition| !is_decision(condition));
                conditions = old_conditions.iter().filter(is_decision).chain(others).cloned().collect();
            }
            _ => return Ok(()),
        }
        for condition in &mut conditions {
            let is_same = |old: &&Value| old["type"] == condition["type"] && old["status"] == condition["status"];
            let since = old_conditions.iter().find(is_same).map(|old| old["lastTransitionTime"].clone());
            condition.set_default("lastUpdateTime", request.now);
            condition.set_default("lastTransitionTime", since.unwrap_or_else(|| request.now.into()));
        }
        status.set("conditions", (!conditions.is_empty()).then_some(conditions));
        Ok(())
    }

    /// A request says who made it, whatever its body claims.
    fn allocate(&self, request: &Admission, object: &mut Value, _: Option<&Value>) -> Result<(), Status> {
        if request.operation == Operation::Create {
            let mut user = json!(*request.caller.user);
            for field in ["username", "uid", "groups", "extra"] {
                object.field("spec").set(field, user.unset(field));
            }
        }
        Ok(())
    }

    fn validate(&self, request: &Admission, object: &Value, old: Option<&Value>) -> Result<(), Halt> {
        let mut errors = Errors::default();
        match old {
            Some(old) => {
                check_status_update(&object["status"], &old["status"], &mut errors);
                let issued = &object["status"]["certificate"];
                if *issued != old["status"]["certificate"]
                    && let Err(why) = check_certificates(&self.0, issued.str())
                {
                    errors.invalid(Path::new("status.certificate"), "<certificate data>", &why);
                }
            }
            None => {
                if object["spec"]["signerName"] == LEGACY_SIGNER {
                    let why = "the legacy signerName is not allowed via this API version";
                    errors.invalid(Path::new("spec.signerName"), LEGACY_SIGNER, why);
                }
                if let Some(Err(why)) = read(&self.0, object) {
                    errors.invalid(Path::new("spec.request"), &object["spec"]["request"], &why);
                }
            }
        }
        if errors.is_empty() {
            return Ok(());
        }
        Err(Status::invalid(request.resource.kind(), object["metadata"]["name"].str(), &errors).into())
    }
}

fn check_status_update(status: &Value, old: &Value, errors: &mut Errors) {
    for kind in ["Approved", "Denied", "Failed"] {
        let has = |status: &Value| status["conditions"].items().iter().any(|condition| condition["type"] == kind);
        if has(old) && !has(status) {
            let why = format!("updates may not remove a condition of type {}", quote(kind));
            errors.forbidden(Path::new("status.conditions"), &why);
        }
    }
    if old["certificate"].is_set() && old["certificate"] != status["certificate"] {
        errors.forbidden(Path::new("status.certificate"), "updates may not modify existing certificate content");
    }
}

/// Each PEM block must hold certificates. As in Go, what is no well-formed block counts as text between the blocks.
fn check_certificates(signing: &Signing, encoded: &str) -> Result<(), String> {
    let pem = BASE64_STANDARD.decode(encoded).unwrap_or_default();
    let pem = String::from_utf8_lossy(&pem);
    let mut blocks = pem.split("-----BEGIN ").skip(1).filter_map(PemBlock::read).peekable();
    if blocks.peek().is_none() && !pem.is_empty() {
        return Err("must contain at least one CERTIFICATE PEM block".into());
    }
    for PemBlock { label, has_headers, der } in blocks {
        if label != "CERTIFICATE" {
            return Err(format!("only CERTIFICATE PEM blocks are allowed, found {}", quote(label)));
        }
        if has_headers {
            return Err("no PEM block headers are permitted".into());
        }
        if let Some(keys) = &signing.keys
            && keys.count_certificates(&der)? == 0
        {
            return Err("found CERTIFICATE PEM block containing 0 certificates".into());
        }
    }
    Ok(())
}

struct PemBlock<'a> {
    label: &'a str,
    has_headers: bool,
    der: Vec<u8>,
}

impl<'a> PemBlock<'a> {
    /// `text` is what follows `-----BEGIN `.
    fn read(text: &'a str) -> Option<Self> {
        let (label, rest) = text.split_once("-----")?;
        let (body, _) = rest.split_once(&format!("\n-----END {label}-----"))?;
        let lines = body.lines().skip(1).skip_while(|line| line.contains(':'));
        let der = BASE64_STANDARD.decode(lines.flat_map(str::split_whitespace).collect::<String>()).ok()?;
        Some(Self { label, has_headers: body.contains(':'), der })
    }
}

/// Changing a subresource needs a verb on the request's signer, or on all signers of its domain.
pub struct SignerRight {
    name: &'static str,
    subresource: Subresource,
    verb: &'static str,
}

pub const APPROVAL: SignerRight =
    SignerRight { name: "CertificateApproval", subresource: Subresource::Approval, verb: "approve" };
pub const SIGNING: SignerRight =
    SignerRight { name: "CertificateSigning", subresource: Subresource::Status, verb: "sign" };

impl Plugin for SignerRight {
    fn name(&self) -> &'static str {
        self.name
    }

    fn handles(&self, request: &Admission) -> bool {
        request.resource.table == SIGNING_REQUESTS && request.subresource == self.subresource
    }

    fn validate(&self, request: &Admission, object: &Value, old: Option<&Value>) -> Result<(), Halt> {
        if self.subresource == Subresource::Status && old.is_some_and(|old| old["status"] == object["status"]) {
            return Ok(());
        }
        let signer = object["spec"]["signerName"].str();
        let whole_domain = format!("{}/*", signer.split('/').next().unwrap_or_default());
        let may = |name| request.may(&Action { name, ..Action::on(self.verb, "certificates.k8s.io", "signers") });
        if may(signer) || may(&whole_domain) {
            return Ok(());
        }
        let why = format!("user not permitted to {} requests with signerName {}", self.verb, quote(signer));
        Err(request.forbid(object, why).into())
    }
}

/// A certificate for `system:masters` could never be revoked, so nobody may ask for one.
pub struct SubjectRestriction(pub Signing);

impl Plugin for SubjectRestriction {
    fn name(&self) -> &'static str {
        "CertificateSubjectRestriction"
    }

    fn handles(&self, request: &Admission) -> bool {
        request.creates(SIGNING_REQUESTS)
    }

    fn validate(&self, request: &Admission, object: &Value, _: Option<&Value>) -> Result<(), Halt> {
        if object["spec"]["signerName"] == CLIENT_SIGNER
            && let Some(Ok(asked)) = read(&self.0, object)
            && asked.organizations.iter().any(|group| group == MASTERS)
        {
            let why = format!("use of {CLIENT_SIGNER} signer with system:masters group is not allowed");
            return Err(request.forbid(object, why).into());
        }
        Ok(())
    }
}
