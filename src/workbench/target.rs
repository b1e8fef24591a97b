//! The repository that is worked on, and getting its commits.

use crate::agent::Transcript;
use crate::config::Policy;
use crate::domain::{Number, RepoName, Sha, Trouble, TroubleKind};
use crate::gateway::OnRefused;
use crate::git::{Mirror, Source};
use std::sync::Arc;

#[derive(Clone)]
pub struct Target {
    pub name: RepoName,
    pub default_branch: String,
    pub mirror: Mirror,
    pub source: Source,
    pub policy: Arc<Policy>,
    /// The commits at which a maintainer has let set-up reach the network.
    pub allowed_set_ups: Vec<Sha>,
    pub on_refused_host: OnRefused,
}

impl Target {
    pub async fn fetch(&self, transcript: &Transcript, branch: &str) -> Result<Sha, Trouble> {
        if let Source::Remote(_) = self.source {
            transcript.note(format!("Fetching {branch}."));
        }
        self.source.branch(&self.mirror, branch).await?.ok_or_else(|| {
            let problem = format!("{} has no branch {branch}.", self.name);
            Trouble::new(TroubleKind::Git, problem, "Push a commit to it, then retry.")
        })
    }

    /// The tips of `base_branch` and of the default branch.
    pub async fn fetch_tips(
        &self,
        transcript: &Transcript,
        base_branch: &str,
    ) -> Result<(Sha, Sha), Trouble> {
        let base = self.fetch(transcript, base_branch).await?;
        if base_branch == self.default_branch {
            return Ok((base.clone(), base));
        }
        Ok((base, self.fetch(transcript, &self.default_branch).await?))
    }

    pub async fn fetch_head(
        &self,
        transcript: &Transcript,
        pull: Number,
        head: &Sha,
    ) -> Result<(), Trouble> {
        if self.mirror.contains(head).await {
            return Ok(());
        }
        transcript.note(format!("Fetching pull request {pull}."));
        let served = self.source.pull(&self.mirror, pull).await?.unwrap_or_default();
        if self.mirror.contains(head).await {
            return Ok(());
        }
        // A forge's ref can lag behind its API. A head that has moved on ends this run.
        let problem =
            format!("Pull request {pull} is at {}, not at {}.", served.short(), head.short());
        Err(Trouble::new(TroubleKind::Outage, problem, "It is tried again shortly."))
    }

    /// Where `commit` left the branch whose tip is `base`.
    pub async fn fork_point(&self, base: &Sha, commit: &Sha) -> Result<Sha, Trouble> {
        self.mirror.merge_base(base, commit).await?.ok_or_else(|| {
            let problem = format!("Commit {} shares no history with its base.", commit.short());
            Trouble::new(TroubleKind::Git, problem, "Rebase the branch, or close its pull request.")
        })
    }
}
