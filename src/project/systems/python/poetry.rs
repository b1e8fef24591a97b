//! Poetry's tables and lock file, and their like in PDM and Pipenv, as standard requirements.

use super::Python;
use crate::project::files::{entries, strings};
use serde_json::Value;
use std::collections::BTreeMap;

/// From a table of names, each with a constraint, a table, or a list of tables.
pub fn requirements(table: &Value) -> Vec<String> {
    let each = |(name, value): (&str, &Value)| {
        let choices = value.as_array().map_or(std::slice::from_ref(value), Vec::as_slice);
        choices.iter().filter_map(|choice| requirement(name, choice)).collect::<Vec<_>>()
    };
    entries(table).filter(|(name, _)| *name != "python").flat_map(each).collect()
}

fn requirement(name: &str, value: &Value) -> Option<String> {
    if value["optional"] == true {
        return None;
    }
    let text = |key| value[key].as_str();
    let extras: Vec<_> = strings(&value["extras"]).collect();
    let extras = if extras.is_empty() { String::new() } else { format!("[{}]", extras.join(",")) };
    let what = if let Some(path) = text("path") {
        if path.starts_with(['.', '/']) {
            format!("{path}{extras}")
        } else {
            format!("./{path}{extras}")
        }
    } else if let Some(url) = text("git") {
        let revision = ["rev", "tag", "branch", "ref"].into_iter().find_map(text);
        format!(
            "{name}{extras} @ git+{url}{}",
            revision.map(|it| format!("@{it}")).unwrap_or_default()
        )
    } else if let Some(url) = text("url") {
        format!("{name}{extras} @ {url}")
    } else {
        let bounds = bounds(value.as_str().or(text("version")).unwrap_or_default());
        let bounds: Vec<_> =
            bounds.iter().map(|(sign, version)| format!("{sign}{version}")).collect();
        format!("{name}{extras}{}", bounds.join(","))
    };
    let pythons = bounds(text("python").unwrap_or_default()).into_iter().map(|(sign, version)| {
        let variable =
            if version.matches('.').count() > 1 { "python_full_version" } else { "python_version" };
        format!("{variable} {sign} '{version}'")
    });
    let markers: Vec<_> = pythons
        .chain(text("platform").map(|it| format!("sys_platform == '{it}'")))
        .chain(text("markers").map(|it| format!("({it})")))
        .collect();
    Some(if markers.is_empty() { what } else { format!("{what} ; {}", markers.join(" and ")) })
}

/// A constraint as standard comparisons. These have no "or", so the last alternative is taken.
fn bounds(constraint: &str) -> Vec<(&str, String)> {
    let mut rest = constraint.rsplit('|').next().unwrap_or_default();
    let mut bounds = Vec::new();
    loop {
        rest = rest.trim_start_matches([' ', ',']);
        let (sign, after) =
            rest.split_at(rest.find(|c| !"<>=!~^".contains(c)).unwrap_or(rest.len()));
        let after = after.trim_start();
        let (version, after) = after.split_at(after.find([' ', ',']).unwrap_or(after.len()));
        rest = after;
        let numbers: Vec<u32> = version.split('.').map_while(|it| it.parse().ok()).collect();
        let last = numbers.len().saturating_sub(1);
        let raised = match sign {
            _ if version.is_empty() => return bounds,
            _ if version == "*" => continue,
            "^" => numbers.iter().position(|number| *number != 0).unwrap_or(last),
            "~" => last.min(1),
            _ => {
                bounds.push((if matches!(sign, "" | "=") { "==" } else { sign }, version.into()));
                continue;
            }
        };
        bounds.push((">=", version.into()));
        if let Some(number) = numbers.get(raised) {
            let kept: String = numbers[..raised].iter().map(|it| format!("{it}.")).collect();
            bounds.push(("<", format!("{kept}{}", u64::from(*number) + 1)));
        }
    }
}

/// The locked versions, as constraints.
pub(super) fn pins(python: &Python) -> Vec<String> {
    let folder = &python.folder;
    let lock = folder.toml(folder.first(&["poetry.lock", "pdm.lock"]).unwrap_or_default());
    let pipenv = folder.json("Pipfile.lock");
    let packages = lock["package"].as_array().into_iter().flatten();
    let from_registry =
        packages.filter(|it| it["source"].is_null() || it["source"]["type"] == "legacy");
    let locked = (from_registry.filter_map(|it| Some((it["name"].as_str()?, it))))
        .chain(entries(&pipenv["default"]).chain(entries(&pipenv["develop"])));
    let mut versions = BTreeMap::<_, Vec<_>>::new();
    for (name, package) in locked {
        versions
            .entry(name)
            .or_default()
            .extend(package["version"].as_str().map(|it| it.trim_start_matches('=')));
    }
    let pin = |(name, mut versions): (&str, Vec<&str>)| {
        versions.dedup();
        // Several versions are for several Pythons, in rising order.
        match versions[..] {
            [] => None,
            [only] => Some(format!("{name}=={only}")),
            [oldest, .., newest] => Some(format!("{name}>={oldest},<={newest}")),
        }
    };
    versions.into_iter().filter_map(pin).collect()
}

/// The tool that wrote the lock file, in the major version that did.
pub struct Locker {
    tool: &'static str,
    check: &'static str,
    update: &'static str,
}

impl Locker {
    pub(super) fn of(python: &Python) -> Option<Self> {
        let (tool, check, update) =
            match python.folder.first(&["poetry.lock", "pdm.lock", "Pipfile.lock"])? {
                "pdm.lock" => ("pdm", "lock --check", "lock --update-reuse"),
                "Pipfile.lock" => ("pipenv", "verify", "upgrade --lock-only"),
                file => match python.folder.toml(file)["metadata"]["lock-version"].as_str() {
                    Some("1.0" | "1.1" | "2.0") => {
                        ("'poetry<2'", "check --lock", "lock --no-update")
                    }
                    _ => ("poetry", "check --lock", "lock"),
                },
            };
        Some(Self { tool, check, update })
    }

    /// So that an edit that needs no new lock file needs no network either. Tests do not use it.
    pub fn cache(&self) -> String {
        format!(
            "{{ [ -n \"${{FULLSEND_OFFLINE-}}\" ] || uv tool run {} --version || :; }}",
            self.tool
        )
    }

    pub fn command(&self) -> String {
        let Self { tool, check, update } = self;
        format!("{{ uv tool run {tool} {check} || uv tool run {tool} {update}; }}")
    }
}
