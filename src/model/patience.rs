//! The retries of one call.

use super::fault::Kind;
use super::{Endpoint, Fault};
use crate::domain::{Timestamp, Trouble};
use http::HeaderMap;
use std::time::Duration;

const RETRIES: u32 = 3;
const FIRST_PAUSE: Duration = Duration::from_millis(400);
/// A longer wait is spent outside the run, which frees its slot.
const LONGEST_PAUSE: Duration = Duration::from_secs(30);

#[derive(Default)]
pub struct Patience {
    retries: u32,
}

impl Patience {
    /// Twice as long with each retry, and a little apart from other runs'.
    pub fn pause(earlier_retries: u32) -> Duration {
        FIRST_PAUSE.mul_f64(f64::from(1 << earlier_retries.min(6)) * (1.0 + fastrand::f64() / 4.0))
    }

    /// Waits until the call is worth repeating, or says why it is not.
    pub async fn bear(&mut self, fault: Fault, endpoint: &Endpoint) -> Result<(), Trouble> {
        let asked = fault.retry_after.unwrap_or_default();
        if fault.kind != Kind::Away || self.retries == RETRIES || asked > LONGEST_PAUSE {
            return Err(fault.into_trouble(endpoint));
        }
        tokio::time::sleep(asked + Self::pause(self.retries)).await;
        self.retries += 1;
        Ok(())
    }
}

/// The wait that a provider asks for.
pub(super) fn retry_after(headers: &HeaderMap) -> Option<Duration> {
    let header = |name| Some(headers.get(name)?.to_str().ok()?.trim());
    let millis = header("retry-after-ms").and_then(|text| text.parse::<f64>().ok());
    let seconds = millis.map(|millis| millis / 1000.0).or_else(|| {
        let text = header("retry-after")?;
        let until_date = || {
            let date = jiff::fmt::rfc2822::parse(text).ok()?;
            Some(date.timestamp().duration_since(Timestamp::now()).as_secs_f64())
        };
        text.parse().ok().or_else(until_date)
    })?;
    Duration::try_from_secs_f64(seconds.clamp(0.0, 86_400.0)).ok()
}
