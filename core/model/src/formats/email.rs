//! The format `email`: one address as Go's `mail.ParseAddress` reads it.
//!
//! That is RFC 5322's grammar, so a name, comments and a group of one are all allowed: `team: Ann <ann@example.com>;`.

use std::net::IpAddr;

use base64::{Engine, prelude::BASE64_STANDARD};

const BLANKS: [char; 2] = [' ', '\t'];

pub fn is_address(text: &str) -> bool {
    let mut reader = Reader { rest: text };
    reader.address(true).is_some() && reader.skip_comments().is_some() && reader.rest.is_empty()
}

/// Each method reads one part of the grammar, and gives `None` if the text does not start with that.
#[derive(Clone, Copy)]
struct Reader<'a> {
    rest: &'a str,
}

impl<'a> Reader<'a> {
    fn address(&mut self, may_be_group: bool) -> Option<()> {
        self.skip_blanks();
        let mut bare = *self;
        if bare.mailbox().is_some() {
            *self = bare;
            self.skip_blanks();
            if self.rest.starts_with('(') && self.comment()?.split(BLANKS).any(has_unknown_charset) {
                return None;
            }
            return Some(());
        }
        if !self.rest.starts_with('<') {
            self.display_name()?;
        }
        self.skip_blanks();
        if may_be_group && self.expect(':').is_some() {
            // A group is an address only if it has exactly one member.
            self.address(false)?;
            self.skip_comments()?;
            return self.expect(';');
        }
        self.expect('<')?;
        self.mailbox()?;
        self.expect('>')
    }

    /// `local@domain`.
    fn mailbox(&mut self) -> Option<()> {
        self.skip_blanks();
        let local = if self.rest.starts_with('"') { self.quoted()? } else { self.dotted_atom()? };
        if local.is_empty() {
            return None;
        }
        self.expect('@')?;
        self.skip_blanks();
        if self.expect('[').is_none() {
            return self.dotted_atom().map(drop);
        }
        let (address, rest) = self.rest.split_once(']')?;
        self.rest = rest;
        address.parse::<IpAddr>().ok().map(drop)
    }

    /// One or more words. The name ends at the first that cannot be read.
    fn display_name(&mut self) -> Option<()> {
        self.word()?;
        loop {
            self.skip_comments()?;
            if self.word().is_none() {
                return Some(());
            }
        }
    }

    fn word(&mut self) -> Option<&'a str> {
        if self.rest.starts_with('"') { self.quoted() } else { self.atom().filter(|word| !has_unknown_charset(word)) }
    }

    fn atom(&mut self) -> Option<&'a str> {
        let end = self.rest.find(|character| !is_visible(character) || "()<>[]:;@\\,\"".contains(character));
        let (atom, rest) = self.rest.split_at(end.unwrap_or(self.rest.len()));
        self.rest = rest;
        (!atom.is_empty()).then_some(atom)
    }

    fn dotted_atom(&mut self) -> Option<&'a str> {
        self.atom().filter(|atom| !atom.split('.').any(str::is_empty))
    }

    /// What stands between two quotes.
    fn quoted(&mut self) -> Option<&'a str> {
        let inside = self.rest.strip_prefix('"')?;
        let mut is_escaped = false;
        for (place, character) in inside.char_indices() {
            if !is_visible(character) && !BLANKS.contains(&character) {
                return None;
            }
            if character == '"' && !is_escaped {
                self.rest = &inside[place + 1..];
                return Some(&inside[..place]);
            }
            is_escaped = character == '\\' && !is_escaped;
        }
        None
    }

    /// What stands between two parentheses, which may nest.
    fn comment(&mut self) -> Option<&'a str> {
        let inside = self.rest.strip_prefix('(')?;
        let mut depth = 1_usize;
        let mut characters = inside.char_indices();
        while let Some((place, character)) = characters.next() {
            match character {
                '\\' => _ = characters.next(),
                '(' => depth += 1,
                ')' => depth -= 1,
                _ => {}
            }
            if depth == 0 {
                self.rest = &inside[place + 1..];
                return Some(&inside[..place]);
            }
        }
        None
    }

    fn skip_comments(&mut self) -> Option<()> {
        self.skip_blanks();
        while self.rest.starts_with('(') {
            self.comment()?;
            self.skip_blanks();
        }
        Some(())
    }

    fn skip_blanks(&mut self) {
        self.rest = self.rest.trim_start_matches(BLANKS);
    }

    fn expect(&mut self, character: char) -> Option<()> {
        self.rest = self.rest.strip_prefix(character)?;
        Some(())
    }
}

fn is_visible(character: char) -> bool {
    character.is_ascii_graphic() || !character.is_ascii()
}

/// Whether this is a well-formed RFC 2047 word, `=?charset?encoding?text?=`, in a charset that Go cannot decode.
fn has_unknown_charset(word: &str) -> bool {
    let parts: Vec<_> = word.split('?').collect();
    let ["=", charset, encoding, text, "="] = parts[..] else { return false };
    let starts_with_hex = |rest: &str| rest.get(..2).is_some_and(|digits| super::is_hex(digits, &[2]));
    let is_well_formed = match encoding {
        "B" | "b" => BASE64_STANDARD.decode(text).is_ok(),
        "Q" | "q" => text.is_ascii() && text.split('=').skip(1).all(starts_with_hex),
        _ => false,
    };
    is_well_formed && !["", "utf-8", "iso-8859-1", "us-ascii"].iter().any(|known| charset.eq_ignore_ascii_case(known))
}
