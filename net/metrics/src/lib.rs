//! The Prometheus metrics of a process. Each service declares its own as statics, so a bad or repeated name
//! panics in every test.

pub use prometheus::{Histogram, HistogramVec, IntCounterVec, IntGauge, IntGaugeVec, TEXT_FORMAT};
use prometheus::{HistogramOpts, Opts, TextEncoder, core::Collector};

const SECONDS: [f64; 12] = [0.0001, 0.0005, 0.001, 0.0025, 0.005, 0.01, 0.025, 0.1, 0.25, 1.0, 2.5, 10.0];

pub fn counters(name: &str, help: &str, labels: &[&str]) -> IntCounterVec {
    register(IntCounterVec::new(Opts::new(name, help), labels))
}

pub fn gauge(name: &str, help: &str) -> IntGauge {
    register(IntGauge::new(name, help))
}

pub fn gauges(name: &str, help: &str, labels: &[&str]) -> IntGaugeVec {
    register(IntGaugeVec::new(Opts::new(name, help), labels))
}

pub fn timing(name: &str, help: &str) -> Histogram {
    register(Histogram::with_opts(HistogramOpts::new(name, help).buckets(SECONDS.into())))
}

pub fn timings(name: &str, help: &str, labels: &[&str]) -> HistogramVec {
    register(HistogramVec::new(HistogramOpts::new(name, help).buckets(SECONDS.into()), labels))
}

fn register<M: Collector + Clone + 'static>(metric: prometheus::Result<M>) -> M {
    let metric = metric.expect("a metric has a valid name");
    prometheus::register(Box::new(metric.clone())).expect("a metric is declared once");
    metric
}

/// Every metric, in [`TEXT_FORMAT`].
pub fn render() -> prometheus::Result<String> {
    TextEncoder::new().encode_to_string(&prometheus::gather())
}
