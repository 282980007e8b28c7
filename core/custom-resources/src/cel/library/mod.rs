//! The standard functions, and Kubernetes' own.

mod conversions;
mod lists;
mod network;
mod quantities;
mod strings;
mod time;

pub use lists::sorted;
pub use network::{parse_cidr, split_url};
pub use time::parse_duration;

use super::{Fault, Patterns, operators::Meter, value::Val};
use crate::pattern::Alphabet;

/// `None` if the function is another module's, or takes no such arguments.
type Called<'a> = Result<Option<Val<'a>>, Fault>;

const NAMES: [&str; 6] =
    [conversions::NAMES, lists::NAMES, network::NAMES, quantities::NAMES, strings::NAMES, time::NAMES];

pub fn has_function(name: &str) -> bool {
    NAMES.iter().flat_map(|names| names.split_whitespace()).any(|known| known == name)
}

pub struct Library<'p> {
    pub patterns: &'p mut Patterns,
}

impl Library<'_> {
    pub fn call<'a>(&mut self, name: &str, arguments: &[Val<'a>], meter: &mut Meter) -> Result<Val<'a>, Fault> {
        if name != "size" {
            meter.charge(arguments.iter().map(Val::weight).sum())?;
        }
        let found = [conversions::call, network::call, quantities::call, time::call]
            .iter()
            .find_map(|call| call(name, arguments).transpose());
        let found = found.or_else(|| strings::call(name, arguments, meter).transpose());
        let found = found.or_else(|| self.search(name, arguments, meter).transpose());
        found.or_else(|| lists::call(name, arguments, meter).transpose()).unwrap_or_else(|| Err(Fault::no_overload()))
    }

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
