//! Holds the workspace's layers, as `docs/architecture.md` describes them. Dev-dependencies are exempt.

#![allow(clippy::unwrap_used, reason = "a panic is how a test fails")]

use std::{path::Path, process::Command};

use serde_json::Value;

/// A crate may use those of its own folder and of the folders before it.
const LAYERS: [&str; 7] = ["proto", "core", "net", "services", "tools", "tests", "deploy"];
/// The services that do I/O of their own. Every other service is a controller.
const SERVERS: [&str; 2] = ["muster-store", "muster-gateway"];
const IO_CRATES: [&str; 4] = ["tokio", "tonic", "sled", "rustls"];

struct Member {
    name: String,
    folder: String,
    /// The names of its normal and build dependencies.
    dependencies: Vec<String>,
}

impl Member {
    fn layer(&self) -> usize {
        let layer = LAYERS.iter().position(|layer| *layer == self.folder);
        assert!(layer.is_some(), "{} is in {}, which is no layer", self.name, self.folder);
        layer.unwrap()
    }

    fn is_controller(&self) -> bool {
        self.folder == "services" && !SERVERS.contains(&self.name.as_str())
    }

    /// The I/O crates that it links, directly or not.
    fn linked_io_crates(&self) -> Vec<&'static str> {
        // A user's configuration may unify features over the workspace, and then cargo would list every member.
        let alone = r#"resolver.feature-unification="selected""#;
        // Unlike a full `cargo metadata`, this needs no crate that a build would not have downloaded.
        let tree =
            cargo(&["tree", "--package", &self.name, "--edges", "normal", "--prefix", "none", "--config", alone]);
        let linked: Vec<_> = tree.lines().filter_map(|line| line.split(' ').next()).collect();
        IO_CRATES.into_iter().filter(|name| linked.contains(name)).collect()
    }
}

fn cargo(arguments: &[&str]) -> String {
    let output = Command::new(env!("CARGO")).args(arguments).arg("--frozen").output().unwrap();
    assert!(output.status.success(), "{}", String::from_utf8_lossy(&output.stderr));
    String::from_utf8(output.stdout).unwrap()
}

fn members() -> Vec<Member> {
    let metadata: Value = serde_json::from_str(&cargo(&["metadata", "--no-deps", "--format-version", "1"])).unwrap();
    let root = metadata["workspace_root"].as_str().unwrap();
    let text = |value: &Value| value.as_str().unwrap().to_owned();
    let member = |package: &Value| {
        let manifest = Path::new(package["manifest_path"].as_str().unwrap()).strip_prefix(root).unwrap();
        // The package at the root is the `muster` program, whose code is in tools/cli.
        let folder = manifest.parent().unwrap().iter().next().map_or("tools", |name| name.to_str().unwrap());
        let dependencies = package["dependencies"].as_array().unwrap().iter().filter(|it| it["kind"] != "dev");
        Member {
            name: text(&package["name"]),
            folder: folder.to_owned(),
            dependencies: dependencies.map(|dependency| text(&dependency["name"])).collect(),
        }
    };
    metadata["packages"].as_array().unwrap().iter().map(member).collect()
}

/// Describes each dependency of one member on another for which `is_forbidden` holds.
fn dependencies_where(is_forbidden: impl Fn(&Member, &Member) -> bool) -> Vec<String> {
    let members = members();
    let mut found = Vec::new();
    for user in &members {
        for used in members.iter().filter(|used| user.dependencies.contains(&used.name)) {
            if is_forbidden(user, used) {
                found.push(format!("{} in {} uses {} in {}", user.name, user.folder, used.name, used.folder));
            }
        }
    }
    found
}

#[test]
fn a_folder_uses_only_itself_and_the_folders_before_it() {
    assert_eq!(dependencies_where(|user, used| used.layer() > user.layer()), [""; 0]);
}

#[test]
fn no_service_uses_another() {
    assert_eq!(dependencies_where(|user, used| user.folder == "services" && used.folder == "services"), [""; 0]);
}

#[test]
fn neither_core_nor_a_controller_links_an_io_crate() {
    for member in members().iter().filter(|member| member.folder == "core" || member.is_controller()) {
        assert_eq!(member.linked_io_crates(), [""; 0], "{} must do no I/O", member.name);
    }
}

/// The test above would pass for ever if it misread cargo's output.
#[test]
fn the_store_is_seen_to_link_every_io_crate() {
    let store = members().into_iter().find(|member| member.name == "muster-store").unwrap();
    assert_eq!(store.linked_io_crates(), IO_CRATES);
}
