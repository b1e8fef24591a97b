//! What a change does to the dependencies, and the question that it puts to the maintainer.

use super::Workbench;
use crate::domain::{Ask, Sha, Subject, Trouble, TroubleKind};
use crate::git::Hunk;
use crate::project::is_dependency_file;

/// Of each file's changed lines. The go-ahead comes with the whole diff as well.
const MAX_SHOWN_LINES: usize = 30;
const MAX_LINE_CHARS: usize = 200;

impl Workbench {
    pub(super) async fn dependencies_at(&self, commit: &Sha) -> Result<String, Trouble> {
        Ok(self.recipe(commit).await?.project.dependencies.clone())
    }

    /// Their digest, if they are not those of the default branch.
    pub(super) async fn new_dependencies(&self, commit: &Sha) -> Result<Option<String>, Trouble> {
        let usual = self.dependencies_at(self.trusted.as_ref().unwrap_or(commit)).await?;
        Ok(Some(self.dependencies_at(commit).await?).filter(|it| *it != usual))
    }

    pub(super) async fn changed_dependency_files(
        &self,
        from: &Sha,
        to: &Sha,
    ) -> Result<Vec<String>, Trouble> {
        let mut paths = self.target.mirror.changed_paths(from, to).await?;
        paths.retain(|path| is_dependency_file(path));
        Ok(paths)
    }

    pub(super) async fn ask_for_network(&self, commit: &Sha) -> Result<Trouble, Trouble> {
        let (mirror, from) = (&self.target.mirror, self.trusted.as_ref().unwrap_or(commit));
        mirror.keep(commit).await?;
        let files = self.changed_dependency_files(from, commit).await?;
        let (problem, text) = if files.is_empty() {
            let problem = "The change touches files that `setup` reads, and `setup` cannot be \
                           repeated without the network.";
            (problem.to_owned(), problem.to_owned())
        } else {
            let problem = format!("The change needs new dependencies ({}).", files.join(", "));
            let lines = changed_lines(&mirror.hunks(from, commit, is_dependency_file).await?);
            (problem.clone(), format!("{problem}\n\n{lines}"))
        };
        let ask = Ask {
            question: format!("Let set-up run {} with the network?", commit.short()),
            subject: Subject::Diff { text, head: commit.clone() },
            pin: commit.to_string(),
        };
        let remedy = "A go-ahead lets set-up run it with the network, and then it is tested.";
        let trouble = Trouble::new(TroubleKind::Dependencies, problem, remedy);
        Ok(Trouble { ask: Some(Box::new(ask)), ..trouble })
    }
}

fn changed_lines(hunks: &[Hunk]) -> String {
    let mut text = String::new();
    for file in hunks.chunk_by(|one, other| one.path == other.path) {
        let signed = |sign: char, line: &String| {
            format!("{sign} {}\n", line.chars().take(MAX_LINE_CHARS).collect::<String>())
        };
        let lines = file.iter().flat_map(|hunk| {
            let removed = hunk.removed.iter().map(|line| signed('-', line));
            removed.chain(hunk.added.iter().map(|line| signed('+', line)))
        });
        let lines: Vec<_> = lines.collect();
        text += &format!("{}:\n", file[0].path);
        text.extend(lines.iter().take(MAX_SHOWN_LINES).map(String::as_str));
        if lines.len() > MAX_SHOWN_LINES {
            text += &format!("and {} more lines\n", lines.len() - MAX_SHOWN_LINES);
        }
    }
    text
}
