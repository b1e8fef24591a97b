//! Pull requests and their reviews.

use super::client::{PAGE_SIZE, RepoApi, items};
use crate::domain::{self, Number, PullReview, PullReviewState, RepoName, Sha};
use crate::forge::wire::{self, sorted_unique};
use crate::forge::{Error, Result, gather};
use crate::guard::without_hidden_by_gitea;
use http::Method;
use serde::Deserialize;
use serde_json::json;
use std::cmp::Reverse;

/// By default, a title that starts with one of these makes a draft.
const DRAFT_PREFIXES: [&str; 2] = ["WIP:", "[WIP]"];

#[derive(Deserialize)]
struct Pull {
    #[serde(flatten)]
    common: wire::Pull,
    merge_base: Option<Sha>,
}

impl Pull {
    fn into_fact(mut self, home: &RepoName) -> domain::Pull {
        // `ref` stops naming the branch once that is deleted. A push for review has no branch.
        let branch = self.common.head.label.take().filter(|label| !label.is_empty());
        let pull = self.common.into_fact(home);
        domain::Pull {
            body: without_hidden_by_gitea(&pull.body),
            from_fork: pull.from_fork || branch.is_none(),
            head_branch: branch.unwrap_or(pull.head_branch),
            ..pull
        }
    }
}

#[derive(Deserialize)]
struct Review {
    #[serde(flatten)]
    common: wire::Review,
    dismissed: Option<bool>,
    comments_count: Option<u64>,
}

#[derive(Deserialize)]
struct InlineComment {
    #[serde(flatten)]
    common: wire::InlineComment,
    /// The line, or 0 for one that was removed.
    position: Option<u64>,
}

impl RepoApi<'_> {
    pub async fn pull(&self, number: Number) -> Result<domain::Pull> {
        let mut found: Pull = self.get_item(&format!("/pulls/{number}")).await?;
        let merge_base = found.merge_base.take();
        let pull = found.into_fact(&self.name());
        Ok(domain::Pull { mergeable: self.mergeable(&pull, merge_base), ..pull })
    }

    pub async fn open_pulls(&self) -> Result<Vec<domain::Pull>> {
        Ok(self.newest_first(self.list("/pulls?state=open").await?))
    }

    /// Gitea cannot list them by branch: its one route for that gives only the oldest. So of the
    /// closed ones, only those that changed last are searched.
    pub async fn pulls_from_branch(&self, branch: &str) -> Result<Vec<domain::Pull>> {
        // In this order, one that is closed in between is not missed.
        let open = self.list("/pulls?state=open").await?;
        let path = format!("/pulls?state=closed&sort=recentupdate&limit={PAGE_SIZE}");
        let mut found = items(&self.read(&path).await?)?;
        found.extend(open);
        let mut pulls = self.newest_first(found);
        pulls.retain(|pull| pull.head_branch == branch && !pull.from_fork);
        Ok(pulls)
    }

    fn newest_first(&self, found: Vec<Pull>) -> Vec<domain::Pull> {
        let home = self.name();
        let listed = |pull: Pull| domain::Pull { mergeable: None, ..pull.into_fact(&home) };
        sorted_unique(found.into_iter().map(listed), |pull| Reverse(pull.number))
    }

    pub async fn reviews(&self, number: Number) -> Result<Vec<PullReview>> {
        let found = self.list::<Review>(&format!("/pulls/{number}/reviews")).await?;
        let reviews = found.into_iter().filter_map(|Review { common, dismissed, .. }| {
            let review = common.into_fact()?;
            let state =
                dismissed.filter(|it| *it).map_or(review.state, |_| PullReviewState::Dismissed);
            Some(PullReview { state, body: without_hidden_by_gitea(&review.body), ..review })
        });
        Ok(sorted_unique(reviews, |review| (review.at, review.id)))
    }

    pub async fn inline_comments(&self, number: Number) -> Result<Vec<domain::InlineComment>> {
        let path = &format!("/pulls/{number}/reviews");
        let reviews = self.list::<Review>(path).await?.into_iter();
        let ids: Vec<u64> = reviews
            .filter(|review| review.comments_count != Some(0))
            .filter_map(|review| Some(review.common.into_fact()?.id))
            .collect();
        let read = |id| async move { items(&self.read(&format!("{path}/{id}/comments")).await?) };
        let comments = gather(ids.into_iter().map(read)).await?.into_iter().map(
            |InlineComment { common, position }| {
                let comment = domain::InlineComment::from(common);
                domain::InlineComment {
                    line: position.filter(|line| *line > 0),
                    body: without_hidden_by_gitea(&comment.body),
                    ..comment
                }
            },
        );
        Ok(sorted_unique(comments, |comment| comment.id))
    }

    pub async fn open_pull(
        &self,
        title: &str,
        body: &str,
        branch: &str,
        base: &str,
    ) -> Result<domain::Pull> {
        let title = without_draft_prefix(title);
        let pull = json!({"title": title, "body": body, "head": branch, "base": base});
        match self.write(Method::POST, "/pulls", Some(pull)).await {
            // The branch has an open pull request already, and an issue gets only one.
            Err(error @ Error::Rejected { status: 409, .. }) => {
                let mut open = self.open_pulls().await?.into_iter();
                open.find(|pull| pull.head_branch == branch && !pull.from_fork).ok_or(error)
            }
            response => {
                let pull = response?.json::<Pull>()?.into_fact(&self.name());
                Ok(domain::Pull { mergeable: pull.mergeable.filter(|it| *it), ..pull })
            }
        }
    }
}

fn without_draft_prefix(mut title: &str) -> &str {
    let strip = |title: &str, prefix: &str| {
        let is_draft = title.get(..prefix.len())?.eq_ignore_ascii_case(prefix);
        (is_draft && !title[prefix.len()..].trim().is_empty()).then_some(prefix.len())
    };
    while let Some(length) = DRAFT_PREFIXES.iter().find_map(|prefix| strip(title, prefix)) {
        title = title[length..].trim_start();
    }
    title
}
