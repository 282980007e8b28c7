//! The certificate authority, serving certificate, signing keys and bearer token of one cluster.

use std::{
    fmt,
    fs::{self, File},
    path::Path,
    sync::Arc,
};

use base64::{Engine, engine::general_purpose::URL_SAFE_NO_PAD};
use rcgen::{
    BasicConstraints, CertificateParams, CertifiedIssuer, DnType, ExtendedKeyUsagePurpose, IsCa, KeyPair,
    KeyUsagePurpose, PKCS_ECDSA_P256_SHA256,
};
use rustls::{
    ClientConfig, RootCertStore, ServerConfig,
    crypto::CryptoProvider,
    pki_types::{CertificateDer, PrivateKeyDer, pem::PemObject},
    server::{NoClientAuth, danger::ClientCertVerifier},
};
use subtle::ConstantTimeEq;

use crate::{
    ClientAuthorities, ClientAuthority, Error, TokenKeys,
    clients::AnyCertificate,
    files::{self, PUBLIC, SECRET},
};

/// The names that every serving certificate covers. `gateway` is the compose service.
pub(crate) const HOSTS: [&str; 4] = ["localhost", "127.0.0.1", "::1", "gateway"];
/// The name by which a service is checked at any other address. The authority vouches for one certificate only.
pub const SERVER_NAME: &str = HOSTS[0];

const AUTHORITY_NAME: &str = "muster-ca";

const CA_FILE: &str = "ca.crt";
const CERTIFICATE_FILE: &str = "tls.crt";
const KEY_FILE: &str = "tls.key";
const SIGNING_FILE: &str = "signing.pem";
const TOKEN_FILE: &str = "token";

/// The cryptography behind all of Muster's TLS.
#[allow(deprecated, reason = "ring has no post-quantum key exchange, which a test cluster can do without")]
pub fn crypto_provider() -> Arc<CryptoProvider> {
    Arc::new(rustls::crypto::ring::default_provider())
}

/// The TLS settings of a client that trusts this authority and no other.
pub fn client_config(ca_pem: &str) -> Result<ClientConfig, Error> {
    let unusable = |why: &dyn fmt::Display| Error::Authority(why.to_string());
    let mut roots = RootCertStore::empty();
    for certificate in CertificateDer::pem_slice_iter(ca_pem.as_bytes()) {
        roots.add(certificate.map_err(|why| unusable(&why))?).map_err(|why| unusable(&why))?;
    }
    if roots.is_empty() {
        return Err(unusable(&"it has no certificate"));
    }
    let builder = ClientConfig::builder_with_provider(crypto_provider()).with_safe_default_protocol_versions();
    Ok(builder.map_err(|why| unusable(&why))?.with_root_certificates(roots).with_no_client_auth())
}

/// The authority's own key is dropped once it has signed, so it can vouch for nothing else.
#[derive(Clone, PartialEq, Eq)]
pub struct Credentials {
    pub ca_pem: String,
    pub certificate_pem: String,
    pub key_pem: String,
    pub token: String,
    /// The key that signs ServiceAccount tokens, then the key and the certificate of the authority for clients.
    pub signing_pem: String,
    /// Further authorities whose client certificates are accepted. They are never saved.
    pub other_client_ca_pem: String,
}

impl Credentials {
    /// What [`Credentials::save`] writes.
    pub const FILES: [&str; 5] = [CA_FILE, CERTIFICATE_FILE, KEY_FILE, SIGNING_FILE, TOKEN_FILE];

    /// New credentials, in memory only. The certificate covers loopback, `gateway` and `extra_hosts`.
    pub fn generate(extra_hosts: &[String]) -> Result<Self, Error> {
        let mut secret = [0; 32];
        let random = crypto_provider().secure_random;
        random.fill(&mut secret).map_err(|_| Error::Generate("the system gives no random numbers".into()))?;
        let hosts = HOSTS.map(String::from).into_iter().chain(extra_hosts.iter().cloned()).collect();
        Self::issue(hosts, URL_SAFE_NO_PAD.encode(secret)).map_err(|error| Error::Generate(error.to_string()))
    }

    fn issue(hosts: Vec<String>, token: String) -> Result<Self, rcgen::Error> {
        let authority = CertifiedIssuer::self_signed(authority_named(AUTHORITY_NAME), new_key()?)?;

        let mut serving = CertificateParams::new(hosts)?;
        serving.distinguished_name.push(DnType::CommonName, "muster-gateway");
        serving.key_usages = vec![KeyUsagePurpose::DigitalSignature];
        serving.extended_key_usages = vec![ExtendedKeyUsagePurpose::ServerAuth];
        // Python 3.13 refuses a certificate without it.
        serving.use_authority_key_identifier_extension = true;
        let key = new_key()?;
        let certificate_pem = serving.signed_by(&key, &authority)?.pem();
        Ok(Self {
            ca_pem: authority.pem(),
            certificate_pem,
            key_pem: key.serialize_pem(),
            token,
            signing_pem: new_signing_keys()?,
            other_client_ca_pem: String::new(),
        })
    }

    /// The credentials in `dir`, which are made first if it has none.
    pub fn load_or_create(dir: impl AsRef<Path>) -> Result<Self, Error> {
        let dir = dir.as_ref();
        let lock = lock(dir)?;
        if dir.join(TOKEN_FILE).exists() {
            drop(lock);
            return Self::load(dir);
        }
        let credentials = Self::generate(&[])?;
        credentials.save(dir)?;
        Ok(credentials)
    }

    /// The credentials in `dir`. If it has no signing keys, they are added.
    pub fn load(dir: impl AsRef<Path>) -> Result<Self, Error> {
        let read = |name| files::read(&dir.as_ref().join(name));
        let token = read(TOKEN_FILE)?.trim().to_owned();
        if token.is_empty() || !token.bytes().all(|byte| byte.is_ascii_graphic()) {
            let why = "a token is one word of printable ASCII".into();
            return Err(Error::Malformed { path: dir.as_ref().join(TOKEN_FILE), why });
        }
        Ok(Self {
            ca_pem: read(CA_FILE)?,
            certificate_pem: read(CERTIFICATE_FILE)?,
            key_pem: read(KEY_FILE)?,
            token,
            signing_pem: load_or_create_signing_keys(dir.as_ref())?,
            other_client_ca_pem: String::new(),
        })
    }

    /// Writes the files. The token goes last, so a folder that has one has the rest.
    /// It replaces only what an interrupted save has left.
    pub fn save(&self, dir: impl AsRef<Path>) -> Result<(), Error> {
        check_replaceable(dir.as_ref())?;
        for (name, text, mode) in [
            (CA_FILE, &self.ca_pem, PUBLIC),
            (CERTIFICATE_FILE, &self.certificate_pem, PUBLIC),
            (KEY_FILE, &self.key_pem, SECRET),
            (SIGNING_FILE, &self.signing_pem, SECRET),
            (TOKEN_FILE, &self.token, SECRET),
        ] {
            let path = dir.as_ref().join(name);
            files::write(&path, text, mode)?;
            File::open(&dir).and_then(|folder| folder.sync_all()).map_err(files::write_error(&path))?;
        }
        Ok(())
    }

    /// Whether `offered` is the token. The time this takes does not tell how much of it was right.
    pub fn accepts(&self, offered: &[u8]) -> bool {
        self.token.as_bytes().ct_eq(offered).into()
    }

    /// The cluster's own key for ServiceAccount tokens.
    pub fn token_keys(&self) -> Result<TokenKeys, Error> {
        TokenKeys::signing_with(&self.signing_pem)
    }

    /// The authority that signs approved CertificateSigningRequests.
    pub fn client_authority(&self) -> Result<ClientAuthority, Error> {
        ClientAuthority::read(&self.signing_pem)
    }

    /// Every authority whose client certificates are accepted.
    pub fn client_authorities(&self) -> Result<ClientAuthorities, Error> {
        ClientAuthorities::read(&format!("{}\n{}", self.signing_pem, self.other_client_ca_pem))
    }

    /// The TLS settings of a server with this certificate.
    pub fn server_config(&self) -> Result<ServerConfig, Error> {
        self.server_config_with(Arc::new(NoClientAuth))
    }

    /// The same for a server that asks for a client certificate. The handshake proves only that the client has the
    /// certificate's key. It is for [`ClientAuthorities::identify`] to say whether the certificate counts.
    pub fn server_config_asking_for_certificates(&self) -> Result<ServerConfig, Error> {
        self.server_config_with(Arc::new(AnyCertificate::default()))
    }

    fn server_config_with(&self, clients: Arc<dyn ClientCertVerifier>) -> Result<ServerConfig, Error> {
        let unusable = |why: &dyn fmt::Display| Error::Tls(why.to_string());
        let chain = CertificateDer::pem_slice_iter(self.certificate_pem.as_bytes()).collect::<Result<_, _>>();
        let chain = chain.map_err(|why| unusable(&why))?;
        let key = PrivateKeyDer::from_pem_slice(self.key_pem.as_bytes()).map_err(|why| unusable(&why))?;
        ServerConfig::builder_with_provider(crypto_provider())
            .with_safe_default_protocol_versions()
            .and_then(|builder| builder.with_client_cert_verifier(clients).with_single_cert(chain, key))
            .map_err(|why| unusable(&why))
    }
}

fn new_key() -> Result<KeyPair, rcgen::Error> {
    KeyPair::generate_for(&PKCS_ECDSA_P256_SHA256)
}

fn authority_named(name: &str) -> CertificateParams {
    let mut authority = CertificateParams::default();
    authority.distinguished_name.push(DnType::CommonName, name);
    authority.is_ca = IsCa::Ca(BasicConstraints::Constrained(0));
    authority.key_usages = vec![KeyUsagePurpose::KeyCertSign, KeyUsagePurpose::DigitalSignature];
    authority
}

/// The authority for clients is not the one that clients trust, so its key cannot be used to pose as the server.
fn new_signing_keys() -> Result<String, rcgen::Error> {
    let authority_key = new_key()?;
    let authority = authority_named(&format!("{AUTHORITY_NAME}-for-clients")).self_signed(&authority_key)?;
    Ok([new_key()?.serialize_pem(), authority_key.serialize_pem(), authority.pem()].concat())
}

fn load_or_create_signing_keys(dir: &Path) -> Result<String, Error> {
    let path = dir.join(SIGNING_FILE);
    if !path.exists() {
        let _lock = lock(dir)?;
        if !path.exists() {
            files::write(&path, &new_signing_keys().map_err(|error| Error::Generate(error.to_string()))?, SECRET)?;
            File::open(dir).and_then(|folder| folder.sync_all()).map_err(files::write_error(&path))?;
        }
    }
    let text = files::read(&path)?;
    ClientAuthority::read(&text).map_err(|why| Error::Malformed { path, why: why.to_string() })?;
    Ok(text)
}

/// Keeps two processes that start together from each writing files of its own. It holds until the result is dropped.
fn lock(dir: &Path) -> Result<File, Error> {
    let folder = fs::create_dir_all(dir).and_then(|()| File::open(dir)).map_err(files::write_error(dir))?;
    folder.lock().map_err(files::write_error(dir))?;
    Ok(folder)
}

/// Refuses a folder in which any of the names is taken by a file of someone else's. They are common names.
fn check_replaceable(dir: &Path) -> Result<(), Error> {
    let has_own_certificate = is_from_own_authority(&dir.join(CERTIFICATE_FILE));
    for (name, is_own) in [
        (CA_FILE, is_from_own_authority(&dir.join(CA_FILE))),
        (CERTIFICATE_FILE, has_own_certificate),
        // A key does not say who made it, but it is written right after its certificate.
        (KEY_FILE, has_own_certificate),
        (SIGNING_FILE, is_from_own_authority(&dir.join(SIGNING_FILE))),
        (TOKEN_FILE, false),
    ] {
        let path = dir.join(name);
        if !is_own && fs::symlink_metadata(&path).is_ok_and(|found| found.len() > 0) {
            return Err(Error::Foreign { path });
        }
    }
    Ok(())
}

/// Whether the file holds just one certificate, and that names Muster's authority.
fn is_from_own_authority(path: &Path) -> bool {
    let text = fs::read(path).unwrap_or_default();
    let certificates: Vec<_> = CertificateDer::pem_slice_iter(&text).collect();
    let name = AUTHORITY_NAME.as_bytes();
    matches!(&certificates[..], [Ok(only)] if only.windows(name.len()).any(|bytes| bytes == name))
}

/// Leaves the secrets out, so that they cannot reach a log.
impl fmt::Debug for Credentials {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Credentials").finish_non_exhaustive()
    }
}

#[cfg(test)]
mod tests {
    use std::os::unix::fs::PermissionsExt;

    use rustls::{
        client::{WebPkiServerVerifier, danger::ServerCertVerifier},
        pki_types::{ServerName, UnixTime},
    };

    use super::*;

    fn covers(credentials: &Credentials, host: &str) -> bool {
        let certificate = |pem: &String| CertificateDer::from_pem_slice(pem.as_bytes()).unwrap();
        let mut roots = RootCertStore::empty();
        roots.add(certificate(&credentials.ca_pem)).unwrap();
        let verifier = WebPkiServerVerifier::builder_with_provider(roots.into(), crypto_provider());
        let served = certificate(&credentials.certificate_pem);
        let name = ServerName::try_from(host).unwrap();
        verifier.build().unwrap().verify_server_cert(&served, &[], &name, &[], UnixTime::now()).is_ok()
    }

    #[test]
    fn the_certificate_covers_its_hosts_and_no_others() {
        let credentials = Credentials::generate(&["muster.test".into(), "192.0.2.7".into()]).unwrap();
        for host in HOSTS.into_iter().chain(["muster.test", "192.0.2.7"]) {
            assert!(covers(&credentials, host), "{host}");
        }
        assert!(!covers(&credentials, "other.test"));
        credentials.server_config().unwrap();
    }

    #[test]
    fn a_folder_keeps_its_credentials_and_hides_the_secrets() {
        let scratch = tempfile::tempdir().unwrap();
        let dir = scratch.path().join("new");
        let made = Credentials::load_or_create(&dir).unwrap();
        assert_eq!(Credentials::load_or_create(&dir).unwrap(), made);
        let mode = |name| fs::metadata(dir.join(name)).unwrap().permissions().mode() & 0o777;
        assert_eq!([KEY_FILE, SIGNING_FILE, TOKEN_FILE, CA_FILE].map(mode), [0o600, 0o600, 0o600, 0o644]);
    }

    #[test]
    fn a_folder_without_signing_keys_gets_them_once_and_keeps_the_rest() {
        let dir = tempfile::tempdir().unwrap();
        let before = Credentials::load_or_create(&dir).unwrap();
        fs::remove_file(dir.path().join(SIGNING_FILE)).unwrap();
        let after = Credentials::load(&dir).unwrap();
        assert_eq!(Credentials::load_or_create(&dir).unwrap(), after);
        assert_eq!(Credentials { signing_pem: before.signing_pem.clone(), ..after }, before);
    }

    #[test]
    fn a_half_written_set_is_made_again_and_a_damaged_one_is_named() {
        let dir = tempfile::tempdir().unwrap();
        Credentials::load_or_create(&dir).unwrap();
        fs::remove_file(dir.path().join(TOKEN_FILE)).unwrap();
        fs::write(dir.path().join(CA_FILE), "").unwrap();
        assert!(covers(&Credentials::load_or_create(&dir).unwrap(), "localhost"));
        fs::write(dir.path().join(TOKEN_FILE), "\n").unwrap();
        assert!(Credentials::load_or_create(&dir).unwrap_err().to_string().contains("token is not usable"));
    }

    #[test]
    fn files_of_someone_else_are_never_replaced() {
        let theirs = rcgen::generate_simple_self_signed(["shop.test".to_owned()]).unwrap().cert.pem();
        for name in Credentials::FILES {
            let dir = tempfile::tempdir().unwrap();
            fs::write(dir.path().join(name), &theirs).unwrap();
            assert!(Credentials::load_or_create(&dir).unwrap_err().to_string().contains(name));
            assert!(matches!(Credentials::generate(&[]).unwrap().save(&dir), Err(Error::Foreign { .. })));
            assert_eq!(fs::read_to_string(dir.path().join(name)).unwrap(), theirs);
            assert_eq!(fs::read_dir(&dir).unwrap().count(), 1);
        }
    }

    #[test]
    fn only_the_whole_token_is_accepted() {
        let credentials = Credentials::generate(&[]).unwrap();
        let token = credentials.token.as_bytes();
        assert!(credentials.accepts(token));
        assert!(!credentials.accepts(&token[1..]) && !credentials.accepts(b""));
        assert!(!credentials.accepts(Credentials::generate(&[]).unwrap().token.as_bytes()));
    }
}
