//! The demo without a dashboard: it settles the split itself, and checks what became of it.

use super::Stage;
use super::story::Plot;
use crate::domain::{Action, Number, Row, State};
use crate::protocol::{Call, Client, Reply};
use anyhow::{Context, Result, bail, ensure};
use std::collections::BTreeMap;
use std::time::Duration;

const PATIENCE: Duration = Duration::from_mins(3);

/// Tells each step, and succeeds only if the fix is merged and traced.
pub async fn play_through(stage: &Stage, tell: impl Fn(&str) -> Result<()>) -> Result<()> {
    tell("The real daemon, sandbox and git, against a practice GitHub and a scripted model.")?;
    let played = tokio::time::timeout(PATIENCE, follow(stage, &tell)).await;
    played.context("The demo did not reach its end")??;

    let fixed = stage.forge.file_on_main("bin/slug").is_some_and(|text| text.contains("tr -s"));
    ensure!(fixed, "The fix is not on main.");
    let comments = stage.forge.comments(Plot::Split.number())?;
    let trace = comments.iter().find(|comment| comment.starts_with("## Fullsend flow trace"));
    let trace = trace.context("The issue has no flow trace.")?;
    tell(&format!(
        "\n{}\n\nThe fix is merged and traced.",
        crate::guard::visible_text(trace).trim_end()
    ))
}

async fn follow(stage: &Stage, tell: &impl Fn(&str) -> Result<()>) -> Result<()> {
    let endings = [
        (Plot::Split, State::RequiresManualReview),
        (Plot::Rework, State::ReadyForMerge),
        (Plot::Duplicate, State::Duplicate),
        (Plot::NotReady, State::NotReady),
        (Plot::Outsider, State::NeedsGoAhead),
    ];
    let mut watch = Client::connect(&stage.paths.socket).await?;
    let mut rows: BTreeMap<Number, Row> = BTreeMap::new();
    let mut reply = watch.call(Call::Watch).await?;
    loop {
        let changed = match reply {
            Reply::Overview(overview) => overview.items,
            Reply::Changed { items, .. } => items,
            _ => Vec::new(),
        };
        for row in changed {
            let (number, status) = (row.number, &row.status);
            if !rows.contains_key(&number) {
                tell(&format!("#{number} {:<22} {}", "opened", row.title))?;
            }
            if status.state != State::Queued
                && rows.get(&number).is_none_or(|known| known.status.reason != status.reason)
            {
                tell(&format!("#{number} {:<22} {}", status.state, status.reason))?;
            }
            if matches!(status.state, State::Blocked | State::NeedsHuman) {
                bail!("#{number} cannot go on. {}", status.reason);
            }
            rows.insert(number, row);
        }
        let state_of = |plot: Plot| rows.get(&plot.number()).map(|row| row.status.state);
        if endings.iter().all(|(plot, state)| state_of(*plot) == Some(*state)) {
            return settle(stage, &rows[&Plot::Split.number()], tell).await;
        }
        reply = watch.next().await?;
    }
}

async fn settle(stage: &Stage, split: &Row, tell: &impl Fn(&str) -> Result<()>) -> Result<()> {
    let mut client = Client::connect(&stage.paths.socket).await?;
    let Reply::Detail(detail) = client.call(Call::Detail { item: split.item() }).await? else {
        bail!("The daemon did not show the split.");
    };
    tell(&format!("\nThe split on #{}:", split.number))?;
    for seat in detail.rounds.iter().flat_map(|round| &round.seats) {
        let result = &seat.progress.done().context("A reviewer failed.")?.result;
        tell(&format!(
            "  {:<12} {:<16} {}",
            seat.lens.name(),
            result.verdict.name(),
            result.summary
        ))?;
    }
    let head = Some(split.status.head.to_string());
    for action in [Action::Approve { head: head.clone(), note: None }, Action::Merge { head }] {
        let name = action.name();
        if let Reply::Done(answer) = client.call(Call::Act { item: split.item(), action }).await? {
            tell(&format!("$ fullsend {name} {}\n{answer}", split.number))?;
        }
    }
    Ok(())
}
