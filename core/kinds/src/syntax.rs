//! The syntaxes of texts that only validation needs. Each function says what is wrong, or nothing.

use std::net::IpAddr;

pub use muster_model::names::dns_1035_label;
use muster_model::{
    Json,
    names::{self, length, pattern_problem},
    quote,
};
use serde_json::Value;

use crate::check::Field;

/// One problem, unless the text is right.
pub fn unless(is_right: bool, problem: &str) -> Vec<String> {
    if is_right { Vec::new() } else { vec![problem.to_owned()] }
}

fn is_made_of(text: &str, others: &[u8]) -> bool {
    !text.is_empty() && text.bytes().all(|byte| byte.is_ascii_alphanumeric() || others.contains(&byte))
}

fn pattern(is_right: bool, rule: &str, pattern: &str, examples: &[&str]) -> Vec<String> {
    if is_right { Vec::new() } else { vec![pattern_problem(rule, pattern, examples)] }
}

/// Any name that can stand in a URL's path.
pub fn path_segment(text: &str) -> Vec<String> {
    if matches!(text, "." | "..") {
        return vec![format!("may not be '{text}'")];
    }
    ['/', '%'].iter().filter(|&&sign| text.contains(sign)).map(|sign| format!("may not contain '{sign}'")).collect()
}

/// A DNS subdomain, or one after `*.`.
pub fn host(text: &str) -> Vec<String> {
    if !text.contains('*') {
        return names::dns_subdomain(text);
    }
    let is_right = text.strip_prefix("*.").is_some_and(|domain| domain.split('.').all(names::is_dns_label));
    let rule = "a wildcard DNS-1123 subdomain must start with '*.', followed by a valid DNS subdomain, which must consist \
                of lower case alphanumeric characters, '-' or '.' and end with an alphanumeric character";
    let regex = r"\*\.[a-z0-9]([-a-z0-9]*[a-z0-9])?(\.[a-z0-9]([-a-z0-9]*[a-z0-9])?)*";
    [length(text, 253), pattern(is_right, rule, regex, &["*.example.com"])].concat()
}

/// A DNS subdomain whose labels may have underscores.
pub fn search_domain(text: &str) -> Vec<String> {
    let is_label = |label: &str| names::is_dns_label(&label.strip_prefix('_').unwrap_or(label).replace('_', "-"));
    let rule = "a lowercase RFC 1123 subdomain must consist of lower case alphanumeric characters, '_', '-' or '.', \
                and must start and end with an alphanumeric character";
    let regex = r"_?[a-z0-9]([-_a-z0-9]*[a-z0-9])?(\._?[a-z0-9]([-_a-z0-9]*[a-z0-9])?)*";
    [length(text, 253), pattern(text.split('.').all(is_label), rule, regex, &["example.com"])].concat()
}

/// A key of a ConfigMap or a Secret.
pub fn data_key(text: &str) -> Vec<String> {
    let rule = "a valid config key must consist of alphanumeric characters, '-', '_' or '.'";
    let mut problems = length(text, 253);
    problems.extend(pattern(is_made_of(text, b"-_."), rule, "[-._a-zA-Z0-9]+", &["key.name", "KEY_NAME", "key-name"]));
    match text {
        "." | ".." => problems.push(format!("must not be '{text}'")),
        _ if text.starts_with("..") => problems.push("must not start with '..'".into()),
        _ => {}
    }
    problems
}

pub fn env_name(text: &str) -> Vec<String> {
    let rule = "a valid environment variable name must consist only of printable ASCII characters other than '='";
    unless(text.bytes().all(|byte| (b' '..=b'~').contains(&byte) && byte != b'='), rule)
}

pub fn header_name(text: &str) -> Vec<String> {
    let rule = "a valid HTTP header must consist of alphanumeric characters or '-'";
    pattern(is_made_of(text, b"-"), rule, "[-A-Za-z0-9]+", &["X-Header-Name"])
}

pub fn condition_reason(text: &str) -> Vec<String> {
    let is_right = is_made_of(text, b"_,:")
        && text.starts_with(|first: char| first.is_ascii_alphabetic())
        && !text.ends_with([',', ':']);
    let rule = "a condition reason must start with alphabetic character, optionally followed by a string of \
                alphanumeric characters or '_,:', and must end with an alphanumeric character or '_'";
    let examples = ["my_name", "MY_NAME", "MyName", "ReasonA,ReasonB", "ReasonA:ReasonB"];
    pattern(is_right, rule, "[A-Za-z]([A-Za-z0-9_,:]*[A-Za-z0-9_])?", &examples)
}

pub fn port_name(text: &str) -> Vec<String> {
    let is_plain = is_made_of(text, b"-") && !text.bytes().any(|byte| byte.is_ascii_uppercase());
    [
        length(text, 15),
        unless(is_plain, "must contain only alpha-numeric characters (a-z, 0-9), and hyphens (-)"),
        unless(text.bytes().any(|byte| byte.is_ascii_lowercase()), "must contain at least one letter (a-z)"),
        unless(!text.contains("--"), "must not contain consecutive hyphens"),
        unless(!text.starts_with('-') && !text.ends_with('-'), "must not begin or end with a hyphen"),
    ]
    .concat()
}

pub fn port_number_or_name(port: Field) {
    if port.is_string() { port.syntax(port_name) } else { port.port() }
}

pub fn percent(text: &str) -> Vec<String> {
    let rule = "a valid percent string must be a numeric string followed by an ending '%'";
    pattern(percent_digits(text).is_some(), rule, "[0-9]+%", &["1%", "93%"])
}

fn percent_digits(text: &str) -> Option<&str> {
    text.strip_suffix('%').filter(|digits| !digits.is_empty() && digits.bytes().all(|byte| byte.is_ascii_digit()))
}

/// The number in a count or a percentage.
pub fn amount(value: &Value) -> i64 {
    percent_digits(value.str()).map_or(value.int(), |digits| digits.parse().unwrap_or(i64::MAX))
}

pub fn count_or_percent(field: Field) {
    if field.is_string() { field.syntax(percent) } else { field.not_negative() }
}

pub fn at_most_100_percent(field: Field) {
    if field.is_string() && amount(&field) > 100 {
        field.invalid("must not be greater than 100%");
    }
}

/// An address as the older fields take it, where an IPv4 address may have leading zeros.
pub fn parse_ip(text: &str) -> Option<IpAddr> {
    text.parse().ok().or_else(|| {
        let octets = text.split('.').map(|part| part.parse().ok().filter(|_| !part.starts_with('+')));
        let octets: [u8; 4] = octets.collect::<Option<Vec<u8>>>()?.try_into().ok()?;
        Some(octets.into())
    })
}

pub fn ip(text: &str) -> Vec<String> {
    unless(parse_ip(text).is_some(), "must be a valid IP address, (e.g. 10.9.8.7 or 2001:db8::ffff)")
}

/// An address as the newer fields take it, in its one canonical spelling.
pub fn canonical_ip(text: &str) -> Vec<String> {
    match (parse_ip(text), text.parse::<IpAddr>()) {
        (None, _) => ip(text),
        (_, Err(_)) => vec!["must not have leading 0s".into()],
        (_, Ok(address)) if address.to_canonical() != address => vec!["must not be an IPv4-mapped IPv6 address".into()],
        (_, Ok(address)) => unless(address.to_string() == text, &format!("must be in canonical form (\"{address}\")")),
    }
}

/// An address that traffic from other machines can be sent to.
pub fn routable_ip(text: &str) -> Vec<String> {
    let Some(address) = parse_ip(text).map(|address| address.to_canonical()) else {
        return vec!["must be a valid IP address".into()];
    };
    let (is_link_local, is_local_multicast) = match address {
        IpAddr::V4(address) => (address.is_link_local(), matches!(address.octets(), [224, 0, 0, _])),
        IpAddr::V6(address) => (address.is_unicast_link_local(), address.segments()[0] & 0xff0f == 0xff02),
    };
    [
        unless(!address.is_unspecified(), &format!("may not be unspecified ({text})")),
        unless(!address.is_loopback(), "may not be in the loopback range (127.0.0.0/8, ::1/128)"),
        unless(!is_link_local, "may not be in the link-local range (169.254.0.0/16, fe80::/10)"),
        unless(!is_local_multicast, "may not be in the link-local multicast range (224.0.0.0/24, ff02::/10)"),
    ]
    .concat()
}

#[derive(Clone, Copy)]
pub struct Cidr {
    pub address: IpAddr,
    pub bits: u32,
}

impl Cidr {
    pub fn contains(self, address: IpAddr) -> bool {
        let shared_bits = match (self.address, address) {
            (IpAddr::V4(own), IpAddr::V4(other)) => (own.to_bits() ^ other.to_bits()).leading_zeros(),
            (IpAddr::V6(own), IpAddr::V6(other)) => (own.to_bits() ^ other.to_bits()).leading_zeros(),
            _ => return false,
        };
        shared_bits >= self.bits
    }
}

pub fn parse_cidr(text: &str) -> Option<Cidr> {
    let (address, bits) = text.split_once('/').filter(|(_, bits)| !bits.starts_with('+'))?;
    let address = parse_ip(address)?;
    let bits = bits.parse().ok()?;
    (bits <= if address.is_ipv4() { 32 } else { 128 }).then_some(Cidr { address, bits })
}

pub fn cidr(text: &str) -> Vec<String> {
    unless(parse_cidr(text).is_some(), "must be a valid CIDR value, (e.g. 10.9.8.0/24 or 2001:db8::/64)")
}

/// A network as the newer fields take it, in its one canonical spelling.
pub fn canonical_cidr(text: &str) -> Vec<String> {
    let Some(Cidr { address, bits }) = parse_cidr(text) else { return cidr(text) };
    let (written_address, written_bits) = text.split_once('/').unwrap_or_default();
    let host_bits = match address {
        IpAddr::V4(address) => address.to_bits().unbounded_shl(bits).into(),
        IpAddr::V6(address) => address.to_bits().unbounded_shl(bits),
    };
    let problem = if written_address.parse::<IpAddr>().is_err() || written_bits != bits.to_string() {
        "must not have leading 0s in IP or prefix length".into()
    } else if address.to_canonical() != address {
        "must not have an IPv4-mapped IPv6 address".into()
    } else if host_bits != 0 {
        "must not have bits set beyond the prefix length".into()
    } else if address.to_string() != written_address {
        format!("must be in canonical form (\"{address}/{bits}\")")
    } else {
        return Vec::new();
    };
    vec![problem]
}

/// An interface's address with the length of its network's prefix, in canonical spelling.
pub fn interface_address(text: &str) -> Vec<String> {
    match parse_cidr(text) {
        Some(Cidr { address, bits }) => {
            let canonical = format!("{address}/{bits}");
            unless(canonical == text, &format!("must be in canonical form (\"{canonical}\")"))
        }
        None => vec!["must be a valid address in CIDR form, (e.g. 10.9.8.7/24 or 2001:db8::1/64)".into()],
    }
}

pub fn c_identifier(text: &str) -> Vec<String> {
    let is_right = is_made_of(text, b"_") && !text.starts_with(|first: char| first.is_ascii_digit());
    let rule = "a valid C identifier must start with alphabetic character or '_', followed by a string of \
                alphanumeric characters or '_'";
    pattern(is_right, rule, "[A-Za-z_][A-Za-z0-9_]*", &["my_name", "MY_NAME", "MyName"])
}

/// A version as semver.org 2.0.0 defines it. Its numbers may be of any length.
pub fn semantic_version(text: &str) -> Vec<String> {
    let is_digits = |part: &str| !part.is_empty() && part.bytes().all(|byte| byte.is_ascii_digit());
    let is_padded = |part: &str| is_digits(part) && part.len() > 1 && part.starts_with('0');
    let (rest, build) = text.split_once('+').unwrap_or((text, "none"));
    let (core, release) = rest.split_once('-').unwrap_or((rest, "none"));
    let is_right = core.split('.').count() == 3
        && core.split('.').all(|part| is_digits(part) && !is_padded(part))
        && release.split('.').all(|part| is_made_of(part, b"-") && !is_padded(part))
        && build.split('.').all(|part| is_made_of(part, b"-"));
    unless(is_right, "must be a string compatible with semver.org spec 2.0.0")
}

/// A list of texts as Go's `%q` prints it.
pub fn quoted_list<'a>(texts: impl IntoIterator<Item = &'a str>) -> String {
    format!("[{}]", texts.into_iter().map(quote).collect::<Vec<_>>().join(" "))
}

/// Checks a name such as `example.com/thing`.
pub fn domain_prefixed_path(field: Field) {
    if !field.need() {
        return;
    }
    let Some((host, path)) = field.str().split_once('/').filter(|(host, path)| !host.is_empty() && !path.is_empty())
    else {
        return field.invalid("must be a domain-prefixed path (such as \"acme.io/foo\")");
    };
    field.syntax_of(host, names::dns_subdomain);
    if !is_made_of(path, b"/-._~%!$&'()*+,;=:") {
        field.invalid_as(path, r"Invalid path (regex used for validation is '[A-Za-z0-9/\-._~%!$&'()*+,;=:]+')");
    }
}

/// Checks a domain name of at least `labels` parts.
pub fn domain(field: Field, labels: usize) {
    let name = field.str().strip_suffix('.').filter(|_| labels == 2).unwrap_or(field.str());
    let problems = names::dns_subdomain(name);
    if !field.need() {
    } else if !problems.is_empty() {
        field.invalid_as(name, &problems.join(","));
    } else if name.split('.').count() < labels {
        let count = if labels == 2 { "two" } else { "three" };
        field.invalid_as(name, &format!("should be a domain with at least {count} segments separated by dots"));
    }
}
