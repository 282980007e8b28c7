//! Ways to find cached objects without reading them all. Feed each one every [`Update`] of its cache.

use std::{collections::BTreeMap, hash::Hash, sync::Arc};

use muster_model::{Labels, Name, Uid, selector::Selector};
use rustc_hash::FxHashMap;

use crate::{Update, View};

/// Objects by any key, such as their owner or node. Within a key they are in order of name.
#[derive(Debug)]
pub struct Index<K, V>(FxHashMap<K, BTreeMap<(Name, Uid), Arc<V>>>);

impl<K, V> Default for Index<K, V> {
    fn default() -> Self {
        Self(FxHashMap::default())
    }
}

impl<K: Eq + Hash, V: View> Index<K, V> {
    /// `keys` gives the keys of one object: an `Option`, an array or a `Vec`.
    pub fn update<I: IntoIterator<Item = K>>(&mut self, update: &Update<V>, keys: impl Fn(&V) -> I) {
        if let Some(old) = &update.old {
            keys(old).into_iter().for_each(|key| self.remove(&key, old));
        }
        if let Some(new) = &update.new {
            keys(new).into_iter().for_each(|key| self.insert(key, new));
        }
    }

    pub fn get<'a>(&'a self, key: &K) -> impl Iterator<Item = &'a V> + use<'a, K, V> {
        self.0.get(key).into_iter().flat_map(|bucket| bucket.values().map(Arc::as_ref))
    }

    pub fn count(&self, key: &K) -> usize {
        self.0.get(key).map_or(0, BTreeMap::len)
    }

    fn insert(&mut self, key: K, view: &Arc<V>) {
        self.0.entry(key).or_default().insert(Self::place(view), view.clone());
    }

    fn remove(&mut self, key: &K, view: &V) {
        let Some(bucket) = self.0.get_mut(key) else { return };
        bucket.remove(&Self::place(view));
        if bucket.is_empty() {
            self.0.remove(key);
        }
    }

    fn place(view: &V) -> (Name, Uid) {
        (view.meta().name.clone(), view.meta().uid.clone())
    }
}

/// A namespace, with one label or with none.
type Bucket = (Name, Option<(Name, Name)>);

fn buckets<'a>(
    namespace: &'a Name,
    labels: impl Iterator<Item = (&'a Name, &'a Name)>,
) -> impl Iterator<Item = Bucket> {
    labels.map(|(key, value)| Some((key.clone(), value.clone()))).chain([None]).map(|label| (namespace.clone(), label))
}

/// Finds the objects that a selector matches.
#[derive(Debug)]
pub struct LabelIndex<V>(Index<Bucket, V>);

impl<V> Default for LabelIndex<V> {
    fn default() -> Self {
        Self(Index::default())
    }
}

impl<V: View> LabelIndex<V> {
    pub fn update(&mut self, update: &Update<V>) {
        self.0.update(update, |view| buckets(&view.meta().namespace, view.meta().labels.iter()).collect::<Vec<_>>());
    }

    pub fn select<'a>(&'a self, namespace: &Name, selector: &'a Selector) -> impl Iterator<Item = &'a V> + use<'a, V> {
        let smallest = buckets(namespace, selector.required_labels()).min_by_key(|bucket| self.0.count(bucket));
        self.0.get(&smallest.unwrap_or_default()).filter(|view| selector.matches(&view.meta().labels))
    }
}

/// Finds the objects whose selectors match some labels.
#[derive(Debug)]
pub struct SelectorIndex<V> {
    index: Index<Bucket, V>,
    filed_under: FxHashMap<Uid, Bucket>,
    selector_of: fn(&V) -> Option<&Selector>,
}

impl<V: View> SelectorIndex<V> {
    /// An object without a selector matches nothing.
    pub fn new(selector_of: fn(&V) -> Option<&Selector>) -> Self {
        Self { index: Index::default(), filed_under: FxHashMap::default(), selector_of }
    }

    pub fn update(&mut self, update: &Update<V>) {
        if let Some(old) = &update.old
            && let Some(bucket) = self.filed_under.remove(&old.meta().uid)
        {
            self.index.remove(&bucket, old);
        }
        if let Some(new) = &update.new
            && let Some(selector) = (self.selector_of)(new)
        {
            // Any one label that the selector requires will find it, and the rarest finds the fewest others.
            let candidates = buckets(&new.meta().namespace, selector.required_labels());
            let rarest = candidates.min_by_key(|bucket| (bucket.1.is_none(), self.index.count(bucket)));
            let bucket = rarest.unwrap_or_default();
            self.index.insert(bucket.clone(), new);
            self.filed_under.insert(new.meta().uid.clone(), bucket);
        }
    }

    pub fn selecting<'a>(&'a self, namespace: &'a Name, labels: &'a Labels) -> impl Iterator<Item = &'a V> {
        buckets(namespace, labels.iter())
            .flat_map(|bucket| self.index.get(&bucket))
            .filter(|view| (self.selector_of)(view).is_some_and(|selector| selector.matches(labels)))
    }
}

#[cfg(test)]
mod tests {
    use muster_model::Meta;
    use serde_json::{Value, json};

    use super::*;
    use crate::{Cache, Change};

    #[derive(serde::Deserialize)]
    struct Thing {
        metadata: Meta,
        selector: Option<Selector>,
    }
    crate::view!(Thing);

    fn change(name: &str, labels: Value, selector: Value) -> Change {
        let metadata = json!({"name": name, "namespace": "shop", "uid": name, "labels": labels});
        let json = json!({"metadata": metadata, "selector": selector}).to_string();
        Change::new(name.into(), Some(json.into()))
    }

    fn names<'a>(things: impl Iterator<Item = &'a Thing>) -> Vec<&'a str> {
        things.map(|thing| thing.metadata.name.as_str()).collect()
    }

    #[test]
    fn a_label_index_follows_relabelling_and_removal() {
        let mut cache = Cache::<Thing>::default();
        let mut index = LabelIndex::default();
        for (name, app) in [("a", "web"), ("b", "web"), ("c", "web"), ("b", "db")] {
            index.update(&cache.apply(&change(name, json!({"app": app}), Value::Null)));
        }
        index.update(&cache.apply(&Change::new("c".into(), None)));
        assert_eq!(names(index.select(&"shop".into(), &"app=web".parse().unwrap())), ["a"]);
        assert_eq!(names(index.select(&"shop".into(), &"app notin (web)".parse().unwrap())), ["b"]);
        assert_eq!(index.select(&"other".into(), &"app=web".parse().unwrap()).count(), 0);
    }

    #[test]
    fn a_selector_index_finds_selectors_with_and_without_required_labels() {
        let mut cache = Cache::<Thing>::default();
        let mut index = SelectorIndex::new(|thing: &Thing| thing.selector.as_ref());
        for (name, selector) in [
            ("exact", json!({"matchLabels": {"app": "web"}})),
            ("narrower", json!({"matchLabels": {"app": "web", "tier": "back"}})),
            ("loose", json!({"matchExpressions": [{"key": "app", "operator": "Exists"}]})),
            ("none", Value::Null),
        ] {
            index.update(&cache.apply(&change(name, json!({}), selector)));
        }
        assert_eq!(names(index.selecting(&"shop".into(), &Labels::from_iter([("app", "web")]))), ["exact", "loose"]);
    }
}
