//! Whether `fullsend verify` tells the truth about real projects that have no configuration.
//!
//! `cargo bench --bench projects -- FOLDER [NAME...]` copies each clone in FOLDER, and verifies a
//! harmless and a breaking change to its largest source file. See docs/projects.md.

use anyhow::{Context, Result, bail, ensure};
use fullsend::project::{Language, is_test};
use serde::Deserialize;
use std::collections::BTreeMap;
use std::path::{Path, PathBuf};
use std::process::{Command, ExitCode};
use std::time::Instant;
use std::{env, fs};

/// In FOLDER, optional: lines of `name = "path"`, which choose another file to change.
const OVERRIDES: &str = "sources.toml";
const NOT_MAIN: &str = "example examples doc docs bench benches benchmark benchmarks fuzz fuzzing \
    vendor third_party bin scripts tools dist";
const SYNTAX_ERROR: &str = ")( this is not code ]{\n";

#[derive(Deserialize)]
struct Verdict {
    tests: String,
    #[serde(default)]
    reason: String,
    #[serde(default)]
    ran: Option<u64>,
    #[serde(skip)]
    seconds: f64,
}

struct Row {
    source: String,
    language: Language,
    cold: Verdict,
    warm: Verdict,
    breaking: Verdict,
}

impl Row {
    fn harmless(&self) -> &Verdict {
        if self.cold.tests == "passed" { &self.warm } else { &self.cold }
    }
}

fn main() -> Result<ExitCode> {
    let mut arguments = env::args().skip(1).filter(|argument| argument != "--bench");
    let Some(folder) = arguments.next().map(PathBuf::from) else {
        println!("Usage: cargo bench --bench projects -- FOLDER [NAME...]");
        return Ok(ExitCode::SUCCESS);
    };
    let mut names: Vec<_> = arguments.collect();
    if names.is_empty() {
        names = clones_in(&folder)?;
    }
    let overrides = fs::read_to_string(folder.join(OVERRIDES)).unwrap_or_default();
    let overrides: BTreeMap<String, String> = toml::from_str(&overrides).context(OVERRIDES)?;

    println!("| Repository | Language | File | Harmless | Tests | Cold s | Warm s | Breaking |");
    println!("|---|---|---|---|--:|--:|--:|---|");
    let (mut rows, mut notes) = (Vec::new(), Vec::new());
    for name in &names {
        let measured = measure(&folder.join(name), overrides.get(name));
        let Ok(row) = measured.inspect_err(|it| notes.push(format!("- {name}, left out: {it:#}")))
        else {
            continue;
        };
        let Row { source, language, cold, warm, breaking } = &row;
        let Verdict { tests, ran, reason, .. } = row.harmless();
        println!(
            "| {name} | {language:?} | {source} | {tests} | {} | {:.1} | {:.1} | {} |",
            ran.unwrap_or_default(),
            cold.seconds,
            warm.seconds,
            breaking.tests
        );
        if tests != "passed" {
            notes.push(format!("- {name}, harmless: {reason}"));
        } else if breaking.tests != "failed" {
            notes.push(format!("- {name}, breaking: {}", breaking.reason));
        }
        rows.push(row);
    }
    let passed = rows.iter().filter(|row| row.harmless().tests == "passed").count();
    let breaking = |result| rows.iter().filter(|row| row.breaking.tests == result).count();
    println!(
        "\nHarmless: {passed} of {} passed. Breaking: {} failed, {} untested, {} passed.\n\n{}",
        rows.len(),
        breaking("failed"),
        breaking("untested"),
        breaking("passed"),
        notes.join("\n")
    );
    Ok(if breaking("passed") == 0 && rows.len() == names.len() {
        ExitCode::SUCCESS
    } else {
        ExitCode::FAILURE
    })
}

fn clones_in(folder: &Path) -> Result<Vec<String>> {
    let entries = fs::read_dir(folder).with_context(|| folder.display().to_string())?;
    let clones = entries.flatten().filter(|entry| entry.path().join(".git").exists());
    let mut names: Vec<_> = clones.filter_map(|it| it.file_name().into_string().ok()).collect();
    ensure!(!names.is_empty(), "{} holds no clones", folder.display());
    names.sort();
    Ok(names)
}

fn measure(original: &Path, chosen: Option<&String>) -> Result<Row> {
    let scratch = tempfile::tempdir()?;
    let clone = scratch.path().join("clone");
    git(Command::new("git").args(["clone", "--quiet", "--"]).arg(original).arg(&clone))?;
    let source = chosen.cloned().map_or_else(|| main_source(&clone), Ok)?;
    let language = Language::of(&source).context("the file is in no known language")?;
    let file = clone.join(&source);
    let code = fs::read(&file).context(source.clone())?;
    let verify_with = |before: &str, after: &str| {
        fs::write(&file, [before.as_bytes(), &code, after.as_bytes()].concat())?;
        verify(&clone, scratch.path())
    };
    Ok(Row {
        cold: verify_with("", &comment(language, "A harmless change."))?,
        warm: verify_with("", &comment(language, "Another harmless change."))?,
        breaking: verify_with(SYNTAX_ERROR, "")?,
        source,
        language,
    })
}

/// The largest file of the language that has the most code, tests and examples aside.
fn main_source(clone: &Path) -> Result<String> {
    let listing = git(Command::new("git").args(["ls-files", "-z"]).current_dir(clone))?;
    let is_main = |path: &&str| {
        let is_aside = |name| NOT_MAIN.split(' ').any(|it| it == name);
        !is_test(path) && !path.contains(".d.") && !path.split(['/', '.']).any(is_aside)
    };
    let size = |path| fs::metadata(clone.join(path)).map_or(0, |data| data.len());
    let files: Vec<_> = (listing.split('\0').filter(is_main))
        .filter_map(|path| Some((Language::of(path)?, size(path), path)))
        .collect();
    let total = |language| files.iter().filter(|it| it.0 == language).map(|it| it.1).sum::<u64>();
    let largest = files.iter().max_by_key(|(language, size, _)| (total(*language), *size));
    Ok(largest.context("no source file was found")?.2.into())
}

fn comment(language: Language, text: &str) -> String {
    match language {
        Language::Python | Language::Ruby => format!("\n# {text}\n"),
        Language::C => format!("\n/* {text} */\n"),
        _ => format!("\n// {text}\n"),
    }
}

/// Every folder of fullsend's is under `state`, so the first run there is cold.
fn verify(clone: &Path, state: &Path) -> Result<Verdict> {
    let program = env::var_os("FULLSEND_BENCH_BINARY");
    let mut command = Command::new(program.unwrap_or(env!("CARGO_BIN_EXE_fullsend").into()));
    for kind in ["CONFIG", "CACHE", "DATA", "STATE"] {
        command.env(format!("XDG_{kind}_HOME"), state.join(kind.to_lowercase()));
    }
    if let Some(config) = env::var_os("FULLSEND_BENCH_CONFIG") {
        command.arg("--config").arg(std::path::absolute(config)?);
    }
    let started = Instant::now();
    let output = command.args(["verify", "--json"]).current_dir(clone).output()?;
    let seconds = started.elapsed().as_secs_f64();
    Ok(match serde_json::from_slice(&output.stdout) {
        Ok(verdict) => Verdict { seconds, ..verdict },
        Err(_) => {
            let said = String::from_utf8_lossy(&output.stderr);
            let reason = said.lines().last().unwrap_or_default().into();
            Verdict { tests: "error".into(), reason, ran: None, seconds }
        }
    })
}

fn git(command: &mut Command) -> Result<String> {
    let output = command.output().context("git could not be started")?;
    if !output.status.success() {
        bail!("git failed: {}", String::from_utf8_lossy(&output.stderr));
    }
    Ok(String::from_utf8_lossy(&output.stdout).into())
}
