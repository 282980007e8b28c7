//! Which certificates a webhook or etcd may show.
//!
//! Go trusts a server's certificate if it is itself in the bundle, whoever signed it and even if it calls itself an
//! authority. envtest and many charts rely on that. rustls does not, so that one case is added to its verifier here.

use std::{error::Error, sync::Arc};

use tokio_rustls::rustls::{
    self, CertificateError, ClientConfig, ConfigBuilder, DigitallySignedStruct, RootCertStore, SignatureScheme,
    client::{
        WantsClientCert, WebPkiServerVerifier,
        danger::{HandshakeSignatureValid, ServerCertVerified, ServerCertVerifier},
        verify_server_name,
    },
    pki_types::{CertificateDer, ServerName, UnixTime, pem::PemObject},
    server::ParsedCertificate,
};

/// With an empty bundle, the machine's authorities are trusted, as in Kubernetes.
pub fn client_config(ca_bundle: &[u8]) -> Result<ClientConfig, Box<dyn Error + Send + Sync>> {
    let bundle: Vec<_> = match ca_bundle {
        [] => rustls_native_certs::load_native_certs().certs,
        pem => CertificateDer::pem_slice_iter(pem).flatten().collect(),
    };
    let why = if ca_bundle.is_empty() { "there is no caBundle" } else { "unable to parse bytes as PEM block" };
    let builder = trusting(bundle).ok_or_else(|| format!("unable to load root certificates: {why}"))?;
    Ok(builder.with_no_client_auth())
}

/// `None` if the bundle has no certificate that can be read.
pub fn trusting(bundle: Vec<CertificateDer<'static>>) -> Option<ConfigBuilder<ClientConfig, WantsClientCert>> {
    let mut roots = RootCertStore::empty();
    roots.add_parsable_certificates(bundle.iter().cloned());
    let provider = muster_credentials::crypto_provider();
    let chains = WebPkiServerVerifier::builder_with_provider(roots.into(), provider.clone()).build().ok()?;
    let builder = ClientConfig::builder_with_provider(provider).with_safe_default_protocol_versions().ok()?;
    Some(builder.dangerous().with_custom_certificate_verifier(Arc::new(Verifier { chains, bundle })))
}

#[derive(Debug)]
struct Verifier {
    chains: Arc<WebPkiServerVerifier>,
    bundle: Vec<CertificateDer<'static>>,
}

impl ServerCertVerifier for Verifier {
    fn verify_server_cert(
        &self,
        certificate: &CertificateDer<'_>,
        intermediates: &[CertificateDer<'_>],
        name: &ServerName<'_>,
        ocsp: &[u8],
        now: UnixTime,
    ) -> Result<ServerCertVerified, rustls::Error> {
        let verdict = self.chains.verify_server_cert(certificate, intermediates, name, ocsp, now);
        // The dates are checked before the signer is, so a certificate that fails in one of these ways is in date.
        let lacks_only_a_signer = matches!(
            verdict,
            Err(rustls::Error::InvalidCertificate(
                CertificateError::UnknownIssuer | CertificateError::BadSignature | CertificateError::Other(_)
            ))
        );
        if lacks_only_a_signer && self.bundle.contains(certificate) {
            verify_server_name(&ParsedCertificate::try_from(certificate)?, name)?;
            return Ok(ServerCertVerified::assertion());
        }
        verdict
    }

    fn verify_tls12_signature(
        &self,
        message: &[u8],
        certificate: &CertificateDer<'_>,
        signature: &DigitallySignedStruct,
    ) -> Result<HandshakeSignatureValid, rustls::Error> {
        self.chains.verify_tls12_signature(message, certificate, signature)
    }

    fn verify_tls13_signature(
        &self,
        message: &[u8],
        certificate: &CertificateDer<'_>,
        signature: &DigitallySignedStruct,
    ) -> Result<HandshakeSignatureValid, rustls::Error> {
        self.chains.verify_tls13_signature(message, certificate, signature)
    }

    fn supported_verify_schemes(&self) -> Vec<SignatureScheme> {
        self.chains.supported_verify_schemes()
    }
}
