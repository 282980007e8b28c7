use muster_model::{GroupName, Meta, Name, Revision, Status, Time};
use muster_proto::{BatchResponse, Delta, FollowResponse, ObjectResponse, WriteResult, write_result::Outcome};

use super::*;
use crate::{Change, Clock, Kind, Plan, Queue, Source, Waiting, Write};

/// Asks for one Pod whenever it is planned.
struct Greedy {
    size: usize,
}

impl Controller for Greedy {
    type Key = Name;
    type Input = ();
    const NAME: &'static str = "greedy";
    const RETRIES_ON: &'static [&'static str] = &["resourcequotas"];

    fn sources(&self) -> Vec<((), Source)> {
        vec![((), Source::of(&Kind::REPLICA_SET))]
    }

    fn observe(&mut self, (): &(), change: &Change, _: Clock, queue: &mut Queue<Name>) {
        queue.add(change.uid.clone());
    }

    fn size(&self, _: &Name) -> usize {
        self.size
    }

    fn plan(&mut self, _: &Name, _: Clock) -> Plan {
        Write::create(&Kind::POD, &"shop".into(), &Meta::default().labels).into()
    }
}

const NOW: i64 = 1000;
const QUOTAS: u32 = 0;
const SETS: u32 = 1;

fn now() -> Time {
    Time::from_seconds(NOW)
}

fn hear(driver: &mut Driver, revision: Revision, changed: Option<(u32, &str)>) {
    let delta = |(source, namespace): (u32, &str)| Delta {
        source,
        uid: "one".into(),
        revision,
        json: format!(r#"{{"metadata":{{"namespace":"{namespace}"}}}}"#).into(),
    };
    driver.receive(FollowResponse { deltas: changed.map(delta).into_iter().collect(), revision, speed: 1.0 });
}

fn answer(driver: &mut Driver, revision: Revision, outcomes: impl IntoIterator<Item = Outcome>) {
    let results = outcomes.into_iter().map(|outcome| WriteResult { outcome: Some(outcome) }).collect();
    driver.answered(Some(BatchResponse { results, revision }), now());
}

fn writes(driver: &mut Driver) -> Option<usize> {
    match driver.step(now()) {
        Step::Send(batch) => Some(batch.writes.len()),
        _ => None,
    }
}

fn with_a_batch_in_flight() -> Driver {
    planned_once(Greedy { size: 999 })
}

fn planned_once(controller: Greedy) -> Driver {
    let mut driver = Driver::new(controller);
    driver.rest_large_keys();
    driver.follow("test");
    assert_eq!(writes(&mut driver), None, "nothing is planned before the snapshot");
    hear(&mut driver, 5, Some((SETS, "shop")));
    assert_eq!(writes(&mut driver), Some(1));
    driver
}

#[test]
fn nothing_is_planned_until_the_stream_has_passed_the_last_batch() {
    let mut driver = with_a_batch_in_flight();
    hear(&mut driver, 6, Some((SETS, "shop")));
    assert_eq!(writes(&mut driver), None);
    answer(&mut driver, 8, [Outcome::Done(ObjectResponse::default())]);
    assert!(driver.has_started());
    hear(&mut driver, 7, None);
    assert_eq!(writes(&mut driver), None);
    hear(&mut driver, 8, None);
    assert_eq!(writes(&mut driver), Some(1));
}

#[test]
fn half_a_snapshot_is_observed_and_not_planned() {
    let mut driver = Driver::new(Greedy { size: 0 });
    driver.follow("test");
    hear(&mut driver, 0, Some((SETS, "shop")));
    assert_eq!((writes(&mut driver), driver.workload().queued, driver.has_started()), (None, 1, false));
    hear(&mut driver, 5, None);
    assert_eq!(writes(&mut driver), Some(1));
}

#[test]
fn a_creation_is_followed_up_even_if_the_stream_never_shows_the_object() {
    let mut driver = with_a_batch_in_flight();
    answer(&mut driver, 6, [Outcome::Done(ObjectResponse::default())]);
    hear(&mut driver, 7, None);
    assert_eq!(writes(&mut driver), Some(1));
}

#[test]
fn a_large_key_rests_between_plans_unless_the_clock_is_set_back() {
    for later in [now().plus_seconds(1), now().plus_seconds(-1)] {
        let mut driver = planned_once(Greedy { size: 250_000 });
        answer(&mut driver, 6, [Outcome::Done(ObjectResponse::default())]);
        hear(&mut driver, 6, Some((SETS, "shop")));
        assert!(matches!(driver.step(now()), Step::Wait(Some(time)) if time == now().plus_seconds(1)));
        hear(&mut driver, 7, Some((SETS, "shop")));
        assert!(matches!(driver.step(later), Step::Send(batch) if batch.writes.len() == 1));
    }
}

/// Reports progress whenever it is planned.
struct Reporter;

impl Controller for Reporter {
    type Key = Name;
    type Input = ();
    const NAME: &'static str = "reporter";

    fn sources(&self) -> Vec<((), Source)> {
        vec![((), Source::of(&Kind::DEPLOYMENT))]
    }

    fn observe(&mut self, (): &(), change: &Change, _: Clock, queue: &mut Queue<Name>) {
        queue.add(change.uid.clone());
    }

    fn paces_status(&self, _: &Name) -> bool {
        true
    }

    fn plan(&mut self, _: &Name, _: Clock) -> Plan {
        Plan::from(Write::status(&Kind::DEPLOYMENT, &Meta::default(), &0)).and(Waiting::Starting)
    }
}

#[test]
fn a_status_that_was_held_back_is_written_though_nothing_else_changes() {
    let mut driver = Driver::new(Reporter);
    driver.pace_statuses();
    driver.follow("test");
    hear(&mut driver, 5, Some((0, "shop")));
    assert_eq!(writes(&mut driver), Some(1));
    answer(&mut driver, 6, [Outcome::Done(ObjectResponse::default())]);
    hear(&mut driver, 6, Some((0, "shop")));
    let Step::Wait(Some(later)) = driver.step(now()) else { panic!("the second status must wait") };
    assert!(matches!(driver.step(later), Step::Send(batch) if batch.writes.len() == 1));
}

#[test]
fn after_a_lost_reply_it_finds_out_where_the_store_is_before_planning() {
    let mut driver = with_a_batch_in_flight();
    driver.answered(None, now());
    assert!(matches!(driver.step(now().plus_seconds(1)), Step::Send(batch) if batch.writes.is_empty()));
    answer(&mut driver, 6, []);
    assert_eq!(writes(&mut driver), None);
    hear(&mut driver, 6, None);
    assert_eq!(writes(&mut driver), Some(1));
}

#[test]
fn nothing_is_planned_while_the_stream_is_down() {
    let mut driver = with_a_batch_in_flight();
    answer(&mut driver, 6, [Outcome::Done(ObjectResponse::default())]);
    hear(&mut driver, 6, Some((SETS, "shop")));
    driver.disconnected(false);
    assert_eq!(writes(&mut driver), None);
    assert_eq!(driver.follow("test").after_revision, 6);
    hear(&mut driver, 6, None);
    assert_eq!(writes(&mut driver), Some(1));
}

#[test]
fn a_lost_race_is_retried_at_once_but_not_for_ever() {
    let mut driver = with_a_batch_in_flight();
    let conflict = Status::conflict(GroupName { group: "", name: "pods" }, "a", "raced");
    let retries = (0..10).take_while(|_| {
        answer(&mut driver, 5, [Outcome::Failed(conflict.clone().into())]);
        writes(&mut driver).is_some()
    });
    assert_eq!(retries.count(), 3);
}

#[test]
fn a_forbidden_write_backs_off_until_admission_changes_in_its_namespace() {
    let mut driver = with_a_batch_in_flight();
    let forbidden = Status::forbidden(GroupName { group: "", name: "pods" }, "a", "exceeded quota");
    answer(&mut driver, 5, [Outcome::Failed(forbidden.into())]);
    assert!(matches!(driver.step(now()), Step::Wait(Some(time)) if time > now()));
    hear(&mut driver, 6, Some((QUOTAS, "elsewhere")));
    assert_eq!(writes(&mut driver), None);
    hear(&mut driver, 7, Some((QUOTAS, "shop")));
    assert_eq!(writes(&mut driver), Some(1));
}

#[test]
fn a_resource_that_a_refusal_depends_on_is_followed_and_ends_the_back_off() {
    const PARAMETERS: u32 = 2;
    let mut driver = with_a_batch_in_flight();
    let denied = Status::forbidden(GroupName { group: "", name: "pods" }, "a", "denied").depending_on(["configmaps"]);
    answer(&mut driver, 5, [Outcome::Failed(denied.into())]);
    assert!(matches!(driver.step(now()), Step::Refollow));
    assert_eq!(driver.follow("test").sources[PARAMETERS as usize].resource, "configmaps");
    // The new snapshot has the same ReplicaSet, and no ConfigMap yet.
    hear(&mut driver, 5, Some((SETS, "shop")));
    assert_eq!(writes(&mut driver), None);
    hear(&mut driver, 6, Some((PARAMETERS, "elsewhere")));
    assert_eq!(writes(&mut driver), Some(1));
}
