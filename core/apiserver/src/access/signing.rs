//! What the rules need of the cluster's keys, and whom tokens come from and are for.

use std::{fmt::Debug, ops::RangeInclusive, sync::Arc};

use muster_model::Time;
use serde_json::Value;

/// What a cluster that kubeadm has set up calls itself.
pub const DEFAULT_ISSUER: &str = "https://kubernetes.default.svc.cluster.local";

pub trait Keys: Debug + Send + Sync {
    /// A JSON Web Token with these claims.
    fn sign_token(&self, claims: &Value) -> Result<String, String>;

    /// The claims of a token that one of the cluster's keys has signed.
    fn verify_token(&self, token: &str) -> Option<Value>;

    /// The keys that check tokens, as JSON Web Keys.
    fn public_keys(&self) -> Vec<Value>;

    /// Reads a request for a certificate, in PEM, and checks its signature.
    fn read_request(&self, pem: &[u8]) -> Result<CertificateRequest, String>;

    /// Checks that some DER is a run of X.509 certificates, and counts them.
    fn count_certificates(&self, der: &[u8]) -> Result<usize, String>;

    /// The certificate for such a request, in PEM.
    fn sign_request(&self, pem: &[u8], usages: &[&str], validity: RangeInclusive<Time>) -> Result<String, String>;
}

/// What a request asks its certificate to say.
pub struct CertificateRequest {
    pub common_name: String,
    pub organizations: Vec<String>,
    pub alternative_names: Vec<AlternativeName>,
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum AlternativeName {
    Dns,
    Email,
    Ip,
    Uri,
}

#[derive(Clone, Debug, Default)]
pub struct Signing {
    /// A cluster on a virtual clock has none, and signs nothing.
    pub keys: Option<Arc<dyn Keys>>,
    /// The issuers whose tokens are accepted. New tokens name the first. With none, it is [`DEFAULT_ISSUER`].
    pub issuers: Vec<String>,
    /// The audiences that stand for the API itself. With none, they are the issuers.
    pub audiences: Vec<String>,
    /// The authorities whose client certificates are accepted.
    pub client_ca_pem: String,
}

impl Signing {
    /// The issuer that new tokens name.
    pub fn issuer(&self) -> &str {
        self.issuers.first().map_or(DEFAULT_ISSUER, String::as_str)
    }

    pub(super) fn issuers(&self) -> Vec<&str> {
        if self.issuers.is_empty() { vec![DEFAULT_ISSUER] } else { self.issuers.iter().map(String::as_str).collect() }
    }

    pub(super) fn audiences(&self) -> Vec<&str> {
        if self.audiences.is_empty() { self.issuers() } else { self.audiences.iter().map(String::as_str).collect() }
    }
}
