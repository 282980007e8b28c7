//! The string formats that Kubernetes checks. It takes any text in a format that it does not know.

use std::net::{Ipv4Addr, Ipv6Addr};

use base64::{Engine, prelude::BASE64_STANDARD};
use muster_model::{Time, names};

fn check_for(format: &str) -> Option<fn(&str) -> bool> {
    Some(match format.replace('-', "").as_str() {
        "datetime" => |text| text.to_uppercase().parse::<Time>().is_ok(),
        "date" => |text| text.len() == 10 && format!("{text}T00:00:00Z").parse::<Time>().is_ok(),
        "duration" => is_duration,
        "byte" => |text| BASE64_STANDARD.decode(text).is_ok(),
        "ipv4" => |text| text.parse::<Ipv4Addr>().is_ok(),
        "ipv6" => |text| text.parse::<Ipv6Addr>().is_ok(),
        "cidr" => |text| muster_cel::parse_cidr(text).is_some(),
        "mac" => is_mac,
        "hostname" => |text| text.len() <= 255 && text.split('.').all(is_host_label),
        "email" => |text| text.rsplit_once('@').is_some_and(|(user, host)| !user.is_empty() && !host.is_empty()),
        "uri" => |text| muster_cel::split_url(text).is_some(),
        "uuid" => |text| uuid_version(text).is_some(),
        "uuid3" => |text| uuid_version(text) == Some('3'),
        "uuid4" => |text| uuid_version(text) == Some('4'),
        "uuid5" => |text| uuid_version(text) == Some('5'),
        "bsonobjectid" => |text| is_hex(text, &[24]),
        "hexcolor" => |text| is_hex(text.strip_prefix('#').unwrap_or(text), &[3, 6]),
        "k8sshortname" => |text| names::dns_label(text).is_empty(),
        "k8slongname" => |text| names::dns_subdomain(text).is_empty(),
        "password" => |_| true,
        _ => return None,
    })
}

pub fn is_known(format: &str) -> bool {
    check_for(format).is_some()
}

pub fn accepts(format: &str, text: &str) -> bool {
    format.is_empty() || check_for(format).is_none_or(|check| check(text))
}

fn is_hex(text: &str, lengths: &[usize]) -> bool {
    lengths.contains(&text.len()) && text.bytes().all(|byte| byte.is_ascii_hexdigit())
}

fn uuid_version(text: &str) -> Option<char> {
    let digits = text.replace('-', "");
    digits.chars().nth(12).filter(|_| is_hex(&digits, &[32]))
}

fn is_mac(text: &str) -> bool {
    let groups = |separator, width, counts: [usize; 3]| {
        counts.contains(&text.split(separator).count()) && text.split(separator).all(|group| is_hex(group, &[width]))
    };
    groups(':', 2, [6, 8, 20]) || groups('-', 2, [6, 8, 20]) || groups('.', 4, [3, 4, 10])
}

fn is_host_label(label: &str) -> bool {
    (1..=63).contains(&label.len())
        && label.trim_matches('-') == label
        && label.chars().all(|letter| letter.is_alphanumeric() || letter == '-')
}

/// Go's durations, and counts of named units such as `3 days`.
fn is_duration(text: &str) -> bool {
    const UNITS: [&str; 14] =
        ["ns", "nano", "us", "micro", "ms", "milli", "s", "sec", "m", "min", "h", "hour", "day", "week"];
    let unit = text.trim_start_matches(|digit: char| digit.is_ascii_digit());
    let is_named = |unit: &str| {
        ["d", "w", "hr", "wk"].contains(&unit)
            || UNITS.iter().any(|known| unit == *known || (known.len() > 2 && unit.starts_with(known)))
    };
    muster_cel::parse_duration(text).is_some() || (unit.len() < text.len() && is_named(&unit.trim().to_lowercase()))
}
