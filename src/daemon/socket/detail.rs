//! One item in full: its history, its diffs and its commits.

use super::overview::row;
use crate::daemon::indexer;
use crate::daemon::repo::Repo;
use crate::domain::{Attempt, Detail, Patch, Record, Sha, Stage};
use crate::forge::ConversationQuery;
use crate::protocol::Reply;
use crate::store::{ItemId, Stored};
use crate::workflow;
use anyhow::Context;
use std::time::Duration;

const SIMILAR_SHOWN: usize = 5;
/// The backlog's comments are fetched on demand, but not waited for.
const COMMENTS_WITHIN: Duration = Duration::from_secs(2);

pub async fn detail(repo: &Repo, id: ItemId) -> anyhow::Result<Detail> {
    let store = &repo.services.store;
    let gone = "It was deleted, or transferred to another repository.";
    let issue = store.issue(id.repo, id.number)?.context(gone)?;
    let comments = match store.thread(id)? {
        None if issue.comment_count > 0 => {
            let query = ConversationQuery { comments: vec![id.number], ..Default::default() };
            let fetched = tokio::time::timeout(
                COMMENTS_WITHIN,
                repo.forge().conversation(&repo.name, &query),
            );
            fetched.await.ok().and_then(Result::ok).unwrap_or_default().comments
        }
        stored => stored.unwrap_or_default(),
    };
    let mut similar = Vec::new();
    if !issue.is_pull {
        let text = (issue.number, issue.title.clone(), issue.body.clone());
        similar = indexer::similar(repo, text, SIMILAR_SHOWN).await.unwrap_or_default();
        similar.iter_mut().for_each(|candidate| candidate.body.clear());
    }
    // No waiting from here on, so that the row and the record are of one moment.
    let _no_plan_meanwhile = repo.merge_line.lock();
    let Stored { record, status, mut view, .. } = store.item(id)?.unwrap_or_default();
    if status.is_none() && issue.open {
        view.ask = Some(workflow::opening_ask(&issue, record.seen.head.as_ref()));
    }
    Ok(Detail {
        row: row(repo, store.summary(id)?.context(gone)?),
        timeline: workflow::timeline(&record, &store.journal(id)?, &repo.facts(), &issue.url),
        runs: store.runs(id)?,
        audit: store.audit(id)?,
        test_result: record.shown_tests().cloned(),
        test_runs: record.test_runs,
        tests_are_off: repo.policy().tests_are_off(),
        trace_id: record.trace_id,
        body: issue.body,
        pull_url: view.pull_url,
        ask: view.ask,
        trouble: view.trouble,
        head_checks: view.head_checks,
        passes: record.passes,
        attempts: record.attempts,
        check_results: record.checks,
        rounds: record.rounds,
        comments,
        similar,
    })
}

pub async fn diff(
    repo: &Repo,
    id: ItemId,
    head: &Sha,
    since: Option<Sha>,
) -> anyhow::Result<Patch> {
    let Stored { record, view, .. } = repo.services.store.item(id)?.unwrap_or_default();
    let mirror = repo.mirror().await?;
    let unpushed = unpushed_attempt(&record)
        .filter(|attempt| attempt.change().is_some_and(|c| c.commit == *head));
    let attempt = unpushed
        .or(record.attempts.last().filter(|_| matches!(record.stage(), Stage::Coding { .. })));
    let branch = attempt.map(|it| it.base_branch.clone()).or(record.seen.base_branch.clone());
    let branch = branch.unwrap_or_else(|| repo.facts().default_branch);
    let first_parent = unpushed.filter(|attempt| attempt.start.is_none()).and_then(Attempt::change);
    // A draft or an unpushed change may hold more of the base branch than the forge's `base` does.
    let is_draft =
        record.troubles.values().filter_map(|it| it.ask.as_ref()).any(|it| it.pin == head.0);
    let base = match (first_parent, view.base.filter(|_| unpushed.is_none() && !is_draft)) {
        (Some(change), _) => change.parent.clone(),
        (None, Some(base)) => base,
        (None, None) => mirror
            .fetch_branch(&repo.remote().await?, &branch)
            .await?
            .context("The base branch is gone.")?,
    };
    repo.fetch_missing(&base, &branch, head, record.pull.unwrap_or(id.number)).await?;
    if let Some(since) = since {
        let patch = mirror.patch_since(&base, &since, head).await?;
        return patch.with_context(|| {
            format!("{} is no longer to be had. See the whole change.", since.short())
        });
    }
    let from = mirror
        .merge_base(&base, head)
        .await?
        .context("The change shares no history with its base.")?;
    Ok(mirror.patch(&from, head).await?)
}

pub async fn locate(repo: &Repo, id: ItemId) -> anyhow::Result<Reply> {
    let Stored { record, .. } = repo.services.store.item(id)?.unwrap_or_default();
    let is_pull = repo.services.store.issue(id.repo, id.number)?.is_some_and(|issue| issue.is_pull);
    let mirror = repo.mirror().await?;
    let test = record.passes.last().and_then(|pass| pass.progress.done()?.test.as_ref());
    let commit = match (
        unpushed_attempt(&record).and_then(Attempt::change),
        record.pull.or(is_pull.then_some(id.number)),
    ) {
        (Some(change), _) => change.commit.clone(),
        (None, Some(pull)) => mirror.fetch_pull(&repo.remote().await?, pull).await?,
        (None, None) => test
            .context("There is no commit for it yet. `fullsend code` starts the coder.")?
            .commit
            .clone(),
    };
    mirror.keep(&commit).await?;
    let branch = if is_pull {
        format!("fullsend/pull-{}", id.number)
    } else {
        workflow::branch_name(id.number)
    };
    Ok(Reply::Location { repository: mirror.path().into(), commit, branch })
}

/// The last attempt, if its change waits for a push or was kept from one.
fn unpushed_attempt(record: &Record) -> Option<&Attempt> {
    let is_latest = matches!(record.stage(), Stage::Pushing { .. } | Stage::NeedsHuman(_));
    record.attempts.last().filter(|attempt| is_latest && !attempt.pushed)
}
