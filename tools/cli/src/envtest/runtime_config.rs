//! `--runtime-config`, which switches API versions on and off. Muster serves those that are on by default, and no others.

use muster_model::schema::table;

use super::arguments::Arguments;

const FLAG: &str = "runtime-config";

pub fn take(arguments: &mut Arguments) -> anyhow::Result<()> {
    for (api, is_on) in arguments.take_switches(FLAG)? {
        let why = match (api.as_str(), is_on) {
            // Suites give these as a matter of course. One that then uses an alpha or beta API fails with a plain 404.
            ("api/all" | "api/alpha" | "api/beta", true) | ("api/alpha" | "api/beta", false) => continue,
            (api, true) if !is_served(api) => "Muster serves only the APIs that are on by default",
            (api, false) if is_served(api) => "Muster cannot switch an API off",
            _ => continue,
        };
        arguments.object(FLAG, &format!("{api}={is_on}"), why);
    }
    Ok(())
}

/// `api` is `GROUP/VERSION`, perhaps with `/RESOURCE` after it, or one of the flag's own names.
fn is_served(api: &str) -> bool {
    if matches!(api, "api/all" | "api/ga" | "api/legacy" | "api/v1" | "v1") {
        return true;
    }
    let parts: Vec<_> = api.split('/').collect();
    table()
        .resources
        .iter()
        .any(|served| parts == [served.group, served.version] || parts == [served.group, served.version, served.plural])
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_a_change_to_a_named_api_is_objected_to() {
        for (value, is_accepted) in [
            ("api/all=true", true),
            ("api/alpha=false,api/beta=false", true),
            ("resource.k8s.io/v1,apps/v1/deployments=true,v1=true", true),
            ("resource.k8s.io/v1beta2=false", true),
            ("resource.k8s.io/v1beta2=true", false),
            ("batch/v1/cronjobs=false", false),
            ("api/all=false", false),
        ] {
            let mut arguments = Arguments::of(&format!("--{FLAG}={value}"));
            take(&mut arguments).unwrap();
            assert_eq!(arguments.into_objections().is_empty(), is_accepted, "{value}");
        }
    }
}
