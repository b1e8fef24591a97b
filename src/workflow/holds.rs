//! What people do on GitHub to keep an approved pull request from being merged yet.

use super::Planner;
use crate::guard;

impl Planner<'_> {
    pub(super) fn hold_label(&self) -> Option<&String> {
        let holds = |label: &&String| self.policy.hold_labels.iter().any(|it| says(label, it));
        self.observed.labels().find(holds)
    }

    /// Why the merge has to wait, as a sentence.
    pub(super) fn merge_hold(&self) -> Option<String> {
        if let Some(label) = self.hold_label() {
            return Some(format!("The label \"{}\" holds it.", guard::terminal_line(label)));
        }
        let parent = self.observed.base.as_ref()?.parent_pull?;
        Some(format!("It is stacked on #{parent}, which is still open."))
    }
}

/// `do-not-merge` is said by `DO NOT MERGE`, `DoNotMerge` and `do-not-merge/hold` alike.
fn says(label: &str, phrase: &str) -> bool {
    let (said, wanted) = (words(label), words(phrase).concat());
    if wanted.is_empty() {
        return label.contains(phrase);
    }
    (0..said.len()).any(|from| (from..said.len()).any(|to| said[from..=to].concat() == wanted))
}

/// In lower case, and without punctuation or emoji.
pub(super) fn words(name: &str) -> Vec<String> {
    let parts = name.split(|c: char| !c.is_alphanumeric());
    parts.filter(|word| !word.is_empty()).map(str::to_lowercase).collect()
}
