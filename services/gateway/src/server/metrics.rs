//! The gateway's Prometheus metrics.

use std::{sync::LazyLock, time::Duration};

use http::{Method, StatusCode};
use muster_metrics::{HistogramVec, IntCounterVec, TEXT_FORMAT, counters, timings};
use muster_model::Status;

use crate::reply::{self, Outcome};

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

/// The metrics of the gateway's whole process, which in `muster up` has the store and the controllers too.
pub fn serve() -> Outcome {
    let text = muster_metrics::render().map_err(Status::internal)?;
    Ok(reply::new(StatusCode::OK, TEXT_FORMAT, reply::whole(text)))
}
