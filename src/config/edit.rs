//! Writes commands into the configuration, and keeps its comments and layout.

use super::{Config, RepoSettings, Secrets};
use crate::domain::RepoName;
use anyhow::{Context, Result};
use std::io::{ErrorKind, Write};
use std::path::Path;
use toml_edit::{ArrayOfTables, DocumentMut, InlineTable, Item, Table, TableLike, Value, value};

/// `text` with these commands in the entry of `repo`, or else in `[defaults]`.
pub fn with_commands(
    text: &str,
    repo: Option<&RepoSettings>,
    setup: &str,
    test: &str,
) -> Result<String> {
    let mut document: DocumentMut = text.trim_start_matches('\u{feff}').parse()?;
    let table = match repo {
        Some(repo) => {
            entry_of(repo, document.entry("repos").or_insert(ArrayOfTables::new().into()))
        }
        None => document.entry("defaults").or_insert(Table::new().into()).as_table_like_mut(),
    };
    let table = table.context("its tables are not as expected")?;
    table.insert("setup", value(setup));
    table.insert("test", value(test));
    Ok(document.to_string())
}

/// Replaces the file whole or not at all, so that a running daemon never reads half of it.
pub fn save_commands(
    path: &Path,
    repo: Option<&RepoSettings>,
    setup: &str,
    test: &str,
    secrets: &Secrets,
) -> Result<()> {
    let save = || -> Result<()> {
        // A link, as into a folder of dotfiles, stays one.
        let path = path.canonicalize().or_else(|_| std::path::absolute(path))?;
        let old = match std::fs::read_to_string(&path) {
            Err(error) if error.kind() == ErrorKind::NotFound => String::new(),
            read => read?,
        };
        let new = with_commands(&old, repo, setup, test)?;
        Config::parse(&new, &[], secrets)?;
        let folder = path.parent().context("it is in no folder")?;
        std::fs::create_dir_all(folder)?;
        let mut file = tempfile::NamedTempFile::new_in(folder)?;
        file.write_all(new.as_bytes())?;
        if let Ok(data) = path.metadata() {
            file.as_file().set_permissions(data.permissions())?;
        }
        file.persist(&path)?;
        Ok(())
    };
    save().with_context(|| format!("Cannot save them in {}", path.display()))
}

fn entry_of<'a>(repo: &RepoSettings, repos: &'a mut Item) -> Option<&'a mut dyn TableLike> {
    let is_it = |entry: &dyn TableLike| {
        let name = entry.get("name").and_then(Item::as_str).and_then(|it| it.parse().ok());
        // In a URL, a server's sub-path may come first.
        name.is_some_and(|name: RepoName| {
            name == repo.name || name.split_url().is_some_and(|it| it.1 == repo.name)
        })
    };
    let mut new = InlineTable::from_iter([("name", repo.name.as_str())]);
    new.extend(repo.forge.as_deref().map(|forge| ("forge", forge)));
    match repos {
        Item::ArrayOfTables(entries) => {
            if !entries.iter().any(|entry| is_it(entry)) {
                entries.push(new.into_table());
            }
            Some(entries.iter_mut().find(|entry| is_it(&**entry))?)
        }
        Item::Value(Value::Array(entries)) => {
            if !entries.iter().filter_map(Value::as_inline_table).any(|entry| is_it(entry)) {
                entries.push(new);
            }
            let mut entries = entries.iter_mut().filter_map(Value::as_inline_table_mut);
            Some(entries.find(|entry| is_it(&**entry))?)
        }
        _ => None,
    }
}
