//! Who may do what, through every door of a cluster.

mod certificates;
mod https;
mod no_way_round;
mod rights;
mod tokens;

use muster_cluster::Kubeconfig;
use muster_credentials::{Credentials, SigningRequest};
use rcgen::{CertificateParams, DnType, KeyPair};
use serde_json::{Value, json};

use self::https::{Https, Login};

const ACCOUNTS: &str = "/api/v1/namespaces/default/serviceaccounts";
const RBAC: &str = "/apis/rbac.authorization.k8s.io/v1";

async fn admin_of(cluster: &Kubeconfig) -> Https {
    Https::connect(cluster, &Login::Token(cluster.token.clone())).await
}

/// Creates a ServiceAccount in `default`, unless it exists, and gives a token of it.
async fn token_of(admin: &Https, account: &str, spec: Value) -> String {
    admin.send("POST", ACCOUNTS, json!({"metadata": {"name": account}})).await;
    let issued = admin.create(&format!("{ACCOUNTS}/{account}/token"), json!({"spec": spec})).await;
    issued["status"]["token"].as_str().unwrap().to_owned()
}

/// Gives a ServiceAccount these rules in `default`, through a Role and a RoleBinding of its own name.
async fn grant(admin: &Https, account: &str, rules: Value) {
    let metadata = json!({"name": account});
    admin.create(&format!("{RBAC}/namespaces/default/roles"), json!({"metadata": metadata, "rules": rules})).await;
    let binding = json!({
        "metadata": metadata,
        "roleRef": {"kind": "Role", "name": account},
        "subjects": [{"kind": "ServiceAccount", "name": account}],
    });
    admin.create(&format!("{RBAC}/namespaces/default/rolebindings"), binding).await;
}

/// A new key, and the PEM of a request for its certificate.
fn signing_request(user: &str, group: &str) -> (KeyPair, String) {
    let key = KeyPair::generate().unwrap();
    let mut params = CertificateParams::new(["client.test".to_owned()]).unwrap();
    params.distinguished_name.push(DnType::CommonName, user);
    params.distinguished_name.push(DnType::OrganizationName, group);
    let pem = params.serialize_request(&key).unwrap().pem().unwrap();
    (key, pem)
}

/// A certificate from a cluster's authority for clients, which ends at this Unix time.
fn certificate_from(issuer: &Credentials, group: &str, end: u64) -> Login {
    let (key, request) = signing_request("ann", group);
    let request = SigningRequest::read(request.as_bytes()).unwrap();
    let pem = issuer.client_authority().unwrap().sign(&request, &["client auth"], 0..=end).unwrap();
    Login::Certificate { pem, key: key.serialize_pem() }
}
