//! Cuts source text into tokens, and reads the text of string literals.
//!
//! Each token is the longest that fits. Text that starts no token is reported and dropped, and the parser goes on with
//! the rest, which is why one stray character can draw two messages from Kubernetes.

use super::Issues;

/// Longer symbols come first, so that `<=` is not read as `<`.
const SYMBOLS: [&str; 24] = [
    "==", "!=", "<=", ">=", "&&", "||", "<", ">", "[", "]", "{", "}", "(", ")", ".", ",", "-", "!", "?", ":", "+", "*",
    "/", "%",
];
const KEYWORDS: [&str; 4] = ["in", "true", "false", "null"];

#[derive(Clone, Copy, PartialEq)]
pub enum TokenKind {
    /// An operator, a bracket or a keyword.
    Symbol,
    Name,
    /// A name in backticks, which CEL's grammar has and Kubernetes does not allow.
    QuotedName,
    Int,
    Uint,
    Double,
    String,
    Bytes,
    End,
}

#[derive(Clone, Copy)]
pub struct Token<'s> {
    pub kind: TokenKind,
    pub text: &'s str,
    pub at: usize,
}

impl Token<'_> {
    pub fn is(&self, symbol: &str) -> bool {
        matches!(self.kind, TokenKind::Symbol | TokenKind::End) && self.text == symbol
    }
}

/// The text of the token that ends every expression.
pub const END: &str = "<EOF>";

/// The length in bytes of a token, or else of the text up to and including the character that does not fit.
type Scanned<T = usize> = Result<T, usize>;

pub fn tokens<'s>(source: &'s str, issues: &mut Issues) -> Vec<Token<'s>> {
    let mut tokens = Vec::new();
    let mut rest = skip_blanks(source);
    while !rest.is_empty() {
        let at = source.len() - rest.len();
        let length = match scan(rest) {
            Ok((kind, length)) => {
                tokens.push(Token { kind, text: &rest[..length], at });
                length
            }
            Err(length) => {
                issues.report(at, format!("Syntax error: token recognition error at: '{}'", &rest[..length]));
                length
            }
        };
        rest = skip_blanks(&rest[length..]);
    }
    tokens.push(Token { kind: TokenKind::End, text: END, at: source.len() });
    tokens
}

fn skip_blanks(mut text: &str) -> &str {
    loop {
        text = text.trim_start_matches([' ', '\t', '\r', '\n', '\x0c']);
        if !text.starts_with("//") {
            return text;
        }
        text = text.trim_start_matches(|character| character != '\n');
    }
}

fn scan(text: &str) -> Scanned<(TokenKind, usize)> {
    if let Some(number) = scan_number(text) {
        return Ok(number);
    }
    if text.starts_with(['"', '\'']) {
        return Ok((TokenKind::String, scan_string(text, false)?));
    }
    if text.starts_with(|first: char| first.is_ascii_alphabetic() || first == '_') {
        return Ok(scan_word(text));
    }
    if let Some(inner) = text.strip_prefix('`') {
        let length = count(inner, |byte| byte.is_ascii_alphanumeric() || b"_.-/ ".contains(&byte));
        if length > 0 && inner[length..].starts_with('`') {
            return Ok((TokenKind::QuotedName, length + 2));
        }
        return Err(through_character(text, length + 1));
    }
    match SYMBOLS.iter().find(|symbol| text.starts_with(**symbol)) {
        Some(symbol) => Ok((TokenKind::Symbol, symbol.len())),
        None if text.starts_with(['=', '&', '|']) => Err(through_character(text, 1)),
        None => Err(through_character(text, 0)),
    }
}

fn count(text: &str, fits: impl Fn(u8) -> bool) -> usize {
    text.bytes().take_while(|byte| fits(*byte)).count()
}

/// The offset after the character at `at`, if there is one.
fn through_character(text: &str, at: usize) -> usize {
    at + text[at..].chars().next().map_or(0, char::len_utf8)
}

/// A name, a keyword, or a literal with a prefix such as `r` or `b`.
fn scan_word(text: &str) -> (TokenKind, usize) {
    let length = count(text, |byte| byte.is_ascii_alphanumeric() || byte == b'_');
    let (word, rest) = text.split_at(length);
    let literal = match word {
        "r" | "R" => Some((TokenKind::String, true)),
        "b" | "B" => Some((TokenKind::Bytes, false)),
        "br" | "bR" | "Br" | "BR" => Some((TokenKind::Bytes, true)),
        _ => None,
    };
    if let Some((kind, is_raw)) = literal
        && rest.starts_with(['"', '\''])
        && let Ok(quoted) = scan_string(rest, is_raw)
    {
        return (kind, length + quoted);
    }
    (if KEYWORDS.contains(&word) { TokenKind::Symbol } else { TokenKind::Name }, length)
}

fn scan_number(text: &str) -> Option<(TokenKind, usize)> {
    let digits = |from: usize| count(&text[from..], |byte| byte.is_ascii_digit());
    let integer = |length: usize| match text[length..].starts_with(['u', 'U']) {
        true => (TokenKind::Uint, length + 1),
        false => (TokenKind::Int, length),
    };
    let hex_digits = text.strip_prefix("0x").map_or(0, |rest| count(rest, |byte| byte.is_ascii_hexdigit()));
    if hex_digits > 0 {
        return Some(integer(2 + hex_digits));
    }
    let whole = digits(0);
    let mut length = whole;
    if text[length..].starts_with('.') && digits(length + 1) > 0 {
        length += 1 + digits(length + 1);
    }
    if length == 0 {
        return None;
    }
    if text[length..].starts_with(['e', 'E']) {
        let exponent = length + 1 + usize::from(text[length + 1..].starts_with(['+', '-']));
        if digits(exponent) > 0 {
            length = exponent + digits(exponent);
        }
    }
    Some(if length == whole { integer(length) } else { (TokenKind::Double, length) })
}

/// `text` starts with a quote.
fn scan_string(text: &str, is_raw: bool) -> Scanned {
    let quote = &text[..1];
    let triple = quote.repeat(3);
    if text.starts_with(&triple)
        && let Ok(length) = scan_until(text, &triple, is_raw)
    {
        return Ok(length);
    }
    scan_until(text, quote, is_raw)
}

fn scan_until(text: &str, quotes: &str, is_raw: bool) -> Scanned {
    let mut at = quotes.len();
    loop {
        let rest = &text[at..];
        if rest.starts_with(quotes) {
            return Ok(at + quotes.len());
        }
        if rest.is_empty() || (quotes.len() == 1 && rest.starts_with(['\n', '\r'])) {
            return Err(through_character(text, at));
        }
        at = match rest.starts_with('\\') && !is_raw {
            true => at + scan_escape(rest).map_err(|length| at + length)?,
            false => through_character(text, at),
        };
    }
}

/// `text` starts with a backslash.
fn scan_escape(text: &str) -> Scanned {
    let (digits, radix) = match text.as_bytes().get(1) {
        Some(b'x' | b'X') => (2, 16),
        Some(b'u') => (4, 16),
        Some(b'U') => (8, 16),
        Some(b'0'..=b'3') => (2, 8),
        Some(letter) if b"abfnrtv\"'\\?`".contains(letter) => return Ok(2),
        _ => return Err(through_character(text, 1)),
    };
    let found = text[2..].chars().take(digits).take_while(|digit| digit.is_digit(radix)).count();
    if found == digits { Ok(2 + digits) } else { Err(through_character(text, 2 + found)) }
}

/// The bytes that a `String` or `Bytes` token stands for. Those of a string are UTF-8.
pub fn unquote(token: Token) -> Result<Vec<u8>, &'static str> {
    let is_bytes = token.kind == TokenKind::Bytes;
    let quoted = token.text.trim_start_matches(['b', 'B']);
    let is_raw = quoted.starts_with(['r', 'R']);
    let quoted = &quoted[usize::from(is_raw)..];
    let quotes = if quoted.len() >= 6 && (quoted.starts_with("'''") || quoted.starts_with("\"\"\"")) { 3 } else { 1 };
    let text = quoted[quotes..quoted.len() - quotes].replace("\r\n", "\n").replace('\r', "\n");
    if is_raw {
        return Ok(text.into_bytes());
    }

    let mut bytes = Vec::new();
    let mut rest = text.as_str();
    while let Some(start) = rest.find('\\') {
        bytes.extend(&rest.as_bytes()[..start]);
        let length = scan_escape(&rest[start..]).map_err(|_| "unable to unescape string")?;
        let escape = &rest[start + 1..start + length];
        let code = code_of(escape);
        if !is_bytes {
            let character = char::from_u32(code).ok_or("invalid unicode code point")?;
            bytes.extend(character.encode_utf8(&mut [0; 4]).as_bytes());
        } else if escape.starts_with(['u', 'U']) {
            return Err("unable to unescape string");
        } else {
            bytes.push(code as u8);
        }
        rest = &rest[start + length..];
    }
    bytes.extend(rest.as_bytes());
    Ok(bytes)
}

/// The number that a valid escape stands for. It is given without its backslash.
fn code_of(escape: &str) -> u32 {
    match escape.as_bytes()[0] {
        b'x' | b'X' | b'u' | b'U' => u32::from_str_radix(&escape[1..], 16).unwrap_or_default(),
        b'0'..=b'3' => u32::from_str_radix(escape, 8).unwrap_or_default(),
        b'a' => 0x07,
        b'b' => 0x08,
        b't' => 0x09,
        b'n' => 0x0a,
        b'v' => 0x0b,
        b'f' => 0x0c,
        b'r' => 0x0d,
        itself => itself.into(),
    }
}
