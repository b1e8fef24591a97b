//! Fetching and pushing.

use super::mirror::{lock, remove_stale, set_ref};
use super::remote::http_status;
use super::tags::Tags;
use super::{Fault, Mirror, Remote, Result, find_commit, sha_of, trouble};
use crate::domain::{Number, Sha, Timestamp, Trouble};
use git2::{
    AutotagOption, ErrorCode, FetchOptions, Oid, PushOptions, Reference, RemoteCallbacks,
    RemoteRedirect, Repository,
};
use sha2::{Digest, Sha256};
use std::fs::File;
use std::time::SystemTime;
use tokio_util::sync::CancellationToken;

/// fullsend pushes to no other branch.
pub const BRANCH_PREFIX: &str = "fullsend/";

/// Where a fetch lands. It is cleared first, so a ref that the server lacks stays absent.
pub(super) const INCOMING: &str = "refs/fullsend/incoming";

const MAX_SERVER_MESSAGE_BYTES: usize = 4096;

#[derive(Debug, Clone, PartialEq, Eq)]
pub enum Pushed {
    /// The branch holds the commit, from this push or an earlier one.
    Done,
    /// Someone else's commits are there, and stay.
    Overtaken,
    /// The server's reason, such as a rule or a missing scope.
    Refused(String),
}

impl Mirror {
    /// The branch's tip, or `None` if the server has no such branch.
    pub async fn fetch_branch(&self, remote: &Remote, name: &str) -> Result<Option<Sha>> {
        self.fetch(remote, branch_ref(name)?).await
    }

    /// The pull request's head, also from a fork.
    pub async fn fetch_pull(&self, remote: &Remote, number: Number) -> Result<Sha> {
        self.fetch(remote, format!("refs/pull/{number}/head")).await?.ok_or_else(|| {
            let problem = format!("{} has no head for pull request {number}.", remote.url);
            trouble(problem, "Check that the pull request still exists, then try again.")
        })
    }

    /// Never forced, and harmless to repeat.
    pub async fn push(&self, remote: &Remote, commit: &Sha, branch: &str) -> Result<Pushed> {
        self.push_over(remote, commit, branch, None).await
    }

    /// Like [`Self::push`], but replaces the branch if it still ends at `lease`.
    pub async fn push_over(
        &self,
        remote: &Remote,
        commit: &Sha,
        branch: &str,
        lease: Option<Sha>,
    ) -> Result<Pushed> {
        if !branch.starts_with(BRANCH_PREFIX) {
            return Ok(Pushed::Refused(format!("{branch:?} is not under {BRANCH_PREFIX}")));
        }
        let (target, to, sha) = (branch_ref(branch)?, remote.clone(), commit.clone());
        let refusal = self.with(move |repo| push(repo, &to, &sha, &target, lease.as_ref())).await?;
        let Some(refusal) = refusal else { return Ok(Pushed::Done) };
        // Servers word a lost race in many ways, so the branch itself decides.
        Ok(match self.fetch_branch(remote, branch).await? {
            Some(tip) if self.is_ancestor(commit, &tip).await? => Pushed::Done,
            Some(tip) if !self.is_ancestor(&tip, commit).await? => Pushed::Overtaken,
            _ => Pushed::Refused(refusal),
        })
    }

    async fn fetch(&self, remote: &Remote, source: String) -> Result<Option<Sha>> {
        let (remote, cancel) = (remote.clone(), CancellationToken::new());
        let _ends_with_this_future = cancel.clone().drop_guard();
        self.with(move |repo| {
            let mut fetch = Fetch::begin(repo, &remote, &cancel)?;
            let tip = fetch.tip_of(&source)?;
            fetch.follow_tags()?;
            Ok(tip.map(sha_of))
        })
        .await
    }
}

fn branch_ref(name: &str) -> Result<String> {
    let full = format!("refs/heads/{name}");
    if name.contains('\0') || !Reference::is_valid_name(&full) {
        return Err(trouble(format!("{name:?} is not a branch name."), "Rename the branch."));
    }
    Ok(full)
}

/// Tells the next fetch what is here. Its name is flat, since over time branch `a` can give way
/// to `a/b`.
pub(super) fn fetched_ref(source: &str) -> String {
    format!("refs/fullsend/fetched/{}", hex::encode(Sha256::digest(source)))
}

/// The mirror's one fetch at a time.
pub(super) struct Fetch<'a> {
    repo: &'a Repository,
    remote: &'a Remote,
    connection: git2::Remote<'a>,
    cancel: &'a CancellationToken,
    _lock: File,
}

impl<'a> Fetch<'a> {
    pub fn begin(
        repo: &'a Repository,
        remote: &'a Remote,
        cancel: &'a CancellationToken,
    ) -> Result<Self, Fault> {
        let _lock = lock(repo.path(), "fetch")?;
        super::packs::tidy(repo)?;
        Ok(Self { repo, remote, connection: remote.connect(repo)?, cancel, _lock })
    }

    /// Fetches a ref, or a commit by its id.
    pub fn tip_of(&mut self, source: &str) -> Result<Option<Oid>, Fault> {
        let repo = self.repo;
        remove_stale(&repo.path().join(INCOMING))?;
        remove_stale(&repo.path().join(format!("{INCOMING}.lock")))?;
        let (refspec, mut options) = (format!("+{source}:{INCOMING}"), self.options()?);
        let fetched = self.connection.fetch(&[refspec], Some(&mut options), None);
        fetched.map_err(|error| self.remote.explain(&error))?;
        let Some(tip) = super::if_found(repo.refname_to_id(INCOMING))? else { return Ok(None) };
        let name = fetched_ref(source);
        set_ref(repo, &name, tip)?;
        // Its time tells a prune that it is in use, even if it has not moved.
        let _ =
            File::open(repo.path().join(name)).and_then(|it| it.set_modified(SystemTime::now()));
        Ok(Some(tip))
    }

    /// Takes the tags that the server named during [`Self::tip_of`].
    fn follow_tags(&self) -> Result<(), Fault> {
        let tags = Tags::among(self.repo, self.connection.list()?)?;
        let missing = tags.missing(self.repo)?;
        if !missing.is_empty() {
            let mut connection = self.remote.connect(self.repo)?;
            let downloaded = connection.download(&missing, Some(&mut self.options()?));
            downloaded.map_err(|error| self.remote.explain(&error))?;
        }
        tags.record(self.repo)
    }

    fn options(&self) -> Result<FetchOptions<'a>, Fault> {
        let cancel = self.cancel;
        let mut callbacks = RemoteCallbacks::new();
        callbacks.transfer_progress(move |_| !cancel.is_cancelled());
        callbacks.sideband_progress(move |_| !cancel.is_cancelled());
        let mut options = FetchOptions::new();
        options
            .remote_callbacks(callbacks)
            .proxy_options(self.remote.proxy()?)
            .follow_redirects(RemoteRedirect::None)
            .download_tags(AutotagOption::None)
            .update_fetchhead(false)
            .custom_headers(&[&self.remote.authorization()])?;
        Ok(options)
    }
}

/// The reason, if the branch was not updated.
fn push(
    repo: &Repository,
    remote: &Remote,
    commit: &Sha,
    target: &str,
    lease: Option<&Sha>,
) -> Result<Option<String>, Fault> {
    let commit = find_commit(repo, commit)?.id();
    let (mut refusal, mut server_said) = (None, Vec::new());
    let sent = {
        let mut callbacks = RemoteCallbacks::new();
        callbacks.push_update_reference(|_, status| {
            refusal = status.map(str::to_owned);
            Ok(())
        });
        callbacks.sideband_progress(|text| {
            server_said.extend(text.iter().take(MAX_SERVER_MESSAGE_BYTES - server_said.len()));
            true
        });
        callbacks.push_negotiation(|updates| {
            let held = |lease: &Sha| updates.iter().all(|update| sha_of(update.src()) == *lease);
            let moved = git2::Error::new(
                ErrorCode::NotFastForward,
                git2::ErrorClass::Reference,
                "the branch has moved",
            );
            if lease.is_none_or(held) { Ok(()) } else { Err(moved) }
        });
        let force = if lease.is_some() { "+" } else { "" };
        let mut options = PushOptions::new();
        options
            .remote_callbacks(callbacks)
            .proxy_options(remote.proxy()?)
            .follow_redirects(RemoteRedirect::None)
            .custom_headers(&[&remote.authorization()])?;
        remote.connect(repo)?.push(&[format!("{force}{commit}:{target}")], Some(&mut options))
    };
    match sent {
        Ok(()) => Ok(refusal.map(|reason| {
            format!("{reason}\n{}", String::from_utf8_lossy(&server_said)).trim().to_owned()
        })),
        Err(error) if error.code() == ErrorCode::NotFastForward => Ok(Some(error.message().into())),
        Err(error) if http_status(&error) == Some(403) => {
            let problem = "The token may not write to this repository, or a rate limit is reached.";
            let trouble = trouble(problem, "If it lasts, give the token write access to contents");
            Err(Trouble { retry_at: Some(Timestamp::now()), ..trouble }.into())
        }
        Err(error) => Err(remote.explain(&error).into()),
    }
}
