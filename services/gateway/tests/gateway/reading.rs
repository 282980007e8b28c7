//! Get and list, in each view and syntax.

use muster_model::Json;
use muster_testkit::objects::{config_map, with};
use serde_json::json;

use crate::harness::{MAPS, METADATA, TABLE, TestGateway, names};

#[tokio::test]
async fn a_list_comes_in_pages_whose_items_have_no_kind() {
    let gateway = TestGateway::start().await;
    for name in ["c", "a", "b"] {
        gateway.store.create(config_map(name)).await;
    }
    let first = gateway.get(&format!("{MAPS}?labelSelector=app&limit=2")).await.json;
    assert_eq!((names(&first["items"]), first["kind"].str()), (vec!["a", "b"], "ConfigMapList"));
    assert!(!first["items"][0]["kind"].is_set());
    let token: String = form_urlencoded::byte_serialize(first["metadata"]["continue"].str().as_bytes()).collect();
    let rest = gateway.get(&format!("{MAPS}?labelSelector=app&limit=2&continue={token}")).await.json;
    assert_eq!(names(&rest["items"]), ["c"]);
    assert_eq!(rest["metadata"], json!({"resourceVersion": first["metadata"]["resourceVersion"]}));
}

#[tokio::test]
async fn a_list_of_many_messages_is_one_document() {
    let gateway = TestGateway::start().await;
    let expected = ["a", "b", "c", "d", "e", "f"];
    for name in expected {
        gateway.store.create(with(config_map(name), json!({"data": {"text": "x".repeat(900_000)}}))).await;
    }
    assert_eq!(names(&gateway.get(&format!("{MAPS}?labelSelector=app")).await.json["items"]), expected);
    let page = gateway.get(&format!("{MAPS}?labelSelector=app&limit=5")).await.json;
    assert_eq!(names(&page["items"]), expected[..5]);
    assert!(page["metadata"]["continue"].is_set());
}

#[tokio::test]
async fn each_kind_refuses_an_unknown_field_selector_in_its_own_words() {
    let gateway = TestGateway::start().await;
    for (path, message) in [
        (MAPS, r#""a" is not a known field selector: only "metadata.name", "metadata.namespace""#),
        ("/api/v1/pods", "field label not supported: a"),
        ("/apis/batch/v1/jobs", r#"field label "a" not supported for Job"#),
    ] {
        assert_eq!(gateway.get(&format!("{path}?fieldSelector=a%3Db")).await.json["message"], message);
    }
}

#[tokio::test]
async fn the_accept_header_chooses_a_view() {
    let gateway = TestGateway::start().await;
    gateway.store.create(with(config_map("a"), json!({"data": {"k": "v"}}))).await;
    let (one, all) = (format!("{MAPS}/a"), format!("{MAPS}?labelSelector=app"));

    for path in [&one, &all] {
        let table = gateway.get_as(path, TABLE).await.json;
        assert_eq!((table["kind"].str(), table["columnDefinitions"][1]["name"].str()), ("Table", "Data"));
        assert_eq!(table["rows"][0]["cells"].items()[..2], [json!("a"), json!(1)]);
        assert_eq!(table["rows"][0]["object"]["kind"], "PartialObjectMetadata");
    }
    let with_object = gateway.get_as(&format!("{all}&includeObject=Object"), TABLE).await.json;
    assert_eq!(with_object["rows"][0]["object"]["data"]["k"], "v");

    let partial = gateway.get_as(&one, METADATA).await.json;
    assert_eq!((partial["kind"].str(), partial["data"].is_set()), ("PartialObjectMetadata", false));
    let partials = gateway.get_as(&all, &METADATA.replace("Metadata", "MetadataList")).await.json;
    assert_eq!((partials["kind"].str(), &partials["items"]), ("PartialObjectMetadataList", &json!([partial])));
    assert_eq!(gateway.get_as(&all, METADATA).await.code, 406);
    assert_eq!(gateway.get_as(&one, "text/html").await.code, 406);
}

#[tokio::test]
async fn people_get_indented_json_or_yaml() {
    let gateway = TestGateway::start().await;
    let (stored, path) = (gateway.store.create(config_map("a")).await, format!("{MAPS}/a"));
    let pretty = gateway.send(gateway.request("GET", &path).header("user-agent", "curl/8"), "").await;
    assert!(pretty.text.starts_with("{\n  \"kind\": \"ConfigMap\",\n"));
    assert_eq!(pretty.json, stored);
    let yaml = gateway.get_as(&path, "application/yaml").await;
    assert!(yaml.text.starts_with("apiVersion: v1\nkind: ConfigMap\n"));
    assert_eq!(muster_manifest::yaml_to_json(yaml.text.as_bytes()).unwrap(), stored);
}
