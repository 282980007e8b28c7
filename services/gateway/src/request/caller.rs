//! Who is asking, as far as the gateway can tell by itself. A ServiceAccount's token is for the store to judge.

use std::sync::Arc;

use http::{header::AUTHORIZATION, request::Parts};
use muster_credentials::{ClientAuthorities, ClientIdentity, Credentials};
use muster_model::{Reason, Status};
use muster_rbac::User;
use rustls::pki_types::{CertificateDer, UnixTime};
use tonic::metadata::BinaryMetadataValue;

/// Who a request goes on as, once it is authorized. The store judges each of its calls again, as that user's.
#[derive(Clone, Debug)]
pub enum Caller {
    /// The holder of the cluster's token.
    Admin,
    /// Anyone else, as the JSON of a UserInfo.
    User(BinaryMetadataValue),
}

impl Caller {
    pub fn user(&self) -> User {
        match self {
            Self::Admin => User::admin(),
            Self::User(json) => {
                let user = json.to_bytes().ok().and_then(|json| serde_json::from_slice(&json).ok());
                user.unwrap_or_else(User::anonymous)
            }
        }
    }
}

/// What a request shows.
pub enum Shown<'a> {
    AdminToken,
    /// The user of a client certificate, or the anonymous one.
    User(User),
    /// A token that only the store can judge.
    OtherToken(&'a str),
}

/// The certificate that a request's connection has shown. It holds `None` if no authority vouches for it.
#[derive(Clone)]
pub struct ClientCertificate(Option<Arc<ClientIdentity>>);

impl ClientCertificate {
    pub fn check(chain: &[CertificateDer], authorities: &ClientAuthorities) -> Self {
        Self(authorities.identify(chain, UnixTime::now()).map(Arc::new))
    }

    /// A connection can outlast its certificate, so the time is checked for each request.
    fn identity(&self) -> Option<&ClientIdentity> {
        self.0.as_deref().filter(|identity| identity.validity.contains(&UnixTime::now().as_secs()))
    }
}

/// As in Kubernetes, a good certificate comes before a token, and a request with neither is anonymous. Bad credentials
/// are refused, and do not count as none.
pub fn authenticate<'a>(credentials: &Credentials, head: &'a Parts) -> Result<Shown<'a>, Status> {
    let certificate = head.extensions.get::<ClientCertificate>().map(ClientCertificate::identity);
    match (certificate, bearer_token(head).filter(|token| !token.is_empty())) {
        (Some(Some(identity)), _) if !identity.name.is_empty() => Ok(Shown::User(user_of(identity))),
        (_, Some(token)) if credentials.accepts(token.as_bytes()) => Ok(Shown::AdminToken),
        (_, Some(token)) => Ok(Shown::OtherToken(token)),
        (Some(None), None) => Err(unauthorized()),
        (_, None) => Ok(Shown::User(User::anonymous())),
    }
}

/// A client is not told what was wrong with its credentials.
pub fn unauthorized() -> Status {
    Status::new(Reason::Unauthorized, "Unauthorized")
}

fn user_of(identity: &ClientIdentity) -> User {
    let mut user = User::authenticated(&identity.name, &identity.groups);
    user.uid = identity.uid.as_str().into();
    let credential_id = format!("X509SHA256={}", identity.fingerprint);
    user.extra.insert("authentication.kubernetes.io/credential-id".into(), vec![credential_id.into()]);
    user
}

fn bearer_token(head: &Parts) -> Option<&str> {
    let (scheme, token) = head.headers.get(AUTHORIZATION)?.to_str().ok()?.split_once(' ')?;
    scheme.eq_ignore_ascii_case("bearer").then_some(token.trim())
}
