//! The short ways to make a write end where the long way does.

use std::time::Duration;

use fastrand::Rng;
use muster_model::{Json, Time};
use muster_proto::{
    Conditions, CreateRequest, DeleteRequest, Encoding, Owner, PatchRequest, PatchType, Write, WriteResult,
    write::Request, write_result::Outcome,
};
use muster_testkit::objects::{bare, with};
use serde_json::{Value, json};

use super::Writer;
use crate::{Settings, object::Object};

/// Two writers that draw the same names. `long` is asked in ways that rule out a short cut.
struct Twins {
    short: Writer,
    long: Writer,
    now: Time,
    padding: usize,
}

impl Twins {
    fn new(config: &Settings) -> Self {
        let now = "2026-01-01T00:00:00Z".parse().unwrap();
        let [short, long] = [(); 2].map(|()| {
            let mut writer = Writer::new(config, 0, Rng::with_seed(7));
            writer.tick(now);
            writer
        });
        Self { short, long, now, padding: 0 }
    }

    /// Gives the object's name, or the refusal.
    fn write(&mut self, short: Request, long: Request) -> Result<String, String> {
        let write = |writer: &mut Writer, request| -> WriteResult {
            writer.write(Write { request: Some(request), after_previous: false }, None, self.now)
        };
        let result = write(&mut self.short, short);
        assert_eq!(result, write(&mut self.long, long));
        for change in self.short.take_commit().changes {
            let Some(object) = change.new else { continue };
            let resource = self.short.cluster.registry.named(&change.table).unwrap();
            let (value, mut text) = (object.value(), Vec::new());
            resource.encode_stored(&value, &mut text);
            assert_eq!(str::from_utf8(&object.json), str::from_utf8(&text));
            let parsed = Object::new(&value, text.into(), change.revision, resource.indexing_rules()).unwrap();
            assert_eq!((&object.key, &object.meta, &object.fields), (&parsed.key, &parsed.meta, &parsed.fields));
        }
        match result.outcome.unwrap() {
            Outcome::Done(done) => Ok(done.name),
            Outcome::Failed(failure) => Err(failure.message),
        }
    }

    fn create(&mut self, object: &Value) -> Result<String, String> {
        self.padding += 1;
        let [short, long] = [0, self.padding].map(|padding| {
            let json = format!("{object}{}", " ".repeat(padding)).into();
            Request::Create(CreateRequest { json, encoding: Encoding::Bytes.into(), ..Default::default() })
        });
        self.write(short, long)
    }

    fn bind(&mut self, name: &str) -> Result<String, String> {
        let [short, long] = [json!({"name": name}), json!({"name": name, "labels": {"app": "web"}})].map(|metadata| {
            let json = json!({"metadata": metadata, "target": {"name": "node-0"}}).to_string().into();
            let (resource, subresource) = ("pods".into(), "binding".into());
            Request::Create(CreateRequest { resource, subresource, name: name.into(), json, ..Default::default() })
        });
        self.write(short, long)
    }

    fn patch_status(&mut self, resource: &str, name: &str, kind: PatchType, status: &Value) -> Result<String, String> {
        let replace = json!({"op": "add", "path": "/status", "value": status});
        let bodies = match kind {
            PatchType::Json => {
                [json!([replace]), json!([replace, {"op": "test", "path": "/metadata/name", "value": name}])]
            }
            _ => [json!({"status": status}), json!({"status": status, "metadata": {}})],
        };
        let [short, long] = bodies.map(|body| {
            Request::Patch(PatchRequest {
                resource: resource.into(),
                name: name.into(),
                subresource: "status".into(),
                r#type: kind.into(),
                json: body.to_string().into(),
                encoding: Encoding::Bytes.into(),
                ..Default::default()
            })
        });
        self.write(short, long)
    }

    fn delete(&mut self, name: &str, grace_period_seconds: Option<i64>) -> Result<String, String> {
        self.delete_from("pods", name, grace_period_seconds)
    }

    fn delete_from(&mut self, resource: &str, name: &str, grace_period_seconds: Option<i64>) -> Result<String, String> {
        let request =
            DeleteRequest { resource: resource.into(), name: name.into(), grace_period_seconds, ..Default::default() };
        self.write(Request::Delete(request.clone()), Request::Delete(request))
    }
}

fn template(restart_policy: &str) -> Value {
    json!({
        "metadata": {"labels": {"app": "web"}, "annotations": {"note": "\"}"}},
        "spec": {"restartPolicy": restart_policy, "containers": [{"name": "app", "image": "app"}]},
    })
}

fn replica(restart_policy: &str) -> Value {
    let mut pod = template(restart_policy);
    pod.set("apiVersion", "v1");
    pod.set("kind", "Pod");
    pod.field("metadata").set("generateName", "web-");
    pod
}

#[test]
fn a_replica_is_what_the_rules_would_make_now() {
    let mut config = Settings::default();
    config.limits.pods = 9;
    let (mut twins, pod) = (Twins::new(&config), replica("Always"));
    let create_three = |twins: &mut Twins| (0..3).for_each(|_| drop(twins.create(&pod).unwrap()));
    create_three(&mut twins);
    twins.now = twins.now.plus_seconds(1);
    create_three(&mut twins);
    let spec = json!({"limits": [{"type": "Container", "default": {"cpu": "1"}}]});
    twins.create(&json!({"apiVersion": "v1", "kind": "LimitRange", "metadata": {"name": "a"}, "spec": spec})).unwrap();
    create_three(&mut twins);
    assert!(twins.create(&pod).unwrap_err().contains("at its limit of 9 Pods"));
}

#[test]
fn replicas_of_several_templates_follow_whatever_shapes_or_refuses_them() {
    let object = |api_version, kind, name, more| with(bare(api_version, kind, name), more);
    let in_shop = json!({"metadata": {"namespace": "shop"}});
    let templates = [
        replica("Always"),
        with(replica("Never"), json!({"spec": {"schedulingGates": [{"name": "example.com/wait"}]}})),
        with(replica("Always"), json!({"spec": {"serviceAccountName": "robot"}})),
        with(replica("Always"), in_shop),
    ];
    let limits = json!({"spec": {"limits": [{"type": "Container", "default": {"cpu": "1"}}]}});
    let surroundings = [
        ("limitranges", object("v1", "LimitRange", "a", limits)),
        ("resourcequotas", object("v1", "ResourceQuota", "a", json!({"spec": {"hard": {"pods": "1"}}}))),
        ("serviceaccounts", object("v1", "ServiceAccount", "robot", json!({"imagePullSecrets": [{"name": "key"}]}))),
        ("pc", object("scheduling.k8s.io/v1", "PriorityClass", "a", json!({"value": 7, "globalDefault": true}))),
        ("namespaces", bare("v1", "Namespace", "shop")),
        ("nodes", bare("v1", "Node", "a")),
    ];
    let (mut twins, mut rng, mut made) = (Twins::new(&Settings::default()), Rng::with_seed(2), 0);
    for _ in 0..600 {
        twins.now = twins.now + Duration::from_millis(rng.u64(..700));
        if rng.u8(..12) > 0 {
            made += usize::from(twins.create(rng.choice(&templates).unwrap()).is_ok());
        } else if let Some((resource, object)) = rng.choice(&surroundings)
            && twins.create(object).is_err()
        {
            twins.delete_from(resource, object["metadata"]["name"].str(), None).unwrap();
        }
    }
    assert!((100..500).contains(&made), "both outcomes must be common, and {made} Pods were made");
}

#[test]
fn no_replica_is_made_for_an_owner_that_has_gone() {
    let mut twins = Twins::new(&Settings::default());
    let spec = json!({"selector": {"matchLabels": {"app": "web"}}, "template": template("Always")});
    twins.create(&with(bare("apps/v1", "ReplicaSet", "web"), json!({"spec": spec}))).unwrap();
    let uid = twins.short.cluster.objects.get("replicasets.apps", "default", "web").unwrap().meta.uid.to_string();
    let owner = Owner { api_version: "apps/v1".into(), kind: "ReplicaSet".into(), name: "web".into(), uid };
    let request = Request::Create(CreateRequest {
        json: replica("Always").to_string().into(),
        conditions: Some(Conditions { live_owner: Some(owner), ..Conditions::default() }),
        ..CreateRequest::default()
    });
    twins.write(request.clone(), request.clone()).unwrap();
    twins.delete_from("rs", "web", None).unwrap();
    assert!(twins.write(request.clone(), request).unwrap_err().contains("is gone or being deleted"));
}

#[test]
fn a_pods_life_is_the_same_when_only_parts_of_it_are_parsed() {
    let container = |state| json!({"containerStatuses": [{"name": "app", "state": state}]});
    let statuses = [
        json!({"phase": "Running", "podIP": "10.0.0.1", "conditions": [{"type": "Ready", "status": "True"}]}),
        json!({"podIP": "not an address"}),
        json!({"qosClass": "Guaranteed"}),
        json!({"resourceClaimStatuses": [{"name": "unknown"}]}),
        json!({"startTime": "2026-01-01T01:00:00.5+01:00", "unknown": 1, "reason": ""}),
        container(json!({"terminated": {"exitCode": 1}})),
        container(json!({"running": {}})),
        json!({"phase": "Failed"}),
        json!({}),
        json!(null),
    ];
    let (mut twins, mut rng, mut refusals) = (Twins::new(&Settings::default()), Rng::with_seed(1), 0);
    for _ in 0..60 {
        let mut pod = replica(rng.choice(["Always", "OnFailure", "Never"]).unwrap());
        pod.field("metadata").set("finalizers", rng.bool().then(|| json!(["example.com/hold"])));
        let name = twins.create(&pod).unwrap();
        for _ in 0..12 {
            let kind = rng.choice([PatchType::Json, PatchType::Merge, PatchType::Strategic]).unwrap();
            let result = match rng.u8(..10) {
                0 => twins.delete(&name, rng.choice([None, Some(5), Some(0)]).unwrap()),
                1 | 2 => twins.bind(&name),
                _ => twins.patch_status("pods", &name, kind, rng.choice(&statuses).unwrap()),
            };
            refusals += usize::from(result.is_err());
        }
    }
    assert!((100..600).contains(&refusals), "both outcomes must be common, and {refusals} of 720 were refused");
}

#[test]
fn so_is_the_status_of_its_owners() {
    let mut twins = Twins::new(&Settings::default());
    let spec = json!({"selector": {"matchLabels": {"app": "web"}}, "template": template("Always")});
    for kind in ["ReplicaSet", "Deployment"] {
        twins.create(&json!({"apiVersion": "apps/v1", "kind": kind, "metadata": {"name": "a"}, "spec": spec})).unwrap();
        let mut patch = |status| twins.patch_status(kind, "a", PatchType::Json, &status).is_ok();
        assert!(patch(json!({"replicas": 2, "readyReplicas": 1, "terminatingReplicas": 1})));
        assert!(!patch(json!({"replicas": 2, "readyReplicas": 3})));
        assert!(patch(json!({})));
    }
}

#[test]
fn a_loaded_object_is_indexed_as_it_was() {
    let mut twins = Twins::new(&Settings::default());
    let name = twins.create(&replica("Never")).unwrap();
    twins.bind(&name).unwrap();
    let mut loaded = Writer::new(&Settings::default(), 0, Rng::new());
    for (table, object) in twins.short.cluster.objects.all() {
        loaded.load(table, object.json.clone()).unwrap();
        let again = loaded.cluster.objects.at(table, &object.key).unwrap();
        assert_eq!((&again.meta, &again.fields), (&object.meta, &object.fields));
    }
}
