//! Named formats, as in `format.dns1123Label().validate(self)`. `validate` gives the faults, or an empty optional.

use muster_model::{
    formats::{self, RequestUri},
    names::{dns_1035_label, dns_label, dns_subdomain, label_value, qualified_name},
};

use super::{Arguments, Library, Price, names};
use crate::{
    Fault,
    types::Type,
    value::{Outcome, Val},
};

pub struct NamedFormat {
    /// The function that gives this format.
    pub function: &'static str,
    /// A check costs as much as a search for a pattern of this length.
    pub pattern_length: u64,
    faults: fn(&str) -> Vec<String>,
}

const fn format(function: &'static str, pattern_length: u64, faults: fn(&str) -> Vec<String>) -> NamedFormat {
    NamedFormat { function, pattern_length, faults }
}

static FORMATS: [NamedFormat; 13] = [
    format("format.dns1123Label", 30, dns_label),
    format("format.dns1123Subdomain", 60, dns_subdomain),
    format("format.dns1035Label", 30, dns_1035_label),
    format("format.dns1123LabelPrefix", 30, |text| dns_label(&completed(text))),
    format("format.dns1123SubdomainPrefix", 60, |text| dns_subdomain(&completed(text))),
    format("format.dns1035LabelPrefix", 30, |text| dns_1035_label(&completed(text))),
    format("format.qualifiedName", 60, qualified_name),
    format("format.labelValue", 40, label_value),
    format("format.uri", 1103, |text| RequestUri::parse(text).err().into_iter().collect()),
    format("format.uuid", 70, |text| unless_accepted("uuid", text, "does not match the UUID format")),
    format("format.byte", 84, |text| unless_accepted("byte", text, "invalid base64")),
    format("format.date", 71, |text| unless_accepted("date", text, "invalid date")),
    format("format.datetime", 71, |text| unless_accepted("datetime", text, "invalid datetime")),
];

pub(super) fn declare(library: &mut Library) {
    const FORMAT: Type = Type::Library(names::FORMAT);
    for format in &FORMATS {
        library
            .function(format.function, &[], FORMAT, |call| named(&call.call.function).ok_or_else(Fault::no_overload));
    }
    library.function("format.named", &[Type::String], Type::optional(FORMAT), |call| {
        Ok(Val::optional(named(&format!("format.{}", call.text(0)?))))
    });
    let faults = Type::optional(Type::list(Type::String));
    library.method("validate", &[FORMAT, Type::String], faults, validate).priced(Price::Validate);
}

fn named<'a>(function: &str) -> Option<Val<'a>> {
    FORMATS.iter().find(|format| format.function == function).map(Val::Format)
}

fn validate<'a>(call: &mut Arguments<'_, 'a>) -> Outcome<'a> {
    let Val::Format(format) = call.value(0)? else { return Err(Fault::no_overload()) };
    let faults = (format.faults)(call.text(1)?);
    if faults.is_empty() {
        return Ok(Val::Optional(None));
    }
    Ok(Val::optional(Some(call.new_texts(faults.iter().map(String::as_str))?)))
}

/// A prefix may end in a dash. Kubernetes then checks it with a letter in place of its last two bytes.
fn completed(prefix: &str) -> String {
    match prefix.as_bytes() {
        [start @ .., _, b'-'] => String::from_utf8_lossy(start).into_owned() + "a",
        _ => prefix.to_owned(),
    }
}

fn unless_accepted(format: &str, text: &str, fault: &str) -> Vec<String> {
    if formats::accepts(format, text) { Vec::new() } else { vec![fault.to_owned()] }
}
