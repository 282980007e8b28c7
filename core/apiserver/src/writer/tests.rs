//! The fast paths end where the long way does, and a plugin that declares nothing sees every write whole.

use std::{collections::BTreeSet, sync::Arc, time::Duration};

use fastrand::Rng;
use muster_model::{Json, Time};
use muster_proto::{
    BatchRequest, Conditions, CreateRequest, DeleteRequest, Encoding, Owner, PatchRequest, PatchType, UpdateRequest,
    Write, write::Request, write_result::Outcome,
};
use muster_testkit::objects::{bare, with};
use parking_lot::Mutex;
use serde_json::{Value, json};

use super::Writer;
use crate::{
    Caller, Callout, Halt, Settings, WriteQueue,
    object::Object,
    plugins::{Admission, Plugin},
};

/// What a plugin was shown, as `OPERATION resource/subresource` with the object and the old object.
type Sighting = (String, Value, Value);

/// Handles everything and may read anything, which rules out every fast path.
#[derive(Clone, Default)]
struct Witness(Arc<Mutex<Vec<Sighting>>>);

impl Plugin for Witness {
    fn name(&self) -> &'static str {
        "Witness"
    }

    fn handles(&self, _: &Admission) -> bool {
        true
    }

    fn validate(&self, request: &Admission, object: &Value, old: Option<&Value>) -> Result<(), Halt> {
        if !request.caller.is_the_store() {
            let what = format!(
                "{} {}/{}",
                request.operation.as_str(),
                request.resource.api.plural,
                request.subresource.as_str()
            );
            self.0.lock().push((what, object.clone(), old.cloned().unwrap_or_default()));
        }
        Ok(())
    }
}

/// Two writers that draw the same names and get the same requests. Only `long` has the witness.
struct Twins {
    short: WriteQueue<()>,
    long: WriteQueue<()>,
    witness: Witness,
    now: Time,
}

impl Twins {
    fn new(settings: &Settings) -> Self {
        let now = "2026-01-01T00:00:00Z".parse().unwrap();
        let [short, mut long] = [(); 2].map(|()| {
            let mut writer = Writer::new(settings, 0, Rng::with_seed(7));
            writer.tick(now);
            WriteQueue::new(writer, &settings.limits)
        });
        let witness = Witness::default();
        long.writer.add_plugin(Box::new(witness.clone()));
        Self { short, long, witness, now }
    }

    /// Gives the object's name, or the refusal. The replies and every stored byte must be the same.
    fn write(&mut self, request: Request) -> Result<String, String> {
        let batch = BatchRequest {
            writes: vec![Write { request: Some(request), after_previous: false }],
            ..Default::default()
        };
        let [short, long] = [&mut self.short, &mut self.long].map(|queue| {
            let mut response = queue.run(batch.clone(), Caller::admin(), self.now, Callout::answer_offline);
            let stored = |object: Arc<Object>| {
                (String::from_utf8(object.json.bytes().to_vec()).unwrap(), object.meta.clone(), object.fields.clone())
            };
            let changes = queue.writer.take_commit().changes.into_iter();
            (response.results.remove(0), changes.map(|change| (change.key, change.new.map(stored))).collect::<Vec<_>>())
        });
        assert_eq!(short, long);
        match short.0.outcome.unwrap() {
            Outcome::Done(done) => Ok(done.name),
            Outcome::Failed(failure) => Err(failure.message),
        }
    }

    fn create(&mut self, object: &Value) -> Result<String, String> {
        let json = object.to_string().into();
        self.write(Request::Create(CreateRequest { json, encoding: Encoding::Bytes.into(), ..Default::default() }))
    }

    /// Posts to a subresource of a Pod.
    fn post(&mut self, namespace: &str, name: &str, subresource: &str, body: &Value) -> Result<String, String> {
        self.write(Request::Create(CreateRequest {
            resource: "pods".into(),
            namespace: namespace.into(),
            name: name.into(),
            subresource: subresource.into(),
            json: with(body.clone(), json!({"metadata": {"name": name}})).to_string().into(),
            ..Default::default()
        }))
    }

    fn bind(&mut self, name: &str) -> Result<String, String> {
        self.post("default", name, "binding", &json!({"target": {"name": "node-0"}}))
    }

    /// `resource` may end in a subresource, as `pods/status` does.
    fn patch(&mut self, resource: &str, name: &str, kind: PatchType, body: &Value) -> Result<String, String> {
        let (resource, subresource) = resource.split_once('/').unwrap_or((resource, ""));
        let manager = (kind == PatchType::Apply)
            .then(|| muster_proto::WriteOptions { field_manager: "test".into(), ..Default::default() });
        self.write(Request::Patch(PatchRequest {
            resource: resource.into(),
            name: name.into(),
            subresource: subresource.into(),
            r#type: kind.into(),
            json: body.to_string().into(),
            options: manager,
            encoding: Encoding::Bytes.into(),
            ..Default::default()
        }))
    }

    fn patch_status(&mut self, resource: &str, name: &str, kind: PatchType, status: &Value) -> Result<String, String> {
        let body = match kind {
            PatchType::Json => json!([{"op": "add", "path": "/status", "value": status}]),
            _ => json!({"status": status}),
        };
        self.patch(&format!("{resource}/status"), name, kind, &body)
    }

    fn delete(&mut self, name: &str, grace_period_seconds: Option<i64>) -> Result<String, String> {
        self.delete_from("pods", name, grace_period_seconds)
    }

    fn delete_from(&mut self, resource: &str, name: &str, grace_period_seconds: Option<i64>) -> Result<String, String> {
        let request =
            DeleteRequest { resource: resource.into(), name: name.into(), grace_period_seconds, ..Default::default() };
        self.write(Request::Delete(request))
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
        with(replica("Always"), json!({"spec": {"runtimeClassName": "box"}})),
    ];
    let limits = json!({"spec": {"limits": [{"type": "Container", "default": {"cpu": "1"}}]}});
    let surroundings = [
        ("limitranges", object("v1", "LimitRange", "a", limits)),
        ("resourcequotas", object("v1", "ResourceQuota", "a", json!({"spec": {"hard": {"pods": "1"}}}))),
        ("serviceaccounts", object("v1", "ServiceAccount", "robot", json!({"imagePullSecrets": [{"name": "key"}]}))),
        ("pc", object("scheduling.k8s.io/v1", "PriorityClass", "a", json!({"value": 7, "globalDefault": true}))),
        ("namespaces", bare("v1", "Namespace", "shop")),
        ("runtimeclasses", object("node.k8s.io/v1", "RuntimeClass", "box", json!({"handler": "box"}))),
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
fn each_replica_has_a_token_volume_of_its_own() {
    let mut twins = Twins::new(&Settings::default());
    (0..3).for_each(|_| drop(twins.create(&replica("Always")).unwrap()));
    let seen = twins.witness.0.lock();
    let names: BTreeSet<_> = seen.iter().map(|(_, pod, _)| pod["spec"]["volumes"][0]["name"].str()).collect();
    assert_eq!(names.len(), 3);
}

#[test]
fn replicas_meet_a_policy_or_a_standard_that_comes_after_the_first() {
    let mut twins = Twins::new(&Settings::default());
    let pod = replica("Always");
    let api = "admissionregistration.k8s.io/v1";
    let rule = json!({"apiGroups": [""], "apiVersions": ["v1"], "operations": ["CREATE"], "resources": ["pods"]});
    // The verdict depends on the generated name, so no replica may be copied from another.
    let validations = json!([{"expression": "object.metadata.name < 'web-m'"}]);
    let spec = json!({"matchConstraints": {"resourceRules": [rule]}, "validations": validations});
    twins.create(&pod).unwrap();
    twins.create(&with(bare(api, "ValidatingAdmissionPolicy", "a"), json!({"spec": spec}))).unwrap();
    let select = |twins: &mut Twins, app: &str| {
        let scope = json!({"objectSelector": {"matchLabels": {"app": app}}});
        let spec = json!({"policyName": "a", "validationActions": ["Deny"], "matchResources": scope});
        twins.create(&with(bare(api, "ValidatingAdmissionPolicyBinding", app), json!({"spec": spec}))).unwrap();
        (0..20).filter(|_| twins.create(&pod).is_ok()).count()
    };
    assert_eq!(select(&mut twins, "other"), 20);
    assert!((1..20).contains(&select(&mut twins, "web")));

    twins.delete_from("validatingadmissionpolicies", "a", None).unwrap();
    twins.create(&pod).unwrap();
    let labels = json!({"metadata": {"labels": {"pod-security.kubernetes.io/enforce": "restricted"}}});
    twins.patch("namespaces", "default", PatchType::Merge, &labels).unwrap();
    assert!(twins.create(&pod).unwrap_err().contains("violates PodSecurity"));
}

#[test]
fn no_replica_is_made_for_an_owner_that_has_gone() {
    let mut twins = Twins::new(&Settings::default());
    let spec = json!({"selector": {"matchLabels": {"app": "web"}}, "template": template("Always")});
    twins.create(&with(bare("apps/v1", "ReplicaSet", "web"), json!({"spec": spec}))).unwrap();
    let uid =
        twins.short.writer.cluster.objects.get("replicasets.apps", "default", "web").unwrap().meta.uid.to_string();
    let owner = Owner { api_version: "apps/v1".into(), kind: "ReplicaSet".into(), name: "web".into(), uid };
    let request = Request::Create(CreateRequest {
        json: replica("Always").to_string().into(),
        conditions: Some(Conditions { live_owner: Some(owner), ..Conditions::default() }),
        ..CreateRequest::default()
    });
    twins.write(request.clone()).unwrap();
    twins.delete_from("rs", "web", None).unwrap();
    assert!(twins.write(request).unwrap_err().contains("is gone or being deleted"));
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
    for (table, object) in twins.short.writer.cluster.objects.all() {
        loaded.load(table, object.json.bytes()).unwrap();
        let again = loaded.cluster.objects.at(table, &object.key).unwrap();
        assert_eq!((&again.meta, &again.fields), (&object.meta, &object.fields));
    }
}

#[test]
fn a_plugin_sees_every_verb_and_subresource() {
    let mut twins = Twins::new(&Settings::default());
    let spec = json!({"selector": {"matchLabels": {"app": "web"}}, "template": template("Always")});
    let set = with(bare("apps/v1", "ReplicaSet", "web"), json!({"spec": spec}));
    let put = |subresource: &str, object: &Value| {
        let json = object.to_string().into();
        Request::Update(UpdateRequest { json, subresource: subresource.into(), ..Default::default() })
    };
    twins.patch("rs", "web", PatchType::Apply, &set).unwrap();
    twins.write(put("", &set)).unwrap();
    twins.patch("rs", "web", PatchType::Merge, &json!({"spec": {"replicas": 2}})).unwrap();
    twins.patch("rs/scale", "web", PatchType::Merge, &json!({"spec": {"replicas": 3}})).unwrap();
    twins.write(put("finalize", &bare("v1", "Namespace", "default"))).unwrap();
    let pod = twins.create(&replica("Always")).unwrap();
    twins.bind(&pod).unwrap();
    twins.patch_status("pods", &pod, PatchType::Merge, &json!({"phase": "Running"})).unwrap();
    twins.post("default", &pod, "eviction", &json!({})).unwrap();
    twins.delete(&pod, Some(0)).unwrap();

    let seen = twins.witness.0.lock();
    let expected = [
        "CREATE replicasets/",
        "UPDATE replicasets/",
        "UPDATE replicasets/",
        "UPDATE replicasets/scale",
        "UPDATE namespaces/finalize",
        "CREATE pods/",
        "CREATE pods/binding",
        "UPDATE pods/status",
        "CREATE pods/eviction",
        "DELETE pods/",
    ];
    assert_eq!(seen.iter().map(|(what, ..)| what).collect::<Vec<_>>(), expected);
    let ((_, scale, old_scale), (_, status, _), (_, _, deleted)) = (&seen[3], &seen[7], &seen[9]);
    assert_eq!((&scale["spec"]["replicas"], &old_scale["spec"]["replicas"]), (&json!(3), &json!(2)));
    for pod in [status, deleted] {
        assert_eq!(
            (&pod["spec"]["containers"][0]["image"], &pod["metadata"]["labels"]["app"]),
            (&json!("app"), &json!("web"))
        );
    }
}

#[test]
fn a_plugin_sees_each_of_a_hundred_replicas_whole() {
    let mut twins = Twins::new(&Settings::default());
    let names: Vec<_> = (0..100).map(|_| twins.create(&replica("Always")).unwrap()).collect();
    let seen = twins.witness.0.lock();
    assert_eq!(seen.iter().map(|(_, pod, _)| pod["metadata"]["name"].str()).collect::<Vec<_>>(), names);
    assert!(seen.iter().all(|(_, pod, _)| pod["spec"]["containers"][0]["image"] == "app"));
}

#[test]
fn a_terminating_namespace_takes_no_binding_and_no_eviction() {
    let mut twins = Twins::new(&Settings::default());
    twins.create(&bare("v1", "Namespace", "shop")).unwrap();
    let pod = twins.create(&with(replica("Always"), json!({"metadata": {"namespace": "shop"}}))).unwrap();
    twins.delete_from("namespaces", "shop", None).unwrap();
    for (subresource, body) in [("binding", json!({"target": {"name": "node-0"}})), ("eviction", json!({}))] {
        let refusal = twins.post("shop", &pod, subresource, &body).unwrap_err();
        assert!(refusal.contains("is forbidden: unable to create new content in namespace shop"), "{refusal}");
    }
}

#[test]
fn a_plugin_that_is_switched_off_has_no_say() {
    let pod = with(replica("Always"), json!({"spec": {"serviceAccountName": "missing"}}));
    assert!(Twins::new(&Settings::default()).create(&pod).is_err());
    Twins::new(&Settings { disabled_plugins: vec!["ServiceAccount".into()], ..Settings::default() })
        .create(&pod)
        .unwrap();
}

#[test]
fn a_plugin_that_panics_costs_only_its_own_write() {
    struct Faulty;
    impl Plugin for Faulty {
        fn name(&self) -> &'static str {
            "Faulty"
        }

        fn handles(&self, request: &Admission) -> bool {
            assert_ne!(request.name, "cursed");
            false
        }
    }
    let mut twins = Twins::new(&Settings::default());
    twins.short.writer.add_plugin(Box::new(Faulty));
    twins.long.writer.add_plugin(Box::new(Faulty));
    let before = twins.short.writer.revision();
    assert!(twins.create(&bare("v1", "ConfigMap", "cursed")).unwrap_err().contains("rules failed on this write"));
    assert_eq!(twins.short.writer.revision(), before);
    twins.create(&bare("v1", "ConfigMap", "next")).unwrap();
}

#[test]
fn a_stored_object_that_is_refused_today_takes_writes_that_make_it_no_worse() {
    let volume = json!({
        "apiVersion": "v1",
        "kind": "PersistentVolume",
        "metadata": {"name": "old", "uid": "1", "resourceVersion": "1", "finalizers": ["example.com/hold"]},
        "spec": {
            "capacity": {"storage": "1Gi"},
            "flocker": {},
            "accessModes": ["ReadWriteOnce"],
            "persistentVolumeReclaimPolicy": "Retain",
            "volumeMode": "Filesystem",
        },
    });
    let mut twins = Twins::new(&Settings::default());
    for queue in [&mut twins.short, &mut twins.long] {
        queue.writer.load("persistentvolumes", volume.to_string().into()).unwrap();
    }
    let mut patch = |change: Value| {
        let resource = "persistentvolumes".into();
        let json = change.to_string().into();
        twins.write(Request::Patch(PatchRequest { resource, name: "old".into(), json, ..PatchRequest::default() }))
    };
    patch(json!({"metadata": {"finalizers": null}})).unwrap();
    assert!(patch(json!({"spec": {"storageClassName": "-"}})).unwrap_err().contains("spec.storageClassName"));
}
