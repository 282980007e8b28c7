//! TLS to etcd.

use std::{path::Path, sync::Arc};

use http::Uri;
use hyper_util::rt::TokioIo;
use tokio::net::TcpStream;
use tokio_rustls::{
    TlsConnector,
    client::TlsStream,
    rustls::{
        ClientConfig, RootCertStore,
        pki_types::{CertificateDer, PrivateKeyDer, ServerName, pem::PemObject},
    },
};
use tower::BoxError;

use super::{EtcdConfig, EtcdError};

pub fn connector(config: &EtcdConfig) -> Result<TlsConnector, EtcdError> {
    let ca = config.ca.as_deref().ok_or_else(|| EtcdError::Settings("an https:// member needs --etcd-ca".into()))?;
    let mut roots = RootCertStore::empty();
    certificates(ca)?.into_iter().try_for_each(|root| roots.add(root)).map_err(|why| unusable(ca, why))?;
    let builder = ClientConfig::builder_with_provider(muster_credentials::crypto_provider())
        .with_safe_default_protocol_versions()
        .map_err(|why| EtcdError::Settings(why.to_string()))?
        .with_root_certificates(roots);
    let mut settings = match &config.identity {
        None => builder.with_no_client_auth(),
        Some((certificate, key)) => {
            let chain = certificates(certificate)?;
            let secret = PrivateKeyDer::from_pem_file(key);
            let secret = secret.map_err(|why| unusable(key, why))?;
            builder.with_client_auth_cert(chain, secret).map_err(|why| unusable(key, why))?
        }
    };
    settings.alpn_protocols = vec![b"h2".to_vec()];
    Ok(Arc::new(settings).into())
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
    Ok(TokioIo::new(connector.connect(ServerName::try_from(host.to_owned())?, stream).await?))
}
