//! What the runs of one process have set aside, and what they still have to store.

use super::call::CallCost;
use super::meter::Claim;
use crate::config::Budget;
use crate::domain::{Timestamp, Trouble, TroubleKind};
use crate::store::{ItemId, Store, StoreError};
use parking_lot::{Mutex, MutexGuard};
use std::sync::Arc;
use tokio::sync::Notify;

pub struct Ledger {
    pub(super) store: Store,
    pub(super) limits: Box<dyn Fn() -> Budget + Send + Sync>,
    pub(super) now: Box<dyn Fn() -> Timestamp + Send + Sync>,
    pub(super) released: Notify,
    on_charge: Box<dyn Fn(ItemId) + Send + Sync>,
    claims: Mutex<Vec<Arc<Claim>>>,
    /// Finished calls that the store has not taken yet. No other is made until it has.
    uncounted: Mutex<Vec<CallCost>>,
}

impl Ledger {
    /// `limits` is asked at each call, so that an edited configuration counts at once.
    pub fn new(
        store: Store,
        limits: impl Fn() -> Budget + Send + Sync + 'static,
        now: impl Fn() -> Timestamp + Send + Sync + 'static,
        on_charge: impl Fn(ItemId) + Send + Sync + 'static,
    ) -> Self {
        Self {
            store,
            limits: Box::new(limits),
            now: Box::new(now),
            released: Notify::new(),
            on_charge: Box::new(on_charge),
            claims: Mutex::default(),
            uncounted: Mutex::default(),
        }
    }

    pub fn count_finished_calls(&self) -> Result<(), StoreError> {
        let mut uncounted = self.uncounted.lock();
        while let Some(cost) = uncounted.last_mut() {
            self.count(cost)?;
            uncounted.pop();
        }
        Ok(())
    }

    pub(super) fn claims(&self) -> MutexGuard<'_, Vec<Arc<Claim>>> {
        self.claims.lock()
    }

    pub(super) fn count(&self, cost: &mut CallCost) -> Result<(), StoreError> {
        if cost.row.is_some() || cost.charge != Default::default() {
            let Claim { item, run, role, day, .. } = &*cost.claim;
            cost.row =
                Some(self.store.count_call(cost.row, (*item, run, *role), day, cost.charge)?);
            (self.on_charge)(*item);
        }
        Ok(())
    }

    /// Puts what a call cost in the place of what was set aside for it.
    pub(super) fn release(&self, cost: &CallCost) {
        self.uncounted.lock().push(cost.clone());
        if let Err(error) = self.count_finished_calls() {
            tracing::error!(usd = cost.charge.usd, "a model call is not counted yet: {error}");
        }
        self.claims().retain(|claim| !Arc::ptr_eq(claim, &cost.claim));
        self.released.notify_waiters();
    }
}

impl From<StoreError> for Trouble {
    fn from(error: StoreError) -> Self {
        Self::new(TroubleKind::Outage, format!("{error}."), "Check that the disk has room.")
    }
}
