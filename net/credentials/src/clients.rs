//! Client certificates: which of them count, and whom they name.
//!
//! As in Kubernetes, the handshake takes any certificate, so that a client with a bad one gets a 401 and not a broken
//! connection, and can still use a token.

use std::{fmt::Display, ops::RangeInclusive, sync::Arc};

use rustls::{
    CertificateError, DigitallySignedStruct, DistinguishedName, RootCertStore, SignatureScheme,
    client::danger::HandshakeSignatureValid,
    crypto::{WebPkiSupportedAlgorithms, verify_tls12_signature, verify_tls13_signature_with_raw_key},
    pki_types::{CertificateDer, UnixTime, pem::PemObject},
    server::{
        WebPkiClientVerifier,
        danger::{ClientCertVerified, ClientCertVerifier},
    },
};
use x509_cert::{
    Certificate,
    der::{
        Decode, Encode,
        asn1::ObjectIdentifier,
        oid::db::{
            rfc4519::{COMMON_NAME, ORGANIZATION_NAME},
            rfc5280::{ANY_EXTENDED_KEY_USAGE, ID_KP_CLIENT_AUTH},
        },
    },
    ext::pkix::ExtendedKeyUsage,
};

use crate::{
    Error, crypto_provider,
    x509::{attribute, is_signed_by},
};

/// The attribute of a subject in which Kubernetes looks for a user's UID.
const USER_UID: ObjectIdentifier = ObjectIdentifier::new_unwrap("1.3.6.1.4.1.57683.2");

/// What a certificate that counts says of its holder.
#[derive(Clone, Debug, PartialEq)]
pub struct ClientIdentity {
    /// The common name, which may be empty.
    pub name: String,
    /// The organizations.
    pub groups: Vec<String>,
    pub uid: String,
    /// The certificate's SHA-256, in hexadecimal.
    pub fingerprint: String,
    /// The Unix times in seconds at which it is valid. A connection can outlast them.
    pub validity: RangeInclusive<u64>,
}

pub struct ClientAuthorities {
    roots: Vec<Certificate>,
    chains: Arc<dyn ClientCertVerifier>,
}

impl ClientAuthorities {
    /// Trusts each certificate in the text. There must be at least one.
    pub fn read(pem: &str) -> Result<Self, Error> {
        let unusable = |why: &dyn Display| Error::Authority(why.to_string());
        let mut roots = Vec::new();
        let mut anchors = RootCertStore::empty();
        for der in CertificateDer::pem_slice_iter(pem.as_bytes()) {
            let der = der.map_err(|why| unusable(&why))?;
            roots.push(Certificate::from_der(&der).map_err(|why| unusable(&why))?);
            anchors.add(der).map_err(|why| unusable(&why))?;
        }
        if roots.is_empty() {
            return Err(unusable(&"it has no certificate"));
        }
        let chains = WebPkiClientVerifier::builder_with_provider(anchors.into(), crypto_provider()).build();
        Ok(Self { roots, chains: chains.map_err(|why| unusable(&why))? })
    }

    /// Whom a client's certificates name, if one of the authorities vouches for them now.
    pub fn identify(&self, chain: &[CertificateDer], now: UnixTime) -> Option<ClientIdentity> {
        let (der, intermediates) = chain.split_first()?;
        let leaf = Certificate::from_der(der).ok()?;
        let is_vouched_for = match intermediates {
            _ if self.vouches_directly(&leaf, now) => true,
            [] => false,
            _ => self.chains.verify_client_cert(der, intermediates, now).is_ok(),
        };
        if !is_vouched_for {
            return None;
        }
        let subject = &leaf.tbs_certificate.subject;
        let digest = ring::digest::digest(&ring::digest::SHA256, der);
        Some(ClientIdentity {
            name: attribute(subject, COMMON_NAME).pop().unwrap_or_default(),
            groups: attribute(subject, ORGANIZATION_NAME),
            uid: attribute(subject, USER_UID).pop().unwrap_or_default(),
            fingerprint: digest.as_ref().iter().map(|byte| format!("{byte:02x}")).collect(),
            validity: validity(&leaf),
        })
    }

    /// Kubernetes takes two things that openssl makes by default and that rustls refuses: a certificate of version 1,
    /// and one that is marked as an authority. So a certificate that comes straight from an authority is checked here.
    fn vouches_directly(&self, leaf: &Certificate, now: UnixTime) -> bool {
        let is_usable = |certificate| validity(certificate).contains(&now.as_secs()) && is_for_clients(certificate);
        let has_signed = |root: &Certificate| {
            let key = &root.tbs_certificate.subject_public_key_info;
            root.tbs_certificate.subject == leaf.tbs_certificate.issuer
                && is_signed_by(key, &leaf.tbs_certificate, &leaf.signature_algorithm, &leaf.signature)
        };
        is_usable(leaf) && self.roots.iter().any(|root| is_usable(root) && has_signed(root))
    }
}

fn validity(certificate: &Certificate) -> RangeInclusive<u64> {
    let validity = certificate.tbs_certificate.validity;
    validity.not_before.to_unix_duration().as_secs()..=validity.not_after.to_unix_duration().as_secs()
}

/// A certificate that names no purpose serves them all.
fn is_for_clients(certificate: &Certificate) -> bool {
    match certificate.tbs_certificate.get::<ExtendedKeyUsage>() {
        Ok(Some((_, purposes))) => purposes.0.iter().any(|it| [ID_KP_CLIENT_AUTH, ANY_EXTENDED_KEY_USAGE].contains(it)),
        Ok(None) => true,
        Err(_) => false,
    }
}

/// Lets a handshake go on with any certificate or none. A client that shows one must prove that it has its key.
#[derive(Debug)]
pub struct AnyCertificate(WebPkiSupportedAlgorithms);

impl Default for AnyCertificate {
    fn default() -> Self {
        Self(crypto_provider().signature_verification_algorithms)
    }
}

impl ClientCertVerifier for AnyCertificate {
    fn client_auth_mandatory(&self) -> bool {
        false
    }

    fn root_hint_subjects(&self) -> &[DistinguishedName] {
        &[]
    }

    fn verify_client_cert(
        &self,
        _: &CertificateDer,
        _: &[CertificateDer],
        _: UnixTime,
    ) -> Result<ClientCertVerified, rustls::Error> {
        Ok(ClientCertVerified::assertion())
    }

    fn verify_tls12_signature(
        &self,
        message: &[u8],
        certificate: &CertificateDer,
        signature: &DigitallySignedStruct,
    ) -> Result<HandshakeSignatureValid, rustls::Error> {
        verify_tls12_signature(message, certificate, signature, &self.0)
    }

    fn verify_tls13_signature(
        &self,
        message: &[u8],
        certificate: &CertificateDer,
        signature: &DigitallySignedStruct,
    ) -> Result<HandshakeSignatureValid, rustls::Error> {
        let key = Certificate::from_der(certificate).and_then(|it| it.tbs_certificate.subject_public_key_info.to_der());
        let key = key.map_err(|_| CertificateError::BadEncoding)?;
        verify_tls13_signature_with_raw_key(message, &key.into(), signature, &self.0)
    }

    fn supported_verify_schemes(&self) -> Vec<SignatureScheme> {
        self.0.supported_schemes()
    }
}
