//! TLS to etcd.
//!
//! People make etcd's certificates by hand and try them with etcdctl, whose Go takes more than rustls does. What can be
//! taken here too is, and for the rest the message says what is wrong and what to do about it.

use std::{io, path::Path, sync::Arc};

use http::Uri;
use hyper_util::rt::TokioIo;
use tokio::net::TcpStream;
use tokio_rustls::{
    TlsConnector,
    client::TlsStream,
    rustls::{
        AlertDescription, CertificateError, Error,
        pki_types::{CertificateDer, PrivateKeyDer, ServerName, pem::PemObject},
        sign::{CertifiedKey, SingleCertAndKey},
    },
};
use tower::BoxError;

use super::{EtcdConfig, EtcdError};
use crate::outgoing::trust::trusting;

const USABLE_KEYS: &str = "RSA of 2048 to 4096 bits, ECDSA on P-256 or P-384, or Ed25519";

pub fn connector(config: &EtcdConfig) -> Result<TlsConnector, EtcdError> {
    let builder = match &config.ca {
        Some(ca) => trusting(certificates(ca)?).ok_or_else(|| unusable(ca, "its certificates cannot be parsed"))?,
        None => trusting(rustls_native_certs::load_native_certs().certs).ok_or_else(|| {
            EtcdError::Settings("an https:// member needs --etcd-ca, since this machine trusts no authority".into())
        })?,
    };
    let mut settings = match &config.identity {
        None => builder.with_no_client_auth(),
        Some((certificate, key)) => {
            builder.with_client_cert_resolver(Arc::new(SingleCertAndKey::from(identity(certificate, key)?)))
        }
    };
    settings.alpn_protocols = vec![b"h2".to_vec()];
    Ok(Arc::new(settings).into())
}

fn identity(certificate: &Path, key: &Path) -> Result<CertifiedKey, EtcdError> {
    let chain = certificates(certificate)?;
    let text = std::fs::read(key).map_err(|why| unusable(key, why))?;
    let secret = PrivateKeyDer::from_pem_slice(&text);
    let secret = secret.map_err(|_| unusable(key, "it holds no PEM private key, or only an encrypted one"))?;
    let signer = muster_credentials::crypto_provider().key_provider.load_private_key(secret);
    let signer = signer.map_err(|_| unusable(key, format_args!("the key must be {USABLE_KEYS}")))?;
    // rustls would refuse to parse a certificate of version 1, which `openssl x509` makes when it is given no extensions.
    // Only etcd must parse it, so the public key is merely looked for in its bytes.
    let has_key = |public: &[u8]| chain[0].windows(public.len()).any(|bytes| bytes == public);
    if signer.public_key().is_some_and(|public| !has_key(&public)) {
        return Err(unusable(key, format_args!("it is not the key of {}", certificate.display())));
    }
    Ok(CertifiedKey::new(chain, signer))
}

fn certificates(path: &Path) -> Result<Vec<CertificateDer<'static>>, EtcdError> {
    let all: Vec<_> =
        CertificateDer::pem_file_iter(path).and_then(Iterator::collect).map_err(|why| unusable(path, why))?;
    if all.is_empty() { Err(unusable(path, "it holds no PEM certificate")) } else { Ok(all) }
}

fn unusable(path: &Path, why: impl std::fmt::Display) -> EtcdError {
    EtcdError::Settings(format!("{} is not usable: {why}", path.display()))
}

pub async fn connect(connector: TlsConnector, member: Uri) -> Result<TokioIo<TlsStream<TcpStream>>, BoxError> {
    let host = member.host().unwrap_or_default().trim_matches(['[', ']']);
    let stream = TcpStream::connect((host, member.port_u16().unwrap_or_default())).await?;
    stream.set_nodelay(true)?;
    let stream = connector.connect(ServerName::try_from(host.to_owned())?, stream).await.map_err(explained)?;
    Ok(TokioIo::new(stream))
}

/// A failed handshake, with its likely cause.
fn explained(error: io::Error) -> BoxError {
    let advice = match error.get_ref().and_then(|inner| inner.downcast_ref::<Error>()) {
        Some(Error::InvalidCertificate(why)) => match why {
            CertificateError::UnknownIssuer | CertificateError::BadSignature => {
                "--etcd-ca must hold the authority that signed etcd's certificate".into()
            }
            CertificateError::Other(_) => {
                "etcd's certificate must be of version 3 with a subjectAltName, and must not \
                 be marked as an authority unless --etcd-ca holds that very certificate"
                    .into()
            }
            CertificateError::UnsupportedSignatureAlgorithmContext { .. }
            | CertificateError::UnsupportedSignatureAlgorithmForPublicKeyContext { .. } => {
                format!("etcd's certificate must be signed with SHA-256 or better, by a key that is {USABLE_KEYS}")
            }
            _ => return error.into(),
        },
        Some(Error::AlertReceived(AlertDescription::HandshakeFailure)) => {
            format!("etcd's key must be {USABLE_KEYS}, which that of --auto-tls is not")
        }
        Some(Error::InvalidMessage(_)) => "the member may not speak TLS; try http://".into(),
        _ => return error.into(),
    };
    format!("{error}: {advice}").into()
}
