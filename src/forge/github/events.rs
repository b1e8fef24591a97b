//! What happened to an issue, and who did it.

use super::{RepoApi, Result};
use crate::domain::{self, EventKind, Number, Timestamp};
use crate::forge::wire::{Label, User, login, sorted_unique};
use serde::{Deserialize, Serialize};

#[derive(Serialize, Deserialize)]
struct Event {
    id: Option<u64>,
    event: Option<String>,
    actor: Option<User>,
    label: Option<Label>,
    created_at: Option<Timestamp>,
}

impl Event {
    fn into_fact(self, on: Number) -> Option<domain::Event> {
        let kind = match (self.event.as_deref(), self.label.and_then(Label::name)) {
            (Some("labeled"), Some(name)) => EventKind::Labeled(name),
            (Some("unlabeled"), Some(name)) => EventKind::Unlabeled(name),
            (Some("closed"), _) => EventKind::Closed,
            (Some("reopened"), _) => EventKind::Reopened,
            _ => EventKind::Other,
        };
        let at = self.created_at.unwrap_or_default();
        Some(domain::Event { id: self.id?, on, actor: login(self.actor), at, kind })
    }
}

impl RepoApi {
    /// Oldest first.
    pub async fn events(&self, number: Number) -> Result<Vec<domain::Event>> {
        let found = self.list::<Vec<Event>>(&format!("/issues/{number}/events")).await?;
        let events = found.into_iter().filter_map(|event| event.into_fact(number));
        Ok(sorted_unique(events, |event| (event.at, event.id)))
    }
}
