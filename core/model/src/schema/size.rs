//! How many values some JSON holds. Parsed, a value takes up to a hundred times the bytes of its text.

use crate::{Reason, Status};

/// More than fit in an object of 1.5 MiB whose fields have names of any usual length.
pub const MAX_VALUES: usize = 150_000;

/// Counts without parsing. An empty list or object counts twice.
pub fn count_values(json: &[u8]) -> usize {
    let mut count = 1;
    let mut in_string = false;
    let mut escaped = false;
    for &byte in json {
        match byte {
            _ if escaped => escaped = false,
            b'\\' => escaped = in_string,
            b'"' => in_string = !in_string,
            b',' | b'[' | b'{' if !in_string => count += 1,
            _ => {}
        }
    }
    count
}

/// Refuses a request's body that would take too much memory to parse.
pub fn check_values(json: &[u8]) -> Result<(), Status> {
    if json.len() < MAX_VALUES || count_values(json) <= MAX_VALUES {
        return Ok(());
    }
    Err(Status::new(Reason::RequestEntityTooLarge, format!("Request entity too large: limit is {MAX_VALUES} values")))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn punctuation_counts_only_outside_strings() {
        assert_eq!(count_values(br#"{"a,":["[{\",", "\\", 1],"b":null}"#), 6);
    }
}
