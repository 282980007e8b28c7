//! A field that holds a number or a text, such as `maxSurge: 25%`.

use serde::{Deserialize, Serialize};

use crate::Name;

/// A count or a percentage, such as `maxSurge`; or a port's number or name.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(untagged)]
pub enum IntOrString {
    Int(i32),
    String(Name),
}

impl IntOrString {
    /// The count, or the percentage of `total` rounded up. Text that is no percentage counts as zero.
    pub fn of_rounded_up(&self, total: i64) -> i64 {
        self.of(total, 99)
    }

    pub fn of_rounded_down(&self, total: i64) -> i64 {
        self.of(total, 0)
    }

    pub fn percent(&self) -> Option<i64> {
        let Self::String(text) = self else { return None };
        text.strip_suffix('%')?.parse().ok()
    }

    fn of(&self, total: i64, rounding: i64) -> i64 {
        match self {
            Self::Int(count) => (*count).into(),
            Self::String(_) => self.percent().unwrap_or(0).saturating_mul(total).saturating_add(rounding) / 100,
        }
    }
}

impl Default for IntOrString {
    fn default() -> Self {
        Self::Int(0)
    }
}
