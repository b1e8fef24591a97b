//! The commands for one commit: the configured ones, or else the project's usual ones.

use crate::config::Policy;
use crate::project::{Language, Project};
use crate::sandbox::{SetupStep, StepKind};
use std::sync::Arc;

#[derive(Debug, Clone)]
pub struct Recipe {
    pub project: Arc<Project>,
    pub steps: Vec<SetupStep>,
    pub suites: Vec<Suite>,
}

#[derive(Debug, Clone, PartialEq, Eq)]
pub struct Suite {
    /// The part of the project that it tests, or `None` for the configured command.
    pub part: Option<String>,
    /// `None` for a part that has no tests.
    pub command: Option<String>,
    /// Its part's folder and language, which stay when one build system takes over from another.
    place: (String, Option<Language>),
}

impl Recipe {
    pub fn new(project: Arc<Project>, policy: &Policy) -> Self {
        let steps = match policy.setup.as_deref().map(str::trim) {
            Some("") => Vec::new(),
            Some(command) => vec![SetupStep::whole(command)],
            None => usual_steps(&project),
        };
        let suites = match policy.test.as_deref().map(str::trim) {
            Some("") => Vec::new(),
            Some(command) => {
                vec![Suite { part: None, command: Some(command.into()), place: Default::default() }]
            }
            None => (project.parts.iter())
                .map(|part| Suite {
                    part: Some(part.name.clone()),
                    command: part.test.clone(),
                    place: (part.folder.clone(), part.language),
                })
                .collect(),
        };
        Self { project, steps, suites }
    }

    /// One command that runs every suite, as an agent is told of it.
    pub fn test_command(&self) -> Option<String> {
        joined(self.suites.iter().filter_map(|suite| suite.command.as_deref()))
    }

    pub(super) fn build_command(&self) -> Option<String> {
        let builds = |step: &&SetupStep| step.kind == StepKind::Build || step.part.is_none();
        joined(self.steps.iter().filter(builds).map(|step| step.command.as_str()))
    }

    /// What this commit has in the place of another's `suite`. It has no command if there is none.
    pub fn counterpart(&self, suite: &Suite) -> Suite {
        let named = self.suites.iter().find(|it| it.part == suite.part);
        let found = named.or_else(|| self.suites.iter().find(|it| it.place == suite.place));
        found.cloned().unwrap_or(Suite { command: None, ..suite.clone() })
    }

    /// Whether `path` is part of what `suite` is there to test.
    pub fn covers(&self, suite: &Suite, path: &str) -> bool {
        let is_in =
            |name: &String| self.project.parts_for(path).iter().any(|part| part.name == *name);
        suite.part.as_ref().is_none_or(is_in)
    }
}

impl Suite {
    /// Whether `path` is code in a language that this suite is not written for.
    pub fn is_foreign(&self, path: &str) -> bool {
        self.place.1.is_some() && Language::of(path) != self.place.1
    }

    pub fn depends_on(&self, step: &SetupStep) -> bool {
        self.part.is_none() || step.part.is_none() || self.part == step.part
    }
}

fn usual_steps(project: &Project) -> Vec<SetupStep> {
    let mut steps = Vec::new();
    for part in &project.parts {
        for (kind, command) in [(StepKind::Fetch, &part.fetch), (StepKind::Build, &part.build)] {
            let part = Some(part.name.clone());
            steps.extend(command.clone().map(|command| SetupStep { part, kind, command }));
        }
    }
    steps
}

fn joined<'a>(commands: impl Iterator<Item = &'a str>) -> Option<String> {
    match commands.collect::<Vec<_>>().as_slice() {
        [] => None,
        [only] => Some((*only).into()),
        all => Some(all.iter().map(|it| format!("({it})")).collect::<Vec<_>>().join(" && ")),
    }
}
