//! The `Accept` header: which view of an object the client wants, and in which syntax.

use std::cmp::Reverse;

use http::{HeaderMap, header::ACCEPT};
use muster_model::{Reason, Status};

const MEDIA_TYPES: &str = "application/json, application/yaml, application/vnd.kubernetes.protobuf";
const STREAM_MEDIA_TYPES: &str = "application/json;stream=watch, application/vnd.kubernetes.protobuf;stream=watch";

/// What the `as`, `g` and `v` parameters of a media type ask for.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum View {
    Plain,
    Table { api_version: &'static str },
    Metadata,
    MetadataList,
    AggregatedDiscovery,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
enum Syntax {
    Json,
    PrettyJson,
    Yaml,
    Protobuf,
}

/// The offers that the gateway understands, best first.
pub struct Accept(Vec<(View, Syntax)>);

impl Accept {
    pub fn of(headers: &HeaderMap) -> Self {
        Self::parse(headers.get_all(ACCEPT).iter().filter_map(|value| value.to_str().ok()))
    }

    fn parse<'a>(headers: impl Iterator<Item = &'a str>) -> Self {
        let clauses: Vec<_> = headers.flat_map(|header| header.split(',')).filter(|it| !it.trim().is_empty()).collect();
        if clauses.is_empty() {
            return Self(vec![(View::Plain, Syntax::Json)]);
        }
        let mut offers: Vec<_> = clauses.into_iter().filter_map(offer).collect();
        offers.sort_by_key(|&(quality, _)| Reverse(quality));
        Self(offers.into_iter().map(|(_, offer)| offer).collect())
    }

    /// The best view that the client accepts and `is_possible` allows.
    pub fn choose(&self, is_possible: impl Fn(View) -> bool) -> Result<View, Status> {
        self.0
            .iter()
            .map(|&(view, _)| view)
            .find(|&view| view == View::Plain || is_possible(view))
            .ok_or_else(|| not_acceptable(MEDIA_TYPES))
    }

    /// A watch cannot be YAML.
    pub fn allow_stream(&self) -> Result<(), Status> {
        if self.0.iter().all(|(_, syntax)| *syntax == Syntax::Yaml) {
            return Err(not_acceptable(STREAM_MEDIA_TYPES));
        }
        Ok(())
    }

    /// A custom object has no protobuf form, though its metadata does.
    pub fn allow_custom_object(&self) -> Result<(), Status> {
        if self.0.iter().all(|offer| *offer == (View::Plain, Syntax::Protobuf)) {
            return Err(not_acceptable(MEDIA_TYPES));
        }
        Ok(())
    }

    pub fn wants_yaml(&self) -> bool {
        matches!(self.0.first(), Some((_, Syntax::Yaml)))
    }

    /// The store holds JSON, so a client that reads that too gets it, whichever it prefers.
    pub fn needs_protobuf(&self) -> bool {
        let reads_json = || self.0.iter().any(|(_, syntax)| matches!(syntax, Syntax::Json | Syntax::PrettyJson));
        matches!(self.0.first(), Some((_, Syntax::Protobuf))) && !reads_json()
    }

    pub fn wants_pretty(&self) -> bool {
        matches!(self.0.first(), Some((_, Syntax::PrettyJson)))
    }
}

fn not_acceptable(media_types: &str) -> Status {
    Status::new(Reason::NotAcceptable, format!("only the following media types are accepted: {media_types}"))
}

/// One media type, with its quality in thousandths.
fn offer(clause: &str) -> Option<(u32, (View, Syntax))> {
    let mut parts = clause.split(';').map(str::trim);
    let media_type = parts.next()?.to_ascii_lowercase();
    let parameter =
        |name| parts.clone().find_map(|part| part.split_once('=').filter(|pair| pair.0 == name)).map(|it| it.1);

    let syntax = match media_type.as_str() {
        "application/json" if parameter("pretty") == Some("1") => Syntax::PrettyJson,
        "application/json" | "application/*" | "*/*" => Syntax::Json,
        "application/yaml" => Syntax::Yaml,
        "application/vnd.kubernetes.protobuf" => Syntax::Protobuf,
        _ => return None,
    };
    let view = match (parameter("as"), parameter("g"), parameter("v")) {
        (None, ..) => View::Plain,
        (Some("Table"), Some("meta.k8s.io"), Some("v1")) => View::Table { api_version: "meta.k8s.io/v1" },
        (Some("Table"), Some("meta.k8s.io"), Some("v1beta1")) => View::Table { api_version: "meta.k8s.io/v1beta1" },
        (Some("PartialObjectMetadata"), Some("meta.k8s.io"), Some("v1")) => View::Metadata,
        (Some("PartialObjectMetadataList"), Some("meta.k8s.io"), Some("v1")) => View::MetadataList,
        (Some("APIGroupDiscoveryList"), Some("apidiscovery.k8s.io"), Some("v2")) => View::AggregatedDiscovery,
        _ => return None,
    };
    if syntax == Syntax::Protobuf && matches!(view, View::Table { .. }) {
        return None;
    }
    let quality: f32 = parameter("q").and_then(|quality| quality.parse().ok()).unwrap_or(1.0);
    Some(((quality * 1000.0) as u32, (view, syntax)))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_best_possible_offer_wins() {
        let table = "application/json;as=Table;v=v1;g=meta.k8s.io";
        let metadata = "application/vnd.kubernetes.protobuf; as=PartialObjectMetadata; g=meta.k8s.io; v=v1";
        for (header, expected) in [
            ("", Some(View::Plain)),
            ("text/html, */*;q=0.8", Some(View::Plain)),
            (&format!("{table},application/json"), Some(View::Plain)),
            (&format!("application/json;q=0.5,{metadata}"), Some(View::Metadata)),
            (table, None),
            ("text/html", None),
            ("application/json;as=Gadget;v=v1;g=meta.k8s.io", None),
        ] {
            let chosen = Accept::parse([header].into_iter()).choose(|view| view == View::Metadata);
            assert_eq!(chosen.ok(), expected, "{header}");
        }
    }
}
