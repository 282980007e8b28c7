//! Which objects a rule is about.

use muster_model::{Labels, Meta, Name, names::fits, selector::Selector};
use serde::Deserialize;

/// All parts must hold. One that is left out holds for everything.
#[derive(Debug, Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
pub(crate) struct Match {
    namespaces: Vec<Name>,
    images: Vec<Name>,
    label_selector: Selector,
    annotations: Labels,
    percent: Option<u64>,
    seed: i64,
}

impl Match {
    pub fn holds<'a>(&self, object: &Meta, mut images: impl Iterator<Item = &'a str>) -> bool {
        let any_fits = |patterns: &[Name], text: &str| patterns.iter().any(|pattern| fits(pattern, text));
        let is_annotated =
            |(key, pattern): (&Name, &Name)| object.annotations.get(key).is_some_and(|value| fits(pattern, value));
        (self.namespaces.is_empty() || any_fits(&self.namespaces, &object.namespace))
            && self.label_selector.matches(&object.labels)
            && self.annotations.iter().all(is_annotated)
            && (self.images.is_empty() || images.any(|image| any_fits(&self.images, image)))
            && self.percent.is_none_or(|percent| draw(self.seed, object) < percent)
    }
}

/// A number below 100 that depends only on the seed and the object's name. It must not change between releases.
pub(crate) fn draw(seed: i64, object: &Meta) -> u64 {
    // FNV-1a, then a round of mixing, because names differ only in their last few bytes.
    let bytes = seed.to_le_bytes().into_iter().chain(object.namespace.bytes()).chain([b'/']).chain(object.name.bytes());
    let hash =
        bytes.fold(0xcbf2_9ce4_8422_2325, |hash: u64, byte| (hash ^ u64::from(byte)).wrapping_mul(0x100_0000_01b3));
    ((hash ^ (hash >> 32)).wrapping_mul(0x9e37_79b9_7f4a_7c15) >> 32) % 100
}
