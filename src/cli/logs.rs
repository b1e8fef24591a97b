//! `fullsend logs`

use super::context::{Context, detail, unexpected};
use super::output::{self, local_time};
use super::show::agent_of;
use crate::domain::{Detail, Entry, ItemRef, RunKey, RunState, RunSummary, Step, cost};
use crate::guard::terminal_text;
use crate::protocol::{Call, Client, Reply};
use anyhow::{Result, ensure};
use std::collections::HashMap;
use std::time::Duration;

const FOLLOW_INTERVAL: Duration = Duration::from_millis(300);

pub async fn run(
    context: &Context,
    item: ItemRef,
    follow: bool,
    only: Option<RunKey>,
) -> Result<()> {
    let mut reader =
        Reader { client: context.connect().await?, offsets: HashMap::new(), current: None };
    loop {
        // Taken before the transcripts, so that a run which has ended here is printed whole.
        let detail = detail(&mut reader.client, item.clone()).await?;
        let item = detail.row.item();
        let mut runs = detail.runs.clone();
        runs.retain(|run| only.as_ref().is_none_or(|key| *key == run.key));
        runs.sort_by_key(|run| run.started_at);
        ensure!(
            only.is_none() || !runs.is_empty(),
            "{item} has no such run. `fullsend show {item}` lists them."
        );
        for run in &runs {
            reader.print_more(&detail, run).await?;
        }
        let more_to_come = runs.iter().any(|run| run.state == RunState::Running)
            || (only.is_none() && detail.row.status.state.is_working());
        if follow && more_to_come {
            tokio::time::sleep(FOLLOW_INTERVAL).await;
            continue;
        }
        if follow || runs.is_empty() {
            let none = if runs.is_empty() { " and has had no run" } else { "" };
            output::note(&format!(
                "{item} is {}{none}. {}",
                detail.row.status.state, detail.row.status.reason
            ));
        }
        return Ok(());
    }
}

struct Reader {
    client: Client,
    /// How much of each transcript has been printed.
    offsets: HashMap<RunKey, u64>,
    /// The run whose heading was printed last.
    current: Option<RunKey>,
}

impl Reader {
    async fn print_more(&mut self, detail: &Detail, run: &RunSummary) -> Result<()> {
        let offset = self.offsets.entry(run.key.clone()).or_default();
        loop {
            let call =
                Call::Transcript { item: detail.row.item(), run: run.key.clone(), offset: *offset };
            let Reply::Transcript { entries, next_offset } = self.client.call(call).await? else {
                return Err(unexpected());
            };
            if !entries.is_empty() {
                if self.current.replace(run.key.clone()).as_ref() != Some(&run.key) {
                    output::print(&format!("== {} ({}) ==", run.key, agent_of(detail, run)))?;
                }
                output::print(&entries.iter().map(lines).collect::<String>())?;
            }
            if std::mem::replace(offset, next_offset) >= next_offset {
                return Ok(());
            }
        }
    }
}

fn lines(entry: &Entry) -> String {
    let (kind, text) = match &entry.step {
        Step::Note { text } => ("note", text),
        Step::Prompt { text } => ("prompt", text),
        Step::Text { text } => ("agent", text),
        Step::Call { tool, input } => ("call", &format!("{tool}: {input}")),
        Step::Output { text, failed } => (if *failed { "failed" } else { "output" }, text),
        Step::Cost { charge } => (
            "cost",
            &format!("{}, {} tokens", cost(charge.usd, charge.estimated), charge.usage.total()),
        ),
        Step::Result { json } => ("result", json),
    };
    let label = format!("{} {kind:<7}", local_time(entry.at, "%T"));
    let indented =
        terminal_text(text).trim_end().replace('\n', &format!("\n{}", " ".repeat(label.len())));
    format!("{label}{indented}\n")
}
