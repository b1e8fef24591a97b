//! Sending one write. Its receipt is on disk first, so a crash can never hide that it may have landed.

use super::{Driver, Refresh};
use crate::daemon::lock;
use crate::daemon::repo::Repo;
use crate::domain::{Comment, Landing, Receipt, Sha, Trouble, TroubleKind};
use crate::forge::github::Error;
use crate::git::Pushed;
use crate::guard;
use crate::workflow::{Applied, Effect, Write};
use std::io::Write as _;
use std::time::Duration;

/// A write may leave this long after its receipt, so that is the time that a crash leaves on it.
const WAIT_IN_LINE: Duration = Duration::from_secs(10);

impl Driver {
    pub(super) async fn execute(&mut self, effect: &Effect) -> anyhow::Result<()> {
        let Effect { key, write } = effect;
        let store = self.daemon.store.clone();
        let earlier = self.observed.as_ref().and_then(|seen| seen.journal.get(key)).cloned();
        self.note_receipt(key, Landing::Unknown, WAIT_IN_LINE)?;
        let sent = if self.daemon.dry_run {
            Ok(self.pretend(write))
        } else {
            send(&self.repo, write).await
        };
        let applied = match sent {
            Ok(applied) => applied,
            Err(error) => match (error.downcast_ref::<Error>(), error.downcast_ref::<Trouble>()) {
                (Some(Error::Unauthorized | Error::RateLimited { .. }), _) => {
                    // This try did nothing, which says nothing of an earlier one.
                    store.save_receipt(self.id, key, earlier.as_ref())?;
                    return Err(error);
                }
                (Some(Error::Unavailable(_)), _)
                | (
                    _,
                    Some(
                        Trouble { kind: TroubleKind::Outage, .. }
                        | Trouble { retry_at: Some(_), .. },
                    ),
                ) => {
                    // The clock for "may still land" runs from here: the write may have waited in line.
                    self.note_receipt(key, Landing::Unknown, Duration::ZERO)?;
                    return Err(error.context(format!("cannot {write}")));
                }
                (Some(Error::Rejected { message, .. }), _) => Applied::Refused(message.clone()),
                _ => Applied::Refused(format!("{error:#}")),
            },
        };
        match &applied {
            Applied::Refused(why) => {
                tracing::warn!(key, "could not {write}: {why}");
                // It may have been archived, or the account's rights changed.
                lock(&self.repo.state).verified_at = None;
            }
            _ => tracing::info!(key, "{write}"),
        }
        self.failures = 0;
        self.note_receipt(key, applied.landing(), Duration::ZERO)?;
        if !self.observed.as_mut().is_some_and(|observed| observed.absorb(write, &applied)) {
            self.refresh = Refresh::Look;
        }
        if matches!(applied, Applied::Pull(_)) {
            self.last_look.tried = Default::default();
        }
        Ok(())
    }

    fn note_receipt(&mut self, key: &str, landing: Landing, ahead: Duration) -> anyhow::Result<()> {
        let receipt = Receipt { at: self.daemon.now() + ahead, landing };
        self.daemon.store.save_receipt(self.id, key, Some(&receipt))?;
        if let Some(observed) = &mut self.observed {
            observed.journal.insert(key.into(), receipt);
        }
        Ok(())
    }

    fn pretend(&mut self, write: &Write) -> Applied {
        let body =
            write.body().map(|body| format!("\n\n    {}\n", body.as_str().replace('\n', "\n    ")));
        let line = format!("{}: would {write}{}", self.name(), body.unwrap_or_default());
        writeln!(std::io::stdout(), "{}", guard::terminal_text(&line)).ok();
        let applied = match write {
            Write::Push { .. } | Write::OpenPull { .. } | Write::Merge { .. } => {
                return Applied::Refused("a dry run ends here".into());
            }
            Write::Comment { on, body } => Applied::Comment(Comment {
                id: u64::MAX - self.pretended.len() as u64,
                on: *on,
                author: Some(self.daemon.account()),
                body: body.to_string(),
                ..Comment::default()
            }),
            _ => Applied::Done,
        };
        self.pretended.push((write.clone(), applied.clone()));
        applied
    }
}

async fn send(repo: &Repo, write: &Write) -> anyhow::Result<Applied> {
    let api = &repo.api;
    match write {
        Write::Comment { on, body } => {
            return Ok(Applied::Comment(api.comment(*on, body.as_str()).await?));
        }
        Write::EditComment { id, body } => {
            return Ok(Applied::Comment(api.edit_comment(*id, body.as_str()).await?));
        }
        Write::Push { commit, branch, replaces } => {
            return push(repo, commit, branch, replaces).await;
        }
        Write::OpenPull { title, body, branch, base } => {
            let pull = match api.open_pull(title, body.as_str(), branch, base).await {
                // The branch may have an open pull request already, and one is all that an issue gets.
                Err(error @ Error::Rejected { status: 422, .. }) => api
                    .pulls_from_branch(branch)
                    .await?
                    .into_iter()
                    .find(|pull| pull.open)
                    .ok_or(error)?,
                opened => opened?,
            };
            return Ok(Applied::Pull(Box::new(pull)));
        }
        Write::React { comment } => api.react(*comment).await?,
        Write::AddLabel { on, name, .. } => api.add_label(*on, name).await?,
        Write::RemoveLabel { on, name } => api.remove_label(*on, name).await?,
        Write::CloseDuplicate { number, of } => {
            api.close_as_duplicate(*number, api.issue(*of).await?.id).await?
        }
        Write::Reopen { number } => api.reopen(*number).await?,
        Write::ClosePull { number } => api.close_pull(*number).await?,
        Write::Status { head, state, description, url } => {
            api.set_status(head, *state, description, url.as_deref()).await?
        }
        Write::Merge { number, head, method: Some(method) } => {
            drop(api.merge(*number, head, *method).await?)
        }
        Write::Merge { number, head, method: None } => api.enqueue(*number, head).await?,
        Write::LeaveQueue { number } => api.dequeue(*number).await?,
    }
    Ok(Applied::Done)
}

async fn push(
    repo: &Repo,
    commit: &Sha,
    branch: &str,
    replaces: &[Sha],
) -> anyhow::Result<Applied> {
    let (mirror, remote) = (repo.mirror().await?, repo.remote().await?);
    let mut lease = None;
    loop {
        match mirror.push_over(&remote, commit, branch, lease.clone()).await? {
            Pushed::Done => return Ok(Applied::Done),
            Pushed::Refused(why) => return Ok(Applied::Refused(why)),
            Pushed::Overtaken => match mirror.fetch_branch(&remote, branch).await? {
                Some(tip) if replaces.contains(&tip) && lease.is_none() => lease = Some(tip),
                Some(tip) => return Ok(Applied::Overtaken(tip)),
                None => {
                    return Ok(Applied::Refused("the branch was deleted during the push".into()));
                }
            },
        }
    }
}
