//! What the tests' daemon knows, and how it answers.

use super::split;
use fullsend::domain::*;
use fullsend::protocol::{Call, Reply};

pub const HEAD: &str = "4be91c7";
pub const EARLIER_HEAD: &str = "a07d3f2";
pub const LATER_HEAD: &str = "c55e810";

pub const SPLIT: Number = 12;
pub const MERGEABLE: Number = 9;
pub const OUTSIDERS: Number = 17;
pub const BLOCKED: Number = 21;

const ENTRIES_AT_A_TIME: usize = 100;

pub fn now() -> Timestamp {
    "2026-03-14T12:00:00Z".parse().unwrap()
}

pub fn ago(minutes: i64) -> Timestamp {
    now() - jiff::SignedDuration::from_mins(minutes)
}

pub fn sha(start: &str) -> Sha {
    Sha(format!("{start:0<40}"))
}

pub fn item(number: Number) -> ItemRef {
    ItemRef { repo: Some("acme/shop".parse().unwrap()), number }
}

pub fn row(number: Number, state: State, title: &str, reason: &str) -> Row {
    let (phase, votes) = match state {
        State::RequiresManualReview => {
            let verdicts = [Verdict::Approve, Verdict::RequestChanges, Verdict::Approve];
            (Some(Phase::Review), verdicts.map(Vote::Cast).into())
        }
        State::ReadyForMerge => (Some(Phase::Merge), vec![Vote::Cast(Verdict::Approve); 3]),
        State::Merged => (Some(Phase::Done), vec![Vote::Cast(Verdict::Approve); 3]),
        State::Reviewing => {
            (Some(Phase::Review), vec![Vote::Cast(Verdict::Comment), Vote::Pending, Vote::Pending])
        }
        State::Coding | State::Blocked => (Some(Phase::Code), vec![]),
        _ => (None, vec![]),
    };
    let has_pull = !votes.is_empty();
    let can_allow = matches!(state, State::NeedsGoAhead | State::Blocked);
    Row {
        repo: item(number).repo.unwrap(),
        number,
        pull: has_pull.then_some(number + 1),
        title: title.into(),
        url: format!("https://github.example/acme/shop/issues/{number}"),
        author: Some("reporter".into()),
        status: Status {
            state,
            reason: reason.into(),
            head: if has_pull { sha(HEAD) } else { Sha::default() },
            phase,
            needs_person: can_allow
                || matches!(state, State::RequiresManualReview | State::ReadyForMerge),
            can_allow,
            votes,
            checks: has_pull.then_some(CheckState::Passed),
            tests: has_pull.then_some(TestStatus::Passed),
        },
        cost_usd: if phase.is_some() { (7 * number) as f64 / 100.0 } else { 0.0 },
        estimated: false,
        refused_hosts: Vec::new(),
        since: ago(number as i64),
    }
}

pub fn bare_detail(row: &Row) -> Detail {
    Detail {
        row: row.clone(),
        trace_id: "7f3a9c".into(),
        body: String::new(),
        pull_url: row.pull.map(|pull| format!("https://github.example/acme/shop/pull/{pull}")),
        comments: vec![],
        ask: None,
        trouble: None,
        similar: vec![],
        passes: vec![],
        attempts: vec![],
        check_results: vec![],
        test_result: None,
        test_runs: vec![],
        tests_are_off: false,
        head_checks: vec![],
        rounds: vec![],
        runs: vec![],
        timeline: vec![],
        audit: vec![],
    }
}

pub fn ask(subject: Subject, pin: &str) -> Option<Ask> {
    Some(Ask { question: "Let an agent read this issue?".into(), subject, pin: pin.into() })
}

fn stats() -> Stats {
    let spend =
        |name: &str, usd: f64| Spend { name: name.into(), usd, tokens: 1000, estimated: false };
    let stage = |state, median_seconds| StageTime { state, visits: 9, median_seconds };
    let record = |lens, approvals, sided_with_maintainer| ReviewerRecord {
        agent: "main".into(),
        lens,
        reviews: 20,
        approvals,
        splits: 6,
        sided_with_maintainer,
    };
    let days = (1..=14).filter(|day| day % 6 != 0);
    Stats {
        total_usd: 41.2,
        merged_pulls: 17,
        usd_per_merged_pull: Some(2.42),
        by_day: days
            .map(|day| spend(&format!("2026-03-{day:02}"), (day * 5 % 7 + 1) as f64))
            .collect(),
        by_repo: vec![spend("acme/shop", 33.0), spend("acme/site", 8.2)],
        by_item: vec![spend("acme/shop#12", 4.1), spend("acme/shop#9", 2.9)],
        by_role: vec![spend("review", 21.0), spend("code", 14.0), spend("triage", 6.2)],
        stages: vec![
            stage(State::Triaging, 48.0),
            stage(State::Coding, 190.0),
            stage(State::Reviewing, 95.0),
        ],
        reviewers: vec![record(Lens::Correctness, 16, 5), record(Lens::Security, 12, 2)],
    }
}

#[derive(Default)]
pub struct World {
    pub health: Health,
    pub repos: Vec<RepoStatus>,
    pub items: Vec<Detail>,
    pub patch: String,
    pub transcript: Vec<Entry>,
    pub stats: Stats,
    /// Every action is refused with this.
    pub refusal: Option<String>,
    pub calls: Vec<Call>,
}

impl World {
    pub fn empty() -> Self {
        let health = Health {
            account: "maintainer".into(),
            quota: Some(Quota { remaining: 4812, limit: 5000, resets_at: now() }),
            day_budget_usd: 50.0,
            ..Health::default()
        };
        let name = item(0).repo.unwrap();
        let repos = vec![RepoStatus {
            name,
            synced: true,
            listed: 8,
            allowed_hosts: vec![],
            problem: None,
        }];
        Self { health, repos, ..Self::default() }
    }

    pub fn busy() -> Self {
        let differ = "The reviewers disagree on this head. Approve it, send it back or reject it.";
        let split = row(SPLIT, State::RequiresManualReview, "Discounts are off by a cent", differ);
        let others = [
            row(MERGEABLE, State::ReadyForMerge, "Empty cart crashes checkout", "All approve."),
            row(
                OUTSIDERS,
                State::NeedsGoAhead,
                "検索で全角の商品名が見つからない",
                "An outsider opened it.",
            ),
            row(BLOCKED, State::Blocked, "Stock count goes below zero", "The set-up failed."),
            row(23, State::Coding, "Sort orders by date 📦", "The coder is at work."),
            row(19, State::Reviewing, "Export invoices as CSV", "Two reviewers are reading."),
            row(7, State::Merged, "Typo on the receipt", "Merged by maintainer."),
            row(2000, State::Backlog, "Support gift cards", "It is older than the watch."),
        ];
        let mut world = Self::empty();
        world.items = others.iter().map(bare_detail).chain([split::detail(&split)]).collect();
        let words =
            "検索で全角の商品名が見つからない\n\nSearch for **ＡＢＣ** and nothing is found.";
        world.detail(OUTSIDERS).ask = ask(Subject::Text(words.into()), "first-pin");
        world.detail(BLOCKED).row.refused_hosts = vec!["a.example".into(), "b.example".into()];
        world.detail(BLOCKED).trouble = Some(Trouble {
            output: Some("error: could not connect to a.example".into()),
            ..Trouble::new(
                TroubleKind::Setup,
                "The set-up failed.",
                "Allow the host, or fix `setup`.",
            )
        });
        (world.health.running, world.health.spent_today_usd) = (3, 6.37);
        Self {
            patch: split::PATCH.into(),
            transcript: split::transcript(),
            stats: stats(),
            ..world
        }
    }

    pub fn detail(&mut self, number: Number) -> &mut Detail {
        self.items.iter_mut().find(|detail| detail.row.number == number).unwrap()
    }

    fn rows(&self) -> Vec<Row> {
        self.items.iter().map(|detail| detail.row.clone()).collect()
    }

    pub fn overview(&self) -> Reply {
        let (daemon, repos) = (self.health.clone(), self.repos.clone());
        Reply::Overview(Overview { daemon, repos, items: self.rows() })
    }

    /// Makes a change, and says what a watcher is told of it.
    pub fn change(&mut self, change: impl FnOnce(&mut Self)) -> Reply {
        let before = self.rows();
        change(self);
        let gone =
            before.iter().filter(|old| self.items.iter().all(|it| it.row.item() != old.item()));
        let (daemon, repos) = (self.health.clone(), self.repos.clone());
        Reply::Changed { daemon, repos, items: self.rows(), gone: gone.map(Row::item).collect() }
    }

    /// The calls that change something.
    pub fn orders(&self) -> Vec<Call> {
        let is_order = |call: &&Call| {
            use Call::*;
            matches!(
                call,
                Act { .. } | AllowHost { .. } | WithdrawHost { .. } | Pause | Resume | Shutdown
            )
        };
        self.calls.iter().filter(is_order).cloned().collect()
    }

    pub fn answer(&mut self, call: &Call) -> Reply {
        self.calls.push(call.clone());
        match call {
            Call::Overview | Call::Watch => self.overview(),
            Call::Detail { item } => match self.items.iter().find(|it| it.row.item() == *item) {
                Some(detail) => Reply::Detail(Box::new(detail.clone())),
                None => Reply::Refused(format!("There is no {item}.")),
            },
            Call::Diff { head, .. } => Reply::Diff(Patch {
                to: head.clone(),
                text: self.patch.clone(),
                ..Patch::default()
            }),
            // An entry stands for a kibibyte.
            Call::Transcript { offset, .. } => {
                let rest = self.transcript.iter().skip(*offset as usize >> 10);
                let entries: Vec<_> = rest.take(ENTRIES_AT_A_TIME).cloned().collect();
                Reply::Transcript { next_offset: offset + ((entries.len() as u64) << 10), entries }
            }
            Call::Stats => Reply::Stats(self.stats.clone()),
            _ if self.refusal.is_some() => Reply::Refused(self.refusal.clone().unwrap()),
            Call::Act { item, action } => Reply::Done(format!("Did {} on {item}.", action.name())),
            _ => Reply::Done("Done.".into()),
        }
    }
}
