//! The planner's view of the world. A fact that could not be read is `None` or absent, not false.

use crate::config::{MergeMode, Policy};
use crate::domain::{
    Checks, Comment, Event, EventKind, InlineComment, Issue, Journal, Number, Pull, PullReview,
    PullReviewState, Record, Repository, Rights, RunKey, Sha, Stage, Timestamp, Watch,
};
use crate::forge::Conversation;
use std::collections::BTreeMap;

const IGNORE_LABEL: &str = "fullsend-ignore";

#[derive(Debug, Clone, PartialEq)]
pub struct Observed {
    pub at: Timestamp,
    pub repo: Repository,
    pub installation: Installation,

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
    pub unreadable: Option<Unreadable>,
    /// By login in lower case.
    pub rights: BTreeMap<String, Rights>,
    pub local: Local,
    pub journal: Journal,
}

/// This fullsend, as it appears on one repository.
#[derive(Debug, Clone, PartialEq)]
pub struct Installation {
    pub id: String,
    pub account: String,
    pub watch: Watch,
    /// When the present unbroken run of polls began.
    pub polling_since: Timestamp,
}

/// What the daemon knows of itself and of the repository's other items.
#[derive(Debug, Clone, Default, PartialEq)]
pub struct Local {
    pub is_paused: bool,
    pub lacks_slots: bool,
    pub is_indexing: bool,
    pub started_runs: Vec<RunKey>,
    /// Someone else's open pull request that would close the issue, and when it was opened.
    pub rival_pull: Option<(Number, Timestamp)>,
    /// fullsend's open pull requests, and those on their way, but for this item's.
    pub other_open_pulls: usize,
    pub outsider_triages_today: u32,
    /// No other pull request is ahead in the line to be merged.
    pub has_merge_turn: bool,
}

/// Why the details have not been read, for more than a moment.
#[derive(Debug, Clone, PartialEq)]
pub struct Unreadable {
    pub problem: String,
    pub is_denied: bool,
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

/// The facts that cost more to read. Each level includes those before it.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, PartialOrd, Ord)]
pub enum Details {
    #[default]
    None,
    Checks,
    Base,
    Owners,
}

impl Details {
    pub fn needed(record: &Record, policy: &Policy) -> Self {
        match record.stage() {
            Stage::Approved { .. } if policy.merge == MergeMode::Auto => Self::Owners,
            Stage::Approved { .. } => Self::Base,
            Stage::Checking
            | Stage::ReadyForReview
            | Stage::Reviewing { .. }
            | Stage::Split { .. } => Self::Checks,
            _ => Self::None,
        }
    }
}

impl Observed {
    pub fn new(
        at: Timestamp,
        installation: Installation,
        repo: Repository,
        issue: Issue,
        pull: Option<Pull>,
        conversation: Conversation,
        journal: Journal,
    ) -> Self {
        let Conversation { comments, events, reviews, inline_comments } = conversation;
        let (checks, base, ownership, unreadable, rights, local) = Default::default();
        Self {
            at,
            installation,
            repo,
            issue,
            comments,
            events,
            pull,
            reviews,
            inline_comments,
            checks,
            base,
            ownership,
            unreadable,
            rights,
            local,
            journal,
        }
    }

    pub fn rights_of(&self, login: Option<&str>) -> Option<Rights> {
        login.map_or(Some(Rights::Read), |login| self.rights.get(&login.to_lowercase()).copied())
    }

    pub fn is_writer(&self, login: Option<&str>) -> bool {
        self.rights_of(login) == Some(Rights::Write)
    }

    pub fn is_account(&self, login: Option<&str>) -> bool {
        login.is_some_and(|login| login.eq_ignore_ascii_case(&self.installation.account))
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

    /// Each person's last review that approved or asked for changes, unless it was dismissed.
    pub fn standing_reviews(&self) -> Vec<&PullReview> {
        let mut latest = BTreeMap::new();
        for review in self.reviews.iter().filter(|r| r.state != PullReviewState::Commented) {
            latest.insert(&review.author, review);
        }
        latest.into_values().filter(|review| review.state != PullReviewState::Dismissed).collect()
    }
}
