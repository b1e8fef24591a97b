//! The dashboard in a pseudo-terminal of 140 by 40, and `status`.

use crate::cast;
use crate::rig::{EAGER, Rig};
use crate::table::{at_most, median, millis, percentile};
use crate::terminal::{self, ESC, Terminal};
use std::time::Duration;
use testkit::github::MAINTAINER;

pub fn measure() {
    let with_items = |items| {
        let mut rig = Rig::new(10, cast::play);
        rig.add_backlog(items);
        rig.start(EAGER, "review_all_pulls = true\nsettle = \"0s\"");
        rig
    };
    at_most(
        "Dashboard's first frame with content, 100 items",
        first_frame(&with_items(100), 21),
        11.0,
        "ms",
    );
    at_most("`status --json`, 1,000 items", with_items(1000).time("status --json", 41), 15.0, "ms");
    let rig = with_items(10_000);
    at_most(
        "Dashboard's first frame with content, 10,000 items",
        first_frame(&rig, 21),
        30.0,
        "ms",
    );

    let repo = &rig.repos[0];
    let code: String = (0..20_000)
        .map(|line| format!("pub fn step_{line}(total: u64) -> u64 {{ total + {line} }}\n"))
        .collect();
    repo.push(MAINTAINER, "large", &[("steps.rs", &code)]);
    rig.until_labelled(
        repo,
        repo.open_pull(MAINTAINER, "large", "Many steps", ""),
        "ready-for-merge",
    );
    std::thread::sleep(Duration::from_secs(3));
    let opening = |_| {
        let mut screen = open(&rig);
        screen.wait_for("I read it");
        millis(|| _ = screen.send("d").wait_for("step_1("))
    };
    at_most("Opening a 20,000-line diff", median((0..9).map(opening)), 100.0, "ms");

    let mut screen = open(&rig);
    let mut keys = key_times(&mut screen, 300);
    screen
        .send("g")
        .wait_for("I read it")
        .send("d")
        .wait_for("step_1(")
        .send("G")
        .wait_for("step_19999(")
        .send("g")
        .wait_for("step_1(");
    keys.extend(key_times_of(&mut screen, "\x04", 300));
    at_most("Key to frame in that list and that diff, p99", percentile(keys, 0.99), 8.0, "ms");
    screen.send(ESC).wait_for("backlog");
    std::thread::sleep(Duration::from_secs(1));
    let before = screen.written().len();
    std::thread::sleep(Duration::from_secs(5));
    at_most(
        "Written to the terminal in 5 s while nothing changes",
        (screen.written().len() - before) as f64,
        0.0,
        "bytes",
    );
}

pub fn open(rig: &Rig) -> Terminal {
    let mut screen = Terminal::spawn(terminal::fullsend(&rig.home(), &["tui"]), 140, 40);
    screen.wait_for("backlog");
    screen
}

/// From the start of the process.
pub fn first_frame(rig: &Rig, runs: usize) -> f64 {
    median((0..runs).map(|_| {
        let mut screen = None;
        let time = millis(|| screen = Some(open(rig)));
        drop(screen);
        // The daemon gets to finish with the dashboard that has gone.
        std::thread::sleep(Duration::from_millis(100));
        time
    }))
}

pub fn key_times(screen: &mut Terminal, presses: usize) -> Vec<f64> {
    key_times_of(screen, "j", presses)
}

fn key_times_of(screen: &mut Terminal, key: &str, presses: usize) -> Vec<f64> {
    let press = |_| {
        std::thread::sleep(Duration::from_millis(15));
        let before = screen.screen();
        millis(|| _ = screen.send(key).wait_until("a new frame", |now| now != before))
    };
    (0..presses).map(press).collect()
}
