//! Security contexts, and the fields that one operating system lacks.

use std::collections::BTreeSet;

use muster_model::{Json, names};

use super::{CONTAINER_LISTS, sources::validate_descending, windows};
use crate::check::{Field, holds};

const LINUX_ONLY_IN_POD: [&str; 15] = [
    "securityContext.appArmorProfile",
    "securityContext.seLinuxOptions",
    "hostUsers",
    "hostPID",
    "hostIPC",
    "securityContext.seccompProfile",
    "securityContext.fsGroup",
    "securityContext.fsGroupChangePolicy",
    "securityContext.sysctls",
    "shareProcessNamespace",
    "securityContext.runAsUser",
    "securityContext.runAsGroup",
    "securityContext.supplementalGroups",
    "securityContext.supplementalGroupsPolicy",
    "securityContext.seLinuxChangePolicy",
];
const LINUX_ONLY_IN_CONTAINER: [&str; 10] = [
    "appArmorProfile",
    "seLinuxOptions",
    "seccompProfile",
    "capabilities",
    "readOnlyRootFilesystem",
    "privileged",
    "allowPrivilegeEscalation",
    "procMount",
    "runAsUser",
    "runAsGroup",
];

/// The sysctls of the IPC namespace, beside those under `fs.mqueue`. Each follows `kernel.`.
const IPC_SYSCTLS: [&str; 10] =
    ["sem", "shm", "shmall", "shmmax", "shmmni", "shm_rmid_forced", "msg", "msgmax", "msgmnb", "msgmni"];
pub const PROFILE_TYPES: &[&str] = &["Localhost", "RuntimeDefault", "Unconfined"];
const MAX_APPARMOR_NAME_BYTES: usize = 4095;

pub fn validate_id(id: Field) {
    id.allow_between(0, i32::MAX.into());
}

pub fn validate_pod(spec: Field) {
    let context = spec.at("securityContext");
    ["fsGroup", "runAsUser", "runAsGroup"].iter().for_each(|name| validate_id(context.at(name)));
    context.at("supplementalGroups").each().for_each(validate_id);
    if spec["shareProcessNamespace"].is_true() && spec["hostPID"].is_true() {
        spec.at("shareProcessNamespace").invalid("ShareProcessNamespace and HostPID cannot both be enabled");
    }
    let mut seen = BTreeSet::new();
    for sysctl in context.at("sysctls").each() {
        let name = sysctl.at("name");
        if !name.need() {
        } else if is_sysctl(name.str()) {
            name.unique(&mut seen);
        } else {
            name.invalid(r"must have at most 253 characters and match regex ^([a-z0-9]([-_a-z0-9]*[a-z0-9])?[\./])*[a-z0-9]([-_a-z0-9]*[a-z0-9])?$");
        }
        if let Some(shared) = shared_namespace(name.str()).filter(|shared| spec[shared].is_true()) {
            name.invalid(&format!("may not be specified when '{shared}' is true"));
        }
    }
    context.at("fsGroupChangePolicy").allow_one_of(&["Always", "OnRootMismatch"]);
    validate_profiles(context);
    windows::validate_options(context.at("windowsOptions"));
    context.at("supplementalGroupsPolicy").allow_one_of(&["Merge", "Strict"]);
    context.at("seLinuxChangePolicy").allow_one_of(&["Recursive"]);
}

/// The field by which a Pod would share this sysctl with its host.
fn shared_namespace(sysctl: &str) -> Option<&'static str> {
    // The first separator is the one that the name is written with. The other is part of a segment.
    let separator = sysctl.chars().find(|character| matches!(character, '.' | '/'))?;
    match sysctl.split(separator).collect::<Vec<_>>()[..] {
        ["net", _, ..] => Some("hostNetwork"),
        ["fs", "mqueue", _, ..] => Some("hostIPC"),
        ["kernel", name] if IPC_SYSCTLS.contains(&name) => Some("hostIPC"),
        _ => None,
    }
}

fn is_sysctl(name: &str) -> bool {
    name.len() <= 253 && name.split(['.', '/']).all(|part| names::is_dns_label(&part.replace('_', "-")))
}

pub fn validate_container(context: Field, shares_host_users: bool) {
    validate_id(context.at("runAsUser"));
    validate_id(context.at("runAsGroup"));
    context.at("procMount").allow_one_of(&["Default", "Unmasked"]);
    if shares_host_users && context["procMount"] == "Unmasked" {
        context.at("procMount").invalid("`hostUsers` must be false to use `Unmasked`");
    }
    validate_profiles(context);
    if context["allowPrivilegeEscalation"] == false {
        let rule = "cannot set `allowPrivilegeEscalation` to false and";
        if context["privileged"].is_true() {
            context.invalid(&format!("{rule} `privileged` to true"));
        }
        if holds(&context["capabilities"]["add"], "CAP_SYS_ADMIN") {
            context.invalid(&format!("{rule} `capabilities.Add` CAP_SYS_ADMIN"));
        }
    }
    windows::validate_options(context.at("windowsOptions"));
}

fn validate_profiles(context: Field) {
    for (name, noun) in [("seccompProfile", "seccomp"), ("appArmorProfile", "AppArmor")] {
        let Some(profile) = context.some(name) else { continue };
        let kind = profile.at("type");
        let local = profile.at("localhostProfile");
        if kind.need_because(&format!("type is required when {name} is set")) {
            kind.one_of(PROFILE_TYPES);
        }
        match (kind.str() == "Localhost", local.is_set()) {
            (true, false) => local.required(&format!("must be set when {noun} type is Localhost")),
            (true, true) if noun == "seccomp" => validate_descending(local),
            (true, true) => validate_apparmor_profile_name(local),
            (false, true) => {
                let shown = if noun == "seccomp" { profile.value } else { local.value };
                local.invalid_as(shown, &format!("can only be set when {noun} type is Localhost"));
            }
            _ => {}
        }
    }
}

pub fn is_apparmor_profile_name(name: &str) -> bool {
    name.trim() == name && (1..=MAX_APPARMOR_NAME_BYTES).contains(&name.len())
}

fn validate_apparmor_profile_name(name: Field) {
    if name.str().trim() != name.str() {
        name.invalid("must not be padded with whitespace");
    }
    name.need_because("must be set when AppArmor type is Localhost");
    name.max_bytes(MAX_APPARMOR_NAME_BYTES);
}

pub fn validate_user_namespace(spec: Field) {
    if spec["hostUsers"] == false {
        for name in ["hostNetwork", "hostPID", "hostIPC"] {
            spec.at(name).forbid("when `hostUsers` is false");
        }
        for list in CONTAINER_LISTS {
            spec.at(list)
                .each()
                .for_each(|container| container.at("volumeDevices").forbid("when `hostUsers` is false"));
        }
    }
}

pub fn validate_os(spec: Field) {
    let Some(os) = spec.some("os") else { return };
    if os.at("name").need_because("") {
        os.holding(&os["name"]).one_of(&["linux", "windows"]);
    }
    let (in_pod, in_container, detail): (&[&str], &[&str], _) = match os["name"].str() {
        "linux" => {
            (&["securityContext.windowsOptions"], &["windowsOptions"], "windows options cannot be set for a linux pod")
        }
        "windows" => (&LINUX_ONLY_IN_POD, &LINUX_ONLY_IN_CONTAINER, "cannot be set for a windows pod"),
        _ => return,
    };
    in_pod.iter().for_each(|path| spec.at(path).forbid(detail));
    for list in CONTAINER_LISTS {
        for container in spec.at(list).each() {
            in_container.iter().for_each(|name| container.at("securityContext").at(name).forbid(detail));
        }
    }
}
