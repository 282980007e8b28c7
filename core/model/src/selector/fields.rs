//! Field selectors, such as `spec.nodeName=node-1`.

use std::str::FromStr;

use super::{SelectorError, check_length};

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct FieldTerm {
    pub field: String,
    pub value: String,
    /// `=` or `==`, as against `!=`.
    pub equal: bool,
}

/// Terms such as `spec.nodeName=node-0` that must all hold.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct FieldSelector(pub Vec<FieldTerm>);

impl FromStr for FieldSelector {
    type Err = SelectorError;

    fn from_str(text: &str) -> Result<Self, SelectorError> {
        check_length(text)?;
        let mut is_escaped = false;
        let is_separator = |character| {
            let separates = character == ',' && !is_escaped;
            is_escaped = character == '\\' && !is_escaped;
            separates
        };
        let term = |part: &str| {
            let (field, value) = part
                .split_once('=')
                .ok_or_else(|| SelectorError(format!("invalid selector: '{text}'; can't understand '{part}'")))?;
            let (field, value, equal) = match field.strip_suffix('!') {
                Some(field) => (field, value, false),
                None => (field, value.strip_prefix('=').unwrap_or(value), true),
            };
            Ok(FieldTerm { field: field.to_owned(), value: unescape(value)?, equal })
        };
        text.split(is_separator).filter(|part| !part.is_empty()).map(term).collect::<Result<_, _>>().map(Self)
    }
}

fn unescape(value: &str) -> Result<String, SelectorError> {
    let invalid = |why: String| SelectorError(format!("invalid field selector: {why}"));
    let mut characters = value.chars();
    let mut plain = String::new();
    while let Some(character) = characters.next() {
        plain.push(match character {
            '\\' => match characters.next() {
                Some(escaped @ ('\\' | ',' | '=')) => escaped,
                other => return Err(invalid(format!("invalid escape sequence: \\{}", String::from_iter(other)))),
            },
            '=' => return Err(invalid("unescaped character in value: 61".into())),
            other => other,
        });
    }
    Ok(plain)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn terms_split_at_unescaped_commas() {
        let FieldSelector(terms) = r"a=1\,2,b!=,c==3".parse().unwrap();
        let terms: Vec<_> = terms.iter().map(|term| (&*term.field, &*term.value, term.equal)).collect();
        assert_eq!(terms, [("a", "1,2", true), ("b", "", false), ("c", "3", true)]);
        for text in ["a", r"a=\n", "a=b=c"] {
            assert!(text.parse::<FieldSelector>().is_err(), "{text}");
        }
    }
}
