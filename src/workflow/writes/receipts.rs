//! What fullsend's own writes have left: receipts in the journal, and markers in its posts.

use crate::domain::{Comment, Label, Number, Pull, Receipt, WriteOutcome};
use crate::forge::{Applied, Write};
use crate::guard::Marker;
use crate::workflow::keys::WriteKey;
use crate::workflow::observed::Observed;

impl Observed {
    /// The marker of a post by fullsend's account. Anyone else's counts for nothing.
    pub fn own_marker(&self, comment: &Comment) -> Option<Marker> {
        self.own_marker_if(comment, |_| true)
    }

    pub fn own_marker_if(
        &self,
        comment: &Comment,
        wanted: impl FnOnce(&Marker) -> bool,
    ) -> Option<Marker> {
        let by_account = self.is_account(comment.author.as_deref());
        by_account.then(|| Marker::find_if(&comment.body, wanted)).flatten()
    }

    pub fn is_foreign(&self, marker: &Marker) -> bool {
        marker.installation != self.installation.id
    }

    pub fn own_post(&self, key: &str) -> Option<&Comment> {
        self.comments.iter().find(|comment| {
            self.own_marker_if(comment, |m| m.key == key && !self.is_foreign(m)).is_some()
        })
    }

    /// The newest post of another installation, by this account or by another writer.
    pub fn foreign_post(&self) -> Option<&Comment> {
        let foreign = self.comments.iter().filter(|comment| {
            let author = comment.author.as_deref();
            comment.created_at > self.installation.watch.after
                && (self.is_account(author) || self.is_writer(author))
                && Marker::find_if(&comment.body, |marker| self.is_foreign(marker)).is_some()
        });
        foreign.max_by_key(|comment| comment.id)
    }

    pub fn receipt(&self, key: &WriteKey) -> Option<&Receipt> {
        self.journal.get(&key.to_string())
    }

    pub fn has_landed(&self, key: &WriteKey) -> bool {
        self.receipt(key).is_some_and(|it| matches!(it.outcome, WriteOutcome::Done { .. }))
    }

    pub fn refusal(&self, key: &WriteKey) -> Option<&str> {
        self.receipt(key)?.outcome.refusal()
    }

    /// Whether the write needs no further try.
    pub fn is_answered(&self, key: &WriteKey) -> bool {
        self.receipt(key).is_some_and(|it| it.outcome != WriteOutcome::Unknown)
    }

    /// The writes that have put this label on, oldest first.
    pub fn label_writes(
        &self,
        on: Number,
        label: Label,
    ) -> impl Iterator<Item = (String, &Receipt)> {
        let keys = (1..).map(move |count| WriteKey::AddLabel { on, label, count }.to_string());
        keys.map_while(|key| self.journal.get(&key).map(|receipt| (key, receipt)))
    }

    /// Completes the receipts of posts that landed though their answer was lost, and names them.
    pub fn recover_receipts(&mut self) -> Vec<String> {
        let url_of = |key: &str| {
            let marked = |pull: &&Pull| {
                self.is_account(pull.author.as_deref())
                    && Marker::find_if(&pull.body, |m| m.key == key && !self.is_foreign(m))
                        .is_some()
            };
            let pull_url = self.pull.as_ref().filter(marked).map(|pull| &pull.url);
            self.own_post(key).map(|comment| &comment.url).or(pull_url).cloned()
        };
        let unanswered = self.journal.iter().filter(|(_, it)| it.outcome == WriteOutcome::Unknown);
        let found: Vec<_> =
            unanswered.filter_map(|(key, _)| Some((key.clone(), url_of(key)?))).collect();
        for (key, url) in &found {
            if let Some(receipt) = self.journal.get_mut(key) {
                receipt.outcome = WriteOutcome::Done { url: Some(url.clone()) };
            }
        }
        found.into_iter().map(|(key, _)| key).collect()
    }

    /// Takes in what a write changed, which saves reading it back. Returns false for a write whose
    /// result only a new observation can show.
    pub fn absorb(&mut self, write: &Write, applied: &Applied) -> bool {
        match (write, applied) {
            (Write::Push { .. } | Write::Merge { .. }, _) | (_, Applied::Refused(_)) => {
                return false;
            }
            (_, Applied::Comment(comment)) => {
                match self.comments.iter_mut().find(|known| known.id == comment.id) {
                    Some(known) => known.body.clone_from(&comment.body),
                    None => self.comments.push(comment.clone()),
                }
            }
            (_, Applied::Pull(pull)) => {
                self.pull = Some((**pull).clone());
                self.reviews.clear();
                self.inline_comments.clear();
                (self.checks, self.base) = (None, None);
            }
            (Write::AddLabel { on, name, .. }, _) => self.edit_labels(*on, |labels| {
                if !labels.contains(name) {
                    labels.push(name.clone());
                }
            }),
            (Write::RemoveLabel { on, name }, _) => {
                self.edit_labels(*on, |labels| labels.retain(|label| label != name));
            }
            (Write::CloseDuplicate { number, .. } | Write::ClosePull { number }, _) => {
                self.set_open(*number, false);
            }
            (Write::Reopen { number }, _) => self.set_open(*number, true),
            _ => {}
        }
        true
    }

    fn edit_labels(&mut self, number: Number, edit: impl Fn(&mut Vec<String>)) {
        if self.issue.number == number {
            edit(&mut self.issue.labels);
        }
        if let Some(pull) = self.pull.as_mut().filter(|pull| pull.number == number) {
            edit(&mut pull.labels);
        }
    }

    fn set_open(&mut self, number: Number, open: bool) {
        if self.issue.number == number {
            self.issue.open = open;
        }
        if let Some(pull) = self.pull.as_mut().filter(|pull| pull.number == number) {
            pull.open = open;
        }
    }
}
