//! The Unicode classes, such as `\p{Lu}` and `\p{Greek}`, as Go 1.25 names them.
//!
//! The tables come from the `regex-syntax` crate. They are newer than Go's, so characters that came after Unicode 15.0
//! are taken out again. Each table is built once, when a pattern first names it.

use std::{collections::BTreeMap, sync::LazyLock};

use parking_lot::Mutex;
use regex_syntax::hir::{Class, ClassUnicode, ClassUnicodeRange, HirKind};

use super::class::Ranges;

/// The scripts that Go finds. It misses those with two words in their name, and has no abbreviations.
const SCRIPTS: &str = "adlam ahom arabic armenian avestan balinese bamum batak bengali bhaiksuki bopomofo brahmi \
    braille buginese buhid carian chakma cham cherokee chorasmian common coptic cuneiform cypriot cyrillic deseret \
    devanagari dogra duployan elbasan elymaic ethiopic georgian glagolitic gothic grantha greek gujarati gurmukhi han \
    hangul hanunoo hatran hebrew hiragana inherited javanese kaithi kannada katakana kawi kharoshthi khmer khojki \
    khudawadi lao latin lepcha limbu lisu lycian lydian mahajani makasar malayalam mandaic manichaean marchen \
    medefaidrin miao modi mongolian mro multani myanmar nabataean nandinagari newa nko nushu ogham oriya osage osmanya \
    palmyrene phoenician rejang runic samaritan saurashtra sharada shavian siddham sinhala sogdian soyombo sundanese \
    syriac tagalog tagbanwa takri tamil tangsa tangut telugu thaana thai tibetan tifinagh tirhuta toto ugaritic vai \
    vithkuqi wancho yezidi yi";

/// A code point that no version of Unicode assigns.
const UNASSIGNED: char = '\u{378}';

static KNOWN_TO_GO: LazyLock<ClassUnicode> = LazyLock::new(|| property("Age=15.0").unwrap_or_else(ClassUnicode::empty));
static TABLES: Mutex<BTreeMap<String, Ranges>> = Mutex::new(BTreeMap::new());

/// The characters of a category or a script. Case, spaces, dashes and underscores in the name do not count.
pub fn table(name: &str) -> Option<Ranges> {
    let name = name.replace([' ', '-', '_'], "").to_ascii_lowercase();
    let mut tables = TABLES.lock();
    if !tables.contains_key(&name) {
        let ranges = build(&name)?.iter().map(|range| (range.start().into(), range.end().into())).collect();
        tables.insert(name.clone(), ranges);
    }
    tables.get(&name).cloned()
}

fn build(name: &str) -> Option<ClassUnicode> {
    let mut class = match name {
        // No text holds a surrogate.
        "cs" | "surrogate" => return Some(ClassUnicode::empty()),
        _ if SCRIPTS.split(' ').any(|script| script == name) => property(&format!("Script={name}"))?,
        // The crate would pass over a leading "is".
        _ if name.starts_with("is") || !name.bytes().all(|byte| byte.is_ascii_alphabetic()) => return None,
        _ => property(&format!("General_Category={name}"))?,
    };
    if class.iter().any(|range| (range.start()..=range.end()).contains(&UNASSIGNED)) {
        let mut unknown_to_go = KNOWN_TO_GO.clone();
        unknown_to_go.negate();
        class.union(&unknown_to_go);
    } else {
        class.intersect(&KNOWN_TO_GO);
    }
    Some(class)
}

fn property(query: &str) -> Option<ClassUnicode> {
    match regex_syntax::parse(&format!(r"\p{{{query}}}")).ok()?.into_kind() {
        HirKind::Class(Class::Unicode(class)) => Some(class),
        // A class of one character comes as that character.
        HirKind::Literal(literal) => str::from_utf8(&literal.0).ok()?.chars().next().map(only),
        _ => None,
    }
}

fn only(character: char) -> ClassUnicode {
    ClassUnicode::new([ClassUnicodeRange::new(character, character)])
}

/// A character in each of its cases. Some have three, as `k`, `K` and the Kelvin sign do.
pub fn cases_of(character: char) -> Vec<char> {
    let mut cases = only(character);
    cases.case_fold_simple();
    cases.iter().flat_map(|range| range.start()..=range.end()).collect()
}
