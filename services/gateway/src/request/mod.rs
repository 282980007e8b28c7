//! Reading a request: who sends it, where it leads, its query, what it accepts, its options and its body.

mod accept;
mod action;
mod body;
mod caller;
mod id;
pub mod options;
mod query;
mod route;
mod unicode;
pub mod upgrade;

pub use accept::{Accept, View};
pub use action::action_of;
pub use body::{BodyReader, Format};
pub use caller::{Caller, ClientCertificate, Shown, authenticate, unauthorized};
use http::{
    HeaderName,
    header::{CONTENT_TYPE, HOST},
    request::Parts,
};
pub use id::{AUDIT_ID, RequestId};
use parking_lot::Mutex;
use percent_encoding::percent_decode_str;
pub use query::Query;
pub use route::Route;

use crate::observer::Observed;

/// An authorized request, all but its body.
pub struct Call {
    pub id: RequestId,
    pub caller: Caller,
    pub head: Parts,
    /// The path, with its percent escapes decoded.
    path: String,
    pub query: Query,
    pub accept: Accept,
    pub observed: Observed,
    warnings: Mutex<Vec<String>>,
}

impl Call {
    pub fn parse(id: RequestId, caller: Caller, head: Parts) -> Self {
        let accept = Accept::of(&head.headers);
        let query = Query::parse(head.uri.query().unwrap_or_default());
        let path = decoded_path(&head);
        Self { id, caller, head, path, query, accept, observed: Observed::default(), warnings: Mutex::default() }
    }

    pub fn observed_by(self, observed: Observed) -> Self {
        observed.admitted(&self.caller);
        Self { observed, ..self }
    }

    pub fn segments(&self) -> Vec<&str> {
        segments_of(&self.path)
    }

    /// Adds warnings to the reply, whether the request succeeds or fails.
    pub fn warn(&self, warnings: impl IntoIterator<Item = String>) {
        self.warnings.lock().extend(warnings);
    }

    pub fn take_warnings(&self) -> Vec<String> {
        std::mem::take(&mut self.warnings.lock())
    }

    /// Empty if the header is missing or is not text.
    pub fn header(&self, name: HeaderName) -> &str {
        self.head.headers.get(name).and_then(|value| value.to_str().ok()).unwrap_or_default()
    }

    /// The host and port at which the client has reached the gateway.
    pub fn authority(&self) -> &str {
        self.head.uri.authority().map_or_else(|| self.header(HOST), |authority| authority.as_str())
    }

    /// The body's media type, in lower case and without its parameters.
    pub fn media_type(&self) -> String {
        self.header(CONTENT_TYPE).split(';').next().unwrap_or_default().trim().to_ascii_lowercase()
    }
}

// Authorization and routing must read a path alike, so both go through these two.

fn decoded_path(head: &Parts) -> String {
    percent_decode_str(head.uri.path()).decode_utf8_lossy().into_owned()
}

fn segments_of(path: &str) -> Vec<&str> {
    path.trim_matches('/').split('/').collect()
}
