//! GitHub's CODEOWNERS file.

use super::patterns::{Dialect, compile};
use globset::GlobSet;

#[derive(Debug, Clone, Default)]
pub struct CodeOwners {
    rules: Vec<(GlobSet, Vec<String>)>,
}

impl CodeOwners {
    /// GitHub uses the first of these that exists on the base branch.
    pub const LOCATIONS: [&'static str; 3] =
        [".github/CODEOWNERS", "CODEOWNERS", "docs/CODEOWNERS"];

    /// Like GitHub, it skips a line that it cannot read.
    pub fn parse(text: &str) -> Self {
        Self {
            rules: text
                .trim_start_matches('\u{feff}')
                .split(['\n', '\r'])
                .filter_map(rule)
                .collect(),
        }
    }

    /// Those of the last line that matches: each `@login`, `@org/team` or e-mail address.
    pub fn owners(&self, path: &str) -> &[String] {
        let path = path.trim_start_matches('/');
        self.rules
            .iter()
            .rev()
            .find(|(globs, _)| globs.is_match(path))
            .map_or(&[], |(_, owners)| owners)
    }
}

fn rule(line: &str) -> Option<(GlobSet, Vec<String>)> {
    let line = line.trim();
    if line.is_empty() || line.starts_with(['#', '!']) {
        return None;
    }
    let mut spaces = line.match_indices([' ', '\t']).map(|(at, _)| at);
    let end = spaces.find(|at| !line[..*at].ends_with('\\')).unwrap_or(line.len());
    let (pattern, rest) = line.split_at(end);
    let owners = rest.split('#').next().unwrap_or_default().split_whitespace();
    let owners: Vec<_> = owners.map(str::to_owned).collect();
    let is_owner = |owner: &String| owner.split_once('@').is_some_and(|(_, name)| !name.is_empty());
    owners.iter().all(is_owner).then_some((compile(pattern, Dialect::CodeOwners).ok()?, owners))
}
