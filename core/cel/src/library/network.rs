//! Addresses and ranges of them: `ip('10.0.0.1')` and `cidr('10.0.0.0/8')`.
//!
//! These are stricter than a schema's formats. They refuse leading zeros, zones, and IPv4 addresses in IPv6 form.

use std::{
    fmt,
    net::{IpAddr, Ipv4Addr, Ipv6Addr},
};

use muster_model::quote;

use super::{Arguments, Code, Library, Price, names};
use crate::{
    Fault,
    types::Type::{self, Bool, Int},
    value::Val,
};

const IP: Type = Type::Opaque(names::IP);
const CIDR: Type = Type::Opaque(names::CIDR);
const TEXT: Type = Type::String;
const BAD_RANGE: &str = "network address parse error during conversion from string";

/// A range as it was written. The bits of the address after the prefix need not be zero.
#[derive(Clone, Copy, PartialEq)]
pub struct Cidr {
    address: IpAddr,
    pub prefix_length: u8,
}

pub(super) fn declare(library: &mut Library) {
    library.function("ip", &[TEXT], IP, |call| parse_ip(call.text(0)?).map(Val::Ip)).priced(Price::Parse);
    library.function("isIP", &[TEXT], Bool, |call| Ok(parse_ip(call.text(0)?).is_ok().into())).priced(Price::Parse);
    let is_canonical: Code = |call| Ok((parse_ip(call.text(0)?)?.to_string() == call.text(0)?).into());
    library.function("ip.isCanonical", &[TEXT], Bool, is_canonical).priced(Price::ParseTwice);
    library.method("family", &[IP], Int, |call| Ok(Val::Int(if address(call, 0)?.is_ipv4() { 4 } else { 6 })));
    library.method("isUnspecified", &[IP], Bool, |call| Ok(address(call, 0)?.is_unspecified().into()));
    library.method("isLoopback", &[IP], Bool, |call| Ok(address(call, 0)?.is_loopback().into()));
    library.method("isLinkLocalUnicast", &[IP], Bool, |call| Ok(is_link_local_unicast(address(call, 0)?).into()));
    library.method("isLinkLocalMulticast", &[IP], Bool, |call| Ok(is_link_local_multicast(address(call, 0)?).into()));
    library.method("isGlobalUnicast", &[IP], Bool, |call| Ok(is_global_unicast(address(call, 0)?).into()));

    library.function("cidr", &[TEXT], CIDR, |call| range(call, 0).map(Val::Cidr)).priced(Price::Parse);
    library.function("isCIDR", &[TEXT], Bool, |call| Ok(range(call, 0).is_ok().into())).priced(Price::Parse);
    library.method("ip", &[CIDR], IP, |call| Ok(Val::Ip(range(call, 0)?.address)));
    library.method("prefixLength", &[CIDR], Int, |call| Ok(Val::Int(range(call, 0)?.prefix_length.into())));
    library.method("masked", &[CIDR], CIDR, |call| Ok(Val::Cidr(range(call, 0)?.masked())));
    let contains_ip: Code = |call| Ok(range(call, 0)?.contains(address(call, 1)?).into());
    let contains_cidr: Code = |call| {
        let (outer, inner) = (range(call, 0)?, range(call, 1)?);
        Ok((outer.prefix_length <= inner.prefix_length && outer.contains(inner.address)).into())
    };
    for other in [TEXT, IP] {
        library.method("containsIP", &[CIDR, other], Bool, contains_ip).priced(Price::ContainsIp);
    }
    for other in [TEXT, CIDR] {
        library.method("containsCIDR", &[CIDR, other], Bool, contains_cidr).priced(Price::ContainsCidr);
    }
}

/// An argument that is an address, or text for one. Kubernetes does not say what is wrong with such text.
fn address(call: &Arguments, index: usize) -> Result<IpAddr, Fault> {
    match call.value(index)? {
        Val::Ip(address) => Ok(*address),
        _ => parse_ip(call.text(index)?).map_err(|_| Fault::no_overload()),
    }
}

/// An argument that is a range, or text for one.
fn range(call: &Arguments, index: usize) -> Result<Cidr, Fault> {
    match call.value(index)? {
        Val::Cidr(range) => Ok(*range),
        _ => Cidr::parse(call.text(index)?).map_err(|why| Fault::new(format!("{BAD_RANGE}: {why}"))),
    }
}

fn is_link_local_unicast(address: IpAddr) -> bool {
    match address {
        IpAddr::V4(address) => address.is_link_local(),
        IpAddr::V6(address) => address.is_unicast_link_local(),
    }
}

fn is_link_local_multicast(address: IpAddr) -> bool {
    match address {
        IpAddr::V4(address) => matches!(address.octets(), [224, 0, 0, _]),
        IpAddr::V6(address) => address.segments()[0] & 0xff0f == 0xff02,
    }
}

/// Private addresses count as global too.
fn is_global_unicast(address: IpAddr) -> bool {
    let is_special = address.is_unspecified() || address.is_loopback() || address == Ipv4Addr::BROADCAST;
    !is_special && !address.is_multicast() && !is_link_local_unicast(address)
}

impl Cidr {
    fn parse(text: &str) -> Result<Self, String> {
        let malformed = |why: &str| format!("{BAD_RANGE}: netip.ParsePrefix({}): {why}", quote(text));
        let (address, bits) = text.rsplit_once('/').ok_or_else(|| malformed("no '/'"))?;
        let (address, has_zone) = parse_address(address).map_err(|why| malformed(&why))?;
        if has_zone {
            return Err(malformed("IPv6 zones cannot be present in a prefix"));
        }
        let length = bits.parse::<i64>().ok().filter(|_| bits.len() == 1 || !bits.starts_with(['0', '+', '-']));
        let length = length.ok_or_else(|| malformed(&format!("bad bits after slash: {}", quote(bits))))?;
        if length > if address.is_ipv4() { 32 } else { 128 } {
            return Err(malformed("prefix length out of range"));
        }
        refuse_mapped(address, text)?;
        Ok(Self { address, prefix_length: length as u8 })
    }

    fn masked(self) -> Self {
        let length = u32::from(self.prefix_length);
        let address = match self.address {
            IpAddr::V4(address) => Ipv4Addr::from(address.to_bits() & !u32::MAX.unbounded_shr(length)).into(),
            IpAddr::V6(address) => Ipv6Addr::from(address.to_bits() & !u128::MAX.unbounded_shr(length)).into(),
        };
        Self { address, ..self }
    }

    fn contains(self, address: IpAddr) -> bool {
        Self { address, ..self }.masked() == self.masked()
    }
}

impl fmt::Display for Cidr {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{}/{}", self.address, self.prefix_length)
    }
}

fn parse_ip(text: &str) -> Result<IpAddr, Fault> {
    let (address, has_zone) = parse_address(text).map_err(|why| {
        Fault::new(format!("IP Address {} parse error during conversion from string: {why}", quote(text)))
    })?;
    if has_zone {
        return Err(Fault::new(format!("IP address {} with zone value is not allowed", quote(text))));
    }
    refuse_mapped(address, text).map_err(Fault::Error)?;
    Ok(address)
}

fn refuse_mapped(address: IpAddr, text: &str) -> Result<(), String> {
    match address {
        IpAddr::V6(address) if address.to_ipv4_mapped().is_some() => {
            Err(format!("IPv4-mapped IPv6 address {} is not allowed", quote(text)))
        }
        _ => Ok(()),
    }
}

/// An address, and whether a zone follows it. Rust and Go take the same texts, so only the reasons are worked out here.
fn parse_address(text: &str) -> Result<(IpAddr, bool), String> {
    let (address, zone) = text.split_once('%').map_or((text, None), |(address, zone)| (address, Some(zone)));
    let why = match (text.chars().find(|mark| ".:%".contains(*mark)), address.parse::<IpAddr>()) {
        (Some('.'), Ok(address)) if zone.is_none() => return Ok((address, false)),
        (Some('.'), _) => ipv4_fault(text),
        (Some(':'), _) if zone == Some("") => "zone must be a non-empty string".to_owned(),
        (Some(':'), Ok(address)) => return Ok((address, zone.is_some())),
        (Some(':'), _) => ipv6_fault(address),
        (Some(_), _) => "missing IPv6 address".to_owned(),
        (None, _) => "unable to parse IP".to_owned(),
    };
    Err(format!("ParseAddr({}): {why}", quote(text)))
}

fn at(why: &str, rest: &str) -> String {
    if rest.is_empty() { why.to_owned() } else { format!("{why} (at {})", quote(rest)) }
}

fn ipv4_fault(text: &str) -> String {
    let mut rest = text;
    for field in 1.. {
        let after = rest.trim_start_matches(|digit: char| digit.is_ascii_digit());
        let digits = &rest[..rest.len() - after.len()];
        match after.strip_prefix('.') {
            _ if digits.len() > 1 && digits.starts_with('0') => return "IPv4 field has octet with leading zero".into(),
            _ if !digits.is_empty() && digits.parse::<u8>().is_err() => return "IPv4 field has value >255".into(),
            None if after.is_empty() => break,
            None => return at("unexpected character", after),
            Some(next) if digits.is_empty() || next.is_empty() => {
                return at("IPv4 field must have at least one digit", after);
            }
            Some(_) if field == 4 => return "IPv4 address too long".into(),
            Some(next) => rest = next,
        }
    }
    "IPv4 address too short".into()
}

fn ipv6_fault(text: &str) -> String {
    let mut has_gap = text.starts_with("::");
    let mut rest = text.strip_prefix("::").unwrap_or(text);
    for field in 1..=8 {
        let after = rest.trim_start_matches(|digit: char| digit.is_ascii_hexdigit());
        match rest.len() - after.len() {
            0 => return at("each colon-separated field must have at least one digit", rest),
            5.. => return at("each group must have 4 or less digits", rest),
            _ => {}
        }
        rest = match after.strip_prefix(':') {
            None if after.starts_with('.') && !has_gap && field != 7 => {
                return at("embedded IPv4 address must replace the final 2 fields of the address", rest);
            }
            None if after.starts_with('.') && field == 8 => {
                return at("too many hex fields to fit an embedded IPv4 at the end of the address", rest);
            }
            None if after.starts_with('.') && rest.parse::<Ipv4Addr>().is_err() => return ipv4_fault(rest),
            None if after.is_empty() && !has_gap => return "address string too short".into(),
            None if after.is_empty() || after.starts_with('.') => "",
            None => return at("unexpected character, want colon", after),
            Some("") => return at("colon must be followed by more characters", after),
            Some(next) if next.starts_with(':') && has_gap => return at("multiple :: in address", next),
            Some(next) => {
                has_gap |= next.starts_with(':');
                next.strip_prefix(':').unwrap_or(next)
            }
        };
        if rest.is_empty() {
            return "the :: must expand to at least one field of zeros".into();
        }
    }
    at("trailing garbage after address", rest)
}
