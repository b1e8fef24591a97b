//! What tox would install and run. tox itself is not used: it would want a network, and every
//! interpreter that the project supports.

use crate::project::files::{Folder, entries, parse_ini, strings};
use serde_json::Value;

/// Environments that run the ordinary tests, besides the base one.
const TEST_FACTORS: [&str; 7] = ["py", "py3", "test", "tests", "unit", "unittest", "pytest"];
const MAX_REFERENCES: usize = 64;

#[derive(Default)]
pub struct Tox {
    pub is_used: bool,
    pub requirements: Vec<String>,
    /// Of requirements.
    pub files: Vec<String>,
    pub extras: Vec<String>,
    pub groups: Vec<String>,
    pub commands: Vec<Vec<String>>,
}

impl Tox {
    pub fn read(folder: &Folder, pyproject: &Value, setup_cfg: &Value) -> Self {
        let embedded = &pyproject["tool"]["tox"];
        let ini = match embedded["legacy_tox_ini"].as_str() {
            Some(text) => parse_ini(text),
            None if folder.has("tox.ini") => folder.ini("tox.ini"),
            None => setup_cfg.clone(),
        };
        let toml = if folder.has("tox.toml") { folder.toml("tox.toml") } else { embedded.clone() };
        let named = TEST_FACTORS
            .iter()
            .flat_map(|name| [&ini[format!("testenv:{name}")], &toml["env"][name]]);
        let bases = [&ini["testenv"], &toml["env_run_base"]];
        let environments: Vec<_> =
            bases.into_iter().chain(named).filter(|it| it.is_object()).collect();
        let lines =
            |key| environments.iter().flat_map(|it| lines(&ini, &it[key])).collect::<Vec<_>>();
        let names = |key| {
            lines(key).iter().flat_map(|line| line.split(',')).map(|it| it.trim().into()).collect()
        };
        let mut tox = Self {
            is_used: !environments.is_empty(),
            extras: names("extras"),
            groups: names("dependency_groups"),
            commands: lines("commands")
                .iter()
                .filter_map(|it| shlex::split(&substitute(it)))
                .collect(),
            ..Self::default()
        };
        let listed = environments.iter().filter_map(|it| it["commands"].as_array()).flatten();
        tox.commands.extend(listed.map(|command| strings(command).map(substitute).collect()));
        for line in lines("deps").iter().map(|line| substitute(line)) {
            match line.strip_prefix("-r").map(|file| file.trim().trim_start_matches("./")) {
                Some(file) if folder.has(file) => tox.files.push(file.into()),
                _ if line.starts_with('-') || line.contains('{') => {}
                _ => tox.requirements.push(line),
            }
        }
        tox
    }
}

/// A setting's lines that hold for the ordinary tests, with `{[section]key}` filled in.
fn lines(ini: &Value, setting: &Value) -> Vec<String> {
    let split = |value: &Value| -> Vec<String> {
        let text = strings(value).collect::<Vec<_>>().join("\n").replace("\\\n", " ");
        text.lines().rev().map(String::from).collect()
    };
    let (mut pending, mut found, mut references) = (split(setting), Vec::new(), 0);
    while let Some(line) = pending.pop() {
        let Some(line) = applicable(line.split(" #").next().unwrap_or_default()) else { continue };
        let reference =
            line.strip_prefix("{[").and_then(|it| it.strip_suffix('}')?.split_once(']'));
        match reference {
            Some((section, key)) if references < MAX_REFERENCES => {
                references += 1;
                let setting = entries(&ini[section]).find(|(name, _)| *name == key);
                pending.extend(setting.into_iter().flat_map(|(_, value)| split(value)));
            }
            _ => found.push(line.into()),
        }
    }
    found
}

/// The line without its condition, such as `tests:` or `!lint:`, if that holds.
fn applicable(line: &str) -> Option<&str> {
    let is_condition =
        |text: &str| text.chars().all(|c| c.is_alphanumeric() || "-_.,!{}".contains(c));
    let Some((condition, rest)) = line.split_once(": ").filter(|(it, _)| is_condition(it)) else {
        return Some(line.trim());
    };
    let holds = |factor: &str| match factor.strip_prefix('!') {
        Some(factor) => !TEST_FACTORS.contains(&factor),
        None => TEST_FACTORS.contains(&factor),
    };
    condition.split(',').any(|choice| choice.split('-').all(holds)).then_some(rest.trim())
}

/// Fills in the substitutions that mean the same outside tox.
fn substitute(text: &str) -> String {
    let known = [
        ("{toxinidir}", "."),
        ("{tox_root}", "."),
        ("{envpython}", "python"),
        ("{env_python}", "python"),
        ("{envbindir}/", ""),
        ("{/}", "/"),
        ("{posargs}", ""),
    ];
    let text = known.iter().fold(text.to_owned(), |text, (name, value)| text.replace(name, value));
    let default = text
        .split_once("{posargs:")
        .and_then(|(before, rest)| Some((before, rest.split_once('}')?)));
    default.map_or(text.clone(), |(before, (default, after))| format!("{before}{default}{after}"))
}
