//! What is wrong with an expression, laid out as Kubernetes prints it:
//!
//! ```text
//! ERROR: <input>:1:5: undefined field 'nmae'
//!  | self.nmae == ''
//!  | ....^
//! ```

use std::fmt::Write;

/// Issues beyond this many are only counted.
const MAX_SHOWN: usize = 100;
/// A longer line of source is not quoted.
const MAX_QUOTED_BYTES: usize = 16_384;

#[derive(Default)]
pub struct Issues {
    /// Each message, with its byte offset in the source unless it concerns the whole expression.
    shown: Vec<(Option<usize>, String)>,
    left_out: usize,
}

impl Issues {
    pub fn report(&mut self, at: usize, message: impl Into<String>) {
        self.add(Some(at), message.into());
    }

    pub fn report_whole(&mut self, message: impl Into<String>) {
        self.add(None, message.into());
    }

    fn add(&mut self, at: Option<usize>, message: String) {
        if self.shown.len() < MAX_SHOWN {
            self.shown.push((at, message));
        } else {
            self.left_out += 1;
        }
    }

    /// Fails with all issues in the order of the source, if there are any.
    pub fn into_result(mut self, source: &str) -> Result<(), String> {
        if self.shown.is_empty() {
            return Ok(());
        }
        self.shown.sort_by_key(|(at, _)| *at);
        let mut lines: Vec<_> = self.shown.iter().map(|(at, message)| describe(source, *at, message)).collect();
        if self.left_out > 0 {
            lines.push(format!("{} more errors were truncated", self.left_out));
        }
        Err(lines.join("\n"))
    }
}

fn describe(source: &str, at: Option<usize>, message: &str) -> String {
    let Some((before, after)) = at.and_then(|at| source.split_at_checked(at)) else {
        return format!("ERROR: <input>:-1:0: {message}");
    };
    let line = before.matches('\n').count() + 1;
    let left = before.rsplit('\n').next().unwrap_or_default();
    let right = after.split('\n').next().unwrap_or_default();
    let column = if source.is_empty() { 0 } else { left.chars().count() + 1 };
    let mut text = format!("ERROR: <input>:{line}:{column}: {message}");
    if !source.is_empty() && left.len() + right.len() <= MAX_QUOTED_BYTES {
        // Under a character that is not ASCII stands a full-width one, which keeps the mark in place for Asian scripts.
        let dots: String = left.chars().map(|character| if character.is_ascii() { '.' } else { '．' }).collect();
        let mark = if right.starts_with(|character: char| !character.is_ascii()) { '＾' } else { '^' };
        let quoted = [left, right].concat().replace('\t', " ");
        let _ = write!(text, "\n | {quoted}\n | {dots}{mark}");
    }
    text
}
