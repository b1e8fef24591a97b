//! The CODEOWNERS file, which GitHub and Gitea each read in their own way.

use super::patterns::{Dialect, compile};
use crate::domain::ForgeKind;
use globset::GlobSet;
use regex::Regex;

#[derive(Debug, Clone)]
pub enum CodeOwners {
    /// The last line that matches decides.
    GitHub(Vec<(GlobSet, Vec<String>)>),
    /// Every line that matches adds its owners.
    Gitea(Vec<GiteaRule>),
}

#[derive(Debug, Clone)]
pub struct GiteaRule {
    pattern: Regex,
    is_negated: bool,
    owners: Vec<String>,
}

impl CodeOwners {
    /// The forge uses the first of these that exists on the base branch.
    pub fn locations(forge: ForgeKind) -> &'static [&'static str] {
        match forge {
            ForgeKind::GitHub => &[".github/CODEOWNERS", "CODEOWNERS", "docs/CODEOWNERS"],
            ForgeKind::Gitea => &["CODEOWNERS", "docs/CODEOWNERS", ".gitea/CODEOWNERS"],
            ForgeKind::Forgejo => {
                &["CODEOWNERS", "docs/CODEOWNERS", ".gitea/CODEOWNERS", ".forgejo/CODEOWNERS"]
            }
        }
    }

    /// Like the forge, it skips a line that it cannot read.
    pub fn parse(forge: ForgeKind, text: &str) -> Self {
        let lines = text.trim_start_matches('\u{feff}').split(['\n', '\r']);
        match forge {
            ForgeKind::GitHub => Self::GitHub(lines.filter_map(github_rule).collect()),
            ForgeKind::Gitea | ForgeKind::Forgejo => {
                Self::Gitea(lines.filter_map(gitea_rule).collect())
            }
        }
    }

    /// Each is `@login`, `@org/team` or an e-mail address.
    pub fn owners(&self, path: &str) -> Vec<&str> {
        let path = path.trim_start_matches('/');
        let owners: Vec<&String> = match self {
            Self::GitHub(rules) => {
                let last = rules.iter().rev().find(|(globs, _)| globs.is_match(path));
                last.into_iter().flat_map(|(_, owners)| owners).collect()
            }
            Self::Gitea(rules) => {
                let matching = rules.iter().filter(|it| it.pattern.is_match(path) != it.is_negated);
                matching.flat_map(|rule| &rule.owners).collect()
            }
        };
        owners.into_iter().map(String::as_str).collect()
    }
}

/// A regular expression for the whole path. A backslash is dropped, and keeps the next character.
fn gitea_rule(line: &str) -> Option<GiteaRule> {
    let (mut words, mut chars) = (vec![String::new()], line.trim().chars());
    while let Some(c) = chars.next() {
        match c {
            '#' => break,
            ' ' | '\t' => words.push(String::new()),
            '\\' => words.last_mut()?.extend(chars.next()),
            _ => words.last_mut()?.push(c),
        }
    }
    words.retain(|word| !word.is_empty());
    let (pattern, owners) = words.split_first()?;
    let negated = pattern.strip_prefix('!');
    Some(GiteaRule {
        pattern: Regex::new(&format!("^{}$", negated.unwrap_or(pattern))).ok()?,
        is_negated: negated.is_some(),
        owners: owners.iter().map(|name| format!("@{}", name.trim_start_matches('@'))).collect(),
    })
}

fn github_rule(line: &str) -> Option<(GlobSet, Vec<String>)> {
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
