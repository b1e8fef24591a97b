//! The commits at which set-up was allowed the network, so that later runs need not ask again.
//! Each is noted under the go-ahead that allowed it, and serves only the item that has that one.

use super::mirror::set_ref;
use super::{Mirror, Result, find_commit, if_found, sha_of};
use crate::domain::Sha;

const PREFIX: &str = "refs/fullsend/allowed/";

impl Mirror {
    /// `key` is a digest in hexadecimal.
    pub async fn note_allowed(&self, go_ahead: &Sha, key: &str, commit: &Sha) -> Result<()> {
        let (name, commit) = (format!("{PREFIX}{go_ahead}-{key}"), commit.clone());
        self.with(move |repo| set_ref(repo, &name, find_commit(repo, &commit)?.id())).await
    }

    pub async fn allowed_for(&self, go_ahead: &Sha, key: &str) -> Result<Option<Sha>> {
        let name = format!("{PREFIX}{go_ahead}-{key}");
        self.with(move |repo| Ok(if_found(repo.refname_to_id(&name))?.map(sha_of))).await
    }
}

/// The commit of the go-ahead under which this ref is noted.
pub(super) fn go_ahead_of(name: &str) -> Option<Sha> {
    Some(Sha(name.strip_prefix(PREFIX)?.split_once('-')?.0.into()))
}
