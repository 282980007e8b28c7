//! The JSONPath of printer columns: fields, indexes, wildcards and filters.

use muster_model::Json;
use serde_json::Value;

#[derive(Debug, Default)]
pub struct JsonPath(Vec<Step>);

#[derive(Debug)]
enum Step {
    Field(String),
    /// Negative counts from the end.
    Index(i64),
    Every,
    /// With no comparison, the path need only exist.
    Filter(JsonPath, Option<(&'static str, Value)>),
}

impl JsonPath {
    pub fn parse(text: &str) -> Option<Self> {
        let mut steps = Vec::new();
        let mut rest = text.trim();
        while !rest.is_empty() {
            let (step, after) = match rest.strip_prefix("[?(") {
                Some(filter) => {
                    filter.split_once(")]").and_then(|(inside, after)| Some((filter_of(inside)?, after)))?
                }
                None if rest.starts_with('[') => {
                    rest[1..].split_once(']').and_then(|(inside, after)| Some((bracketed(inside)?, after)))?
                }
                None => dotted(rest.strip_prefix('.')?),
            };
            steps.extend(Some(step).filter(|step| !matches!(step, Step::Field(name) if name.is_empty())));
            rest = after;
        }
        Some(Self(steps))
    }

    /// The first value that the path leads to.
    pub fn first<'a>(&self, root: &'a Value) -> Option<&'a Value> {
        let found = self
            .0
            .iter()
            .fold(vec![root], |found, step| found.into_iter().flat_map(|value| step.apply(value)).collect());
        found.first().copied()
    }
}

fn dotted(text: &str) -> (Step, &str) {
    let mut name = String::new();
    let mut characters = text.char_indices();
    let end = loop {
        match characters.next() {
            None => break text.len(),
            Some((at, '.' | '[')) => break at,
            Some((_, '\\')) => name.extend(characters.next().map(|(_, escaped)| escaped)),
            Some((_, character)) => name.push(character),
        }
    };
    (if name == "*" { Step::Every } else { Step::Field(name) }, &text[end..])
}

fn unquoted(text: &str) -> Option<&str> {
    ['\'', '"'].into_iter().find_map(|mark| text.strip_prefix(mark)?.strip_suffix(mark))
}

fn bracketed(inside: &str) -> Option<Step> {
    match (unquoted(inside), inside.split_once(':').map_or(inside, |(start, _)| start)) {
        (Some(name), _) => Some(Step::Field(name.replace("\\.", "."))),
        (None, "*" | "") => Some(Step::Every),
        (None, start) => start.trim().parse().ok().map(Step::Index),
    }
}

fn filter_of(inside: &str) -> Option<Step> {
    let split = ["==", "!=", "<=", ">=", "<", ">"]
        .into_iter()
        .find_map(|operator| Some((operator, inside.split_once(operator)?)));
    let (path, comparison) = match split {
        None => (inside, None),
        Some((operator, (path, literal))) => {
            let literal = unquoted(literal.trim()).map(Value::from).or_else(|| serde_json::from_str(literal).ok())?;
            (path, Some((operator, literal)))
        }
    };
    let path = path.trim().strip_prefix('@').filter(|path| !path.contains("[?("))?;
    Some(Step::Filter(JsonPath::parse(path)?, comparison))
}

impl Step {
    fn apply<'a>(&self, value: &'a Value) -> Vec<&'a Value> {
        let items = value.items();
        match self {
            Self::Field(name) => value.get(name).into_iter().collect(),
            Self::Index(index) => {
                let position = usize::try_from(if *index < 0 { index + items.len() as i64 } else { *index });
                position.ok().and_then(|position| items.get(position)).into_iter().collect()
            }
            Self::Every => items.iter().chain(value.entries().map(|(_, entry)| entry)).collect(),
            Self::Filter(path, comparison) => {
                let passes =
                    |found| comparison.as_ref().is_none_or(|(operator, literal)| compare(found, operator, literal));
                items.iter().filter(|item| path.first(item).is_some_and(passes)).collect()
            }
        }
    }
}

fn compare(found: &Value, operator: &str, literal: &Value) -> bool {
    let order = match (found.as_f64(), literal.as_f64()) {
        (Some(left), Some(right)) => left.partial_cmp(&right),
        _ => found.as_str().zip(literal.as_str()).map(|(left, right)| left.cmp(right)),
    };
    match operator {
        "==" => found == literal,
        "!=" => found != literal,
        _ => order.is_some_and(|order| {
            if order.is_eq() { operator.ends_with('=') } else { order.is_lt() == operator.starts_with('<') }
        }),
    }
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    #[test]
    fn a_path_gives_its_first_match() {
        let root = json!({"a": [{"type": "Old", "n": 1}, {"type": "Ready", "n": 2}], "b": {"x.y/z": 3}});
        for (path, expected) in [
            (r#".a[?(@.type=="Ready")].n"#, Some(2)),
            (".a[?(@.type == 'Ready')].n", Some(2)),
            (".a[?(@.n>1)].n", Some(2)),
            (".a[*].n", Some(1)),
            (".a[-1:].n", Some(2)),
            (r".b.x\.y/z", Some(3)),
            (".b['x.y/z']", Some(3)),
            (".a[5].n", None),
            (".c.d", None),
        ] {
            assert_eq!(JsonPath::parse(path).unwrap().first(&root).map(Json::int), expected, "{path}");
        }
    }
}
