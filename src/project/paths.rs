//! What a path's name says about its file.

use super::Language;
use std::collections::HashSet;
use std::sync::LazyLock;

const DEPENDENCY_FILES: &str = ".gitmodules .tool-versions \
    Cargo.toml Cargo.lock rust-toolchain rust-toolchain.toml \
    go.mod go.sum go.work go.work.sum \
    package.json package-lock.json npm-shrinkwrap.json pnpm-lock.yaml pnpm-workspace.yaml \
    .pnpmfile.cjs yarn.lock .yarnrc .yarnrc.yml .npmrc .nvmrc .node-version \
    pyproject.toml setup.py setup.cfg tox.ini tox.toml hatch.toml uv.toml uv.lock poetry.toml \
    poetry.lock pdm.lock Pipfile Pipfile.lock .python-version \
    pom.xml build.gradle build.gradle.kts settings.gradle settings.gradle.kts gradle.properties \
    gradle.lockfile gradle-wrapper.properties maven-wrapper.properties \
    Gemfile Gemfile.lock gems.rb gems.locked .ruby-version \
    composer.json composer.lock";
const DEPENDENCY_ENDINGS: &str = ".lock .lockfile -lock.json -lock.yaml .lock.json .gemspec .versions.toml .cargo/config.toml .cargo/config \
    .mvn/extensions.xml .mvn/maven.config .bundle/config";
/// Those that set-up writes when the project commits none.
const LOCK_FILES: &str = "Cargo.lock package-lock.json pnpm-lock.yaml yarn.lock uv.lock \
    poetry.lock Gemfile.lock gems.locked go.work.sum";
const FIXTURE_FOLDERS: &str = "fixture fixtures __fixtures__ testdata test-data test_data \
    test-fixtures test_fixtures";
const TEST_FOLDERS: &str = "test tests __tests__ spec specs e2e unittests";
const ASIDE_FOLDERS: &str = "example examples sample samples demo demos playground template \
    templates doc docs documentation website bench benches benchmark benchmarks fuzz fuzzer \
    fuzzing vendor vendored third_party third-party thirdparty 3rdparty external extern deps \
    subprojects node_modules bower_components site-packages";
const OTHER_SOURCES: &str = "sh bash cs fs swift m mm php pl pm lua ex exs erl hs ml clj dart zig \
    nim jl r sql";

/// Whether the file has a say in what is fetched.
pub fn is_dependency_file(path: &str) -> bool {
    // It is asked of every file of a commit.
    static NAMES: LazyLock<HashSet<&str>> = LazyLock::new(|| DEPENDENCY_FILES.split(' ').collect());
    static ENDINGS: LazyLock<Vec<&str>> = LazyLock::new(|| DEPENDENCY_ENDINGS.split(' ').collect());
    let named = NAMES.contains(name(path))
        || ENDINGS.iter().any(|ending| path.ends_with(ending))
        || is_requirements_file(path);
    named && !is_fixture(path)
}

fn is_requirements_file(path: &str) -> bool {
    let says = |part: &str| part.contains("requirements") || part.contains("constraints");
    matches!(extension(path), "txt" | "in" | "pip") && path.rsplit('/').take(2).any(says)
}

pub fn is_source(path: &str) -> bool {
    Language::of(path).is_some() || listed(OTHER_SOURCES, extension(path))
}

pub fn is_test(path: &str) -> bool {
    let stem = name(path).rsplit_once('.').map_or("", |(stem, _)| stem);
    let words: Vec<_> = stem.split(['.', '_', '-']).collect();
    let named = matches!(words[..], ["test" | "tests" | "conftest", ..])
        || matches!(words[..], [_, .., "test" | "tests" | "spec" | "unittest"])
        || ["Test", "Tests", "Spec"].iter().any(|ending| stem.ends_with(ending));
    is_in_test_folder(path) || (named && is_source(path))
}

pub fn is_in_test_folder(path: &str) -> bool {
    folders(path).any(|folder| listed(TEST_FOLDERS, folder)) || is_fixture(path)
}

/// Whether something that set-up made is worth keeping, and is kept right by its own tool.
/// `has` tells whether `path` is a folder that holds a given name.
pub fn is_dependency_store(path: &str, has: impl Fn(&str) -> bool) -> bool {
    let path = path.trim_end_matches('/');
    let name = name(path);
    matches!(name, "node_modules" | ".yarn" | ".gradle")
        || name.starts_with(".pnp.")
        || listed(LOCK_FILES, name)
        || path == "vendor/bundle"
        || path.ends_with("/vendor/bundle")
        || ["pyvenv.cfg", "CACHEDIR.TAG", "CMakeCache.txt"].into_iter().any(has)
}

pub(super) fn is_documentation(path: &str) -> bool {
    let prose = matches!(extension(path), "md" | "markdown" | "rst" | "adoc")
        || folders(path).next().is_some_and(|top| matches!(top, "doc" | "docs"))
        || ["README", "LICENSE", "LICENCE", "COPYING", "CHANGE", "AUTHORS", "NOTICE"]
            .iter()
            .any(|start| name(path).starts_with(start));
    prose && !is_source(path) && !is_test(path) && !is_dependency_file(path)
}

fn is_fixture(path: &str) -> bool {
    folders(path).any(|folder| listed(FIXTURE_FOLDERS, folder))
}

/// Whether a manifest in this folder is of something other than the repository's own work.
pub(super) fn is_aside(folder: &str) -> bool {
    folder.split('/').any(|name| {
        let name = name.to_ascii_lowercase();
        name.starts_with(['.', '_'])
            || name.contains("{{")
            || listed(FIXTURE_FOLDERS, &name)
            || listed(ASIDE_FOLDERS, &name)
    })
}

pub(super) fn is_in_tests(folder: &str) -> bool {
    folder.split('/').any(|name| listed(TEST_FOLDERS, name))
}

/// Whether `path` is `folder` or lies below it. The root is the empty string.
pub(super) fn is_within(path: &str, folder: &str) -> bool {
    let rest = path.strip_prefix(folder);
    folder.is_empty() || rest.is_some_and(|rest| rest.is_empty() || rest.starts_with('/'))
}

pub(super) fn join(folder: &str, path: &str) -> String {
    if folder.is_empty() { path.into() } else { format!("{folder}/{path}") }
}

pub(super) fn parent(path: &str) -> &str {
    path.rsplit_once('/').map_or("", |(folder, _)| folder)
}

pub(super) fn name(path: &str) -> &str {
    path.rsplit_once('/').map_or(path, |(_, name)| name)
}

pub(super) fn extension(path: &str) -> &str {
    name(path).rsplit_once('.').map_or("", |(_, extension)| extension)
}

fn folders(path: &str) -> impl Iterator<Item = &str> {
    path.rsplit_once('/').into_iter().flat_map(|(folder, _)| folder.split('/'))
}

pub(super) fn listed(words: &str, word: &str) -> bool {
    words.split(' ').any(|known| known == word)
}
