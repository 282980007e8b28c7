//! ServiceAccount tokens: their keys, what ends them, and `muster kubeconfig --as`.

use std::fs;

use base64::{Engine, engine::general_purpose::STANDARD};
use muster_cluster::{Cluster, Kubeconfig};
use muster_credentials::TokenKeys;
use muster_model::Json;
use serde_json::json;

use super::{
    ACCOUNTS, admin_of, grant,
    https::{Https, Login},
    token_of,
};
use crate::harness::{Folder, Objects};

const SECRETS: &str = "/api/v1/namespaces/default/secrets";

async fn is_accepted(cluster: &Kubeconfig, token: &str) -> bool {
    Https::connect(cluster, &Login::Token(token.into())).await.user().await.is_set()
}

#[tokio::test]
async fn a_token_ends_with_its_secret_and_does_not_pass_to_a_new_account_of_the_same_name() {
    let cluster = Cluster::start().unwrap();
    let cluster = cluster.kubeconfig();
    let admin = admin_of(cluster).await;
    let requested = token_of(&admin, "robot", json!({})).await;
    let metadata = json!({"name": "robot", "annotations": {"kubernetes.io/service-account.name": "robot"}});
    let secret = json!({"metadata": metadata, "type": "kubernetes.io/service-account-token"});
    admin.create(SECRETS, secret).await;
    let filled = admin.get(&format!("{SECRETS}/robot")).await;
    let from_secret = String::from_utf8(STANDARD.decode(filled["data"]["token"].str()).unwrap()).unwrap();
    assert!(is_accepted(cluster, &from_secret).await);

    assert_eq!(admin.code("DELETE", &format!("{SECRETS}/robot")).await, 200);
    assert!(!is_accepted(cluster, &from_secret).await && is_accepted(cluster, &requested).await);
    assert_eq!(admin.code("DELETE", &format!("{ACCOUNTS}/robot")).await, 200);
    let of_the_new_account = token_of(&admin, "robot", json!({})).await;
    assert!(!is_accepted(cluster, &requested).await && is_accepted(cluster, &of_the_new_account).await);
}

#[tokio::test]
async fn a_folder_without_signing_keys_gets_them_and_its_tokens_outlast_a_restart() {
    let folder = Folder::new();
    let first = folder.up("").await;
    let admin_token = first.kubeconfig.token.clone();
    first.process.signal("TERM").await;
    fs::remove_file(folder.path(".muster/signing.pem")).unwrap();

    let second = folder.up("").await;
    assert_eq!(second.kubeconfig.token, admin_token);
    let token = token_of(&admin_of(&second.kubeconfig).await, "robot", json!({})).await;
    second.process.signal("TERM").await;
    assert!(is_accepted(&folder.up("").await.kubeconfig, &token).await);
}

#[tokio::test]
async fn a_given_key_signs_for_a_given_issuer() {
    let folder = Folder::new();
    let key = rcgen::KeyPair::generate_for(&rcgen::PKCS_ECDSA_P384_SHA384).unwrap().serialize_pem();
    fs::write(folder.path("sa.key"), &key).unwrap();
    let up = folder.up("--service-account-signing-key-file sa.key --service-account-issuer https://issuer.test").await;
    let token = token_of(&admin_of(&up.kubeconfig).await, "robot", json!({})).await;
    let claims = TokenKeys::signing_with(&key).unwrap().verify(&token).unwrap();
    assert_eq!([&claims["iss"], &claims["aud"][0]], ["https://issuer.test"; 2]);
    assert!(is_accepted(&up.kubeconfig, &token).await);
}

#[tokio::test]
async fn a_kubeconfig_for_an_account_has_just_that_account_s_rights() {
    let folder = Folder::new();
    let up = folder.up("").await;
    folder.run("kubeconfig --as default/robot").await.assert_error(&[r#"serviceaccounts "robot" not found"#]);
    assert_eq!(folder.run("kubeconfig --as robot").await.code, Some(2));

    let admin = admin_of(&up.kubeconfig).await;
    admin.create(ACCOUNTS, json!({"metadata": {"name": "robot"}})).await;
    grant(&admin, "robot", json!([{"apiGroups": [""], "resources": ["configmaps"], "verbs": ["create"]}])).await;
    fs::write(folder.path("robot"), folder.run("kubeconfig --as default/robot").await.stdout).unwrap();
    let robot = Kubeconfig::read(folder.path("robot")).unwrap();
    let objects = Objects::new(&robot.store, &robot.token);
    objects.create(muster_testkit::objects::config_map("own")).await.unwrap();
    assert_eq!(objects.list("configmaps").await.unwrap_err().code(), tonic::Code::PermissionDenied);
}

#[tokio::test]
async fn an_empty_issuer_and_too_short_a_lifetime_are_refused() {
    let folder = Folder::new();
    let up = format!("up {} --ephemeral --service-account-issuer=", crate::harness::FREE_PORTS);
    for (command, expected) in
        [(&*up, "--service-account-issuer"), ("kubeconfig --as a/b --duration 0", "at least 10m")]
    {
        let ended = folder.run(command).await;
        assert!(ended.code == Some(2) && ended.stderr.contains(expected), "{ended:?}");
    }
}

#[tokio::test]
async fn why_and_tree_tell_an_account_that_they_need_the_admin() {
    let folder = Folder::new();
    let up = folder.up("").await;
    admin_of(&up.kubeconfig).await.create(ACCOUNTS, json!({"metadata": {"name": "robot"}})).await;
    fs::write(folder.path("kubeconfig"), folder.run("kubeconfig --as default/robot").await.stdout).unwrap();
    for command in ["why", "tree", "why deploy/web"] {
        let ended = folder.run(&format!("{command} --data-dir .")).await;
        assert!(ended.stderr.contains("need the admin's kubeconfig"), "{ended:?}");
    }
}
