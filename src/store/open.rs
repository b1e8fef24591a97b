//! Opening the store. One that is damaged or too new is refused, and left as it is.

use super::Store;
use super::columns::{Queries, json};
use crate::domain::Record;
use anyhow::{Context, bail};
use parking_lot::Mutex;
use rusqlite::{Connection, ErrorCode};
use rusqlite_migration::{M, Migrations};
use std::os::unix::fs::OpenOptionsExt;
use std::path::Path;
use std::sync::Arc;

#[path = "migrations/typed_stages.rs"]
mod typed_stages;

/// Never edit one that has been released: add the next.
fn migrations() -> Vec<M<'static>> {
    vec![
        M::up(include_str!("migrations/001_initial.sql")),
        M::up(include_str!("migrations/002_named_caps.sql")),
        M::up(include_str!("migrations/003_estimated_spend.sql")),
        M::up_with_hook("", typed_stages::migrate),
    ]
}

impl Store {
    pub fn open(path: &Path) -> anyhow::Result<Self> {
        let shown = path.display();
        let cannot_open = || format!("Cannot open the store {shown}");
        if !path.exists() {
            // SQLite gives its side files the mode of this one.
            std::fs::File::options()
                .append(true)
                .create(true)
                .mode(0o600)
                .open(path)
                .with_context(cannot_open)?;
        }
        let mut db = Connection::open(path).with_context(cannot_open)?;
        if let Some(damage) = damage(&db).with_context(cannot_open)? {
            bail!(
                "The store {shown} is damaged ({damage}). Restore it from a backup, or move it away \
                 to begin a new watch."
            );
        }
        let version: usize = db.pragma_query_value(None, "user_version", |row| row.get(0))?;
        if version > migrations().len() {
            bail!(
                "The store {shown} is from a newer fullsend. Upgrade fullsend; the store is unchanged."
            );
        }
        // A receipt has to outlast a power cut, or its write could be sent twice.
        db.execute_batch("PRAGMA journal_mode = WAL; PRAGMA synchronous = FULL; PRAGMA journal_size_limit = 4194304;")
            .with_context(cannot_open)?;
        db.set_prepared_statement_cache_capacity(96);
        match version {
            0 => Migrations::new(migrations()).to_latest(&mut db).with_context(cannot_open)?,
            _ if version < migrations().len() => migrate(&mut db, path, version)?,
            _ => {}
        }
        Ok(Self(Arc::new(Mutex::new(db))))
    }

    /// A store of its own that starts with all that this one holds.
    pub fn copy_to(&self, path: &Path) -> anyhow::Result<Self> {
        self.db().execute("VACUUM INTO ?", [path.to_string_lossy()])?;
        Self::open(path)
    }
}

/// Keeps a copy of the old store until every record of the new one has been read.
fn migrate(db: &mut Connection, path: &Path, version: usize) -> anyhow::Result<()> {
    let copy = path.with_added_extension(format!("format-{version}"));
    let (shown, shown_copy) = (path.display(), copy.display());
    let keep = || -> anyhow::Result<()> {
        std::fs::File::options().write(true).create(true).truncate(true).mode(0o600).open(&copy)?;
        Ok(db.execute("VACUUM INTO ?", [copy.to_string_lossy()]).map(drop)?)
    };
    keep().with_context(|| {
        format!("Cannot copy the store {shown} before its upgrade, so it is unchanged")
    })?;
    Migrations::new(migrations()).to_latest(db).with_context(|| {
        format!("Cannot upgrade the store {shown}. {shown_copy} is a copy of it as it was")
    })?;
    // An unreadable record blocks its own item, and is no reason to hold up the others.
    match db.all("SELECT record FROM items", [], |row| json::<Record>(row, 0).map(drop)) {
        Ok(_) => std::fs::remove_file(copy)?,
        Err(error) => tracing::warn!("A record is unreadable ({error}), so {shown_copy} is kept"),
    }
    Ok(())
}

fn damage(db: &Connection) -> rusqlite::Result<Option<String>> {
    match db.query_row("PRAGMA quick_check(1)", [], |row| row.get::<_, String>(0)) {
        Ok(finding) => Ok(Some(finding.replace('\n', " ")).filter(|finding| finding != "ok")),
        Err(error) => match error.sqlite_error_code() {
            Some(ErrorCode::NotADatabase | ErrorCode::DatabaseCorrupt) => {
                Ok(Some(error.to_string()))
            }
            _ => Err(error),
        },
    }
}
