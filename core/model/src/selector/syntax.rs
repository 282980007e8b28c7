//! The text form of label selectors.

use std::str::FromStr;

use super::{Operator, Requirement, Selector, SelectorError, check_length};
use crate::{
    Name,
    field::{Errors, Path},
    names,
};

const SYMBOLS: [&str; 9] = ["!=", "==", "!", "=", "(", ")", ",", ">", "<"];
const END: &str = "";

impl FromStr for Selector {
    type Err = SelectorError;

    fn from_str(text: &str) -> Result<Self, SelectorError> {
        check_length(text)?;
        let mut tokens = Tokens(text);
        let mut terms = Vec::new();
        while tokens.peek() != END {
            if !is_word(tokens.peek()) && tokens.peek() != "!" {
                return Err(SelectorError(unexpected(tokens.peek(), "!, identifier, or 'end of string'")));
            }
            let term = requirement(&mut tokens);
            terms.push(term.map_err(|why| SelectorError(format!("unable to parse requirement: {why}")))?);
            match (tokens.next(), tokens.peek()) {
                (END, _) => {}
                (",", next) if is_word(next) || next == "!" => {}
                (",", next) => return Err(SelectorError(unexpected(next, "identifier after ','"))),
                (other, _) => return Err(SelectorError(unexpected(other, "',' or 'end of string'"))),
            }
        }
        Ok(terms.into_iter().collect())
    }
}

struct Tokens<'a>(&'a str);

impl<'a> Tokens<'a> {
    fn peek(&self) -> &'a str {
        Tokens(self.0).next()
    }

    fn next(&mut self) -> &'a str {
        let text = self.0.trim_start_matches(is_blank);
        let symbol = SYMBOLS.iter().find(|symbol| text.starts_with(**symbol)).map(|symbol| symbol.len());
        let length = symbol.or_else(|| text.find(|next| is_blank(next) || is_symbol(next))).unwrap_or(text.len());
        let (token, rest) = text.split_at(length);
        self.0 = rest;
        token
    }

    fn skip(&mut self, token: &str) -> bool {
        let is_next = self.peek() == token;
        if is_next {
            self.next();
        }
        is_next
    }
}

fn is_blank(character: char) -> bool {
    matches!(character, ' ' | '\t' | '\r' | '\n')
}

fn is_symbol(character: char) -> bool {
    "=!(),><".contains(character)
}

fn is_word(token: &str) -> bool {
    token.starts_with(|first| !is_symbol(first))
}

fn unexpected(found: &str, expected: &str) -> String {
    format!("found '{found}', expected: {expected}")
}

fn requirement(tokens: &mut Tokens) -> Result<Requirement, String> {
    let is_negated = tokens.skip("!");
    let key = tokens.next();
    if !is_word(key) {
        return Err(unexpected(key, "identifier"));
    }
    let mut errors = Errors::default();
    let problems = names::qualified_name(key);
    if !problems.is_empty() {
        errors.invalid(Path::new("<nil>"), key, &problems.join("; "));
        return Err(errors.to_string());
    }
    if is_negated || matches!(tokens.peek(), END | ",") {
        let operator = if is_negated { Operator::DoesNotExist } else { Operator::Exists };
        return Ok(Requirement { key: key.into(), operator, values: Vec::new() });
    }
    let (operator, values) = match tokens.next() {
        "=" | "==" => (Operator::Equals, one_value(tokens)?),
        "!=" => (Operator::NotEquals, one_value(tokens)?),
        ">" => (Operator::Gt, one_value(tokens)?),
        "<" => (Operator::Lt, one_value(tokens)?),
        "in" => (Operator::In, value_set(tokens)?),
        "notin" => (Operator::NotIn, value_set(tokens)?),
        other => return Err(unexpected(other, "in, notin, =, ==, !=, gt, lt")),
    };
    for (index, value) in values.iter().enumerate() {
        let values = Path::new("values");
        if matches!(operator, Operator::Gt | Operator::Lt) && value.parse::<i64>().is_err() {
            errors.invalid(
                values.index(index),
                value.as_str(),
                "for 'Gt', 'Lt' operators, the value must be an integer",
            );
        }
        let problems = names::label_value(value);
        if !problems.is_empty() {
            errors.invalid(values.index(index).key(key), value.as_str(), &problems.join("; "));
        }
    }
    if errors.is_empty() { Ok(Requirement { key: key.into(), operator, values }) } else { Err(errors.to_string()) }
}

fn one_value(tokens: &mut Tokens) -> Result<Vec<Name>, String> {
    match tokens.peek() {
        END | "," => Ok(vec![Name::default()]),
        word if is_word(word) => Ok(vec![tokens.next().into()]),
        other => Err(unexpected(other, "identifier")),
    }
}

/// `(a,b)`, in which a missing value is the empty one.
fn value_set(tokens: &mut Tokens) -> Result<Vec<Name>, String> {
    if !tokens.skip("(") {
        return Err(format!("found '{}' expected: '('", tokens.peek()));
    }
    let mut values = Vec::new();
    let mut commas_in_a_row = 0;
    loop {
        let has_value = is_word(tokens.peek());
        values.push(if has_value { tokens.next().into() } else { Name::default() });
        if has_value {
            commas_in_a_row = 0;
        }
        match tokens.next() {
            "," => commas_in_a_row += 1,
            // Kubernetes' parser takes commas in pairs, and wants something after a pair.
            ")" if commas_in_a_row > 0 && commas_in_a_row % 2 == 0 => {
                return Err(unexpected(")", "',', or identifier"));
            }
            ")" => break,
            other if has_value => return Err(unexpected(other, "',' or ')'")),
            other => return Err(unexpected(other, "',', ')' or identifier")),
        }
    }
    values.sort();
    values.dedup();
    Ok(values)
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::Labels;

    #[test]
    fn each_operator_selects() {
        let labels: Labels = [("app", "web"), ("size", "3"), ("blank", "")].into_iter().collect();
        let matches = |text: &str| text.parse::<Selector>().unwrap().matches(&labels);
        for text in [
            "",
            "app",
            "app==web",
            "tier!=x",
            "app in (db, web)",
            "tier notin (x)",
            "!tier",
            "size>2",
            "blank=",
            "blank in (b,,,)",
        ] {
            assert!(matches(text), "{text}");
        }
        for text in ["tier", "app=db", "app,!size", "app notin (web)", "size<3", "app>1", "app in ()"] {
            assert!(!matches(text), "{text}");
        }
    }

    #[test]
    fn malformed_selectors_are_refused() {
        for text in
            ["a in b", "a,", ",a", "a=b=c", "a in (b", "!a=b", "a>b", "-a", "a=-", "a b", "a in (,,)", "a in (b,,)"]
        {
            assert!(text.parse::<Selector>().is_err(), "{text}");
        }
    }
}
