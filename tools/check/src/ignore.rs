//! What is never looked at: the user's `--ignore`, and the kinds that change all the time.

use std::str::FromStr;

use muster_model::names::fits;

use crate::fields::ObjectId;

/// `KIND[/NAME][:FIELD]`, where `*` stands for any characters.
#[derive(Clone, Debug)]
pub struct Ignore {
    /// In lower case.
    kind: String,
    name: String,
    /// It covers all that lies below it.
    field: Option<String>,
}

impl FromStr for Ignore {
    type Err = &'static str;

    fn from_str(text: &str) -> Result<Self, Self::Err> {
        let (object, field) = text.split_once(':').map_or((text, None), |(object, field)| (object, Some(field)));
        let (kind, name) = object.split_once('/').unwrap_or((object, "*"));
        let is_kind = !kind.is_empty() && kind.chars().all(|c| c.is_ascii_alphanumeric() || c == '*');
        if !is_kind || name.is_empty() || field == Some("") {
            return Err(
                "expected KIND[/NAME][:FIELD], such as Website:status.lastSeen, ConfigMap/cache-* or '*:status'",
            );
        }
        let field = field.map(|field| field.trim_start_matches('.').into());
        Ok(Self { kind: kind.to_lowercase(), name: name.into(), field })
    }
}

impl Ignore {
    fn is_about(&self, object: &ObjectId) -> bool {
        fits(&self.kind, &object.kind.to_lowercase()) && fits(&self.name, &object.name)
    }

    fn covers(&self, field: &str) -> bool {
        let Some(pattern) = &self.field else { return true };
        ["", ".*", "[*", " (*"].iter().any(|below| fits(&format!("{pattern}{below}"), field))
    }
}

/// Whether a resource is Leases or Events, which a correct operator may write for ever.
pub fn is_chatter(resource: &str) -> bool {
    matches!(resource, "leases.coordination.k8s.io" | "events" | "events.events.k8s.io")
}

pub fn ignores_object(rules: &[Ignore], object: &ObjectId) -> bool {
    let always =
        [("coordination.k8s.io", "Lease"), ("", "Event"), ("events.k8s.io", "Event"), ("muster.sim", "FaultRule")];
    always.iter().any(|(group, kind)| object.is(group, kind))
        || rules.iter().any(|rule| rule.field.is_none() && rule.is_about(object))
}

pub fn ignores_field(rules: &[Ignore], object: &ObjectId, field: &str) -> bool {
    rules.iter().any(|rule| rule.is_about(object) && rule.covers(field))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_field_covers_what_lies_below_it_and_no_neighbour() {
        let site = ObjectId { kind: "Website".into(), group: "a.b".into(), namespace: "n".into(), name: "blog".into() };
        for (rule, field, expected) in [
            ("website:status.seen", "status.seen", true),
            ("Website/b*:status", "status.conditions[Ready].reason", true),
            ("*:status.conditions[*].reason", "status.conditions[Ready].reason", true),
            ("Website:metadata.annotations[a.b/c:d]", "metadata.annotations[a.b/c:d]", true),
            ("Website:status.seen", "status.seenBy", false),
            ("Website/shop", "status", false),
        ] {
            assert_eq!(ignores_field(&[rule.parse().unwrap()], &site, field), expected, "{rule} {field}");
        }
    }

    #[test]
    fn a_field_without_a_kind_is_refused() {
        for text in ["status.seen", "", "Website:", "Website/"] {
            assert!(text.parse::<Ignore>().is_err(), "{text}");
        }
    }
}
