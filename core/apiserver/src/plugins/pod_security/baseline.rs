//! The checks of the baseline level, which keeps a Pod from the known ways onto its host.
//!
//! The restricted level runs them too, except for three that it has stricter forms of.

use std::collections::BTreeSet;

use muster_model::{Json, quote};
use serde_json::Value;

use super::standard::{Check, Subject, Violation, containers, listing, plural, quoted, users};

pub const CHECKS: &[Check] = &[
    app_armor,
    capabilities,
    host_namespaces,
    host_paths,
    host_ports,
    probe_hosts,
    privileged,
    proc_mount,
    se_linux,
    seccomp,
    sysctls,
    host_process,
];

const DEFAULT_CAPABILITIES: [&str; 13] = [
    "AUDIT_WRITE",
    "CHOWN",
    "DAC_OVERRIDE",
    "FOWNER",
    "FSETID",
    "KILL",
    "MKNOD",
    "NET_BIND_SERVICE",
    "SETFCAP",
    "SETGID",
    "SETPCAP",
    "SETUID",
    "SYS_CHROOT",
];

/// Each with the minor release that first allowed it, as in the next table.
const SE_LINUX_TYPES: [(&str, i64); 5] =
    [("", 0), ("container_t", 0), ("container_init_t", 0), ("container_kvm_t", 0), ("container_engine_t", 31)];

const SAFE_SYSCTLS: [(&str, i64); 12] = [
    ("kernel.shm_rmid_forced", 0),
    ("net.ipv4.ip_local_port_range", 0),
    ("net.ipv4.ip_unprivileged_port_start", 0),
    ("net.ipv4.ping_group_range", 0),
    ("net.ipv4.tcp_syncookies", 0),
    ("net.ipv4.ip_local_reserved_ports", 27),
    ("net.ipv4.tcp_fin_timeout", 29),
    ("net.ipv4.tcp_keepalive_intvl", 29),
    ("net.ipv4.tcp_keepalive_probes", 29),
    ("net.ipv4.tcp_keepalive_time", 29),
    ("net.ipv4.tcp_rmem", 32),
    ("net.ipv4.tcp_wmem", 32),
];

/// Where a container has a probe or a hook, as JSON pointers.
const HANDLERS: [&str; 5] =
    ["/livenessProbe", "/readinessProbe", "/startupProbe", "/lifecycle/postStart", "/lifecycle/preStop"];

fn is_allowed(table: &[(&str, i64)], name: &str, subject: &Subject) -> bool {
    table.iter().any(|(allowed, minor)| *allowed == name && subject.is_since(*minor))
}

/// The type of an AppArmor or seccomp profile, if it is one that confines nothing.
fn loose_type(profile: &Value) -> Option<&str> {
    let kind = profile["type"].str();
    (profile.is_set() && !matches!(kind, "RuntimeDefault" | "Localhost")).then_some(kind)
}

fn app_armor(subject: &Subject) -> Option<Violation> {
    let mut setters = subject.setters(|context| loose_type(&context["appArmorProfile"]).is_some());
    let types: BTreeSet<_> = subject.contexts().filter_map(|context| loose_type(&context["appArmorProfile"])).collect();
    let mut annotations = BTreeSet::new();
    for (key, value) in subject.pod["metadata"]["annotations"].entries() {
        let is_confined = matches!(value.str(), "" | "runtime/default") || value.str().starts_with("localhost/");
        if key.starts_with("container.apparmor.security.beta.kubernetes.io/") && !is_confined {
            annotations.insert(format!("{key}={}", quote(value.str())));
        }
    }
    if !annotations.is_empty() {
        setters.push(plural("annotation", annotations.len()));
    }
    let values: Vec<_> = types.into_iter().chain(annotations.iter().map(String::as_str)).collect();
    let reason = if values.len() == 1 { "forbidden AppArmor profile" } else { "forbidden AppArmor profiles" };
    Violation::unless(values.is_empty(), reason, || {
        format!("{} must not set AppArmor profile type to {}", setters.join(" and "), quoted(&values))
    })
}

/// Names the containers that add a capability beyond the allowed ones.
pub fn added_capabilities(subject: &Subject, allowed: &[&str]) -> Option<String> {
    let (names, added) = subject.containers_using(|container| {
        let added = container["securityContext"]["capabilities"]["add"].items().iter().map(Json::str);
        added.filter(|capability| !allowed.contains(capability)).collect()
    });
    (!names.is_empty()).then(|| {
        format!(
            "{} must not include {} in securityContext.capabilities.add",
            listing("container", names),
            quoted(added)
        )
    })
}

fn capabilities(subject: &Subject) -> Option<Violation> {
    if subject.is_restricted_since(22) {
        return None;
    }
    Some(Violation { reason: "non-default capabilities", detail: added_capabilities(subject, &DEFAULT_CAPABILITIES)? })
}

fn host_namespaces(subject: &Subject) -> Option<Violation> {
    let shared = ["hostNetwork", "hostPID", "hostIPC"].into_iter().filter(|field| subject.spec()[field].is_true());
    let shared: Vec<_> = shared.map(|field| format!("{field}=true")).collect();
    Violation::unless(shared.is_empty(), "host namespaces", || shared.join(", "))
}

fn host_paths(subject: &Subject) -> Option<Violation> {
    if subject.is_restricted_since(0) {
        return None;
    }
    let volumes = subject.spec()["volumes"].items().iter().filter(|volume| volume["hostPath"].is_set());
    let names: Vec<_> = volumes.map(|volume| volume["name"].str()).collect();
    Violation::unless(names.is_empty(), "hostPath volumes", || listing("volume", &names))
}

fn host_ports(subject: &Subject) -> Option<Violation> {
    // The ports are sorted as text.
    let (names, ports) = subject.containers_using(|container| {
        let ports = container["ports"].items().iter().map(|port| port["hostPort"].int());
        ports.filter(|port| *port != 0).map(|port| port.to_string()).collect()
    });
    Violation::unless(names.is_empty(), "hostPort", || {
        let noun = plural("hostPort", ports.len());
        format!("{} {noun} {}", users("container", &names), Vec::from_iter(ports).join(", "))
    })
}

fn probe_hosts(subject: &Subject) -> Option<Violation> {
    let (mut names, hosts) = subject.containers_using(|container| {
        let handlers = HANDLERS.iter().filter_map(|pointer| container.pointer(pointer));
        let hosts = handlers.flat_map(|handler| [handler["httpGet"]["host"].str(), handler["tcpSocket"]["host"].str()]);
        hosts.filter(|host| !host.is_empty()).collect()
    });
    names.sort_unstable();
    let reason = "probe or lifecycle host";
    Violation::unless(names.is_empty() || !subject.is_since(34), reason, || {
        format!("{} {}", users("container", &names), listing(reason, hosts))
    })
}

fn privileged(subject: &Subject) -> Option<Violation> {
    let names = subject.containers_with(|context| context["privileged"].is_true());
    Violation::unless(names.is_empty(), "privileged", || {
        format!("{} must not set securityContext.privileged=true", listing("container", &names))
    })
}

fn proc_mount(subject: &Subject) -> Option<Violation> {
    let (names, types) = subject.containers_using(|container| {
        Vec::from_iter(container["securityContext"]["procMount"].as_str().filter(|kind| *kind != "Default"))
    });
    Violation::unless(names.is_empty(), "procMount", || {
        format!("{} must not set securityContext.procMount to {}", listing("container", &names), quoted(types))
    })
}

fn se_linux(subject: &Subject) -> Option<Violation> {
    let is_forbidden = |kind: &str| !is_allowed(&SE_LINUX_TYPES, kind, subject);
    let sets = |context: &Value, field: &str| context["seLinuxOptions"][field].is_set();
    let setters = subject.setters(|context| {
        is_forbidden(context["seLinuxOptions"]["type"].str()) || sets(context, "user") || sets(context, "role")
    });
    Violation::unless(setters.is_empty(), "seLinuxOptions", || {
        let types = subject.contexts().map(|context| context["seLinuxOptions"]["type"].str());
        let types: BTreeSet<_> = types.filter(|kind| is_forbidden(kind)).collect();
        let mut faults = Vec::new();
        if !types.is_empty() {
            faults.push(listing("type", types));
        }
        for field in ["user", "role"] {
            if subject.contexts().any(|context| sets(context, field)) {
                faults.push(format!("{field} may not be set"));
            }
        }
        format!("{} set forbidden securityContext.seLinuxOptions: {}", setters.join(" and "), faults.join("; "))
    })
}

fn seccomp(subject: &Subject) -> Option<Violation> {
    if subject.is_restricted_since(19) {
        None
    } else if subject.is_since(19) {
        unconfined_seccomp(subject)
    } else {
        seccomp_annotations(subject)
    }
}

pub fn unconfined_seccomp(subject: &Subject) -> Option<Violation> {
    let setters = subject.setters(|context| loose_type(&context["seccompProfile"]).is_some());
    Violation::unless(setters.is_empty(), "seccompProfile", || {
        let types: BTreeSet<_> =
            subject.contexts().filter_map(|context| loose_type(&context["seccompProfile"])).collect();
        format!("{} must not set securityContext.seccompProfile.type to {}", setters.join(" and "), quoted(types))
    })
}

/// Before 1.19 a profile was chosen by an annotation.
fn seccomp_annotations(subject: &Subject) -> Option<Violation> {
    let of_container =
        |container: &Value| format!("container.seccomp.security.alpha.kubernetes.io/{}", container["name"].str());
    let mut forbidden = BTreeSet::new();
    for key in containers(subject.pod).map(of_container).chain(["seccomp.security.alpha.kubernetes.io/pod".into()]) {
        let Some(profile) = subject.pod["metadata"]["annotations"][&key].as_str() else { continue };
        if !matches!(profile, "runtime/default" | "docker/default") && !profile.starts_with("localhost/") {
            forbidden.insert(format!("{key}={}", quote(profile)));
        }
    }
    Violation::unless(forbidden.is_empty(), "seccompProfile", || {
        let noun = plural("annotation", forbidden.len());
        format!("forbidden {noun} {}", Vec::from_iter(forbidden).join(", "))
    })
}

fn sysctls(subject: &Subject) -> Option<Violation> {
    let names = subject.spec()["securityContext"]["sysctls"].items().iter().map(|sysctl| sysctl["name"].str());
    let names: Vec<_> = names.filter(|name| !is_allowed(&SAFE_SYSCTLS, name, subject)).collect();
    Violation::unless(names.is_empty(), "forbidden sysctls", || names.join(", "))
}

fn host_process(subject: &Subject) -> Option<Violation> {
    let setters = subject.setters(|context| context["windowsOptions"]["hostProcess"].is_true());
    Violation::unless(setters.is_empty(), "hostProcess", || {
        format!("{} must not set securityContext.windowsOptions.hostProcess=true", setters.join(" and "))
    })
}
