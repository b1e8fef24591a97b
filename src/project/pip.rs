//! Lets a configured `setup` that uses pip be repeated offline. pip cannot install from its own
//! cache, and never removes a package that is no longer asked for.

use super::files::{Files, strings};
use crate::domain::Sha;
use crate::sandbox::quote;
use git2::Repository;
use std::path::Path;

/// Where pip finds packages when it is offline.
pub const WHEELS: &str = "/sandbox/home/.cache/fullsend-wheels";
/// Build back ends ask for these without naming them in `pyproject.toml`.
const IMPLIED: [&str; 3] = ["setuptools", "wheel", "editables"];
/// Prints the untracked virtual environments.
const VENVS: &str = "find ~ . -maxdepth 3 -name pyvenv.cfg -not -path '*/.cache/*' | \
    while read -r mark; do [ -x \"${mark%/*}/bin/python\" ] && echo \"${mark%/*}\"; done";

/// Downloads the build tools and all that is installed into [`WHEELS`]. It never fails.
pub fn keep_wheels(git_dir: &Path, commit: &Sha) -> String {
    let manifest = || {
        let repository = Repository::open_bare(git_dir).ok()?;
        Some(Files::read(&repository, commit).ok()?.root().toml("pyproject.toml"))
    };
    let manifest = manifest().unwrap_or_default();
    let tools = strings(&manifest["build-system"]["requires"]).chain(IMPLIED);
    let tools = tools.map(quote).collect::<Vec<_>>().join(" ");
    format!(
        "keep() {{ \"$1\" -m pip download -q -d {WHEELS} -- {tools}; \
         \"$1\" -m pip freeze --exclude-editable \"$2\" | grep -v ' ' | \
         xargs \"$1\" -m pip download -q --no-deps -d {WHEELS} pip; }}
         [ ! -d ~/.local/lib ] || keep python3 --user
         {VENVS} | while read -r venv; do keep \"$venv/bin/python\" --all; done; true"
    )
}

/// Removes the virtual environments and the user's packages, so that `setup` installs them anew.
pub fn remove_installed() -> String {
    format!("{VENVS} | while read -r venv; do rm -rf \"$venv\"; done; rm -rf ~/.local/lib/python*")
}
