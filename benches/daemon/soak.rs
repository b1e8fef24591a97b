//! Fifty busy repositories and random faults. It fails unless memory stays flat and every item ends right.

use crate::cast::{self, Plot};
use crate::rig::Rig;
use crate::table::median;
use fullsend::domain::{Number, Row, State};
use fullsend::guard::Marker;
use std::collections::{BTreeSet, HashMap};
use std::sync::atomic::{AtomicU64, Ordering::Relaxed};
use std::time::{Duration, Instant};
use testkit::github::{Fault, MAINTAINER, PracticeRepo};
use testkit::model::Move;

const NEW_ISSUE_EVERY: Duration = Duration::from_secs(3);
/// Between the second sixth of the run and the last.
const ALLOWED_GROWTH: f64 = 1.15;

static GITHUB_FAULTS: AtomicU64 = AtomicU64::new(0);
static MODEL_FAULTS: AtomicU64 = AtomicU64::new(0);

struct Case {
    repo: PracticeRepo,
    issue: Number,
    plot: Plot,
    by_outsider: bool,
    decided: bool,
}

pub fn run(minutes: u64) {
    let mut rig = Rig::new(50, |turn| {
        let fault = [Move::error(529, "Overloaded", Some(1)), Move::break_off()]
            .into_iter()
            .nth(fastrand::usize(..100));
        fault
            .inspect(|_| _ = MODEL_FAULTS.fetch_add(1, Relaxed))
            .unwrap_or_else(|| cast::play(turn))
    });
    rig.repos.iter().for_each(cast::add_ci);
    rig.add_backlog(2000);
    rig.start(
        "poll_interval = \"2s\"\nrequests_per_minute = 3000\nwrite_interval = \"0s\"",
        "merge = \"auto\"\nsettle = \"1s\"\ntest = \"true\"",
    );
    let mut dice = fastrand::Rng::with_seed(3);
    rig.github.intercept(move |request| {
        fault(&mut dice, request.is_write()).inspect(|_| _ = GITHUB_FAULTS.fetch_add(1, Relaxed))
    });

    let (began, mut random) = (Instant::now(), fastrand::Rng::with_seed(4));
    let (mut cases, mut resident) = (Vec::new(), Vec::new());
    while began.elapsed() < Duration::from_mins(minutes) {
        let (repo, plot) =
            (random.choice(&rig.repos).unwrap().clone(), random.choice(Plot::ALL).unwrap());
        let by_outsider = random.u8(..10) == 0;
        let issue =
            plot.open(&repo, if by_outsider { "reporter" } else { MAINTAINER }, cases.len());
        cases.push(Case { repo, issue, plot, by_outsider, decided: false });
        let chatted = random.choice(&cases).unwrap();
        chatted.repo.comment("passer-by", chatted.issue, "Me too.");
        settle_splits(&mut cases);
        std::thread::sleep(NEW_ISSUE_EVERY);
        resident.push(rig.resident_mib());
        if cases.len() % 100 == 0 {
            println!(
                "{:>3} min: {} issues, {:.1} MiB, {} open files",
                began.elapsed().as_secs() / 60,
                cases.len(),
                rig.resident_mib(),
                rig.open_files()
            );
        }
    }

    rig.github.intercept(|_| None);
    let patience = Instant::now() + Duration::from_mins(5);
    let flaws = loop {
        std::thread::sleep(NEW_ISSUE_EVERY);
        settle_splits(&mut cases);
        let rows: HashMap<_, _> = rig
            .overview()
            .items
            .into_iter()
            .map(|row| ((row.repo.clone(), row.number), row))
            .collect();
        let flaw = |case: &Case| {
            let row = &rows[&(case.repo.name(), case.issue)];
            Some(format!(
                "{} ({:?}): {}. It is {}: {}",
                row.item(),
                case.plot,
                case.flaw(row)?,
                row.status.state,
                row.status.reason
            ))
        };
        let flaws: Vec<_> = cases.iter().filter_map(flaw).collect();
        if flaws.is_empty() || Instant::now() > patience {
            break flaws;
        }
    };
    let sixth = |index: usize| {
        median(
            resident[resident.len() * index / 6..resident.len() * (index + 1) / 6].iter().copied(),
        )
    };
    println!(
        "{} issues, {} merged, {} requests, {} GitHub faults, {} model faults, {} items wrong",
        cases.len(),
        cases.iter().filter(|case| !case.repo.issue(case.issue).open).count(),
        rig.github.counters().requests,
        GITHUB_FAULTS.load(Relaxed),
        MODEL_FAULTS.load(Relaxed),
        flaws.len()
    );
    println!("Median resident MiB in each sixth: {:.1?}", [0, 1, 2, 3, 4, 5].map(sixth));
    assert!(flaws.is_empty(), "{}", flaws.join("\n"));
    assert!(sixth(5) <= sixth(1) * ALLOWED_GROWTH, "memory grows");
}

/// In ten thousand: one write in twenty fails, and one read in a hundred.
fn fault(dice: &mut fastrand::Rng, is_write: bool) -> Option<Fault> {
    Some(match (dice.u16(..10_000), is_write) {
        (0, _) => Fault::SecondaryLimit { retry_after: Some(2) },
        (1, _) => Fault::PrimaryLimit { seconds: 2 },
        (2..4, _) => Fault::StallBefore,
        (4..8, true) => Fault::StallAfter,
        (8..40, _) => Fault::Delay(Duration::from_secs(1)),
        (40..70, _) | (100..240, true) => Fault::Status(502),
        (70..100, _) | (240..370, true) => Fault::LoseAnswer,
        (370..500, true) => Fault::StatusAfter(500),
        _ => return None,
    })
}

/// As a maintainer would on GitHub, under the same login as fullsend.
fn settle_splits(cases: &mut [Case]) {
    for case in cases.iter_mut().filter(|case| case.plot == Plot::Split && !case.decided) {
        if case.repo.labels(case.issue) == ["requires-manual-review"] {
            case.repo.label(MAINTAINER, case.issue, "ready-for-merge");
            case.decided = true;
        }
    }
}

impl Case {
    fn flaw(&self, row: &Row) -> Option<String> {
        let (state, labels, posts): (_, &[&str], &[&str]) = match self.plot {
            _ if self.by_outsider => (State::NeedsGoAhead, &[], &[]),
            Plot::Question => (State::NoAction, &[], &[]),
            Plot::NotReady => (State::NotReady, &["not-ready"], &["triage-1"]),
            Plot::Approved => (State::Merged, &[], &["round-1", "trace-1", "triage-1"]),
            Plot::CheckFix => (State::Merged, &[], &["pushed-2", "round-1", "trace-1", "triage-1"]),
            Plot::Rework => {
                (State::Merged, &[], &["pushed-2", "round-1", "round-2", "trace-1", "triage-1"])
            }
            Plot::Split => {
                (State::Merged, &[], &["decision-1-1", "round-1", "trace-1", "triage-1"])
            }
        };
        let places: BTreeSet<_> = [self.issue].into_iter().chain(row.pull).collect();
        let comments = places.iter().flat_map(|on| self.repo.comments(*on));
        let mut found: Vec<_> = comments
            .filter_map(|comment| Marker::find(&comment.body))
            .map(|marker| marker.key)
            .collect();
        found.sort();
        let shown: Vec<_> = places.iter().flat_map(|on| self.repo.labels(*on)).collect();
        let branch = fullsend::workflow::branch_name(self.issue);
        let pulls = self.repo.pulls().into_iter().filter(|pull| pull.head_branch == branch).count();
        let is_right = row.status.state == state
            && shown == labels
            && found == posts
            && pulls == usize::from(state == State::Merged);
        (!is_right).then(|| format!("labels {shown:?}, posts {found:?}, {pulls} pull requests"))
    }
}
