//! From the credential of a call to its user, and the calls that ask about users and their rights.
//!
//! A read is authorized here, before it begins. A write is authorized by the writer, in the turn that commits it.

use std::sync::Arc;

use muster_apiserver::{Caller, Published, access::Question};
use muster_grpc::to_grpc;
use muster_model::{Reason, Status, Time};
use muster_proto::{AuthorizeRequest, AuthorizeResponse, Encoding, ObjectResponse, authorize_request::Client};
use muster_rbac::{Action, Impersonation, User};
use tonic::Request;

use super::{
    guard::{Credential, Proof, Tokens, read_user, unauthorized},
    shared::Shared,
};

#[derive(Clone)]
pub struct Access {
    pub shared: Arc<Shared>,
    pub tokens: Tokens,
}

pub fn credential_of<T>(request: &Request<T>) -> Result<&Credential, Status> {
    request.extensions().get().ok_or_else(|| unauthorized("this call"))
}

impl Access {
    /// Who a credential stands for at this moment.
    pub fn caller(&self, credential: &Credential) -> Result<Caller, Status> {
        let admin = Caller { id: credential.id.clone(), ..Caller::admin() };
        let user = match &credential.proof {
            Proof::Admin => admin.user.clone(),
            Proof::Vouched(user) => user.clone(),
            Proof::ServiceAccount(token) => {
                let user = self.shared.published.read().authenticate(token, &self.tokens.signing, Time::wall_clock());
                user.map_err(|why| Status::new(Reason::Unauthorized, why))?.into()
            }
        };
        let user = match credential.impersonation.clone() {
            Some(other) => other.check(&user, self.shared.published.read().policy())?.into(),
            None => user,
        };
        Ok(Caller { user, ..admin })
    }

    /// Takes a request apart into who makes it and what it asks.
    pub fn with_caller<T>(&self, request: Request<T>) -> Result<(Caller, T), tonic::Status> {
        let caller = credential_of(&request).and_then(|credential| self.caller(credential)).map_err(to_grpc)?;
        Ok((caller, request.into_inner()))
    }

    /// Lets a read of these resources go on if `authorize` does, or if it has come in under `--open-reads`.
    pub fn allow_read<'a, T>(
        &self,
        request: &Request<T>,
        resources: impl IntoIterator<Item = &'a str>,
        authorize: impl FnOnce(&Published, &User) -> Result<(), Status>,
    ) -> Result<(), tonic::Status> {
        let Ok(credential) = credential_of(request) else { return self.allow_open_read(resources).map_err(to_grpc) };
        let caller = self.caller(credential).map_err(to_grpc)?;
        if caller.is_privileged() {
            return Ok(());
        }
        authorize(&self.shared.published.read(), &caller.user).map_err(to_grpc)
    }

    /// Even a Secret's metadata needs a token, because `kubectl apply` keeps a copy of the data there.
    fn allow_open_read<'a>(&self, resources: impl IntoIterator<Item = &'a str>) -> Result<(), Status> {
        let published = self.shared.published.read();
        let has_secrets =
            |resource| resource == "*" || published.registry().named(resource).is_ok_and(|it| it.table == "secrets");
        if resources.into_iter().any(has_secrets) { Err(unauthorized("reading Secrets")) } else { Ok(()) }
    }

    pub fn answer(&self, question: Question, user: &User, encoding: Encoding) -> Result<ObjectResponse, Status> {
        let is_admins = |token: &str| self.tokens.is_admins(token);
        self.shared.published.read().answer(
            question,
            user,
            &self.tokens.signing,
            is_admins,
            encoding,
            Time::wall_clock(),
        )
    }

    /// Tells a gateway who its client is, and whether that user may go on.
    pub fn authorize(&self, request: &Request<AuthorizeRequest>) -> Result<AuthorizeResponse, Status> {
        let gateway = credential_of(request)?;
        if !matches!(gateway.proof, Proof::Admin) || gateway.impersonation.is_some() {
            return Err(Status::new(Reason::Forbidden, "only the holder of the cluster's token may ask this"));
        }
        let request = request.get_ref();
        let proof = match &request.client {
            Some(Client::Token(token)) => self.tokens.check(token),
            Some(Client::User(user)) => Ok(Proof::Vouched(read_user(user)?.into())),
            None => return Err(Status::bad_request("give a token or a user")),
        };
        let impersonation = match request.impersonated.is_empty() {
            true => None,
            false => Some(Impersonation(read_user(&request.impersonated)?)),
        };
        let caller = proof.and_then(|proof| self.caller(&Credential { proof, impersonation, id: gateway.id.clone() }));
        let user = match caller {
            Ok(caller) => caller.user,
            Err(refusal) => return Ok(AuthorizeResponse { refusal: Some(refusal.into()), ..Default::default() }),
        };
        let verdict = request.action.as_ref().map_or(Ok(()), |asked| {
            let muster_proto::Action { verb, group, resource, subresource, namespace, name, path } = asked;
            let action = Action { verb, group, resource, subresource, namespace, name, path: path.as_deref() };
            self.shared.published.read().policy().authorize(&user, &action)
        });
        let user = serde_json::to_vec(&*user).map_err(Status::internal)?.into();
        Ok(AuthorizeResponse { user, refusal: verdict.err().map(Into::into) })
    }
}
