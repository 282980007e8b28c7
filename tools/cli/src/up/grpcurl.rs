//! The grpcurl command that `muster up` prints. It reads the token from a file, which keeps it out of scrollback and logs.

use std::path::Path;

use muster_credentials::SERVER_NAME;

use crate::terminal::shell_word;

/// A command that lists the Pods. An ephemeral cluster has no `data_dir`, so its credentials come from the kubeconfig.
pub fn list_pods(store: &str, data_dir: Option<&Path>, kubeconfig: &Path) -> String {
    let word = |path: &Path| shell_word(&path.to_string_lossy());
    let from_kubeconfig = |field: &str| {
        format!("kubectl --kubeconfig {} config view --raw --minify -o jsonpath='{{..{field}}}'", word(kubeconfig))
    };
    let token = match data_dir {
        Some(dir) => format!("cat {}", word(&dir.join("token"))),
        None => from_kubeconfig("token"),
    };
    let grpcurl = match (store.starts_with("https://"), data_dir) {
        (false, _) => "grpcurl -plaintext".to_owned(),
        (true, Some(dir)) => format!("grpcurl -cacert {} -authority {SERVER_NAME}", word(&dir.join("ca.crt"))),
        (true, None) => {
            let authority = from_kubeconfig("certificate-authority-data");
            format!("{authority} | base64 -d | grpcurl -cacert /dev/stdin -authority {SERVER_NAME}")
        }
    };
    // A shell would take the brackets of an IPv6 address for a pattern.
    let address = store.trim_start_matches("https://");
    let address = if address.starts_with('[') { shell_word(address) } else { address.to_owned() };
    format!(
        r#"{grpcurl} -H "authorization: Bearer $({token})" -d '{{"resource":"pods"}}' {address} muster.v1.Store/List"#
    )
}
