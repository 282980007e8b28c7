//! What happened, in order.

use std::{
    collections::{BTreeMap, BTreeSet},
    time::Duration,
};

use muster_model::{Name, Uid};

use crate::{Id, Moment, tally::Counts};

#[derive(Default)]
pub struct Timeline {
    pub moments: Vec<Moment>,
    warned: BTreeSet<(Uid, Name)>,
    shown: BTreeMap<Id, Counts>,
}

impl Timeline {
    pub fn add(&mut self, at: Duration, object: &Id, text: impl Into<String>) {
        self.moments.push(Moment { at, object: object.clone(), text: text.into() });
    }

    /// The steps that one object takes within an instant make one line.
    pub fn resized(&mut self, at: Duration, object: &Id, before: Option<i64>, size: i64, is_owned: bool) {
        const SCALED: &str = "scaled from ";
        let from = match before {
            None if !is_owned || object.kind == "Job" => return self.add(at, object, "created"),
            _ if before.unwrap_or(0) == size => return,
            _ => before.unwrap_or(0),
        };
        let mut recent = self.moments.iter_mut().rev().take(4).take_while(|moment| moment.at == at);
        match recent.find(|moment| moment.object == *object && moment.text.starts_with(SCALED)) {
            Some(Moment { text, .. }) => text.replace_range(text.rfind(' ').unwrap_or(0).., &format!(" {size}")),
            None => self.add(at, object, format!("{SCALED}{from} to {size}")),
        }
    }

    /// Only a workload's first warning for each reason is told.
    pub fn warn(&mut self, at: Duration, object: &Id, workload: Uid, reason: &str, message: &str) {
        if self.warned.insert((workload, reason.into())) {
            self.add(at, object, format!("{reason}: {message}"));
        }
    }

    pub fn counted(&mut self, at: Duration, workload: &Id, counts: Counts) {
        if self.shown.insert(workload.clone(), counts) != Some(counts) {
            let Counts { pods, ready, available } = counts;
            let young = if available < ready { format!(", {available} available") } else { String::new() };
            self.add(at, workload, format!("{ready} of {pods} Pods ready{young}"));
        }
    }
}
