//! Pull requests and their reviews.

use super::{Item, Repo, person};
use crate::github::message::{Outcome, Refusal};
use fullsend::domain::{
    InlineComment, Merged, Number, Pull, PullReview, PullReviewState, Sha, Timestamp,
};
use git2::Oid;

pub struct PullState {
    /// `branch`, or `owner:branch` in a fork.
    pub source: String,
    pub head: Oid,
    pub base_branch: String,
    /// As on GitHub, this is the base at the last push, and does not follow the branch.
    pub base: Oid,
    pub draft: bool,
    pub fork_deleted: bool,
    pub merged: Option<Merged>,
    pub reviews: Vec<PullReview>,
    pub inline_comments: Vec<InlineComment>,
    /// Reviews move the pull request's `updated_at`, but not its issue's.
    pub reviewed_at: Timestamp,
    /// Who put it in the merge queue.
    pub queued_by: Option<String>,
    /// An administrator merged it past a rule.
    pub bypassed: bool,
    /// The base and head that were last tried, and whether they merge.
    pub trial: Option<(Oid, Oid, bool)>,
}

impl Item {
    /// As a list shows it: without `mergeable`.
    pub fn as_pull(&self, home_owner: &str) -> Option<Pull> {
        let (issue, pull) = (&self.issue, self.pull.as_ref()?);
        let (owner, branch) = pull.source.split_once(':').unwrap_or((home_owner, &pull.source));
        Some(Pull {
            number: issue.number,
            title: issue.title.clone(),
            body: issue.body.clone(),
            author: issue.author.clone(),
            open: issue.open,
            draft: pull.draft,
            merged: pull.merged.clone(),
            head: Sha(pull.head.to_string()),
            head_branch: branch.into(),
            head_owner: (!pull.fork_deleted).then(|| owner.into()),
            from_fork: pull.source.contains(':'),
            base: Sha(pull.base.to_string()),
            base_branch: pull.base_branch.clone(),
            labels: issue.labels.clone(),
            created_at: issue.created_at,
            updated_at: issue.updated_at.max(pull.reviewed_at),
            url: issue.url.clone(),
            ..Pull::default()
        })
    }
}

impl Repo {
    pub fn pull(&self, number: Number) -> Outcome<&PullState> {
        self.item(number)?.pull.as_deref().ok_or_else(Refusal::not_found)
    }

    /// Does not move `updated_at`.
    pub fn pull_mut(&mut self, number: Number) -> Outcome<&mut PullState> {
        let pull = self.items.get_mut(&number).and_then(|item| item.pull.as_deref_mut());
        pull.ok_or_else(Refusal::not_found)
    }

    /// As asking for this one pull request shows it.
    pub fn pull_in_full(&mut self, number: Number) -> Outcome<Pull> {
        let mut pull = self.item(number)?.as_pull(self.owner()).ok_or_else(Refusal::not_found)?;
        if pull.open {
            pull.mergeable = Some(self.mergeable(number)?);
            pull.held_by_rules =
                pull.mergeable == Some(true) && self.unmet_rule(number, false)?.is_some();
        }
        Ok(pull)
    }

    /// Oldest first.
    pub fn pulls(&self) -> impl DoubleEndedIterator<Item = (&Item, &PullState)> {
        let items = self.pull_numbers.iter().filter_map(|number| self.items.get(number));
        items.filter_map(|item| Some((item, item.pull.as_deref()?)))
    }

    pub fn open_pulls_from(&self, source: &str) -> Vec<Number> {
        let found = self.pulls().filter(|(item, pull)| item.issue.open && pull.source == source);
        found.map(|(item, _)| item.issue.number).collect()
    }

    /// The repository's own branch may be written with its owner too.
    pub fn source<'a>(&self, head: &'a str) -> &'a str {
        match head.split_once(':') {
            Some((owner, branch)) if owner.eq_ignore_ascii_case(self.owner()) => branch,
            _ => head,
        }
    }

    pub fn open_pull(
        &mut self,
        by: &str,
        head: &str,
        base_branch: &str,
        title: &str,
        body: &str,
    ) -> Outcome<Number> {
        let source = self.source(head);
        let find = |branch| {
            self.branch_head(branch).map_err(|_| Refusal::new(422, format!("No branch {branch}")))
        };
        let (head, base) = (find(source)?, find(base_branch)?);
        let same_base =
            |&number: &Number| self.pull(number).is_ok_and(|pull| pull.base_branch == base_branch);
        if self.open_pulls_from(source).iter().any(same_base) {
            return Err(Refusal::new(422, format!("A pull request already exists for {source}.")));
        }
        if self.contains(base, head)? {
            return Err(Refusal::new(
                422,
                format!("No commits between {base_branch} and {source}"),
            ));
        }
        let pull = PullState {
            source: source.into(),
            head,
            base_branch: base_branch.into(),
            base,
            draft: false,
            fork_deleted: false,
            merged: None,
            reviews: Vec::new(),
            inline_comments: Vec::new(),
            reviewed_at: Timestamp::UNIX_EPOCH,
            queued_by: None,
            bypassed: false,
            trial: None,
        };
        let number = self.open_item(by, title, body, Some(pull))?;
        self.pull_numbers.insert(number);
        self.follow_branch(number)?;
        Ok(number)
    }

    /// Brings a pull request up to where its branches are now.
    pub fn follow_branch(&mut self, number: Number) -> Outcome<()> {
        let pull = self.pull(number)?;
        let head = self.branch_head(&pull.source).unwrap_or(pull.head);
        let base = self.branch_head(&pull.base_branch)?;
        self.git.reference(&format!("refs/pull/{number}/head"), head, true, "")?;
        let pull = self.pull_mut(number)?;
        (pull.head, pull.base, pull.queued_by) = (head, base, None);
        self.touch(number).map(drop)
    }

    pub fn review(
        &mut self,
        by: &str,
        number: Number,
        state: PullReviewState,
        body: &str,
    ) -> Outcome<u64> {
        let issue = &self.item(number)?.issue;
        if state != PullReviewState::Commented && issue.author.as_deref() == Some(by) {
            return Err(Refusal::new(
                422,
                "Can not approve or request changes on your own pull request",
            ));
        }
        let (id, at) = (self.site.next_id(), self.site.now());
        let url = format!("{}#pullrequestreview-{id}", issue.url);
        let pull = self.pull_mut(number)?;
        let commit = Some(Sha(pull.head.to_string()));
        pull.reviews.push(PullReview {
            id,
            author: person(by),
            state,
            commit,
            body: body.into(),
            at,
            url,
        });
        pull.reviewed_at = at;
        Ok(id)
    }

    pub fn dismiss(&mut self, by: &str, number: Number, id: u64) -> Outcome<PullReview> {
        let review = self.pull_mut(number)?.reviews.iter_mut().find(|review| review.id == id);
        let review = review.ok_or_else(Refusal::not_found)?;
        review.state = PullReviewState::Dismissed;
        let review = review.clone();
        self.happen(by, number, "review_dismissed", None)?;
        Ok(review)
    }

    pub fn set_draft(&mut self, by: &str, number: Number, draft: bool) -> Outcome<()> {
        self.pull_mut(number)?.draft = draft;
        let event = if draft { "convert_to_draft" } else { "ready_for_review" };
        self.happen(by, number, event, None).map(drop)
    }

    pub fn inline_comment(
        &mut self,
        by: &str,
        number: Number,
        path: &str,
        line: u64,
        body: &str,
    ) -> Outcome<u64> {
        let (id, at, author) = (self.site.next_id(), self.site.now(), person(by));
        let pull = self.pull_mut(number)?;
        pull.inline_comments.push(InlineComment {
            id,
            author,
            path: path.into(),
            line: Some(line),
            body: body.into(),
            at,
        });
        pull.reviewed_at = at;
        Ok(id)
    }
}
