//! The label names that a repository's items were last planned with.

use super::columns::{Json, Queries};
use super::{RepoId, Result, Store};
use crate::domain::{Label, Number, State};
use rusqlite::params;
use std::collections::BTreeMap;

impl Store {
    /// If the names have changed, marks the items that may show an old one, and returns them.
    pub fn note_label_names(
        &self,
        repo: RepoId,
        renamed: &BTreeMap<Label, String>,
    ) -> Result<Vec<Number>> {
        let key = format!("labels {repo}");
        let names: Vec<_> =
            renamed.iter().map(|(label, name)| (label.default_name(), name)).collect();
        let sql = "SELECT coalesce((SELECT value FROM meta WHERE key = ?), '[]') = ?";
        if self.db().value(sql, params![key, Json(&names)])? {
            return Ok(Vec::new());
        }
        self.transact(|db| {
            db.run("REPLACE INTO meta VALUES (?, ?)", params![key, Json(&names)])?;
            db.column(
                "UPDATE items SET dirty = dirty + 1
                 WHERE repo = ?1 AND state != ?2
                   AND number IN (SELECT number FROM journal WHERE repo = ?1 AND key LIKE 'label-%')
                 RETURNING number",
                params![repo, Json(State::Merged)],
            )
        })
    }
}
