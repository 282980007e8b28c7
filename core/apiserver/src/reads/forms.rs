//! The forms in which a read can give an object.

use std::{sync::Arc, vec};

use bytes::Bytes;
use muster_model::{Status, Time};
use muster_proto::{Column, Encoding, Form, to_struct};
use serde_json::Value;

use super::FRAME_BYTES;
use crate::{
    Attributes,
    object::{Object, metadata_range, parse_stored},
    registry::{Resource, SCALE_COLUMNS, scale_cells},
};

/// An object's text, as the two fields of a reply.
pub fn carry(json: Bytes, encoding: Encoding) -> Result<(Option<prost_types::Struct>, Bytes), Status> {
    Ok(match encoding {
        Encoding::Struct => (Some(to_struct(parse_stored(&json)?)), Bytes::new()),
        Encoding::Bytes => (None, json),
        Encoding::None => (None, Bytes::new()),
    })
}

/// How much of objects' text suits one message. A Struct is about twice the size of its text.
pub fn room(encoding: Encoding) -> usize {
    if encoding == Encoding::Struct { FRAME_BYTES / 2 } else { FRAME_BYTES }
}

/// Takes as many objects as suit one message, and at least one.
pub fn one_message(objects: &mut vec::IntoIter<Arc<Object>>, encoding: Encoding) -> Vec<Arc<Object>> {
    let mut bytes = 0;
    let fitting = objects.as_slice().iter().take_while(|object| {
        bytes += object.json.len();
        bytes <= room(encoding)
    });
    let count = fitting.count().max(1);
    objects.take(count).collect()
}

pub fn render(resource: &Resource, object: &Object, form: Form, now: Time) -> Result<Bytes, Status> {
    let is_row = !matches!(form, Form::Object | Form::Metadata);
    let cells = if is_row { resource.rules().cells(&resource.read(object)?, now) } else { Vec::new() };
    Ok(shape(resource.present(object)?, form, || cells))
}

pub fn render_scale(scale: &Value, form: Form) -> (Bytes, Vec<Column>) {
    (shape(scale.to_string().into(), form, || scale_cells(scale)), describe(SCALE_COLUMNS, form))
}

/// The reply to a write, from the text of the object or the Scale that it gives.
pub fn render_written(attributes: &Attributes, json: Bytes) -> Result<(Bytes, Vec<Column>), Status> {
    let Attributes { resource, form, now, .. } = attributes;
    if *form == Form::Object || json.is_empty() {
        return Ok((json, Vec::new()));
    }
    let written = parse_stored(&json)?;
    if written["kind"] == "Status" && written["apiVersion"] == "v1" {
        return Ok((json, Vec::new()));
    }
    if attributes.scale_paths().is_some() {
        return Ok(render_scale(&written, *form));
    }
    // The metadata is found in canonical text, which the last state of a removed object is not.
    let canonical = resource.encode_served(&written);
    let cells = || resource.rules().cells(&resource.to_stored(written), *now);
    Ok((shape(canonical, *form, cells), columns(resource, *form)))
}

pub fn columns(resource: &Resource, form: Form) -> Vec<Column> {
    let mut columns = describe(resource.rules().columns(), form);
    let printed = resource.printer_columns().iter().map(|column| Column {
        name: column.name.clone(),
        r#type: column.kind.clone(),
        format: column.format.clone(),
        description: column.description.clone(),
        priority: column.priority,
    });
    if !columns.is_empty() {
        columns.extend(printed);
    }
    columns
}

fn shape(json: Bytes, form: Form, cells: impl FnOnce() -> Vec<Value>) -> Bytes {
    let metadata = || {
        let head = br#"{"kind":"PartialObjectMetadata","apiVersion":"meta.k8s.io/v1","metadata":"#;
        [head, &json[metadata_range(&json)], b"}"].concat()
    };
    let row = |object: &[u8]| {
        [br#"{"cells":"#, Value::from(cells()).to_string().as_bytes(), br#","object":"#, object, b"}"].concat()
    };
    match form {
        Form::Object => json,
        Form::Metadata => metadata().into(),
        Form::Row => row(&metadata()).into(),
        Form::RowWithObject => row(&json).into(),
        Form::RowOnly => row(b"null").into(),
    }
}

fn describe(columns: &[muster_kinds::Column], form: Form) -> Vec<Column> {
    let describe = |column: &muster_kinds::Column| Column {
        name: column.name.into(),
        r#type: column.kind.into(),
        format: column.format.into(),
        description: column.description.into(),
        priority: column.wide.into(),
    };
    if matches!(form, Form::Object | Form::Metadata) { Vec::new() } else { columns.iter().map(describe).collect() }
}
