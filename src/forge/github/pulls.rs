//! Pull requests, their reviews, and merging.

use super::{Error, RepoApi, Result, wire};
use crate::domain::{InlineComment, MergeMethod, Number, Pull, PullReview, Sha};
use crate::forge::http::escape;
use crate::forge::wire::sorted_unique;
use http::Method;
use serde_json::{Value, json};
use std::cmp::Reverse;

impl RepoApi {
    pub async fn pull(&self, number: Number) -> Result<Pull> {
        Ok(self.get::<wire::Pull>(&format!("/pulls/{number}")).await?.into_fact(&self.name()))
    }

    /// Newest first.
    pub async fn open_pulls(&self) -> Result<Vec<Pull>> {
        self.pulls("/pulls?state=open").await
    }

    /// Those from this repository's own `branch`, in any state, newest first.
    pub async fn pulls_from_branch(&self, branch: &str) -> Result<Vec<Pull>> {
        let mut pulls = loop {
            let name = self.name();
            let head = format!("{}:{branch}", name.owner());
            let pulls = self.pulls(&format!("/pulls?state=all&head={}", escape(&head))).await?;
            // If this very call found a new owner, it asked for the old owner's branch.
            if self.name() == name {
                break pulls;
            }
        };
        pulls.retain(|pull| pull.head_branch == branch && !pull.from_fork);
        Ok(pulls)
    }

    async fn pulls(&self, path: &str) -> Result<Vec<Pull>> {
        let found = self.list::<Vec<wire::Pull>>(path).await?;
        let home = self.name();
        Ok(sorted_unique(found.into_iter().map(|pull| pull.into_fact(&home)), |pull| {
            Reverse(pull.number)
        }))
    }

    /// The submitted ones, oldest first.
    pub async fn reviews(&self, number: Number) -> Result<Vec<PullReview>> {
        let found = self.list::<Vec<wire::Review>>(&format!("/pulls/{number}/reviews")).await?;
        Ok(sorted_unique(found.into_iter().filter_map(wire::Review::into_fact), |r| (r.at, r.id)))
    }

    /// Oldest first.
    pub async fn inline_comments(&self, number: Number) -> Result<Vec<InlineComment>> {
        let path = format!("/pulls/{number}/comments");
        let found = self.list::<Vec<wire::InlineComment>>(&path).await?;
        Ok(sorted_unique(found.into_iter().map(InlineComment::from), |comment| comment.id))
    }

    pub async fn open_pull(
        &self,
        title: &str,
        body: &str,
        branch: &str,
        base: &str,
    ) -> Result<Pull> {
        let pull = json!({"title": title, "body": body, "head": branch, "base": base});
        let response = self.write(Method::POST, "/pulls", Some(pull)).await?;
        Ok(response.json::<wire::Pull>()?.into_fact(&self.name()))
    }

    pub async fn close_pull(&self, number: Number) -> Result<()> {
        self.update_pull(number, json!({"state": "closed"})).await
    }

    async fn update_pull(&self, number: Number, change: Value) -> Result<()> {
        self.write(Method::PATCH, &format!("/pulls/{number}"), Some(change)).await.map(drop)
    }

    /// Gives the new commit on the base. Rejected with 409 if the head is no longer `head`, and
    /// with 405 if it cannot merge. An administrator's token may pass the branch's rules.
    pub async fn merge(&self, number: Number, head: &Sha, method: MergeMethod) -> Result<Sha> {
        let request = json!({"sha": head, "merge_method": method});
        let response =
            self.write(Method::PUT, &format!("/pulls/{number}/merge"), Some(request)).await?;
        let outcome: Value = response.json()?;
        if outcome["merged"] == false {
            return Err(Error::Rejected { status: 405, message: response.message() });
        }
        let commit = outcome["sha"].as_str().map(|sha| Sha(sha.into()));
        commit.ok_or_else(|| Error::Unavailable("the answer to a merge names no commit".into()))
    }
}
