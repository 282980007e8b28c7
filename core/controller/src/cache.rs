//! Typed views of the objects in one source, and the cache that keeps them.
//!
//! A view is a struct with only the fields that one controller reads, which keeps a large cluster's caches small. An
//! object that its view cannot decode must never look deleted, so the cache keeps the last state that it could read.

use std::{cell::OnceCell, collections::BTreeMap, sync::Arc};

use bytes::Bytes;
use muster_model::{Meta, Name, Uid};
use rustc_hash::FxHashMap;
use serde::{Deserialize, Deserializer, de::DeserializeOwned};

/// The fields of an object that one controller reads.
pub trait View {
    fn meta(&self) -> &Meta;
}

/// Implements [`View`] for types with a `metadata: Meta` field.
#[macro_export]
macro_rules! view {
    ($($name:ty),+) => {$(
        impl $crate::View for $name {
            fn meta(&self) -> &muster_model::Meta {
                &self.metadata
            }
        }
    )+};
}

/// The newest state of one object.
#[derive(Clone, Debug, PartialEq)]
pub struct Change {
    pub uid: Uid,
    /// `None` when the object has left the source.
    pub json: Option<Bytes>,
    /// Why a view could not hold the object. The driver looks here once the controller has observed the change.
    pub(crate) failure: OnceCell<String>,
}

/// What a [`Change`] was read as: the object, `None` if it has left, or an error if it exists and the view cannot hold it.
pub type Reading<V> = serde_json::Result<Option<V>>;

impl Change {
    pub fn new(uid: Uid, json: Option<Bytes>) -> Self {
        Self { uid, json, failure: OnceCell::new() }
    }

    /// Reads the object. The driver learns of an error by itself, and treats the object as [`Unreadable`](crate::Unreadable).
    pub fn decode<V: DeserializeOwned>(&self) -> Reading<V> {
        self.read(|text| serde_json::from_str(text))
    }

    /// Like [`decode`](Self::decode), for a view that parses the text by hand.
    pub fn read<V>(&self, read: impl FnOnce(&str) -> serde_json::Result<V>) -> Reading<V> {
        let Some(json) = &self.json else { return Ok(None) };
        // Checking all the text at once is cheaper than checking each string.
        let view = str::from_utf8(json).map_err(serde::de::Error::custom).and_then(read);
        if let Err(error) = &view {
            self.failure.get_or_init(|| error.to_string());
        }
        view.map(Some)
    }
}

/// For a list or a map that the API gives as `null` when it is unset. Name it in `#[serde(deserialize_with)]`.
pub fn null_as_default<'de, D: Deserializer<'de>, T: Deserialize<'de> + Default>(
    deserializer: D,
) -> Result<T, D::Error> {
    Ok(Option::deserialize(deserializer)?.unwrap_or_default())
}

/// Parses one of [`fields`](muster_model::schema::fields), which may be absent.
pub fn parse_field<T: DeserializeOwned + Default>(text: &str) -> serde_json::Result<T> {
    if matches!(text, "" | "null") { Ok(T::default()) } else { serde_json::from_str(text) }
}

/// What a [`Change`] did to a cache.
#[derive(Debug)]
pub struct Update<V> {
    pub old: Option<Arc<V>>,
    pub new: Option<Arc<V>>,
}

impl<V> Update<V> {
    /// The states before and after, where there are any.
    pub fn both(&self) -> impl Iterator<Item = &V> {
        self.old.as_deref().into_iter().chain(self.new.as_deref())
    }

    /// The state after, or the last one of an object that has left.
    pub fn latest(&self) -> Option<&V> {
        self.new.as_deref().or(self.old.as_deref())
    }

    /// Whether the object came, left, or changed in this part.
    pub fn changes<'a, T: PartialEq>(&'a self, part: impl Fn(&'a V) -> T) -> bool {
        self.old.as_deref().map(&part) != self.new.as_deref().map(&part)
    }

    /// The same update, as seen by an index of only some of the objects.
    #[must_use]
    pub fn only(&self, is_kept: impl Fn(&V) -> bool) -> Self {
        let keep = |state: &Option<Arc<V>>| state.as_ref().filter(|view| is_kept(view)).cloned();
        Self { old: keep(&self.old), new: keep(&self.new) }
    }
}

#[derive(Debug)]
pub struct Cache<V> {
    by_uid: FxHashMap<Uid, Arc<V>>,
    by_name: BTreeMap<(Name, Name), Uid>,
}

impl<V> Default for Cache<V> {
    fn default() -> Self {
        Self { by_uid: FxHashMap::default(), by_name: BTreeMap::new() }
    }
}

impl<V: View> Cache<V> {
    pub fn apply(&mut self, change: &Change) -> Update<V>
    where
        V: DeserializeOwned,
    {
        self.put(change, change.decode())
    }

    /// An object that cannot be read keeps the last state that could.
    pub fn put(&mut self, change: &Change, reading: Reading<V>) -> Update<V> {
        let Ok(new) = reading else {
            let last = self.by_uid.get(&change.uid).cloned();
            return Update { old: last.clone(), new: last };
        };
        let place = |view: &V| (view.meta().namespace.clone(), view.meta().name.clone());
        let new = new.map(Arc::new);
        let old = match &new {
            Some(view) => self.by_uid.insert(change.uid.clone(), view.clone()),
            None => self.by_uid.remove(&change.uid),
        };
        match (&old, &new) {
            (None, Some(added)) => drop(self.by_name.insert(place(added), change.uid.clone())),
            // A successor may hold the name already.
            (Some(gone), None) if self.by_name.get(&place(gone)) == Some(&change.uid) => {
                self.by_name.remove(&place(gone));
            }
            _ => {}
        }
        Update { old, new }
    }

    pub fn get(&self, uid: &str) -> Option<&V> {
        self.by_uid.get(uid).map(Arc::as_ref)
    }

    /// A cluster-wide object has the empty namespace.
    pub fn named(&self, namespace: &str, name: &str) -> Option<&V> {
        self.get(self.by_name.get(&(namespace.into(), name.into()))?)
    }

    /// The objects of one namespace, in order of name.
    pub fn in_namespace<'a>(&'a self, namespace: &str) -> impl Iterator<Item = &'a V> + use<'a, V> {
        let namespace = Name::from(namespace);
        let from_first = self.by_name.range((namespace.clone(), Name::default())..);
        from_first.take_while(move |((found, _), _)| *found == namespace).filter_map(|(_, uid)| self.get(uid))
    }

    /// Every object, in order of namespace and name.
    pub fn iter(&self) -> impl Iterator<Item = &V> {
        self.by_name.values().filter_map(|uid| self.get(uid))
    }

    /// The updates that would fill an empty cache with these objects, for building an index afresh.
    pub fn replay(&self) -> impl Iterator<Item = Update<V>> {
        self.by_name.values().map(|uid| Update { old: None, new: self.by_uid.get(uid).cloned() })
    }

    pub fn len(&self) -> usize {
        self.by_uid.len()
    }

    pub fn is_empty(&self) -> bool {
        self.by_uid.is_empty()
    }
}
