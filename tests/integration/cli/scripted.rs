//! A daemon's socket with scripted answers, and the views that it answers with.

use super::user::User;
use fullsend::domain::{Detail, Role, Row, RunState, RunSummary, Sha, State, Status, Timestamp};
use fullsend::protocol::{Call, Envelope, Reply};
use std::io::{BufRead, BufReader, Write};
use std::os::unix::net::UnixListener;
use std::sync::mpsc::{Receiver, channel};

/// Returns the calls that it gets.
pub fn daemon(
    user: &User,
    mut answer: impl FnMut(&Call) -> Reply + Send + 'static,
) -> Receiver<Call> {
    let listener = UnixListener::bind(user.state_file(|paths| paths.socket)).unwrap();
    let (sender, calls) = channel();
    std::thread::spawn(move || {
        for stream in listener.incoming().map_while(Result::ok) {
            for line in BufReader::new(&stream).lines().map_while(Result::ok) {
                let Envelope { call, .. } = serde_json::from_str(&line).unwrap();
                let reply = serde_json::to_string(&answer(&call)).unwrap();
                sender.send(call).ok();
                writeln!(&stream, "{reply}").ok();
            }
        }
    });
    calls
}

pub fn head() -> Sha {
    Sha("abc1234".repeat(6)[..40].into())
}

pub fn row(number: u64, state: State, title: &str, reason: &str) -> Row {
    Row {
        repo: "acme/app".parse().unwrap(),
        number,
        pull: Some(number + 1),
        title: title.into(),
        url: format!("https://example.org/acme/app/issues/{number}"),
        author: Some("reporter".into()),
        status: Status {
            state,
            reason: reason.into(),
            head: head(),
            needs_person: state == State::RequiresManualReview,
            ..Status::default()
        },
        cost_usd: 0.42,
        estimated: false,
        refused_hosts: Vec::new(),
        since: Timestamp::UNIX_EPOCH,
    }
}

pub fn detail(state: State) -> Box<Detail> {
    Box::new(Detail {
        row: row(1, state, "Totals are off by one", "Approve, rework or reject."),
        trace_id: "4bf92f35".into(),
        body: String::new(),
        pull_url: Some("https://example.org/acme/app/pull/2".into()),
        comments: Vec::new(),
        ask: None,
        trouble: None,
        similar: Vec::new(),
        passes: Vec::new(),
        attempts: Vec::new(),
        check_results: Vec::new(),
        test_result: None,
        test_runs: Vec::new(),
        tests_are_off: false,
        head_checks: Vec::new(),
        rounds: Vec::new(),
        runs: Vec::new(),
        timeline: Vec::new(),
        audit: Vec::new(),
    })
}

pub fn run(state: RunState) -> RunSummary {
    RunSummary {
        key: "code-1".into(),
        role: Role::Code,
        agent: "main".into(),
        state,
        started_at: Timestamp::UNIX_EPOCH,
        ended_at: Timestamp::from_second(95).ok(),
        cost_usd: 0.42,
        estimated: false,
        tokens: 31_000,
    }
}
