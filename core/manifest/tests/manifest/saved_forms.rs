//! Each way of saving a file gives the objects of the clean one.

use std::fs;

use muster_manifest::{File, MAX_FILE_BYTES, Report, read};
use muster_model::Json;
use serde_json::{Value, json};

use crate::{load, load_valid};

const SETTINGS: &str = "\
apiVersion: v1
kind: ConfigMap
metadata:
  name: settings
  labels: {app: web}
data:
  greeting: |
    grüß 🚀
    dich
";
const WEB: &str = "\
apiVersion: apps/v1
kind: Deployment
metadata:
  name: web
  labels: {app: web}
spec:
  selector:
    matchLabels: {app: web}
  template:
    metadata:
      labels: {app: web}
    spec:
      containers:
      - name: web
        image: nginx
        args: [--port, '80']
";

fn clean() -> String {
    format!("{SETTINGS}---\n{WEB}")
}

fn objects(bytes: impl Into<Vec<u8>>) -> Vec<Value> {
    load_valid(bytes).into_iter().map(|prepared| prepared.manifest.object).collect()
}

#[track_caller]
fn assert_same(saved: impl Into<Vec<u8>>) {
    assert_eq!(objects(saved), objects(clean()));
}

#[test]
fn the_clean_file() {
    let objects = objects(clean());
    assert_eq!(objects[0]["data"], json!({"greeting": "grüß 🚀\ndich\n"}));
    assert_eq!(objects[1]["metadata"], json!({"name": "web", "namespace": "default", "labels": {"app": "web"}}));
}

#[test]
fn crlf() {
    assert_same(clean().replace('\n', "\r\n"));
}

#[test]
fn a_byte_order_mark_in_each_of_two_joined_files() {
    assert_same(format!("\u{feff}{SETTINGS}---\n\u{feff}{WEB}"));
    assert_same(format!("\u{feff}---\n{SETTINGS}\u{feff}---\n{WEB}"));
}

#[test]
fn utf_16_as_powershell_writes_it() {
    let text = format!("\u{feff}{}", clean().replace('\n', "\r\n"));
    assert_same(text.encode_utf16().flat_map(u16::to_le_bytes).collect::<Vec<_>>());
    assert_same(text.encode_utf16().flat_map(u16::to_be_bytes).collect::<Vec<_>>());
}

#[test]
fn empty_and_comment_only_documents() {
    assert_same(format!("%YAML 1.1\n---\n---\n# none\n--- # one\n{SETTINGS}...\n---\nnull\n---  \n{WEB}---"));
}

#[test]
fn the_output_of_helm_template() {
    let source = |name| format!("---\n# Source: shop/templates/{name}.yaml\n");
    let web = WEB.replace("spec:\n  selector", "spec:\n  \n  selector");
    assert_same([&source("settings"), SETTINGS, &source("unused"), "\n\n", &source("web"), &web].concat());
}

#[test]
fn anchors_and_merge_keys() {
    let web = WEB.replacen("{app: web}", "&labels {app: web}", 1).replace("Labels: {app: web}", "Labels: *labels");
    assert_same(format!("{SETTINGS}---\n{}", web.replace("labels: {app: web}", "labels: {<<: *labels}")));
}

#[test]
fn a_list_in_brackets_that_is_not_indented() {
    assert_same(clean().replace("[--port, '80']", "[\n        --port,\n        '80',\n        ]"));
}

#[test]
fn json_objects_in_a_row_or_between_separators() {
    let texts: Vec<_> = objects(clean()).iter().map(|object| format!("{object:#}").replace("  ", "\t")).collect();
    assert_same(texts.concat().replace('🚀', r"\ud83d\ude80"));
    assert_same(texts.join("\n---\n"));
}

#[test]
fn lists() {
    let [mut settings, web] = objects(clean()).try_into().unwrap();
    settings.unset("kind");
    settings.unset("apiVersion");
    let typed = json!({"apiVersion": "v1", "kind": "ConfigMapList", "items": [settings]});
    assert_same(json!({"apiVersion": "v1", "kind": "List", "items": [typed, {"kind": "List"}, web]}).to_string());
}

fn dumped(mut object: Value) -> Value {
    let server = json!({
        "uid": "1", "resourceVersion": "7", "generation": 2, "creationTimestamp": "2025-01-01T00:00:00Z",
        "managedFields": [{"manager": "kubectl"}],
    });
    object.field("metadata").fields_mut().extend(server.entries().map(|(name, value)| (name.clone(), value.clone())));
    object
}

#[test]
fn a_dump_without_what_controllers_make() {
    let owned = |api_version, kind, name, owner_kind, owner| {
        let owner = json!({"apiVersion": "apps/v1", "kind": owner_kind, "name": owner, "uid": "1", "controller": true});
        json!({"apiVersion": api_version, "kind": kind, "metadata": {"name": name, "namespace": "default", "ownerReferences": [owner]}})
    };
    let mut items = objects(clean());
    items[1]["status"] = json!({"replicas": 1});
    items[1]["metadata"]["annotations"] =
        json!({"deployment.kubernetes.io/revision": "3", muster_model::last_applied::ANNOTATION: "{}"});
    items.insert(0, owned("v1", "Pod", "web-1-x", "ReplicaSet", "web-1"));
    items.push(owned("apps/v1", "ReplicaSet", "web-1", "Deployment", "web"));
    let dump = json!({"apiVersion": "v1", "kind": "List", "items": items.into_iter().map(dumped).collect::<Value>()})
        .to_string();

    let mut expected = objects(clean());
    expected[1]["metadata"]["annotations"] = json!({});
    assert_eq!(objects(&*dump), expected);
    assert_eq!(
        load(dump).1.take_notes(),
        [
            r#"app.yaml: Pod "web-1-x": skipped, because its controller ReplicaSet "web-1" is in the input"#,
            r#"app.yaml: ReplicaSet "web-1": skipped, because its controller Deployment "web" is in the input"#,
        ]
    );
}

#[test]
fn a_dump_keeps_a_nodes_room_and_drops_what_was_handed_out() {
    let cleaned = |api_version: &str, kind: &str, part: &str, content: Value| {
        let dump = dumped(json!({"apiVersion": api_version, "kind": kind, "metadata": {"name": "a"}, part: content}));
        objects(dump.to_string())[0].unset(part)
    };
    let room = json!({"cpu": "4"});
    let status = json!({"capacity": room, "allocatable": room, "conditions": []});
    assert_eq!(cleaned("v1", "Node", "status", status), json!({"capacity": room, "allocatable": room}));
    assert_eq!(cleaned("v1", "Service", "spec", json!({"clusterIP": "172.20.0.9"})), json!({}));
    assert_eq!(cleaned("v1", "Service", "spec", json!({"clusterIP": "None"})), json!({"clusterIP": "None"}));
    let labels = json!({"batch.kubernetes.io/controller-uid": "1"});
    let spec = json!({"selector": {"matchLabels": labels}, "template": {"metadata": {"labels": labels}}});
    assert_eq!(cleaned("batch/v1", "Job", "spec", spec), json!({"template": {"metadata": {"labels": {}}}}));
}

#[test]
fn a_dumps_endpoints_stay_only_if_their_service_has_no_selector() {
    for (spec, kept) in [(json!({"selector": {"app": "a"}}), 1), (json!({}), 2)] {
        let service = json!({"apiVersion": "v1", "kind": "Service", "metadata": {"name": "a"}, "spec": spec});
        let endpoints = json!({"apiVersion": "v1", "kind": "Endpoints", "metadata": {"name": "a"}});
        assert_eq!(objects(format!("{}{}", dumped(service), dumped(endpoints))).len(), kept);
    }
}

#[test]
fn a_folder_in_order_of_name() {
    let folder = tempfile::tempdir().unwrap();
    fs::create_dir(folder.path().join("more")).unwrap();
    for name in ["b.JSON", "a.yml", "README.md", "._a.yml", "more/c.yaml"] {
        fs::write(folder.path().join(name), name).unwrap();
    }
    for (recursive, expected, notes) in [(false, "a.yml b.JSON", 1), (true, "a.yml b.JSON more/c.yaml", 0)] {
        let mut report = Report::default();
        let files = read(&[folder.path().into()], recursive, &mut report);
        let contents: Vec<_> = files.into_iter().map(|File { bytes, .. }| bytes).collect();
        assert_eq!((contents.join(&b' '), report.take_notes().len()), (expected.into(), notes));
    }
}

#[test]
fn a_file_is_limited_in_size() {
    let file = tempfile::NamedTempFile::new().unwrap();
    for (bytes, is_refused) in [(MAX_FILE_BYTES, false), (MAX_FILE_BYTES + 1, true)] {
        let mut report = Report::default();
        file.as_file().set_len(bytes).unwrap();
        assert_eq!(read(&[file.path().into()], false, &mut report).is_empty(), is_refused);
        assert_eq!(report.to_string().contains("over the limit of 64 MiB"), is_refused);
    }
}

#[test]
fn a_whole_number_with_a_fraction_in_json_is_an_integer() {
    let mut web = objects(WEB).remove(0);
    web["spec"]["replicas"] = json!(10);
    let saved = web.to_string().replace(r#""replicas":10"#, r#""replicas":10.0"#);
    assert_ne!(saved, web.to_string());
    assert_eq!(objects(saved), [web]);
}
