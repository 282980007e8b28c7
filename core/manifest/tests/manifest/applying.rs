//! The three-way merge between the last manifest, the new one and the live object.

use muster_manifest::{Change, Prepared, yaml_to_json};
use muster_model::{Json, last_applied, patch, schema::table};
use serde_json::Value;

use crate::load_valid;

fn pod(spec: &str) -> Prepared {
    load_valid(format!("{{apiVersion: v1, kind: Pod, metadata: {{name: a}}, spec: {spec}}}")).remove(0)
}

fn yaml(text: &str) -> Value {
    yaml_to_json(text.as_bytes()).expect("valid YAML")
}

#[test]
fn what_the_file_dropped_goes_and_what_others_added_stays() {
    for [last, live, wanted, expected] in [
        [
            "{hostname: a, subdomain: b}",
            "{hostname: x, subdomain: b, nodeName: z}",
            "{hostname: a}",
            "{hostname: a, nodeName: z}",
        ],
        [
            "{containers: [{name: a, image: a}, {name: b}]}",
            "{containers: [{name: a, image: a, tty: true}, {name: b}, {name: x}]}",
            "{containers: [{name: c}, {name: a}]}",
            "{containers: [{name: x}, {name: c}, {name: a, tty: true}]}",
        ],
        ["{containers: [{name: a}, {name: b}]}"; 4],
        [
            "{volumes: [{name: v}]}",
            "{volumes: [{name: v, emptyDir: {}}]}",
            "{volumes: [{name: v, secret: {}}]}",
            "{volumes: [{name: v, secret: {}}]}",
        ],
        [
            "{containers: [{name: a, ports: [{containerPort: 53}]}]}",
            "{containers: [{name: a, ports: [{containerPort: 53}, {containerPort: 9}]}]}",
            "{containers: [{name: a, ports: [{containerPort: 53}, {containerPort: 53, protocol: UDP}]}]}",
            "{containers: [{name: a, ports: [{containerPort: 53}, {containerPort: 53, protocol: UDP}, {containerPort: 9}]}]}",
        ],
    ] {
        let Change::Create(mut object) = pod(last).change(None) else { panic!("a missing object is created") };
        object.set("spec", yaml(live));
        let Change::StrategicPatch(change) = pod(wanted).change(Some(&object)) else { panic!("a Pod is patched") };
        patch::strategic(&mut object, change, table().kind("v1", "Pod").unwrap()).unwrap();
        assert_eq!(object["spec"], yaml(expected));
        assert_eq!(pod(wanted).change(Some(&object)), Change::StrategicPatch(yaml("{}")), "applying again");
    }
}

#[test]
fn the_record_is_the_one_that_kubectl_writes() {
    let Change::Create(mut object) = pod("{hostname: <a>}").change(None) else { panic!("a missing object is created") };
    let record = r#"{"apiVersion":"v1","kind":"Pod","metadata":{"annotations":{},"name":"a","namespace":"default"},"spec":{"hostname":"\u003ca\u003e"}"#;
    assert_eq!(last_applied::of(&object), format!("{record}}}\n"));

    last_applied::set(&mut object, format!("{record},\"status\":{{}}}}\n"));
    assert_eq!(pod("{hostname: <a>}").change(Some(&object)), Change::StrategicPatch(yaml("{}")));
}

#[test]
fn an_object_too_large_to_record_is_applied_on_the_server() {
    let large = pod(&format!("{{hostname: {}}}", "a".repeat(256 << 10)));
    assert_eq!(large.change(None), Change::ServerSideApply(large.manifest.object.clone()));
}

#[test]
fn what_others_need_goes_first_and_a_definition_brings_its_kind() {
    let objects = load_valid(
        "{apiVersion: x.io/v1, kind: Thing, metadata: {name: t, namespace: shop}}\n---\n\
         {apiVersion: v1, kind: ServiceAccount, metadata: {name: s}}\n---\n\
         {apiVersion: apiextensions.k8s.io/v1, kind: CustomResourceDefinition, metadata: {name: things.x.io}, \
          spec: {group: x.io, names: {kind: Thing, plural: things}, versions: [{name: v1, served: true}]}}\n---\n\
         {apiVersion: v1, kind: Namespace, metadata: {name: shop}}",
    );
    assert_eq!(
        objects.iter().map(Prepared::label).collect::<Vec<_>>(),
        [
            "namespace/shop",
            "customresourcedefinition.apiextensions.k8s.io/things.x.io",
            "serviceaccount/s",
            "thing.x.io/t"
        ]
    );
}
