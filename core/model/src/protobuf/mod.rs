//! Turns `application/vnd.kubernetes.protobuf` bodies into JSON and back, as `schema/README.md` describes.

mod encoder;
#[cfg(test)]
mod tests;
mod transcode;
pub mod wire;

pub use encoder::{event_from_json, from_json};
use transcode::Transcoder;
use wire::Message;

use crate::{
    quote,
    schema::{MAX_DEPTH, table},
};

const MAGIC: &[u8] = b"k8s\0";

/// Two bytes of protobuf can stand for hundreds of JSON, so the output has a limit of its own.
/// It is what a request may have as JSON.
pub const MAX_JSON_BYTES: usize = 3 << 20;

#[derive(Debug, PartialEq, thiserror::Error)]
pub enum DecodeError {
    #[error("provided data does not appear to be a protobuf message, expected prefix [107 56 115 0]")]
    NoEnvelope,
    #[error("no kind {} is registered for version {}", quote(.kind), quote(.api_version))]
    UnknownKind { api_version: String, kind: String },
    #[error("proto: a record is cut short or has an illegal tag")]
    Malformed,
    #[error("proto: wrong wireType")]
    WrongWireType,
    #[error("proto: a value has no JSON form")]
    NotJson,
    #[error("the object is nested more than {MAX_DEPTH} levels deep")]
    TooDeep,
    #[error("the object is more than {MAX_JSON_BYTES} bytes as JSON")]
    TooLarge,
}

/// The JSON text that Kubernetes would give for the object in `body`. Unknown fields are skipped.
pub fn to_json(body: &[u8]) -> Result<Vec<u8>, DecodeError> {
    let envelope = Message::new(body.strip_prefix(MAGIC).ok_or(DecodeError::NoEnvelope)?)?;
    let type_meta = Message::new(envelope.bytes(1)?)?;
    let api_version = String::from_utf8_lossy(type_meta.bytes(1)?);
    let kind = String::from_utf8_lossy(type_meta.bytes(2)?);

    let listed = table().kind(if api_version.is_empty() { "v1" } else { &api_version }, &kind);
    let Some(of) = listed.or_else(|| table().kind("meta.k8s.io/v1", &kind)) else {
        return Err(DecodeError::UnknownKind { api_version: api_version.into(), kind: kind.into() });
    };
    Transcoder::run(of, Message::new(envelope.bytes(2)?)?, (&api_version, &kind))
}
