//! Steps through JSON text that has no white space, without parsing or checking it.

/// The value that the text opens with.
pub fn first_value(text: &[u8]) -> &[u8] {
    Scanner::new(text).value()
}

/// Whether the text has a field at this dotted path. A path through a list needs only one item that has the rest.
pub fn has_path(text: &[u8], path: &str) -> bool {
    let mut scanner = Scanner::new(text);
    let mut rest = path;
    while !scanner.enter(b'[') {
        let (name, deeper) = rest.split_once('.').unwrap_or((rest, ""));
        let is_found = scanner.enter(b'{') && scanner.seek(name.as_bytes());
        if !is_found || deeper.is_empty() {
            return is_found;
        }
        rest = deeper;
    }
    while scanner.next_item() {
        if has_path(scanner.value(), rest) {
            return true;
        }
    }
    false
}

/// The text of each of these fields of an object. It is empty for one that is absent.
pub fn fields<'a, const N: usize>(object: &'a str, names: [&str; N]) -> [&'a str; N] {
    let mut scanner = Scanner::new(object.as_bytes());
    let mut texts = [""; N];
    let is_object = scanner.enter(b'{');
    while let Some(name) = is_object.then(|| scanner.next_name()).flatten() {
        let start = scanner.at;
        let length = scanner.value().len();
        if let Some(place) = names.iter().position(|wanted| wanted.as_bytes() == name) {
            texts[place] = object.get(start..start + length).unwrap_or_default();
        }
    }
    texts
}

pub struct Scanner<'a> {
    text: &'a [u8],
    at: usize,
}

impl<'a> Scanner<'a> {
    pub fn new(text: &'a [u8]) -> Self {
        Self { text, at: 0 }
    }

    /// Steps over this byte, if it is next.
    pub fn enter(&mut self, byte: u8) -> bool {
        let is_next = self.text.get(self.at) == Some(&byte);
        self.at += usize::from(is_next);
        is_next
    }

    /// In an object: the next name as it is spelt, or `None` once the object is left.
    pub fn next_name(&mut self) -> Option<&'a [u8]> {
        self.enter(b',');
        if !self.enter(b'"') {
            self.at += 1;
            return None;
        }
        let start = self.at;
        let end = self.end_of_string(self.at);
        self.at = end + 1;
        self.text.get(start..end - 1)
    }

    fn seek(&mut self, wanted: &[u8]) -> bool {
        while let Some(name) = self.next_name() {
            if name == wanted {
                return true;
            }
            self.value();
        }
        false
    }

    /// In a list: whether another item follows. If not, the list is left.
    pub fn next_item(&mut self) -> bool {
        self.enter(b',');
        let has_item = !matches!(self.text.get(self.at), None | Some(b']' | b'}'));
        self.at += usize::from(!has_item);
        has_item
    }

    /// Steps over one value, and gives its text.
    pub fn value(&mut self) -> &'a [u8] {
        let start = self.at;
        let mut at = self.at;
        let mut depth = 0_usize;
        while let Some(&byte) = self.text.get(at) {
            match byte {
                b'"' => {
                    at = self.end_of_string(at + 1);
                    continue;
                }
                b'{' | b'[' => depth += 1,
                b',' | b'}' | b']' if depth == 0 => break,
                b'}' | b']' => depth -= 1,
                _ => {}
            }
            at += 1;
        }
        self.at = at;
        self.text.get(start..at).unwrap_or_default()
    }

    /// The position after the closing quotation mark.
    #[inline]
    fn end_of_string(&self, mut at: usize) -> usize {
        loop {
            // Most strings are too short for `memchr` to pay, so this looks at eight bytes in one word.
            while let Some(word) = self.text.get(at..).and_then(<[u8]>::first_chunk) {
                let word = u64::from_le_bytes(*word);
                let found = marks(word, b'"') | marks(word, b'\\');
                at += found.trailing_zeros() as usize / 8;
                if found != 0 {
                    break;
                }
            }
            match self.text.get(at) {
                None | Some(b'"') => return at + 1,
                Some(b'\\') => at += 2,
                Some(_) => at += 1,
            }
        }
    }
}

/// The lowest bit that is set lies in the first byte of the word that equals `byte`.
const fn marks(word: u64, byte: u8) -> u64 {
    const ONES: u64 = u64::MAX / 255;
    let differences = word ^ (ONES * byte as u64);
    differences.wrapping_sub(ONES) & !differences & (ONES << 7)
}
