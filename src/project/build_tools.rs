//! pip fetches a package's build tools anew for every build, and so cannot repeat one offline.

use super::files::{Files, strings};
use crate::domain::Sha;
use crate::sandbox::quote;
use git2::Repository;
use std::path::Path;

/// Where pip finds them when it is offline.
pub const WHEELS: &str = "/sandbox/home/.cache/fullsend-wheels";
/// Build back ends ask for these without naming them in `pyproject.toml`.
const IMPLIED: [&str; 3] = ["setuptools", "wheel", "editables"];

/// A command that downloads them into [`WHEELS`], and never fails.
pub fn keep_build_tools(git_dir: &Path, commit: &Sha) -> String {
    let manifest = || {
        let repository = Repository::open_bare(git_dir).ok()?;
        Some(Files::read(&repository, commit).ok()?.root().toml("pyproject.toml"))
    };
    let manifest = manifest().unwrap_or_default();
    let tools = strings(&manifest["build-system"]["requires"]).chain(IMPLIED);
    let tools: Vec<_> = tools.map(quote).collect();
    format!(
        "PATH=.venv/bin:venv/bin:$PATH python3 -m pip download -q -d {WHEELS} -- {} || true",
        tools.join(" ")
    )
}
