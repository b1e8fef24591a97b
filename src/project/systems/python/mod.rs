//! Python projects. Whichever tool declares the dependencies, uv installs them, since it can do so
//! again from its cache in a moment and with no network.

mod needs;
mod poetry;
mod runner;
mod tox;

use super::script::{self, OPTIONAL, PROVIDE, chain, word, words};
use crate::project::files::{Folder, entries, strings};
use crate::project::{Language, Part, paths};
use needs::Needs;
use serde_json::Value;
use tox::Tox;

const FUNCTIONS: [&str; 3] = [PROVIDE, OPTIONAL, include_str!("install.sh")];

struct Python<'a> {
    folder: Folder<'a>,
    pyproject: Value,
    setup_cfg: Value,
    tox: Tox,
}

pub fn part(folder: &Folder) -> Option<Part> {
    let python = Python::read(folder);
    let mut above = folder.ancestors().map(|(above, way)| (Python::read(&above), way));
    let covered = above.any(|(above, way)| {
        above.is_declared() && (!python.stands_alone() || above.members().any(|(_, it)| it == way))
    });
    (python.is_declared() && !covered).then(|| python.part())
}

/// Tests with no manifest at all, in a repository that has nothing else at its root.
pub fn add_undeclared(root: &Folder, parts: &mut Vec<Part>) {
    let is_unclaimed = |path: &str| !parts.iter().any(|part| paths::is_within(path, &part.folder));
    if runner::test_files(root).any(is_unclaimed) {
        parts.push(Python::read(root).part());
    }
}

impl<'a> Python<'a> {
    fn read(folder: &Folder<'a>) -> Self {
        let (pyproject, setup_cfg) = (folder.toml("pyproject.toml"), folder.ini("setup.cfg"));
        let tox = Tox::read(folder, &pyproject, &setup_cfg);
        Self { folder: folder.clone(), pyproject, setup_cfg, tox }
    }

    fn tool(&self, name: &str) -> &Value {
        &self.pyproject["tool"][name]
    }

    fn is_package(&self) -> bool {
        let declared = self.folder.has("setup.py")
            || self.pyproject["build-system"].is_object()
            || self.setup_cfg["metadata"]["name"].is_string();
        declared
            && self.tool("poetry")["package-mode"] != false
            && self.tool("uv")["package"] != false
    }

    fn has_manifest(&self) -> bool {
        self.is_package()
            || self.pyproject["project"].is_object()
            || self.tool("poetry").is_object()
            || self.folder.first(&["uv.lock", "Pipfile"]).is_some()
    }

    /// Requirements alone may be for a repository's tooling, so they count only beside Python code.
    fn is_declared(&self) -> bool {
        let lists_needs = || {
            self.pyproject["dependency-groups"].is_object()
                || self.tox.is_used
                || needs::requirement_files(&self.folder).next().is_some()
        };
        let is_python = |path: &str| Language::of(path) == Some(Language::Python);
        self.has_manifest()
            || (paths::name(&self.folder.path) != "requirements"
                && lists_needs()
                && self.folder.paths().any(is_python))
    }

    /// Whether it is a project of its own even inside another.
    fn stands_alone(&self) -> bool {
        self.has_manifest() && runner::test_files(&self.folder).next().is_some()
    }

    /// The names and folders of the packages of a uv workspace.
    fn members(&self) -> impl Iterator<Item = (String, String)> {
        let lock = self.folder.toml("uv.lock");
        let member = |package: &Value| {
            let source = &package["source"];
            let path = source["editable"].as_str().or(source["directory"].as_str())?;
            Some((package["name"].as_str()?.into(), path.into()))
        };
        let members: Vec<_> =
            lock["package"].as_array().into_iter().flatten().filter_map(member).collect();
        members.into_iter()
    }

    fn part(&self) -> Part {
        let needs = Needs::of(self);
        let test = runner::command(self);
        let part = Part::new("Python", Language::Python);
        if self.folder.has("uv.lock") {
            self.with_uv_lock(&needs, test, part)
        } else {
            self.with_pip(&needs, test, part)
        }
    }

    fn with_uv_lock(&self, needs: &Needs, test: Option<String>, part: Part) -> Part {
        let option = |option: &str, declared: &Value, wanted: &[String]| {
            let names = entries(declared).map(|(name, _)| name);
            let chosen = names.filter(|name| wanted.iter().any(|it| it == name));
            chosen.map(|name| format!(" --{option}={}", word(name))).collect::<String>()
        };
        let sync = format!(
            "uv sync --frozen --all-packages{}{}",
            option("extra", &self.pyproject["project"]["optional-dependencies"], &needs.extras),
            option("group", &self.pyproject["dependency-groups"], &needs.groups),
        );
        let enter = "export VIRTUAL_ENV=\"$PWD/.venv\"";
        let dependencies = format!("{sync} --no-install-workspace");
        let fetch = chain([
            "provide_uv",
            enter,
            &format!("{{ {dependencies} || {dependencies} --python \"$(usual_python)\"; }}"),
            &format!("uv pip install{}", words(&needs.runner)),
            &install_optional(&self.tox.requirements),
            &self.cache_for_build(),
        ]);
        // uv would take a member's last build from its cache, whatever its sources are now.
        let rebuild = words(self.members().map(|(name, _)| format!("--reinstall-package={name}")));
        Part {
            fetch: Some(script::with(&FUNCTIONS, &fetch)),
            build: Some(format!("{sync} --inexact --python .venv{rebuild}")),
            lock: Some(script::with(&[PROVIDE], "provide_uv && uv lock")),
            test: test.map(|test| format!("uv run --no-sync {test}")),
            ..part
        }
    }

    fn with_pip(&self, needs: &Needs, test: Option<String>, part: Part) -> Part {
        let environment = format!("~/{}", script::own(".venv", &self.folder));
        let pins = format!("{environment}.pins");
        let enter = format!("export VIRTUAL_ENV={environment} UV_CONSTRAINT={pins}");
        let package = word(&format!(".[{}]", needs.extras.join(",")));
        let locker = poetry::Locker::of(self);
        // Later steps decide a version where two differ, so what matters most comes last.
        let mut fetch = vec![
            "provide_uv".into(),
            locker.iter().map(poetry::Locker::cache).collect(),
            format!("{enter} && printf '%s\\n' ''{} > {pins}", words(poetry::pins(self))),
            "new_environment".into(),
            install_optional(&needs.optional),
        ];
        fetch.extend(needs.optional_files.iter().map(|file| {
            let file = script::path(file);
            format!("optional \"$(cksum < {file})\" uv pip install -r {file}")
        }));
        fetch.extend(
            needs.files.iter().map(|file| format!("uv pip install -r {}", script::path(file))),
        );
        if self.is_package() {
            fetch.extend([self.cache_for_build(), format!("install_dependencies {package}")]);
        }
        fetch.push(format!("uv pip install{}", words(needs.required.iter().chain(&needs.runner))));
        // An application that names no build system may not be installable, and need not be.
        let build = match self.is_package() {
            true => Some(format!("{enter} && uv pip install --no-deps -e .")),
            false => self.pyproject["project"].is_object().then(|| {
                format!("{enter} && {{ uv pip install --no-deps -e . || echo 'Not a package.'; }}")
            }),
        };
        let activate = match self.folder.is_root() {
            true => String::new(),
            false => format!(". {environment}/bin/activate"),
        };
        Part {
            fetch: Some(script::with(&FUNCTIONS, &chain(fetch))),
            build,
            lock: locker.map(|it| script::with(&[PROVIDE], &chain(["provide_uv", &it.command()]))),
            test: test.map(|test| chain([activate, test])),
            ..part
        }
    }

    fn cache_for_build(&self) -> String {
        let listed = strings(&self.pyproject["build-system"]["requires"]);
        match words(listed.filter(|it| !it.starts_with('-'))).as_str() {
            "" if self.is_package() => "cache_for_build setuptools".into(),
            "" => String::new(),
            requirements => format!("cache_for_build{requirements}"),
        }
    }
}

fn install_optional(requirements: &[String]) -> String {
    match requirements {
        [] => String::new(),
        _ => format!("install_optional{}", words(requirements)),
    }
}
