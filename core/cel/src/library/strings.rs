//! Functions on strings, those that take a regular expression among them. Positions count characters, and not bytes.

use std::sync::Arc;

use super::{Arguments, Code, Library, Price};
use crate::{
    Fault,
    pattern::Regex,
    syntax::Prepared,
    types::Type::{self, Bool, Int},
    value::{Outcome, Val},
};

const TEXT: Type = Type::String;

pub(super) fn declare(library: &mut Library) {
    let tests: [(&str, Price, Code); 4] = [
        ("contains", Price::Contains, |call| Ok(call.text(0)?.contains(call.text(1)?).into())),
        ("startsWith", Price::Affix, |call| Ok(call.text(0)?.starts_with(call.text(1)?).into())),
        ("endsWith", Price::Affix, |call| Ok(call.text(0)?.ends_with(call.text(1)?).into())),
        ("matches", Price::Matches, matches),
    ];
    for (name, price, code) in tests {
        library.method(name, &[TEXT, TEXT], Bool, code).unguarded().priced(price);
    }
    // Kubernetes charges only 1 for this way to write it.
    library.function("matches", &[TEXT, TEXT], Bool, matches).unguarded();
    library.method("find", &[TEXT, TEXT], TEXT, find).priced(Price::Find);

    let copies: [(&str, Code); 3] = [
        ("lowerAscii", |call| call.new_text(&call.text(0)?.to_ascii_lowercase())),
        ("upperAscii", |call| call.new_text(&call.text(0)?.to_ascii_uppercase())),
        ("trim", |call| call.new_text(call.text(0)?.trim())),
    ];
    for (name, code) in copies {
        library.method(name, &[TEXT], TEXT, code).priced(Price::Copy);
    }
    library.method("charAt", &[TEXT, Int], TEXT, char_at);
    library.function("strings.quote", &[TEXT], TEXT, quote).priced(Price::Quote);

    // Each of these has a second overload without its last parameter.
    let mut with_optional_last = |name, parameters: &[Type<'static>], result: Type<'static>, price, code: Code| {
        library.method(name, &parameters[..parameters.len() - 1], result.clone(), code).priced(price);
        library.method(name, parameters, result, code).priced(price);
    };
    with_optional_last("findAll", &[TEXT, TEXT, Int], Type::list(TEXT), Price::Find, find_all);
    with_optional_last("indexOf", &[TEXT, TEXT, Int], Int, Price::Traverse, index_of);
    with_optional_last("lastIndexOf", &[TEXT, TEXT, Int], Int, Price::Traverse, last_index_of);
    with_optional_last("replace", &[TEXT, TEXT, TEXT, Int], TEXT, Price::Replace, replace);
    with_optional_last("split", &[TEXT, TEXT, Int], Type::list(TEXT), Price::Split, split);
    with_optional_last("substring", &[TEXT, Int, Int], TEXT, Price::Copy, substring);
    with_optional_last("join", &[Type::list(TEXT), TEXT], TEXT, Price::Join, join);
}

/// The pattern in the second argument. `complaint` comes before the reason why it is none.
fn pattern(call: &Arguments, complaint: &str) -> Result<Arc<Regex>, Fault> {
    match &call.call.prepared {
        Prepared::Pattern(constant) => Ok(constant.clone()),
        _ => call.budget.pattern(call.text(1)?)?.map_err(|why| Fault::new(format!("{complaint}{why}"))),
    }
}

fn matches<'a>(call: &mut Arguments<'_, 'a>) -> Outcome<'a> {
    let text = call.text(0)?;
    let regex = pattern(call, "")?;
    call.budget.search(|steps| regex.is_match_within(text, steps)).map(Val::Bool)
}

fn find<'a>(call: &mut Arguments<'_, 'a>) -> Outcome<'a> {
    call.new_text(found(call, 1)?.first().unwrap_or(&""))
}

fn find_all<'a>(call: &mut Arguments<'_, 'a>) -> Outcome<'a> {
    call.new_texts(found(call, limit(call, 2)?)?.into_iter())
}

fn found<'c>(call: &'c Arguments, most: usize) -> Result<Vec<&'c str>, Fault> {
    let text = call.text(0)?;
    let regex = pattern(call, "Illegal regex: ")?;
    call.budget.search(|steps| regex.find_within(text, most, steps))
}

/// An optional count. A negative one sets no limit.
fn limit(call: &Arguments, index: usize) -> Result<usize, Fault> {
    Ok(call.optional_int(index)?.and_then(|count| count.try_into().ok()).unwrap_or(usize::MAX))
}

fn out_of_range(position: i64) -> Fault {
    Fault::new(format!("index out of range: {position}"))
}

/// The byte offset of a position, which may be the one just after the last character.
fn offset_of(text: &str, position: i64) -> Result<usize, Fault> {
    let mut offsets = text.char_indices().map(|(offset, _)| offset).chain([text.len()]);
    position.try_into().ok().and_then(|position| offsets.nth(position)).ok_or_else(|| out_of_range(position))
}

fn char_at<'a>(call: &mut Arguments<'_, 'a>) -> Outcome<'a> {
    let text = call.text(0)?;
    let start = offset_of(text, call.int(1)?)?;
    // This costs only 1, however far it has to count.
    call.budget.visit_values(start / 8)?;
    call.new_text(&text[start..].chars().take(1).collect::<String>())
}

fn substring<'a>(call: &mut Arguments<'_, 'a>) -> Outcome<'a> {
    let text = call.text(0)?;
    let start = call.int(1)?;
    match call.optional_int(2)? {
        Some(end) if start > end => Err(Fault::new(format!("invalid substring range. start: {start}, end: {end}"))),
        Some(end) => call.new_text(&text[offset_of(text, start)?..offset_of(text, end)?]),
        None => call.new_text(&text[offset_of(text, start)?..]),
    }
}

fn index_of<'a>(call: &mut Arguments<'_, 'a>) -> Outcome<'a> {
    search_from(call, call.optional_int(2)?.unwrap_or(0), |text, wanted, start| {
        Some(start + text[start..].find(wanted)?)
    })
}

fn last_index_of<'a>(call: &mut Arguments<'_, 'a>) -> Outcome<'a> {
    let length = call.text(0)?.chars().count() as i64;
    let last = if call.text(1)?.is_empty() { length } else { (length - 1).max(0) };
    search_from(call, call.optional_int(2)?.unwrap_or(last), |text, wanted, start| {
        text[..text.floor_char_boundary(start + wanted.len())].rfind(wanted)
    })
}

/// `search` works in byte offsets. The empty string is found at any position, even one that the text does not have.
fn search_from<'a>(call: &Arguments, position: i64, search: fn(&str, &str, usize) -> Option<usize>) -> Outcome<'a> {
    let (text, wanted) = (call.text(0)?, call.text(1)?);
    if wanted.is_empty() {
        return Ok(Val::Int(position));
    }
    if position < 0 {
        return Err(out_of_range(position));
    }
    let start = offset_of(text, position).ok().filter(|start| *start < text.len());
    let found = start.and_then(|start| search(text, wanted, start));
    Ok(Val::position(found.map(|offset| text[..offset].chars().count())))
}

fn replace<'a>(call: &mut Arguments<'_, 'a>) -> Outcome<'a> {
    let (text, old, new) = (call.text(0)?, call.text(1)?, call.text(2)?);
    let count = text.matches(old).take(limit(call, 3)?).count();
    call.budget.allocate_bytes(count.saturating_mul(new.len()).saturating_add(text.len()))?;
    Ok(Val::text(text.replacen(old, new, count)))
}

/// With a limit, the last part holds the rest. An empty separator splits between the characters.
fn split<'a>(call: &mut Arguments<'_, 'a>) -> Outcome<'a> {
    let (text, separator) = (call.text(0)?, call.text(1)?);
    let most = limit(call, 2)?;
    if !separator.is_empty() {
        return call.new_texts(text.splitn(most, separator));
    }
    let characters = text.char_indices().take(most).enumerate();
    call.new_texts(characters.map(|(place, (start, character))| match place + 1 == most {
        true => &text[start..],
        false => &text[start..start + character.len_utf8()],
    }))
}

fn join<'a>(call: &mut Arguments<'_, 'a>) -> Outcome<'a> {
    let separator = if call.values.len() > 1 { call.text(1)? } else { "" };
    let mut joined = String::new();
    for (place, item) in call.list(0)?.iter().enumerate() {
        let item = item?;
        let Val::Text(text) = &item else { return Err(Fault::new(format!("join: invalid input: {item}"))) };
        call.budget.visit_values(1)?;
        call.budget.allocate_bytes(separator.len() + text.len())?;
        joined.extend([if place == 0 { "" } else { separator }, text]);
    }
    Ok(Val::text(joined))
}

fn quote<'a>(call: &mut Arguments<'_, 'a>) -> Outcome<'a> {
    let mut quoted = String::from('"');
    for character in call.text(0)?.chars() {
        match character {
            '"' | '\\' => quoted.extend(['\\', character]),
            '\x07'..='\r' => quoted.extend(['\\', char::from(b"abtnvfr"[character as usize - 7])]),
            _ => quoted.push(character),
        }
    }
    quoted.push('"');
    call.new_text(&quoted)
}
