//! YAML as kubectl reads it: YAML 1.1 scalars, anchors and merge keys.

mod dialect;
mod scalar;
mod write;

use std::{
    collections::{BTreeMap, BTreeSet},
    rc::Rc,
};

pub use dialect::adapt;
use granit_parser::{Event, Options, Parser, ScalarStyle, StrInput};
use muster_model::schema::{MAX_DEPTH, MAX_VALUES};
pub use scalar::number;
use serde_json::Value;
pub use write::to_yaml;

use crate::Error;

/// How much the aliases of one input may stand for. A value counts as its text and [`BYTES_A_VALUE`].
pub const MAX_ALIAS_BYTES: usize = 16 << 20;
const BYTES_A_VALUE: usize = 64;

/// A value with its line. An alias shares its anchor's node, so the size is known before anything is expanded.
pub struct Node {
    line: usize,
    bytes: usize,
    depth: usize,
    content: Content,
}

enum Content {
    Scalar(Value),
    /// A plain `<<`.
    MergeKey,
    List(Vec<Rc<Node>>),
    Map(BTreeMap<String, Entry>),
}

#[derive(Clone)]
struct Entry {
    line: usize,
    value: Rc<Node>,
}

impl Node {
    fn new(line: usize, content: Content) -> Self {
        let (bytes, depth) = match &content {
            Content::Scalar(value) => (value.as_str().map_or(0, str::len), 0),
            Content::MergeKey => (0, 0),
            Content::List(items) => measure(items.iter().map(|item| (0, &**item))),
            Content::Map(entries) => measure(entries.iter().map(|(key, entry)| (key.len(), &*entry.value))),
        };
        Self { line, bytes: bytes + BYTES_A_VALUE, depth, content }
    }

    pub fn to_value(&self) -> Value {
        match &self.content {
            Content::Scalar(value) => value.clone(),
            Content::MergeKey => "<<".into(),
            Content::List(items) => items.iter().map(|item| item.to_value()).collect(),
            Content::Map(entries) => entries.iter().map(|(key, entry)| (key.clone(), entry.value.to_value())).collect(),
        }
    }

    /// The line of a field such as `spec.containers[0].image` or `data[a.txt]`, or else of its nearest parent.
    pub fn line_of(&self, path: &str) -> usize {
        self.find(path).unwrap_or(self.line)
    }

    fn find(&self, path: &str) -> Option<usize> {
        let path = path.strip_prefix('.').unwrap_or(path);
        let bracketed = path.strip_prefix('[').and_then(|rest| rest.split_once(']'));
        let (line, child, rest) = match (&self.content, bracketed) {
            (Content::List(items), Some((index, rest))) => {
                let item = items.get(index.parse::<usize>().ok()?)?;
                (item.line, item, rest)
            }
            (Content::Map(entries), _) => {
                let (name, rest) =
                    bracketed.unwrap_or_else(|| path.split_at(path.find(['.', '[']).unwrap_or(path.len())));
                let (entry, rest) = entries.get(name).map(|entry| (entry, rest)).or(entries.get(path).zip(Some("")))?;
                (entry.line, &entry.value, rest)
            }
            _ => return None,
        };
        Some(child.find(rest).unwrap_or(line))
    }

    fn to_key(&self) -> Result<String, Error> {
        match &self.content {
            Content::Scalar(Value::String(text)) => Ok(text.clone()),
            Content::Scalar(other @ (Value::Bool(_) | Value::Number(_))) => Ok(other.to_string()),
            Content::Map(_) => Err(Error::new(self.line, "a key is a map; is this a template that was not rendered?")),
            _ => Err(Error::new(self.line, "a key must be text, a number or a boolean")),
        }
    }
}

/// The bytes and the depth of a list or map, from its keys' lengths and its values.
fn measure<'a>(children: impl Iterator<Item = (usize, &'a Node)>) -> (usize, usize) {
    children.fold((0, 1), |(bytes, depth), (key, child)| (bytes + key + child.bytes, depth.max(child.depth + 1)))
}

/// Turns text into documents.
pub struct Composer<'a> {
    parser: Parser<'a, StrInput<'a>>,
    first_line: usize,
    anchors: BTreeMap<usize, Rc<Node>>,
    /// What the aliases so far stand for.
    pub alias_bytes: usize,
    /// How many more keys and values may be read.
    pub nodes_left: usize,
    pub repeated: Vec<Repeated>,
}

/// A key that its map already had.
pub struct Repeated {
    pub key: String,
    pub line: usize,
    pub is_top_level: bool,
}

impl<'a> Composer<'a> {
    /// `text` starts at `first_line` of its file.
    pub fn new(text: &'a str, first_line: usize) -> Self {
        let mut options = Options::default();
        options.set_emit_comments(false);
        let parser = Parser::new_from_str_with_options(text, options);
        Self {
            parser,
            first_line,
            anchors: BTreeMap::new(),
            alias_bytes: 0,
            nodes_left: usize::MAX,
            repeated: Vec::new(),
        }
    }

    pub fn next_document(&mut self) -> Result<Option<Rc<Node>>, Error> {
        self.node(0)
    }

    fn event(&mut self) -> Result<(Event<'a>, usize), Error> {
        let lines_before = self.first_line - 1;
        loop {
            match self.parser.next_event() {
                None => return Ok((Event::StreamEnd, self.first_line)),
                Some(Ok((Event::StreamStart | Event::DocumentStart(..) | Event::DocumentEnd, _))) => {}
                Some(Ok((event, span))) => return Ok((event, lines_before + span.start.line())),
                Some(Err(error)) => return Err(Error::new(lines_before + error.marker().line(), error.info())),
            }
        }
    }

    /// The next value, inside `level` lists and maps; `None` at the end of the innermost.
    fn node(&mut self, level: usize) -> Result<Option<Rc<Node>>, Error> {
        let (event, line) = self.event()?;
        let (anchor, content) = match event {
            Event::Alias(anchor) => return self.alias(anchor, level, line).map(Some),
            Event::Scalar(text, ScalarStyle::Plain, anchor, None) if text == "<<" => (anchor, Content::MergeKey),
            Event::Scalar(text, style, anchor, tag) => {
                let value = scalar::resolve(&text, style, tag.as_deref()).map_err(|why| Error::new(line, why))?;
                (anchor, Content::Scalar(value))
            }
            Event::SequenceStart(..) | Event::MappingStart(..) if level == MAX_DEPTH => return Err(too_deep(line)),
            Event::SequenceStart(_, anchor, _) => {
                let items = std::iter::from_fn(|| self.node(level + 1).transpose());
                (anchor, Content::List(items.collect::<Result<_, _>>()?))
            }
            Event::MappingStart(_, anchor, _) => (anchor, Content::Map(self.entries(level + 1)?)),
            _ => return Ok(None),
        };
        self.nodes_left = self.nodes_left.checked_sub(1).ok_or_else(|| too_many(line))?;
        let node = Rc::new(Node::new(line, content));
        if anchor != 0 {
            self.anchors.insert(anchor, node.clone());
        }
        Ok(Some(node))
    }

    fn alias(&mut self, anchor: usize, level: usize, line: usize) -> Result<Rc<Node>, Error> {
        let node = self.anchors.get(&anchor).ok_or_else(|| Error::new(line, "an anchor's value contains itself"))?;
        self.alias_bytes += node.bytes;
        if self.alias_bytes > MAX_ALIAS_BYTES {
            return Err(Error::new(line, format!("aliases expand past the limit of {} MiB", MAX_ALIAS_BYTES >> 20)));
        }
        if level + node.depth > MAX_DEPTH {
            return Err(too_deep(line));
        }
        Ok(node.clone())
    }

    /// A later key replaces an earlier one, even when a merge brings it: so it is in kubectl, though not in YAML.
    fn entries(&mut self, level: usize) -> Result<BTreeMap<String, Entry>, Error> {
        let mut entries = BTreeMap::new();
        let mut written = BTreeSet::new();
        while let Some(key) = self.node(level)? {
            let value = self.node(level)?.ok_or_else(|| Error::new(key.line, "a key has no value"))?;
            let merged = match (&key.content, &value.content) {
                (Content::MergeKey, Content::List(maps)) => maps.as_slice(),
                (Content::MergeKey, _) => std::slice::from_ref(&value),
                _ => {
                    let line = key.line;
                    let key = key.to_key()?;
                    if !written.insert(key.clone()) {
                        self.repeated.push(Repeated { key: key.clone(), line, is_top_level: level == 1 });
                    }
                    entries.insert(key, Entry { line, value });
                    continue;
                }
            };
            for map in merged.iter().rev() {
                let Content::Map(inherited) = &map.content else {
                    return Err(Error::new(key.line, "the value of << must be a map or a list of maps"));
                };
                entries.extend(inherited.clone());
            }
        }
        Ok(entries)
    }
}

fn too_many(line: usize) -> Error {
    Error::new(line, format!("there are more values than the limit of {MAX_VALUES}"))
}

fn too_deep(line: usize) -> Error {
    Error::new(line, format!("nesting is deeper than the limit of {MAX_DEPTH} levels"))
}
