//! The kinds of forge, and the habits in which they differ.

use super::Sha;
use serde::{Deserialize, Serialize};
use std::fmt;

#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum ForgeKind {
    #[default]
    GitHub,
    Gitea,
    Forgejo,
}

impl ForgeKind {
    /// The page of a file, below that of its repository.
    pub fn file_page(self, commit: &Sha, path: impl fmt::Display) -> String {
        match self {
            Self::GitHub => format!("blob/{commit}/{path}"),
            Self::Gitea | Self::Forgejo => format!("src/commit/{commit}/{path}"),
        }
    }

    /// Where its Actions looks for workflows, in order.
    pub fn workflow_folders(self) -> &'static [&'static str] {
        const ALL: [&str; 3] = [".forgejo/workflows", ".gitea/workflows", ".github/workflows"];
        match self {
            Self::Forgejo => &ALL,
            Self::Gitea => &ALL[1..],
            Self::GitHub => &ALL[2..],
        }
    }

    /// The place of an event on its issue's page.
    pub fn event_anchor(self, event: u64) -> String {
        match self {
            Self::GitHub => format!("event-{event}"),
            Self::Gitea | Self::Forgejo => format!("issuecomment-{event}"),
        }
    }
}

impl fmt::Display for ForgeKind {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.pad(match self {
            Self::GitHub => "GitHub",
            Self::Gitea => "Gitea",
            Self::Forgejo => "Forgejo",
        })
    }
}
