//! The duplicate index: one repository's issues, searchable by likeness.
//!
//! A full-text table proposes a few hundred issues that share rare words with the query. These
//! are then ranked exactly, by the mean of the TF-IDF cosines of their words and of their word
//! pairs, with a slight preference for recent issues. All of it lives in one SQLite file, which is
//! open only during a call.

mod frequencies;
mod search;
mod tokens;
mod vector;

use crate::domain::Number;
use frequencies::Frequencies;
use rusqlite::{
    Connection, ErrorCode, OptionalExtension, Transaction, TransactionBehavior, params,
};
use sha2::{Digest, Sha256};
use std::path::{Path, PathBuf};
use tokens::Tokens;

/// Raise it with any change to the tables or to how text becomes tokens.
const VERSION: u32 = 1;

const SCHEMA: &str = "
    CREATE TABLE issues (number INTEGER PRIMARY KEY, digest BLOB NOT NULL, tokens BLOB NOT NULL);
    CREATE TABLE total (issues INTEGER NOT NULL);
    INSERT INTO total VALUES (0);
    CREATE TABLE frequencies (part INTEGER PRIMARY KEY, counts BLOB NOT NULL);
    CREATE VIRTUAL TABLE words
        USING fts5(hashes, content='', contentless_delete=1, detail=none, tokenize=ascii);";

#[derive(Debug, thiserror::Error)]
#[error("Cannot use the duplicate index {}: {cause}", path.display())]
pub struct IndexError {
    path: PathBuf,
    cause: Box<dyn std::error::Error + Send + Sync>,
}

#[derive(Debug, Clone)]
pub struct Index {
    path: PathBuf,
}

impl Index {
    /// A file that is damaged or of another version starts again empty, now or whenever that
    /// shows. [`Self::count`] tells.
    pub fn open(path: impl AsRef<Path>) -> Result<Self, IndexError> {
        let index = Self { path: path.as_ref().to_owned() };
        index.count()?;
        Ok(index)
    }

    pub fn count(&self) -> Result<u64, IndexError> {
        self.transact(TransactionBehavior::Deferred, total)
    }

    /// Adds or replaces each `(number, title, body)`. Batches of a hundred or more are quickest.
    pub fn upsert(&mut self, issues: &[(Number, &str, &str)]) -> Result<(), IndexError> {
        self.transact(TransactionBehavior::Immediate, |db| {
            let mut edit = None;
            for (number, title, body) in issues {
                let digest = Sha256::new()
                    .chain_update(title)
                    .chain_update([0])
                    .chain_update(body)
                    .finalize();
                let digest = &digest[..12];
                let mut known =
                    db.prepare_cached("SELECT 1 FROM issues WHERE number = ? AND digest = ?")?;
                if !known.exists(params![number, digest])? {
                    let frequencies = match &mut edit {
                        Some(frequencies) => frequencies,
                        None => edit.insert(Frequencies::load(db)?),
                    };
                    delete(db, frequencies, *number)?;
                    insert(db, frequencies, *number, digest, &Tokens::of(title, body))?;
                }
            }
            edit.map_or(Ok(()), |frequencies| frequencies.save(db))
        })
    }

    pub fn remove(&mut self, number: Number) -> Result<(), IndexError> {
        self.transact(TransactionBehavior::Immediate, |db| {
            if stored(db, number)?.is_none() {
                return Ok(());
            }
            let mut frequencies = Frequencies::load(db)?;
            delete(db, &mut frequencies, number)?;
            frequencies.save(db)
        })
    }

    /// The issues older than `number` that are most like this text, best first, scored from 0 to 1.
    pub fn similar(
        &self,
        number: Number,
        title: &str,
        body: &str,
        limit: usize,
    ) -> Result<Vec<(Number, f64)>, IndexError> {
        let query = Tokens::of(title, body);
        self.transact(TransactionBehavior::Deferred, |db| {
            search::nearest(db, number, &query, limit)
        })
    }

    fn transact<T>(
        &self,
        behavior: TransactionBehavior,
        work: impl Fn(&Transaction) -> rusqlite::Result<T>,
    ) -> Result<T, IndexError> {
        let attempt = || {
            let mut connection = connect(&self.path)?;
            let transaction = connection.transaction_with_behavior(behavior)?;
            let result = work(&transaction)?;
            transaction.commit().map(|()| result)
        };
        let failed = |cause| IndexError { path: self.path.clone(), cause };
        if let Some(folder) = self.path.parent() {
            std::fs::create_dir_all(folder).map_err(|error| failed(error.into()))?;
        }
        match attempt() {
            Err(error) if is_damage(&error) => {
                tracing::warn!(path = %self.path.display(), %error, "starting the duplicate index anew");
                std::fs::remove_file(&self.path).map_err(|error| failed(error.into()))?;
                attempt()
            }
            result => result,
        }
        .map_err(|error| failed(error.into()))
    }
}

fn connect(path: &Path) -> rusqlite::Result<Connection> {
    let mut db = Connection::open(path)?;
    // What a power cut damages can be built again.
    db.pragma_update(None, "synchronous", "OFF")?;
    let version =
        |db: &Connection| db.pragma_query_value(None, "user_version", |row| row.get::<_, u32>(0));
    if version(&db)? != VERSION {
        let setup = db.transaction_with_behavior(TransactionBehavior::Immediate)?;
        match version(&setup)? {
            VERSION => {}
            0 => setup.execute_batch(&format!("{SCHEMA} PRAGMA user_version = {VERSION};"))?,
            _ => return Err(rusqlite::Error::InvalidQuery),
        }
        setup.commit()?;
    }
    Ok(db)
}

/// Whether the file's content is at fault, and not the disk or another process.
fn is_damage(error: &rusqlite::Error) -> bool {
    use ErrorCode::{DatabaseCorrupt, NotADatabase, Unknown};
    match error.sqlite_error_code() {
        Some(code) => matches!(code, DatabaseCorrupt | NotADatabase | Unknown),
        None => !matches!(error, rusqlite::Error::ToSqlConversionFailure(_)),
    }
}

fn total(db: &Transaction) -> rusqlite::Result<u64> {
    db.query_row("SELECT issues FROM total", [], |row| row.get(0))
}

fn stored(db: &Transaction, number: Number) -> rusqlite::Result<Option<Tokens>> {
    let mut select = db.prepare_cached("SELECT tokens FROM issues WHERE number = ?")?;
    select.query_row([number], |row| row.get(0)).optional()
}

fn insert(
    db: &Transaction,
    frequencies: &mut Frequencies,
    number: Number,
    digest: &[u8],
    tokens: &Tokens,
) -> rusqlite::Result<()> {
    db.prepare_cached("INSERT INTO issues VALUES (?, ?, ?)")?
        .execute(params![number, digest, tokens])?;
    let (row, hashes) = search::entry(number, tokens);
    db.prepare_cached("INSERT INTO words (rowid, hashes) VALUES (?, ?)")?
        .execute(params![row, hashes])?;
    frequencies.change(tokens, 1);
    Ok(())
}

fn delete(db: &Transaction, frequencies: &mut Frequencies, number: Number) -> rusqlite::Result<()> {
    let Some(tokens) = stored(db, number)? else { return Ok(()) };
    db.prepare_cached("DELETE FROM issues WHERE number = ?")?.execute([number])?;
    let (row, _) = search::entry(number, &tokens);
    db.prepare_cached("DELETE FROM words WHERE rowid = ?")?.execute([row])?;
    frequencies.change(&tokens, -1);
    Ok(())
}
