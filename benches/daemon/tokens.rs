//! What runs cost, by the requests that the scripted model gets and Anthropic's cache rules.

use crate::cast::{self, Plot};
use crate::rig::{EAGER, Rig};
use crate::table::{at_least, at_most};
use fullsend::domain::Usage;
use testkit::github::MAINTAINER;
use testkit::model::{Job, Logged, Move};

const CACHE_WRITE: f64 = 1.25;
const CACHE_READ: f64 = 0.1;

fn input(usage: Usage) -> f64 {
    (usage.total() - usage.output) as f64
}

fn paid(usage: Usage) -> f64 {
    usage.input as f64
        + usage.cache_write as f64 * CACHE_WRITE
        + usage.cache_read as f64 * CACHE_READ
}

pub fn measure() {
    let mut rig = Rig::new(1, |turn| match (turn.job, turn.step) {
        (Job::Code, step @ 1..29) => Move::shell(format!("seq {step} 500")),
        _ => cast::play(turn),
    });
    rig.start(EAGER, "review_all_pulls = true\nsettle = \"0s\"");
    let repo = &rig.repos[0];
    let since = |from: usize, job| -> Vec<Logged> {
        rig.model.requests().into_iter().skip(from).filter(|call| call.turn.job == job).collect()
    };

    rig.until_labelled(repo, Plot::Approved.open(repo, MAINTAINER, 1), "ready-for-merge");
    let openings = rig.model.requests().into_iter().filter(|call| call.turn.step == 0);
    at_most(
        "The largest opening request for a one-line issue and change",
        openings.map(|call| call.bytes).max().unwrap() as f64 / 1000.0,
        8.0,
        "KB",
    );
    let steps = since(0, Job::Code);
    assert_eq!(steps.len(), 30);
    let total = |of: fn(Usage) -> f64, calls: &[Logged]| {
        calls.iter().map(|call| of(call.usage)).sum::<f64>()
    };
    at_least(
        "Share of a 30-step run's input read from the cache",
        100.0 * total(|usage| usage.cache_read as f64, &steps) / total(input, &steps),
        85.0,
        "%",
    );

    let code = |lines| {
        (0..lines)
            .map(|line| format!("    let total_{line} = add(total, {line});\n"))
            .collect::<String>()
    };
    let from = rig.model.requests().len();
    repo.push(MAINTAINER, "sums", &[("sums.rs", &code(1000))]);
    rig.until_labelled(repo, repo.open_pull(MAINTAINER, "sums", "Add sums", ""), "ready-for-merge");
    let first = since(from, Job::Review);
    at_most(
        "Opening input of three reviewers, against one uncached",
        total(paid, &first) / input(first[0].usage),
        1.5,
        "times",
    );

    let from = rig.model.requests().len();
    repo.push(MAINTAINER, "sums", &[("sums.rs", &code(1010))]);
    rig.until("the later round", || since(from, Job::Review).len() == 3);
    at_most(
        "A later round after a 10-line push to 1,000 lines, against the first",
        100.0 * total(input, &since(from, Job::Review)) / total(input, &first),
        25.0,
        "%",
    );
}
