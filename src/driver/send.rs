//! Sending one write. Its receipt is on disk first, so no crash can hide that it may have landed.

use super::{Cause, Driver, Host, Refresh, Result};
use crate::domain::{Receipt, TroubleKind, WriteOutcome};
use crate::forge::{self, Applied, Write};
use crate::workflow::{Details, Effect};
use std::time::Duration;

/// An observation that is older than this is made anew before a write.
const STALE_AFTER: Duration = Duration::from_secs(20);
/// A write may leave this long after its receipt, so that is the time that a crash leaves on it.
const WAIT_IN_LINE: Duration = Duration::from_secs(10);

impl Driver {
    /// Whether the caller has to wait for the forge's turn to write before [`Self::send`].
    pub fn needs_turn(&self, effect: &Effect) -> bool {
        self.cleared != Some(effect.key.to_string())
    }

    /// Sends the write if the observation is fresh enough for it, and tells whether it was.
    pub async fn send(&mut self, host: &mut impl Host, effect: &Effect) -> Result<bool> {
        let (key, write) = (effect.key.to_string(), &effect.write);
        let needed = match write {
            _ if self.cleared.take().as_ref() == Some(&key) => Refresh::Nothing,
            _ if write.is_hard_to_undo() || self.age(host) > STALE_AFTER => Refresh::Full,
            _ if write.vouches_for_head() => Refresh::Quick,
            _ => Refresh::Nothing,
        };
        let may_miss_a_merge = matches!(write, Write::Merge { .. })
            && self.last_read.merge_turns_ended != host.merge_turns_ended();
        if may_miss_a_merge || needed > self.fresh {
            self.refresh(if may_miss_a_merge { Refresh::Full } else { needed });
            self.cleared = Some(key);
            return Ok(false);
        }
        let applied = self.send_with_receipt(host, &key, write).await?;
        match &applied {
            Applied::Refused(why) => tracing::warn!(key, "could not {write}: {why}"),
            _ => tracing::info!(key, "{write}"),
        }
        self.note_receipt(host, &key, applied.outcome(), Duration::ZERO)?;
        if !self.observed.as_mut().is_some_and(|observed| observed.absorb(write, &applied)) {
            self.refresh(Refresh::Full);
        }
        if matches!(applied, Applied::Pull(_)) {
            self.last_read.tried = Details::None;
        }
        Ok(true)
    }

    async fn send_with_receipt(
        &mut self,
        host: &mut impl Host,
        key: &str,
        write: &Write,
    ) -> Result<Applied> {
        let earlier = self.observed.as_ref().and_then(|seen| seen.journal.get(key)).cloned();
        self.note_receipt(host, key, WriteOutcome::Unknown, WAIT_IN_LINE)?;
        let error = match host.apply(write).await {
            Ok(applied) => return Ok(applied),
            Err(error) => error,
        };
        match &error.cause {
            Cause::Forge(forge::Error::Unauthorized | forge::Error::RateLimited { .. }) => {
                // This try did nothing, which says nothing of an earlier one.
                host.save_receipt(key, earlier.as_ref())?;
                return Err(error);
            }
            Cause::Forge(forge::Error::Unavailable(_)) => {}
            Cause::Trouble(it) if it.kind == TroubleKind::Outage || it.retry_at.is_some() => {}
            Cause::Forge(forge::Error::Rejected { message, .. }) => {
                return Ok(Applied::Refused(message.clone()));
            }
            _ => return Ok(Applied::Refused(error.to_string())),
        }
        // The time in which it may still land runs from here, as it may have waited in line.
        self.note_receipt(host, key, WriteOutcome::Unknown, Duration::ZERO)?;
        Err(error.context(format!("cannot {write}")))
    }

    fn note_receipt(
        &mut self,
        host: &mut impl Host,
        key: &str,
        outcome: WriteOutcome,
        ahead: Duration,
    ) -> Result<()> {
        let receipt = Receipt { at: host.forge().now() + ahead, outcome };
        host.save_receipt(key, Some(&receipt))?;
        if let Some(observed) = &mut self.observed {
            observed.journal.insert(key.into(), receipt);
        }
        Ok(())
    }
}
