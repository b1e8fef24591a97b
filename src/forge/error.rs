//! How a call fails, sorted by what the caller can do about it.

use crate::domain::Timestamp;

pub type Result<T> = std::result::Result<T, Error>;

#[derive(Debug, Clone, PartialEq, thiserror::Error)]
pub enum Error {
    #[error(
        "the forge does not accept the credentials: they are wrong or expired, so replace them"
    )]
    Unauthorized,
    #[error("the forge's rate limit is reached until {until:.0}")]
    RateLimited { until: Timestamp },
    #[error("the forge denied access: {0}")]
    Forbidden(String),
    #[error("not found on the forge: check the name, and that the token may see it")]
    NotFound,
    #[error("deleted from the forge, or transferred to another repository")]
    Gone,
    #[error("the forge refused ({status}): {message}")]
    Rejected { status: u16, message: String },
    /// The only error after which a write may have landed.
    #[error("no usable answer from the forge: {0}")]
    Unavailable(String),
}

impl Error {
    /// Keeps the innermost cause only: the outer ones repeat the URL, which may be a signed one.
    pub(crate) fn unavailable(error: impl std::error::Error) -> Self {
        let mut cause: &dyn std::error::Error = &error;
        while let Some(source) = cause.source() {
            cause = source;
        }
        Self::Unavailable(cause.to_string())
    }
}

/// For what may simply not be there.
pub(crate) fn if_found<T>(result: Result<T>) -> Result<Option<T>> {
    match result {
        Err(Error::NotFound) => Ok(None),
        other => other.map(Some),
    }
}

/// For what a plan, a role or a token's permissions may also withhold, or what may have expired.
pub(crate) fn if_offered<T>(result: Result<T>) -> Result<Option<T>> {
    match result {
        Err(Error::Forbidden(_) | Error::Gone) => Ok(None),
        other => if_found(other),
    }
}
