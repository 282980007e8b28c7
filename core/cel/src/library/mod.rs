//! The standard functions, and Kubernetes' own.

mod authorizer;
mod conversions;
mod lists;
mod network;
mod quantities;
mod strings;
mod time;

pub use authorizer::{Authorization, Authorizer};
pub use lists::sorted;
pub use network::{parse_cidr, split_url};
pub use time::parse_duration;

use super::{Fault, Patterns, operators::Meter, value::Val};
use crate::pattern::Alphabet;

/// The result of offering a call to one module. It is `None` if the module has no such function for these arguments.
type Called<'a> = Result<Option<Val<'a>>, Fault>;

const NAMES: [&str; 6] =
    [conversions::NAMES, lists::NAMES, network::NAMES, quantities::NAMES, strings::NAMES, time::NAMES];

/// The functions that Kubernetes has and Muster lacks.
const MISSING: &str = "semver isSemver major minor patch validate getQuery unwrap optional.unwrap unwrapOpt \
    isLinkLocalMulticast isLinkLocalUnicast isGlobalUnicast format.named format.dns1123Label format.dns1123Subdomain \
    format.dns1035Label format.qualifiedName format.dns1123LabelPrefix format.dns1123SubdomainPrefix \
    format.dns1035LabelPrefix format.labelValue format.uri format.uuid format.byte format.date format.datetime";

fn is_among(names: &str, name: &str) -> bool {
    names.split_whitespace().any(|known| known == name)
}

/// Whether a validation rule can call the function.
pub fn has_function(name: &str) -> bool {
    NAMES.iter().any(|names| is_among(names, name))
}

pub fn is_missing(name: &str) -> bool {
    is_among(MISSING, name)
}

/// Whether Kubernetes lets an admission expression call the function.
pub fn is_declared_for_admission(name: &str) -> bool {
    has_function(name) || is_among(authorizer::NAMES, name) || is_missing(name)
}

pub struct Library<'p> {
    pub patterns: &'p mut Patterns,
}

impl Library<'_> {
    pub fn call<'a>(&mut self, name: &str, arguments: &[Val<'a>], meter: &mut Meter) -> Result<Val<'a>, Fault> {
        if name != "size" {
            meter.charge(arguments.iter().map(Val::weight).sum())?;
        }
        for call in [conversions::call, network::call, quantities::call, time::call] {
            if let Some(result) = call(name, arguments)? {
                return Ok(result);
            }
        }
        for metered_call in [strings::call, lists::call, authorizer::call] {
            if let Some(result) = metered_call(name, arguments, meter)? {
                return Ok(result);
            }
        }
        match self.search(name, arguments, meter)? {
            Some(result) => Ok(result),
            None if is_missing(name) => Err(Fault::new(format!("Muster lacks the function {name}"))),
            None => Err(Fault::no_overload()),
        }
    }

    /// The functions that take a regular expression.
    fn search<'a>(&mut self, name: &str, arguments: &[Val<'a>], meter: &mut Meter) -> Called<'a> {
        /// Kubernetes charges by a pattern's length, and refuses nested repetitions that give many more steps than this.
        const FREE_STEPS: u64 = 2000;
        let ("matches" | "find" | "findAll", [Val::Text(text), Val::Text(pattern), rest @ ..]) = (name, arguments)
        else {
            return Ok(None);
        };
        meter.charge((text.len() as u64 / 10 + 1) * (pattern.len() as u64 / 4 + 1))?;
        let regex = self.patterns.get(pattern, Alphabet::of(text))?;
        meter.charge((text.len() as u64 / 10 + 1).saturating_mul(regex.steps.saturating_sub(FREE_STEPS)))?;
        let all =
            |most: i64| Val::list(regex.find_all(text).take(most.try_into().unwrap_or(usize::MAX)).map(Val::text));
        Ok(match (name, rest) {
            ("matches", []) => Some(Val::Bool(regex.is_match(text))),
            ("find", []) => Some(Val::text(regex.find_all(text).next().unwrap_or_default())),
            ("findAll", []) => Some(all(-1)),
            ("findAll", [Val::Int(most)]) => Some(all(*most)),
            _ => None,
        })
    }
}

fn count<'a>(count: usize) -> Val<'a> {
    Val::Int(count as i64)
}

/// A position, or -1 for none.
fn position<'a>(found: Option<usize>) -> Val<'a> {
    found.map_or(Val::Int(-1), count)
}
