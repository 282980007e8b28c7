use std::fs;

use rcgen::{BasicConstraints, CertificateParams, CertifiedIssuer, DnType, IsCa, KeyPair};
use tokio::process::Command;

use crate::{
    harness::Folder,
    rig::{LONG_LEASE, Rig},
};

/// Writes the authority `NAME-ca.crt`, and `NAME.crt` for loopback with `NAME.key`.
fn issue(folder: &Folder, name: &str) {
    let mut authority = CertificateParams::default();
    authority.distinguished_name.push(DnType::CommonName, name);
    authority.is_ca = IsCa::Ca(BasicConstraints::Unconstrained);
    let authority = CertifiedIssuer::self_signed(authority, KeyPair::generate().unwrap()).unwrap();
    let key = KeyPair::generate().unwrap();
    let certificate = CertificateParams::new(["127.0.0.1".to_owned()]).unwrap().signed_by(&key, &authority).unwrap();
    for (suffix, pem) in [("-ca.crt", authority.pem()), (".crt", certificate.pem()), (".key", key.serialize_pem())] {
        fs::write(folder.path(format!("{name}{suffix}")), pem).unwrap();
    }
}

#[tokio::test]
async fn a_store_and_etcd_each_check_the_others_certificate() {
    let folder = Folder::new();
    ["etcd", "store"].into_iter().for_each(|name| issue(&folder, name));
    let flags = "--cert-file etcd.crt --key-file etcd.key --client-cert-auth --trusted-ca-file store-ca.crt";
    let rig = Rig::start_with(folder, "https", flags).await;
    let store = |flags: &str| rig.store_through(&format!("https://{}", rig.address), &format!("{LONG_LEASE} {flags}"));
    let identity = "--etcd-cert store.crt --etcd-key store.key";

    let trusted = store(&format!("--etcd-ca etcd-ca.crt {identity}")).leading().await;
    trusted.begin_note("secret").await;
    assert_eq!(trusted.read().await.unwrap(), "secret");
    store(&format!("--etcd-ca store-ca.crt {identity}")).until_it_says("invalid peer certificate").await;
    store("--etcd-ca etcd-ca.crt").until_it_says("cannot be reached").await;
}

async fn openssl(folder: &Folder, arguments: &str) {
    let mut command = Command::new("openssl");
    let output = command.args(arguments.split_whitespace()).current_dir(folder.path("")).output().await.unwrap();
    assert!(output.status.success(), "{}", String::from_utf8_lossy(&output.stderr));
}

/// Writes `NAME.crt`, which is its own authority, and `NAME.key`.
async fn self_sign(folder: &Folder, name: &str, curve: &str) {
    let key = format!("-newkey ec -pkeyopt ec_paramgen_curve:{curve} -nodes -keyout {name}.key");
    openssl(folder, &format!("req -x509 {key} -subj /CN={name} -addext subjectAltName=IP:127.0.0.1 -out {name}.crt"))
        .await;
}

#[tokio::test]
async fn certificates_as_openssl_makes_them_by_default_are_taken() {
    let folder = Folder::new();
    self_sign(&folder, "etcd", "P-256").await;
    // With no extensions, this gives a certificate of version 1 before OpenSSL 3.2.
    openssl(&folder, "req -newkey rsa:2048 -nodes -keyout store.key -subj /CN=store -out store.csr").await;
    openssl(&folder, "x509 -req -in store.csr -CA etcd.crt -CAkey etcd.key -CAcreateserial -out store.crt").await;
    let flags = "--cert-file etcd.crt --key-file etcd.key --client-cert-auth --trusted-ca-file etcd.crt";
    let rig = Rig::start_with(folder, "https", flags).await;
    let members = format!("https://{}", rig.address);

    let flags = format!("{LONG_LEASE} --etcd-ca etcd.crt --etcd-cert store.crt");
    rig.store_through(&members, &format!("{flags} --etcd-key store.key")).leading().await;
    let mixed_up = format!("serve store --grpc-listen 127.0.0.1:0 --etcd {members} {flags} --etcd-key etcd.key");
    rig.folder.run(&mixed_up).await.assert_error(&["etcd.key", "it is not the key of store.crt"]);
}

#[tokio::test]
async fn a_key_that_cannot_be_used_is_named_as_the_cause() {
    let folder = Folder::new();
    self_sign(&folder, "etcd", "P-521").await;
    let rig = Rig::start_with(folder, "https", "--cert-file etcd.crt --key-file etcd.key").await;
    let store = rig.store_through(&format!("https://{}", rig.address), "--etcd-ca etcd.crt");
    store.until_it_says("ECDSA on P-256 or P-384").await;
}
