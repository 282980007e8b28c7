//! The syntax of names and labels, and the making of random ones.

use fastrand::Rng;

use crate::Uid;

/// No vowels and no look-alikes, so that a random suffix spells nothing.
pub const SUFFIX_ALPHABET: &[u8; 27] = b"bcdfghjklmnpqrstvwxz2456789";
const SUFFIX_LENGTH: usize = 5;
pub const MAX_LABEL_LENGTH: usize = 63;
pub const MAX_SUBDOMAIN_LENGTH: usize = 253;

/// `prefix` and five random characters, in at most 63.
pub fn generate(prefix: &str, rng: &mut Rng) -> String {
    let mut name = prefix[..prefix.floor_char_boundary(MAX_LABEL_LENGTH - SUFFIX_LENGTH)].to_owned();
    name.extend((0..SUFFIX_LENGTH).map(|_| char::from(SUFFIX_ALPHABET[rng.usize(..SUFFIX_ALPHABET.len())])));
    name
}

pub fn new_uid(rng: &mut Rng) -> Uid {
    let uuid = uuid::Builder::from_random_bytes(rng.u128(..).to_le_bytes()).into_uuid();
    Uid::new(uuid.hyphenated().encode_lower(&mut uuid::Uuid::encode_buffer()))
}

/// What is wrong with an RFC 1123 label, such as a namespace's name. Empty if nothing is.
pub fn dns_label(text: &str) -> Vec<String> {
    let mut problems = length(text, MAX_LABEL_LENGTH);
    if is_subdomain(text) && text.contains('.') {
        problems.push("must not contain dots".into());
    } else if !is_dns_label(text) {
        let rule = "a lowercase RFC 1123 label must consist of lower case alphanumeric characters or '-', \
                    and must start and end with an alphanumeric character";
        problems.push(pattern_problem(rule, "[a-z0-9]([-a-z0-9]*[a-z0-9])?", &["my-name", "123-abc"]));
    }
    problems
}

/// What is wrong with an RFC 1035 label, such as a Service's name. It must start with a letter.
pub fn dns_1035_label(text: &str) -> Vec<String> {
    let mut problems = length(text, MAX_LABEL_LENGTH);
    if !is_dns_label(text) || text.starts_with(|first: char| first.is_ascii_digit()) {
        let rule = "a DNS-1035 label must consist of lower case alphanumeric characters or '-', \
                    start with an alphabetic character, and end with an alphanumeric character";
        problems.push(pattern_problem(rule, "[a-z]([-a-z0-9]*[a-z0-9])?", &["my-name", "abc-123"]));
    }
    problems
}

/// What is wrong with an RFC 1123 subdomain, which most names must be.
pub fn dns_subdomain(text: &str) -> Vec<String> {
    let mut problems = length(text, MAX_SUBDOMAIN_LENGTH);
    if !is_subdomain(text) {
        let rule = "a lowercase RFC 1123 subdomain must consist of lower case alphanumeric characters, '-' or '.', \
                    and must start and end with an alphanumeric character";
        let pattern = r"[a-z0-9]([-a-z0-9]*[a-z0-9])?(\.[a-z0-9]([-a-z0-9]*[a-z0-9])?)*";
        problems.push(pattern_problem(rule, pattern, &["example.com"]));
    }
    problems
}

/// What is wrong with a key such as `example.com/MyName`.
pub fn qualified_name(text: &str) -> Vec<String> {
    let name_rule = || {
        let rule = "must consist of alphanumeric characters, '-', '_' or '.', \
                    and must start and end with an alphanumeric character";
        pattern_problem(rule, "([A-Za-z0-9][-A-Za-z0-9_.]*)?[A-Za-z0-9]", &["MyName", "my.name", "123-abc"])
    };
    let (mut problems, name) = match text.split_once('/') {
        None => (Vec::new(), text),
        Some((_, name)) if name.contains('/') => {
            let prefix = "with an optional DNS subdomain prefix and '/' (e.g. 'example.com/MyName')";
            return vec![format!("a qualified name {} {prefix}", name_rule())];
        }
        Some(("", name)) => (vec!["prefix part must be non-empty".to_owned()], name),
        Some((prefix, name)) => (dns_subdomain(prefix).iter().map(|why| format!("prefix part {why}")).collect(), name),
    };
    if name.is_empty() {
        problems.push("name part must be non-empty".into());
    }
    problems.extend(length(name, MAX_LABEL_LENGTH).iter().map(|why| format!("name part {why}")));
    if !is_label_word(name) {
        problems.push(format!("name part {}", name_rule()));
    }
    problems
}

pub fn label_value(text: &str) -> Vec<String> {
    let mut problems = length(text, MAX_LABEL_LENGTH);
    if !text.is_empty() && !is_label_word(text) {
        let rule = "a valid label must be an empty string or consist of alphanumeric characters, '-', '_' or '.', \
                    and must start and end with an alphanumeric character";
        let pattern = "(([A-Za-z0-9][-A-Za-z0-9_.]*)?[A-Za-z0-9])?";
        problems.push(pattern_problem(rule, pattern, &["MyValue", "my_value", "12345"]));
    }
    problems
}

/// A rule with its examples and pattern, spaced as Kubernetes spaces them.
pub fn pattern_problem(rule: &str, pattern: &str, examples: &[&str]) -> String {
    let examples: Vec<_> = examples.iter().map(|example| format!("'{example}', ")).collect();
    format!("{rule} (e.g. {}regex used for validation is '{pattern}')", examples.join(" or "))
}

/// Whether the text is the pattern, in which `*` stands for any characters.
pub fn fits(pattern: &str, text: &str) -> bool {
    let Some((head, after)) = pattern.split_once('*') else { return pattern == text };
    let (middle, tail) = after.rsplit_once('*').unwrap_or(("", after));
    let between = text.strip_prefix(head).and_then(|rest| rest.strip_suffix(tail));
    between.and_then(|text| middle.split('*').try_fold(text, |rest, part| Some(rest.split_once(part)?.1))).is_some()
}

pub fn length(text: &str, max: usize) -> Vec<String> {
    if text.len() > max { vec![format!("must be no more than {max} characters")] } else { Vec::new() }
}

/// The syntax of an RFC 1123 label, whatever its length.
pub fn is_dns_label(text: &str) -> bool {
    is_word(text, |byte| byte.is_ascii_lowercase() || byte.is_ascii_digit(), b"-")
}

fn is_subdomain(text: &str) -> bool {
    text.split('.').all(is_dns_label)
}

fn is_label_word(text: &str) -> bool {
    is_word(text, |byte| byte.is_ascii_alphanumeric(), b"-_.")
}

fn is_word(text: &str, is_letter: fn(u8) -> bool, inner: &[u8]) -> bool {
    let bytes = text.as_bytes();
    [bytes.first(), bytes.last()].iter().all(|end| end.is_some_and(|&byte| is_letter(byte)))
        && bytes.iter().all(|byte| is_letter(*byte) || inner.contains(byte))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn generated_names_stay_within_63_characters() {
        let name = generate(&"a".repeat(200), &mut Rng::with_seed(1));
        assert_eq!(name.len(), 63);
        assert!(name.bytes().skip(58).all(|byte| SUFFIX_ALPHABET.contains(&byte)));
    }

    #[test]
    fn each_syntax_takes_and_refuses() {
        assert!(dns_label("a-1").is_empty() && dns_subdomain("a.b").is_empty());
        assert!(qualified_name("example.com/My_Name").is_empty() && label_value("").is_empty());
        assert_eq!(dns_label("a.b"), ["must not contain dots"]);
        assert_eq!(qualified_name("/a"), ["prefix part must be non-empty"]);
        assert!(label_value("-a")[0].contains("(e.g. 'MyValue',  or 'my_value',  or '12345', regex used"));
    }
}
