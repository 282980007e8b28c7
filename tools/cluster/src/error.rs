use std::{io, net::SocketAddr};

use muster_catalog::UnknownController;

/// Why a cluster did not start, or did not go on.
#[derive(Debug, thiserror::Error)]
pub enum Error {
    #[error("the {service} cannot listen on {address}: {cause}")]
    Listen { service: &'static str, address: SocketAddr, cause: io::Error },
    #[error("{}", UnknownController(.0.clone()))]
    UnknownController(String),
    #[error("{0:?} is not a controller; give any of {all}", all = Vec::from_iter(crate::controller_names()).join(", "))]
    UnknownInWith(String),
    #[error("the speed must be in {range:?}, not {0}", range = crate::Options::SPEEDS)]
    Speed(f64),
    #[error(
        "the store will not listen on {0} in plain text, where the network could read its token; \
         add --grpc-tls, or --allow-plaintext if the network is private"
    )]
    Plaintext(SocketAddr),
    #[error(transparent)]
    Credentials(#[from] muster_credentials::Error),
    #[error(transparent)]
    Open(#[from] muster_store::OpenError),
    #[error("the {service} service failed: {cause}")]
    Failed { service: &'static str, cause: String },
    #[error("cannot start the cluster: {0}")]
    System(#[from] io::Error),
}

impl From<UnknownController> for Error {
    fn from(UnknownController(name): UnknownController) -> Self {
        Self::UnknownController(name)
    }
}

impl Error {
    pub(crate) fn failed(service: &'static str, cause: impl ToString) -> Self {
        Self::Failed { service, cause: cause.to_string() }
    }
}
