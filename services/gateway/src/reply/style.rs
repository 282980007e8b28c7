//! Rewrites a JSON reply as its client asks: indented, as YAML or as protobuf.

use bytes::Bytes;
use http::{
    HeaderValue,
    header::{CONTENT_TYPE, USER_AGENT},
};
use http_body_util::{BodyExt, Limited};
use muster_model::{Reason, Status};

use super::{JSON, Reply, failure, protobuf, whole};
use crate::request::Call;

/// YAML is written from the parsed reply, which takes many times its size in memory.
const MAX_YAML_SOURCE_BYTES: usize = 8 << 20;

/// Marks a watch, whose JSON must keep to one event a line.
#[derive(Clone, Copy)]
pub struct Verbatim;

pub async fn apply(call: &Call, reply: Reply) -> Reply {
    let is_json = reply.headers().get(CONTENT_TYPE).is_some_and(|content_type| content_type == JSON);
    if call.accept.needs_protobuf() {
        protobuf::if_needed(&call.accept, reply).await
    } else if !is_json || reply.extensions().get::<Verbatim>().is_some() {
        reply
    } else if call.accept.wants_yaml() {
        as_yaml(reply).await.unwrap_or_else(|status| failure(&status))
    } else if wants_indenting(call) {
        let mut indenter = Indenter::default();
        reply.map(|body| body.map_frame(move |frame| frame.map_data(|json| indenter.feed(&json))).boxed_unsync())
    } else {
        reply
    }
}

fn wants_indenting(call: &Call) -> bool {
    let is_person = || ["curl", "Wget", "Mozilla"].iter().any(|agent| call.header(USER_AGENT).starts_with(agent));
    call.accept.wants_pretty() || call.query.flag("pretty").unwrap_or_else(is_person)
}

async fn as_yaml(reply: Reply) -> Result<Reply, Status> {
    let (mut head, body) = reply.into_parts();
    let json = Limited::new(body, MAX_YAML_SOURCE_BYTES).collect().await.map_err(|error| {
        let message =
            format!("a reply in YAML is limited to {MAX_YAML_SOURCE_BYTES} bytes; ask for JSON, or for pages");
        error.downcast().map_or_else(|_| Status::new(Reason::NotAcceptable, message), |status| *status)
    })?;
    let value = serde_json::from_slice(&json.to_bytes()).map_err(Status::internal)?;
    head.headers.insert(CONTENT_TYPE, HeaderValue::from_static("application/yaml"));
    Ok(Reply::from_parts(head, whole(muster_manifest::to_yaml(&value))))
}

/// Indents compact JSON that comes in pieces, and keeps the order of its fields.
#[derive(Default)]
struct Indenter {
    depth: usize,
    in_string: bool,
    escaped: bool,
    just_opened: bool,
}

impl Indenter {
    fn feed(&mut self, json: &[u8]) -> Bytes {
        let mut out = Vec::with_capacity(json.len() * 2);
        for &byte in json {
            if self.in_string {
                self.in_string = self.escaped || byte != b'"';
                self.escaped = !self.escaped && byte == b'\\';
                out.push(byte);
                continue;
            }
            let closes = matches!(byte, b'}' | b']');
            self.depth = self.depth.saturating_sub(closes.into());
            if closes != self.just_opened {
                self.new_line(&mut out);
            }
            out.push(byte);
            self.just_opened = matches!(byte, b'{' | b'[');
            self.depth += usize::from(self.just_opened);
            match byte {
                b'"' => self.in_string = true,
                b':' => out.push(b' '),
                b',' => self.new_line(&mut out),
                _ => {}
            }
        }
        out.into()
    }

    fn new_line(&self, out: &mut Vec<u8>) {
        out.push(b'\n');
        out.resize(out.len() + 2 * self.depth, b' ');
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn indenting_does_not_depend_on_where_the_pieces_break() {
        let value = serde_json::json!({"a": [], "b": {"c": [1, {}, "x\\\",:{\\"], "d": null}});
        for size in 1..8 {
            let mut indenter = Indenter::default();
            let indented: Vec<u8> =
                value.to_string().as_bytes().chunks(size).flat_map(|it| indenter.feed(it)).collect();
            assert_eq!(String::from_utf8(indented).unwrap(), format!("{value:#}"));
        }
    }
}
