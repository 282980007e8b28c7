//! Acting as another user, as `kubectl --as` does. Each part of the other identity needs the verb `impersonate`.

use muster_model::{Name, Status};
use percent_encoding::percent_decode_str;

use crate::{ANONYMOUS, Action, Policy, UNAUTHENTICATED, User};

const AUTHENTICATION: &str = "authentication.k8s.io";

/// The user that a request asks to act as, with only the groups that it lists.
#[derive(Clone, Debug, PartialEq)]
pub struct Impersonation(pub User);

impl Impersonation {
    /// Reads the `Impersonate-` headers, whose names must be in lower case. `None` means that there are none.
    pub fn from_headers<'a>(headers: impl Iterator<Item = (&'a str, &'a [u8])>) -> Result<Option<Self>, Status> {
        let mut user = User::default();
        for (header, value) in headers {
            let Some(part) = header.strip_prefix("impersonate-") else { continue };
            let value = Name::from(String::from_utf8_lossy(value));
            match (part, part.strip_prefix("extra-")) {
                ("user", _) if user.name.is_empty() => user.name = value,
                ("uid", _) if user.uid.is_empty() => user.uid = value,
                ("group", _) => user.groups.push(value),
                (_, Some(key)) => {
                    let key = percent_decode_str(key).decode_utf8_lossy();
                    user.extra.entry(key.into()).or_default().push(value);
                }
                _ => {}
            }
        }
        if user == User::default() {
            return Ok(None);
        }
        if user.name.is_empty() {
            return Err(Status::internal("requested groups, a UID or extras without impersonating a user"));
        }
        Ok(Some(Self(user)))
    }

    /// The user that the request goes on as, if the requester may impersonate all of it.
    pub fn check(self, requester: &User, policy: &Policy) -> Result<User, Status> {
        let wanted = &self.0;
        let impersonate = |group, resource, name| Action { name, ..Action::on("impersonate", group, resource) };
        let mut needed = vec![match wanted.as_service_account() {
            Some((namespace, name)) => Action { namespace, ..impersonate("", "serviceaccounts", name) },
            None => impersonate("", "users", &wanted.name),
        }];
        needed.extend(wanted.groups.iter().map(|group| impersonate("", "groups", group)));
        for (subresource, values) in &wanted.extra {
            for value in values {
                needed.push(Action { subresource, ..impersonate(AUTHENTICATION, "userextras", value) });
            }
        }
        if !wanted.uid.is_empty() {
            needed.push(impersonate(AUTHENTICATION, "uids", &wanted.uid));
        }
        needed.iter().try_for_each(|action| policy.authorize(requester, action))?;
        Ok(self.with_implied_groups())
    }

    fn with_implied_groups(self) -> User {
        let mut user = self.0;
        if user.name == ANONYMOUS {
            if !user.is_in(UNAUTHENTICATED) {
                user.groups.push(UNAUTHENTICATED.into());
            }
            return user;
        }
        let implied = match user.as_service_account() {
            Some((namespace, name)) if user.groups.is_empty() => User::service_account(namespace, name),
            _ => User::authenticated(&user.name, user.groups.iter().cloned()),
        };
        User { groups: implied.groups, ..user }
    }
}
