//! The controllers' Prometheus metrics. They are taken once a round, never for each object.

use std::{sync::LazyLock, time::Instant};

use muster_controller::{Driver, Step};
use muster_metrics::{Histogram, HistogramVec, IntGauge, IntGaugeVec, gauges, timings};
use muster_model::{Revision, Time};

const BY_CONTROLLER: &[&str] = &["controller"];

static QUEUE_DEPTH: LazyLock<IntGaugeVec> =
    LazyLock::new(|| gauges("muster_controller_queue_depth", "Keys that wait for a later round.", BY_CONTROLLER));
static PLAN: LazyLock<HistogramVec> = LazyLock::new(|| {
    timings("muster_controller_plan_seconds", "Time to take in a round's changes and plan its keys.", BY_CONTROLLER)
});
static WATCH_LAG: LazyLock<HistogramVec> = LazyLock::new(|| {
    let help = "Time from the reply to a batch until the controller's stream has passed it.";
    timings("muster_controller_watch_lag_seconds", help, BY_CONTROLLER)
});

pub(crate) struct Meter {
    queue_depth: IntGauge,
    plan: Histogram,
    watch_lag: Histogram,
    reached: Revision,
    /// The oldest reply that the stream has not passed.
    awaited: Option<(Revision, Instant)>,
}

impl Meter {
    pub fn new(controller: &str) -> Self {
        Self {
            queue_depth: QUEUE_DEPTH.with_label_values(&[controller]),
            plan: PLAN.with_label_values(&[controller]),
            watch_lag: WATCH_LAG.with_label_values(&[controller]),
            reached: 0,
            awaited: None,
        }
    }

    pub fn step(&self, driver: &mut Driver, now: Time) -> Step {
        let began = Instant::now();
        let before = driver.workload();
        let step = driver.step(now);
        let after = driver.workload();
        if after.planned != before.planned {
            self.plan.observe(began.elapsed().as_secs_f64());
        }
        self.queue_depth.set(after.queued.try_into().unwrap_or(i64::MAX));
        step
    }

    pub fn replied(&mut self, revision: Revision) {
        self.awaited.get_or_insert_with(|| (revision, Instant::now()));
        self.streamed(self.reached);
    }

    pub fn streamed(&mut self, revision: Revision) {
        self.reached = revision;
        if let Some((_, since)) = self.awaited.take_if(|(awaited, _)| *awaited <= revision) {
            self.watch_lag.observe(since.elapsed().as_secs_f64());
        }
    }
}

/// A replica that has lost the lead has no queue.
impl Drop for Meter {
    fn drop(&mut self) {
        self.queue_depth.set(0);
    }
}
