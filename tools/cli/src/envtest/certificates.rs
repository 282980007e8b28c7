//! The certificates and keys that kube-apiserver's flags name.

use std::{
    fs,
    io::Write,
    net::IpAddr,
    path::{Path, PathBuf},
};

use anyhow::{Context, bail};
use muster_cluster::Authentication;
use muster_credentials::Credentials;
use tempfile::NamedTempFile;

use super::arguments::Arguments;

const CERTIFICATE_FILE: &str = "apiserver.crt";
const KEY_FILE: &str = "apiserver.key";

/// The flags that say whose certificates and tokens are accepted, and what signs new tokens.
pub fn take_authentication(arguments: &mut Arguments) -> anyhow::Result<Authentication> {
    let issuers = arguments.take_all("service-account-issuer");
    anyhow::ensure!(!issuers.iter().any(String::is_empty), "--service-account-issuer must not be empty");
    Ok(Authentication {
        client_ca_file: arguments.take("client-ca-file").map(PathBuf::from),
        service_account_signing_key_file: arguments.take("service-account-signing-key-file").map(PathBuf::from),
        service_account_key_files: arguments.take_all("service-account-key-file").iter().map(PathBuf::from).collect(),
        service_account_issuers: issuers,
        api_audiences: arguments.take_list("api-audiences"),
    })
}

/// Where the certificate to serve is.
pub struct ServingCertificate {
    folder: Option<PathBuf>,
    certificate: Option<PathBuf>,
    key: Option<PathBuf>,
}

impl ServingCertificate {
    pub fn take(arguments: &mut Arguments) -> Self {
        let mut path = |name| arguments.take(name).map(PathBuf::from);
        Self { folder: path("cert-dir"), certificate: path("tls-cert-file"), key: path("tls-private-key-file") }
    }

    /// Credentials with the given serving certificate. Their token is new, and only the cluster's own services know it.
    pub fn load(self, address: IpAddr) -> anyhow::Result<Credentials> {
        let mut credentials = Credentials::generate(&[address.to_string()])?;
        let (certificate, key) = match (self.certificate, self.key, self.folder) {
            (Some(certificate), Some(key), _) => (certificate, key),
            (None, None, Some(folder)) => {
                let certificate = folder.join(CERTIFICATE_FILE);
                let key = folder.join(KEY_FILE);
                // Like kube-apiserver, it fills an empty folder with a certificate of its own.
                if !certificate.exists() && !key.exists() {
                    write(&folder, &key, &credentials.key_pem)?;
                    write(&folder, &certificate, &format!("{}{}", credentials.certificate_pem, credentials.ca_pem))?;
                }
                (certificate, key)
            }
            (None, None, None) => return Ok(credentials),
            _ => bail!("--tls-cert-file and --tls-private-key-file must be given together"),
        };
        credentials.certificate_pem = read(&certificate)?;
        credentials.key_pem = read(&key)?;
        // Its issuer is not known, and Go's clients can trust the certificate itself.
        credentials.ca_pem.clone_from(&credentials.certificate_pem);
        credentials.server_config().with_context(|| format!("cannot serve {}", certificate.display()))?;
        Ok(credentials)
    }
}

fn read(path: &Path) -> anyhow::Result<String> {
    fs::read_to_string(path).with_context(|| format!("cannot read {}", path.display()))
}

/// The file appears whole, and only its owner can read it.
fn write(folder: &Path, path: &Path, text: &str) -> anyhow::Result<()> {
    let attempt = || {
        fs::create_dir_all(folder)?;
        let mut draft = NamedTempFile::new_in(folder)?;
        draft.write_all(text.as_bytes())?;
        draft.persist_noclobber(path)?;
        anyhow::Ok(())
    };
    attempt().with_context(|| format!("cannot write {}", path.display()))
}
