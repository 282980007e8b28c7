//! The certificates by which a definition's conversion webhook is trusted.
//!
//! Installers often write a placeholder, which cert-manager replaces later. So Kubernetes stores a definition with an
//! unusable bundle, and only keeps it from being established.

use base64::{Engine, prelude::BASE64_STANDARD};
use muster_model::Json;
use rustls_pki_types::{CertificateDer, pem::PemObject};
use serde_json::Value;

/// Why the definition's `caBundle` cannot be used, in Kubernetes' words. Having none is no fault.
pub fn fault(definition: &Value) -> Option<&'static str> {
    let encoded = definition["spec"]["conversion"]["webhook"]["clientConfig"]["caBundle"].str();
    if encoded.is_empty() {
        return None;
    }
    let bundle = BASE64_STANDARD.decode(encoded).unwrap_or_default();
    let certificates: Vec<_> = CertificateDer::pem_slice_iter(&bundle).flatten().collect();
    if certificates.iter().any(|certificate| webpki::anchor_from_trusted_cert(certificate).is_ok()) {
        None
    } else if certificates.is_empty() {
        Some("unable to load root certificates: unable to parse bytes as PEM block")
    } else {
        Some("unable to load root certificates: failed to parse certificate: x509: malformed certificate")
    }
}
