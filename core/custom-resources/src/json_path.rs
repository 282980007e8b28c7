//! The JSONPath of printer columns: fields, indexes, unions, wildcards, descent and filters.

use muster_model::Json;
use serde_json::Value;

const MOST_RESULTS: usize = 10_000;

#[derive(Debug, Default)]
pub struct JsonPath(Vec<Step>);

#[derive(Debug)]
enum Step {
    Field(String),
    /// The items from a start to an end. Negative counts from the end of the list.
    Items(i64, Option<i64>),
    /// Each item of a list or entry of a map.
    Every,
    /// The value itself, and all that is beneath it.
    Descent,
    Union(Vec<JsonPath>),
    /// With no comparison, the path need only exist.
    Filter(JsonPath, Option<(&'static str, Value)>),
}

impl JsonPath {
    pub fn parse(text: &str) -> Option<Self> {
        let mut steps = Vec::new();
        let mut rest = text.trim();
        while !rest.is_empty() {
            let (step, after) = if let Some(filter) = rest.strip_prefix("[?(") {
                let (inside, after) = filter.split_once(")]")?;
                (filter_of(inside)?, after)
            } else if let Some(brackets) = rest.strip_prefix('[') {
                let (inside, after) = brackets.split_once(']')?;
                (Step::Union(inside.split(',').map(bracketed).collect::<Option<_>>()?), after)
            } else if let Some(after) = rest.strip_prefix("..") {
                steps.push(Step::Descent);
                dotted(after)
            } else {
                dotted(rest.strip_prefix('.')?)
            };
            steps.extend(Some(step).filter(|step| !matches!(step, Step::Field(name) if name.is_empty())));
            rest = after;
        }
        Some(Self(steps))
    }

    /// The first value that the path leads to.
    pub fn first<'a>(&self, root: &'a Value) -> Option<&'a Value> {
        self.find(vec![root])?.first().copied()
    }

    /// `None` if a step fails for any value, as an index does that is out of range.
    fn find<'a>(&self, mut found: Vec<&'a Value>) -> Option<Vec<&'a Value>> {
        for step in &self.0 {
            let mut next = Vec::new();
            for value in found {
                next.extend(step.apply(value)?);
                // Unions and descents multiply, and only the first result is shown.
                if next.len() > MOST_RESULTS {
                    break;
                }
            }
            found = next;
        }
        Some(found)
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

/// One member of a union. A dot in a quoted name parts two fields, as it does outside brackets.
fn bracketed(inside: &str) -> Option<JsonPath> {
    let inside = inside.trim();
    if let Some(name) = unquoted(inside) {
        return JsonPath::parse(&format!(".{name}"));
    }
    let bound = |text: &str| if text.is_empty() { Some(None) } else { text.parse::<i64>().ok().map(Some) };
    let mut bounds = if inside == "*" { ":" } else { inside }.split(':');
    let start = bound(bounds.next()?)?.unwrap_or(0);
    let end = match bounds.next() {
        Some(end) => bound(end)?,
        None => start.checked_add(1).filter(|end| *end != 0),
    };
    Some(JsonPath(vec![Step::Items(start, end)]))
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

fn children(value: &Value) -> impl Iterator<Item = &Value> {
    value.items().iter().chain(value.entries().map(|(_, entry)| entry))
}

fn descend<'a>(value: &'a Value, found: &mut Vec<&'a Value>) {
    if children(value).next().is_some() {
        found.push(value);
        children(value).for_each(|child| descend(child, found));
    }
}

impl Step {
    fn apply<'a>(&self, value: &'a Value) -> Option<Vec<&'a Value>> {
        let items = value.items();
        Some(match self {
            Self::Field(name) => value.get(name).into_iter().collect(),
            Self::Items(..) if value.is_null() => Vec::new(),
            Self::Items(start, end) => {
                let length = value.as_array()?.len() as i64;
                let position = |index: i64| usize::try_from(if index < 0 { index + length } else { index }).ok();
                items.get(position(*start)?..position(end.unwrap_or(length))?)?.iter().collect()
            }
            Self::Every => children(value).collect(),
            Self::Descent => {
                let mut found = Vec::new();
                descend(value, &mut found);
                found
            }
            Self::Union(paths) => {
                let mut found = Vec::new();
                for path in paths {
                    found.extend(path.find(vec![value])?.into_iter().take(MOST_RESULTS.saturating_sub(found.len())));
                }
                found
            }
            Self::Filter(path, comparison) => {
                let passes =
                    |found| comparison.as_ref().is_none_or(|(operator, literal)| compare(found, operator, literal));
                items.iter().filter(|item| path.first(item).is_some_and(passes)).collect()
            }
        })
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
            (r".b['x\.y/z']", Some(3)),
            (".b['x.y/z']", None),
            (".a[1,0].n", Some(2)),
            ("..n", Some(1)),
            (".b[*]", None),
            (".b.*", Some(3)),
            (".a[5].n", None),
            (".c.d", None),
        ] {
            assert_eq!(JsonPath::parse(path).unwrap().first(&root).map(Json::int), expected, "{path}");
        }
    }
}
