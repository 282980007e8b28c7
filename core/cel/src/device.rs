//! The selectors of device classes and claims, such as `device.attributes['gpu.example.com'].model == 'a100'`.
//!
//! They are checked when they are written. Muster allocates no devices, so it never runs one.

use std::sync::LazyLock;

use crate::{
    Mode,
    library::names,
    program::Environment,
    types::{FieldTypes, Type, field_types},
};

/// Kubernetes' limit on the estimated cost of one selector.
const MAX_COST: u64 = 1_000_000;

/// The limits that a ResourceSlice sets on a device.
const MAX_DOMAIN_LENGTH: u64 = 63;
const MAX_NAME_LENGTH: u64 = 32;
const MAX_VALUE_LENGTH: u64 = 64;
const MAX_ENTRIES: u64 = 32;

static DEVICE: LazyLock<FieldTypes> = LazyLock::new(|| {
    let by_domain_and_name = |value| Type::map(Type::String, Type::map(Type::String, value));
    field_types([
        ("driver", Type::String),
        ("attributes", by_domain_and_name(Type::Any)),
        ("capacity", by_domain_and_name(Type::Library(names::QUANTITY))),
    ])
});

#[derive(Debug, PartialEq)]
pub enum SelectorFault {
    Invalid(String),
    TooCostly,
}

pub fn check_device_selector(source: &str) -> Result<(), SelectorFault> {
    let variables = vec![("device", Type::object("kubernetes.DRADevice", &DEVICE))];
    let checked =
        Environment { variables, mode: Mode::New, has_bind: true }.check(source).map_err(SelectorFault::Invalid)?;
    if !matches!(checked.result_type(), Type::Bool | Type::Any) {
        let found = checked.result_type().full_name();
        return Err(SelectorFault::Invalid(format!("must evaluate to bool or the unknown type, not {found}")));
    }
    let cost = checked.max_cost(&size_at);
    checked.into_program().map_err(|why| SelectorFault::Invalid(format!("program {why}")))?;
    if cost > MAX_COST { Err(SelectorFault::TooCostly) } else { Ok(()) }
}

/// A domain or a capacity has a known size only where it is written as an index. An attribute also has one as a field.
fn size_at(path: &[&str]) -> Option<u64> {
    Some(match path {
        ["device"] => 0,
        ["device", "driver"] | ["device", "attributes" | "capacity", "@keys"] => MAX_DOMAIN_LENGTH,
        ["device", "attributes" | "capacity"] | ["device", "attributes" | "capacity", "@values" | "@items"] => {
            MAX_ENTRIES
        }
        ["device", "attributes" | "capacity", "@values" | "@items", "@keys"] => MAX_NAME_LENGTH,
        ["device", "attributes", "@values" | "@items", _] => MAX_VALUE_LENGTH,
        ["device", "capacity", "@values" | "@items", "@values" | "@items"] => 0,
        _ => return None,
    })
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_selector_is_typed_and_its_cost_estimated() {
        for source in [
            "device.driver == 'gpu.example.com' && device.attributes['a.com'].model.matches('^a[0-9]+$')",
            "cel.bind(gpu, device.attributes['a.com'], gpu.version.isGreaterThan(semver('1.0.0')))",
            "device.capacity['a.com'].memory.compareTo(quantity('4Gi')) >= 0",
            "device.attributes['a.com'].healthy",
        ] {
            assert_eq!(check_device_selector(source), Ok(()), "{source}");
        }
        let not_bool = "must evaluate to bool or the unknown type, not string";
        assert_eq!(check_device_selector("device.driver"), Err(SelectorFault::Invalid(not_bool.into())));
        assert!(
            matches!(check_device_selector("device.model == ''"), Err(SelectorFault::Invalid(why)) if why.contains("undefined field"))
        );
        let nested = "device.attributes.all(x, ".repeat(4) + "true))))";
        assert_eq!(check_device_selector(&nested), Err(SelectorFault::TooCostly));
    }
}
