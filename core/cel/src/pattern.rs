//! Regular expressions as Go reads them.

use std::sync::OnceLock;

use regex_automata::{meta, nfa::thompson::WhichCaptures};
use regex_syntax::{
    ParserBuilder,
    hir::{Class, ClassUnicode, ClassUnicodeRange, Hir, HirKind, Repetition},
};
use serde::Deserialize;

pub const MAX_COMPILED_BYTES: usize = 16 << 20;
pub const TOO_LARGE: &str = "error parsing regexp: expression too large";

/// Compiled when it is first used, so that a large definition is quick to load.
#[derive(Debug, Deserialize)]
#[serde(from = "String")]
pub struct Pattern {
    pub text: String,
    compiled: OnceLock<Result<Regex, String>>,
}

impl From<String> for Pattern {
    fn from(text: String) -> Self {
        Self { text, compiled: OnceLock::new() }
    }
}

impl Pattern {
    pub fn regex(&self) -> Result<&Regex, &String> {
        self.compiled.get_or_init(|| compile(&self.text, Alphabet::Unicode)).as_ref()
    }
}

/// A compiled pattern.
#[derive(Debug)]
pub struct Regex {
    engine: meta::Regex,
    /// How many characters and classes it has once its repetitions are written out. A search may try them all for each
    /// byte of its text.
    pub steps: u64,
}

impl Regex {
    pub fn is_match(&self, text: &str) -> bool {
        self.engine.is_match(text)
    }

    pub fn find_all<'a>(&'a self, text: &'a str) -> impl Iterator<Item = &'a str> {
        self.engine.find_iter(text).filter_map(|found| text.get(found.range()))
    }

    /// The memory that it takes, which also measures the work of compiling it.
    pub fn bytes(&self) -> usize {
        self.engine.memory_usage()
    }
}

/// The characters that a pattern will meet. `\p{L}{1,253}` takes megabytes for Unicode, and kilobytes for ASCII.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Alphabet {
    Ascii,
    Unicode,
}

impl Alphabet {
    pub fn of(text: &str) -> Self {
        if text.is_ascii() { Self::Ascii } else { Self::Unicode }
    }
}

pub fn compile(text: &str, alphabet: Alphabet) -> Result<Regex, String> {
    let syntax = ParserBuilder::new().octal(true).build().parse(&translate(text)).map_err(|error| {
        let error = error.to_string();
        format!("error parsing regexp: {}", error.lines().last().unwrap_or_default().trim_start_matches("error: "))
    })?;
    let syntax = if alphabet == Alphabet::Ascii { narrow_to_ascii(syntax) } else { syntax };
    // Nothing reads a group, and a search would keep room for every group in every state.
    let config = meta::Config::new().nfa_size_limit(Some(MAX_COMPILED_BYTES)).which_captures(WhichCaptures::Implicit);
    match meta::Builder::new().configure(config).build_from_hir(&syntax) {
        Ok(engine) => Ok(Regex { engine, steps: steps_of(&syntax) }),
        Err(_) => Err(TOO_LARGE.into()),
    }
}

/// Drops from each class the characters that ASCII text cannot hold, which changes no match in such text.
fn narrow_to_ascii(syntax: Hir) -> Hir {
    match syntax.into_kind() {
        HirKind::Class(Class::Unicode(mut class)) => {
            class.intersect(&ClassUnicode::new([ClassUnicodeRange::new('\0', '\x7f')]));
            Hir::class(Class::Unicode(class))
        }
        HirKind::Repetition(repeated) => {
            Hir::repetition(Repetition { sub: Box::new(narrow_to_ascii(*repeated.sub)), ..repeated })
        }
        HirKind::Capture(group) => narrow_to_ascii(*group.sub),
        HirKind::Concat(parts) => Hir::concat(parts.into_iter().map(narrow_to_ascii).collect()),
        HirKind::Alternation(choices) => Hir::alternation(choices.into_iter().map(narrow_to_ascii).collect()),
        HirKind::Class(bytes) => Hir::class(bytes),
        HirKind::Literal(literal) => Hir::literal(literal.0),
        HirKind::Look(look) => Hir::look(look),
        HirKind::Empty => Hir::empty(),
    }
}

fn steps_of(syntax: &Hir) -> u64 {
    match syntax.kind() {
        HirKind::Repetition(repeated) => {
            let times = repeated.max.unwrap_or(repeated.min).max(1);
            steps_of(&repeated.sub).saturating_mul(times.into())
        }
        HirKind::Literal(literal) => literal.0.len() as u64,
        other => other.subs().iter().map(steps_of).fold(0, u64::saturating_add).max(1),
    }
}

/// Go's short classes are ASCII, and much that is an operator to the `regex` crate is a plain character to Go.
fn translate(go: &str) -> String {
    let mut out = String::new();
    let mut rest = go;
    let mut in_class = false;
    while let Some(character) = rest.chars().next() {
        let mut taken = character.len_utf8();
        match character {
            '\\' => taken = translate_escape(rest, &mut out),
            '[' if !in_class => {
                in_class = true;
                taken += usize::from(rest[1..].starts_with('^'));
                out.push_str(&rest[..taken]);
                if let Some(literal) = rest[taken..].chars().next().filter(|first| matches!(first, ']' | '-')) {
                    out.extend(['\\', literal]);
                    taken += 1;
                }
            }
            '[' if rest.starts_with("[:") && rest.contains(":]") => {
                taken = rest.find(":]").map_or(taken, |end| end + 2);
                out.push_str(&rest[..taken]);
            }
            ']' if in_class => {
                in_class = false;
                out.push(']');
            }
            '[' | '&' | '~' if in_class => out.extend(['\\', character]),
            '-' if in_class && (out.ends_with([']', '-']) && !out.ends_with("\\]") || rest.starts_with("-]")) => {
                out.push_str("\\-")
            }
            '{' if !in_class && !is_repetition(rest) => out.push_str("\\{"),
            _ => out.push(character),
        }
        rest = &rest[taken..];
    }
    out
}

/// Returns how many bytes of the pattern the escape took.
fn translate_escape(rest: &str, out: &mut String) -> usize {
    let escaped = rest[1..].chars().next();
    let mut taken = 1 + escaped.map_or(0, char::len_utf8);
    match escaped {
        Some('d') => out.push_str("[0-9]"),
        Some('D') => out.push_str("[^0-9]"),
        Some('w') => out.push_str("[0-9A-Za-z_]"),
        Some('W') => out.push_str("[^0-9A-Za-z_]"),
        Some('s') => out.push_str(r"[\t\n\f\r ]"),
        Some('S') => out.push_str(r"[^\t\n\f\r ]"),
        Some(literal @ ('<' | '>')) => out.push(literal),
        Some('Q') => {
            let (quoted, after) = rest[2..].split_once(r"\E").unwrap_or((&rest[2..], ""));
            out.push_str(&regex_syntax::escape(quoted));
            taken = rest.len() - after.len();
        }
        Some('p' | 'P' | 'x') if rest[2..].starts_with('{') => {
            taken = rest.find('}').map_or(rest.len(), |end| end + 1);
            out.push_str(&rest[..taken]);
        }
        _ => out.push_str(&rest[..taken]),
    }
    taken
}

fn is_repetition(text: &str) -> bool {
    let inside = &text[1..];
    let length = inside.bytes().take_while(|byte| byte.is_ascii_digit() || *byte == b',').count();
    inside.starts_with(|first: char| first.is_ascii_digit()) && inside[length..].starts_with('}')
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn patterns_mean_what_they_mean_to_go() {
        for (pattern, taken, refused) in [
            (r"^\d+$", "12", "١٢"),
            (r"^[\w-.]{1,253}$", "a-b.c", "é"),
            (r"^[[a&&~]+$", "[a&~", "b"),
            (r"^[]a]$", "]", "b"),
            (r"^\$\{a}{b}$", "${a}{b}", "$ab"),
            (r"^\Qa.b\E\p{Lu}[[:digit:]]\<$", "a.bÉ1<", "axbÉ1<"),
        ] {
            let regex = compile(pattern, Alphabet::Unicode).unwrap();
            assert!(regex.is_match(taken) && !regex.is_match(refused), "{pattern}");
        }
        assert!(["(", "(?=a)", "[", "\\"].into_iter().all(|pattern| compile(pattern, Alphabet::Unicode).is_err()));
    }

    #[test]
    fn a_pattern_narrowed_to_ascii_finds_the_same_in_ascii_text() {
        let parts = [
            r"\p{L}",
            r"\PL+?",
            "[^a]*",
            "[é-ü]?",
            "(é|a|.1)",
            "(?i)\u{212a}",
            r"\b",
            ".{1,2}",
            "^",
            "$",
            "|",
            "(a|)*",
        ];
        let mut rng = fastrand::Rng::with_seed(7);
        for _ in 0..100 {
            let pattern: String = (0..3).map(|_| parts[rng.usize(..parts.len())]).collect();
            let [narrow, whole] = [Alphabet::Ascii, Alphabet::Unicode].map(|it| compile(&pattern, it).unwrap());
            for text in ["", "a", "aK1", "1 k\n", "-aa1-"] {
                assert!(narrow.find_all(text).eq(whole.find_all(text)), "{pattern} in {text:?}");
            }
        }
    }
}
