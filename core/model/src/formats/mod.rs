//! The string formats of OpenAPI schemas, as Kubernetes checks them.
//!
//! Definitions' schemas and CEL share these. Each takes exactly what Kubernetes' `strfmt` package takes, which is often not
//! what the format's name suggests: `my-host` is no `hostname`, and `wait 3 days` is a `duration`.

mod email;
mod identifiers;
mod network;
mod times;
mod uri;

pub use network::{parse_sloppy_cidr, parse_sloppy_ip};
pub use times::{parse_date_time, parse_duration};
pub use uri::RequestUri;

use crate::{names, time::Layout};

/// The check for a format, if Kubernetes knows it. Dashes in its name do not count.
pub fn check_for(format: &str) -> Option<fn(&str) -> bool> {
    Some(match format.replace('-', "").as_str() {
        "bsonobjectid" => |text| is_hex(text, &[24]),
        "byte" => is_base64,
        "cidr" => |text| parse_sloppy_cidr(text).is_some(),
        "creditcard" => identifiers::is_credit_card,
        "date" => |text| Layout::Date.parse(text).is_ok(),
        "datetime" => times::is_date_time,
        "duration" => |text| parse_duration(text).is_some(),
        "email" => email::is_address,
        "hexcolor" => |text| is_hex(text.strip_prefix('#').unwrap_or(text), &[3, 6]),
        "hostname" => network::is_hostname,
        "ipv4" => |text| text.contains('.') && parse_sloppy_ip(text).is_some(),
        "ipv6" => |text| text.parse::<std::net::Ipv6Addr>().is_ok(),
        "isbn" => |text| identifiers::is_isbn10(text) || identifiers::is_isbn13(text),
        "isbn10" => identifiers::is_isbn10,
        "isbn13" => identifiers::is_isbn13,
        "k8slongname" => |text| names::dns_subdomain(text).is_empty(),
        "k8sshortname" => |text| names::dns_label(text).is_empty(),
        "mac" => network::is_mac,
        "password" => |_| true,
        "rgbcolor" => is_rgb_color,
        "ssn" => identifiers::is_social_security_number,
        "uri" => |text| RequestUri::parse(text).is_ok(),
        "uuid" => |text| identifiers::is_uuid(text, None),
        "uuid3" => |text| identifiers::is_uuid(text, Some(b'3')),
        "uuid4" => |text| identifiers::is_uuid(text, Some(b'4')),
        "uuid5" => |text| identifiers::is_uuid(text, Some(b'5')),
        _ => return None,
    })
}

/// Whether the text is in the format. Any text is in a format that Kubernetes does not know.
pub fn accepts(format: &str, text: &str) -> bool {
    format.is_empty() || check_for(format).is_none_or(|check| check(text))
}

fn is_hex(text: &str, lengths: &[usize]) -> bool {
    lengths.contains(&text.len()) && text.bytes().all(|byte| byte.is_ascii_hexdigit())
}

/// What `\s` matches in Go's regular expressions.
fn is_space(character: char) -> bool {
    character.is_ascii_whitespace()
}

/// Padded and not empty. The unused bits of the last character may be anything.
fn is_base64(text: &str) -> bool {
    let data = text.trim_end_matches('=');
    !text.is_empty()
        && text.len().is_multiple_of(4)
        && text.len() - data.len() <= 2
        && data.bytes().all(|byte| byte.is_ascii_alphanumeric() || byte == b'+' || byte == b'/')
}

fn is_rgb_color(text: &str) -> bool {
    let is_channel = |channel: &str| {
        let digits = channel.trim_matches(is_space);
        digits.parse::<u8>().is_ok_and(|level| level.to_string() == digits)
    };
    let channels = text.strip_prefix("rgb(").and_then(|rest| rest.strip_suffix(')'));
    channels.is_some_and(|channels| channels.split(',').count() == 3 && channels.split(',').all(is_channel))
}

#[cfg(test)]
mod tests {
    use super::*;

    /// For each format, some texts that Kubernetes takes and some that it refuses.
    const CASES: &[(&str, &[&str], &[&str])] = &[
        ("byte", &["YQ==", "YR==", "ab+/"], &["", "YQ", "Y===", "ab-_"]),
        ("cidr", &["10.0.0.1/8", "010.0.0.0/08", "::ffff:1.2.3.4/128"], &["10.0.0.0", "10.0.0.0/33", "::/+1"]),
        ("creditcard", &["4111 1111 1111 1111", "x378282246310005"], &["4111111111111112", "0000000000000000"]),
        ("date", &["2024-02-29", "0000-01-01"], &["2023-02-29", "2024-2-9"]),
        (
            "date-time",
            &["9999-12-31T23:59:59Z", "2020-01-01t00:00:00x5+99:99", "2020-01-01T00:00:00Ztail"],
            &["2020-01-01T00:00:00", "2020-01-01T24:00:00Z", "2020-01-01T1:00:00Z"],
        ),
        ("duration", &["0", "1d12h", "wait 3 Days", "P1W"], &["", "3", "1 year", "99999999999999999999d"]),
        (
            "email",
            &["a@b", "Ann B <a@b.c>", "\"a b\"@c", "a@[10.0.0.1]", "a@b (Ann)", "team: a@b;"],
            &["a b@c", "a..b@c", "a@", "a@b, c@d", "team:;", "=?koi8-r?q?a?= <a@b>"],
        ),
        ("hostname", &["a", "a-b", "my-host.example", "é$.org"], &["", "my-host", "10.0.0.1", "a.b", "a.com."]),
        ("ipv4", &["1.2.3.4", "001.2.3.4", "::00001.2.3.4"], &["1.2.3", "1.2.3.256", "::1"]),
        ("ipv6", &["::", "::ffff:1.2.3.4"], &["1.2.3.4", "fe80::1%eth0", "00001::"]),
        ("isbn", &["0321751043", "978-0321751041", "080442957X"], &["0321751044", "978-0321751042"]),
        ("mac", &["01:23:45:67:89:ab", "0123.4567.89ab"], &["01:23:45:67:89", "01:23-45:67:89:ab"]),
        ("rgbcolor", &["rgb(0, 10 ,255)"], &["rgb(0,0,256)", "rgb(00,0,0)", "rgb(0,0)"]),
        ("ssn", &["123-45 6789"], &["123456789"]),
        (
            "uri",
            &["*", "/a b", "mailto:x", "http://u:p@[::1%25eth0]:80/?%zz", "//{x}"],
            &["", "a/b", "https://{host}/x", "http://a:b/", "/%zz", "http://[1.2.3.4]"],
        ),
        ("uuid4", &["123E4567e89b-42d3-a456-426614174000"], &["123e4567-e89b-42d3-c456-426614174000"]),
        ("unheard-of", &["anything"], &[]),
    ];

    #[test]
    fn formats_take_what_kubernetes_takes() {
        for (format, taken, refused) in CASES {
            for text in *taken {
                assert!(accepts(format, text), "{format} refuses {text}");
            }
            for text in *refused {
                assert!(!accepts(format, text), "{format} takes {text}");
            }
        }
    }
}
