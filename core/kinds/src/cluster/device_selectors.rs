//! The CEL expressions by which device classes and claims select devices.

use muster_cel::{SelectorFault, check_device_selector};
use serde_json::Value;

use crate::check::Field;

/// A longer expression is refused for its length, and is not compiled.
const MAX_BYTES: usize = 10 << 10;

/// Compiles the selectors in a class's or a claim's spec. A spec that is stored already is spared, so that an object with
/// a selector which was never compiled can still have its finalizers taken off.
pub fn compile(spec: Field, stored: Option<&Value>) {
    if stored == Some(spec.value) {
        return;
    }
    compile_each(spec.at("selectors"));
    for request in spec.at("devices.requests").each() {
        compile_each(request.at("exactly.selectors"));
        request.at("firstAvailable").each().for_each(|choice| compile_each(choice.at("selectors")));
    }
}

fn compile_each(selectors: Field) {
    for selector in selectors.each().filter(|selector| selector["cel"].is_object()) {
        let expression = selector.at("cel.expression");
        if expression.str().len() > MAX_BYTES {
            continue;
        }
        match check_device_selector(expression.str()) {
            Ok(()) => {}
            Err(SelectorFault::Invalid(why)) => expression.invalid_as(expression.str(), &why),
            Err(SelectorFault::TooCostly) => expression.forbidden("too complex, exceeds cost limit"),
        }
    }
}
