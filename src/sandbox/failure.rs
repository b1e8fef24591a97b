//! Failures, in the form that a maintainer reads.

use crate::domain::{Trouble, TroubleKind};

pub fn sandbox(problem: impl Into<String>, remedy: impl Into<String>) -> Trouble {
    Trouble::new(TroubleKind::Sandbox, problem, remedy)
}

pub fn limit(problem: impl Into<String>, remedy: impl Into<String>) -> Trouble {
    Trouble::new(TroubleKind::Limit, problem, remedy)
}

/// `task` completes "Could not".
pub fn explain(task: &str, error: anyhow::Error) -> Trouble {
    error.downcast().unwrap_or_else(|error| {
        let problem = format!("Could not {task}: {error:#}.");
        if error.is::<git2::Error>() {
            Trouble::new(TroubleKind::Git, problem, "Retry, which fetches the repository again.")
        } else {
            sandbox(problem, "Check that the cache folder is writable and has room, then retry.")
        }
    })
}

/// Does file work off the async threads.
pub async fn blocking<T: Send + 'static>(
    task: &str,
    work: impl FnOnce() -> anyhow::Result<T> + Send + 'static,
) -> Result<T, Trouble> {
    let done = tokio::task::spawn_blocking(work).await;
    done.unwrap_or_else(|error| Err(error.into())).map_err(|error| explain(task, error))
}
