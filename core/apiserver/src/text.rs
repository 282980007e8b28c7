//! An object's text in memory, where Pods and Events that are alike share most of their bytes.
//!
//! The Pods of one template differ in a few strings: the name, the UID, some times and addresses. So one of them is kept
//! whole as a base, and each of the others as the edits that turn the base into it. The edits give back the very bytes
//! that they were made from, whatever the base, so nothing outside this file can tell how a text is held.

use std::sync::Arc;

use bytes::Bytes;
use memchr::{memchr, memchr_iter};
use rustc_hash::FxHashMap;

/// The most bytes of bases that are offered to new texts. Past it the search for bases starts afresh.
const MAX_BASE_BYTES: usize = 2 << 20;
/// Texts are tried against one base if their lengths, divided by this, are the same.
const LENGTH_CLASS: usize = 128;

#[derive(Clone, Debug)]
pub struct Text {
    base: Bytes,
    /// One [`Edit`] after another. `None` if the base is the text.
    edits: Option<Arc<[u8]>>,
    length: usize,
}

impl From<Bytes> for Text {
    fn from(whole: Bytes) -> Self {
        Self { length: whole.len(), base: whole, edits: None }
    }
}

impl Text {
    pub fn len(&self) -> usize {
        self.length
    }

    pub fn is_empty(&self) -> bool {
        self.length == 0
    }

    /// The whole text. It is put together anew each time if it is shared.
    pub fn bytes(&self) -> Bytes {
        let Some(mut edits) = self.edits.as_deref() else { return self.base.clone() };
        let mut text = Vec::with_capacity(self.length);
        let mut at = 0;
        while let Some(Edit { kept, dropped, added }) = Edit::take_from(&mut edits) {
            text.extend_from_slice(&self.base[at..at + kept]);
            text.extend_from_slice(added);
            at += kept + dropped;
        }
        text.into()
    }
}

/// Copies some bytes of the base, steps over some more, and adds others in their place.
struct Edit<'a> {
    kept: usize,
    dropped: usize,
    added: &'a [u8],
}

impl<'a> Edit<'a> {
    /// Writes the three lengths in two bytes each, and then what is added. `None` if a length does not fit.
    fn append_to(&self, edits: &mut Vec<u8>) -> Option<()> {
        for length in [self.kept, self.dropped, self.added.len()] {
            edits.extend_from_slice(&u16::try_from(length).ok()?.to_le_bytes());
        }
        edits.extend_from_slice(self.added);
        Some(())
    }

    fn take_from(edits: &mut &'a [u8]) -> Option<Self> {
        let mut length = || {
            let (bytes, rest) = edits.split_first_chunk()?;
            *edits = rest;
            Some(usize::from(u16::from_le_bytes(*bytes)))
        };
        let (kept, dropped, added) = (length()?, length()?, length()?);
        Some(Self { kept, dropped, added: edits.split_off(..added)? })
    }
}

/// The recent texts that new ones may share their bytes with.
#[derive(Default)]
pub(crate) struct Bases {
    /// By the number of quotation marks, which is the same for texts with the same fields, and by the class of length.
    by_shape: FxHashMap<(usize, usize), Bytes>,
    bytes: usize,
    scratch: Vec<u8>,
}

impl Bases {
    /// Has the text share the bytes of a like one. If there is none, it becomes the base for those that follow.
    pub fn share(&mut self, text: &mut Text) {
        if text.edits.is_some() {
            return;
        }
        let shape = (memchr_iter(b'"', &text.base).count(), text.length / LENGTH_CLASS);
        if let Some(base) = self.by_shape.get(&shape)
            && let Some(edits) = edits_between(base, &text.base, &mut self.scratch)
        {
            text.edits = Some(edits.into());
            text.base = base.clone();
            return;
        }
        if self.bytes > MAX_BASE_BYTES {
            self.by_shape.clear();
            self.bytes = 0;
        }
        let replaced = self.by_shape.insert(shape, text.base.clone());
        self.bytes = self.bytes + text.length - replaced.map_or(0, |base| base.len());
    }
}

/// The edits that make `text` of `base`, unless they would save less than half of it.
///
/// Where the two part, each goes on to its next quotation mark. With `{"name":"web-a1","n":1}` as the base,
/// `{"name":"web-b22","n":1}` is two edits: keep 13, drop 2, add `b22`; and keep 8.
fn edits_between<'a>(mut base: &[u8], mut text: &[u8], edits: &'a mut Vec<u8>) -> Option<&'a [u8]> {
    let most = text.len() / 2;
    let until_quote = |rest: &[u8]| memchr(b'"', rest).unwrap_or(rest.len());
    edits.clear();
    while !text.is_empty() {
        let kept = common_prefix(base, text);
        let dropped = until_quote(&base[kept..]);
        let added = &text[kept..kept + until_quote(&text[kept..])];
        Edit { kept, dropped, added }.append_to(edits)?;
        if edits.len() > most {
            return None;
        }
        base = &base[kept + dropped..];
        text = &text[kept + added.len()..];
    }
    Some(edits)
}

fn common_prefix(left: &[u8], right: &[u8]) -> usize {
    const BLOCK: usize = 16;
    let blocks = left.as_chunks::<BLOCK>().0.iter().zip(right.as_chunks::<BLOCK>().0);
    let start = BLOCK * blocks.take_while(|(left, right)| left == right).count();
    start + left[start..].iter().zip(&right[start..]).take_while(|(left, right)| left == right).count()
}

#[cfg(test)]
mod tests {
    use fastrand::Rng;

    use super::*;

    fn shared(bases: &mut Bases, whole: &[u8]) -> Text {
        let mut text = Text::from(Bytes::copy_from_slice(whole));
        bases.share(&mut text);
        assert_eq!((&*text.bytes(), text.len()), (whole, whole.len()));
        text
    }

    fn pod(name: &str, bulk: &str) -> Vec<u8> {
        format!(r#"{{"name":"{name}","bulk":"{bulk}","again":"{name}"}}"#).into()
    }

    #[test]
    fn a_like_text_holds_only_what_differs() {
        let mut bases = Bases::default();
        let bulk = "x".repeat(1024);
        let first = shared(&mut bases, &pod("web-a1", &bulk));
        let second = shared(&mut bases, &pod("web-b22", &bulk));
        assert_eq!(second.base.as_ptr(), first.base.as_ptr());
        assert_eq!(second.edits.unwrap().len(), 3 * 6 + 2 * "b22".len());
    }

    #[test]
    fn an_unlike_text_stays_whole_and_is_the_next_base() {
        let mut bases = Bases::default();
        shared(&mut bases, &pod("a", &"x".repeat(1024)));
        assert!(shared(&mut bases, &pod("b", &"y".repeat(1024))).edits.is_none());
        assert!(shared(&mut bases, &pod("c", &"y".repeat(1024))).edits.is_some());
    }

    #[test]
    fn texts_with_very_long_strings_come_back_and_the_bases_stay_bounded() {
        let mut bases = Bases::default();
        for length in (0..40).map(|step| 65_000 + step * 200) {
            shared(&mut bases, &pod("a", &"x".repeat(length)));
            shared(&mut bases, &pod("b", &"x".repeat(length)));
            assert!(bases.bytes < MAX_BASE_BYTES + 2 * length);
        }
    }

    #[test]
    fn any_text_comes_back_from_any_base() {
        let mut rng = Rng::with_seed(1);
        let mut bases = Bases::default();
        let mut text = pod("web", &r#"a","b\"":"c"#.repeat(20));
        let mut sharing = 0;
        for _ in 0..5000 {
            let at = rng.usize(..text.len());
            let byte = b"\"\\ab,"[rng.usize(..5)];
            match rng.u8(..4) {
                0 => text.insert(at, byte),
                1 if text.len() > 1 => drop(text.remove(at)),
                2 => text.swap(at, 0),
                _ => text[at] = byte,
            }
            sharing += usize::from(shared(&mut bases, &text).edits.is_some());
        }
        assert!(sharing > 1000, "only {sharing} texts were shared");
    }
}
