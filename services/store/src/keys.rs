//! The cluster's signing keys, in the form that the API's rules use them.

use std::{fmt, ops::RangeInclusive};

use muster_apiserver::access::{AlternativeName, CertificateRequest, Keys};
use muster_credentials::{ClientAuthority, GeneralName, SigningRequest, TokenKeys};
use muster_model::Time;
use serde_json::Value;

pub struct ClusterKeys {
    pub tokens: TokenKeys,
    pub clients: ClientAuthority,
}

impl Keys for ClusterKeys {
    fn sign_token(&self, claims: &Value) -> Result<String, String> {
        self.tokens.sign(claims).map_err(|error| error.to_string())
    }

    fn verify_token(&self, token: &str) -> Option<Value> {
        self.tokens.verify(token)
    }

    fn public_keys(&self) -> Vec<Value> {
        self.tokens.public_keys().to_vec()
    }

    fn read_request(&self, pem: &[u8]) -> Result<CertificateRequest, String> {
        let request = SigningRequest::read(pem)?;
        Ok(CertificateRequest {
            common_name: request.common_name(),
            organizations: request.organizations(),
            alternative_names: request.alternative_names().iter().filter_map(sort_of).collect(),
        })
    }

    fn count_certificates(&self, der: &[u8]) -> Result<usize, String> {
        muster_credentials::count_certificates(der)
    }

    fn sign_request(&self, pem: &[u8], usages: &[&str], validity: RangeInclusive<Time>) -> Result<String, String> {
        let seconds = |time: &Time| u64::try_from(time.seconds()).unwrap_or_default();
        self.clients.sign(&SigningRequest::read(pem)?, usages, seconds(validity.start())..=seconds(validity.end()))
    }
}

/// Go reads only these sorts of name.
fn sort_of(name: &GeneralName) -> Option<AlternativeName> {
    match name {
        GeneralName::DnsName(_) => Some(AlternativeName::Dns),
        GeneralName::Rfc822Name(_) => Some(AlternativeName::Email),
        GeneralName::IpAddress(_) => Some(AlternativeName::Ip),
        GeneralName::UniformResourceIdentifier(_) => Some(AlternativeName::Uri),
        _ => None,
    }
}

/// Leaves the keys out, so that they cannot reach a log.
impl fmt::Debug for ClusterKeys {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("ClusterKeys").finish_non_exhaustive()
    }
}
