//! Notices a model that is getting nowhere.

use crate::domain::RunError;
use std::collections::VecDeque;
use std::hash::{DefaultHasher, Hash, Hasher};

const MOST_STEPS: usize = 400;
const MOST_USELESS_IN_A_ROW: usize = 3;
const RECENT_CALLS: usize = 12;
const WARN_AT_REPEATS: usize = 3;
const MOST_REPEATS: usize = 5;

#[derive(Default)]
pub struct Progress {
    steps: usize,
    useless: usize,
    recent: VecDeque<u64>,
}

impl Progress {
    /// Counts a reply. `flaw` says why nothing could be done with it.
    pub fn step(&mut self, flaw: Option<&str>) -> Result<(), RunError> {
        self.steps += 1;
        self.useless = if flaw.is_some() { self.useless + 1 } else { 0 };
        if let Some(flaw) = flaw.filter(|_| self.useless >= MOST_USELESS_IN_A_ROW) {
            return Err(RunError::Failed(format!(
                "The model gave {MOST_USELESS_IN_A_ROW} unusable replies in a row, so it may be \
                 too weak for this work. It was last told: {flaw}"
            )));
        }
        if self.steps > MOST_STEPS {
            return Err(RunError::Failed(format!(
                "The agent had no result after {MOST_STEPS} steps."
            )));
        }
        Ok(())
    }

    /// Counts a call with its output, and returns a warning if both keep coming back.
    pub fn call(&mut self, input: &str, output: &str) -> Result<Option<&'static str>, RunError> {
        let mut hasher = DefaultHasher::new();
        (input, output).hash(&mut hasher);
        let call = hasher.finish();
        self.recent.push_front(call);
        self.recent.truncate(RECENT_CALLS);
        match self.recent.iter().filter(|earlier| **earlier == call).count() {
            MOST_REPEATS.. => Err(RunError::Failed(format!(
                "The agent was stuck: it repeated one call {MOST_REPEATS} times with the same outcome."
            ))),
            WARN_AT_REPEATS.. => Ok(Some(
                "\n[You keep making this call with the same outcome. Try another way, or finish.]",
            )),
            _ => Ok(None),
        }
    }

    /// After an edit, the same command with the same output is a new try.
    pub fn changed_a_file(&mut self) {
        self.recent.clear();
    }
}
