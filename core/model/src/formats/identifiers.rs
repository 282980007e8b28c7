//! Formats for numbers that identify something: UUIDs, books, cards and people.

use super::{is_hex, is_space};

/// Each of the four dashes is optional. Versions 4 and 5 must also be of the usual variant.
pub fn is_uuid(text: &str, version: Option<u8>) -> bool {
    let mut groups = [""; 5];
    let mut rest = text;
    for (index, width) in [8, 4, 4, 4, 12].into_iter().enumerate() {
        if index > 0 {
            rest = rest.strip_prefix('-').unwrap_or(rest);
        }
        match rest.split_at_checked(width) {
            Some((group, after)) if is_hex(group, &[width]) => (groups[index], rest) = (group, after),
            _ => return false,
        }
    }
    let has_version = version.is_none_or(|version| groups[2].starts_with(char::from(version)));
    let has_variant = matches!(version, None | Some(b'3')) || groups[3].starts_with(['8', '9', 'a', 'b', 'A', 'B']);
    rest.is_empty() && has_version && has_variant
}

/// The digits of an ISBN, without spaces and dashes. An `X` is ten.
fn isbn_digits(text: &str) -> Option<Vec<u32>> {
    let characters = text.chars().filter(|&character| character != '-' && !is_space(character));
    characters.map(|character| if character == 'X' { Some(10) } else { character.to_digit(10) }).collect()
}

pub fn is_isbn10(text: &str) -> bool {
    let Some(digits) = isbn_digits(text).filter(|digits| digits.len() == 10) else { return false };
    let sum: u32 = digits.iter().zip(1..).map(|(digit, weight)| digit * weight).sum();
    !digits[..9].contains(&10) && sum.is_multiple_of(11)
}

pub fn is_isbn13(text: &str) -> bool {
    let Some(digits) = isbn_digits(text).filter(|digits| digits.len() == 13) else { return false };
    let sum: u32 = digits.iter().zip([1, 3].into_iter().cycle()).map(|(digit, weight)| digit * weight).sum();
    !digits.contains(&10) && sum.is_multiple_of(10)
}

/// The digits must be those of a known issuer and pass Luhn's check. Anything may stand between them.
pub fn is_credit_card(text: &str) -> bool {
    let digits: Vec<u32> = text.chars().filter_map(|character| character.to_digit(10)).collect();
    let has_issuer = matches!(
        (digits.len(), digits.as_slice()),
        (13 | 16, [4, ..])
            | (14, [3, 0, 0..=5, ..] | [3, 6 | 8, ..])
            | (15, [3, 4 | 7, ..] | [2, 1, 3, 1, ..] | [1, 8, 0, 0, ..])
            | (16, [5, 1..=5, ..] | [6, 0, 1, 1, ..] | [6 | 3, 5, ..])
    );
    let weighted = digits.iter().rev().zip([1, 2].into_iter().cycle()).map(|(digit, weight)| digit * weight);
    has_issuer && weighted.map(|product| product / 10 + product % 10).sum::<u32>().is_multiple_of(10)
}

pub fn is_social_security_number(text: &str) -> bool {
    let fits_place = |(place, byte): (usize, u8)| match place {
        3 | 6 => byte == b'-' || byte == b' ',
        _ => byte.is_ascii_digit(),
    };
    text.len() == 11 && text.bytes().enumerate().all(fits_place)
}
