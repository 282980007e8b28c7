//! Query parameters, read as Kubernetes reads them.

use std::{num::IntErrorKind, time::Duration};

use muster_model::{Status, quote, time::parse_duration};

pub struct Query(Vec<(String, String)>);

impl Query {
    pub fn parse(text: &str) -> Self {
        Self(form_urlencoded::parse(text.as_bytes()).into_owned().collect())
    }

    pub fn all(&self, name: &str) -> impl Iterator<Item = &str> {
        self.0.iter().filter(move |(key, _)| key == name).map(|(_, value)| value.as_str())
    }

    pub fn get(&self, name: &str) -> Option<&str> {
        self.all(name).next()
    }

    /// Empty if the parameter is missing.
    pub fn text(&self, name: &str) -> &str {
        self.get(name).unwrap_or_default()
    }

    /// Any value but `0` and `false` is true, even an empty one.
    pub fn flag(&self, name: &str) -> Option<bool> {
        self.get(name).map(|value| value != "0" && !value.eq_ignore_ascii_case("false"))
    }

    pub fn is_on(&self, name: &str) -> bool {
        self.flag(name) == Some(true)
    }

    pub fn integer(&self, name: &str) -> Result<Option<i64>, Status> {
        let Some(text) = self.get(name) else { return Ok(None) };
        text.parse::<i64>().map(Some).map_err(|error| {
            let is_too_large = matches!(error.kind(), IntErrorKind::PosOverflow | IntErrorKind::NegOverflow);
            let why = if is_too_large { "value out of range" } else { "invalid syntax" };
            Status::bad_request(format!("strconv.ParseInt: parsing {}: {why}", quote(text)))
        })
    }

    /// How long the client will wait for the reply to begin.
    pub fn timeout(&self) -> Result<Option<Duration>, Status> {
        let text = self.text("timeout");
        match parse_duration(text) {
            None if !text.is_empty() => Err(Status::bad_request(format!(
                "invalid timeout specified in the request URL - time: invalid duration {}",
                quote(text)
            ))),
            wait => Ok(wait.filter(|wait| !wait.is_zero())),
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_zero_and_false_turn_a_flag_off() {
        let query = Query::parse("a&b=0&c=FALSE&d=no&d=false");
        assert_eq!(["a", "b", "c", "d"].map(|name| query.is_on(name)), [true, false, false, true]);
        assert_eq!(query.flag("e"), None);
    }

    #[test]
    fn numbers_and_durations_are_checked() {
        let query = Query::parse("n=-3&big=99999999999999999999&timeout=1m30s");
        assert_eq!(query.integer("n"), Ok(Some(-3)));
        assert!(query.integer("big").unwrap_err().message.ends_with("value out of range"));
        assert_eq!(query.timeout(), Ok(Some(Duration::from_secs(90))));
        assert_eq!(Query::parse("timeout=soon").timeout().unwrap_err().code, 400);
    }
}
