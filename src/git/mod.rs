//! Git, through a bare repository that the daemon owns. No hook, filter or helper ever runs.

mod allowed;
mod attributes;
mod checkout;
mod commit;
mod diff;
mod edits;
mod identity;
mod local;
mod merge;
mod mirror;
mod overview;
mod packs;
mod prune;
mod remote;
mod source;
mod submodules;
mod tags;
mod transfer;
mod tree;

pub use checkout::{checkout_into, origin_of_current_checkout};
pub use commit::NewCommit;
pub use diff::{MAX_PATCH_BYTES, MAX_PATCH_FILES};
pub use edits::{EditKind, FileEdit, FileSize, Hunk};
pub use identity::{IdentityCheck, check_identity, ignore_user_configuration};
pub use local::LocalClone;
pub use merge::MergeDraft;
pub use mirror::Mirror;
pub use prune::Needed;
pub use remote::Remote;
pub use source::Source;
pub use submodules::{Submodules, submodule_url};
pub use transfer::{BRANCH_PREFIX, Pushed};
pub use tree::Drafted;

use crate::domain::{Sha, Trouble, TroubleKind};
use git2::{Commit, ErrorCode, FileMode, Oid, Repository};

type Result<T, E = Trouble> = std::result::Result<T, E>;

/// Lets blocking work use `?` on every kind of error, and keeps git2's type inside this module.
#[derive(Debug, thiserror::Error)]
enum Fault {
    #[error("{}", .0.message())]
    Git(#[from] git2::Error),
    #[error(transparent)]
    Io(#[from] std::io::Error),
    #[error(transparent)]
    Explained(#[from] Trouble),
}

impl Fault {
    fn explain(self, place: &std::path::Path, remedy: &str) -> Trouble {
        match self {
            Self::Explained(trouble) => trouble,
            other => trouble(format!("Git failed in {}: {other}.", place.display()), remedy),
        }
    }
}

fn trouble(problem: impl Into<String>, remedy: impl Into<String>) -> Trouble {
    Trouble::new(TroubleKind::Git, problem, remedy)
}

fn is_file(mode: u32) -> bool {
    [FileMode::Blob, FileMode::BlobExecutable].map(u32::from).contains(&mode)
}

fn sha_of(id: Oid) -> Sha {
    Sha(id.to_string())
}

fn find_commit<'r>(repo: &'r Repository, sha: &Sha) -> Result<Commit<'r>, Fault> {
    let found = match Oid::from_str(sha.as_str()) {
        Ok(id) if sha_of(id) == *sha => if_found(repo.find_commit(id))?,
        _ => None,
    };
    found.ok_or_else(|| {
        let problem =
            format!("Commit {} is not in fullsend's copy of the repository.", sha.short());
        trouble(problem, "It may have been force-pushed away: run this phase again.").into()
    })
}

fn if_found<T>(result: Result<T, git2::Error>) -> Result<Option<T>, git2::Error> {
    match result {
        Err(error) if error.code() == ErrorCode::NotFound => Ok(None),
        other => other.map(Some),
    }
}

fn as_path(bytes: &[u8]) -> &std::path::Path {
    std::path::Path::new(<std::ffi::OsStr as std::os::unix::ffi::OsStrExt>::from_bytes(bytes))
}
