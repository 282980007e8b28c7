//! Reads manifests as people save them.

mod text;
mod yaml;

use serde_json::Value;
pub use yaml::{MAX_ALIAS_BYTES, Node};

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
    let text = text::decode(bytes)?;
    if text.trim_start().starts_with('{')
        && let Ok(parsed) = muster_model::schema::parse(text.as_bytes())
    {
        return Ok(parsed.value);
    }
    Ok(yaml::compose(&text, 1, &mut 0)?.map(|node| node.to_value()).unwrap_or_default())
}
