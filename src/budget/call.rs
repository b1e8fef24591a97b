//! One model call, from its reservation to its row in the store.

use super::Ledger;
use super::meter::Claim;
use crate::domain::{Charge, Reservation};
use std::sync::Arc;

/// What a call has cost so far, and its row in the store once it has one.
#[derive(Clone)]
pub(super) struct CallCost {
    pub claim: Arc<Claim>,
    pub row: Option<i64>,
    pub charge: Charge,
}

pub(super) struct ReservedCall {
    ledger: Arc<Ledger>,
    cost: CallCost,
}

impl ReservedCall {
    pub fn new(ledger: Arc<Ledger>, claim: Arc<Claim>) -> Self {
        Self { ledger, cost: CallCost { claim, row: None, charge: Charge::default() } }
    }
}

impl Reservation for ReservedCall {
    fn update(&mut self, so_far: Charge) {
        self.cost.charge = so_far;
        // The first figure holds the input, which is owed even if the process is killed now.
        if self.cost.row.is_none() {
            self.ledger.count(&mut self.cost).ok();
        }
    }

    fn settle(mut self: Box<Self>, actual: Charge) {
        self.cost.charge = actual;
    }
}

impl Drop for ReservedCall {
    fn drop(&mut self) {
        self.ledger.release(&self.cost);
    }
}
