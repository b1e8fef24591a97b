//! What a forge's answers tell about its clock and its rate limits.

use super::transport::Response;
use crate::domain::{Quota, Timestamp};
use crate::forge::{Error, Result};
use jiff::SignedDuration;
use jiff::fmt::rfc2822::DateTimeParser;
use std::time::Instant;

/// A `Date` header is cut to the second and spends time on the way, so less than this is noise.
const CLOCK_TOLERANCE: SignedDuration = SignedDuration::from_secs(2);
const FIRST_BACKOFF_SECONDS: i64 = 60;
/// No limit of GitHub's lasts over an hour, whatever a header says.
const LONGEST_BACKOFF_SECONDS: i64 = 3660;

#[derive(Default)]
pub struct Limits {
    skew: SignedDuration,
    quota: Option<Quota>,
    backoff: Option<Backoff>,
    /// Limits in a row that did not say how long to wait.
    repeats: u32,
}

/// Ends by whichever clock gets there first: one can be set back, and the other stops in sleep.
struct Backoff {
    until: Timestamp,
    deadline: Instant,
}

impl Limits {
    pub fn now(&self) -> Timestamp {
        let local = Timestamp::now();
        local.checked_add(self.skew).unwrap_or(local)
    }

    pub fn quota(&self) -> Option<Quota> {
        self.quota
    }

    /// Limits belong to an account, and the clock does not.
    pub fn forget_account(&mut self) {
        *self = Self { skew: self.skew, ..Self::default() };
    }

    pub fn admit(&self) -> Result<()> {
        match &self.backoff {
            Some(backoff) if self.now() < backoff.until && Instant::now() < backoff.deadline => {
                Err(Error::RateLimited { until: backoff.until })
            }
            _ => Ok(()),
        }
    }

    /// Learns from an answer, and fails if the answer is a rate limit.
    pub fn observe(&mut self, response: &Response) -> Result<()> {
        self.set_clock(response);
        let number = |name| response.header(name)?.trim().parse::<u32>().ok();
        let remaining = number("x-ratelimit-remaining");
        let reset =
            number("x-ratelimit-reset").and_then(|at| Timestamp::from_second(at.into()).ok());
        if let (Some(remaining), Some(limit), Some(resets_at)) =
            (remaining, number("x-ratelimit-limit"), reset)
            && response.header("x-ratelimit-resource") != Some("graphql")
        {
            self.quota =
                Some(Quota { remaining: remaining.into(), limit: limit.into(), resets_at });
        }

        let retry_after = number("retry-after");
        let limited = match response.status.as_u16() {
            429 => true,
            403 => retry_after.is_some() || remaining == Some(0) || names_a_limit(response),
            _ => false,
        };
        if !limited {
            // Reads go on working under a limit on writes, so only time shows that it is over.
            let is_long_past = |backoff: &Backoff| {
                self.now().duration_since(backoff.until).as_secs() > FIRST_BACKOFF_SECONDS
            };
            if self.backoff.as_ref().is_some_and(is_long_past) {
                self.repeats = 0;
            }
            return Ok(());
        }
        // Requests that were in flight together meet the same limit.
        self.admit()?;
        let seconds = match (retry_after, reset) {
            (Some(seconds), _) => seconds.into(),
            (None, Some(reset)) if remaining == Some(0) => {
                reset.as_second() - self.now().as_second()
            }
            _ => {
                self.repeats += 1;
                FIRST_BACKOFF_SECONDS << (self.repeats - 1).min(6)
            }
        };
        let wait = SignedDuration::from_secs(seconds.clamp(1, LONGEST_BACKOFF_SECONDS));
        let until = self.now().checked_add(wait).unwrap_or(Timestamp::MAX);
        self.backoff = Some(Backoff { until, deadline: Instant::now() + wait.unsigned_abs() });
        Err(Error::RateLimited { until })
    }

    fn set_clock(&mut self, response: &Response) {
        let parse = |date| DateTimeParser::new().parse_timestamp(date).ok();
        let Some(server) = response.header("date").and_then(parse) else { return };
        let skew = server.duration_since(Timestamp::now());
        if skew.abs() <= CLOCK_TOLERANCE {
            self.skew = SignedDuration::ZERO;
        } else if (skew - self.skew).abs() > CLOCK_TOLERANCE {
            self.skew = skew;
        }
    }
}

fn names_a_limit(response: &Response) -> bool {
    let message = response.message().to_lowercase();
    message.contains("rate limit") || message.contains("abuse detection")
}
