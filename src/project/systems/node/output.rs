//! Whether the tests read what the `build` script writes.

use super::Package;
use crate::project::files::entries;
use crate::project::{Language, paths};
use serde_json::Value;

const OUTPUT_FOLDERS: [&str; 3] = ["dist", "build", "out"];
const MAX_TEST_FILES: usize = 300;

#[derive(Clone, Copy, PartialEq)]
pub enum Output {
    Ignored,
    Committed,
}

impl Output {
    pub(super) fn needed(root: &Package, members: &[Package]) -> Option<Self> {
        let built = |package: &&Package| root.script("build").or(package.script("build")).is_some();
        // Workspaces import each other by name, and so get what was built.
        let of_members = members.iter().filter(built).find_map(entry_point);
        of_members.or_else(|| root.script("build").and_then(|_| read_by_tests(root)))
    }
}

/// The paths that importing or running the package may lead to.
fn entry_paths<'a>(package: &'a Package) -> Vec<&'a str> {
    let mut found = Vec::new();
    let mut pending: Vec<_> =
        ["main", "exports", "bin"].iter().map(|key| &package.manifest[key]).collect();
    while let Some(value) = pending.pop() {
        match value {
            Value::String(path) => found.push(path.trim_start_matches("./").trim_end_matches('/')),
            _ => pending.extend(entries(value).map(|(_, inner)| inner)),
        }
    }
    found
}

/// `None` if the package's entry points are its sources.
fn entry_point(package: &Package) -> Option<Output> {
    let folder = &package.folder;
    let exists = |path: &str| {
        matches!(path, "" | ".")
            || path.contains('*')
            || folder.has(path)
            || folder.has(&format!("{path}.js"))
            || folder.has_folder(path)
    };
    let is_output = |path: &&str| OUTPUT_FOLDERS.iter().any(|it| paths::is_within(path, it));
    let entry_paths = entry_paths(package);
    if entry_paths.iter().any(|path| is_output(path) && folder.has(path)) {
        Some(Output::Committed)
    } else {
        entry_paths.iter().any(|path| !exists(path)).then_some(Output::Ignored)
    }
}

fn read_by_tests(package: &Package) -> Option<Output> {
    let folder = &package.folder;
    let script = |name| package.script(name).unwrap_or_default();
    let commands = format!("{} {}", script("pretest"), script("test"));
    if ["run build", "yarn build", "pnpm build"].iter().any(|call| commands.contains(call)) {
        return None;
    }
    let is_test =
        |path: &&str| paths::is_test(path) && Language::of(path) == Some(Language::JavaScript);
    let tests: String =
        folder.paths().filter(is_test).take(MAX_TEST_FILES).map(|it| folder.text(it)).collect();
    let name = package.manifest["name"].as_str();
    let imports: Vec<_> = (tests.lines())
        .filter(|line| ["import", "from", "require"].iter().any(|word| line.contains(word)))
        .flat_map(|line| line.split(['\'', '"']).skip(1).step_by(2))
        .collect();
    let is_package = |import: &&str| {
        name.is_some_and(|name| !name.is_empty() && paths::is_within(import, name))
            || (import.starts_with('.') && import.chars().all(|c| "./".contains(c)))
    };
    let missing = entry_paths(package).into_iter().filter_map(|path| path.split('/').next());
    let missing = missing
        .filter(|top| !top.is_empty() && !top.contains(['.', '*']) && !folder.has_folder(top));
    let named = OUTPUT_FOLDERS.into_iter().chain(missing).find(|output| {
        let relative = imports.iter().copied().filter(|import| import.starts_with('.'));
        let mut used = relative.chain(commands.split([' ', '\'', '"']));
        used.any(|path| paths::is_within(path.trim_start_matches(['.', '/']), output))
    });
    match named {
        Some(output) if folder.has_folder(output) => Some(Output::Committed),
        Some(_) => Some(Output::Ignored),
        None => entry_point(package).filter(|_| imports.iter().any(is_package)),
    }
}
