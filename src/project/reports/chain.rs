//! Tells whether a command that failed had come to its end.
//!
//! It had if its last step is a test runner, and every runner among its steps has reported.
//! Package scripts, shell scripts and Make's recipes are followed. Whatever is not understood counts as not.

use super::report::{Runner, Tally};
use super::steps::split;
use crate::sandbox::{Sandbox, quote};
use serde_json::Value;
use std::time::Duration;

const MAX_STEPS: usize = 200;
const DRY_RUN_TIME: Duration = Duration::from_secs(10);
const MAX_SCRIPT_BYTES: usize = 1 << 20;
/// Each runs the one command that its arguments name.
const WRAPPERS: [&str; 19] = [
    "bundle",
    "c8",
    "coverage",
    "cross-env",
    "env",
    "exec",
    "node",
    "npx",
    "nyc",
    "pdm",
    "pnpm",
    "poetry",
    "python",
    "python3",
    "time",
    "tsx",
    "uv",
    "xvfb-run",
    "yarn",
];

#[derive(Clone, Copy, PartialEq)]
enum Step {
    Runs(Runner),
    /// A script that may be a suite of this runner's, or anything else.
    MayRun(Runner),
    Other,
}

pub(super) async fn came_to_its_end(sandbox: &mut Sandbox, command: &str, tally: &Tally) -> bool {
    let Some(steps) = steps_of(sandbox, command).await else { return false };
    let Some(&last) = steps.last().filter(|last| **last != Step::Other) else { return false };
    let runners: Vec<_> = (steps.iter())
        .filter_map(|step| match *step {
            Step::Runs(runner) => Some(runner),
            Step::MayRun(runner) if *step == last => Some(runner),
            _ => None,
        })
        .collect();
    runners.iter().all(|runner| {
        let expected = runners.iter().filter(|other| *other == runner).count();
        match runner {
            Runner::Node => tally.runs(Runner::Node) + tally.runs(Runner::Tap).min(1) >= expected,
            // One of these commands reports many times, so a second cannot be told from the first.
            Runner::Cargo | Runner::Jvm | Runner::Tap => expected == 1 && tally.runs(*runner) > 0,
            _ => tally.runs(*runner) >= expected,
        }
    })
}

async fn steps_of(sandbox: &mut Sandbox, command: &str) -> Option<Vec<Step>> {
    if prints_plan(command) {
        return Some(vec![Step::Runs(Runner::Tap)]);
    }
    let within = |folder: &str, script: &str| {
        let steps = split(script)?.into_iter().rev();
        // The step that is taken last goes back to where the script was called.
        let back = vec!["cd".to_owned(), folder.to_owned()];
        Some([back].into_iter().chain(steps).collect::<Vec<_>>())
    };
    let mut folder = crate::sandbox::WORKSPACE.to_owned();
    let (mut waiting, mut steps) = (within(&folder, command)?, Vec::new());
    for _ in 0..MAX_STEPS {
        let Some(words) = waiting.pop() else { return Some(steps) };
        let words: Vec<_> =
            words.iter().map(String::as_str).skip_while(|it| it.contains('=')).collect();
        let script = match words[..] {
            ["cd", path] => {
                folder = resolve(&folder, path);
                continue;
            }
            ["sh" | "bash", "-c", script] => Some(script.to_owned()),
            ["sh" | "bash", path, ..] => Some(read(sandbox, &folder, path).await?),
            [path, ..] if path.ends_with(".sh") => Some(read(sandbox, &folder, path).await?),
            [path, ..] if path.contains('/') && classify(&words) == Step::Other => {
                read(sandbox, &folder, path).await.filter(|text| prints_plan(text))
            }
            ["make", ref rest @ ..] => Some(recipe(sandbox, &folder, rest).await?),
            ["npm" | "pnpm" | "yarn", ref rest @ ..] => {
                package_script(&read(sandbox, &folder, "package.json").await?, rest)
            }
            _ => None,
        };
        match script {
            Some(script) if prints_plan(&script) => steps.push(Step::Runs(Runner::Tap)),
            Some(script) => waiting.extend(within(&folder, &script)?),
            None => steps.push(classify(&words)),
        }
    }
    None
}

/// A script that prints a TAP plan is a runner itself, and the plan says whether it got through.
fn prints_plan(script: &str) -> bool {
    ["echo 1..", "\"1..", "'1.."].iter().any(|plan| script.contains(plan))
}

/// The commands that Make runs for these arguments, now that all is built.
async fn recipe(sandbox: &mut Sandbox, folder: &str, arguments: &[&str]) -> Option<String> {
    let arguments: Vec<_> = arguments.iter().map(|word| quote(word)).collect();
    let dry_run = format!("cd {} && make -n -s {}", quote(folder), arguments.join(" "));
    let run = sandbox.run(&dry_run, DRY_RUN_TIME).await.ok()?;
    run.passed().then_some(run.output)
}

fn resolve(folder: &str, path: &str) -> String {
    if path.starts_with('/') { path.into() } else { format!("{folder}/{path}") }
}

async fn read(sandbox: &mut Sandbox, folder: &str, path: &str) -> Option<String> {
    let bytes = sandbox.read_file(&resolve(folder, path), MAX_SCRIPT_BYTES).await.ok()??;
    String::from_utf8(bytes).ok()
}

/// What a package manager runs for these arguments, with the scripts before and after.
fn package_script(manifest: &str, arguments: &[&str]) -> Option<String> {
    let own = arguments.iter().copied().take_while(|it| *it != "--");
    let own: Vec<_> = own.filter(|it| !matches!(*it, "-s" | "--silent")).collect();
    let (["run" | "run-script", name] | [name]) = own[..] else { return None };
    let manifest: Value = serde_json::from_str(manifest).ok()?;
    let script = |prefix| manifest["scripts"][format!("{prefix}{name}")].as_str();
    Some(
        [script("pre"), Some(script("")?), script("post")]
            .map(Option::unwrap_or_default)
            .join("\n"),
    )
}

fn classify(words: &[&str]) -> Step {
    let names: Vec<_> = words.iter().map(|word| word.rsplit('/').next().unwrap_or(word)).collect();
    let is_wrapped = names.first().is_some_and(|name| WRAPPERS.contains(name));
    let starts = || (0..names.len()).take(if is_wrapped { names.len() } else { 1 });
    if let Some(runner) = starts().find_map(|at| runner(&names[at..])) {
        return Step::Runs(runner);
    }
    let script = starts().find_map(|at| match names[at] {
        "node" | "tsx" => Some(Runner::Node),
        "python" | "python3" => Some(Runner::Unittest),
        "ruby" => Some(Runner::Ruby),
        _ => None,
    });
    script.map_or(Step::Other, Step::MayRun)
}

/// Only one that goes on after a failure, or whose report says when it does not.
fn runner(words: &[&str]) -> Option<Runner> {
    let has = |word| words.contains(&word);
    Some(match words {
        ["pytest" | "py.test", ..] => Runner::Pytest,
        ["unittest", ..] => Runner::Unittest,
        ["mocha" | "_mocha" | "jest" | "jest.js" | "vitest" | "ava", ..] => Runner::Node,
        ["node" | "tsx", ..] if has("--test") => Runner::Node,
        ["tap" | "tape" | "bats" | "prove", ..] if !has("--bail") && !has("--abort") => Runner::Tap,
        ["cargo", ..] if has("test") || has("nextest") => Runner::Cargo,
        ["go", "test", ..] if !has("-failfast") => Runner::Go,
        ["ctest", ..] => Runner::Ctest,
        ["mvn" | "mvnw", ..] | ["meson", "test", ..] => Runner::Jvm,
        ["gradle" | "gradlew", ..] if has("--continue") && !has("--fail-fast") => Runner::Jvm,
        ["rspec", ..] | ["rake", "test" | "spec"] => Runner::Ruby,
        _ => return None,
    })
}
