//! Reads manifests as people save them, and works out what applying them means.
//!
//! [`read`] gives files, [`parse`] their objects, [`prepare`] the objects to apply in their order, and
//! [`Prepared::change`] the write for each. Text must mean here what it means to kubectl.
//!
//! Nothing here talks to a cluster. All that is wrong goes into one [`Report`], with its file and line, so that a user
//! can mend everything in one go.

mod check;
mod documents;
mod dump;
mod files;
mod kinds;
mod manifest;
mod prepare;
mod report;
mod text;
mod three_way;
mod yaml;

pub use files::{File, MAX_FILE_BYTES, read};
pub use kinds::Kind;
pub use manifest::{HOOK_ANNOTATIONS, Manifest, parse, parse_with_hooks};
use muster_model::{quote, schema};
pub use prepare::{Change, Placement, Prepared, prepare};
pub use report::{ObjectFault, Report, suggestion};
use serde_json::Value;
pub use yaml::{MAX_ALIAS_BYTES, to_yaml};

/// Text that is not YAML or JSON, or is past a limit.
#[derive(Clone, Debug, PartialEq, thiserror::Error)]
#[error("line {line}: {message}")]
pub struct Error {
    pub line: usize,
    pub message: String,
}

impl Error {
    fn new(line: usize, message: impl Into<String>) -> Self {
        Self { line, message: message.into() }
    }
}

/// The first document of some YAML or JSON, as kubectl and the API server read it; `null` if there is none.
pub fn yaml_to_json(bytes: &[u8]) -> Result<Value, Error> {
    yaml_to_json_with_repeats(bytes).map(|(value, _)| value)
}

/// The same, with a complaint about each key that YAML text gives twice.
pub fn yaml_to_json_with_repeats(bytes: &[u8]) -> Result<(Value, Vec<Error>), Error> {
    let text = text::decode(bytes)?;
    if text.trim_start().starts_with('{')
        && schema::check_values(text.as_bytes()).is_ok()
        && let Ok(parsed) = schema::parse(text.as_bytes())
    {
        return Ok((parsed.value, Vec::new()));
    }
    let text = yaml::adapt(&text, 1)?;
    let mut composer = yaml::Composer::new(&text, 1);
    composer.nodes_left = 2 * schema::MAX_VALUES;
    let value = composer.next_document()?.map(|node| node.to_value()).unwrap_or_default();
    let complaint = |it: &yaml::Repeated| Error::new(it.line, format!("key {} already set in map", quote(&it.key)));
    Ok((value, composer.repeated.iter().map(complaint).collect()))
}
