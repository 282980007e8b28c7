//! A cluster's certificates, keys, token and kubeconfig, the files that hold them, and the signing and checking that
//! the keys are for.
//!
//! A file is written whole or not at all, secrets are readable by their owner alone, and a file that Muster did not write
//! is never replaced.

mod clients;
mod credentials;
mod files;
mod kubeconfig;
mod signing_requests;
mod tokens;
mod x509;

use std::{io, path::PathBuf};

pub use clients::{ClientAuthorities, ClientIdentity};
pub use credentials::{Credentials, SERVER_NAME, client_config, crypto_provider};
pub use kubeconfig::Kubeconfig;
pub use signing_requests::{ClientAuthority, SigningRequest, count_certificates};
pub use tokens::TokenKeys;
pub use x509_cert::ext::pkix::name::GeneralName;

#[derive(Debug, thiserror::Error)]
pub enum Error {
    #[error("cannot read {}: {cause}", path.display())]
    Read { path: PathBuf, cause: io::Error },
    #[error("cannot write {}: {cause}", path.display())]
    Write { path: PathBuf, cause: io::Error },
    #[error("{} is not usable: {why}", path.display())]
    Malformed { path: PathBuf, why: String },
    #[error("{} is not Muster's, and new credentials would replace it; move it away, or choose another folder", path.display())]
    Foreign { path: PathBuf },
    #[error("the current context of {} is not a Muster cluster", path.display())]
    NotMuster { path: PathBuf },
    #[error("cannot make the cluster's credentials: {0}")]
    Generate(String),
    #[error("the serving certificate and its key are not usable: {0}")]
    Tls(String),
    #[error("the certificate authority is not usable: {0}")]
    Authority(String),
    #[error("a key for ServiceAccount tokens is not usable: {0}")]
    TokenKey(String),
}
