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
    let mut unseen = if scanner.enter(b'{') { N } else { 0 };
    while unseen > 0
        && let Some(name) = scanner.next_name()
    {
        let start = scanner.at;
        let length = scanner.value().len();
        if let Some(place) = names.iter().position(|wanted| wanted.as_bytes() == name) {
            texts[place] = object.get(start..start + length).unwrap_or_default();
            unseen -= 1;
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
        let rest = self.text.get(start..).unwrap_or_default();
        self.at = match rest.first() {
            Some(b'"') => self.end_of_string(start + 1),
            Some(b'{' | b'[') => self.end_of_container(start + 1),
            _ => start + rest.iter().take_while(|byte| !matches!(byte, b',' | b'}' | b']')).count(),
        };
        self.text.get(start..self.at).unwrap_or_default()
    }

    /// Between the members of an object: leaves it, and gives the text that was left of it, with its closing brace.
    pub fn leave(&mut self) -> &'a [u8] {
        let start = self.at;
        self.at = self.end_of_container(start);
        self.text.get(start..self.at).unwrap_or_default()
    }

    /// The position after the bracket that closes the object or list in which `at` lies, outside any string.
    ///
    /// Most of a Pod is only stepped over, so this takes eight bytes at a time, and stops only at brackets and escapes.
    fn end_of_container(&self, mut at: usize) -> usize {
        let mut depth = 1_usize;
        // One if the word begins inside a string, and otherwise zero.
        let mut begins_quoted = 0;
        'words: while let Some(bytes) = self.eight_bytes(at) {
            let word = u64::from_le_bytes(bytes);
            // Multiplying sums each byte with those before it, and after an odd number of quotation marks a string is open.
            let quoted = (quotation_marks(word) + begins_quoted).wrapping_mul(ONES) & ONES;
            let mut stops = brackets_and_escapes(word);
            while stops != 0 {
                let place = stops.trailing_zeros() as usize / 8;
                stops &= stops - 1;
                let is_quoted = (quoted >> (8 * place)) & 1 == 1;
                match bytes[place] {
                    b'\\' => {
                        at = self.end_of_string(at + place);
                        begins_quoted = 0;
                        continue 'words;
                    }
                    _ if is_quoted => {}
                    b'{' | b'[' => depth += 1,
                    b'}' | b']' if depth == 1 => return at + place + 1,
                    b'}' | b']' => depth -= 1,
                    _ => {}
                }
            }
            begins_quoted = quoted >> 56;
            at += 8;
        }
        self.text.len().max(self.at)
    }

    /// The last few bytes of the text are filled up with zeros.
    #[inline]
    fn eight_bytes(&self, at: usize) -> Option<[u8; 8]> {
        let rest = self.text.get(at..)?;
        rest.first_chunk().copied().or_else(|| {
            let mut bytes = [0; 8];
            bytes[..rest.len()].copy_from_slice(rest);
            (!rest.is_empty()).then_some(bytes)
        })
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

/// A word with a one in each byte.
const ONES: u64 = u64::MAX / 255;
const LOW_SEVEN_BITS: u64 = ONES * 0x7f;

/// A word with a one in each byte that is a quotation mark, and zero in the others.
const fn quotation_marks(word: u64) -> u64 {
    let differences = word ^ (ONES * b'"' as u64);
    let is_different = ((differences & LOW_SEVEN_BITS) + LOW_SEVEN_BITS) | differences;
    (!is_different >> 7) & ONES
}

/// Sets the highest bit of each byte that is one of `[\]{|}`, and of a few that are not ASCII.
const fn brackets_and_escapes(word: u64) -> u64 {
    // This makes them 0x7b to 0x7d, which are the bytes that reach 0x80 by adding five and not by adding two.
    let folded = (word | (ONES * 0x20)) & LOW_SEVEN_BITS;
    (folded + ONES * 5) & !(folded + ONES * 2) & (ONES << 7)
}

/// The lowest bit that is set lies in the first byte of the word that equals `byte`.
const fn marks(word: u64, byte: u8) -> u64 {
    let differences = word ^ (ONES * byte as u64);
    differences.wrapping_sub(ONES) & !differences & (ONES << 7)
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    #[test]
    fn a_value_ends_at_its_own_bracket_wherever_its_strings_and_escapes_fall_in_a_word() {
        let tricky = ["", "}", "]}", "{[", "\"", "\\", "\\\"}", "\"}\"", "|", "ۻݽ¢", "\n}"];
        for (padding, first, second) in
            (0..9).flat_map(|n| tricky.map(|it| (n, it))).flat_map(|(n, it)| tricky.map(|other| (n, it, other)))
        {
            let value = json!({"x".repeat(padding): [first, {first: second}, [], 1], "z": second}).to_string();
            for rest in ["", r#","next":{"a":"}"}}"#] {
                assert_eq!(first_value([&value, rest].concat().as_bytes()), value.as_bytes(), "{value}");
            }
        }
    }
}
