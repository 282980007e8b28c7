//! Label selectors, and which labels they match.

use std::fmt;

use serde::{Deserialize, Deserializer};

use crate::{Labels, Name};

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, Deserialize)]
pub enum Operator {
    #[serde(skip)]
    Equals,
    #[serde(skip)]
    NotEquals,
    In,
    NotIn,
    Exists,
    DoesNotExist,
    Gt,
    Lt,
    /// An operator that validation would refuse. It matches nothing.
    #[serde(other)]
    Unknown,
}

/// One term of a selector. It deserialises from a label or node selector requirement.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, Deserialize)]
pub struct Requirement {
    pub key: Name,
    pub operator: Operator,
    #[serde(default)]
    pub values: Vec<Name>,
}

impl Requirement {
    pub fn matches(&self, labels: &Labels) -> bool {
        self.accepts(labels.get(&self.key))
    }

    /// Whether the term holds when its key has this value, or none.
    pub fn accepts(&self, value: Option<&str>) -> bool {
        let is_listed = || value.is_some_and(|value| self.values.iter().any(|listed| listed == value));
        let numbers = || Some((value?.parse::<i64>().ok()?, self.values.first()?.parse::<i64>().ok()?));
        match self.operator {
            Operator::Equals | Operator::In => is_listed(),
            Operator::NotEquals | Operator::NotIn => !is_listed(),
            Operator::Exists => value.is_some(),
            Operator::DoesNotExist => value.is_none(),
            Operator::Gt => numbers().is_some_and(|(value, bound)| value > bound),
            Operator::Lt => numbers().is_some_and(|(value, bound)| value < bound),
            Operator::Unknown => false,
        }
    }
}

impl fmt::Display for Requirement {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let mut values = self.values.clone();
        values.sort();
        let key = &self.key;
        let values = values.join(",");
        match self.operator {
            Operator::Equals => write!(f, "{key}={values}"),
            Operator::NotEquals => write!(f, "{key}!={values}"),
            Operator::In => write!(f, "{key} in ({values})"),
            Operator::NotIn => write!(f, "{key} notin ({values})"),
            Operator::Exists => write!(f, "{key}"),
            Operator::DoesNotExist => write!(f, "!{key}"),
            Operator::Gt => write!(f, "{key}>{values}"),
            Operator::Lt => write!(f, "{key}<{values}"),
            Operator::Unknown => f.write_str("<error>"),
        }
    }
}

/// Terms that must all hold, sorted by key. With none it matches everything.
/// It parses from `app=web,tier in (a,b)` and deserialises from a `metav1.LabelSelector`.
#[derive(Clone, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct Selector(Vec<Requirement>);

impl Selector {
    pub fn matches(&self, labels: &Labels) -> bool {
        self.0.iter().all(|requirement| requirement.matches(labels))
    }

    pub fn is_empty(&self) -> bool {
        self.0.is_empty()
    }

    pub fn requirements(&self) -> &[Requirement] {
        &self.0
    }

    /// The labels that every match has, by which an index can narrow a search.
    pub fn required_labels(&self) -> impl Iterator<Item = (&Name, &Name)> {
        self.0.iter().filter_map(|term| match (term.operator, term.values.as_slice()) {
            (Operator::Equals | Operator::In, [only]) => Some((&term.key, only)),
            _ => None,
        })
    }
}

impl FromIterator<Requirement> for Selector {
    fn from_iter<I: IntoIterator<Item = Requirement>>(terms: I) -> Self {
        let mut terms: Vec<_> = terms.into_iter().collect();
        terms.sort_by(|left, right| left.key.cmp(&right.key));
        Self(terms)
    }
}

impl From<&Labels> for Selector {
    fn from(labels: &Labels) -> Self {
        let equals = |(key, value): (&Name, &Name)| Requirement {
            key: key.clone(),
            operator: Operator::Equals,
            values: vec![value.clone()],
        };
        labels.iter().map(equals).collect()
    }
}

impl<'de> Deserialize<'de> for Selector {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        #[derive(Default, Deserialize)]
        #[serde(default, rename_all = "camelCase")]
        struct Written {
            match_labels: Labels,
            match_expressions: Vec<Requirement>,
        }

        let written = Written::deserialize(deserializer)?;
        Ok(Self::from(&written.match_labels).0.into_iter().chain(written.match_expressions).collect())
    }
}

impl fmt::Display for Selector {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&self.0.iter().map(Requirement::to_string).collect::<Vec<_>>().join(","))
    }
}
