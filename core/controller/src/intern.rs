//! One copy of each part that many Pods have in common, parsed once.

use std::{
    ops::Deref,
    sync::{Arc, Weak},
};

use rustc_hash::FxHashMap;

/// Two of them are equal if they were read from the same text.
#[derive(Debug)]
pub struct Shared<T>(Arc<(u64, T)>);

impl<T> Shared<T> {
    /// No other value of its interner ever has it, and it is never zero.
    pub fn id(&self) -> u64 {
        self.0.0
    }
}

impl<T> Deref for Shared<T> {
    type Target = T;

    fn deref(&self) -> &T {
        &self.0.1
    }
}

impl<T> Clone for Shared<T> {
    fn clone(&self) -> Self {
        Self(self.0.clone())
    }
}

impl<T> PartialEq for Shared<T> {
    fn eq(&self, other: &Self) -> bool {
        self.id() == other.id()
    }
}

pub struct Interner<T> {
    known: FxHashMap<Box<[u8]>, Weak<(u64, T)>>,
    key: Vec<u8>,
    last_id: u64,
    /// Unused entries are dropped when there are this many in all.
    sweep_at: usize,
}

impl<T> Default for Interner<T> {
    fn default() -> Self {
        Self { known: FxHashMap::default(), key: Vec::new(), last_id: 0, sweep_at: 0 }
    }
}

impl<T> Interner<T> {
    /// The value that these texts stand for.
    pub fn get<E>(&mut self, texts: &[&str], read: impl FnOnce() -> Result<T, E>) -> Result<Shared<T>, E> {
        self.key.clear();
        for text in texts {
            self.key.extend_from_slice(text.as_bytes());
            self.key.push(0);
        }
        if let Some(value) = self.known.get(self.key.as_slice()).and_then(Weak::upgrade) {
            return Ok(Shared(value));
        }
        if self.known.len() >= self.sweep_at {
            self.known.retain(|_, value| value.strong_count() > 0);
            self.sweep_at = 2 * self.known.len() + 64;
        }
        self.last_id += 1;
        let value = Arc::new((self.last_id, read()?));
        self.known.insert(self.key.as_slice().into(), Arc::downgrade(&value));
        Ok(Shared(value))
    }
}
