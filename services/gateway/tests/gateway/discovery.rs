//! Discovery and OpenAPI.

use std::collections::BTreeSet;

use muster_model::Json;
use serde_json::{Value, json};

use crate::harness::TestGateway;

const AGGREGATED: &str = "application/json;g=apidiscovery.k8s.io;v=v2;as=APIGroupDiscoveryList";

#[tokio::test]
async fn plain_and_aggregated_discovery_list_the_same_resources() {
    let gateway = TestGateway::start().await;
    let (mut plain, mut aggregated) = (BTreeSet::new(), BTreeSet::new());
    let groups = gateway.get("/apis").await.json;
    let versions = groups["groups"].items().iter().flat_map(|group| group["versions"].items());
    for path in versions.map(|version| format!("/apis/{}", version["groupVersion"].str())).chain(["/api/v1".into()]) {
        let list = gateway.get(&path).await.json;
        plain.extend(
            list["resources"].items().iter().map(|it| format!("{}/{}", list["groupVersion"].str(), it["name"].str())),
        );
    }
    for root in ["/api", "/apis"] {
        let answer = gateway.get_as(root, &format!("{AGGREGATED},application/json")).await;
        assert_eq!(answer.headers["content-type"], AGGREGATED);
        for group in answer.json["items"].items() {
            for version in group["versions"].items() {
                for resource in version["resources"].items() {
                    let name = [&group["metadata"]["name"], &version["version"], &resource["resource"]].map(Json::str);
                    let name = name.join("/").trim_start_matches('/').to_owned();
                    let parts = resource["subresources"].items().iter();
                    aggregated.extend(parts.map(|part| format!("{name}/{}", part["subresource"].str())));
                    aggregated.insert(name);
                }
            }
        }
    }
    assert_eq!(plain, aggregated);
    for name in ["v1/pods/log", "apps/v1/deployments/scale", "authorization.k8s.io/v1/selfsubjectaccessreviews"] {
        assert!(plain.contains(name), "{name}");
    }
    assert_eq!(gateway.get("/apis/apps").await.json["preferredVersion"]["groupVersion"], "apps/v1");
    for path in ["/apis/gadgets", "/apis/apps/v9", "/api/v1/gadgets", "/api/v1/cm", "/openapi/v3/apis/apps/v9"] {
        assert_eq!(gateway.get(path).await.code, 404, "{path}");
    }
}

fn references<'a>(value: &'a Value, found: &mut BTreeSet<&'a str>) {
    found.extend(value["$ref"].as_str());
    for inner in value.entries().map(|(_, inner)| inner).chain(value.items()) {
        references(inner, found);
    }
}

#[tokio::test]
async fn every_openapi_document_holds_all_that_it_refers_to() {
    let gateway = TestGateway::start().await;
    let index = gateway.get("/openapi/v3").await.json;
    let v3 = index["paths"].entries().map(|(_, entry)| entry["serverRelativeURL"].str());
    for name in v3.chain(["/openapi/v2"]) {
        let (document, mut found) = (gateway.get(name).await.json, BTreeSet::new());
        references(&document, &mut found);
        assert!(!found.is_empty(), "{name}");
        for reference in found {
            assert!(document.pointer(reference.trim_start_matches('#')).is_some(), "{name}: {reference}");
        }
    }
}

#[tokio::test]
async fn openapi_has_what_kubectl_apply_looks_for() {
    let gateway = TestGateway::start().await;
    let apps = gateway.get("/openapi/v3/apis/apps/v1").await.json;
    let patch = &apps["paths"]["/apis/apps/v1/namespaces/{namespace}/deployments/{name}"]["patch"];
    let kind = json!({"group": "apps", "version": "v1", "kind": "Deployment"});
    assert_eq!(patch["x-kubernetes-group-version-kind"], kind);
    assert!(patch["parameters"].items().iter().any(|parameter| parameter["name"] == "fieldValidation"));
    assert!(patch["requestBody"]["content"]["application/strategic-merge-patch+json"].is_set());

    let schemas = &apps["components"]["schemas"];
    assert_eq!(schemas["io.k8s.api.apps.v1.Deployment"]["x-kubernetes-group-version-kind"], json!([kind]));
    assert_eq!(
        schemas["io.k8s.api.core.v1.PodSpec"]["properties"]["containers"]["x-kubernetes-patch-merge-key"],
        "name"
    );
}
