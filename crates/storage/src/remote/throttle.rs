//! How hard to press a remote store: how many requests at once, and how long to retry.

use std::sync::{Mutex, MutexGuard, PoisonError};
use std::time::{Duration, Instant};

use tokio::sync::Semaphore;

use crate::error::Error;

const FIRST_LIMIT: usize = 64;
const LOWEST_LIMIT: usize = 4;
/// A store that takes longer than this is not keeping up, even if it does not say so.
const SLOW_REPLY: Duration = Duration::from_secs(2);
/// Once throttled, the limit rises by one for this many good replies instead of for each.
const REPLIES_PER_CAREFUL_STEP: usize = 8;
const FIRST_PAUSE: Duration = Duration::from_millis(50);
const LONGEST_PAUSE: Duration = Duration::from_secs(5);
/// For failures that most likely come from a wrong setting or a wrong kind of server.
const FEW_ATTEMPTS: u32 = 3;

/// After this many requests in a row have run out of patience, the store counts as down.
const GIVE_UPS_UNTIL_DOWN: usize = 64;

/// One failed attempt.
pub(crate) struct Failure {
    pub(crate) error: Error,
    pub(crate) retry: Retry,
}

impl Failure {
    pub(crate) fn lasting(error: Error) -> Self {
        Self { error, retry: Retry::Never }
    }
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum Retry {
    Never,
    /// The reply made no sense.
    Briefly,
    /// No connection. Before the first reply, that points to a wrong address.
    IfEverReached,
    /// The store had a fault.
    Patiently,
    /// The store asked for fewer requests, or is failing over.
    Throttled,
}

pub(crate) struct Throttle {
    slots: Semaphore,
    cap: usize,
    retry_for: Duration,
    state: Mutex<State>,
}

struct State {
    limit: usize,
    /// Slots in use that are not to be given back, since the limit has fallen.
    debt: usize,
    good_replies: usize,
    last_cut: Option<Instant>,
    /// Since when every attempt has failed.
    failing_since: Option<Instant>,
    /// The errors of the requests that have given up since then.
    give_ups: Vec<Error>,
}

impl Throttle {
    pub(crate) fn new(cap: usize, retry_for: Duration) -> Self {
        let limit = cap.min(FIRST_LIMIT);
        let state = State {
            limit,
            debt: 0,
            good_replies: 0,
            last_cut: None,
            failing_since: None,
            give_ups: Vec::new(),
        };
        Self { slots: Semaphore::new(limit), cap, retry_for, state: Mutex::new(state) }
    }

    /// How many requests may be under way now.
    pub(crate) fn limit(&self) -> usize {
        self.state().limit
    }

    /// Runs `attempt` in a free slot, and again after each failure that is worth it.
    pub(crate) async fn run<T, F>(&self, attempt: impl Fn() -> F) -> Result<T, Error>
    where
        F: Future<Output = Result<T, Failure>>,
    {
        // Time in the queue is left out: a long queue must not use up a request's patience.
        let mut spent = Duration::ZERO;
        let mut attempts = 0;
        loop {
            let slot = self.slots.acquire().await.expect("the semaphore is never closed");
            if let Some(error) = self.state().give_ups.get(GIVE_UPS_UNTIL_DOWN - 1) {
                return Err(error.clone());
            }
            let began = Instant::now();
            let outcome = attempt().await;
            if self.record(began, outcome.as_ref().err().map(|failure| failure.retry)) {
                slot.forget();
            } else {
                drop(slot);
            }
            let Failure { error, retry } = match outcome {
                Ok(value) => return Ok(value),
                Err(failure) => failure,
            };
            attempts += 1;
            spent += began.elapsed();
            if !self.is_worth_retrying(retry, attempts, spent) {
                if !matches!(retry, Retry::Never | Retry::Briefly) {
                    self.state().give_ups.push(error.clone());
                }
                return Err(error);
            }
            let longest = LONGEST_PAUSE.min(FIRST_PAUSE * (1 << attempts.min(16)));
            let pause = longest.mul_f64(0.25 + 0.75 * fastrand::f64());
            tokio::time::sleep(pause).await;
            spent += pause;
        }
    }

    fn is_worth_retrying(&self, retry: Retry, attempts: u32, spent: Duration) -> bool {
        let state = self.state();
        // While the whole store is down, thousands of queued requests share one wait.
        let waited = spent.max(state.failing_since.map_or(Duration::ZERO, |since| since.elapsed()));
        match retry {
            Retry::Never => false,
            Retry::Briefly => attempts < FEW_ATTEMPTS,
            Retry::IfEverReached if state.good_replies == 0 => attempts < FEW_ATTEMPTS,
            // One stall can outlast the whole wait, and still deserves a second attempt.
            Retry::IfEverReached | Retry::Patiently => attempts < 2 || waited < self.retry_for / 4,
            Retry::Throttled => waited < self.retry_for,
        }
    }

    /// Moves the limit after an attempt, and returns whether its slot is to be given up.
    fn record(&self, began: Instant, failed: Option<Retry>) -> bool {
        let mut state = self.state();
        match failed {
            None => {
                state.failing_since = None;
                state.give_ups.clear();
                state.good_replies += 1;
                let due = state.last_cut.is_none()
                    || state.good_replies.is_multiple_of(REPLIES_PER_CAREFUL_STEP);
                if due && state.limit < self.cap && began.elapsed() < SLOW_REPLY {
                    state.limit += 1;
                    self.slots.add_permits(1);
                }
            }
            Some(Retry::Never | Retry::Briefly) => {}
            Some(retry) => {
                state.failing_since.get_or_insert_with(Instant::now);
                // Requests sent before the last cut say nothing about the new limit.
                if retry == Retry::Throttled && state.last_cut.is_none_or(|cut| cut < began) {
                    let lower = (state.limit / 2).max(LOWEST_LIMIT.min(self.cap));
                    state.debt += state.limit - lower;
                    state.limit = lower;
                    state.last_cut = Some(Instant::now());
                }
            }
        }
        if state.debt > 0 {
            state.debt -= self.slots.forget_permits(state.debt);
        }
        let give_up_slot = state.debt > 0;
        state.debt -= usize::from(give_up_slot);
        give_up_slot
    }

    fn state(&self) -> MutexGuard<'_, State> {
        self.state.lock().unwrap_or_else(PoisonError::into_inner)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn throttle(cap: usize) -> Throttle {
        Throttle::new(cap, Duration::from_secs(120))
    }

    #[test]
    fn good_replies_raise_the_limit_up_to_the_cap() {
        let throttle = throttle(100);
        for _ in 0..500 {
            throttle.record(Instant::now(), None);
        }
        assert_eq!((throttle.limit(), throttle.slots.available_permits()), (100, 100));
    }

    #[tokio::test(start_paused = true)]
    async fn a_store_that_is_down_is_not_asked_for_each_of_many_files() {
        let throttle = Throttle::new(4, Duration::ZERO);
        let attempts = std::cell::Cell::new(0);
        let attempt = || async {
            attempts.set(attempts.get() + 1);
            Err::<(), _>(Failure { error: Error::other("down"), retry: Retry::Patiently })
        };
        for _ in 0..1000 {
            assert_eq!(throttle.run(attempt).await.unwrap_err().to_string(), "down");
        }
        assert_eq!(attempts.get(), 2 * GIVE_UPS_UNTIL_DOWN);
    }

    #[test]
    fn slow_replies_do_not_raise_it() {
        let throttle = throttle(100);
        throttle.record(Instant::now() - SLOW_REPLY, None);
        assert_eq!(throttle.limit(), FIRST_LIMIT);
    }

    #[test]
    fn one_burst_of_throttling_halves_it_once_and_it_recovers() {
        let throttle = throttle(100);
        let began = Instant::now();
        for _ in 0..20 {
            throttle.record(began, Some(Retry::Throttled));
        }
        assert_eq!((throttle.limit(), throttle.slots.available_permits()), (32, 32));
        for _ in 0..10 * REPLIES_PER_CAREFUL_STEP {
            throttle.record(Instant::now(), None);
        }
        assert_eq!(throttle.limit(), 42);
    }
}
