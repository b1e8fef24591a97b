//! Finds each build system in each folder, and settles which of them speaks for what.

mod cargo;
mod cmake;
mod go;
mod gradle;
mod make;
mod maven;
mod meson;
mod node;
mod python;
mod ruby;
mod script;

use super::files::Folder;
use super::{Language, Part, paths};
use std::collections::BTreeSet;

/// Gives commands that start in the folder, or nothing if a folder above already covers it.
type System = fn(&Folder) -> Option<Part>;

/// A folder gets one part for each row: the first that has tests, or else the first.
const SYSTEMS: [&[System]; 7] = [
    &[cargo::part],
    &[go::part],
    &[python::part],
    &[node::part],
    &[maven::part, gradle::part],
    &[ruby::part],
    &[cmake::part, meson::part],
];

/// Outer folders come first.
pub fn parts(root: &Folder) -> Vec<Part> {
    let folders = candidates(root);
    let mut parts: Vec<_> = folders.iter().flat_map(parts_in).collect();
    for folder in &folders {
        make::add(folder, &mut parts);
    }
    if !parts.iter().any(|part| part.test.is_some() && part.folder.is_empty()) {
        python::add_undeclared(root, &mut parts);
    }
    parts.sort_by(|one, other| one.folder.cmp(&other.folder));
    let tested: Vec<_> = parts.iter().filter(|part| part.test.is_some()).cloned().collect();
    let finish = |part: Part| match is_worth_setting_up(&part, &tested) {
        true => from_root(part),
        false => from_root(Part { fetch: None, build: None, ..part }),
    };
    parts.into_iter().map(finish).collect()
}

/// The folders with a manifest, less those of examples, fixtures and the like.
fn candidates<'a>(root: &Folder<'a>) -> Vec<Folder<'a>> {
    let is_manifest = |path: &&str| {
        let name = paths::name(path);
        paths::is_dependency_file(name)
            || matches!(name, "CMakeLists.txt" | "meson.build" | "Rakefile")
            || make::FILES.contains(&name)
    };
    let folders: BTreeSet<_> = root.paths().filter(is_manifest).map(paths::parent).collect();
    let own = folders.into_iter().filter(|path| !paths::is_aside(path));
    own.map(|path| root.child(path)).collect()
}

fn parts_in(folder: &Folder) -> Vec<Part> {
    // A manifest among tests is their input, or lists what they need.
    if paths::is_in_tests(&folder.path) {
        return Vec::new();
    }
    let best = |rivals: &[System]| {
        rivals.iter().filter_map(|system| system(folder)).min_by_key(|part| part.test.is_none())
    };
    let placed = |part| Part { folder: folder.path.clone(), ..part };
    SYSTEMS.into_iter().filter_map(best).map(placed).collect()
}

/// A part without tests is set up only if it is the project itself, or its members may need it.
fn is_worth_setting_up(part: &Part, tested: &[Part]) -> bool {
    let serves = |other: &Part| {
        other.language == part.language && paths::is_within(&other.folder, &part.folder)
    };
    part.test.is_some()
        || (tested.is_empty() && part.folder.is_empty())
        || tested.iter().any(serves)
}

fn from_root(part: Part) -> Part {
    let Part { name, folder, .. } = &part;
    if folder.is_empty() {
        return part;
    }
    let enter = |command| format!("cd {} && {command}", script::path(folder));
    Part {
        name: format!("{name} in {folder}/"),
        fetch: part.fetch.as_ref().map(enter),
        build: part.build.as_ref().map(enter),
        lock: part.lock.as_ref().map(enter),
        test: part.test.as_ref().map(enter),
        ..part
    }
}

impl Part {
    fn new(name: &str, language: Language) -> Self {
        Self { name: name.into(), language: Some(language), ..Self::default() }
    }
}
