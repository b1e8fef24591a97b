//! The line between the backlog and what fullsend acts on.

use super::{Issue, Number, Timestamp};
use serde::{Deserialize, Serialize};

/// Where the backlog ends, in the forge's own time.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct Watch {
    /// The last change that the first poll saw.
    pub after: Timestamp,
    /// The highest number that it saw, which settles ties within that second.
    pub last_number: Number,
}

impl Watch {
    pub fn is_new(&self, issue: &Issue) -> bool {
        issue.created_at > self.after
            || (issue.created_at == self.after && issue.number > self.last_number)
    }
}
