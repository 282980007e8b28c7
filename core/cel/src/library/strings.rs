//! Strings. Positions count characters.

use muster_model::quote;

use super::{Called, Fault, Meter, Val, position};

pub const NAMES: &str = "contains startsWith endsWith matches find findAll charAt indexOf lastIndexOf lowerAscii \
    upperAscii replace split substring trim join format strings.quote";

pub fn call<'a>(name: &str, arguments: &[Val<'a>], meter: &mut Meter) -> Called<'a> {
    let (text, rest) = match (name, arguments) {
        ("join", [Val::List(list)]) => return join(list.iter(), "", meter).map(Some),
        ("join", [Val::List(list), Val::Text(separator)]) => return join(list.iter(), separator, meter).map(Some),
        (_, [Val::Text(text), rest @ ..]) => (&**text, rest),
        _ => return Ok(None),
    };
    let most = |limit: &[Val]| {
        if let [Val::Int(most)] = limit { usize::try_from(*most).unwrap_or(usize::MAX) } else { usize::MAX }
    };
    let characters_before = |byte: usize| text[..byte].chars().count();
    Ok(Some(match (name, rest) {
        ("contains", [Val::Text(part)]) => Val::Bool(text.contains(&**part)),
        ("startsWith", [Val::Text(part)]) => Val::Bool(text.starts_with(&**part)),
        ("endsWith", [Val::Text(part)]) => Val::Bool(text.ends_with(&**part)),
        ("lowerAscii", []) => Val::text(text.to_ascii_lowercase()),
        ("upperAscii", []) => Val::text(text.to_ascii_uppercase()),
        ("trim", []) => Val::text(text.trim()),
        ("strings.quote", []) => Val::text(quote(text)),
        ("charAt", [Val::Int(at)]) => Val::text(String::from_iter(text[byte_at(text, *at)?..].chars().next())),
        ("substring", [Val::Int(start)]) => Val::text(&text[byte_at(text, *start)?..]),
        ("substring", [Val::Int(start), Val::Int(end)]) => {
            let part = text.get(byte_at(text, *start)?..byte_at(text, *end)?);
            Val::text(part.ok_or_else(|| Fault::new(format!("invalid substring range. start: {start}, end: {end}")))?)
        }
        ("indexOf", [Val::Text(part)]) => position(text.find(&**part).map(characters_before)),
        ("indexOf", [Val::Text(part), Val::Int(start)]) => {
            let start = byte_at(text, *start)?;
            position(text[start..].find(&**part).map(|found| characters_before(start + found)))
        }
        ("lastIndexOf", [Val::Text(part)]) => position(text.rfind(&**part).map(characters_before)),
        ("lastIndexOf", [Val::Text(part), Val::Int(start)]) => {
            let end = text.floor_char_boundary(byte_at(text, *start)? + part.len());
            position(text[..end].rfind(&**part).map(characters_before))
        }
        ("replace", [Val::Text(old), Val::Text(new), limit @ ..]) => {
            meter.charge(text.matches(&**old).take(most(limit)).count() as u64 * new.len() as u64 / 10)?;
            Val::text(text.replacen(&**old, new, most(limit)))
        }
        ("split", [Val::Text(separator), limit @ ..]) => {
            meter.charge(text.matches(&**separator).count() as u64)?;
            match separator.is_empty() {
                true => Val::list(text.chars().map(|character| Val::text(character.to_string()))),
                false => Val::list(text.splitn(most(limit), &**separator).map(Val::text)),
            }
        }
        ("format", [Val::List(values)]) => Val::text(format(text, values.iter(), meter)?),
        _ => return Ok(None),
    }))
}

fn byte_at(text: &str, character: i64) -> Result<usize, Fault> {
    let mut starts = text.char_indices().map(|(byte, _)| byte).chain([text.len()]);
    usize::try_from(character)
        .ok()
        .and_then(|character| starts.nth(character))
        .ok_or_else(|| Fault::new(format!("index out of range: {character}")))
}

fn join<'a>(parts: impl Iterator<Item = Val<'a>>, separator: &str, meter: &mut Meter) -> Result<Val<'a>, Fault> {
    let mut texts = Vec::new();
    for part in parts {
        meter.charge(part.weight() + separator.len() as u64 / 10)?;
        let Val::Text(text) = part else { return Err(Fault::no_overload()) };
        texts.push(text.to_string());
    }
    Ok(Val::text(texts.join(separator)))
}

fn format<'a>(template: &str, mut values: impl Iterator<Item = Val<'a>>, meter: &mut Meter) -> Result<String, Fault> {
    const MAX_PRECISION: usize = 100;
    let mut out = String::new();
    let mut rest = template;
    while let Some((plain, clause)) = rest.split_once('%') {
        out.push_str(plain);
        let mut after =
            clause.trim_start_matches(|character: char| character == '.' || character.is_ascii_digit()).chars();
        let precision = clause[..clause.len() - after.as_str().len()]
            .trim_start_matches('.')
            .parse()
            .unwrap_or(6)
            .min(MAX_PRECISION);
        let verb = after.next();
        rest = after.as_str();
        if verb == Some('%') {
            out.push('%');
            continue;
        }
        let value = values.next().ok_or_else(|| Fault::new("the format has more clauses than arguments"))?;
        out.push_str(&match (verb, &value) {
            (Some('s'), _) | (Some('d'), Val::Int(_) | Val::Uint(_)) => show(&value, meter)?,
            (Some('f'), Val::Double(number)) => format!("{number:.precision$}"),
            (Some('e'), Val::Double(number)) => format!("{number:.precision$e}"),
            (Some('x'), Val::Int(number)) => format!("{number:x}"),
            (Some('X'), Val::Int(number)) => format!("{number:X}"),
            (Some('o'), Val::Int(number)) => format!("{number:o}"),
            (Some('b'), Val::Int(number)) => format!("{number:b}"),
            _ => {
                return Err(Fault::new(format!(
                    "a clause of the format cannot show a value of type {}",
                    value.type_name()
                )));
            }
        });
    }
    Ok(out + rest)
}

fn show(value: &Val, meter: &mut Meter) -> Result<String, Fault> {
    meter.charge(1 + value.weight())?;
    let mut inner =
        |value: &Val| show(value, meter).map(|shown| if let Val::Text(_) = value { quote(&shown) } else { shown });
    Ok(match value {
        Val::List(list) => {
            format!("[{}]", list.iter().map(|item| inner(&item)).collect::<Result<Vec<_>, _>>()?.join(", "))
        }
        Val::Map(map) => {
            let entries =
                map.entries().into_iter().map(|(key, value)| Ok(format!("{}:{}", inner(&key)?, inner(&value)?)));
            format!("{{{}}}", entries.collect::<Result<Vec<_>, Fault>>()?.join(", "))
        }
        _ => value.to_string(),
    })
}
