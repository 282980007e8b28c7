//! Client certificates, from a CertificateSigningRequest and from an authority that the cluster is given.

use base64::{Engine, engine::general_purpose::STANDARD};
use muster_cluster::{Authentication, Cluster, Options};
use muster_model::Json;
use rcgen::{
    BasicConstraints, CertificateParams, CertifiedIssuer, DnType, ExtendedKeyUsagePurpose, IsCa, Issuer, KeyPair,
};
use serde_json::{Value, json};

use super::{
    admin_of,
    https::{Https, Login},
    signing_request,
};
use crate::harness::Folder;

const REQUESTS: &str = "/apis/certificates.k8s.io/v1/certificatesigningrequests";

fn request_for(name: &str, pem: &str, usage: &str) -> Value {
    let spec = json!({"signerName": "kubernetes.io/kube-apiserver-client", "usages": [usage], "request": STANDARD.encode(pem)});
    json!({"metadata": {"name": name}, "spec": spec})
}

/// Approves a request through one of its subresources, and gives the status that it then has.
async fn approve(admin: &Https, mut request: Value, subresource: &str) -> Value {
    let path = format!("{REQUESTS}/{}", request["metadata"]["name"].str());
    request.field("metadata").unset("resourceVersion");
    request["status"] = json!({"conditions": [{"type": "Approved", "status": "True"}]});
    assert_eq!(admin.send("PUT", &format!("{path}/{subresource}"), request).await.0, 200);
    admin.get(&path).await["status"].clone()
}

#[tokio::test]
async fn an_approved_request_gives_a_certificate_that_logs_in() {
    let cluster = Cluster::start().unwrap();
    let admin = admin_of(cluster.kubeconfig()).await;
    let (key, pem) = signing_request("ann", "dev");
    let request = admin.create(REQUESTS, request_for("ann", &pem, "client auth")).await;
    assert_eq!(approve(&admin, request.clone(), "status").await, json!({}));
    let status = approve(&admin, request, "approval").await;

    let pem = String::from_utf8(STANDARD.decode(status["certificate"].str()).unwrap()).unwrap();
    let der = STANDARD.decode(pem.lines().filter(|line| !line.starts_with('-')).collect::<String>()).unwrap();
    assert!(String::from_utf8_lossy(&der).contains("client.test"), "the alternative name is kept");
    let login = Login::Certificate { pem: pem.clone(), key: key.serialize_pem() };
    let ann = Https::connect(cluster.kubeconfig(), &login);
    let user = ann.await.user().await;
    assert_eq!([&user["username"], &user["groups"]], [&json!("ann"), &json!(["dev", "system:authenticated"])]);

    let thief = Login::Certificate { pem, key: KeyPair::generate().unwrap().serialize_pem() };
    assert!(Https::connect(cluster.kubeconfig(), &thief).await.try_send("GET", "/api", Value::Null).await.is_err());
}

#[tokio::test]
async fn a_request_for_masters_or_for_a_server_gets_no_certificate() {
    let cluster = Cluster::start().unwrap();
    let admin = admin_of(cluster.kubeconfig()).await;
    let for_masters = request_for("root", &signing_request("ann", "system:masters").1, "client auth");
    assert_eq!(admin.send("POST", REQUESTS, for_masters).await.0, 403);
    let empty = "-----BEGIN CERTIFICATE REQUEST-----\nAAAA\n-----END CERTIFICATE REQUEST-----\n";
    assert_eq!(admin.send("POST", REQUESTS, request_for("empty", empty, "client auth")).await.0, 422);

    let for_a_server =
        admin.create(REQUESTS, request_for("web", &signing_request("web", "dev").1, "server auth")).await;
    let status = approve(&admin, for_a_server, "approval").await;
    assert_eq!(status["conditions"][1]["message"], "invalid usage for client certificate: server auth");
    assert!(status["certificate"].is_null());
}

fn params(name: &str, is_ca: IsCa) -> CertificateParams {
    let mut params = CertificateParams::default();
    params.distinguished_name.push(DnType::CommonName, name);
    params.is_ca = is_ca;
    params
}

fn login(params: &CertificateParams, issuer: &Issuer<KeyPair>, chain: &str) -> Login {
    let key = KeyPair::generate().unwrap();
    Login::Certificate { pem: params.signed_by(&key, issuer).unwrap().pem() + chain, key: key.serialize_pem() }
}

#[tokio::test]
async fn a_given_authority_vouches_for_clients_itself_and_through_other_authorities() {
    let authority = || IsCa::Ca(BasicConstraints::Unconstrained);
    let root = CertifiedIssuer::self_signed(params("root", authority()), KeyPair::generate().unwrap()).unwrap();
    let below =
        |is_ca| CertifiedIssuer::signed_by(params("middle", is_ca), KeyPair::generate().unwrap(), &root).unwrap();
    let middle = below(authority());
    let mere_client = below(IsCa::ExplicitNoCa);
    let ann = params("ann", IsCa::NoCa);
    let mut server = ann.clone();
    server.extended_key_usages = vec![ExtendedKeyUsagePurpose::ServerAuth];

    let folder = Folder::new();
    std::fs::write(folder.path("clients.crt"), root.pem()).unwrap();
    let authentication = Authentication { client_ca_file: Some(folder.path("clients.crt")), ..Default::default() };
    let cluster = Cluster::start_with(Options { authentication, ..Options::default() }).unwrap();
    for (what, login, expected) in [
        ("direct", login(&ann, &root, ""), "ann"),
        ("marked as an authority", login(&params("ann", authority()), &root, ""), "ann"),
        ("with its chain", login(&ann, &middle, &middle.pem()), "ann"),
        ("without its chain", login(&ann, &middle, ""), ""),
        ("signed by a client", login(&ann, &mere_client, &mere_client.pem()), ""),
        ("for a server", login(&server, &root, ""), ""),
    ] {
        assert_eq!(
            Https::connect(cluster.kubeconfig(), &login).await.user().await["username"].str(),
            expected,
            "{what}"
        );
    }
}

#[tokio::test]
async fn a_file_that_holds_no_authority_or_no_key_stops_the_start_by_name() {
    let folder = Folder::new();
    std::fs::write(folder.path("notes.txt"), "not PEM").unwrap();
    for flag in ["--client-ca-file", "--service-account-signing-key-file", "--service-account-key-file"] {
        let ended = folder.run(&format!("up {} --ephemeral {flag} notes.txt", crate::harness::FREE_PORTS)).await;
        ended.assert_error(&["notes.txt is not usable"]);
        assert_eq!(ended.stderr.matches("is not usable").count(), 1, "{ended:?}");
    }
}
