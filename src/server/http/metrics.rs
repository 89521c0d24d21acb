//! Counts calls and refusals for Prometheus.

use std::{
    collections::HashSet,
    net::IpAddr,
    sync::{Arc, Mutex, PoisonError},
    time::Duration,
};

use prometheus_client::{
    metrics::{counter::Counter, family::Family, gauge::Gauge, histogram::Histogram},
    registry::Registry,
};

use crate::{CallContext, FinishedCall, Observer, server::audit::operation_name};

pub const MEDIA_TYPE: &str = "application/openmetrics-text; version=1.0.0; charset=utf-8";
/// This many operations get series of their own; an API may have tens of thousands.
const MAX_OPERATIONS: usize = 200;
/// The label of the rest. No tool can have this name.
const OTHER: &str = "(other)";
const BUCKETS: [f64; 11] = [0.005, 0.01, 0.025, 0.05, 0.1, 0.25, 0.5, 1.0, 2.5, 10.0, 30.0];

type Labels<const N: usize> = [(&'static str, &'static str); N];

pub struct Metrics {
    registry: Registry,
    labelled: Mutex<HashSet<&'static str>>,
    calls: Family<Labels<2>, Counter>,
    durations: Family<Labels<1>, Histogram, fn() -> Histogram>,
    refusals: Family<Labels<1>, Counter>,
    in_flight: Gauge,
}

impl Metrics {
    pub fn new() -> Self {
        let mut metrics = Self {
            registry: Registry::with_prefix("mcp"),
            labelled: Mutex::default(),
            calls: Family::default(),
            durations: Family::new_with_constructor(|| Histogram::new(BUCKETS)),
            refusals: Family::default(),
            in_flight: Gauge::default(),
        };
        let Self { registry, calls, durations, refusals, in_flight, .. } = &mut metrics;
        registry.register("calls", "Tool calls and resource reads", calls.clone());
        registry.register("call_duration_seconds", "How long calls took", durations.clone());
        registry.register("calls_in_flight", "Calls that are running", in_flight.clone());
        registry.register("refused_requests", "HTTP requests turned away", refusals.clone());
        metrics
    }

    /// `operation` must be a name of ours, never one that a caller made up.
    fn count_call(&self, operation: &str, outcome: &'static str, duration: Duration) {
        let operation = ("operation", self.label(operation));
        self.calls.get_or_create(&[operation, ("outcome", outcome)]).inc();
        self.durations.get_or_create(&[operation]).observe(duration.as_secs_f64());
    }

    /// Counts and logs a refused request.
    pub fn refused(&self, peer: Option<IpAddr>, status: u16, reason: &'static str, why: &str) {
        self.refusals.get_or_create(&[("reason", reason)]).inc();
        let address = peer.map(tracing::field::display);
        tracing::info!(address, status, reason, "refused a request: {why}");
    }

    pub fn page(&self) -> String {
        let mut page = String::new();
        // Writing to a string cannot fail.
        let _ = prometheus_client::encoding::text::encode(&mut page, &self.registry);
        page
    }

    /// A series lasts as long as the process, so its label may too.
    fn label(&self, operation: &str) -> &'static str {
        let mut labelled = self.labelled.lock().unwrap_or_else(PoisonError::into_inner);
        match labelled.get(operation) {
            Some(label) => label,
            None if labelled.len() >= MAX_OPERATIONS => OTHER,
            None => {
                let label = &*operation.to_owned().leak();
                labelled.insert(label);
                label
            }
        }
    }
}

impl Observer for Arc<Metrics> {
    fn started(&self, _: &CallContext) {
        self.in_flight.inc();
    }

    fn finished(&self, call: &FinishedCall<'_>) {
        self.in_flight.dec();
        self.count_call(operation_name(call), call.outcome.as_str(), call.duration);
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn operations_past_the_limit_share_one_label() {
        let metrics = Metrics::new();
        for number in 0..MAX_OPERATIONS + 50 {
            metrics.count_call(&format!("op{number}"), "ok", Duration::ZERO);
        }
        metrics.count_call("op0", "ok", Duration::ZERO);

        let page = metrics.page();
        assert_eq!(page.matches("mcp_calls_total{").count(), MAX_OPERATIONS + 1);
        assert!(page.contains(r#"mcp_calls_total{operation="(other)",outcome="ok"} 50"#));
        assert!(page.contains(r#"mcp_calls_total{operation="op0",outcome="ok"} 2"#));
    }
}
