//! The flags of kube-apiserver that no part of the stand-in acts on.
//!
//! One that cannot change what a test sees is accepted. Any other is objected to, since a suite that passed without it would
//! have shown nothing about Kubernetes.

use super::arguments::{Arguments, boolean};

/// Tuning, logs, and the ways to other servers, which Muster never calls.
const WITHOUT_EFFECT: &str = "\
    advertise-address aggregator-reject-forwarding-redirect allow-metric-labels allow-metric-labels-manifest \
    alsologtostderr audit-policy-file contention-profiling debug-socket-path default-watch-cache-size \
    delete-collection-workers disabled-metrics enable-aggregator-routing enable-logs-handler \
    enable-priority-and-fairness encryption-provider-config-automatic-reload endpoint-reconciler-type \
    etcd-compaction-interval etcd-count-metric-poll-period etcd-db-metric-poll-interval etcd-healthcheck-timeout \
    etcd-readycheck-timeout external-hostname goaway-chance http2-max-streams-per-connection \
    lease-reuse-duration-seconds livez-grace-period logging-format logtostderr max-connection-bytes-per-sec \
    max-mutating-requests-inflight max-requests-inflight min-request-timeout permit-address-sharing \
    permit-port-sharing profiling proxy-client-cert-file proxy-client-key-file request-timeout \
    show-hidden-metrics-for-version storage-backend storage-initialization-timeout storage-media-type \
    tracing-config-file v vmodule watch-cache-sizes";

/// Whole families of the same. No audit log is written, not even an empty one, so a suite that reads it fails.
const FAMILIES_WITHOUT_EFFECT: [&str; 5] = ["audit-log-", "coordinated-leadership-", "kubelet-", "log-", "shutdown-"];

/// Flags for which Muster has one behaviour, and the values that ask for it.
const FIXED: [(&str, &[&str]); 14] = [
    ("anonymous-auth", &["true"]),
    // The Node authorizer only adds to what kubelets may do.
    ("authorization-mode", &["RBAC", "Node,RBAC", "RBAC,Node"]),
    ("default-not-ready-toleration-seconds", &["300"]),
    ("default-unreachable-toleration-seconds", &["300"]),
    ("disable-http2-serving", &["false"]),
    ("emulated-version", &["1.34", "kube=1.34"]),
    ("enable-bootstrap-token-auth", &["false"]),
    ("enable-garbage-collector", &["true"]),
    ("insecure-port", &["0"]),
    ("kubernetes-service-node-port", &["0"]),
    ("service-account-extend-token-expiration", &["true"]),
    ("service-account-lookup", &["true"]),
    ("service-node-port-range", &["30000-32767"]),
    ("tls-min-version", &["VersionTLS12"]),
];

pub fn take_rest(arguments: &mut Arguments) {
    // The modes of several flags add up.
    let modes = arguments.take_list("authorization-mode").join(",");
    for (name, value) in arguments.take_rest().into_iter().chain([("authorization-mode".into(), modes)]) {
        if let Some(why) = objection(&name, &value) {
            arguments.object(&name, &value, &why);
        }
    }
}

fn objection(name: &str, value: &str) -> Option<String> {
    let is_without_effect = WITHOUT_EFFECT.split(' ').any(|known| known == name)
        || FAMILIES_WITHOUT_EFFECT.iter().any(|family| name.starts_with(family));
    if is_without_effect || value.is_empty() {
        return None;
    }
    let Some((_, accepted @ [usual, ..])) = FIXED.iter().find(|(known, _)| *known == name) else {
        return Some("Muster has nothing that does this".into());
    };
    let is_same_switch = boolean(value).is_ok_and(|is_on| is_on.to_string() == *usual);
    if accepted.contains(&value) || is_same_switch {
        return None;
    }
    Some(format!("Muster supports only --{name}={usual}"))
}

#[cfg(test)]
mod tests {
    use super::*;

    fn objections(line: &str) -> Vec<String> {
        let mut arguments = Arguments::of(line);
        take_rest(&mut arguments);
        arguments.into_objections()
    }

    #[test]
    fn flags_that_change_nothing_are_accepted() {
        let line = "-v=5 --max-requests-inflight=0 --audit-log-path=- --audit-policy-file=p --anonymous-auth=1 \
                    --authorization-mode=RBAC --authorization-mode=Node --oidc-issuer-url= --insecure-port=0";
        assert_eq!(objections(line), [""; 0]);
    }

    #[test]
    fn each_flag_that_would_change_something_is_named() {
        let expected = [
            "--anonymous-auth=false: Muster supports only --anonymous-auth=true",
            "--audit-webhook-config-file=hook: Muster has nothing that does this",
            "--authorization-mode=AlwaysAllow: Muster supports only --authorization-mode=RBAC",
        ];
        let line = "--authorization-mode=AlwaysAllow --anonymous-auth=false --audit-webhook-config-file=hook";
        assert_eq!(objections(line), expected);
    }
}
