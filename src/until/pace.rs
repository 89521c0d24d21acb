//! Decides when a waiting call reads again.

use std::time::Duration;

use tokio::time::Instant;

const FIRST_PAUSE: Duration = Duration::from_millis(250);
const MAX_PAUSE: Duration = Duration::from_secs(5);
/// How long the last read may run past the time limit.
const GRACE: Duration = Duration::from_secs(3);

pub(crate) struct Pace {
    start: Instant,
    limit: Duration,
    pause: Duration,
}

impl Pace {
    pub fn new(limit: Duration) -> Self {
        Self { start: Instant::now(), limit, pause: FIRST_PAUSE }
    }

    pub fn elapsed(&self) -> Duration {
        self.start.elapsed()
    }

    /// When a running read is abandoned.
    pub fn cutoff(&self) -> Instant {
        self.start + self.limit + GRACE
    }

    /// The pause before the next read, if there is time for one. The last comes at the limit.
    pub fn next(&mut self, retry_after: Option<Duration>) -> Option<Duration> {
        let (left, least) =
            (self.limit.saturating_sub(self.elapsed()), retry_after.unwrap_or_default());
        let pause = self.pause.min(left).max(least);
        self.pause = self.pause.mul_f32(1.5).min(MAX_PAUSE);
        (!left.is_zero() && least <= left).then_some(pause)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[tokio::test(start_paused = true)]
    async fn pauses_grow_to_five_seconds_and_end_at_the_limit() {
        let (mut pace, mut pauses) = (Pace::new(Duration::from_secs(50)), Vec::new());
        while let Some(pause) = pace.next(None) {
            tokio::time::advance(pause).await;
            pauses.push(pause);
        }
        assert_eq!((pauses[0], pauses.iter().max()), (FIRST_PAUSE, Some(&MAX_PAUSE)));
        assert_eq!(pace.elapsed(), Duration::from_secs(50));
    }

    #[tokio::test(start_paused = true)]
    async fn retry_after_lengthens_a_pause_or_ends_the_wait() {
        let (mut pace, seconds) = (Pace::new(Duration::from_secs(50)), Duration::from_secs);
        assert_eq!(pace.next(Some(Duration::ZERO)), Some(FIRST_PAUSE));
        assert_eq!(pace.next(Some(seconds(20))), Some(seconds(20)));
        assert_eq!(pace.next(Some(seconds(51))), None);
    }
}
