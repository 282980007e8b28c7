//! `Warning` headers, which kubectl prints.

use http::{HeaderValue, header::WARNING};

use super::Reply;

/// As in Kubernetes: when the warnings are longer than this together, each is cut short and the last are dropped.
const MAX_TOTAL_CHARS: usize = 4096;
const CUT_CHARS: usize = 256;
/// Python's client refuses a reply with more than 100 headers.
const MAX_WARNINGS: usize = 90;

pub fn warn(mut reply: Reply, warnings: &[String]) -> Reply {
    for header in headers(warnings) {
        reply.headers_mut().append(WARNING, header);
    }
    reply
}

fn headers(warnings: &[String]) -> Vec<HeaderValue> {
    let total: usize = warnings.iter().map(|warning| warning.chars().count()).sum();
    let each = if total > MAX_TOTAL_CHARS { CUT_CHARS } else { MAX_TOTAL_CHARS };
    let mut headers = Vec::new();
    let mut sent = 0;
    for warning in warnings {
        if sent >= MAX_TOTAL_CHARS || headers.len() == MAX_WARNINGS {
            break;
        }
        let text: String = warning.chars().take(each).map(|it| if it.is_control() { ' ' } else { it }).collect();
        let header =
            HeaderValue::from_bytes(format!("299 - \"{}\"", text.replace('\\', r"\\").replace('"', "\\\"")).as_bytes());
        if let Some(header) = header.ok().filter(|header| !headers.contains(header)) {
            sent += text.chars().count();
            headers.push(header);
        }
    }
    headers
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn text_cannot_leave_its_quotes_or_its_line() {
        let warning = "field \"a\\\"\r\nX-Other: 1\x1b[0m ü".to_owned();
        let expected = r#"299 - "field \"a\\\"  X-Other: 1 [0m ü""#;
        assert_eq!(headers(&[warning.clone(), warning]), [expected.as_bytes()]);
    }

    #[test]
    fn long_warnings_are_cut_only_past_the_total() {
        let lengths = |warnings: &[String]| headers(warnings).iter().map(|it| it.len() - 8).collect::<Vec<_>>();
        assert_eq!(lengths(&["x".repeat(4096)]), [4096]);
        assert_eq!(lengths(&["x".repeat(4097)]), [256]);
        assert_eq!(lengths(&(0..99).map(|n| format!("{n:<300}")).collect::<Vec<_>>()), [256; 16]);
        assert_eq!(lengths(&(0..99).map(|n| n.to_string()).collect::<Vec<_>>()).len(), MAX_WARNINGS);
    }
}
