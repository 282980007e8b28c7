//! URIs as Go's `url.ParseRequestURI` reads them: absolute, or an absolute path.

use std::net::Ipv6Addr;

use crate::quote;

/// The parts of a URI, each as it was written, with its escapes. A `#` has no meaning here, so a fragment is part of the path
/// or the query.
#[derive(Debug, Default, PartialEq, Eq)]
pub struct RequestUri<'a> {
    pub scheme: &'a str,
    pub user: Option<&'a str>,
    /// With its port, and the brackets of an IPv6 address.
    pub host: &'a str,
    pub path: &'a str,
    /// What follows the scheme if that is no path, as in `mailto:ann`.
    pub opaque: &'a str,
    pub query: Option<&'a str>,
}

/// Which part of a URI is being checked, since each allows other characters and escapes.
#[derive(Clone, Copy, PartialEq)]
enum Part {
    Host,
    /// The zone of an IPv6 address.
    Zone,
    Other,
}

impl<'a> RequestUri<'a> {
    /// The error is Go's, such as `parse "a": invalid URI for request`.
    pub fn parse(text: &'a str) -> Result<Self, String> {
        Self::split(text).map_err(|why| format!("parse {}: {why}", quote(text)))
    }

    fn split(text: &'a str) -> Result<Self, String> {
        if text.contains(|character: char| character.is_ascii_control()) {
            return Err("net/url: invalid control character in URL".into());
        }
        match text {
            "" => return Err("empty url".into()),
            "*" => return Ok(Self { path: text, ..Self::default() }),
            _ if text.starts_with(':') => return Err("missing protocol scheme".into()),
            _ => {}
        }
        let (scheme, rest) = text.split_once(':').filter(|(scheme, _)| is_scheme(scheme)).unwrap_or(("", text));
        let (rest, query) = rest.split_once('?').map_or((rest, None), |(rest, query)| (rest, Some(query)));
        let mut uri = Self { scheme, query, path: rest, ..Self::default() };
        if !rest.starts_with('/') {
            if scheme.is_empty() {
                return Err("invalid URI for request".into());
            }
            return Ok(Self { opaque: rest, path: "", ..uri });
        }
        if !scheme.is_empty()
            && let Some(rest) = rest.strip_prefix("//")
        {
            let (authority, path) = rest.split_at(rest.find('/').unwrap_or(rest.len()));
            let (user, host) = authority.rsplit_once('@').map_or((None, authority), |(user, host)| (Some(user), host));
            uri.host = checked_host(host)?;
            check_user(user.unwrap_or_default())?;
            uri.user = user;
            uri.path = path;
        }
        check_escapes(uri.path, Part::Other)?;
        Ok(uri)
    }
}

fn is_scheme(text: &str) -> bool {
    text.starts_with(|first: char| first.is_ascii_alphabetic())
        && text.bytes().all(|byte| byte.is_ascii_alphanumeric() || b"+-.".contains(&byte))
}

fn check_user(user: &str) -> Result<(), String> {
    if !user.bytes().all(|byte| byte.is_ascii_alphanumeric() || b"-._:~!$&'()*+,;=%@".contains(&byte)) {
        return Err("net/url: invalid userinfo".into());
    }
    user.splitn(2, ':').try_for_each(|half| check_escapes(half, Part::Other))
}

/// Go drops whatever stands before the bracket of an IPv6 address.
fn checked_host(host: &str) -> Result<&str, String> {
    let Some(open) = host.rfind('[') else {
        check_port(host.rfind(':').map_or("", |colon| &host[colon..]))?;
        check_escapes(host, Part::Host)?;
        return Ok(host);
    };
    let close = host.rfind(']').ok_or("missing ']' in host")?;
    check_port(&host[close + 1..])?;
    let literal = host.get(open + 1..close).unwrap_or_default();
    let (address, zone) = literal.split_at(literal.find("%25").unwrap_or(literal.len()));
    check_escapes(address, Part::Host)?;
    check_escapes(zone, Part::Zone)?;
    if address.parse::<Ipv6Addr>().is_err() || zone == "%25" {
        return Err("invalid IP-literal".into());
    }
    Ok(&host[open..])
}

/// Nothing, or a colon with any number of digits.
fn check_port(port: &str) -> Result<(), String> {
    let is_number = |digits: &str| digits.bytes().all(|byte| byte.is_ascii_digit());
    if port.is_empty() || port.strip_prefix(':').is_some_and(is_number) {
        return Ok(());
    }
    Err(format!("invalid port {} after host", quote(port)))
}

fn check_escapes(text: &str, part: Part) -> Result<(), String> {
    for (place, character) in text.char_indices() {
        if character == '%' {
            let digits = text.get(place + 1..place + 3).filter(|digits| !digits.starts_with('+'));
            let byte = digits.and_then(|digits| u8::from_str_radix(digits, 16).ok());
            if !byte.is_some_and(|byte| may_be_escaped(byte, part)) {
                let escape: String = text[place..].chars().take(3).collect();
                return Err(format!("invalid URL escape {}", quote(&escape)));
            }
        } else if part != Part::Other && character.is_ascii() && !is_host_byte(character as u8) {
            return Err(format!("invalid character {} in host name", quote(&character.to_string())));
        }
    }
    Ok(())
}

fn may_be_escaped(byte: u8, part: Part) -> bool {
    match part {
        Part::Host => byte == b'%' || !byte.is_ascii(),
        Part::Zone => byte == b'%' || byte == b' ' || is_host_byte(byte),
        Part::Other => true,
    }
}

fn is_host_byte(byte: u8) -> bool {
    byte.is_ascii_alphanumeric() || b"-_.~!$&'()*+,;=:[]<>\"".contains(&byte)
}
