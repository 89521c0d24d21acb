//! Repeats a read until its reply meets the condition of `_until`.

use std::{sync::Arc, time::Instant};

use tokio::{
    sync::OwnedSemaphorePermit,
    time::{sleep, timeout_at},
};

use super::{Next, Observer, PreparedCall, observe::Observation};
use crate::{
    CallError, OpenApiError,
    net::retry_after,
    reply::{ApiResponse, Note, body::Body},
    until::{Condition, Pace, TIME_LIMIT},
};

/// A larger reply is not kept between reads, since it would count against the memory of all calls.
const KEPT_BYTES: usize = 256 << 10;

/// Observers hear of each read but the last, for which the call itself stands.
pub(super) async fn repeat_until(
    mut call: PreparedCall,
    condition: Arc<Condition>,
    next: Next<'_>,
    observers: &[Arc<dyn Observer>],
) -> Result<ApiResponse, CallError> {
    let mut pace = Pace::new(call.controls.get(&TIME_LIMIT).copied().unwrap_or_default().0);
    // The pages of each read would make the progress go back.
    call.context.progress = None;
    let (mut reads, mut permit, mut kept) = (0, None, None);
    loop {
        let (start, earlier) = (Instant::now(), kept.take());
        let Some(response) = read_in_time(&call, next, &pace).await else {
            let (earlier, miss) = earlier.ok_or_else(|| unanswered(&pace))?;
            return Ok(unmet(earlier, miss, reads, &pace));
        };
        let response = response?;
        reads += 1;
        let asked = retry_after(&response.headers);
        let is_busy = matches!(response.status, 429 | 503) && asked.is_some();
        if response.status >= 400 && !is_busy {
            return Ok(response);
        }
        let Some(miss) = find_miss(&call, &condition, &response).await else { return Ok(response) };
        let Some(pause) = pace.next(asked) else {
            return Ok(unmet(response, miss, reads, &pace));
        };
        if permit.is_none() {
            permit = Some(start_waiting(&call)?);
        }
        Observation::report_read(observers, &call.context, &call.target, start, response.status);
        let progress = format!("waiting: {miss}");
        call.context.steps.as_ref().inspect(|listener| listener(reads, &progress));
        kept = Some((response.without_decoding(), miss)).filter(|it| it.0.body.len() <= KEPT_BYTES);
        next.reservation.release();
        sleep(pause).await;
    }
}

/// One read, or `None` at the cutoff. Its deadline is no later, so that it does not wait for a retry
/// that would come too late.
async fn read_in_time(
    call: &PreparedCall,
    next: Next<'_>,
    pace: &Pace,
) -> Option<Result<ApiResponse, CallError>> {
    let left = || pace.cutoff().saturating_duration_since(tokio::time::Instant::now());
    let mut call = call.clone();
    call.waited = call.waited.max(call.target.service.settings.timeout.saturating_sub(left()));
    let result = timeout_at(pace.cutoff(), next.run(call)).await.ok();
    result.filter(|result| result.is_ok() || !left().is_zero())
}

fn unanswered(pace: &Pace) -> CallError {
    let seconds = pace.elapsed().as_secs();
    let message = format!(
        "The condition of `_until` is not met after {seconds} s: the last read has not answered. \
         Call again to wait longer; `_wait` takes up to 600 seconds."
    );
    CallError::new(OpenApiError::Timeout(seconds), message)
}

/// Counts the call as waiting, in place of its share of the server's limits on running calls.
fn start_waiting(call: &PreparedCall) -> Result<OwnedSemaphorePermit, CallError> {
    call.target.service.settings.repeating.try_enter(call.body_bytes(), &call.context).ok_or_else(
        || CallError::denied("the condition is not met, and too many calls are waiting; try later"),
    )
}

/// What the response has in place of what the condition wants.
async fn find_miss(
    call: &PreparedCall,
    condition: &Arc<Condition>,
    response: &ApiResponse,
) -> Option<String> {
    if response.status >= 400 {
        return Some("the API is busy".to_owned());
    }
    let (condition, headers) = (condition.clone(), response.headers.clone());
    let data = response.body.clone();
    let test = move || condition.test(Body::read(&headers, data).text.as_deref()).err();
    call.target.workers().run(response.body.len(), test).await
}

fn unmet(mut last: ApiResponse, miss: String, reads: u32, pace: &Pace) -> ApiResponse {
    let (seconds, plural) = (pace.elapsed().as_secs(), if reads == 1 { "" } else { "s" });
    last.notes.push(Note::ConditionNotMet(format!(
        "The condition of `_until` is not met after {seconds} s and {reads} read{plural}: {miss}. \
         Call again to wait longer; `_wait` takes up to 600 seconds."
    )));
    last
}
