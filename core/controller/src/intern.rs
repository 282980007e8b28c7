//! One copy of each part that many Pods have in common, parsed once.

use std::{
    ops::Deref,
    sync::{Arc, LazyLock, Weak},
};

use memchr::memmem::Finder;
use muster_model::keys::TOKEN_VOLUME_PREFIX;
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
        self.set_key(texts);
        self.look_up(read)
    }

    /// The same for parts of a Pod's spec. Replicas differ in the name of their token volume, and share a value all the
    /// same, so the value must not keep that name.
    pub fn get_for_spec<E>(&mut self, texts: &[&str], read: impl FnOnce() -> Result<T, E>) -> Result<Shared<T>, E> {
        self.set_key(texts);
        blank_token_volume(&mut self.key);
        self.look_up(read)
    }

    fn set_key(&mut self, texts: &[&str]) {
        self.key.clear();
        for text in texts {
            self.key.extend_from_slice(text.as_bytes());
            self.key.push(0);
        }
    }

    fn look_up<E>(&mut self, read: impl FnOnce() -> Result<T, E>) -> Result<Shared<T>, E> {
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

/// Overwrites the random end of the token volume's name, in the volume and in its mounts.
fn blank_token_volume(mut text: &mut [u8]) {
    const RANDOM_BYTES: usize = 5;
    static PREFIX: LazyLock<Finder> = LazyLock::new(|| Finder::new(TOKEN_VOLUME_PREFIX));
    while let Some(start) = PREFIX.find(text) {
        let Some((random, rest)) = text[start + TOKEN_VOLUME_PREFIX.len()..].split_at_mut_checked(RANDOM_BYTES) else {
            return;
        };
        if rest.starts_with(br#"","readOnly":true,"mountPath":"/var/run/secrets/"#)
            || rest.starts_with(br#"","projected":{"sources":[{"serviceAccountToken":{"expirationSeconds":3607,"#)
        {
            random.fill(0);
        }
        text = rest;
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn specs_that_differ_only_in_the_name_of_the_token_volume_share_a_value() {
        let mut interner = Interner::default();
        let mut read = |container: &str, volume: &str| {
            let mount =
                format!(r#"{{"name":"kube-api-access-{volume}","readOnly":true,"mountPath":"/var/run/secrets/a"}}"#);
            let text = format!(r#"[{{"name":"kube-api-access-{container}","volumeMounts":[{mount}]}}]"#);
            interner.get_for_spec(&[&text], || Ok::<_, ()>(())).unwrap()
        };
        let first = read("first", "bbbbb");
        assert_eq!(first, read("first", "ccccc"));
        assert_ne!(first, read("other", "bbbbb"));
    }
}
