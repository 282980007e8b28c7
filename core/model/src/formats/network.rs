//! Formats for addresses and host names.

use std::{
    net::{IpAddr, Ipv4Addr, Ipv6Addr},
    sync::LazyLock,
};

use regex_syntax::hir::{Class, ClassUnicodeRange, HirKind};

use super::is_hex;

/// An address as Go read them before 1.17, and as Kubernetes still does: its numbers may have leading zeros.
pub fn parse_sloppy_ip(text: &str) -> Option<IpAddr> {
    if !text.contains(':') {
        return without_leading_zeros(text).parse::<Ipv4Addr>().ok().map(IpAddr::V4);
    }
    without_leading_zeros(text).parse::<Ipv6Addr>().ok().map(IpAddr::V6)
}

/// An address and the length of its prefix, both of which may have leading zeros.
pub fn parse_sloppy_cidr(text: &str) -> Option<(IpAddr, u8)> {
    let (address, bits) = text.split_once('/')?;
    let address = parse_sloppy_ip(address)?;
    if bits.starts_with('+') {
        return None;
    }
    let bits = bits.parse().ok()?;
    (bits <= if address.is_ipv4() { 32 } else { 128 }).then_some((address, bits))
}

fn without_leading_zeros(address: &str) -> String {
    let mut plain = String::with_capacity(address.len());
    for mut number in address.split_inclusive(['.', ':']) {
        while let Some(rest) = number.strip_prefix('0')
            && rest.starts_with(|digit: char| digit.is_ascii_hexdigit())
        {
            number = rest;
        }
        plain.push_str(number);
    }
    plain
}

/// Of 6, 8 or 20 bytes, in one of three notations.
pub fn is_mac(text: &str) -> bool {
    let has_groups = |separator, width, counts: [usize; 3]| {
        counts.contains(&text.split(separator).count()) && text.split(separator).all(|group| is_hex(group, &[width]))
    };
    has_groups(':', 2, [6, 8, 20]) || has_groups('-', 2, [6, 8, 20]) || has_groups('.', 4, [3, 4, 10])
}

/// A name without dots may have a dash only as its second character. One with dots ends in two or more letters.
pub fn is_hostname(text: &str) -> bool {
    if text.len() > 255 || text.split('.').any(|label| label.len() > 63) {
        return false;
    }
    let Some((labels, top_level)) = text.rsplit_once('.') else {
        let Some(rest) = text.strip_prefix(is_host_character) else { return false };
        return rest.strip_prefix('-').unwrap_or(rest).chars().all(is_host_character);
    };
    let is_label = |label: &str| {
        label.starts_with(is_host_character)
            && label.ends_with(is_host_character)
            && label.chars().all(|character| character == '-' || is_host_character(character))
    };
    labels.split('.').all(is_label) && top_level.chars().count() >= 2 && top_level.chars().all(is_letter)
}

fn is_host_character(character: char) -> bool {
    static SYMBOLS: LazyLock<Vec<ClassUnicodeRange>> = LazyLock::new(|| unicode_class(r"\p{S}"));
    character.is_ascii_digit() || is_letter(character) || is_in(&SYMBOLS, character)
}

/// Rust's `is_alphabetic` also takes marks and some numerals, which Go's `\p{L}` does not.
fn is_letter(character: char) -> bool {
    static LETTERS: LazyLock<Vec<ClassUnicodeRange>> = LazyLock::new(|| unicode_class(r"\p{L}"));
    if character.is_ascii() { character.is_ascii_alphabetic() } else { is_in(&LETTERS, character) }
}

fn unicode_class(pattern: &str) -> Vec<ClassUnicodeRange> {
    match regex_syntax::parse(pattern).map(regex_syntax::hir::Hir::into_kind) {
        Ok(HirKind::Class(Class::Unicode(class))) => class.ranges().to_vec(),
        _ => Vec::new(),
    }
}

fn is_in(ranges: &[ClassUnicodeRange], character: char) -> bool {
    let first_not_below = ranges.partition_point(|range| range.end() < character);
    ranges.get(first_not_below).is_some_and(|range| range.start() <= character)
}
