//! The parts of a repository, from the files of one commit.

use super::files::Files;
use super::{Language, is_dependency_file, systems};
use crate::domain::{Sha, Trouble, TroubleKind};
use git2::Repository;
use std::path::Path;

const PLAIN_IMAGE: &str = "docker.io/library/debian";

#[derive(Debug, Clone, PartialEq, Eq)]
pub struct Project {
    pub parts: Vec<Part>,
    /// What a container engine runs when the configuration names no image.
    pub image: String,
    /// A digest of the files that decide what is fetched.
    pub dependencies: String,
}

/// One build system in one folder. Each command starts at the repository's root.
#[derive(Debug, Clone, Default, PartialEq, Eq)]
pub struct Part {
    /// The same at every commit, such as "Cargo" or "npm in web/".
    pub name: String,
    /// Gets tools and dependencies. With no network, it fails if one is not cached.
    pub fetch: Option<String>,
    /// Builds the project's own code.
    pub build: Option<String>,
    /// Brings a committed lock file in step with its manifest, and upgrades nothing else.
    pub lock: Option<String>,
    pub test: Option<String>,
    /// Empty for the root. It has no slash at its end.
    pub folder: String,
    /// `None` for commands that may serve any language, as a Makefile's do.
    pub language: Option<Language>,
}

impl Project {
    pub fn recognise(git_dir: &Path, commit: &Sha) -> Result<Self, Trouble> {
        let read = || {
            let repository = Repository::open_bare(git_dir)?;
            let files = Files::read(&repository, commit)?;
            let (parts, dependencies) =
                (systems::parts(&files.root()), files.digest(is_dependency_file));
            let tested = parts.iter().filter(|part| part.test.is_some());
            let language = tested.chain(&parts).find_map(|part| part.language);
            Ok(Self {
                image: language.map_or(PLAIN_IMAGE, Language::image).into(),
                parts,
                dependencies,
            })
        };
        read().map_err(|error: git2::Error| {
            Trouble::new(
                TroubleKind::Git,
                format!("Could not read the project's files: {error}."),
                "Retry, which fetches the repository again.",
            )
        })
    }

    /// The parts whose code this file is: those in the nearest folder, by language if it has several.
    pub fn parts_for(&self, path: &str) -> Vec<&Part> {
        if super::paths::is_documentation(path) {
            return Vec::new();
        }
        let above = || self.parts.iter().filter(|part| super::paths::is_within(path, &part.folder));
        let depth = above().map(|part| part.folder.len()).max();
        let nearest = || above().filter(|part| Some(part.folder.len()) == depth);
        let language = Language::of(path);
        let own: Vec<_> =
            nearest().filter(|part| language.is_some() && part.language == language).collect();
        if own.is_empty() { nearest().collect() } else { own }
    }
}
