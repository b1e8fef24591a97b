//! `fullsend show`

use super::context::{Context, detail};
use super::output::{self, length_of_time, local_time, name_of, prefixed, section, table};
use crate::domain::{
    CommandRun, Detail, ItemRef, Moment, Progress, ReviewReport, Round, RunSummary, Seat, Tally,
    cost,
};
use crate::guard::terminal_line;
use anyhow::Result;

pub async fn run(context: &Context, item: ItemRef, json: bool) -> Result<()> {
    let mut client = context.connect().await?;
    let detail = detail(&mut client, item).await?;
    if json {
        return output::json(&detail);
    }
    let mut text = summary(&detail) + &history(&detail);
    if let Some(ask) = &detail.ask {
        let item = detail.row.item();
        let question = super::allow::question(&mut client, &item, ask).await;
        text += &format!(
            "\n{}",
            question.unwrap_or_else(|error| format!("{}\n{error}\n", ask.question))
        );
        text += &format!("`fullsend allow {item}` gives the go-ahead.\n");
    }
    output::print(&text)
}

fn summary(detail: &Detail) -> String {
    let (row, status) = (&detail.row, &detail.row.status);
    let hosts = row.refused_hosts.join(", ");
    let facts = [
        ("State", status.state.to_string()),
        ("Why", status.reason.clone()),
        ("Link", row.url.clone()),
        ("Pull request", detail.pull_url.clone().filter(|url| *url != row.url).unwrap_or_default()),
        ("Head", status.head.to_string()),
        ("Tests", status.tests.map(|tests| tests.name().to_owned()).unwrap_or_default()),
        (
            "Refused hosts",
            if hosts.is_empty() { hosts } else { format!("{hosts} (see `fullsend allow --host`)") },
        ),
        ("Cost", cost(row.cost_usd, row.estimated)),
        ("Trace id", detail.trace_id.clone()),
    ];
    let facts = facts.into_iter().filter(|(_, value)| !value.is_empty());
    let trouble = detail.trouble.as_ref().map(|trouble| {
        let words = trouble.to_string();
        prefixed("  ", if status.reason.contains(&words) { "" } else { &words })
            + &prefixed("  | ", trouble.output.as_deref().unwrap_or_default())
    });
    format!(
        "{}  {}\n{}{}",
        row.item(),
        terminal_line(&row.title),
        table(facts.map(|(name, value)| [name.to_owned(), value])),
        section("Blocked", &trouble.unwrap_or_default()),
    )
}

fn history(detail: &Detail) -> String {
    let moment = |moment: &Moment| {
        [local_time(moment.at, "%F %R"), moment.what.clone(), moment.summary.clone()]
    };
    let checks = detail.project_checks().map(|check| [name_of(check.state), check.name.clone()]);
    let rounds = (1..).zip(&detail.rounds).map(|(number, each)| round(number, each));
    [
        section("Timeline", &table(detail.timeline.iter().map(moment))),
        section("Tests", &tests(detail)),
        section("Checks", &table(checks)),
        rounds.collect(),
        section("Runs", &table(detail.runs.iter().map(|run| run_columns(detail, run)))),
    ]
    .concat()
}

fn tests(detail: &Detail) -> String {
    let Some(result) = &detail.test_result else { return String::new() };
    let mut text = prefixed("  ", &result.reason);
    text += &prefixed("  ", &detail.setup_advice().unwrap_or_default());
    for (heading, names) in result.named_tests() {
        text += &format!("  {heading}:\n");
        text.extend(names.iter().map(|name| format!("    {}\n", terminal_line(name))));
    }
    for run in &result.failures {
        text += &format!("  `{}` {}:\n", terminal_line(&run.command), ending(run));
        text += &prefixed("  | ", &run.output);
    }
    text
}

fn round(number: usize, round: &Round) -> String {
    let outcome = match round.tally {
        Some(Tally::Approved) => "all approve",
        Some(Tally::Rework) => "changes requested",
        Some(Tally::Manual) => "for a maintainer to decide",
        None => "not finished",
    };
    let mut body = String::new();
    if let Some(words) = round.coordinator.as_ref().and_then(|one| one.progress.done()) {
        body += &prefixed("  ", words);
    }
    body.extend(round.seats.iter().map(seat));
    for decision in &round.decisions {
        body += &format!("  {} decided: {}\n", decision.by, name_of(decision.choice));
        body += &prefixed("    ", decision.note.as_deref().unwrap_or_default());
    }
    let void = if round.void { " (void)" } else { "" };
    section(&format!("Round {number}, on {}: {outcome}{void}", round.head.short()), &body)
}

fn seat(seat: &Seat) -> String {
    let (verdict, body) = match &seat.progress {
        Progress::Pending => ("reviewing".into(), String::new()),
        Progress::Cancelled => ("cancelled".into(), String::new()),
        Progress::Failed(why) => ("failed".into(), prefixed("    ", why)),
        Progress::Done(report) => {
            let (verdict, risk) = (report.result.verdict.name(), report.result.security.name());
            (format!("{verdict}, security risk {risk}"), findings(report))
        }
    };
    format!("  {} ({}): {verdict}\n{body}", seat.lens.name(), seat.agent)
}

fn findings(report: &ReviewReport) -> String {
    let mut text = prefixed("    ", &report.result.summary);
    for (index, finding) in report.result.findings.iter().enumerate() {
        let line = finding.line.map(|line| format!(":{line}")).unwrap_or_default();
        text += &format!(
            "    - {} in {}{line}\n",
            finding.severity.name(),
            terminal_line(&finding.path)
        );
        text += &prefixed("      ", &finding.text);
        if let Some(proof) = report.proof_of(index) {
            let (head, base) = (ending(&proof.head), ending(&proof.base));
            let command = terminal_line(&proof.head.command);
            text +=
                &format!("      Proof `{command}` {head} on the head and {base} on the base.\n");
        }
    }
    text
}

fn ending(run: &CommandRun) -> &'static str {
    match run.exit {
        Some(0) => "passes",
        Some(_) => "fails",
        None => "times out",
    }
}

fn run_columns(detail: &Detail, run: &RunSummary) -> [String; 6] {
    let took =
        run.ended_at.map(|end| length_of_time(end.duration_since(run.started_at).as_secs_f64()));
    [
        run.key.clone(),
        agent_of(detail, run),
        name_of(run.state),
        took.unwrap_or_default(),
        cost(run.cost_usd, run.estimated),
        format!("{} tokens", run.tokens),
    ]
}

/// With a reviewer's lens, which its run's key does not tell.
pub fn agent_of(detail: &Detail, run: &RunSummary) -> String {
    match detail.seat_of(run) {
        Some(seat) => format!("{}, {}", run.agent, seat.lens.name()),
        None => run.agent.clone(),
    }
}
