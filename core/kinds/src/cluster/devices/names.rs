//! The names of pools, and of devices' attributes and capacities.

use muster_model::names;

use crate::{check::Field, pod::sources::validate_csi_driver, syntax};

/// A pool's name is one or more DNS subdomains with slashes between.
pub fn validate_pool(name: Field) {
    if name.need() {
        name.max_bytes(253);
        name.str().split('/').for_each(|part| name.syntax_of(part, names::dns_subdomain));
    }
}

/// Checks `NAME` or `DOMAIN/NAME`. Kubernetes lets any name with more slashes pass.
pub fn validate_attribute(name: &str, place: Field) {
    let identifier = |text: &str| {
        if text.len() > 32 {
            place.too_long(32);
        }
        place.syntax_of(text, syntax::c_identifier);
    };
    match name.split('/').collect::<Vec<_>>()[..] {
        [""] => place.required("name required"),
        [only] => identifier(only),
        [domain, own] => {
            match domain {
                "" => place.required("the domain must not be empty"),
                _ => validate_csi_driver(place.holding(&domain.into())),
            }
            match own {
                "" => place.required("the name must not be empty"),
                _ => identifier(own),
            }
        }
        _ => {}
    }
}
