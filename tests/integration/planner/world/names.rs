//! Names for what the histories have to reach.

use fullsend::domain::{Stage, Start};
use fullsend::forge::Write;

pub fn stage_name(stage: &Stage) -> &'static str {
    match stage {
        Stage::New => "new",
        Stage::Backlog => "backlog",
        Stage::Settling => "settling",
        Stage::Asking(Start::Triage) => "asking to triage",
        Stage::Asking(Start::Code { .. }) => "asking to code",
        Stage::Asking(Start::Review) => "asking to review",
        Stage::Triaging { .. } => "triaging",
        Stage::Withheld { .. } => "withheld",
        Stage::Duplicate { .. } => "duplicate",
        Stage::NotReady => "not ready",
        Stage::NotReproducible => "not reproducible",
        Stage::NoAction => "no action",
        Stage::Marked(_) => "marked",
        Stage::ReadyForCoding { .. } => "ready for coding",
        Stage::Coding { .. } => "coding",
        Stage::Pushing { .. } => "pushing",
        Stage::Checking => "checking",
        Stage::ReadyForReview => "ready for review",
        Stage::Reviewing { .. } => "reviewing",
        Stage::Split { .. } => "split",
        Stage::Approved { .. } => "approved",
        Stage::ChangesRequested => "changes requested",
        Stage::NeedsHuman(_) => "needs a human",
        Stage::Merged => "merged",
        Stage::Closed(_) => "closed",
    }
}

pub fn write_name(write: &Write) -> &'static str {
    match write {
        Write::Comment { .. } => "comment",
        Write::EditComment { .. } => "edit a comment",
        Write::React { .. } => "react",
        Write::AddLabel { .. } => "add a label",
        Write::RemoveLabel { .. } => "remove a label",
        Write::CloseDuplicate { .. } => "close a duplicate",
        Write::Reopen { .. } => "reopen",
        Write::Push { .. } => "push",
        Write::OpenPull { .. } => "open a pull request",
        Write::ClosePull { .. } => "close a pull request",
        Write::Status { .. } => "set a status",
        Write::Merge { method: Some(_), .. } => "merge",
        Write::Merge { method: None, .. } => "join the merge queue",
        Write::LeaveQueue { .. } => "leave the merge queue",
    }
}
