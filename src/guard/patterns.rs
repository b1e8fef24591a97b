//! Path patterns as in `.gitignore`.

use globset::{GlobBuilder, GlobSet, GlobSetBuilder};
use std::cell::LazyCell;

#[derive(Clone, Copy, PartialEq)]
pub(super) enum Dialect {
    /// Ignores letter case, as some file systems do.
    Protected,
    /// Has no character classes, and `docs/*` does not reach into folders.
    CodeOwners,
}

/// The paths that the patterns cover. The last match decides, and `!` makes an exception.
pub fn matching_paths(patterns: &[String], paths: &[String]) -> Vec<String> {
    let rules = LazyCell::new(|| patterns.iter().map(|pattern| rule(pattern)).collect::<Vec<_>>());
    let covered = |path: &&String| {
        let decisive = rules.iter().rev().find_map(|rule| match rule {
            Ok((globs, covers)) => globs.is_match(path).then_some(*covers),
            // A pattern that cannot be read protects everything.
            Err(_) => Some(true),
        });
        decisive.unwrap_or(false)
    };
    paths.iter().filter(covered).cloned().collect()
}

/// Why [`matching_paths`] cannot read `pattern`, if so.
pub fn check_pattern(pattern: &str) -> Result<(), String> {
    rule(pattern)
        .map(drop)
        .map_err(|error| format!("{pattern:?} is not a pattern: {}", error.kind()))
}

fn rule(pattern: &str) -> Result<(GlobSet, bool), globset::Error> {
    let pattern = pattern.trim();
    let exception = pattern.strip_prefix('!');
    Ok((compile(exception.unwrap_or(pattern), Dialect::Protected)?, exception.is_none()))
}

pub(super) fn compile(pattern: &str, dialect: Dialect) -> Result<GlobSet, globset::Error> {
    let literal: &[char] = match dialect {
        Dialect::Protected => &['{', '}'],
        Dialect::CodeOwners => &['{', '}', '[', ']'],
    };
    let mut glob = String::new();
    for c in pattern.strip_prefix("./").unwrap_or(pattern).trim_matches('/').chars() {
        if literal.contains(&c) && !glob.ends_with('\\') {
            glob.push('\\');
        }
        glob.push(c);
    }
    if glob.is_empty() {
        return Ok(GlobSet::empty());
    }
    if !pattern.trim_end_matches('/').contains('/') {
        glob.insert_str(0, "**/");
    }
    let below = format!("{glob}/**");
    let globs = match dialect {
        Dialect::CodeOwners if pattern.ends_with("/*") => vec![glob],
        Dialect::CodeOwners if pattern.ends_with('/') => vec![below],
        // A link or a submodule in a protected folder's place is a change to that folder.
        _ => vec![glob, below],
    };
    let mut set = GlobSetBuilder::new();
    for glob in &globs {
        let mut builder = GlobBuilder::new(glob);
        set.add(
            builder
                .literal_separator(true)
                .case_insensitive(dialect == Dialect::Protected)
                .build()?,
        );
    }
    set.build()
}
