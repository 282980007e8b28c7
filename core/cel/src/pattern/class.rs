//! Sets of characters, such as `[^a-z\d]`.
//!
//! A class keeps its parts as they were written, and never merges them. So a Unicode table is shared and not copied, and
//! ignoring case adds nothing to a class: the character in the text is tried in each of its cases.

use std::sync::Arc;

use super::unicode;

/// Inclusive ranges of code points, in order and apart from each other.
pub type Ranges = Arc<[(u32, u32)]>;

#[derive(Clone)]
pub struct Part {
    pub ranges: Ranges,
    pub is_negated: bool,
}

pub struct Class {
    /// One bit for each ASCII character that is in the class, which answers most tests.
    ascii: u128,
    parts: Box<[Part]>,
    is_negated: bool,
    ignores_case: bool,
}

/// The only characters beyond ASCII that are another case of an ASCII letter: the Kelvin sign and the long s.
const FOLDING_INTO_ASCII: [(char, u8); 2] = [('\u{212a}', b'k'), ('\u{17f}', b's')];
const UPPER_CASE_BITS: u128 = ((1 << 26) - 1) << b'A';
const CASE_DISTANCE: u8 = b'a' - b'A';

impl Part {
    /// The ranges may come in any order, and overlap.
    pub fn of(mut ranges: Vec<(u32, u32)>) -> Self {
        ranges.sort_unstable();
        ranges.dedup_by(|next, kept| {
            let overlaps = next.0 <= kept.1;
            if overlaps {
                kept.1 = kept.1.max(next.1);
            }
            overlaps
        });
        Self { ranges: ranges.into(), is_negated: false }
    }

    /// `\d`, `\s`, `\w` or one of their opposites. Unlike in most dialects, they hold only ASCII.
    pub fn perl(letter: char) -> Option<Self> {
        let bounds = match letter.to_ascii_lowercase() {
            'd' => "09",
            's' => "\t\n\x0c\r  ",
            'w' => "09AZ__az",
            _ => return None,
        };
        Some(Self::between(bounds, letter.is_ascii_uppercase()))
    }

    /// `[:alpha:]`, `[:^alpha:]` and their like, by what stands between the colons.
    pub fn posix(name: &str) -> Option<Self> {
        let bounds = match name.strip_prefix('^').unwrap_or(name) {
            "alnum" => "09AZaz",
            "alpha" => "AZaz",
            "ascii" => "\0\x7f",
            "blank" => "\t\t  ",
            "cntrl" => "\0\x1f\x7f\x7f",
            "digit" => "09",
            "graph" => "!~",
            "lower" => "az",
            "print" => " ~",
            "punct" => "!/:@[`{~",
            "space" => "\t\r  ",
            "upper" => "AZ",
            "word" => "09AZ__az",
            "xdigit" => "09AFaf",
            _ => return None,
        };
        Some(Self::between(bounds, name.starts_with('^')))
    }

    /// `bounds` has the first and the last character of each range.
    fn between(bounds: &str, is_negated: bool) -> Self {
        let ranges = bounds.as_bytes().chunks(2).map(|pair| (pair[0].into(), pair[1].into()));
        Self { ranges: ranges.collect(), is_negated }
    }

    /// Whether the ranges hold the character, leaving negation aside.
    fn lists(&self, character: char) -> bool {
        let after = self.ranges.partition_point(|(first, _)| *first <= character.into());
        after > 0 && self.ranges[after - 1].1 >= character.into()
    }

    fn ascii_bits(&self, ignores_case: bool) -> u128 {
        let mut bits = 0;
        for (first, last) in self.ranges.iter().take_while(|(first, _)| *first < 128) {
            bits |= (u128::MAX << first) & (u128::MAX >> (127 - last.min(&127)));
        }
        if ignores_case {
            for (_, letter) in FOLDING_INTO_ASCII.into_iter().filter(|(other, _)| self.lists(*other)) {
                bits |= 1 << letter;
            }
            let upper_case = (bits | (bits >> CASE_DISTANCE)) & UPPER_CASE_BITS;
            bits |= upper_case | (upper_case << CASE_DISTANCE);
        }
        if self.is_negated { !bits } else { bits }
    }
}

impl Class {
    pub fn new(parts: Vec<Part>, is_negated: bool, ignores_case: bool) -> Self {
        let listed = parts.iter().fold(0, |bits, part| bits | part.ascii_bits(ignores_case));
        Self { ascii: if is_negated { !listed } else { listed }, parts: parts.into(), is_negated, ignores_case }
    }

    /// How many steps a test of this character takes.
    pub fn effort(&self, character: char) -> u64 {
        if character.is_ascii() { 1 } else { self.parts.len() as u64 * if self.ignores_case { 16 } else { 2 } }
    }

    pub fn contains(&self, character: char) -> bool {
        if character.is_ascii() {
            return (self.ascii >> u32::from(character)) & 1 == 1;
        }
        let cases = if self.ignores_case { unicode::cases_of(character) } else { Vec::new() };
        let lists = |part: &Part| part.lists(character) || cases.iter().any(|case| part.lists(*case));
        self.parts.iter().any(|part| lists(part) != part.is_negated) != self.is_negated
    }
}
