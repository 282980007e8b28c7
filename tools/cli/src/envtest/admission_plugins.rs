//! `--enable-admission-plugins` and `--disable-admission-plugins`.

use muster_cluster::{EXTRA_PLUGINS, OPTIONAL_PLUGINS, Options};

use super::arguments::Arguments;

const ENABLE: &str = "enable-admission-plugins";
const DISABLE: &str = "disable-admission-plugins";

const ON_BY_DEFAULT: &str = "\
    CertificateApproval CertificateSigning CertificateSubjectRestriction DefaultIngressClass DefaultStorageClass \
    DefaultTolerationSeconds LimitRanger MutatingAdmissionWebhook NamespaceLifecycle PersistentVolumeClaimResize \
    PodSecurity Priority ResourceQuota RuntimeClass ServiceAccount StorageObjectInUseProtection \
    TaintNodesByCondition ValidatingAdmissionPolicy ValidatingAdmissionWebhook";

const OFF_BY_DEFAULT: &str = "\
    AlwaysDeny AlwaysPullImages DenyServiceExternalIPs EventRateLimit ExtendedResourceToleration ImagePolicyWebhook \
    LimitPodHardAntiAffinityTopology NamespaceAutoProvision NamespaceExists NodeRestriction \
    OwnerReferencesPermissionEnforcement PodNodeSelector PodTolerationRestriction";

/// These do nothing, or nothing while their feature gates are off.
const WITHOUT_EFFECT: &str = "AlwaysAdmit ClusterTrustBundleAttest MutatingAdmissionPolicy PodTopologyLabels";

pub fn take(arguments: &mut Arguments, options: &mut Options) -> anyhow::Result<()> {
    let enabled = arguments.take_list(ENABLE);
    let disabled = arguments.take_list(DISABLE);
    for name in enabled.iter().chain(&disabled) {
        let is_known = [ON_BY_DEFAULT, OFF_BY_DEFAULT, WITHOUT_EFFECT].iter().any(|list| is_in(list, name));
        anyhow::ensure!(is_known, "Kubernetes 1.34 has no admission plugin {name:?}");
        let is_in_both = enabled.contains(name) && disabled.contains(name);
        anyhow::ensure!(!is_in_both, "{name} is in both --{ENABLE} and --{DISABLE}");
    }
    for name in enabled.into_iter().filter(|name| is_in(OFF_BY_DEFAULT, name)) {
        if EXTRA_PLUGINS.contains(&name.as_str()) {
            options.enable_admission_plugins.push(name);
        } else {
            arguments.object(ENABLE, &name, "Muster does not have this plugin");
        }
    }
    for name in disabled.into_iter().filter(|name| is_in(ON_BY_DEFAULT, name)) {
        if OPTIONAL_PLUGINS.contains(&name.as_str()) {
            options.disable_admission_plugins.push(name);
        } else {
            arguments.object(DISABLE, &name, "Muster cannot switch this plugin off");
        }
    }
    Ok(())
}

fn is_in(list: &str, name: &str) -> bool {
    list.split(' ').any(|known| known == name)
}
