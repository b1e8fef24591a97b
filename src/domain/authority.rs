//! Who has allowed what on an item.

use super::{Brief, Sha, Timestamp, Via};
use serde::{Deserialize, Serialize};

#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize)]
pub struct Authority {
    grants: Vec<Grant>,
    /// The words that agents may read, and the hash of the text that they came from.
    brief: Brief,
    text: Option<String>,
    /// The head of an outsider's pull request that reviewers may run.
    head: Option<Sha>,
    /// A writer stands behind the present work.
    may_code: bool,
    /// How many of the grants came before the work was last stopped.
    stopped_after: Option<usize>,
}

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct Grant {
    pub at: Timestamp,
    /// `None` where `outsiders = "triage"` granted it.
    pub by: Option<String>,
    /// `None` where opening or editing the issue was the request.
    pub via: Option<Via>,
    pub scope: Scope,
    /// The text's hash, or the commit.
    pub pin: String,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum Scope {
    Triage,
    TriageAndCode,
    Code,
    Review,
    Push,
    Edit,
    Disclosure,
    Budget,
    /// Set-up may reach the network at the pinned commit.
    Dependencies,
}

impl Authority {
    pub fn grant(&mut self, grant: Grant) {
        match grant.scope {
            Scope::Triage => self.may_code = false,
            Scope::TriageAndCode | Scope::Code => self.may_code = true,
            Scope::Review => self.head = Some(Sha(grant.pin.clone())),
            _ => {}
        }
        self.grants.push(grant);
    }

    /// Lets agents read these words in the place of the earlier ones. Allowed replies stay.
    pub fn allow_text(&mut self, words: Brief, hash: String) {
        (self.brief, self.text) =
            (Brief { replies: std::mem::take(&mut self.brief.replies), ..words }, Some(hash));
    }

    pub fn allow_replies(&mut self, replies: Vec<String>) {
        self.brief.replies.extend(replies);
    }

    pub fn set_may_code(&mut self, may_code: bool) {
        self.may_code = may_code;
    }

    pub fn forget_head(&mut self) {
        self.head = None;
    }

    /// Nothing that was granted so far lets the work go on.
    pub fn stop(&mut self) {
        (self.may_code, self.stopped_after) = (false, Some(self.grants.len()));
    }

    pub fn brief(&self) -> &Brief {
        &self.brief
    }

    /// The hash of the text that agents may read.
    pub fn text(&self) -> Option<&String> {
        self.text.as_ref()
    }

    pub fn may_run(&self, head: &Sha) -> bool {
        self.head.as_ref() == Some(head)
    }

    pub fn may_code(&self) -> bool {
        self.may_code
    }

    pub fn may_push(&self, commit: &Sha) -> bool {
        self.grants.iter().any(|it| it.scope == Scope::Push && it.pin == commit.0)
    }

    pub fn allowed_set_ups(&self) -> Vec<Sha> {
        let allowed = self.grants.iter().filter(|it| it.scope == Scope::Dependencies);
        allowed.map(|it| Sha(it.pin.clone())).collect()
    }

    pub fn grants(&self) -> &[Grant] {
        &self.grants
    }

    /// `None` if the work was never stopped.
    pub fn grants_since_stop(&self) -> Option<&[Grant]> {
        self.grants.get(self.stopped_after?..)
    }
}
