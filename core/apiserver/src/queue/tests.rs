//! Parking, with the test in the place of the webhook.

use std::time::Duration;

use fastrand::Rng;
use muster_model::{Json, Time};
use muster_proto::{CreateRequest, Encoding, PatchRequest, PatchType, write::Request};
use muster_testkit::objects::{app_definition, bare, config_map, pod, with};
use serde_json::{Value, json};

use super::*;
use crate::Settings;

struct Rig {
    queue: WriteQueue<&'static str>,
    now: Time,
    /// The callouts that have left and are not answered.
    calls: VecDeque<(Ticket, Callout)>,
    /// Each batch that has ended, with the code of each write. Success is 200.
    ended: Vec<(&'static str, Vec<i32>)>,
}

impl Rig {
    /// A validating webhook is asked about every ConfigMap and Pod that has the label `slow`.
    fn new(parked_writes: usize) -> Self {
        let mut settings = Settings::default();
        settings.limits.parked_writes = parked_writes;
        let mut writer = Writer::new(&settings, 0, Rng::with_seed(1));
        writer.tick(Time::default());
        let queue = WriteQueue::new(writer, &settings.limits);
        let mut rig = Self { queue, now: Time::default(), calls: VecDeque::new(), ended: Vec::new() };
        let webhook = json!({
            "name": "gate.example.com", "admissionReviewVersions": ["v1"], "sideEffects": "None",
            "clientConfig": {"url": "https://127.0.0.1/"},
            "objectSelector": {"matchLabels": {"slow": "yes"}},
            "rules": [{"apiGroups": [""], "apiVersions": ["v1"], "resources": ["configmaps", "pods"], "operations": ["*"]}],
        });
        let configuration = bare("admissionregistration.k8s.io/v1", "ValidatingWebhookConfiguration", "gate");
        rig.send("setup", Parking::InOrder, [create(with(configuration, json!({"webhooks": [webhook]})))]);
        assert_eq!(rig.take_ended(), [("setup", vec![200])]);
        rig
    }

    fn send(&mut self, tag: &'static str, parking: Parking, writes: impl IntoIterator<Item = Write>) {
        let batch = BatchRequest {
            writes: writes.into_iter().collect(),
            parking: parking.into(),
            follower: "me".into(),
            ..BatchRequest::default()
        };
        self.queue.accept(batch, Caller::admin(), tag);
        self.work();
    }

    fn work(&mut self) {
        let code = |result: &WriteResult| match &result.outcome {
            Some(Outcome::Failed(failure)) => failure.code,
            Some(Outcome::Done(_)) => 200,
            None => 0,
        };
        while let Some(turn) = self.queue.take_turn(4, self.now, |_| {}) {
            self.calls.extend(turn.callouts);
            self.ended.extend(turn.finished.map(|(tag, response)| (tag, response.results.iter().map(code).collect())));
        }
    }

    /// Answers the oldest callout, and gives the request that a webhook was asked about.
    fn answer(&mut self, is_allowed: bool) -> Value {
        let (ticket, callout) = self.calls.pop_front().unwrap();
        let Callout::Webhook(call) = callout else {
            self.queue.answer(ticket, callout.answer_offline());
            self.work();
            return Value::Null;
        };
        let mut review: Value = serde_json::from_slice(&call.body).unwrap();
        let request = review.unset("request");
        review["response"] = json!({"uid": request["uid"], "allowed": is_allowed});
        self.queue.answer(ticket, Answer::Replied(review.to_string().into()));
        self.work();
        request
    }

    fn take_ended(&mut self) -> Vec<(&'static str, Vec<i32>)> {
        std::mem::take(&mut self.ended)
    }
}

fn slow(object: Value) -> Value {
    with(object, json!({"metadata": {"labels": {"slow": "yes"}}}))
}

fn create(object: Value) -> Write {
    let create =
        CreateRequest { json: object.to_string().into(), encoding: Encoding::None.into(), ..Default::default() };
    Write { request: Some(Request::Create(create)), after_previous: false }
}

fn patch(name: &str, body: Value) -> Write {
    let json = body.to_string().into();
    let patch = PatchRequest {
        resource: "cm".into(),
        name: name.into(),
        r#type: PatchType::Merge.into(),
        json,
        ..Default::default()
    };
    Write { request: Some(Request::Patch(patch)), after_previous: false }
}

#[test]
fn a_parked_write_holds_up_only_its_own_batch_and_its_senders_barrier() {
    let mut rig = Rig::new(100);
    rig.send("parked", Parking::InOrder, [create(slow(config_map("a"))), create(config_map("b"))]);
    rig.send("barrier", Parking::InOrder, []);
    rig.send("other", Parking::InOrder, [create(config_map("c"))]);
    assert_eq!(rig.take_ended(), [("other", vec![200])]);
    assert!(rig.queue.writer.cluster().objects.get("configmaps", "default", "b").is_none());
    rig.answer(true);
    assert_eq!(rig.take_ended(), [("parked", vec![200, 200]), ("barrier", vec![])]);
}

#[test]
fn a_batch_that_may_not_wait_calls_nobody() {
    let mut rig = Rig::new(100);
    let chained = Write { after_previous: true, ..create(config_map("b")) };
    rig.send("round", Parking::Never, [create(slow(config_map("a"))), chained, create(config_map("c"))]);
    assert_eq!((rig.take_ended(), rig.calls.len()), (vec![("round", vec![425, 424, 200])], 0));
}

#[test]
fn a_write_whose_object_changes_while_it_is_parked_is_judged_again() {
    let mut rig = Rig::new(100);
    rig.send("setup", Parking::InOrder, [create(config_map("a"))]);
    rig.send("parked", Parking::InOrder, [patch("a", slow(json!({})))]);
    rig.send("other", Parking::InOrder, [patch("a", json!({"data": {"added": "meanwhile"}}))]);
    let first = rig.answer(true);
    assert_eq!(rig.take_ended().len(), 2, "the first verdict was about an older object");
    let second = rig.answer(true);
    assert_eq!((&first["object"]["data"], &second["object"]["data"]["added"]), (&Value::Null, &json!("meanwhile")));
    assert_ne!(first["uid"], second["uid"]);
    assert_eq!(rig.take_ended(), [("parked", vec![200])]);
}

#[test]
fn it_starts_again_until_its_time_is_up() {
    let mut rig = Rig::new(100);
    rig.send("setup", Parking::InOrder, [create(config_map("a"))]);
    rig.send("parked", Parking::InOrder, [patch("a", slow(json!({})))]);
    let mut calls = 0;
    while !rig.calls.is_empty() {
        calls += 1;
        rig.now = rig.now + Duration::from_millis(200);
        rig.send("other", Parking::InOrder, [patch("a", json!({"data": {"round": calls.to_string()}}))]);
        rig.answer(true);
    }
    assert_eq!((calls, rig.take_ended().pop().unwrap()), (171, ("parked", vec![504])));

    rig.send("late", Parking::InOrder, [create(slow(config_map("b")))]);
    rig.now = rig.now.plus_seconds(35);
    rig.answer(true);
    assert_eq!(rig.take_ended(), [("late", vec![504])]);
}

#[test]
fn a_name_that_is_taken_meanwhile_stays_with_its_first_holder() {
    let mut rig = Rig::new(100);
    rig.send("parked", Parking::InOrder, [create(slow(config_map("a")))]);
    rig.send("other", Parking::InOrder, [create(config_map("a"))]);
    rig.answer(true);
    assert_eq!(rig.take_ended(), [("other", vec![200]), ("parked", vec![409])]);
}

#[test]
fn chained_replicas_start_slowly_and_stop_at_a_refusal() {
    let mut rig = Rig::new(1000);
    let replica = create(with(slow(pod("a")), json!({"metadata": {"name": null, "generateName": "web-"}})));
    rig.send("plan", Parking::Overlapping, (0..40).map(|place| Write { after_previous: place > 0, ..replica.clone() }));
    let mut waves = Vec::new();
    for is_allowed in [true, true, true, true, false] {
        let wave = rig.calls.len();
        waves.push(wave);
        (0..wave).for_each(|_| drop(rig.answer(is_allowed)));
    }
    assert_eq!(waves, [1, 1, 2, 4, 8]);
    assert_eq!(rig.take_ended(), [("plan", [vec![200; 8], vec![400; 8], vec![424; 24]].concat())]);
}

#[test]
fn one_webhook_fills_only_its_share_and_costly_rules_run_off_the_writer() {
    let mut rig = Rig::new(16);
    rig.send("flood", Parking::Overlapping, ["a", "b", "c"].map(|name| create(slow(config_map(name)))));
    let rules = json!({"x-kubernetes-validations": [{"rule": "self.metadata.name != 'bad'"}]});
    let apps = ["good", "bad"].map(|name| create(bare("example.com/v1", "App", name)));
    rig.send("cel", Parking::InOrder, [create(app_definition(rules, json!({})))].into_iter().chain(apps));
    assert!(matches!(rig.calls.back(), Some((_, Callout::Computation(_)))));
    while !rig.calls.is_empty() {
        rig.answer(true);
    }
    assert_eq!(rig.take_ended(), [("flood", vec![200, 200, 429]), ("cel", vec![200, 200, 422])]);
    assert_eq!(rig.queue.parked(), 0);
}

#[test]
fn a_batch_whose_sender_has_gone_makes_no_more_writes() {
    let mut rig = Rig::new(100);
    rig.send("gone", Parking::InOrder, [create(slow(config_map("a"))), create(config_map("b"))]);
    rig.queue.abandon_if(rig.calls[0].0, |tag| *tag == "gone");
    rig.answer(true);
    assert_eq!(rig.take_ended(), [("gone", vec![504, 504])]);
    assert!(rig.queue.writer.cluster().objects.get("configmaps", "default", "a").is_none());
}

#[test]
fn a_default_account_waits_for_its_webhook_and_is_tried_again_when_refused() {
    let mut rig = Rig::new(100);
    let webhook = json!({
        "name": "accounts.example.com", "admissionReviewVersions": ["v1"], "sideEffects": "None",
        "clientConfig": {"url": "https://127.0.0.1/"},
        "rules": [{"apiGroups": [""], "apiVersions": ["v1"], "resources": ["serviceaccounts"], "operations": ["CREATE"]}],
    });
    let configuration = bare("admissionregistration.k8s.io/v1", "ValidatingWebhookConfiguration", "accounts");
    let writes = [with(configuration, json!({"webhooks": [webhook]})), bare("v1", "Namespace", "shop")];
    rig.send("setup", Parking::InOrder, writes.map(create));
    assert_eq!(rig.take_ended(), [("setup", vec![200, 200])]);
    let has_account =
        |rig: &Rig| rig.queue.writer.cluster().objects.get("serviceaccounts", "shop", "default").is_some();

    let review = rig.answer(false);
    assert_eq!(review["userInfo"]["username"], "system:serviceaccount:kube-system:service-account-controller");
    assert!(!has_account(&rig) && rig.calls.is_empty());

    rig.now = rig.queue.writer.next_tick().unwrap();
    rig.work();
    rig.answer(true);
    assert!(has_account(&rig));
    assert_eq!((rig.queue.writer.next_tick(), rig.take_ended()), (None, vec![]));
}

fn patch_of(resource: &str, name: &str, subresource: &str, patch: &Value) -> Write {
    let request = PatchRequest {
        resource: resource.into(),
        name: name.into(),
        subresource: subresource.into(),
        r#type: PatchType::Merge.into(),
        json: patch.to_string().into(),
        ..PatchRequest::default()
    };
    Write { request: Some(Request::Patch(request)), after_previous: false }
}

#[test]
fn a_refused_status_waits_only_in_its_newest_form() {
    let mut rig = Rig::new(100);
    let rule =
        json!({"apiGroups": [""], "apiVersions": ["v1"], "resources": ["resourcequotas/status"], "operations": ["*"]});
    let webhook = json!({
        "name": "quotas.example.com", "admissionReviewVersions": ["v1"], "sideEffects": "None",
        "clientConfig": {"url": "https://127.0.0.1/"}, "rules": [rule],
    });
    let configuration = bare("admissionregistration.k8s.io/v1", "ValidatingWebhookConfiguration", "quotas");
    let hard = |count: &str| json!({"spec": {"hard": {"secrets": count}}});
    let writes =
        [with(configuration, json!({"webhooks": [webhook]})), with(bare("v1", "ResourceQuota", "cap"), hard("1"))];
    rig.send("setup", Parking::InOrder, writes.map(create));
    rig.send("raise", Parking::InOrder, [patch_of("quota", "cap", "", &hard("2"))]);
    // The older write comes back last.
    rig.calls.make_contiguous().reverse();
    assert_eq!(
        [false, false].map(|verdict| rig.answer(verdict)["object"]["status"]["hard"]["secrets"].clone()),
        ["2", "1"]
    );

    rig.now = rig.queue.writer.next_tick().unwrap();
    rig.work();
    assert_eq!(rig.calls.len(), 1);
    rig.answer(true);
    let quota = rig.queue.writer.cluster().objects.get("resourcequotas", "default", "cap").unwrap().value().unwrap();
    assert_eq!((&quota["status"]["hard"]["secrets"], rig.queue.writer.next_tick()), (&json!("2"), None));
}

#[test]
fn a_controller_loses_only_the_rights_that_its_role_has_lost() {
    let mut rig = Rig::new(100);
    let replica = with(pod("a"), json!({"metadata": {"name": null, "generateName": "web-"}}));
    let mut count = 0;
    let mut codes = |rig: &mut Rig| {
        count += 1;
        // Kubernetes' controller makes no ConfigMaps, so its role says nothing about them.
        let writes = vec![create(replica.clone()), create(config_map(&format!("map-{count}")))];
        let user = "system:serviceaccount:kube-system:replicaset-controller".into();
        rig.queue.accept(BatchRequest { writes, user, ..BatchRequest::default() }, Caller::admin(), "controller");
        rig.work();
        rig.take_ended().pop().unwrap().1
    };
    let set_rules = |rig: &mut Rig, rules: Value| {
        let write = patch_of("clusterroles", "system:controller:replicaset-controller", "", &json!({"rules": rules}));
        rig.send("admin", Parking::InOrder, [write]);
    };
    assert_eq!(codes(&mut rig), [200, 200]);
    set_rules(&mut rig, json!([]));
    assert_eq!(codes(&mut rig), [403, 200]);
    set_rules(&mut rig, json!([{"apiGroups": [""], "resources": ["pods"], "verbs": ["create"]}]));
    assert_eq!(codes(&mut rig), [200, 200]);
}

#[test]
fn a_signing_request_goes_an_hour_after_its_denial_or_after_a_day_without_an_answer() {
    const TABLE: &str = "certificatesigningrequests.certificates.k8s.io";
    let mut rig = Rig::new(100);
    // This is the first line of a request in base64. A cluster without keys reads no further.
    let request = "LS0tLS1CRUdJTiBDRVJUSUZJQ0FURSBSRVFVRVNULS0tLS0=";
    let spec = json!({"spec": {"request": request, "signerName": "example.com/own", "usages": ["client auth"]}});
    let asked = |name| create(with(bare("certificates.k8s.io/v1", "CertificateSigningRequest", name), spec.clone()));
    let denial = json!({"status": {"conditions": [{"type": "Denied", "status": "True"}]}});
    rig.now = Time::from_seconds(100);
    rig.send(
        "setup",
        Parking::InOrder,
        [asked("denied"), asked("pending"), patch_of(TABLE, "denied", "approval", &denial)],
    );

    let writer = &mut rig.queue.writer;
    let mut history = Vec::new();
    while let Some(time) = writer.next_tick() {
        writer.tick(time);
        history.push((time.seconds() - 100, writer.cluster().objects.count(TABLE)));
    }
    assert_eq!(history, [(3600, 1), (86_400, 0)]);
}
