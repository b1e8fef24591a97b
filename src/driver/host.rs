//! All that a driver needs of its surroundings.

use super::Result;
use crate::config::Policy;
use crate::domain::{Journal, Number, Pull, Receipt, RepoName, Repository, Sha, Timestamp};
use crate::forge::{Applied, Forge, Write};
use crate::workflow::{Input, Installation, Observed, Ownership, Plan};
use std::sync::Arc;

/// Each serves one item.
#[expect(async_fn_in_trait, reason = "no caller needs a future of an unknown host to be Send")]
pub trait Host {
    fn forge(&self) -> &dyn Forge;
    fn repo(&self) -> &RepoName;
    fn policy(&self) -> Arc<Policy>;
    fn installation(&self, now: Timestamp) -> Result<Installation>;
    /// Recent facts, or new ones if they are `in_doubt`.
    async fn repository(&self, in_doubt: bool) -> Result<Repository>;

    fn journal(&self) -> Result<Journal>;
    /// It is on disk when this returns. `None` takes a receipt back.
    fn save_receipt(&mut self, key: &str, receipt: Option<&Receipt>) -> Result<()>;
    /// The newest listed pull request that bears this item's marker.
    fn marked_pull(&self) -> Result<Option<Number>>;
    /// How many of the item's changes the list has shown that no plan has covered.
    fn listed_changes(&self) -> Result<u64>;
    /// How many turns to merge have ended in the repository.
    fn merge_turns_ended(&self) -> u64;

    /// Is shown each whole observation, before any plan.
    fn on_observed(&mut self, observed: &mut Observed) -> Result<()>;
    /// False if what was observed brings the whole repository to a standstill.
    fn may_act(&mut self, observed: &Observed) -> Result<bool>;
    /// Fills in `observed.local`, calls `plan` with the inputs that wait, and stores the result, with
    /// no other item's plan in between. The plan `covers` that many listed changes.
    fn commit(
        &mut self,
        observed: &mut Observed,
        covers: Option<u64>,
        now: Timestamp,
        plan: impl FnOnce(&Observed, &[Input]) -> Plan,
    ) -> Result<Plan>;

    /// Sends a write, through the forge or through git.
    async fn apply(&mut self, write: &Write) -> Result<Applied>;
    /// False also for a commit that is not at hand.
    async fn is_ancestor(&self, commit: &Sha, of: &Sha) -> Result<bool>;
    /// Which of `people` own each path that the pull request changes, by the rules at `base`.
    async fn ownership(&self, pull: &Pull, base: &Sha, people: &[String])
    -> Result<Vec<Ownership>>;
}
