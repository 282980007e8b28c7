//! Why an expression gave no value.

#[derive(Clone, Debug, PartialEq, thiserror::Error)]
pub enum Fault {
    /// An ordinary error, such as a missing key. `||`, `&&`, `all` and `exists` can still come to a value.
    #[error("{0}")]
    Error(String),
    /// What makes Kubernetes' Go code panic. It ends the expression, and is then reported like an ordinary error.
    #[error("internal error: runtime error: {0}")]
    Panic(String),
    /// One expression went over its limit on cost.
    #[error("operation cancelled: actual cost limit exceeded")]
    TooCostly,
    /// The expressions of a request went over their limit together.
    #[error("validation failed due to running out of cost budget, no further validation rules will be run")]
    OutOfBudget,
    /// The expressions of a request went over Muster's own limit on time and memory.
    #[error("operation cancelled: the expressions need more time or memory than Muster allows for one request")]
    TooMuchWork,
}

impl Fault {
    pub(crate) fn new(why: impl Into<String>) -> Self {
        Self::Error(why.into())
    }

    pub(crate) fn no_overload() -> Self {
        Self::new("no such overload")
    }

    pub(crate) fn overflow() -> Self {
        Self::new("integer overflow")
    }

    pub(crate) fn unsigned_overflow() -> Self {
        Self::new("unsigned integer overflow")
    }

    /// A value of this Go type was used as the key of a Go map.
    pub(crate) fn unhashable(go_type: &str) -> Self {
        Self::Panic(format!("hash of unhashable type {go_type}"))
    }

    /// Puts a value in the place of an ordinary error. Any other fault stays.
    pub(crate) fn ignored<T>(self, instead: T) -> Result<T, Self> {
        if let Self::Error(_) = self { Ok(instead) } else { Err(self) }
    }
}
