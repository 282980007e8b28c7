//! Which part of the API a path is in.

use http::Method;
use muster_model::Status;

use crate::reply::errors::{no_such_path, wrong_method};

pub enum Route<'a> {
    /// Everything below a group version. `path` is what follows the version.
    Objects {
        group_version: (&'a str, &'a str),
        path: &'a [&'a str],
    },
    /// `/healthz`, `/livez` or `/readyz`, perhaps for one named check.
    Probe {
        probe: &'a str,
        check: &'a [&'a str],
    },
    Version,
    Metrics,
    OpenIdConfiguration,
    OpenIdKeys,
    OpenApiV2,
    OpenApiV3 {
        path: &'a [&'a str],
    },
    Discovery,
}

impl<'a> Route<'a> {
    pub fn parse(method: &Method, segments: &'a [&'a str]) -> Result<Self, Status> {
        Ok(match segments {
            ["api", version, path @ ..] if !path.is_empty() => Self::Objects { group_version: ("", version), path },
            ["apis", group, version, path @ ..] if !path.is_empty() && !group.is_empty() => {
                Self::Objects { group_version: (group, version), path }
            }
            _ if method != Method::GET && method != Method::HEAD => return Err(wrong_method()),
            [probe @ ("healthz" | "livez" | "readyz"), check @ ..] => Self::Probe { probe, check },
            ["version"] => Self::Version,
            ["metrics"] => Self::Metrics,
            [".well-known", "openid-configuration"] => Self::OpenIdConfiguration,
            ["openid", "v1", "jwks"] => Self::OpenIdKeys,
            ["openapi", "v2"] => Self::OpenApiV2,
            ["openapi", "v3", path @ ..] => Self::OpenApiV3 { path },
            [""] | ["api" | "apis", ..] => Self::Discovery,
            _ => return Err(no_such_path()),
        })
    }
}
