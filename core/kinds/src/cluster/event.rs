//! Events, in their core form and as `events.k8s.io` serves them.

use muster_model::{Json, Name, Time, names};
use serde_json::{Value, json};

use crate::{
    Column, Conversion,
    check::Field,
    kind::{Kind, text_at},
    syntax,
    table::{NAME, or, since},
};

pub static EVENT: Kind = Kind {
    name: syntax::path_segment,
    strict_finalizers: false,
    validate: |event, _| validate(event, "reportingComponent"),
    creates_on_update: true,
    selectable_fields: &[
        "involvedObject.kind",
        "involvedObject.namespace",
        "involvedObject.name",
        "involvedObject.uid",
        "involvedObject.apiVersion",
        "involvedObject.resourceVersion",
        "involvedObject.fieldPath",
        "reason",
        "reportingComponent",
        "source",
        "type",
    ],
    selectable_value,
    columns: &[
        Column::text("Last Seen", "How long ago it last happened."),
        Column::text("Type", "Normal or Warning."),
        Column::text("Reason", "What happened, in a word."),
        Column::text("Object", "What it happened to."),
        Column::text("Subobject", "The part of the object that it concerns.").wide(),
        Column::text("Source", "Who reported it.").wide(),
        Column::text("Message", "What happened, for people."),
        Column::text("First Seen", "How long ago it first happened.").wide(),
        Column::text("Count", "How often it happened.").wide(),
        NAME.wide(),
    ],
    cells,
    ..Kind::PLAIN
};

/// The stricter rules for an Event that comes through `events.k8s.io`. They too work on the stored form.
pub static NEW_EVENT: Kind = Kind {
    name: names::dns_subdomain,
    strict_finalizers: true,
    checks_prefix_on_update: false,
    validate: validate_new_style,
    // In the order of the core form's, since both forms share the store's index.
    selectable_fields: &[
        "regarding.kind",
        "regarding.namespace",
        "regarding.name",
        "regarding.uid",
        "regarding.apiVersion",
        "regarding.resourceVersion",
        "regarding.fieldPath",
        "reason",
        "reportingController",
        "source",
        "type",
    ],
    selectable_value: |event, field| {
        let renamed =
            RENAMED.iter().find_map(|(served, stored)| Some(format!("{stored}{}", field.strip_prefix(served)?)));
        selectable_value(event, renamed.as_deref().unwrap_or(field))
    },
    ..EVENT
};

/// The fields that the two forms name differently: served, then stored.
const RENAMED: [(&str, &str); 7] = [
    ("regarding", "involvedObject"),
    ("note", "message"),
    ("reportingController", "reportingComponent"),
    ("deprecatedSource", "source"),
    ("deprecatedFirstTimestamp", "firstTimestamp"),
    ("deprecatedLastTimestamp", "lastTimestamp"),
    ("deprecatedCount", "count"),
];

pub static CONVERSION: Conversion = Conversion { stored_as: ("", "v1"), to_stored, from_stored };

fn to_stored(mut event: Value) -> Value {
    RENAMED.iter().for_each(|(served, stored)| rename(&mut event, served, stored));
    event.set_default("reportingComponent", "");
    event.set_default("reportingInstance", "");
    if let Some(series) = event.get_mut("series").filter(|series| series["count"] == 0) {
        series.unset("count");
    }
    event.set("apiVersion", "v1");
    event
}

fn from_stored(mut event: Value) -> Value {
    event.fields_mut().retain(|_, value| value != "");
    RENAMED.iter().for_each(|(served, stored)| rename(&mut event, stored, served));
    crate::fill::fill(&mut event, "series.count", 0);
    event.set("apiVersion", "events.k8s.io/v1");
    event
}

fn rename(event: &mut Value, from: &str, to: &str) {
    let fields = event.fields_mut();
    if let Some(value) = fields.remove(from) {
        fields.insert(to.to_owned(), value);
    }
}

/// `controller` is what the request's version calls `reportingComponent`.
fn validate(event: Field, controller: &str) {
    let namespace = event["metadata"]["namespace"].str();
    let involved = event.at("involvedObject.namespace");
    let is_new_style = event["eventTime"].is_set();
    let is_misplaced = match involved.str() {
        "" => !(matches!(namespace, "" | "default") || is_new_style && namespace == "kube-system"),
        other => !is_new_style && other != namespace,
    };
    if is_misplaced {
        involved.invalid("does not match event.namespace");
    }
    if !is_new_style {
        return;
    }
    let controller = event.at(controller).holding(&event["reportingComponent"]);
    controller.need();
    controller.syntax(names::qualified_name);
    for (name, most) in [("reportingInstance", 128), ("action", 128), ("reason", 128), ("message", 1024)] {
        let field = event.at(name);
        if (name == "message" || field.need()) && field.str().len() > most {
            field.invalid_as("", &format!("can have at most {most} characters"));
        }
    }
}

fn validate_new_style(event: Field, old: Option<&Value>) {
    validate(event, "reportingController");
    if let Some(series) = event.some("series") {
        if series["count"].int() < 2 {
            series.at("count").invalid_as("", "should be at least 2");
        }
        series.at("lastObservedTime").need();
    }
    let retired = ["firstTimestamp", "lastTimestamp", "count", "source"];
    if let Some(old) = old {
        event.immutable_fields(&["involvedObject", "reason", "message"], old);
        event.immutable_fields(&retired, old);
        event.immutable_fields(&["type", "eventTime", "action", "related"], old);
        event.at("reportingController").holding(&event["reportingComponent"]).immutable(&old["reportingComponent"]);
        return event.immutable_fields(&["reportingInstance"], old);
    }
    event.at("eventTime").need();
    if !matches!(event["type"].str(), "Normal" | "Warning") {
        event.at("type").invalid_as("", &format!("has invalid value: {}", event["type"].str()));
    }
    for field in retired.iter().filter_map(|name| event.some(name)).filter(|field| **field != json!({})) {
        field.invalid_as("", "needs to be unset");
    }
}

fn component(event: &Value) -> &str {
    or(event["source"]["component"].str(), event["reportingComponent"].str())
}

fn selectable_value(event: &Value, field: &str) -> Name {
    if field == "source" { component(event).into() } else { text_at(event, field) }
}

fn cells(event: &Value, now: Time) -> Vec<Value> {
    let first_of = |times: &[&Value]| since(times.iter().find(|time| time.is_set()).unwrap_or(&&Value::Null), now);
    let series = &event["series"];
    let involved = &event["involvedObject"];
    let first = &event["firstTimestamp"];
    let happened = &event["eventTime"];
    let mut object = involved["kind"].str().to_lowercase();
    if let Some(name) = involved["name"].as_str() {
        object.extend(["/", name]);
    }
    let source = match or(event["source"]["host"].str(), event["reportingInstance"].str()) {
        "" => component(event).to_owned(),
        instance => format!("{}, {instance}", component(event)),
    };
    vec![
        first_of(&[&series["lastObservedTime"], &event["lastTimestamp"], first, happened]).into(),
        event["type"].str().into(),
        event["reason"].str().into(),
        object.into(),
        involved["fieldPath"].str().into(),
        source.into(),
        event["message"].str().trim().into(),
        first_of(&[first, happened]).into(),
        if series.is_set() { series["count"].int() } else { event["count"].as_i64().unwrap_or(1) }.into(),
        event["metadata"]["name"].str().into(),
    ]
}
