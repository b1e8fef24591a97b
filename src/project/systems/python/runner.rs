//! The command that runs a Python project's tests.

use super::Python;
use crate::project::files::{Folder, entries, strings};
use crate::project::paths;
use crate::project::systems::script::{self, words};
use serde_json::Value;

/// A failure that the base has too must not end the run, and so hide a change's own.
const PYTEST: &str = "python -m pytest --continue-on-collection-errors";
/// How a setting or an option starts, and the plugin without which pytest refuses it.
const PLUGINS: [(&str, &str); 11] = [
    ("--cov --no-cov", "pytest-cov"),
    ("-n --numprocesses --dist", "pytest-xdist"),
    ("timeout --timeout", "pytest-timeout"),
    ("asyncio_ --asyncio", "pytest-asyncio"),
    ("DJANGO_SETTINGS_MODULE --ds --reuse-db", "pytest-django"),
    ("env", "pytest-env"),
    ("--benchmark", "pytest-benchmark"),
    ("--reruns", "pytest-rerunfailures"),
    ("--disable-socket --allow-hosts", "pytest-socket"),
    ("mock_use_standalone_module", "pytest-mock"),
    ("doctest_plus --doctest-plus --doctest-rst", "pytest-doctestplus"),
];
/// Options that choose tests, and take a value.
const SELECTING: &str =
    "-k -m -c --ignore --ignore-glob --deselect --import-mode --doctest-glob --ds";
/// Other options whose value may be a path.
const WITH_PATH: &str = "--cov --cov-config --rootdir --confcutdir --basetemp";

/// Files of the project's own that may hold tests.
pub fn test_files<'a>(folder: &Folder<'a>) -> impl Iterator<Item = &'a str> {
    folder.paths().filter(|path| {
        paths::extension(path) == "py"
            && paths::is_test(path)
            && !paths::is_aside(paths::parent(path))
    })
}

pub(super) fn command(python: &Python) -> Option<String> {
    let (folder, settings) = (&python.folder, settings(python));
    let commands = || python.tox.commands.iter();
    let for_pytest = commands().find_map(|command| {
        let at = command.iter().position(|it| matches!(it.as_str(), "pytest" | "py.test"))?;
        Some(selection(folder, &command[at + 1..]))
    });
    if for_pytest.is_none() && settings.is_null() {
        if let Some(script) = commands().find_map(|command| own_script(folder, command)) {
            return Some(script);
        }
        if folder.text("manage.py").contains("django") && !folder.has("conftest.py") {
            return test_files(folder).next().map(|_| "python manage.py test".into());
        }
    }
    let mut arguments = for_pytest.unwrap_or_default();
    let is_found =
        |path: &str| paths::name(path).starts_with("test_") || path.ends_with("_test.py");
    let is_told =
        !settings["python_files"].is_null() || arguments.iter().any(|it| it.ends_with(".py"));
    if !is_told && !test_files(folder).any(is_found) {
        // unittest and nose took names that pytest passes over, such as `tests.py`.
        let holds_tests = |path: &&str| folder.text(path).contains("def test");
        arguments.extend(test_files(folder).filter(holds_tests).map(|it| format!("./{it}")));
        let options = || options(&settings).into_iter();
        if arguments.is_empty() && !options().any(|it| it.starts_with("--doctest")) {
            return None;
        }
    }
    if settings["testpaths"].is_null() {
        arguments.extend(other_projects(python).map(|path| format!("--ignore={path}")));
    }
    let stops =
        |it: &String| matches!(it.as_str(), "-x" | "--exitfirst") || it.starts_with("--maxfail");
    if options(&settings).iter().any(stops) {
        arguments.push("--maxfail=0".into());
    }
    Some(format!("{PYTEST}{}", words(arguments)))
}

pub(super) fn requirements(python: &Python) -> Vec<String> {
    let settings = settings(python);
    let used: Vec<_> =
        entries(&settings).map(|(key, _)| key.into()).chain(options(&settings)).collect();
    let demanded = PLUGINS.iter().filter(|(starts, _)| {
        starts.split(' ').any(|start| used.iter().any(|it| it.starts_with(start)))
    });
    let required = strings(&settings["required_plugins"]).flat_map(str::split_whitespace);
    let plugins =
        demanded.map(|(_, plugin)| *plugin).chain(required.filter(|it| !it.starts_with('-')));
    ["pytest"].into_iter().chain(plugins).map(String::from).collect()
}

/// From the first file that has them, in pytest's own order.
fn settings(python: &Python) -> Value {
    let folder = &python.folder;
    let places = [
        &folder.toml("pytest.toml")["pytest"],
        &folder.ini("pytest.ini")["pytest"],
        &folder.ini(".pytest.ini")["pytest"],
        &python.tool("pytest")["ini_options"],
        python.tool("pytest"),
        &folder.ini("tox.ini")["pytest"],
        &python.setup_cfg["tool:pytest"],
    ];
    places.into_iter().find(|it| it.is_object()).cloned().unwrap_or_default()
}

fn options(settings: &Value) -> Vec<String> {
    strings(&settings["addopts"]).flat_map(str::split_whitespace).map(String::from).collect()
}

/// Of the arguments that tox gives pytest, those that say which tests to run.
fn selection(folder: &Folder, arguments: &[String]) -> Vec<String> {
    let (mut kept, mut rest) = (Vec::new(), arguments.iter());
    while let Some(argument) = rest.next() {
        let option = argument.split('=').next().unwrap_or_default();
        let path = argument.trim_start_matches("./").trim_end_matches('/');
        if paths::listed(SELECTING, argument) {
            let value = rest.next().filter(|value| !value.contains('{'));
            kept.extend(value.into_iter().flat_map(|value| [argument.clone(), value.clone()]));
        } else if paths::listed(WITH_PATH, argument) {
            if rest.as_slice().first().is_some_and(|value| !value.starts_with('-')) {
                rest.next();
            }
        } else if (paths::listed(SELECTING, option) && !argument.contains('{'))
            || argument == "--doctest-modules"
            || (!path.is_empty() && (folder.has(path) || folder.has_folder(path)))
        {
            kept.push(argument.clone());
        }
    }
    kept
}

/// A command such as `python tests/runtests.py`, which sets up what the tests need.
fn own_script(folder: &Folder, command: &[String]) -> Option<String> {
    let runs_tests = |word: &String| {
        let path = word.trim_start_matches("./");
        folder.has(path)
            && path.ends_with(".py")
            && (paths::name(path).contains("run") || path == "manage.py")
    };
    let from = &command[command.iter().position(runs_tests)?..];
    let is_plain = !from.iter().any(|word| word.contains('{'));
    let about_tests = from.iter().any(|word| word.contains("test"));
    (is_plain && about_tests)
        .then(|| format!("python {}{}", script::path(&from[0]), words(&from[1..])))
}

/// Folders with tests that need an environment of their own.
fn other_projects(python: &Python) -> impl Iterator<Item = String> {
    let folder = &python.folder;
    let members: Vec<_> = python.members().map(|(_, path)| path).collect();
    let manifests =
        folder.paths().filter(|it| matches!(paths::name(it), "pyproject.toml" | "setup.py"));
    let mut found: Vec<_> = manifests
        .map(paths::parent)
        .filter(|path| {
            !path.is_empty()
                && !members.iter().any(|it| it == path)
                && Python::read(&folder.child(path)).stands_alone()
        })
        .map(String::from)
        .collect();
    found.dedup();
    found.into_iter()
}
