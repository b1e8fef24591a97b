//! From an issue to `ready-for-merge`, with instant agents and no write pacing.

use crate::cast::{self, Plot};
use crate::rig::Rig;
use crate::table::{at_most, median};
use std::sync::{Arc, Mutex};
use std::time::{Duration, Instant};
use testkit::github::MAINTAINER;

pub fn measure() {
    let mut rig = Rig::new(1, cast::play);
    rig.start("write_interval = \"0s\"", "test = \"true\"");
    let flows: Vec<_> = (0..9).map(|case| one(&rig, case)).collect();
    at_most(
        "Issue to `ready-for-merge`, from the poll that sees it",
        median(flows.iter().map(|flow| flow.0)),
        1.5,
        "s",
    );
    at_most("Charged requests for that", median(flows.iter().map(|flow| flow.1)), 60.0, "requests");
}

/// Its seconds, and its charged requests until the daemon is quiet again.
pub fn one(rig: &Rig, case: usize) -> (f64, f64) {
    let (repo, before) = (&rig.repos[0], rig.github.counters().charged);
    let polled = Arc::new(Mutex::new(None));
    let (polling, list) = (polled.clone(), format!("/{}/issues", repo.name()));
    let issue = Plot::Approved.open(repo, MAINTAINER, case);
    rig.github.intercept(move |request| {
        if request.path.contains(&list) {
            polling.lock().unwrap().get_or_insert_with(Instant::now);
        }
        None
    });
    rig.until_labelled(repo, issue, "ready-for-merge");
    rig.until_labelled(repo, issue + 1, "ready-for-merge");
    let seconds = polled.lock().unwrap().unwrap().elapsed().as_secs_f64();
    std::thread::sleep(Duration::from_secs(7));
    (seconds, (rig.github.counters().charged - before) as f64)
}
