//! The servers behind the webhooks that users register. In a storm they are slow, refuse and fail.

use std::time::Duration;

use base64::{Engine, prelude::BASE64_STANDARD};
use fastrand::Rng;
use muster_apiserver::{Answer, Callout, Ticket};
use muster_model::Time;
use serde_json::{Value, json};

use crate::user::one_of;

pub struct Webhooks {
    rng: Rng,
    /// From now on every call is allowed at once.
    pub is_calm: bool,
    /// The answers that are on their way, with the times when they arrive.
    coming: Vec<(Time, Ticket, Answer)>,
}

impl Webhooks {
    pub fn new(rng: Rng, is_calm: bool) -> Self {
        Self { rng, is_calm, coming: Vec::new() }
    }

    pub fn call(&mut self, ticket: Ticket, callout: Callout, now: Time) {
        let delay = if self.is_calm { 0 } else { one_of(&mut self.rng, &[0, 0, 0, 20, 500, 5000]) };
        let answer = match callout {
            Callout::Webhook(call) => self.review(&serde_json::from_slice(&call.body).unwrap_or_default(), &call.name),
            other => other.answer_offline(),
        };
        self.coming.push((now + Duration::from_millis(delay), ticket, answer));
    }

    pub fn take_arrived(&mut self, now: Time) -> Vec<(Ticket, Answer)> {
        self.coming.extract_if(.., |(time, ..)| *time <= now).map(|(_, ticket, answer)| (ticket, answer)).collect()
    }

    pub fn next_arrival(&self) -> Option<Time> {
        self.coming.iter().map(|(time, ..)| *time).min()
    }

    fn review(&mut self, review: &Value, webhook: &str) -> Answer {
        let request = &review["request"];
        let mut response = json!({"uid": request["uid"], "allowed": true});
        match if self.is_calm { u32::MAX } else { self.rng.u32(..30) } {
            0 => return Answer::Failed("connection refused".into()),
            1 => response["uid"] = "another request's".into(),
            2 => response["allowed"] = false.into(),
            _ => {}
        }
        if webhook.starts_with("mutating") && request["operation"] == "CREATE" && request["kind"]["kind"] == "Pod" {
            let patch = json!([{"op": "add", "path": "/spec/containers/0/workingDir", "value": "/injected"}]);
            response["patchType"] = "JSONPatch".into();
            response["patch"] = BASE64_STANDARD.encode(patch.to_string()).into();
        }
        Answer::Replied(
            json!({"apiVersion": review["apiVersion"], "kind": review["kind"], "response": response})
                .to_string()
                .into(),
        )
    }
}
