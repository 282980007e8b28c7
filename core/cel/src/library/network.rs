//! URLs, addresses and address ranges.

use std::net::{IpAddr, Ipv4Addr, Ipv6Addr};

use muster_model::quote;

use super::{Called, Fault, Val};

pub const NAMES: &str = "url isURL getScheme getHost getHostname getPort getEscapedPath \
    ip isIP ip.isCanonical family isLoopback isUnspecified cidr isCIDR containsIP containsCIDR prefixLength masked";

pub struct Url<'a> {
    scheme: &'a str,
    host: &'a str,
    path: &'a str,
}

/// An absolute URL, or an absolute path.
pub fn split_url(text: &str) -> Option<Url<'_>> {
    let is_scheme = |scheme: &str| {
        scheme.starts_with(|first: char| first.is_ascii_alphabetic())
            && scheme.chars().all(|letter| letter.is_ascii_alphanumeric() || "+-.".contains(letter))
    };
    let bare = text.split(['?', '#']).next().filter(|_| !text.contains(char::is_control))?;
    if bare.starts_with('/') {
        return Some(Url { scheme: "", host: "", path: bare });
    }
    let (scheme, rest) = bare.split_once(':').filter(|(scheme, _)| is_scheme(scheme))?;
    let Some(rest) = rest.strip_prefix("//") else {
        return Some(Url { scheme, host: "", path: if rest.starts_with('/') { rest } else { "" } });
    };
    let (authority, path) = rest.split_at(rest.find('/').unwrap_or(rest.len()));
    let url = Url { scheme, host: authority.rsplit('@').next()?, path };
    (!url.host.contains(' ') && url.name_and_port().1.bytes().all(|digit| digit.is_ascii_digit())).then_some(url)
}

impl Url<'_> {
    fn name_and_port(&self) -> (&str, &str) {
        let (name, port) =
            self.host.rsplit_once(':').filter(|(_, port)| !port.contains(']')).unwrap_or((self.host, ""));
        (name.trim_matches(['[', ']']), port)
    }
}

fn parse_ip(text: &str) -> Option<IpAddr> {
    text.parse().ok().filter(|address: &IpAddr| address.to_canonical() == *address)
}

pub fn parse_cidr(text: &str) -> Option<(IpAddr, u8)> {
    let (address, bits) = text.split_once('/')?;
    let address = parse_ip(address)?;
    let bits = bits.parse().ok()?;
    (bits <= if address.is_ipv4() { 32 } else { 128 }).then_some((address, bits))
}

fn masked(address: IpAddr, bits: u8) -> IpAddr {
    match address {
        IpAddr::V4(address) => {
            Ipv4Addr::from_bits(address.to_bits() & !u32::MAX.checked_shr(bits.into()).unwrap_or(0)).into()
        }
        IpAddr::V6(address) => {
            Ipv6Addr::from_bits(address.to_bits() & !u128::MAX.checked_shr(bits.into()).unwrap_or(0)).into()
        }
    }
}

pub fn call<'a>(name: &str, arguments: &[Val<'a>]) -> Called<'a> {
    let unreadable = |what: &str, text: &str| {
        Fault::new(format!("{what} {} parse error during conversion from string", quote(text)))
    };
    let ip = |text: &str| parse_ip(text).ok_or_else(|| unreadable("IP Address", text));
    let cidr = |text: &str| parse_cidr(text).ok_or_else(|| unreadable("network address", text));
    let covers = |range: IpAddr, bits: u8, (address, own_bits): (IpAddr, u8)| {
        Val::Bool(own_bits >= bits && masked(address, bits) == masked(range, bits))
    };
    Ok(Some(match (name, arguments) {
        ("isURL", [Val::Text(text)]) => Val::Bool(split_url(text).is_some()),
        ("url", [Val::Text(text)]) => {
            split_url(text).map(|_| Val::Url(text.clone())).ok_or_else(|| unreadable("URL", text))?
        }
        (_, [Val::Url(text)]) => return Ok(split_url(text).and_then(|url| part_of(&url, name))),
        ("isIP", [Val::Text(text)]) => Val::Bool(parse_ip(text).is_some()),
        ("ip", [Val::Text(text)]) => Val::Ip(ip(text)?),
        ("ip.isCanonical", [Val::Text(text)]) => Val::Bool(ip(text)?.to_string() == **text),
        ("family", [Val::Ip(address)]) => Val::Int(if address.is_ipv4() { 4 } else { 6 }),
        ("isLoopback", [Val::Ip(address)]) => Val::Bool(address.is_loopback()),
        ("isUnspecified", [Val::Ip(address)]) => Val::Bool(address.is_unspecified()),
        ("isCIDR", [Val::Text(text)]) => Val::Bool(parse_cidr(text).is_some()),
        ("cidr", [Val::Text(text)]) => cidr(text).map(|(address, bits)| Val::Cidr(address, bits))?,
        ("ip", [Val::Cidr(address, _)]) => Val::Ip(*address),
        ("prefixLength", [Val::Cidr(_, bits)]) => Val::Int((*bits).into()),
        ("masked", [Val::Cidr(address, bits)]) => Val::Cidr(masked(*address, *bits), *bits),
        ("containsIP", [Val::Cidr(range, bits), Val::Ip(address)]) => covers(*range, *bits, (*address, u8::MAX)),
        ("containsIP", [Val::Cidr(range, bits), Val::Text(text)]) => covers(*range, *bits, (ip(text)?, u8::MAX)),
        ("containsCIDR", [Val::Cidr(range, bits), Val::Cidr(address, own_bits)]) => {
            covers(*range, *bits, (*address, *own_bits))
        }
        ("containsCIDR", [Val::Cidr(range, bits), Val::Text(text)]) => covers(*range, *bits, cidr(text)?),
        _ => return Ok(None),
    }))
}

fn part_of<'a>(url: &Url, getter: &str) -> Option<Val<'a>> {
    Some(match getter {
        "getScheme" => Val::text(url.scheme.to_ascii_lowercase()),
        "getHost" => Val::text(url.host),
        "getHostname" => Val::text(url.name_and_port().0),
        "getPort" => Val::text(url.name_and_port().1),
        "getEscapedPath" => Val::text(url.path.replace(' ', "%20")),
        _ => return None,
    })
}
