//! The JSON around the store's objects: lists, tables and watch events. The objects are copied, never parsed.

use std::io::Write;

use muster_model::{Revision, Status, quote, schema::table};
use muster_proto::{Column, Form, Item, ListResponse};
use serde_json::{Value, json};

use crate::{
    reply::escape,
    request::{Call, View},
};

pub const META_VERSION: &str = "meta.k8s.io/v1";

/// What to ask of the store for a view.
pub fn form(view: View, call: &Call) -> Result<Form, Status> {
    match (view, call.query.text("includeObject")) {
        (View::Plain | View::AggregatedDiscovery, _) => Ok(Form::Object),
        (View::Metadata | View::MetadataList, _) => Ok(Form::Metadata),
        (View::Table { .. }, "" | "Metadata") => Ok(Form::Row),
        (View::Table { .. }, "Object") => Ok(Form::RowWithObject),
        (View::Table { .. }, "None") => Ok(Form::RowOnly),
        (View::Table { .. }, other) => Err(Status::bad_request(format!(
            "Unable to convert to Table as requested: includeObject: Invalid value: {}: \
             must be 'Metadata', 'Object', 'None', or empty",
            quote(other)
        ))),
    }
}

/// Writes a list whose items come in several parts.
pub struct ListWriter {
    /// Items of built-in kinds lose this opening, since the list already says what they are.
    type_meta: Option<Vec<u8>>,
    is_first: bool,
}

impl ListWriter {
    pub const END: &[u8] = b"]}\n";

    /// Writes all that comes before the first item.
    pub fn begin(view: View, list_kind: &str, list: &ListResponse, out: &mut Vec<u8>) -> Self {
        let is_built_in = table().kind(&list.api_version, &list.kind).is_some();
        match view {
            View::Table { api_version } => open("Table", api_version, out),
            View::MetadataList => open("PartialObjectMetadataList", META_VERSION, out),
            _ => open(list_kind, &list.api_version, out),
        }
        let _ = write!(out, r#""metadata":{{"resourceVersion":"{}""#, list.revision);
        if !list.r#continue.is_empty() || (view == View::Plain && !is_built_in) {
            let _ = write!(out, r#","continue":{}"#, json!(list.r#continue));
        }
        if let Some(count) = list.remaining_item_count.filter(|&count| count > 0) {
            let _ = write!(out, r#","remainingItemCount":{count}"#);
        }
        let _ = match view {
            View::Table { .. } => write!(out, r#"}},"columnDefinitions":{},"rows":["#, definitions(&list.columns)),
            _ => write!(out, r#"}},"items":["#),
        };

        let mut type_meta = Vec::new();
        open(&list.kind, &list.api_version, &mut type_meta);
        Self { type_meta: (view == View::Plain && is_built_in).then_some(type_meta), is_first: true }
    }

    pub fn items(&mut self, items: &[Item], out: &mut Vec<u8>) {
        out.reserve(items.iter().map(|item| item.json.len() + 1).sum::<usize>() + Self::END.len());
        for item in items {
            if !std::mem::take(&mut self.is_first) {
                out.push(b',');
            }
            match self.type_meta.as_ref().and_then(|type_meta| item.json.strip_prefix(type_meta.as_slice())) {
                Some(rest) => {
                    out.push(b'{');
                    out.extend_from_slice(rest);
                }
                None => out.extend_from_slice(&item.json),
            }
        }
    }
}

pub fn whole_list(view: View, list_kind: &str, list: &ListResponse) -> Vec<u8> {
    let mut out = Vec::new();
    ListWriter::begin(view, list_kind, list, &mut out).items(&list.items, &mut out);
    out.extend_from_slice(ListWriter::END);
    escape::as_go_does(out)
}

/// A table of one row. A watch gives the columns only with its first event.
pub fn one_row(api_version: &str, revision: Revision, columns: Option<&[Column]>, row: &[u8], out: &mut Vec<u8>) {
    open("Table", api_version, out);
    let columns = columns.map_or(Value::Null, definitions);
    let _ = write!(out, r#""metadata":{{"resourceVersion":"{revision}"}},"columnDefinitions":{columns},"rows":["#);
    out.extend_from_slice(row);
    out.extend_from_slice(b"]}");
}

/// One line of a watch. `object` writes the event's object.
pub fn event(kind: &str, out: &mut Vec<u8>, object: impl FnOnce(&mut Vec<u8>)) {
    let _ = write!(out, r#"{{"type":"{kind}","object":"#);
    object(out);
    out.extend_from_slice(b"}\n");
}

/// An object of which only the metadata is given.
pub fn bare_object(kind: &str, api_version: &str, metadata: &str, out: &mut Vec<u8>) {
    open(kind, api_version, out);
    let _ = write!(out, r#""metadata":{metadata}}}"#);
}

fn open(kind: &str, api_version: &str, out: &mut Vec<u8>) {
    let _ = write!(out, r#"{{"kind":{},"apiVersion":{},"#, json!(kind), json!(api_version));
}

fn definitions(columns: &[Column]) -> Value {
    let definition = |Column { name, r#type, format, description, priority }: &Column| json!({"name": name, "type": r#type, "format": format, "description": description, "priority": priority});
    columns.iter().map(definition).collect()
}

#[cfg(test)]
mod tests {
    use super::*;

    fn listed(api_version: &str, kind: &str) -> String {
        let json = format!(r#"{{"kind":"{kind}","apiVersion":"{api_version}","a":1}}"#);
        let items = vec![Item { json: json.into(), ..Item::default() }; 2];
        let api_version = api_version.into();
        let kind = kind.into();
        let list = ListResponse { items, revision: 7, api_version, kind, ..ListResponse::default() };
        String::from_utf8(whole_list(View::Plain, &format!("{}List", list.kind), &list)).unwrap()
    }

    #[test]
    fn only_the_items_of_built_in_kinds_lose_their_kind() {
        let pods =
            r#"{"kind":"PodList","apiVersion":"v1","metadata":{"resourceVersion":"7"},"items":[{"a":1},{"a":1}]}"#;
        assert_eq!(listed("v1", "Pod").trim_end(), pods);
        let sites: Value = serde_json::from_str(&listed("example.com/v1", "Site")).unwrap();
        assert_eq!(sites["items"][1], json!({"kind": "Site", "apiVersion": "example.com/v1", "a": 1}));
        assert_eq!(sites["metadata"], json!({"resourceVersion": "7", "continue": ""}));
    }
}
