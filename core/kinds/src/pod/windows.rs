//! The `windowsOptions` of security contexts.

use muster_model::{Json, names};

use super::each_container;
use crate::check::Field;

const HOST_PROCESS: &str = "securityContext.windowsOptions.hostProcess";
const NOT_IN_USER: &str = r#""/\:;|=,+*?<>@[]"#;
const NOT_IN_NETBIOS_NAME: &str = r#"\/:*?"<>|"#;

pub fn validate_options(options: Field) {
    options.at("gmsaCredentialSpecName").allow_syntax(names::dns_subdomain);
    if let Some(credentials) = options.some("gmsaCredentialSpec") {
        if credentials.is_empty() {
            credentials.invalid("gmsaCredentialSpec cannot be an empty string");
        } else if credentials.str().len() > 64 << 10 {
            credentials.invalid("gmsaCredentialSpec size must be under 64 KiB");
        }
    }
    options.at("runAsUserName").allow_syntax(user_name);
}

/// `USER` or `DOMAIN\USER`.
fn user_name(text: &str) -> Vec<String> {
    let malformed = [
        (text.is_empty(), "cannot be an empty string"),
        (text.contains(|character: char| character.is_ascii_control()), "cannot contain control characters"),
        (text.matches('\\').count() > 1, "cannot contain more than one backslash"),
    ];
    if let Some((_, problem)) = malformed.iter().find(|(applies, _)| *applies) {
        return vec![format!("runAsUserName {problem}")];
    }
    let (domain, user) = text.split_once('\\').map_or((None, text), |(domain, user)| (Some(domain), user));
    let is_blank = !user.is_empty() && user.chars().all(|character| matches!(character, '.' | ' '));
    let forbidden = format!("User cannot contain the following characters: {NOT_IN_USER}");
    let problems = [
        (domain.is_some_and(|domain| domain.len() >= 256), "Domain length must be under 256 characters"),
        (domain.is_some_and(|domain| !is_domain(domain)), "Domain doesn't match the NetBios nor the DNS format"),
        (user.is_empty(), "User cannot be empty"),
        (user.len() > 104, "User length must not be longer than 104 characters"),
        (is_blank, "User cannot contain only periods or spaces"),
        (user.contains(|character| NOT_IN_USER.contains(character)), &forbidden),
    ];
    problems.iter().filter(|(applies, _)| *applies).map(|(_, problem)| format!("runAsUserName's {problem}")).collect()
}

fn is_domain(text: &str) -> bool {
    let is_netbios = (1..=15).contains(&text.chars().count())
        && !text.starts_with('.')
        && !text.contains(|character| NOT_IN_NETBIOS_NAME.contains(character));
    is_netbios || text.split('.').all(|label| names::dns_label(&label.to_ascii_lowercase()).is_empty())
}

/// Either all of a Pod's containers are processes of the host, on its network, or none is.
pub fn validate_host_process(spec: Field) {
    let of_pod = spec.at(HOST_PROCESS).as_bool();
    let mut has_host_process = false;
    let mut has_other = false;
    each_container(spec, |container| {
        let own = container.at(HOST_PROCESS);
        if let Some(of_pod) = of_pod.filter(|&of_pod| own.as_bool() == Some(!of_pod)) {
            own.invalid(&format!("pod hostProcess value must be identical if both are specified, was {of_pod}"));
        }
        match own.as_bool().or(of_pod) {
            Some(true) => has_host_process = true,
            _ => has_other = true,
        }
    });
    if has_host_process && has_other {
        let rule = "If pod contains any hostProcess containers then all containers must be HostProcess containers";
        spec.invalid_as("", rule);
    }
    if has_host_process && !spec["hostNetwork"].is_true() {
        spec.at("hostNetwork").invalid_as(false, "hostNetwork must be true if pod contains any hostProcess containers");
    }
}
