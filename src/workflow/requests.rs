//! The one path of every request: check the right, then carry it out or say why not.

use super::Planner;
use super::intake::Call;
use crate::domain::{
    Action, Answer, Audit, Cause, Choice, Event, EventKind, Halt, Label, Loops, Notice, Request,
    Rights, Stage, Start, Via,
};

/// Why a request cannot apply, as a sentence for the person who made it.
pub type Refusal = String;

impl Planner<'_> {
    pub(super) fn answer(&mut self, call: Call) {
        self.tidy_outbox();
        let answer = if call.request.rights < self.right_for(&call.request.action) {
            Answer::Denied
        } else if self.observed.is_ignored() {
            Answer::Refused("It has the label `fullsend-ignore`. Remove that first.".into())
        } else if self.was_closed_since(&call.request) {
            Answer::Refused("It was closed after this was asked.".into())
        } else {
            let result = self.carry_out(&call).map_err(|why| self.with_typed_commands(&why));
            self.acknowledge(&call, &result);
            result.map_or_else(Answer::Refused, |()| Answer::Accepted)
        };
        self.out.audit.push(Audit { request: call.request, answer });
    }

    /// Whoever closed it has dealt with the request, which then needs no reply either.
    fn was_closed_since(&self, request: &Request) -> bool {
        use Label::{Duplicate, NotReady, NotReproducible};
        let (issue, pull) = (&self.observed.issue, self.observed.pull.as_ref());
        let is_closed = |on| {
            (on == issue.number && !issue.open)
                || pull.is_some_and(|pull| on == pull.number && !pull.open)
        };
        let closes = |event: &Event| {
            is_closed(event.on) && event.kind == EventKind::Closed && event.at > request.at
        };
        request.via != Via::Local
            && !matches!(
                request.action,
                Action::Trace | Action::Mark(Duplicate | NotReady | NotReproducible)
            )
            && self.observed.events.iter().any(closes)
    }

    fn right_for(&self, action: &Action) -> Rights {
        // Starting over throws a writer's work away, which is as much as stopping it.
        let coding = matches!(self.record.stage, Stage::Coding | Stage::Pushing);
        match action {
            Action::Review | Action::Mark(Label::ReadyForReview) | Action::Triage if !coding => {
                Rights::Triage
            }
            Action::Mark(Label::Duplicate | Label::NotReady | Label::NotReproducible)
                if !coding && self.observed.own_pull().is_none() =>
            {
                Rights::Triage
            }
            _ => Rights::Write,
        }
    }

    fn acknowledge(&mut self, call: &Call, result: &Result<(), Refusal>) {
        let notice = match (result, call.request.via, call.on) {
            (Ok(()), Via::Comment { id, .. }, _) => Notice::React { comment: id },
            (Err(why), _, Some(on)) => Notice::Reply { to: call.id.clone(), on, text: why.clone() },
            _ => return,
        };
        if !self.record.outbox.contains(&notice) {
            self.record.outbox.push(notice);
        }
    }

    fn carry_out(&mut self, call: &Call) -> Result<(), Refusal> {
        let action = &call.request.action;
        let revives = *action == Action::Triage && self.closed_as_duplicate();
        let open = self.observed.issue.open || self.record.stage == Stage::Triaging;
        let outlives = matches!(action, Action::Trace | Action::Mark(_) | Action::Allow { .. });
        if !open && !revives && !outlives {
            return Err(self.closed_refusal());
        }
        match action {
            Action::Triage => self.start(call, Start::Triage),
            Action::Code { guidance } => {
                self.start(call, Start::Code { guidance: guidance.clone() })
            }
            Action::Review => self.start(call, Start::Review),
            Action::Trace if !self.policy.flow_trace => {
                Err("The flow trace is turned off for this repository.".into())
            }
            Action::Trace => {
                self.record.trace_requests += 1;
                Ok(())
            }
            Action::Stop => self.stop(call),
            Action::Allow { pin } => self.allow(call, pin.as_deref()),
            Action::Approve { head, note } => self.decide(call, Choice::Approve, head, note, &None),
            Action::Rework { head, note, findings } => {
                self.decide(call, Choice::Rework, head, note, findings)
            }
            Action::Reject { head, note } => self.decide(call, Choice::Reject, head, note, &None),
            Action::Merge { head } => self.order_merge(call, head),
            Action::Mark(label) => self.take_label(call, *label),
        }
    }

    fn closed_refusal(&self) -> Refusal {
        match self.record.stage {
            Stage::Merged => "It is merged already.".into(),
            _ => "It is closed. Reopen it first.".into(),
        }
    }

    pub(super) fn start(&mut self, call: &Call, start: Start) -> Result<(), Refusal> {
        match start {
            Start::Triage => self.request_triage(call),
            Start::Code { guidance } => self.request_code(call, guidance),
            Start::Review => self.request_review(call),
        }?;
        if call.request.rights == Rights::Write {
            self.record.loops = Loops::default();
        }
        Ok(())
    }

    fn stop(&mut self, call: &Call) -> Result<(), Refusal> {
        match self.record.stage {
            Stage::NeedsHuman => Err("It is stopped already.".into()),
            Stage::Backlog | Stage::Merged => Err("fullsend is not working on it.".into()),
            _ => {
                self.halt(Cause::Stopped { by: call.request.by.clone() });
                Ok(())
            }
        }
    }

    fn take_label(&mut self, call: &Call, label: Label) -> Result<(), Refusal> {
        let open = self.observed.issue.open;
        let head = Some(call.sight.head.clone().unwrap_or_default().0);
        let reviewed = matches!(self.record.stage, Stage::Split | Stage::Approved);
        let may_have_swapped = !call.sight.certain
            && self.observed.open_pull().is_some_and(|pull| !self.head_is_by_writers(pull));
        let on_own_pull = call.on.is_some_and(|on| on != self.observed.issue.number);
        match label {
            // It is no verdict on the issue, but whoever put it there does not want this merged.
            Label::Duplicate | Label::NotReady | Label::NotReproducible if on_own_pull => {
                match self.observed.own_pull() {
                    Some(_) => self.take_label(call, Label::NeedsHuman),
                    None => Ok(()),
                }
            }
            Label::Duplicate | Label::NotReady | Label::NotReproducible => {
                if self.wanted_label() != Some(label) && self.record.stage != Stage::Merged {
                    self.cancel_work();
                    self.void_rounds();
                    self.record.may_code = false;
                    // A triager's review must not undo a writer's hold and end in a merge.
                    if self.observed.issue.is_pull && open && call.request.rights == Rights::Write {
                        let cause = Cause::Stopped { by: call.request.by.clone() };
                        self.record.halts.push(Halt { at: self.now, cause });
                    }
                    self.record.stage =
                        if open { Stage::Marked(label) } else { Stage::Closed(Some(label)) };
                }
                Ok(())
            }
            Label::NeedsHuman if self.record.stage == Stage::New => self.stop(call),
            Label::NeedsHuman
                if !self.manages_labels() || self.record.stage == Stage::NeedsHuman =>
            {
                Ok(())
            }
            _ if !open => Err(self.closed_refusal()),
            Label::NeedsHuman => self.stop(call),
            Label::ReadyForCoding if reviewed => {
                self.decide(call, Choice::Rework, &head, &None, &None)
            }
            Label::ReadyForCoding => self.start(call, Start::Code { guidance: None }),
            Label::ReadyForReview => self.start(call, Start::Review),
            Label::ReadyForMerge if may_have_swapped => Err(
                "The head may have changed since you saw it. Look at it once more, then approve again."
                    .into(),
            ),
            Label::ReadyForMerge => self.decide(call, Choice::Approve, &head, &None, &None),
            Label::RequiresManualReview if self.record.stage == Stage::Split => Ok(()),
            Label::RequiresManualReview => self.decide(call, Choice::Hold, &head, &None, &None),
        }
    }
}
