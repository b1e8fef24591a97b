//! The commits at which set-up was allowed the network, so that later runs need not ask again.

use super::mirror::set_ref;
use super::{Mirror, Result, find_commit, if_found, sha_of};
use crate::domain::Sha;

impl Mirror {
    /// `key` is a digest in hexadecimal.
    pub async fn note_allowed(&self, key: &str, commit: &Sha) -> Result<()> {
        let (name, commit) = (ref_name(key), commit.clone());
        self.with(move |repo| set_ref(repo, &name, find_commit(repo, &commit)?.id())).await
    }

    pub async fn allowed_for(&self, key: &str) -> Result<Option<Sha>> {
        let name = ref_name(key);
        self.with(move |repo| Ok(if_found(repo.refname_to_id(&name))?.map(sha_of))).await
    }
}

fn ref_name(key: &str) -> String {
    format!("refs/fullsend/allowed/{key}")
}
