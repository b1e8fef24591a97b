//! The planner's view of the world. A fact that could not be read is `None` or absent, not false.

use crate::config::{MergeMode, Policy};
use crate::domain::{
    Checks, Comment, Event, EventKind, InlineComment, Issue, Journal, Landing, Number, Pull,
    PullReview, PullReviewState, Record, Repository, Rights, Sha, Stage, Timestamp, Watch,
};
use crate::guard::Marker;
use std::collections::BTreeMap;

const IGNORE_LABEL: &str = "fullsend-ignore";

#[derive(Debug, Clone, PartialEq)]
pub struct Observed {
    pub at: Timestamp,
    pub repo: Repository,
    pub watch: Watch,
    /// When the present unbroken run of polls began.
    pub looking_since: Timestamp,
    pub account: String,
    pub installation: String,
    pub paused: bool,

    pub issue: Issue,
    /// Those of the issue and of its pull request, like `events`.
    pub comments: Vec<Comment>,
    pub events: Vec<Event>,
    pub pull: Option<Pull>,
    pub reviews: Vec<PullReview>,
    pub inline_comments: Vec<InlineComment>,
    pub checks: Option<Checks>,
    pub base: Option<Base>,
    /// The changed paths that have code owners.
    pub ownership: Option<Vec<Ownership>>,
    /// By login in lower case.
    pub rights: BTreeMap<String, Rights>,

    /// Someone else's open pull request that would close the issue.
    pub rival_pull: Option<Number>,
    pub rival_opened_at: Option<Timestamp>,
    /// fullsend's open pull requests in the repository, and those on their way, but for this item's.
    pub other_open_pulls: usize,
    pub outsider_triages_today: u32,
    /// No other pull request of the repository is ahead in the line to be merged.
    pub has_merge_turn: bool,
    pub journal: Journal,
}

/// The base branch, as it matters to a merge.
#[derive(Debug, Clone, Default, PartialEq)]
pub struct Base {
    pub tip: Sha,
    /// The head is known to hold the tip, so merging it changes none of its files.
    pub is_in_head: bool,
    /// An open pull request from this branch, which ours is then stacked on.
    pub parent_pull: Option<Number>,
}

#[derive(Debug, Clone, PartialEq)]
pub struct Ownership {
    pub path: String,
    /// Its owners among the people in `rights`, in lower case.
    pub owners: Vec<String>,
}

/// The dearer facts that a record's next step depends on.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub struct Needs {
    pub checks: bool,
    pub base: bool,
    pub ownership: bool,
}

impl Needs {
    pub fn of(record: &Record, policy: &Policy) -> Self {
        use Stage::{Approved, Checking, ReadyForReview, Reviewing, Split};
        Self {
            checks: matches!(
                record.stage,
                Checking | ReadyForReview | Reviewing | Split | Approved
            ),
            base: record.stage == Approved,
            ownership: record.stage == Approved && policy.merge == MergeMode::Auto,
        }
    }
}

impl Observed {
    pub fn rights_of(&self, login: Option<&str>) -> Option<Rights> {
        login.map_or(Some(Rights::Read), |login| self.rights.get(&login.to_lowercase()).copied())
    }

    pub fn is_writer(&self, login: Option<&str>) -> bool {
        self.rights_of(login) == Some(Rights::Write)
    }

    pub fn is_account(&self, login: Option<&str>) -> bool {
        login.is_some_and(|login| login.eq_ignore_ascii_case(&self.account))
    }

    pub fn open_pull(&self) -> Option<&Pull> {
        self.pull.as_ref().filter(|pull| pull.open)
    }

    /// The open pull request, if it is on fullsend's own branch.
    pub fn own_pull(&self) -> Option<&Pull> {
        self.open_pull().filter(|_| !self.issue.is_pull)
    }

    pub fn head(&self) -> Option<&Sha> {
        self.open_pull().map(|pull| &pull.head)
    }

    /// Those of the issue and of its open pull request.
    pub fn labels(&self) -> impl Iterator<Item = &String> {
        let on_pull = self.open_pull().into_iter().flat_map(|pull| &pull.labels);
        self.issue.labels.iter().chain(on_pull)
    }

    pub fn is_ignored(&self) -> bool {
        self.labels().any(|name| name.eq_ignore_ascii_case(IGNORE_LABEL))
    }

    pub fn was_reopened(&self, number: Number, since: Timestamp) -> bool {
        self.events.iter().any(|event| {
            event.on == number
                && event.kind == EventKind::Reopened
                && event.at.as_second() >= since.as_second()
        })
    }

    /// The marker of a post by fullsend's account. Anyone else's counts for nothing.
    pub fn own_marker(&self, comment: &Comment) -> Option<Marker> {
        self.own_marker_if(comment, |_| true)
    }

    pub(super) fn own_marker_if(
        &self,
        comment: &Comment,
        wanted: impl FnOnce(&Marker) -> bool,
    ) -> Option<Marker> {
        let by_account = self.is_account(comment.author.as_deref());
        by_account.then(|| Marker::find_if(&comment.body, wanted)).flatten()
    }

    pub(super) fn is_foreign(&self, marker: &Marker) -> bool {
        marker.installation != self.installation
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
            comment.created_at > self.watch.after
                && (self.is_account(author) || self.is_writer(author))
                && Marker::find_if(&comment.body, |marker| self.is_foreign(marker)).is_some()
        });
        foreign.max_by_key(|comment| comment.id)
    }

    /// Each person's last review that approved or asked for changes, unless it was dismissed.
    pub fn standing_reviews(&self) -> Vec<&PullReview> {
        let mut latest = BTreeMap::new();
        for review in self.reviews.iter().filter(|r| r.state != PullReviewState::Commented) {
            latest.insert(&review.author, review);
        }
        latest.into_values().filter(|review| review.state != PullReviewState::Dismissed).collect()
    }

    pub fn landing(&self, key: &str) -> Option<&Landing> {
        self.journal.get(key).map(|receipt| &receipt.landing)
    }

    pub fn has_landed(&self, key: &str) -> bool {
        matches!(self.landing(key), Some(Landing::Done { .. }))
    }

    pub fn refusal(&self, key: &str) -> Option<&str> {
        match self.landing(key) {
            Some(Landing::Refused(why)) => Some(why),
            _ => None,
        }
    }

    /// Whether the write needs no further try.
    pub fn is_answered(&self, key: &str) -> bool {
        !matches!(self.landing(key), None | Some(Landing::Unknown))
    }

    pub fn url_of(&self, key: &str) -> Option<&str> {
        match self.landing(key) {
            Some(Landing::Done { url }) => url.as_deref(),
            _ => None,
        }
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
        let unanswered = self.journal.keys().filter(|key| !self.is_answered(key));
        let found: Vec<_> =
            unanswered.filter_map(|key| Some((key.clone(), url_of(key)?))).collect();
        for (key, url) in &found {
            if let Some(receipt) = self.journal.get_mut(key) {
                receipt.landing = Landing::Done { url: Some(url.clone()) };
            }
        }
        found.into_iter().map(|(key, _)| key).collect()
    }
}
