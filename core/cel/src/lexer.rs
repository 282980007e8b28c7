//! Splits an expression's source into tokens.

use super::{Rejection, syntax::Literal};

#[derive(Clone, Debug, PartialEq)]
pub enum Token<'a> {
    Literal(Literal),
    Name(&'a str),
    Sign(&'static str),
    End,
}

const SIGNS: [&str; 24] = [
    "&&", "||", "==", "!=", "<=", ">=", "<", ">", "+", "-", "*", "/", "%", "!", "?", ":", ".", ",", "(", ")", "[", "]",
    "{", "}",
];

/// Each token with the byte at which it starts. The last is `End`.
pub fn tokens(source: &str) -> Result<Vec<(usize, Token<'_>)>, Rejection> {
    let mut tokens = Vec::new();
    let mut rest = source.trim_start();
    while !rest.is_empty() {
        let at = source.len() - rest.len();
        let length = match rest.starts_with("//") {
            true => rest.find('\n').unwrap_or(rest.len()),
            false => {
                let (token, length) =
                    token(rest).ok_or_else(|| Rejection::at(at, "Syntax error: token recognition error"))?;
                tokens.push((at, token));
                length
            }
        };
        rest = rest[length..].trim_start();
    }
    tokens.push((source.len(), Token::End));
    Ok(tokens)
}

fn token(text: &str) -> Option<(Token<'_>, usize)> {
    let word = &text[..text.bytes().take_while(|byte| byte.is_ascii_alphanumeric() || *byte == b'_').count()];
    let prefix = word.to_ascii_lowercase();
    if text[word.len()..].starts_with(['"', '\'']) && ["", "r", "b", "rb", "br"].contains(&prefix.as_str()) {
        let (bytes, length) = quoted(&text[word.len()..], prefix.contains('r'), prefix.contains('b'))?;
        let literal =
            if prefix.contains('b') { Literal::Bytes(bytes) } else { Literal::Text(String::from_utf8(bytes).ok()?) };
        return Some((Token::Literal(literal), word.len() + length));
    }
    if text.trim_start_matches('.').starts_with(|first: char| first.is_ascii_digit()) {
        return number(text).map(|(literal, length)| (Token::Literal(literal), length));
    }
    Some(match word {
        "" => SIGNS.into_iter().find(|sign| text.starts_with(sign)).map(|sign| (Token::Sign(sign), sign.len()))?,
        "true" | "false" => (Token::Literal(Literal::Bool(word == "true")), word.len()),
        "null" => (Token::Literal(Literal::Null), word.len()),
        "in" => (Token::Sign("in"), word.len()),
        name => (Token::Name(name), name.len()),
    })
}

fn number(text: &str) -> Option<(Literal, usize)> {
    let (radix, start) = if text.starts_with("0x") { (16, 2) } else { (10, 0) };
    let digits_from = |from: usize| from + text[from..].chars().take_while(|digit| digit.is_digit(radix)).count();
    let whole = digits_from(start);
    let mut end = whole;
    if radix == 10 && text[end..].starts_with('.') && digits_from(end + 1) > end + 1 {
        end = digits_from(end + 1);
    }
    if radix == 10 && text[end..].starts_with(['e', 'E']) {
        end = digits_from(end + 1 + usize::from(text[end + 1..].starts_with(['+', '-'])));
    }
    if end > whole {
        return Some((Literal::Double(text[..end].parse().ok()?), end));
    }
    let value = u64::from_str_radix(&text[start..end], radix).ok()?;
    Some(match text[end..].starts_with(['u', 'U']) {
        true => (Literal::Uint(value), end + 1),
        false => (Literal::Int(value.try_into().ok()?), end),
    })
}

fn quoted(text: &str, is_raw: bool, is_bytes: bool) -> Option<(Vec<u8>, usize)> {
    let mark = ["\"\"\"", "'''", "\"", "'"].into_iter().find(|mark| text.starts_with(mark))?;
    let mut bytes = Vec::new();
    let mut rest = &text[mark.len()..];
    while !rest.starts_with(mark) {
        let mut character = rest.chars().next().filter(|character| mark.len() > 1 || *character != '\n')?;
        rest = &rest[character.len_utf8()..];
        if character == '\\' && !is_raw {
            let (code, length) = escape(rest)?;
            rest = &rest[length..];
            if is_bytes {
                bytes.push(code.try_into().ok()?);
                continue;
            }
            character = char::from_u32(code)?;
        }
        bytes.extend(character.encode_utf8(&mut [0; 4]).bytes());
    }
    Some((bytes, text.len() - rest.len() + mark.len()))
}

/// What follows a backslash: its code, and its length.
fn escape(text: &str) -> Option<(u32, usize)> {
    let coded = |skip: usize, digits: usize, radix| {
        Some((u32::from_str_radix(text.get(skip..skip + digits)?, radix).ok()?, skip + digits))
    };
    match text.chars().next()? {
        'x' | 'X' => coded(1, 2, 16),
        'u' => coded(1, 4, 16),
        'U' => coded(1, 8, 16),
        '0'..='3' => coded(0, 3, 8),
        plain @ ('\\' | '?' | '"' | '\'' | '`') => Some((plain.into(), 1)),
        letter => "abtnvfr".find(letter).map(|position| (position as u32 + 7, 1)),
    }
}
