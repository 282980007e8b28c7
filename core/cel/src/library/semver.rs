//! Semantic versions, such as `semver('1.2.3-rc.1')`. With `true` as a second argument, `v1.02` is read as `1.2.0`.

use std::{cmp::Ordering, sync::Arc};

use muster_model::quote;

use super::{Arguments, Library, Price, names};
use crate::{
    Fault,
    types::Type::{self, Bool, Int},
    value::{Outcome, Val},
};

const SEMVER: Type = Type::Library(names::SEMVER);

/// What follows a `+` is checked and dropped, since it has no bearing on order or equality.
pub struct Version {
    /// The major, minor and patch numbers.
    numbers: [u64; 3],
    prerelease: Vec<Identifier>,
}

/// A number comes before any word.
#[derive(PartialEq, Eq, PartialOrd, Ord)]
enum Identifier {
    Number(u64),
    Word(String),
}

pub(super) fn declare(library: &mut Library) {
    for parameters in [&[Type::String][..], &[Type::String, Bool]] {
        library.function("semver", parameters, SEMVER, parse).priced(Price::Parse);
        library.function("isSemver", parameters, Bool, |call| Ok(read(call)?.is_ok().into())).priced(Price::Parse);
    }
    library.method("major", &[SEMVER], Int, |call| Ok(Val::Int(version(call, 0)?.numbers[0].cast_signed())));
    library.method("minor", &[SEMVER], Int, |call| Ok(Val::Int(version(call, 0)?.numbers[1].cast_signed())));
    library.method("patch", &[SEMVER], Int, |call| Ok(Val::Int(version(call, 0)?.numbers[2].cast_signed())));
    library.method("isLessThan", &[SEMVER, SEMVER], Bool, |call| Ok(order(call)?.is_lt().into()));
    library.method("isGreaterThan", &[SEMVER, SEMVER], Bool, |call| Ok(order(call)?.is_gt().into()));
    library.method("compareTo", &[SEMVER, SEMVER], Int, |call| Ok(Val::Int(order(call)? as i64)));
}

fn version<'c>(call: &'c Arguments, index: usize) -> Result<&'c Version, Fault> {
    if let Val::Version(version) = call.value(index)? { Ok(version) } else { Err(Fault::no_overload()) }
}

fn order(call: &Arguments) -> Result<Ordering, Fault> {
    Ok(version(call, 0)?.compare(version(call, 1)?))
}

/// The inner error says why the text is no version.
fn read(call: &Arguments) -> Result<Result<Version, String>, Fault> {
    let text = call.text(0)?;
    Ok(match call.values.get(1) {
        Some(Val::Bool(true)) => normalized(text).and_then(|text| Version::parse(&text)),
        _ => Version::parse(text),
    })
}

fn parse<'a>(call: &mut Arguments<'_, 'a>) -> Outcome<'a> {
    let version = read(call)?.map_err(Fault::Error)?;
    call.budget.allocate_bytes(version.bytes())?;
    Ok(Val::Version(Arc::new(version)))
}

/// Drops a `v` and leading zeros, and fills in a missing minor or patch number.
fn normalized(text: &str) -> Result<String, String> {
    let without_zeros = |part: &str| match part.trim_start_matches('0') {
        _ if part.len() <= 1 => part.to_owned(),
        rest if rest.starts_with(|first: char| first.is_ascii_digit()) => rest.to_owned(),
        rest => format!("0{rest}"),
    };
    let mut parts: Vec<_> = text.strip_prefix('v').unwrap_or(text).splitn(3, '.').map(without_zeros).collect();
    if parts.len() < 3 && parts.last().is_some_and(|last| last.contains(['+', '-'])) {
        return Err("short version cannot contain PreRelease/Build meta data".to_owned());
    }
    parts.resize(3, "0".to_owned());
    Ok(parts.join("."))
}

impl Version {
    fn parse(text: &str) -> Result<Self, String> {
        if text.is_empty() {
            return Err("Version string empty".to_owned());
        }
        let [major, minor, rest] = text.splitn(3, '.').collect::<Vec<_>>()[..] else {
            return Err("No Major.Minor.Patch elements found".to_owned());
        };
        let (rest, build) = cut(rest, '+');
        let (patch, prerelease) = cut(rest, '-');
        let numbers = [part("Major", major)?, part("Minor", minor)?, part("Patch", patch)?];
        let prerelease = prerelease.into_iter().map(Identifier::parse).collect::<Result<_, _>>()?;
        match build.into_iter().find(|word| word.is_empty() || !is_word(word)) {
            Some("") => Err("Build meta data is empty".to_owned()),
            Some(word) => Err(format!("Invalid character(s) found in build meta data {}", quote(word))),
            None => Ok(Self { numbers, prerelease }),
        }
    }

    /// A prerelease comes before its release.
    pub fn compare(&self, other: &Self) -> Ordering {
        let ours = (self.numbers, self.prerelease.is_empty(), &self.prerelease);
        ours.cmp(&(other.numbers, other.prerelease.is_empty(), &other.prerelease))
    }

    pub fn bytes(&self) -> usize {
        let text = |identifier: &Identifier| if let Identifier::Word(word) = identifier { word.len() } else { 0 };
        self.prerelease.iter().map(|identifier| size_of::<Identifier>() + text(identifier)).sum()
    }
}

impl Identifier {
    fn parse(text: &str) -> Result<Self, String> {
        match text {
            "" => Err("Prerelease is empty".to_owned()),
            _ if is_digits(text) => number("Numeric PreRelease version", text).map(Self::Number),
            _ if is_word(text) => Ok(Self::Word(text.to_owned())),
            _ => Err(format!("Invalid character(s) found in prerelease {}", quote(text))),
        }
    }
}

/// The text before a mark, and the words between dots after it.
fn cut(text: &str, mark: char) -> (&str, Vec<&str>) {
    text.split_once(mark).map_or((text, Vec::new()), |(before, after)| (before, after.split('.').collect()))
}

fn is_digits(text: &str) -> bool {
    text.bytes().all(|byte| byte.is_ascii_digit())
}

fn is_word(text: &str) -> bool {
    text.bytes().all(|byte| byte.is_ascii_alphanumeric() || byte == b'-')
}

fn part(name: &str, text: &str) -> Result<u64, String> {
    if !is_digits(text) {
        return Err(format!("Invalid character(s) found in {} number {}", name.to_lowercase(), quote(text)));
    }
    number(&format!("{name} number"), text)
}

fn number(what: &str, digits: &str) -> Result<u64, String> {
    if digits.len() > 1 && digits.starts_with('0') {
        return Err(format!("{what} must not contain leading zeroes {}", quote(digits)));
    }
    let why = if digits.is_empty() { "invalid syntax" } else { "value out of range" };
    digits.parse().map_err(|_| format!("strconv.ParseUint: parsing {}: {why}", quote(digits)))
}
