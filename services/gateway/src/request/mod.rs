//! Reading a request: its query, what it accepts, its options and its body.

mod accept;
mod body;
pub mod options;
mod query;

pub use accept::{Accept, View};
pub use body::{BodyReader, Format};
use http::{
    HeaderName,
    header::{ACCEPT, CONTENT_TYPE},
    request::Parts,
};
use parking_lot::Mutex;
pub use query::Query;

/// All of a request but its body.
pub struct Call {
    pub head: Parts,
    pub query: Query,
    pub accept: Accept,
    warnings: Mutex<Vec<String>>,
}

impl Call {
    pub fn new(head: Parts) -> Self {
        let accept = Accept::parse(head.headers.get_all(ACCEPT).iter().filter_map(|value| value.to_str().ok()));
        Self { query: Query::parse(head.uri.query().unwrap_or_default()), accept, head, warnings: Mutex::default() }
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

    /// The body's media type, in lower case and without its parameters.
    pub fn media_type(&self) -> String {
        self.header(CONTENT_TYPE).split(';').next().unwrap_or_default().trim().to_ascii_lowercase()
    }
}
