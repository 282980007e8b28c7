//! Which batches a caller makes itself. No writer thread runs here, so whatever is left to it stays in `orders`.

use muster_apiserver::{Published, Writer, registry::DEFINITIONS};
use muster_proto::{BatchRequest, CreateRequest, Write, write::Request};
use muster_testkit::objects::config_map;
use serde_json::{Value, json};
use tokio::sync::oneshot;
use tokio_util::sync::CancellationToken;

use super::*;
use crate::{
    Config, runtime_builder,
    server::{committer::Handover, shared::Shared},
};

struct Rig {
    jobs: Jobs,
    orders: Receiver<Order>,
    commits: Receiver<Handover>,
}

impl Rig {
    fn new() -> Self {
        let config = Config::default();
        let mut writer = Writer::new(&config.settings(), 0, fastrand::Rng::with_seed(0));
        writer.tick(Time::wall_clock());
        writer.take_commit();
        let shared = Shared::new(Published::new(&writer, &config.limits), &config, CancellationToken::new());
        let ((handovers, commits), (sender, orders)) = (mpsc::channel(), mpsc::channel());
        let seat = Seat::new(Desk::new(writer, shared.into(), handovers));
        Self { jobs: Jobs { orders: sender, seat }, orders, commits }
    }

    /// Submits from a thread that can write, and gives the number of changes that it made there.
    fn submit(&self, job: Job) -> usize {
        let (runtime, jobs) = (runtime_builder().worker_threads(1).build().unwrap(), self.jobs.clone());
        runtime.block_on(runtime.spawn(async move { jobs.submit(job) })).unwrap();
        self.commits.try_iter().map(|handover| handover.commit.changes.len()).sum()
    }

    fn left_to_the_thread(&self) -> usize {
        self.orders.try_iter().filter(|order| matches!(order, Order::Job(_))).count()
    }
}

fn creating(resource: &str, objects: impl IntoIterator<Item = Value>) -> Job {
    let write = |object: Value| {
        let create = CreateRequest { resource: resource.into(), json: object.to_string().into(), ..Default::default() };
        Write { request: Some(Request::Create(create)), after_previous: false }
    };
    let writes = objects.into_iter().map(write).collect();
    Job::new(BatchRequest { writes, ..BatchRequest::default() }, oneshot::channel().0)
}

fn notes(count: usize) -> Job {
    creating("configmaps", (0..count).map(|number| config_map(&format!("note-{number}"))))
}

#[test]
fn a_caller_makes_a_brief_batch_and_leaves_the_thread_asleep() {
    let rig = Rig::new();
    assert_eq!(rig.submit(notes(BRIEF_WRITES)), BRIEF_WRITES);
    assert!(rig.orders.try_recv().is_err());
}

#[test]
fn what_may_take_long_is_left_to_the_thread() {
    let large = json!({"metadata": {"name": "large"}, "data": {"text": "x".repeat(BRIEF_BYTES)}});
    let other = |resource| creating(resource, [config_map("other")]);
    for job in
        [notes(BRIEF_WRITES + 1), creating("configmaps", [large]), other(DEFINITIONS), other("widgets.example.com")]
    {
        let rig = Rig::new();
        assert_eq!((rig.submit(job), rig.left_to_the_thread()), (0, 1));
    }
}

#[test]
fn a_thread_with_an_ordinary_stack_makes_no_write() {
    let rig = Rig::new();
    rig.jobs.submit(notes(1));
    assert_eq!((rig.commits.try_iter().count(), rig.left_to_the_thread()), (0, 1));
}

#[test]
fn a_caller_overtakes_no_batch_on_its_way_or_on_the_desk() {
    let rig = Rig::new();
    rig.submit(notes(BRIEF_WRITES + 1));
    assert_eq!((rig.submit(notes(1)), rig.left_to_the_thread()), (0, 2));

    let rig = Rig::new();
    rig.jobs.seat.desk.lock().unwrap().as_mut().unwrap().accept(notes(1));
    assert_eq!((rig.submit(notes(1)), rig.left_to_the_thread()), (0, 1));
}

#[test]
fn the_thread_hears_of_an_expiry_that_a_caller_has_set() {
    let rig = Rig::new();
    let event = json!({"metadata": {"name": "first"}, "involvedObject": {"namespace": "default"}});
    assert_eq!(rig.submit(creating("events", [event])), 1);
    assert!(matches!(rig.orders.try_recv(), Ok(Order::Look)));
}
