//! Where a mirror gets its objects.

use super::{Mirror, Remote, Result, Submodules};
use crate::domain::{Number, Sha};

#[derive(Debug, Clone)]
pub enum Source {
    Remote(Remote),
    /// The user's own clone. All that is needed has been copied from it already.
    Clone {
        base: Sha,
    },
}

impl Source {
    /// The branch's tip, or `None` if there is no such branch.
    pub async fn branch(&self, mirror: &Mirror, name: &str) -> Result<Option<Sha>> {
        match self {
            Self::Remote(remote) => mirror.fetch_branch(remote, name).await,
            Self::Clone { base } => Ok(Some(base.clone())),
        }
    }

    /// The head that is served for a pull request. A clone has none.
    pub async fn pull(&self, mirror: &Mirror, number: Number) -> Result<Option<Sha>> {
        match self {
            Self::Remote(remote) => mirror.fetch_pull(remote, number).await.map(Some),
            Self::Clone { .. } => Ok(None),
        }
    }

    /// Those of `commit`, from the places that `trusted` names.
    pub async fn submodules(
        &self,
        mirror: &Mirror,
        commit: &Sha,
        trusted: &Sha,
    ) -> Result<Submodules> {
        match self {
            Self::Remote(remote) => mirror.fetch_submodules(remote, commit, trusted).await,
            Self::Clone { .. } => mirror.present_submodules(commit).await,
        }
    }
}
