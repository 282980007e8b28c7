//! The gateway's Prometheus metrics.

use std::{sync::LazyLock, time::Duration};

use http::{Method, StatusCode};
use muster_metrics::{HistogramVec, IntCounterVec, counters, timings};

/// A client can make up methods, and each would be a new series.
const METHODS: [&str; 6] = ["GET", "POST", "PUT", "PATCH", "DELETE", "HEAD"];

static REQUESTS: LazyLock<IntCounterVec> =
    LazyLock::new(|| counters("muster_gateway_requests_total", "Requests that were answered.", &["method", "code"]));
static SECONDS: LazyLock<HistogramVec> =
    LazyLock::new(|| timings("muster_gateway_request_seconds", "Time until a reply's headers.", &["method"]));

/// Makes the metrics appear before the first request.
pub fn declare() {
    REQUESTS.with_label_values(&["GET", "200"]);
    SECONDS.with_label_values(&["GET"]);
}

pub fn record(method: &Method, code: StatusCode, took: Duration) {
    let method = METHODS.into_iter().find(|known| method == known).unwrap_or("other");
    REQUESTS.with_label_values(&[method, code.as_str()]).inc();
    SECONDS.with_label_values(&[method]).observe(took.as_secs_f64());
}
