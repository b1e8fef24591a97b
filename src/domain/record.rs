//! All that the planner remembers of an item.

use super::{Attempt, CheckResult, Round, TriagePass};
use serde::{Deserialize, Serialize};

#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize)]
pub struct Record {
    pub trace_id: String,
    pub passes: Vec<TriagePass>,
    pub attempts: Vec<Attempt>,
    pub checks: Vec<CheckResult>,
    pub rounds: Vec<Round>,
}
