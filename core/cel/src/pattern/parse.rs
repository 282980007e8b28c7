//! Go's syntax of regular expressions, which is RE2's, with Go's limits and error messages.
//!
//! Open groups are kept in a list and not on the stack, because Go sets no limit on how deep `(?:` may nest.

use super::{
    class::{Class, Part},
    unicode,
};

/// The most that one repetition may count, and also the product of nested ones.
const MAX_REPEAT: u32 = 1000;
const MAX_HEIGHT: u32 = 1000;
/// Go allows a pattern 128 MiB for its instructions, of 40 bytes each, and as much for its classes' ranges, of 8.
const MAX_SIZE: usize = (128 << 20) / 40;
const MAX_RANGES: usize = (128 << 20) / 8;

const BAD_ESCAPE: &str = "invalid escape sequence";
const BAD_RANGE: &str = "invalid character class range";
const BAD_COUNT: &str = "invalid repeat count";

pub struct Parsed {
    pub root: Node,
    pub classes: Vec<Class>,
    /// How many instructions Go would compile it to.
    pub size: usize,
}

pub enum Node {
    /// A code point, which may be one that no text holds.
    Character(u32),
    /// The place of a class in [`Parsed::classes`].
    Class(u32),
    Look(Look),
    Sequence(Vec<Node>),
    /// The choices in the order of preference.
    Choice(Vec<Node>),
    Repeat {
        inner: Box<Node>,
        min: u32,
        max: Option<u32>,
        is_greedy: bool,
    },
}

/// A test of a place in the text, which takes no character.
#[derive(Clone, Copy, PartialEq)]
pub enum Look {
    TextStart,
    TextEnd,
    LineStart,
    LineEnd,
    WordBoundary,
    NoWordBoundary,
}

/// A node, with the measures that Go limits.
struct Measured {
    node: Node,
    size: usize,
    height: u32,
    /// The largest product of nested counts in it.
    copies: u32,
}

#[derive(Clone, Copy, Default)]
struct Flags {
    ignores_case: bool,
    is_multi_line: bool,
    dot_takes_newline: bool,
    is_ungreedy: bool,
}

#[derive(Default)]
struct Group {
    /// The choices before the last `|`.
    choices: Vec<Measured>,
    /// What has come since.
    sequence: Vec<Measured>,
    /// Nothing reads what a group captures, but such a group counts towards the limits.
    captures: bool,
    outer_flags: Flags,
}

struct Parser<'p> {
    whole: &'p str,
    rest: &'p str,
    flags: Flags,
    group: Group,
    outer_groups: Vec<Group>,
    classes: Vec<Class>,
    range_count: usize,
    /// Whether a `:]` may still come. Once a search has found none, no later `[:` searches the rest again.
    may_have_names: bool,
}

/// What is wrong, and the part of the pattern that it concerns.
type Step<'p, T = ()> = Result<T, (&'static str, &'p str)>;

pub fn parse(text: &str) -> Result<Parsed, String> {
    let parser = Parser {
        whole: text,
        rest: text,
        flags: Flags::default(),
        group: Group::default(),
        outer_groups: Vec::new(),
        classes: Vec::new(),
        range_count: 0,
        may_have_names: true,
    };
    parser.parse().map_err(|(why, part)| format!("error parsing regexp: {why}: `{part}`"))
}

impl<'p> Parser<'p> {
    fn parse(mut self) -> Step<'p, Parsed> {
        // The text from the last token on, if that was a repetition.
        let mut last_repetition = None;
        loop {
            let start = self.rest;
            if let Some(bounds) = self.repetition()? {
                self.repeat(bounds, start, last_repetition)?;
                last_repetition = Some(start);
                continue;
            }
            last_repetition = None;
            match self.next() {
                None => break,
                Some('(') if self.rest.starts_with('?') => self.open_with_options(start)?,
                Some('(') => self.open(true),
                Some(')') => self.close()?,
                Some('|') => self.group.end_choice(),
                Some('^') => self.look(if self.flags.is_multi_line { Look::LineStart } else { Look::TextStart }),
                Some('$') => self.look(if self.flags.is_multi_line { Look::LineEnd } else { Look::TextEnd }),
                Some('.') if self.flags.dot_takes_newline => self.class(Vec::new(), true),
                Some('.') => self.class(vec![Part::of(vec![('\n'.into(), '\n'.into())])], true),
                Some('[') => self.bracket_class(start)?,
                Some('\\') => self.escape(start)?,
                Some(character) => self.character(character.into()),
            }
        }
        let root = std::mem::take(&mut self.group).finish();
        let root = self.within_limits(root)?;
        if !self.outer_groups.is_empty() {
            return Err(("missing closing )", self.whole));
        }
        Ok(Parsed { root: root.node, classes: self.classes, size: root.size })
    }

    fn next(&mut self) -> Option<char> {
        let mut characters = self.rest.chars();
        let next = characters.next();
        self.rest = characters.as_str();
        next
    }

    fn take(&mut self, text: &str) -> bool {
        self.rest.strip_prefix(text).map(|rest| self.rest = rest).is_some()
    }

    /// The text that was read since `start` was the rest.
    fn since(&self, start: &'p str) -> &'p str {
        &start[..start.len() - self.rest.len()]
    }

    fn within_limits(&self, measured: Measured) -> Step<'p, Measured> {
        if measured.size > MAX_SIZE || self.range_count > MAX_RANGES {
            return Err(("expression too large", self.whole));
        }
        if measured.height > MAX_HEIGHT {
            return Err(("expression nests too deeply", self.whole));
        }
        Ok(measured)
    }

    fn leaf(&mut self, node: Node) {
        self.group.sequence.push(Measured { node, size: 1, height: 1, copies: 1 });
    }

    fn look(&mut self, look: Look) {
        self.leaf(Node::Look(look));
    }

    fn character(&mut self, code: u32) {
        if self.flags.ignores_case {
            self.class(vec![Part::of(vec![(code, code)])], false);
        } else {
            self.leaf(Node::Character(code));
        }
    }

    fn class(&mut self, parts: Vec<Part>, is_negated: bool) {
        self.range_count += parts.iter().map(|part| part.ranges.len()).sum::<usize>();
        self.leaf(Node::Class(self.classes.len() as u32));
        self.classes.push(Class::new(parts, is_negated, self.flags.ignores_case));
    }

    /// Reads `*`, `+`, `?` or a count in braces, and gives its least and most. Any other brace is a plain character.
    fn repetition(&mut self) -> Step<'p, Option<(u32, Option<u32>)>> {
        for (symbol, bounds) in [("*", (0, None)), ("+", (1, None)), ("?", (0, Some(1)))] {
            if self.take(symbol) {
                return Ok(Some(bounds));
            }
        }
        let start = self.rest;
        let Some((min, max, rest)) = counts(start) else { return Ok(None) };
        self.rest = rest;
        if min > MAX_REPEAT || max.is_some_and(|max| max > MAX_REPEAT || max < min) {
            return Err((BAD_COUNT, self.since(start)));
        }
        Ok(Some((min, max)))
    }

    fn repeat(&mut self, (min, max): (u32, Option<u32>), start: &'p str, last: Option<&'p str>) -> Step<'p> {
        let is_greedy = self.take("?") == self.flags.is_ungreedy;
        if let Some(last) = last {
            return Err(("invalid nested repetition operator", self.since(last)));
        }
        let inner = self.group.sequence.pop().ok_or(("missing argument to repetition operator", self.since(start)))?;
        let size = match max {
            Some(max) => inner.size * max as usize + (max - min) as usize,
            None if min == 0 => inner.size + 2,
            None => inner.size * min as usize + 1,
        };
        let copies = if max == Some(0) { 1 } else { inner.copies * max.unwrap_or(min).max(1) };
        let node = Node::Repeat { inner: Box::new(inner.node), min, max, is_greedy };
        let repeated = self.within_limits(Measured { node, size: size.max(1), height: inner.height + 1, copies })?;
        if copies > MAX_REPEAT {
            return Err((BAD_COUNT, self.since(start)));
        }
        self.group.sequence.push(repeated);
        Ok(())
    }

    fn open(&mut self, captures: bool) {
        let inner = Group { captures, outer_flags: self.flags, ..Group::default() };
        self.outer_groups.push(std::mem::replace(&mut self.group, inner));
    }

    /// After a `(` with a `?` next: a named group, flags, or a group with flags of its own.
    fn open_with_options(&mut self, start: &'p str) -> Step<'p> {
        const BAD_NAME: &str = "invalid named capture";
        if let Some(named) = ["?P<", "?<"].iter().find_map(|opening| self.rest.strip_prefix(opening))
            && !named.is_empty()
        {
            let (name, rest) = named.split_once('>').ok_or((BAD_NAME, start))?;
            self.rest = rest;
            if name.is_empty() || !name.bytes().all(|byte| byte.is_ascii_alphanumeric() || byte == b'_') {
                return Err((BAD_NAME, self.since(start)));
            }
            self.open(true);
            return Ok(());
        }

        self.next();
        let mut flags = self.flags;
        let mut is_on = true;
        loop {
            let is_after_dash = self.since(start).ends_with('-');
            match self.next() {
                Some('i') => flags.ignores_case = is_on,
                Some('m') => flags.is_multi_line = is_on,
                Some('s') => flags.dot_takes_newline = is_on,
                Some('U') => flags.is_ungreedy = is_on,
                Some('-') if is_on => is_on = false,
                Some(end @ (':' | ')')) if !is_after_dash => {
                    if end == ':' {
                        self.open(false);
                    }
                    self.flags = flags;
                    return Ok(());
                }
                _ => return Err(("invalid or unsupported Perl syntax", self.since(start))),
            }
        }
    }

    fn close(&mut self) -> Step<'p> {
        let outer = self.outer_groups.pop().ok_or(("unexpected )", self.whole))?;
        let group = std::mem::replace(&mut self.group, outer);
        self.flags = group.outer_flags;
        let finished = self.within_limits(group.finish())?;
        self.group.sequence.push(finished);
        Ok(())
    }

    /// After a backslash outside of brackets.
    fn escape(&mut self, start: &'p str) -> Step<'p> {
        let looks =
            [("A", Look::TextStart), ("z", Look::TextEnd), ("b", Look::WordBoundary), ("B", Look::NoWordBoundary)];
        if let Some((_, look)) = looks.into_iter().find(|(letter, _)| self.take(letter)) {
            self.look(look);
        } else if self.take("Q") {
            let (quoted, rest) = self.rest.split_once(r"\E").unwrap_or((self.rest, ""));
            self.rest = rest;
            quoted.chars().for_each(|character| self.character(character.into()));
        } else if let Some(part) = self.escaped_class(start)? {
            self.class(vec![part], false);
        } else {
            let code = self.escaped_character(start)?;
            self.character(code);
        }
        Ok(())
    }

    /// After a backslash, reads a class such as `\d`, `\pL` or `\P{^Greek}` if one is next.
    fn escaped_class(&mut self, start: &'p str) -> Step<'p, Option<Part>> {
        if let Some(part) = self.rest.chars().next().and_then(Part::perl) {
            self.next();
            return Ok(Some(part));
        }
        let is_negated = self.take("P");
        if !is_negated && !self.take("p") {
            return Ok(None);
        }
        let name = if self.take("{") {
            let (name, rest) = self.rest.split_once('}').ok_or((BAD_RANGE, start))?;
            self.rest = rest;
            name
        } else {
            let letter = self.rest;
            self.next();
            self.since(letter)
        };
        let ranges = unicode::table(name.strip_prefix('^').unwrap_or(name)).ok_or((BAD_RANGE, self.since(start)))?;
        Ok(Some(Part { ranges, is_negated: is_negated != name.starts_with('^') }))
    }

    /// After a backslash, reads one character.
    fn escaped_character(&mut self, start: &'p str) -> Step<'p, u32> {
        let octal_digit = |text: &str| text.chars().next()?.to_digit(8);
        let code = match self.next().ok_or(("trailing backslash at end of expression", ""))? {
            // Alone, any other digit than 0 would refer to a group, which Go does not do.
            first @ '0'..='7' if first == '0' || octal_digit(self.rest).is_some() => {
                let mut code = first.to_digit(8).unwrap_or_default();
                for _ in 0..2 {
                    let Some(digit) = octal_digit(self.rest) else { break };
                    code = code * 8 + digit;
                    self.next();
                }
                Some(code)
            }
            'x' => self.hexadecimal(),
            'a' => Some(0x07),
            't' => Some(0x09),
            'n' => Some(0x0a),
            'v' => Some(0x0b),
            'f' => Some(0x0c),
            'r' => Some(0x0d),
            mark if mark.is_ascii() && !mark.is_ascii_alphanumeric() => Some(mark.into()),
            _ => None,
        };
        code.ok_or((BAD_ESCAPE, self.since(start)))
    }

    /// Two digits, or any number of them in braces.
    fn hexadecimal(&mut self) -> Option<u32> {
        if !self.take("{") {
            let (high, low) = (self.next()?, self.next()?);
            return Some(high.to_digit(16)? * 16 + low.to_digit(16)?);
        }
        let mut code = self.next()?.to_digit(16)?;
        while !self.take("}") {
            code = Some(code * 16 + self.next()?.to_digit(16)?).filter(|code| *code <= char::MAX.into())?;
        }
        Some(code)
    }

    /// After a `[`. A `]` that comes first is a plain character.
    fn bracket_class(&mut self, start: &'p str) -> Step<'p> {
        let is_negated = self.take("^");
        let mut parts = Vec::new();
        let mut ranges = Vec::new();
        while (parts.is_empty() && ranges.is_empty()) || !self.take("]") {
            let item = self.rest;
            if self.may_have_names
                && let Some(named) = item.strip_prefix("[:")
            {
                if let Some((name, rest)) = named.split_once(":]") {
                    self.rest = rest;
                    parts.push(Part::posix(name).ok_or((BAD_RANGE, self.since(item)))?);
                    continue;
                }
                self.may_have_names = false;
            }
            if self.take("\\") {
                if let Some(part) = self.escaped_class(item)? {
                    parts.push(part);
                    continue;
                }
                self.rest = item;
            }
            let first = self.class_character(start)?;
            let is_range = self.rest.len() > 1 && !self.rest.starts_with("-]") && self.take("-");
            let last = if is_range { self.class_character(start)? } else { first };
            if last < first {
                return Err((BAD_RANGE, self.since(item)));
            }
            ranges.push((first, last));
        }
        parts.push(Part::of(ranges));
        self.class(parts, is_negated);
        Ok(())
    }

    fn class_character(&mut self, class: &'p str) -> Step<'p, u32> {
        let start = self.rest;
        match self.next().ok_or(("missing closing ]", class))? {
            '\\' => self.escaped_character(start),
            character => Ok(character.into()),
        }
    }
}

/// Reads `{2}`, `{2,}` or `{2,5}`, and gives the rest of the text too.
fn counts(text: &str) -> Option<(u32, Option<u32>, &str)> {
    fn number(text: &str) -> Option<(u32, &str)> {
        let (digits, rest) = text.split_at(text.bytes().take_while(u8::is_ascii_digit).count());
        let is_number = digits == "0" || digits.starts_with(|first| first != '0');
        is_number.then(|| (digits.parse().unwrap_or(u32::MAX), rest))
    }
    let (min, rest) = number(text.strip_prefix('{')?)?;
    let (max, rest) = match rest.strip_prefix(',') {
        None => (Some(min), rest),
        Some(rest) if rest.starts_with('}') => (None, rest),
        Some(rest) => number(rest).map(|(max, rest)| (Some(max), rest))?,
    };
    Some((min, max, rest.strip_prefix('}')?))
}

impl Group {
    fn end_choice(&mut self) {
        let sequence = std::mem::take(&mut self.sequence);
        self.choices.push(combine(sequence, Node::Sequence));
    }

    fn finish(mut self) -> Measured {
        self.end_choice();
        let forks = self.choices.len() - 1;
        let mut whole = combine(self.choices, Node::Choice);
        whole.size += forks;
        if self.captures {
            whole.size += 2;
            whole.height += 1;
        }
        whole
    }
}

fn combine(mut parts: Vec<Measured>, make: fn(Vec<Node>) -> Node) -> Measured {
    if parts.len() == 1 {
        return parts.remove(0);
    }
    Measured {
        size: parts.iter().map(|part| part.size).sum::<usize>().max(1),
        height: parts.iter().map(|part| part.height).max().unwrap_or(0) + 1,
        copies: parts.iter().map(|part| part.copies).max().unwrap_or(1),
        node: make(parts.into_iter().map(|part| part.node).collect()),
    }
}
