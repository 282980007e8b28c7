use std::fs;

use rcgen::{BasicConstraints, CertificateParams, CertifiedIssuer, DnType, IsCa, KeyPair};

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
