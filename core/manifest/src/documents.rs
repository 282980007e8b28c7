//! The documents of a file, and the way back from a field to its line.

use std::{fmt, sync::Arc};

use muster_model::{quote, schema};
use serde_json::{Value, value::RawValue};

use crate::{
    Error, File, Report, text,
    yaml::{self, Composer},
};

/// The text of one document or a few, kept so that a field's line can be found when it is needed.
#[derive(Debug)]
struct Passage {
    file: Arc<str>,
    first_line: usize,
    text: String,
}

/// Where a value came from.
#[derive(Clone, Debug)]
pub struct Origin {
    passage: Arc<Passage>,
    /// Which of the passage's documents.
    document: usize,
    /// The path within it, for an item of a List.
    path: String,
    line: usize,
}

impl Origin {
    pub fn item(&self, index: usize) -> Self {
        Self { path: format!("{}.items[{index}]", self.path), ..self.clone() }
    }

    /// Prints as `FILE:LINE`.
    pub fn of<'a>(&'a self, field: &'a str) -> impl fmt::Display + 'a {
        fmt::from_fn(move |f| write!(f, "{}:{}", self.passage.file, self.line_of(field)))
    }

    /// The line of the field, or else of its nearest parent.
    pub fn line_of(&self, field: &str) -> usize {
        let mut composer = Composer::new(&self.passage.text, self.passage.first_line);
        let node = std::iter::from_fn(|| composer.next_document().ok().flatten()).nth(self.document);
        node.map_or(self.line, |node| node.line_of(&format!("{}.{field}", self.path)))
    }

    pub fn file(&self) -> &str {
        &self.passage.file
    }
}

/// The file's documents, without the empty ones.
pub fn documents(file: &File, report: &mut Report) -> Vec<(Value, Origin)> {
    let mut reader = Reader { file: file.name.as_str().into(), report, alias_bytes: 0, found: Vec::new() };
    match text::decode(&file.bytes) {
        Ok(text) => split(&text).for_each(|(first_line, passage)| reader.passage(passage, first_line)),
        Err(error) => reader.fail(&error),
    }
    reader.found.retain(|(value, _)| !value.is_null());
    reader.found
}

/// The text between `---` lines, each part with its first line. Like kubectl, this goes by the lines alone.
fn split(text: &str) -> impl Iterator<Item = (usize, &str)> {
    let mut passages = Vec::new();
    let mut start = 0;
    let mut first_line = 1;
    let mut at = 0;
    for (number, line) in (1..).zip(text.split_inclusive('\n')) {
        // A file that was appended to another brings its byte-order mark along.
        let rest = line.trim_start_matches('\u{feff}').strip_prefix("---").map(str::trim);
        if rest.is_some_and(|rest| rest.is_empty() || rest.starts_with('#')) || line.starts_with("%YAML") {
            passages.push((first_line, &text[start..at]));
            (start, first_line) = (at + line.len(), number + 1);
        }
        at += line.len();
    }
    passages.push((first_line, &text[start..]));
    passages.into_iter().map(|(line, passage)| (line, passage.trim_start_matches('\u{feff}')))
}

struct Reader<'a> {
    file: Arc<str>,
    report: &'a mut Report,
    alias_bytes: usize,
    found: Vec<(Value, Origin)>,
}

impl Reader<'_> {
    fn fail(&mut self, error: &Error) {
        self.report.problem(format!("{}:{}", self.file, error.line), &error.message);
    }

    fn passage(&mut self, text: &str, first_line: usize) {
        let as_json = text.trim_start().starts_with('{').then(|| self.json(text, first_line));
        if as_json == Some(Ok(())) {
            return;
        }
        if let Err(as_yaml) = self.yaml(text, first_line) {
            // Whichever reader got further has the better idea of what was meant.
            self.fail(&as_json.and_then(Result::err).filter(|error| error.line > as_yaml.line).unwrap_or(as_yaml));
        }
    }

    fn keep(&self, text: &str, first_line: usize) -> Arc<Passage> {
        Arc::new(Passage { file: self.file.clone(), first_line, text: text.to_owned() })
    }

    /// One object, or several in a row as `jq` prints them.
    fn json(&mut self, text: &str, first_line: usize) -> Result<(), Error> {
        let failure = |first_line: usize, error: serde_json::Error| {
            let message = error.to_string();
            Error::new(
                first_line + error.line().saturating_sub(1),
                message.split(" at line ").next().unwrap_or_default(),
            )
        };
        let mut stream = serde_json::Deserializer::from_str(text).into_iter::<&RawValue>();
        let mut parsed = Vec::new();
        let mut line = first_line;
        let mut counted = 0;
        while let Some(raw) = stream.next() {
            let raw = raw.map_err(|error| failure(first_line, error))?.get();
            let start = stream.byte_offset() - raw.len();
            (line, counted) = (line + text[counted..start].matches('\n').count(), start);
            let origin = Origin { passage: self.keep(raw, line), document: 0, path: String::new(), line };
            parsed.push((schema::parse(raw.as_bytes()).map_err(|error| failure(line, error))?, origin));
        }
        for (schema::Parsed { mut value, duplicates }, origin) in parsed {
            make_whole_numbers_integers(&mut value);
            duplicates.iter().for_each(|path| self.report.note(origin.of(path), given_twice(path)));
            self.found.push((value, origin));
        }
        Ok(())
    }

    fn yaml(&mut self, text: &str, first_line: usize) -> Result<(), Error> {
        let text = &*yaml::adapt(text, first_line)?;
        let passage = self.keep(text, first_line);
        let mut composer = Composer::new(text, first_line);
        composer.alias_bytes = self.alias_bytes;
        let nodes: Vec<_> = std::iter::from_fn(|| composer.next_document().transpose()).collect::<Result<_, _>>()?;
        self.alias_bytes = composer.alias_bytes;
        let starts_object = |key: &str| matches!(key, "apiVersion" | "kind");
        if let Some(second) = composer.repeated.iter().find(|it| it.is_top_level && starts_object(&it.key)) {
            return Err(Error::new(second.line, format!("a second {} in one document; is a --- missing?", second.key)));
        }
        for repeated in &composer.repeated {
            self.report.note(format!("{}:{}", self.file, repeated.line), given_twice(&repeated.key));
        }
        for (document, node) in nodes.iter().enumerate() {
            let origin = Origin { passage: passage.clone(), document, path: String::new(), line: node.line_of("") };
            self.found.push((node.to_value(), origin));
        }
        Ok(())
    }
}

/// kubectl sends `10.0` as `10`, because that is how Go prints it.
fn make_whole_numbers_integers(value: &mut Value) {
    match value {
        Value::Number(number) if number.is_f64() => *value = yaml::number(number.as_f64().unwrap_or_default()),
        Value::Array(items) => items.iter_mut().for_each(make_whole_numbers_integers),
        Value::Object(fields) => fields.values_mut().for_each(make_whole_numbers_integers),
        _ => {}
    }
}

fn given_twice(key: &str) -> String {
    format!("{} is given twice; the last one counts", quote(key))
}
