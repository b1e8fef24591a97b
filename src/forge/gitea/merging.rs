//! Whether a pull request can be merged, and merging it.

use super::client::RepoApi;
use crate::domain::{MergeMethod, Number, Pull, Sha};
use crate::forge::{Error, Result, lock};
use http::Method;
use serde_json::{Value, json};
use std::time::Duration;
use tokio::time::Instant;

/// Gitea says "not mergeable" while it checks, too. For this long, that is not taken for a conflict.
const CHECK_TIME: Duration = Duration::from_secs(20);

/// Since when a pull request has not been mergeable at this head and base.
pub struct Unmergeable {
    commits: (Sha, Sha),
    since: Instant,
}

impl RepoApi<'_> {
    pub fn mergeable(&self, pull: &Pull, merge_base: Option<Sha>) -> Option<bool> {
        let mut unmergeable = lock(&self.state.unmergeable);
        let earlier = unmergeable.remove(&pull.number);
        if pull.mergeable != Some(false) {
            return pull.mergeable;
        }
        // A draft is never called mergeable, and a head that holds its base cannot conflict.
        if !pull.open || pull.draft || merge_base.as_ref() == Some(&pull.base) {
            return None;
        }
        let commits = (pull.head.clone(), pull.base.clone());
        let since =
            earlier.filter(|it| it.commits == commits).map_or(Instant::now(), |it| it.since);
        unmergeable.insert(pull.number, Unmergeable { commits, since });
        (since.elapsed() >= CHECK_TIME).then_some(false)
    }

    /// Rejected with 409 if the head is no longer `head`, and with 405 if a rule is unmet.
    pub async fn merge(&self, number: Number, head: &Sha, method: MergeMethod) -> Result<()> {
        let body = match method {
            MergeMethod::Squash => self.commit_messages(number).await?,
            MergeMethod::Merge | MergeMethod::Rebase => String::new(),
        };
        let request = json!({"Do": method, "head_commit_id": head, "MergeMessageField": body});
        match self.write(Method::POST, &format!("/pulls/{number}/merge"), Some(request)).await {
            // Gitea is checking it anew. The base may have moved, so the caller has to look again.
            Err(Error::Rejected { status: 405, message })
                if message.contains("try again later") =>
            {
                Err(Error::Unavailable("it is still checking whether this can be merged".into()))
            }
            answer => answer.map(drop),
        }
    }

    /// Oldest first. Left to itself, Gitea keeps only the title, and loses sign-offs and trace ids.
    async fn commit_messages(&self, number: Number) -> Result<String> {
        let path = format!("/pulls/{number}/commits?verification=false&files=false");
        let commits = self.list::<Value>(&path).await?;
        let own = commits.iter().rev().filter(|commit| commit["parents"].get(1).is_none());
        let messages = own.filter_map(|commit| commit["commit"]["message"].as_str());
        Ok(messages.map(str::trim).collect::<Vec<_>>().join("\n\n"))
    }
}
