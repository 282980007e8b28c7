//! What views need of an Event, read once for each change.

use muster_explain::{Object, Target};
use muster_model::{Json, Revision, Time, Uid};
use serde::Serialize;

#[derive(Serialize)]
#[serde(rename_all = "camelCase")]
pub struct EventRow {
    uid: Uid,
    /// What the Event is about.
    pub object: Target,
    #[serde(skip)]
    pub object_uid: Uid,
    #[serde(skip)]
    pub revision: Revision,
    is_warning: bool,
    reason: String,
    message: String,
    count: i64,
    time: Time,
}

impl EventRow {
    pub fn of(event: &Object) -> Self {
        let value = event.value();
        let about = &value["involvedObject"];
        let times = [&value["series"]["lastObservedTime"], &value["lastTimestamp"], &value["eventTime"]];
        Self {
            uid: event.meta.uid.clone(),
            object: target(
                about["apiVersion"].str(),
                about["kind"].str(),
                about["namespace"].str(),
                about["name"].str(),
            ),
            object_uid: about["uid"].str().into(),
            revision: event.meta.revision,
            is_warning: value["type"] == "Warning",
            reason: shortened(value["reason"].str()),
            message: shortened(value["message"].str()),
            count: value["count"].int().max(value["series"]["count"].int()),
            time: times.iter().find_map(|time| time.str().parse().ok()).unwrap_or(event.meta.creation_timestamp),
        }
    }
}

pub fn target(api_version: &str, kind: &str, namespace: &str, name: &str) -> Target {
    let group = api_version.split_once('/').map_or("", |(group, _)| group);
    Target::new(kind, namespace, name).in_group(group)
}

/// An annotation can hold 256 KiB, which nobody reads in a side panel.
pub fn shortened(text: &str) -> String {
    const MAX_BYTES: usize = 2000;
    if text.len() <= MAX_BYTES {
        text.to_owned()
    } else {
        format!("{}…", &text[..text.floor_char_boundary(MAX_BYTES)])
    }
}
