//! What the daemon costs while nothing happens, on default settings.

use crate::cast::{self, Plot};
use crate::rig::{EAGER, Rig};
use crate::table::{at_most, plain};
use std::thread::sleep;
use std::time::Duration;
use testkit::github::MAINTAINER;

pub fn quota() {
    let mut rig = Rig::new(100, cast::play);
    rig.add_backlog(1000);
    rig.start(EAGER, "");
    for (case, repo) in rig.repos.iter().enumerate().take(10) {
        rig.until_labelled(
            repo,
            Plot::Split.open(repo, MAINTAINER, case),
            "requires-manual-review",
        );
    }
    sleep(Duration::from_secs(3));
    rig.stop();
    rig.start("", "");
    sleep(Duration::from_secs(20));
    let during = |wait| {
        let before = rig.github.counters();
        sleep(wait);
        let after = rig.github.counters();
        ((after.requests - before.requests) as f64, (after.charged - before.charged) as f64)
    };
    let (sent, charged) = during(Duration::from_mins(1));
    at_most(
        "Quota used between sweeps, 100 repositories, 10 waiting pull requests",
        charged,
        0.0,
        "a minute",
    );
    at_most("Requests meanwhile, 304s included", sent, 180.0, "a minute");
    rig.github.advance_clock(Duration::from_mins(31));
    let (_, charged) = during(Duration::from_mins(3));
    at_most(
        "Quota used with two sweeps an hour, per repository",
        charged * 2.0 / 100.0,
        20.0,
        "an hour",
    );
}

pub fn memory_and_cpu() {
    let mut rig = Rig::new(10, cast::play);
    rig.add_backlog(1000);
    rig.start("", "");
    let cpu_over_three_minutes = || {
        let before = rig.cpu_seconds();
        sleep(Duration::from_mins(3));
        rig.cpu_seconds() - before
    };
    plain("CPU in 3 minutes of quick polling, 10 repositories", cpu_over_three_minutes(), "s");
    rig.github.advance_clock(Duration::from_mins(16));
    sleep(Duration::from_secs(5));
    at_most("Idle CPU in 3 minutes, 10 repositories", cpu_over_three_minutes(), 0.25, "s");
    at_most("Idle memory, 10 repositories, 1,000 issues", rig.resident_mib(), 25.0, "MiB");
}
