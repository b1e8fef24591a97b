//! Drives the release binary against the practice GitHub and the scripted model.
//!
//! `cargo bench --bench daemon` prints the whole table, and `-- GROUP...` only those groups.
//! `-- soak [MINUTES]` runs the soak instead.

mod cast;
mod dashboard;
mod flow;
mod idle;
mod latency;
mod rig;
mod sandbox;
mod soak;
mod table;
#[expect(dead_code, reason = "shared with the tests, which use the rest")]
#[path = "../../tests/integration/terminal.rs"]
mod terminal;
mod tokens;
#[path = "../../tests/integration/sandbox/user.rs"]
mod user;
mod wide;

use std::process::ExitCode;

const GROUPS: [(&str, fn()); 10] = [
    ("latency", latency::measure),
    ("quota", idle::quota),
    ("idle", idle::memory_and_cpu),
    ("sandbox", sandbox::measure),
    ("podman", sandbox::measure_podman),
    ("no-overlay", sandbox::measure_without_overlay),
    ("flow", flow::measure),
    ("dashboard", dashboard::measure),
    ("tokens", tokens::measure),
    ("wide", wide::measure),
];

fn main() -> ExitCode {
    fullsend::sandbox::run_helper_if_asked();
    let words: Vec<String> = std::env::args().skip(1).filter(|word| word != "--bench").collect();
    match words.iter().map(String::as_str).collect::<Vec<_>>()[..] {
        ["soak"] => soak::run(60),
        ["soak", minutes] => soak::run(minutes.parse().expect("MINUTES is a number")),
        [sandbox::AS_PODMAN_USER] => sandbox::measure_as_podman_user(),
        ref chosen => {
            if let Some(unknown) =
                chosen.iter().find(|word| GROUPS.iter().all(|(name, _)| name != *word))
            {
                eprintln!(
                    "{unknown} is none of: soak, {}",
                    GROUPS.map(|(name, _)| name).join(", ")
                );
                return ExitCode::from(2);
            }
            table::heading();
            GROUPS
                .iter()
                .filter(|(name, _)| chosen.is_empty() || chosen.contains(name))
                .for_each(|(_, group)| group());
        }
    }
    ExitCode::SUCCESS
}
