//! Keys and authorities that a cluster is given from outside, as kube-apiserver's flags give them.

use std::{
    fs,
    path::{Path, PathBuf},
    sync::Arc,
};

use muster_apiserver::access::Signing;
use muster_credentials::{ClientAuthorities, Credentials, Error, TokenKeys};
use muster_store::ClusterKeys;

/// With the default, a cluster uses only the keys that it has made itself.
#[derive(Clone, Debug, Default)]
pub struct Authentication {
    /// Authorities whose client certificates are accepted, beside the cluster's own.
    pub client_ca_file: Option<PathBuf>,
    /// The key that signs ServiceAccount tokens, in place of the cluster's own.
    pub service_account_signing_key_file: Option<PathBuf>,
    /// Keys or certificates whose tokens are accepted too.
    pub service_account_key_files: Vec<PathBuf>,
    /// The issuers whose tokens are accepted. New tokens name the first.
    pub service_account_issuers: Vec<String>,
    /// The audiences that stand for the API itself. With none, they are the issuers.
    pub api_audiences: Vec<String>,
}

impl Authentication {
    /// Makes a gateway with these credentials accept the certificates of the given authorities.
    pub fn add_client_authorities(&self, credentials: &mut Credentials) -> Result<(), Error> {
        if let Some(pem) = self.given_client_authorities()? {
            credentials.other_client_ca_pem = pem;
        }
        Ok(())
    }

    fn given_client_authorities(&self) -> Result<Option<String>, Error> {
        let checked = |pem: &str| ClientAuthorities::read(pem).map(|_| pem.to_owned());
        self.client_ca_file.as_ref().map(|path| read(path, checked)).transpose()
    }

    pub(crate) fn signing(&self, credentials: &Credentials) -> Result<Signing, Error> {
        let mut tokens = match &self.service_account_signing_key_file {
            Some(path) => read(path, TokenKeys::signing_with)?,
            None => credentials.token_keys()?,
        };
        for path in &self.service_account_key_files {
            read(path, |pem| tokens.also_accept(pem))?;
        }
        let clients = credentials.client_authority()?;
        Ok(Signing {
            client_ca_pem: clients.pem()? + &certificates_in(&self.given_client_authorities()?.unwrap_or_default()),
            keys: Some(Arc::new(ClusterKeys { tokens, clients })),
            issuers: self.service_account_issuers.clone(),
            audiences: self.api_audiences.clone(),
        })
    }
}

/// The certificates of some PEM text. They are published in a ConfigMap, and a key beside them must not be.
fn certificates_in(pem: &str) -> String {
    const BEGIN: &str = "-----BEGIN CERTIFICATE-----";
    const END: &str = "-----END CERTIFICATE-----";
    let bodies = pem.split(BEGIN).skip(1).filter_map(|rest| rest.split_once(END));
    bodies.flat_map(|(body, _)| [BEGIN, body, END, "\n"]).collect()
}

/// Makes something of a PEM file, with errors that name the file.
fn read<T>(path: &Path, parse: impl FnOnce(&str) -> Result<T, Error>) -> Result<T, Error> {
    let text = fs::read_to_string(path).map_err(|cause| Error::Read { path: path.to_owned(), cause })?;
    parse(text.trim_start_matches('\u{feff}')).map_err(|error| {
        let why = match error {
            Error::Authority(why) | Error::TokenKey(why) => why,
            other => other.to_string(),
        };
        Error::Malformed { path: path.to_owned(), why }
    })
}

#[cfg(test)]
mod tests {
    #[test]
    fn a_key_beside_a_client_authority_is_not_published() {
        let block = |label: &str| format!("-----BEGIN {label}-----\nAAAA\n-----END {label}-----\n");
        let given = ["PRIVATE KEY", "CERTIFICATE", "EC PRIVATE KEY", "CERTIFICATE"].map(block).concat();
        assert_eq!(super::certificates_in(&given), block("CERTIFICATE").repeat(2));
    }
}
