use muster_model::{Json, Status};
use muster_proto::{ListRequest, UpdateRequest};
use muster_testkit::{
    TestStore,
    objects::{bare, with},
};
use serde_json::{Value, json};

fn definition(plural: &str, kind: &str, spec_schema: Value) -> Value {
    let schema = json!({"openAPIV3Schema": {"type": "object", "properties": {"spec": with(json!({"type": "object"}), spec_schema)}}});
    let version = |name, storage| json!({"name": name, "served": true, "storage": storage, "schema": schema});
    let spec = json!({
        "group": "example.com", "scope": "Namespaced", "names": {"plural": plural, "kind": kind},
        "versions": [version("v1beta1", false), version("v1", true)],
    });
    with(
        bare("apiextensions.k8s.io/v1", "CustomResourceDefinition", &format!("{plural}.example.com")),
        json!({"spec": spec}),
    )
}

pub fn pool(name: &str, spec: Value) -> Value {
    with(bare("example.com/v1", "Pool", name), json!({"spec": spec}))
}

pub async fn with_pools(spec_schema: Value) -> TestStore {
    let store = TestStore::start().await;
    store.create(definition("pools", "Pool", spec_schema)).await;
    store
}

fn causes(refusal: Status) -> Vec<String> {
    refusal.details.unwrap().causes.iter().map(|cause| format!("{}: {}", cause.field, cause.message)).collect()
}

#[tokio::test]
async fn an_apply_that_would_empty_an_object_is_refused_and_removes_nothing() {
    let auto = json!({"type": "object", "properties": {"heal": {"type": "boolean"}}});
    let store = with_pools(json!({"properties": {"auto": auto, "size": {"type": "integer"}}})).await;
    let apply = async |spec| {
        let request = muster_proto::PatchRequest {
            resource: "pools.v1.example.com".into(),
            name: "a".into(),
            r#type: muster_proto::PatchType::Apply.into(),
            json: pool("a", spec).to_string().into(),
            options: Some(muster_proto::WriteOptions { field_manager: "ci".into(), ..Default::default() }),
            ..Default::default()
        };
        store.write(muster_proto::write::Request::Patch(request)).await
    };
    apply(json!({"auto": {"heal": true}})).await.unwrap();
    for (spec, field) in [(json!({"auto": {}}), "spec.auto"), (json!({}), "spec")] {
        let causes = causes(apply(spec).await.unwrap_err());
        assert_eq!(
            causes,
            [format!(r#"{field}: Invalid value: "null": {field} in body must be of type object: "null""#)]
        );
    }
    assert_eq!(store.get("pools", "a").await.unwrap()["spec"], json!({"auto": {"heal": true}}));

    // A field that the applier leaves out does go.
    apply(json!({"size": 1})).await.unwrap();
    assert_eq!(store.get("pools", "a").await.unwrap()["spec"], json!({"size": 1}));
}

#[tokio::test]
async fn a_kind_is_served_at_once_in_every_version_and_after_a_restart() {
    let mut store = with_pools(json!({"properties": {"size": {"type": "integer", "default": 1}}})).await;
    let old_style = with(pool("main", json!({"unknown": true})), json!({"apiVersion": "example.com/v1beta1"}));
    assert_eq!(store.create(old_style).await["spec"], json!({"size": 1}));
    store.restart().await;
    assert_eq!(store.get("pools", "main").await.unwrap()["apiVersion"], "example.com/v1");
    assert_eq!(store.get("pools.v1beta1.example.com", "main").await.unwrap()["apiVersion"], "example.com/v1beta1");
}

#[tokio::test]
async fn a_changed_schema_defaults_what_is_stored_and_spares_what_is_unchanged() {
    let properties = |size: Value, zone: Value| json!({"properties": {"size": with(json!({"type": "integer"}), size), "zone": zone}});
    let store = with_pools(properties(json!({}), json!({"type": "string"}))).await;
    store.create(pool("main", json!({"size": 5}))).await;
    let tighter =
        definition("pools", "Pool", properties(json!({"maximum": 3}), json!({"type": "string", "default": "east"})));
    store.patch("crd", "pools.example.com", json!({"spec": tighter["spec"]})).await;
    assert_eq!(store.list("pools", "").await[0]["spec"]["zone"], "east");
    store.patch("pools", "main", json!({"spec": {"zone": "west"}})).await;
    let refusal = store.try_patch("pools", "main", json!({"spec": {"size": 4}})).await.unwrap_err();
    assert_eq!(causes(refusal), ["spec.size: Invalid value: 4: spec.size in body should be less than or equal to 3"]);
}

#[tokio::test]
async fn rules_run_on_creation_and_on_transitions() {
    let number = json!({"type": "integer"});
    let user = json!({
        "type": "object", "required": ["name"], "properties": {"name": {"type": "string"}, "level": number},
        "x-kubernetes-validations": [{"rule": "self.level >= oldSelf.level", "messageExpression": "self.name + ' cannot be demoted'"}],
    });
    let users = json!({"type": "array", "x-kubernetes-list-type": "map", "x-kubernetes-list-map-keys": ["name"], "items": user});
    let rules = json!([{"rule": "self.least <= self.most", "fieldPath": ".least", "reason": "FieldValueForbidden"}]);
    let store = with_pools(
        json!({"properties": {"least": number, "most": number, "users": users}, "x-kubernetes-validations": rules}),
    )
    .await;
    let refusal = store.try_create(pool("main", json!({"least": 2, "most": 1}))).await.unwrap_err();
    assert_eq!(causes(refusal), ["spec.least: Forbidden: failed rule: self.least <= self.most"]);

    store.create(pool("main", json!({"least": 1, "most": 1, "users": [{"name": "ann", "level": 2}]}))).await;
    let reordered = json!({"spec": {"users": [{"name": "bob", "level": 0}, {"name": "ann", "level": 1}]}});
    let refusal = store.try_patch("pools", "main", reordered).await.unwrap_err();
    assert_eq!(causes(refusal), ["spec.users[1]: Invalid value: \"object\": ann cannot be demoted"]);
}

#[tokio::test]
async fn the_rules_of_one_object_share_a_budget() {
    // Passing over the string costs 20,000 for each ten characters that are sought, so one run costs just over 900,000.
    let rule = json!({"rule": format!("!self.text.contains('{}')", "y".repeat(450))});
    let text = json!({"type": "string", "maxLength": 200_000});
    let schema = |runs: usize| json!({"properties": {"text": text}, "x-kubernetes-validations": vec![&rule; runs]});
    let bulky = || pool("main", json!({"text": "x".repeat(200_000)}));
    with_pools(schema(11)).await.create(bulky()).await;
    let refusal = with_pools(schema(12)).await.try_create(bulky()).await.unwrap_err();
    assert!(refusal.message.contains("running out of cost budget"), "{refusal}");
}

#[tokio::test]
async fn a_rule_that_fails_on_an_unchanged_value_warns() {
    let store = with_pools(json!({"properties": {"version": {"type": "string"}}})).await;
    store.create(pool("main", json!({"version": "any"}))).await;
    let version = json!({"type": "string", "x-kubernetes-validations": [{"rule": "isSemver(self)"}]});
    let stricter = definition("pools", "Pool", json!({"properties": {"version": version}}));
    store.patch("customresourcedefinitions", "pools.example.com", json!({"spec": stricter["spec"]})).await;

    let mut stored: Value = store.get("pools", "main").await.unwrap();
    stored["metadata"]["labels"] = json!({"a": "b"});
    let request = UpdateRequest { json: stored.to_string().into(), ..Default::default() };
    let warnings = store.client().store().update(request).await.unwrap().into_inner().warnings;
    assert_eq!(warnings, [r#"spec.version: Invalid value: "string": failed rule: isSemver(self)"#]);
    assert!(store.try_create(pool("new", json!({"version": "any"}))).await.is_err());
}

#[tokio::test]
async fn an_unsound_definition_is_refused_with_each_fault() {
    let store = TestStore::start().await;
    let faults = async |properties| {
        let refusal =
            store.try_create(definition("pools", "Pool", json!({"properties": properties}))).await.unwrap_err();
        let root = "spec.validation.openAPIV3Schema.properties[spec].properties";
        refusal.details.unwrap().causes.iter().map(|cause| cause.field.replace(root, "")).collect::<Vec<_>>()
    };
    // Defaults are checked once the schema is structural, and rules once its defaults are sound.
    let zero = json!({"type": "integer", "minimum": 1, "default": 0});
    let ruled = json!({"type": "string", "x-kubernetes-validations": [{"rule": "self.size"}]});
    assert_eq!(
        faults(json!({"list": {"type": "array"}, "untyped": {}, "zero": zero})).await,
        ["[list].items", "[untyped].type"]
    );
    assert_eq!(faults(json!({"ruled": ruled, "zero": zero})).await, ["[zero].default"]);
    assert_eq!(faults(json!({"ruled": ruled})).await, ["[ruled].x-kubernetes-validations[0].rule"]);
}

#[tokio::test]
async fn a_definition_that_another_finalizer_holds_says_that_its_objects_are_gone() {
    let store = with_pools(json!({})).await;
    store.patch("crd", "pools.example.com", json!({"metadata": {"finalizers": ["example.com/hold"]}})).await;
    let marked = store.delete("crd", "pools.example.com").await;
    assert_eq!(marked["status"]["conditions"][2]["reason"], "InstanceDeletionPending");
    let emptied = store.get("crd", "pools.example.com").await.unwrap();
    assert_eq!(emptied["status"]["conditions"][2]["reason"], "InstanceDeletionCompleted");
    assert_eq!(emptied["status"]["conditions"][2]["status"], "False");
}

#[tokio::test]
async fn a_name_that_two_groups_have_goes_to_the_other_when_one_is_deleted() {
    let store = with_pools(json!({})).await;
    let other = json!({"metadata": {"name": "pools.a.org"}, "spec": {"group": "a.org"}});
    store.create(with(definition("pools", "Pool", json!({})), other)).await;
    store.create(pool("mine", json!({}))).await;
    assert_eq!(store.get("pool", "mine").await, None);
    store.delete("crd", "pools.a.org").await;
    assert_eq!(store.get("pool", "mine").await.unwrap()["metadata"]["name"], "mine");
}

#[tokio::test]
async fn a_definition_waits_for_a_name_that_is_taken_and_never_takes_a_built_in_one() {
    let store = with_pools(json!({})).await;
    let is_established = async |name| {
        let definition = store.get("crd", name).await.unwrap();
        let mut conditions = definition["status"]["conditions"].as_array().unwrap().iter();
        conditions.any(|condition| condition["type"] == "Established" && condition["status"] == "True")
    };
    store.create(definition("ponds", "Pool", json!({}))).await;
    assert!(!is_established("ponds.example.com").await);
    store.create(with(pool("held", json!({})), json!({"metadata": {"finalizers": ["example.com/hold"]}}))).await;
    store.delete("crd", "pools.example.com").await;
    let late = store.try_create(pool("late", json!({}))).await.unwrap_err();
    assert!(late.message.ends_with("create not allowed while custom resource definition is terminating"));
    store.patch("pools", "held", json!({"metadata": {"finalizers": null}})).await;
    assert!(is_established("ponds.example.com").await);

    let metadata =
        json!({"name": "ingresses.networking.k8s.io", "annotations": {"api-approved.kubernetes.io": "unapproved"}});
    store
        .create(with(
            definition("ingresses", "Door", json!({})),
            json!({"metadata": metadata, "spec": {"group": "networking.k8s.io"}}),
        ))
        .await;
    assert!(is_established("ingresses.networking.k8s.io").await);
    let door = json!({"apiVersion": "networking.k8s.io/v1", "kind": "Door", "metadata": {"name": "front"}});
    assert_eq!(store.try_create(door).await.unwrap_err().code, 404);
    store.delete("crd", "ingresses.networking.k8s.io").await;
    assert_eq!(store.get("crd", "ingresses.networking.k8s.io").await, None);
}

#[tokio::test]
async fn selectable_fields_select() {
    let store = TestStore::start().await;
    let mut pools = definition("pools", "Pool", json!({"properties": {"zone": {"type": "string"}}}));
    // Versions that share a schema must share these too, as on Kubernetes.
    for version in pools["spec"]["versions"].items_mut() {
        version.set("selectableFields", json!([{"jsonPath": ".spec.zone"}]));
    }
    store.create(pools).await;
    for zone in ["east", "west"] {
        store.create(pool(zone, json!({"zone": zone}))).await;
    }
    let request =
        ListRequest { resource: "pools".into(), field_selector: "spec.zone=west".into(), ..Default::default() };
    assert_eq!(store.client().store().list(request).await.unwrap().into_inner().items.len(), 1);
}

#[tokio::test]
async fn a_group_that_looks_like_a_version_of_another_keeps_its_own_objects() {
    let store = TestStore::start().await;
    for group in ["v1.zeta.test", "zeta.test"] {
        let elsewhere = json!({"metadata": {"name": format!("pools.{group}")}, "spec": {"group": group}});
        store.create(with(definition("pools", "Pool", json!({})), elsewhere)).await;
        store.create(bare(&format!("{group}/v1"), "Pool", group)).await;
    }
    assert_eq!(crate::names(&store.list("pools.v1.zeta.test", "").await), ["zeta.test"]);
    assert_eq!(crate::names(&store.list("pools.v1.v1.zeta.test", "").await), ["v1.zeta.test"]);
}
