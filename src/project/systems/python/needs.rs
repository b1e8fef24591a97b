//! What a Python project's tests need, from each place where projects say so.

use super::{Python, poetry, runner};
use crate::project::files::{Folder, entries, strings};
use crate::project::paths;
use serde_json::Value;

/// Names of extras, groups and files.
const FOR_TESTS: [&str; 4] = ["test", "tests", "testing", "unittest"];
/// These also hold linters and release tools, some of which may not install.
const FOR_DEVELOPMENT: [&str; 3] = ["dev", "develop", "development"];
const FOR_RUNNING: [&str; 5] = ["", "base", "common", "main", "default"];

#[derive(Default)]
pub struct Needs {
    pub extras: Vec<String>,
    pub groups: Vec<String>,
    pub required: Vec<String>,
    pub optional: Vec<String>,
    pub files: Vec<String>,
    pub optional_files: Vec<String>,
    /// pytest, and the plugins that its settings demand.
    pub runner: Vec<String>,
}

impl Needs {
    pub(super) fn of(python: &Python) -> Self {
        let tox = &python.tox;
        let usual = || FOR_TESTS.into_iter().chain(FOR_DEVELOPMENT).map(String::from);
        let mut needs = Self {
            extras: usual().chain(tox.extras.clone()).collect(),
            groups: usual().chain(tox.groups.clone()).collect(),
            optional: tox.requirements.clone(),
            optional_files: tox.files.clone(),
            runner: runner::requirements(python),
            ..Self::default()
        };
        for (file, purpose) in requirement_files(&python.folder) {
            needs.optional_files.retain(|known| known != file);
            let is_optional = FOR_DEVELOPMENT.contains(&purpose);
            if is_optional { &mut needs.optional_files } else { &mut needs.files }
                .push(file.into());
        }
        for name in needs.groups.clone() {
            let listed = group(python, &name);
            let is_optional = FOR_DEVELOPMENT.contains(&name.as_str());
            if is_optional { &mut needs.optional } else { &mut needs.required }.extend(listed);
        }
        needs.add_hatch(
            python.tool("hatch").get("envs").unwrap_or(&python.folder.toml("hatch.toml")["envs"]),
        );
        needs
            .optional
            .extend(strings(&python.setup_cfg["options"]["tests_require"]).map(String::from));
        if !python.is_package() {
            needs.add_application(python);
        }
        needs.settle(python);
        needs
    }

    fn add_hatch(&mut self, environments: &Value) {
        for name in ["default", "hatch-test"].into_iter().chain(FOR_TESTS) {
            let list = |key| strings(&environments[name][key]).map(String::from);
            self.optional.extend(list("dependencies").chain(list("extra-dependencies")));
            self.extras.extend(list("features"));
        }
    }

    /// No build backend says what these need.
    fn add_application(&mut self, python: &Python) {
        let project = &python.pyproject["project"];
        let extras = self.extras.iter().map(|name| &project["optional-dependencies"][name]);
        let lists = [&project["dependencies"]].into_iter().chain(extras);
        self.required.extend(lists.flat_map(strings).map(String::from));
        self.required.extend(poetry::requirements(&python.tool("poetry")["dependencies"]));
        self.required.extend(poetry::requirements(&python.folder.toml("Pipfile")["packages"]));
    }

    /// A group may name the project itself, which must not come from a registry.
    fn settle(&mut self, python: &Python) {
        let own = python.pyproject["project"]["name"].as_str().map(normalise);
        for list in [&mut self.required, &mut self.optional] {
            list.retain(|requirement| {
                let end = requirement.find(|c: char| !c.is_alphanumeric() && !"-_.".contains(c));
                let (name, rest) = requirement.split_at(end.unwrap_or(requirement.len()));
                let is_own = name == "." || own.as_ref() == Some(&normalise(name));
                if let Some((extras, _)) =
                    rest.strip_prefix('[').and_then(|it| it.split_once(']')).filter(|_| is_own)
                {
                    self.extras.extend(extras.split(',').map(|extra| extra.trim().into()));
                }
                !is_own && !requirement.starts_with('-')
            });
        }
        self.extras
            .retain(|name| name.chars().all(|c| c.is_ascii_alphanumeric() || "-_.".contains(c)));
        for list in [&mut self.extras, &mut self.required, &mut self.optional] {
            list.sort();
            list.dedup();
        }
    }
}

fn normalise(name: &str) -> String {
    name.to_ascii_lowercase().replace(['_', '.'], "-")
}

/// The group of this name in each tool's own table.
fn group(python: &Python, name: &str) -> Vec<String> {
    let mut found = poetry::requirements(&python.tool("poetry")["group"][name]["dependencies"]);
    found.extend(strings(&python.tool("pdm")["dev-dependencies"][name]).map(String::from));
    if name == "dev" {
        found.extend(poetry::requirements(&python.tool("poetry")["dev-dependencies"]));
        found.extend(poetry::requirements(&python.folder.toml("Pipfile")["dev-packages"]));
        for tool in ["uv", "rye"] {
            found.extend(strings(&python.tool(tool)["dev-dependencies"]).map(String::from));
        }
    }
    let (mut included, mut next) = (vec![normalise(name)], 0);
    while let Some(name) = included.get(next).cloned() {
        let groups = entries(&python.pyproject["dependency-groups"]);
        for (_, list) in groups.filter(|(key, _)| normalise(key) == name) {
            found.extend(strings(list).map(String::from));
            let items = list.as_array().into_iter().flatten();
            for other in items.filter_map(|item| item["include-group"].as_str()).map(normalise) {
                if !included.contains(&other) {
                    included.push(other);
                }
            }
        }
        next += 1;
    }
    found
}

/// Files such as `requirements.txt`, `dev-requirements.txt`, `requirements/testing.txt` and
/// `tests/requirements.txt`, each with the word that says what it is for.
pub fn requirement_files<'a>(folder: &Folder<'a>) -> impl Iterator<Item = (&'a str, &'a str)> {
    folder.paths().filter_map(|path| {
        let stem = path.strip_suffix(".txt").filter(|stem| stem.contains("requirements"))?;
        let mut words: Vec<_> =
            stem.split(['/', '-', '_', '.']).filter(|it| *it != "requirements").collect();
        words.dedup_by(|one, other| FOR_TESTS.contains(one) && FOR_TESTS.contains(other));
        let purpose = match words[..] {
            [] => "",
            [purpose] => purpose,
            _ => return None,
        };
        let is_known =
            FOR_TESTS.iter().chain(&FOR_DEVELOPMENT).chain(&FOR_RUNNING).any(|it| *it == purpose);
        let above = paths::parent(path);
        (is_known && (matches!(above, "" | "requirements") || paths::is_in_tests(above)))
            .then_some((path, purpose))
    })
}
