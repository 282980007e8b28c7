//! The rules of every kind, run as the store runs them, on the objects that `tests/differential` starts from.

mod conversion;
mod defaults;
mod every_kind;
#[cfg(test)]
mod recorded;
#[cfg(test)]
mod support;
mod tables;
mod validation;
