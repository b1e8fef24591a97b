//! Every command and screen, on a small input and on a very large one.

use crate::cast::{self, Plot};
use crate::rig::{EAGER, Rig};
use crate::table::{at_most, median, millis, percentile, plain};
use crate::{dashboard, flow};
use fullsend::domain::{Entry, Step, Timestamp};
use std::io::Write;
use std::time::Duration;
use testkit::github::MAINTAINER;

struct Size {
    repos: usize,
    issues: usize,
    comments: usize,
    transcript_kb: usize,
    commits: usize,
    delay_ms: u64,
}

const SMALL: Size =
    Size { repos: 1, issues: 100, comments: 5, transcript_kb: 100, commits: 10, delay_ms: 0 };
const LARGE: Size = Size {
    repos: 100,
    issues: 100_000,
    comments: 2000,
    transcript_kb: 100_000,
    commits: 20_000,
    delay_ms: 100,
};

pub fn measure() {
    let (small, _) = survey(&SMALL);
    let (large, resident) = survey(&LARGE);
    at_most("Idle memory, 100 repositories, 100,000 issues", resident, 40.0, "MiB");
    for ((what, small), (_, large)) in small.into_iter().zip(large) {
        plain(&format!("{what}: {small:.1} ms when small; when large"), large, "ms");
    }
}

fn survey(size: &Size) -> (Vec<(&'static str, f64)>, f64) {
    let mut rig = Rig::new(size.repos, cast::play);
    rig.add_backlog(size.issues);
    for commit in 0..size.commits {
        rig.repos[0].push(
            MAINTAINER,
            "main",
            &[(&format!("history/{}", commit % 50), &commit.to_string())],
        );
    }
    let settings = "write_interval = \"0s\"";
    let mut times = vec![("First sync", millis(|| rig.start(settings, "")))];
    std::thread::sleep(Duration::from_secs(20));
    let resident = rig.resident_mib();
    rig.stop();
    times.push(("Restart, until synced", millis(|| rig.start(&EAGER.replace("200ms", "2s"), ""))));
    times.push(("Issue to `ready-for-merge`, with the first fetch", flow::one(&rig, 1).0 * 1000.0));

    let repo = &rig.repos[0];
    let issue = Plot::Split.open(repo, MAINTAINER, 2);
    rig.until_labelled(repo, issue, "requires-manual-review");
    (0..size.comments).for_each(|index| {
        _ = repo.comment("reporter", issue, &format!("Me too, on **version {index}**. ").repeat(8))
    });
    let item = format!("{}#{issue}", repo.name());
    rig.time(&format!("trace {item}"), 1);
    grow_transcript(&rig, &item, size.transcript_kb);
    std::thread::sleep(Duration::from_secs(5));
    let commands = [
        ("`status`", "status".to_owned()),
        ("`status --json`", "status --json".into()),
        ("`show`", format!("show {item}")),
        ("`logs`", format!("logs {item}")),
        ("`similar`", format!("similar {}#{}", repo.name(), size.issues / size.repos)),
        ("`stats`", "stats".into()),
        ("`trace`, which reads the whole item again", format!("trace {item}")),
        ("`pause`", "pause".into()),
        ("`resume`", "resume".into()),
    ];
    times.extend(commands.map(|(what, line)| (what, rig.time(&line, 5))));

    times.push(("Dashboard's first frame", dashboard::first_frame(&rig, 5)));
    let screens = [
        ("Decision screen", "\r", "Findings"),
        ("Diff screen", "d", "test -f"),
        ("Runs screen", "l", "triage-1"),
        ("Item screen", "i", "plot=Split"),
        ("Stats screen", "s", "correctness"),
    ];
    for (what, key, shown) in screens {
        let opening = |_| {
            let mut screen = dashboard::open(&rig);
            screen.wait_for("I read it").send("?").wait_for("Quit").send("?").wait_for("I read it");
            std::thread::sleep(Duration::from_millis(500));
            let before = screen.screen();
            millis(|| {
                _ = screen.send(key).wait_until(shown, |now| {
                    now != before && !now.contains("Needs you") && now.contains(shown)
                })
            })
        };
        times.push((what, median((0..3).map(opening))));
    }
    let mut screen = dashboard::open(&rig);
    std::thread::sleep(Duration::from_secs(2));
    times.push((
        "Key to frame in the inbox, p99",
        percentile(dashboard::key_times(&mut screen, 80), 0.99),
    ));
    drop(screen);

    rig.github.set_latency(Duration::from_millis(size.delay_ms));
    times.push(("Issue to `ready-for-merge`, with network delay", flow::one(&rig, 3).0 * 1000.0));
    times.push(("`approve`, with network delay", rig.time(&format!("approve {item}"), 1)));
    times.push(("`merge`, with network delay", rig.time(&format!("merge {item}"), 1)));
    (times, resident)
}

fn grow_transcript(rig: &Rig, item: &str, kilobytes: usize) {
    let shown: serde_json::Value =
        serde_json::from_slice(&rig.command(&["show", item, "--json"]).output().unwrap().stdout)
            .unwrap();
    let run =
        rig.state_dir().join("runs").join(shown["trace_id"].as_str().unwrap()).join("coordinate-1");
    let mut file = std::fs::File::options()
        .append(true)
        .open(run.join(fullsend::runner::TRANSCRIPT_FILE))
        .unwrap();
    let step = Step::Output {
        text: "A line of what some command printed, of 50 bytes.\n".repeat(20),
        failed: false,
    };
    let line = serde_json::to_string(&Entry { at: Timestamp::now(), step }).unwrap() + "\n";
    file.write_all(line.repeat(kilobytes * 1000 / line.len()).as_bytes()).unwrap();
}
