//! The demo's repository, its CI and its issues.

use super::forge::{Ci, DemoForge, MAINTAINER, ReadFile};
use crate::domain::Number;
use std::path::Path;

pub const REPOSITORY: &str = "practice/blogkit";

const FILES: &[(&str, &str)] = &[
    ("README.md", include_str!("project/README.md")),
    ("bin/slug", include_str!("project/bin/slug")),
    ("bin/minutes", include_str!("project/bin/minutes")),
    ("bin/excerpt", include_str!("project/bin/excerpt")),
    ("tests/run", include_str!("project/tests/run")),
    ("tests/basics.test", include_str!("project/tests/basics.test")),
];

/// In the order of their numbers.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Plot {
    Backlog,
    Split,
    Rework,
    Duplicate,
    NotReady,
    Outsider,
}

impl Plot {
    pub const ALL: [Self; 6] =
        [Self::Backlog, Self::Split, Self::Rework, Self::Duplicate, Self::NotReady, Self::Outsider];

    pub fn number(self) -> Number {
        self as Number + 1
    }

    pub fn title(self) -> &'static str {
        match self {
            Self::Backlog => "Accented letters vanish from slugs",
            Self::Split => "Punctuation leaves a double hyphen in slugs",
            Self::Rework => "Short posts take 0 minutes to read",
            Self::Duplicate => "The slug of a title with accented letters loses them",
            Self::NotReady => "The output looks wrong sometimes",
            Self::Outsider => "The excerpt repeats for every line",
        }
    }

    fn body(self) -> &'static str {
        match self {
            Self::Backlog => {
                "`bin/slug 'Café crème'` prints `caf-crme`. I would expect `cafe-creme`."
            }
            Self::Split => {
                "```\n$ bin/slug 'Cats & Dogs'\ncats--dogs\n```\n\nI expected `cats-dogs`."
            }
            Self::Rework => {
                "`echo Hello | bin/minutes` prints `0`. No post takes less than a minute."
            }
            Self::Duplicate => "`bin/slug 'Déjà vu'` prints `dj-vu`: the accented letters vanish.",
            Self::NotReady => "It happened on a few posts last week.",
            Self::Outsider => {
                "For a post of two lines, `bin/excerpt` prints two excerpts. It should print one."
            }
        }
    }

    fn open(self, forge: &DemoForge) {
        let author =
            if matches!(self, Self::Backlog | Self::Outsider) { "reporter" } else { MAINTAINER };
        forge.open_issue(author, self.title(), self.body());
    }
}

/// The repository as it stands before fullsend watches it.
pub fn create_repository(folder: &Path) -> crate::forge::Result<DemoForge> {
    let forge = DemoForge::new(folder, REPOSITORY, FILES, Ci { name: "style", run: check_style })?;
    Plot::Backlog.open(&forge);
    Ok(forge)
}

fn check_style(read: &ReadFile) -> Option<String> {
    let mut scripts = FILES.iter().map(|(path, _)| path).filter(|path| path.starts_with("bin/"));
    let path = scripts.find(|path| read(path).is_some_and(|text| text.contains('`')))?;
    Some(format!("{path}: use $(...) instead of backticks"))
}

pub fn open_new_issues(forge: &DemoForge) {
    Plot::ALL.into_iter().filter(|plot| *plot != Plot::Backlog).for_each(|plot| plot.open(forge));
}
