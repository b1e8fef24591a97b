//! A task and its facts, ready for any kind of agent.

use super::text::head_and_tail;
use crate::domain::{
    Attachment, Candidate, CheckLog, CodeTask, CommandRun, CoordinateTask, ReviewTask, Role, Sha,
    TriageTask,
};
use crate::guard::{terminal_line, visible_text};
use crate::sandbox::SCRATCH;
use serde::Serialize;
use serde_json::{Value, json};
use sha2::{Digest, Sha256};

const CANDIDATE_BYTES: usize = 1500;
/// Providers take 5 MB of base64 for one image.
const LARGEST_IMAGE: usize = 3_750_000;
const MOST_IMAGES: usize = 5;

/// What the runner has gathered for a task.
#[derive(Debug, Clone, Default)]
pub struct Context {
    pub repo: String,
    /// The commit that the checkout starts at. Saved work is resumed only on the same one.
    pub start: Option<Sha>,
    /// Files such as `AGENTS.md` from the base branch, by name.
    pub conventions: Vec<(String, String)>,
    /// The files near the root, and the subjects of the newest commits.
    pub overview: Option<String>,
    /// The messages of the commits that a branch holds already.
    pub earlier_commits: Vec<String>,
    pub test_command: Option<String>,
    pub build_command: Option<String>,
    pub review_instructions: Option<String>,
    pub lint: Option<CommandRun>,
    /// The whole change, or only what changed since the task's earlier round.
    pub diff: Option<String>,
    pub changed_paths: Vec<String>,
    pub conflicts: Vec<String>,
    pub unmarked_conflicts: Vec<String>,
    /// The base merged in without a conflict, and tests fail.
    pub failing_merge: Option<HandBack>,
    pub check_logs: Vec<CheckLog>,
    /// Only their numbers, scores and titles reach the agent.
    pub candidates: Vec<Candidate>,
    pub attachments: Vec<Attachment>,
}

/// What fullsend found wrong with an agent's work.
#[derive(Debug, Clone, Default, Serialize)]
pub struct HandBack {
    pub why: String,
    pub runs: Vec<CommandRun>,
}

#[derive(Debug, Clone)]
pub struct Prompt {
    pub(super) role: Role,
    pub(super) template: &'static str,
    /// The templates' variables, and the `facts` of a command agent's task file.
    pub(super) facts: Value,
    /// Each with its path in the sandbox.
    pub(super) attachments: Vec<(String, Attachment)>,
    /// Tells whether saved work belongs to this task.
    pub(super) id: String,
}

impl Prompt {
    pub fn triage(task: &TriageTask, context: &Context) -> Self {
        Self::new(Role::Triage, "triage.md", task, context)
    }

    /// Holds strangers' text, so it is only for [`Agent::answer`](super::Agent::answer).
    pub fn duplicates(task: &TriageTask, candidates: &[Candidate]) -> Self {
        let mut prompt = Self::new(Role::Triage, "duplicates.md", task, &Context::default());
        let shown = |it: &Candidate| {
            let body = visible_text(&it.body);
            let (title, body) = (terminal_line(&it.title), head_and_tail(&body, CANDIDATE_BYTES));
            json!({"number": it.number, "open": it.open, "title": title, "body": body})
        };
        prompt.facts["candidates"] = candidates.iter().map(shown).collect();
        prompt
    }

    pub fn code(task: &CodeTask, context: &Context) -> Self {
        Self::new(Role::Code, "code.md", task, context)
    }

    pub fn review(task: &ReviewTask, context: &Context) -> Self {
        Self::new(Role::Review, "review.md", task, context)
    }

    pub fn setup(context: &Context) -> Self {
        Self::new(Role::Setup, "setup.md", &(), context)
    }

    pub fn coordinate(task: &CoordinateTask) -> Self {
        Self::new(Role::Coordinate, "coordinate.md", task, &Context::default())
    }

    fn new(role: Role, template: &'static str, task: &impl Serialize, context: &Context) -> Self {
        let place = |(at, it): (usize, &Attachment)| {
            (format!("{SCRATCH}/attachments/{}-{}", at + 1, file_name(&it.name)), it.clone())
        };
        let attachments: Vec<_> = context.attachments.iter().enumerate().map(place).collect();
        let titled = |it: &Candidate| {
            let score = (it.score * 100.0).round() / 100.0;
            json!({"number": it.number, "score": score, "title": terminal_line(&it.title)})
        };
        let mut facts = json!({
            "repo": context.repo,
            "conventions": context.conventions,
            "overview": context.overview,
            "earlier_commits": context.earlier_commits,
            "test_command": context.test_command,
            "build_command": context.build_command,
            "failing_merge": context.failing_merge,
            "review_instructions": context.review_instructions,
            "lint": context.lint,
            "diff": context.diff,
            "changed_paths": context.changed_paths,
            "conflicts": context.conflicts,
            "unmarked_conflicts": context.unmarked_conflicts,
            "check_logs": context.check_logs,
            "candidates": context.candidates.iter().map(titled).collect::<Value>(),
            "attachments": attachments.iter().map(|(path, _)| path.as_str()).collect::<Value>(),
        });
        let task = json!(task);
        let id = hex::encode(Sha256::digest(json!([task, context.start]).to_string()));
        for (key, value) in task.as_object().into_iter().flatten() {
            facts[key] = value.clone();
        }
        Self { role, template, facts, attachments, id }
    }

    /// The attachments that a model can look at.
    pub(super) fn images(&self) -> Vec<&Attachment> {
        let kinds = ["image/png", "image/jpeg", "image/gif", "image/webp"];
        let fits =
            |it: &&Attachment| kinds.contains(&&*it.media_type) && it.bytes.len() <= LARGEST_IMAGE;
        self.attachments.iter().map(|(_, it)| it).filter(fits).take(MOST_IMAGES).collect()
    }
}

/// A name that can say nothing to a shell, a path or a model. Its end has the extension.
pub(super) fn file_name(name: &str) -> String {
    let safe = |c: char| if c.is_ascii_alphanumeric() || ".-".contains(c) { c } else { '_' };
    name.chars().skip(name.chars().count().saturating_sub(40)).map(safe).collect()
}
