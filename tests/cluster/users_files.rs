//! No command replaces or removes a file that is not Muster's.

use std::{fs, os::unix::fs::symlink};

use muster_cluster::Kubeconfig;

use crate::harness::{Ended, FREE_PORTS, Folder};

/// As version 0.1.0 wrote it, and after `kubectl config set-context --current --namespace web`. Never regenerate them.
const WRITTEN: &str = include_str!("kubeconfigs/written.json");
const REWRITTEN: &str = include_str!("kubeconfigs/rewritten.yaml");

#[tokio::test]
async fn an_empty_file_or_a_kubeconfig_of_musters_is_replaced() {
    let folder = Folder::new();
    for text in ["", "\n", WRITTEN, REWRITTEN, &format!("{REWRITTEN}preferences: {{}}\n")] {
        fs::write(folder.path("config"), text).unwrap();
        assert_eq!(folder.run("init --kubeconfig config").await.code, Some(0), "{text}");
        assert_eq!(Kubeconfig::read(folder.path("config")).unwrap().server, "https://127.0.0.1:6443");
    }
    fs::write(folder.path("config"), REWRITTEN).unwrap();
    let up = folder.up("--ephemeral --kubeconfig config").await;
    assert_ne!(fs::read_to_string(folder.path("config")).unwrap(), REWRITTEN);
    fs::write(folder.path("config"), REWRITTEN).unwrap();
    up.process.signal("TERM").await;
    assert!(!folder.path("config").exists());
}

#[tokio::test]
async fn any_other_file_is_refused_as_the_kubeconfig() {
    let folder = Folder::new();
    let adding = |after: &str, lines: &str| REWRITTEN.replace(after, &format!("{after}{lines}\n"));
    for (text, named) in [
        ("my notes\n".to_owned(), "other than Muster's"),
        ("clusters:\n- name: live\n   cluster: {}\n".to_owned(), "other than Muster's"),
        ("clusters:\n- {name: muster, cluster: {server: 'https://127.0.0.1:1'}}\n".to_owned(), "other than Muster's"),
        ("users:\n- {name: ann, user: {token: made-up}}\n".to_owned(), r#"the user "ann""#),
        (adding("clusters:\n", "- {name: production, cluster: {}}"), r#"the cluster "production""#),
        (adding("contexts:\n", "- {name: dev, context: {cluster: muster, user: muster}}"), r#"the context "dev""#),
        (adding("  user:\n", "    client-key-data: a2V5"), "client-key-data"),
        (adding("kind: Config\n", "preferences: {colors: true}"), "preferences"),
        (adding("users:\n", "# - name: ann"), "a comment"),
        (format!("{REWRITTEN}---\nnotes: mine\n"), "a second document"),
    ] {
        fs::write(folder.path("config"), &text).unwrap();
        for command in [&format!("up {FREE_PORTS}"), "init"] {
            folder.run(&format!("{command} --kubeconfig config")).await.assert_error(&[named, "--kubeconfig"]);
            assert_eq!(fs::read_to_string(folder.path("config")).unwrap(), text);
        }
    }
    symlink("elsewhere", folder.path("link")).unwrap();
    folder.run("init --kubeconfig link").await.assert_error(&["is a link"]);
    folder.run(&format!("up {FREE_PORTS} --kubeconfig .")).await.assert_error(&["not a file"]);
    folder.run("init --kubeconfig .muster/token").await.assert_error(&["other than Muster's"]);
}

#[tokio::test]
async fn a_kubeconfig_that_the_user_added_to_outlasts_its_cluster() {
    let folder = Folder::new();
    let up = folder.up("--ephemeral --kubeconfig shared").await;
    let text = format!("{REWRITTEN}- {{name: ann, user: {{token: made-up}}}}\n");
    fs::write(folder.path("shared"), &text).unwrap();
    assert_eq!(up.process.signal("TERM").await, Ended::quietly());
    assert_eq!(fs::read_to_string(folder.path("shared")).unwrap(), text);
}

#[tokio::test]
async fn new_credentials_never_replace_the_users_own() {
    let folder = Folder::new();
    fs::write(folder.path("tls.key"), "my key").unwrap();
    for command in [&format!("up {FREE_PORTS} --data-dir ."), "init --credentials ."] {
        folder.run(command).await.assert_error(&["tls.key is not Muster's"]);
    }
    assert_eq!(fs::read_to_string(folder.path("tls.key")).unwrap(), "my key");
}

#[tokio::test]
async fn a_snapshot_replaces_only_an_empty_file_or_another_snapshot() {
    let folder = Folder::new();
    let _up = folder.up("--ephemeral").await;
    fs::write(folder.path("notes"), "mine").unwrap();
    folder.run("snapshot save notes").await.assert_error(&["other than a snapshot"]);
    assert_eq!(fs::read_to_string(folder.path("notes")).unwrap(), "mine");

    fs::write(folder.path("backup"), "").unwrap();
    for _ in 0..2 {
        assert_eq!(folder.run("snapshot save backup").await.code, Some(0));
    }
}
