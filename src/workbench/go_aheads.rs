//! The commits for which set-up may reach the network, and the environments made for them.

use super::Workbench;
use crate::domain::{Sha, Trouble, TroubleKind};
use crate::gateway::{Network, Reach};
use crate::git::Source;
use crate::sandbox::Environment;

impl Workbench {
    /// The newest go-ahead that was given for the new dependencies that `commit` has.
    pub(super) async fn go_ahead_like(&self, commit: &Sha) -> Result<Option<Sha>, Trouble> {
        let wanted = self.new_dependencies(commit).await?;
        for allowed in self.target.allowed_set_ups.iter().rev().filter(|_| wanted.is_some()) {
            if self.target.mirror.contains(allowed).await
                && self.new_dependencies(allowed).await? == wanted
            {
                return Ok(Some(allowed.clone()));
            }
        }
        Ok(None)
    }

    /// The commit whose set-up serves `commit`, if that is one that had a go-ahead.
    pub async fn allowed_like(&self, commit: &Sha) -> Result<Option<Sha>, Trouble> {
        let mirror = &self.target.mirror;
        let go_aheads = match &self.target.source {
            Source::Clone { base } => std::slice::from_ref(base),
            Source::Remote(_) => &self.target.allowed_set_ups,
        };
        if go_aheads.is_empty() || self.trusted.is_none() {
            return Ok(None);
        }
        for key in [Some(mirror.tree_id(commit).await?), self.new_dependencies(commit).await?]
            .iter()
            .flatten()
        {
            for go_ahead in go_aheads.iter().rev() {
                if let Some(allowed) = mirror.allowed_for(go_ahead, key).await? {
                    return Ok(Some(allowed));
                }
            }
        }
        Ok(None)
    }

    /// The user who runs a command on their own clone has asked for its set-up.
    pub(super) fn may_reach_network(&self, commit: &Sha) -> bool {
        matches!(self.target.source, Source::Clone { .. })
            || self.trusted.as_ref() == Some(commit)
            || self.target.allowed_set_ups.contains(commit)
    }

    /// Sets `commit` up in an environment of its own, or gives the failure's output. Later commits
    /// under the same go-ahead find it again if they have the same files or dependencies.
    pub(super) async fn prepare_allowed(
        &self,
        go_ahead: &Sha,
        commit: &Sha,
    ) -> Result<Result<Option<Environment>, String>, Trouble> {
        let (mirror, network) = (&self.target.mirror, self.open_network(Reach::Public)?);
        let environment = match self.prepare_on(&network, commit, commit.as_str()).await {
            Err(trouble) if trouble.kind == TroubleKind::Setup => {
                return unless_refused(&network, trouble).map(Err);
            }
            prepared => prepared?,
        };
        let go_ahead = match &self.target.source {
            Source::Clone { base } => base,
            Source::Remote(_) => go_ahead,
        };
        for key in [Some(mirror.tree_id(commit).await?), self.new_dependencies(commit).await?]
            .iter()
            .flatten()
        {
            mirror.note_allowed(go_ahead, key, commit).await?;
        }
        Ok(Ok(environment))
    }
}

/// The output of a failure that is the change's own. A refused host is for the maintainer to
/// allow, and not for the coder to mend.
pub(super) fn unless_refused(network: &Network, trouble: Trouble) -> Result<String, Trouble> {
    let explained = network.explain(trouble.clone());
    match explained.problem == trouble.problem {
        true => Ok(explained.output.unwrap_or_default()),
        false => Err(explained),
    }
}
