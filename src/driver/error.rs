//! Why work on a repository failed, sorted by what can be done about it.

use crate::domain::{Timestamp, Trouble, TroubleKind};
use crate::forge;
use std::fmt;
use std::time::Duration;

pub type Result<T> = std::result::Result<T, Error>;

#[derive(Debug, Clone, thiserror::Error)]
pub struct Error {
    pub cause: Cause,
    /// What could not be done, with a colon after it.
    context: String,
}

#[derive(Debug, Clone, thiserror::Error)]
pub enum Cause {
    #[error(transparent)]
    Forge(#[from] forge::Error),
    /// Of git.
    #[error("{0}")]
    Trouble(Box<Trouble>),
    /// Of this computer, such as a full disk.
    #[error("{0}")]
    Local(String),
}

impl Error {
    pub fn context(self, context: impl fmt::Display) -> Self {
        Self { context: format!("{context}: {}", self.context), ..self }
    }

    /// Whether trying again is of no use until someone has mended something.
    pub fn needs_person(&self) -> bool {
        matches!(&self.cause, Cause::Trouble(trouble) if trouble.kind != TroubleKind::Outage)
    }

    /// The end of a rate limit, or else a pause that grows with the failures in a row.
    pub fn retry_at(&self, failures: u32, now: Timestamp) -> Timestamp {
        const FIRST: Duration = Duration::from_millis(500);
        match self.cause {
            Cause::Forge(forge::Error::RateLimited { until }) => until.max(now + FIRST),
            _ => {
                now + (FIRST * (1 << failures.saturating_sub(1).min(7))).min(Duration::from_mins(1))
            }
        }
    }
}

impl fmt::Display for Error {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{}{}", self.context, self.cause)
    }
}

impl<T: Into<Cause>> From<T> for Error {
    fn from(cause: T) -> Self {
        Self { cause: cause.into(), context: String::new() }
    }
}

impl From<Trouble> for Cause {
    fn from(trouble: Trouble) -> Self {
        Self::Trouble(Box::new(trouble))
    }
}

impl From<&str> for Cause {
    fn from(problem: &str) -> Self {
        Self::Local(problem.into())
    }
}

impl From<crate::store::StoreError> for Cause {
    fn from(error: crate::store::StoreError) -> Self {
        Self::Local(error.to_string())
    }
}
