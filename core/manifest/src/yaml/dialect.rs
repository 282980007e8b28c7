//! The few places where kubectl's parser reads YAML otherwise than the specification and our parser do.
//!
//! It takes a comment that touches a quote or a bracket, and a bare `-` in brackets. It refuses the escape `\/`, and a
//! tab before anything else on a line or after a list's dash, even where the line has no content.

use std::borrow::Cow;

use granit_parser::{ErrorKind, Options, ScalarStyle, Scanner, StrInput, TokenType};

use crate::Error;

/// Text with none of these is read alike by both, and is not scanned.
const SIGNS: [&str; 9] = ["\t", r"\/", "\"#", "'#", "]#", "}#", "-,", "-]", "-}"];
/// Each repair costs another scan, so together they may scan only this much. The parser then reports the next place.
const MAX_RESCANNED_BYTES: usize = 32 << 20;

/// What a scan ends at. Each has its position in the text.
enum Finding {
    TouchingComment(usize),
    BareDash(usize),
    Refused(usize, &'static str),
}

/// Text that means to our parser what `text` means to kubectl, with the same lines.
pub fn adapt(text: &str, first_line: usize) -> Result<Cow<'_, str>, Error> {
    let mut text = Cow::Borrowed(text);
    if !SIGNS.iter().any(|sign| text.contains(sign)) {
        return Ok(text);
    }
    for _ in 0..=MAX_RESCANNED_BYTES / text.len() {
        match scan(&text) {
            None => break,
            Some(Finding::TouchingComment(at)) => text.to_mut().insert(at, ' '),
            Some(Finding::BareDash(at)) => text.to_mut().replace_range(at..=at, "'-'"),
            Some(Finding::Refused(at, why)) => {
                return Err(Error::new(first_line + text[..at].matches('\n').count(), why));
            }
        }
    }
    Ok(text)
}

/// What a stretch of blanks and comments comes after.
#[derive(Clone, Copy, PartialEq)]
enum After {
    /// The start of the text, or a list's dash.
    Opening,
    /// Text without quotes, which may go on in the next line.
    OpenText,
    Other,
}

fn scan(text: &str) -> Option<Finding> {
    let mut options = Options::default();
    options.set_emit_comments(false);
    let mut after = After::Opening;
    let mut last_end = 0;
    let mut brackets = 0_usize;
    for token in Scanner::with_options(StrInput::new(text), options) {
        let (span, token) = match token {
            Ok(token) => token.into_parts(),
            Err(error) => return repair_for(error.kind(), error.marker().byte_offset()?, text),
        };
        let mut range = span.byte_range()?;
        match token {
            TokenType::BlockEntry => range = dash_of_entry(text, last_end, range.end)?,
            TokenType::StreamEnd => range = text.len()..text.len(),
            // Tokens that indentation implies have no text.
            _ if range.is_empty() => continue,
            _ => {}
        }
        let gap = text.get(last_end..range.start).filter(|_| brackets == 0).unwrap_or_default();
        if let Some(at) = misplaced_tab(gap, after) {
            return Some(Finding::Refused(last_end + at, "a tab cannot indent a line or follow a dash; use spaces"));
        }
        last_end = range.end;
        after = After::Other;
        match token {
            TokenType::FlowSequenceStart | TokenType::FlowMappingStart => brackets += 1,
            TokenType::FlowSequenceEnd | TokenType::FlowMappingEnd => brackets = brackets.saturating_sub(1),
            TokenType::BlockEntry => after = After::Opening,
            TokenType::Scalar(ScalarStyle::DoubleQuoted, _) if has_escaped_slash(text.get(range.clone())?) => {
                return Some(Finding::Refused(range.start, r"\/ is no escape in YAML; write /"));
            }
            TokenType::Scalar(ScalarStyle::Plain | ScalarStyle::Literal | ScalarStyle::Folded, _) => {
                after = After::OpenText;
            }
            _ => {}
        }
    }
    None
}

/// The scanner places an entry somewhere in the blanks or the comment after its dash.
fn dash_of_entry(text: &str, last_end: usize, entry_end: usize) -> Option<std::ops::Range<usize>> {
    let mut start = last_end;
    for line in text.get(last_end..entry_end)?.split_inclusive('\n') {
        if let Some(at) = line.split('#').next()?.find('-') {
            return Some(start + at..start + at + 1);
        }
        start += line.len();
    }
    None
}

fn repair_for(error: &ErrorKind, at: usize, text: &str) -> Option<Finding> {
    let rest = text.get(at..)?;
    match error {
        ErrorKind::CommentNotSeparated if rest.starts_with('#') => Some(Finding::TouchingComment(at)),
        // The same error is given for a dash that ends longer text, such as `[a -]`.
        ErrorKind::PlainScalarStartsWithDashFlowIndicator
            if rest.starts_with('-') && text[..at].trim_end().ends_with(['[', '{', ',', ':']) =>
        {
            Some(Finding::BareDash(at))
        }
        _ => None,
    }
}

/// `gap` holds only blanks and comments.
fn misplaced_tab(gap: &str, mut after: After) -> Option<usize> {
    let mut start = 0;
    for line in gap.split_inclusive('\n') {
        let blanks = &line[..line.len() - line.trim_start_matches([' ', '\t']).len()];
        let is_allowed = match after {
            After::Opening => false,
            After::OpenText => start == 0 || blanks.starts_with(' '),
            After::Other => start == 0,
        };
        if let Some(at) = blanks.find('\t').filter(|_| !is_allowed) {
            return Some(start + at);
        }
        if line.contains('#') {
            after = After::Other;
        }
        start += line.len();
    }
    None
}

fn has_escaped_slash(quoted: &str) -> bool {
    quoted.replace(r"\\", "").contains(r"\/")
}
