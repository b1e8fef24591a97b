//! An issue that was deleted or transferred. Its open pull request becomes an item of its own.

use super::observe::LastLook;
use super::{Driver, Poke};
use crate::daemon::Change;
use crate::daemon::listing::first_record;
use crate::store::ItemId;
use crate::workflow;

impl Driver {
    pub(super) async fn let_go(&mut self) -> anyhow::Result<()> {
        let number = self.id.number;
        let store = &self.daemon.store;
        let mut orphan = None;
        if let Some(pull) = store.marked_pull(self.id)? {
            for (key, receipt) in
                store.journal(self.id)?.iter().filter(|(key, _)| workflow::is_merge_key(key))
            {
                store.save_receipt(ItemId { number: pull, ..self.id }, key, Some(receipt))?;
            }
            let known = self.observed.as_ref().and_then(|observed| observed.open_pull());
            let first = first_record(store.issue(self.id.repo, pull)?.as_ref(), known);
            orphan = Some((pull, workflow::orphan_record(&self.record, first, self.daemon.now())));
        }
        store.drop_issue(self.id.repo, number, orphan.as_ref())?;
        if let Some((pull, _)) = orphan {
            self.repo.poke(&self.daemon, pull, Poke::Look);
        }
        self.repo.with_index(move |index| Ok(index.remove(number)?)).await?;
        self.last_look = LastLook::default();
        self.observed = None;
        self.daemon.announce(Change::Item(self.id));
        Ok(())
    }
}
