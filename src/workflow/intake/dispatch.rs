//! The one path of every request: check the right, then carry it out or say why not.

use super::go_ahead::give_go_ahead;
use super::requests::Incoming;
use crate::domain::{
    Action, Answer, Audit, Cause, Choice, Event, EventKind, Kind, Label, Loops, Notice, Request,
    Rights, Stage, Start, Trigger, Via,
};
use crate::workflow::item::Item;
use crate::workflow::phases::bookkeeping::prune_outbox;
use crate::workflow::phases::code::request_code;
use crate::workflow::phases::decision::decide;
use crate::workflow::phases::merge::order_merge;
use crate::workflow::phases::review::request_review;
use crate::workflow::phases::triage::{closed_as_duplicate, request_triage};
use crate::workflow::report::wording::with_typed_commands;
use crate::workflow::writes::labels::manages_labels;

/// Why a request cannot apply, as a sentence for the person who made it.
pub type Refusal = String;

pub fn answer_request(item: &mut Item, asked: Incoming) -> Audit {
    prune_outbox(item);
    let answer = if asked.request.rights < right_for(item, &asked.request.action) {
        Answer::Denied
    } else if item.observed.is_ignored() {
        Answer::Refused("It has the label `fullsend-ignore`. Remove that first.".into())
    } else if was_closed_since(item, &asked.request) {
        Answer::Refused("It was closed after this was asked.".into())
    } else {
        let result = carry_out(item, &asked).map_err(|why| with_typed_commands(item, &why));
        acknowledge(item, &asked, &result);
        result.map_or_else(Answer::Refused, |()| Answer::Accepted)
    };
    Audit { request: asked.request, answer }
}

/// Whoever closed it has dealt with the request, which then needs no reply either.
fn was_closed_since(item: &Item, request: &Request) -> bool {
    use Label::{Duplicate, NotReady, NotReproducible};
    let (issue, pull) = (&item.observed.issue, item.observed.pull.as_ref());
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
        && item.observed.events.iter().any(closes)
}

fn right_for(item: &Item, action: &Action) -> Rights {
    // Starting over throws a writer's work away, which is as much as stopping it.
    let coding = item.stage().is_coding();
    match action {
        Action::Review | Action::Mark(Label::ReadyForReview) | Action::Triage if !coding => {
            Rights::Triage
        }
        Action::Mark(Label::Duplicate | Label::NotReady | Label::NotReproducible)
            if !coding && item.observed.own_pull().is_none() =>
        {
            Rights::Triage
        }
        _ => Rights::Write,
    }
}

fn acknowledge(item: &mut Item, asked: &Incoming, result: &Result<(), Refusal>) {
    let notice = match (result, asked.request.via, asked.origin.clone()) {
        (Ok(()), Via::Comment { id, .. }, _) => Notice::React { comment: id },
        (Err(why), _, Some((to, on))) => Notice::Reply { to, on, text: why.clone() },
        _ => return,
    };
    if !item.record.outbox.contains(&notice) {
        item.record.outbox.push(notice);
    }
}

fn carry_out(item: &mut Item, asked: &Incoming) -> Result<(), Refusal> {
    let action = &asked.request.action;
    let revives = *action == Action::Triage && closed_as_duplicate(item);
    let open = item.observed.issue.open || matches!(item.stage(), Stage::Triaging { .. });
    let outlives = matches!(action, Action::Trace | Action::Mark(_) | Action::Allow { .. });
    if !open && !revives && !outlives {
        return Err(closed_refusal(item));
    }
    match action {
        Action::Triage => request_start(item, asked, Start::Triage),
        Action::Code { guidance } => {
            request_start(item, asked, Start::Code { guidance: guidance.clone() })
        }
        Action::Review => request_start(item, asked, Start::Review),
        Action::Trace if !item.policy.flow_trace => {
            Err("The flow trace is turned off for this repository.".into())
        }
        Action::Trace => {
            item.record.trace_requests += 1;
            Ok(())
        }
        Action::Stop => request_stop(item, asked),
        Action::Allow { pin } => give_go_ahead(item, asked, pin.as_deref()),
        Action::Approve { head, note } => decide(item, asked, Choice::Approve, head, note, &None),
        Action::Rework { head, note, findings } => {
            decide(item, asked, Choice::Rework, head, note, findings)
        }
        Action::Reject { head, note } => decide(item, asked, Choice::Reject, head, note, &None),
        Action::Merge { head } => order_merge(item, asked, head),
        Action::Mark(label) => take_label(item, asked, *label),
    }
}

fn closed_refusal(item: &Item) -> Refusal {
    match *item.stage() {
        Stage::Merged => "It is merged already.".into(),
        _ => "It is closed. Reopen it first.".into(),
    }
}

pub fn request_start(item: &mut Item, asked: &Incoming, start: Start) -> Result<(), Refusal> {
    match start {
        Start::Triage => request_triage(item, asked),
        Start::Code { guidance } => request_code(item, asked, guidance),
        Start::Review => request_review(item, asked),
    }?;
    if asked.request.rights == Rights::Write {
        item.record.loops = Loops::default();
    }
    Ok(())
}

fn request_stop(item: &mut Item, asked: &Incoming) -> Result<(), Refusal> {
    match *item.stage() {
        Stage::NeedsHuman(_) => Err("It is stopped already.".into()),
        Stage::Backlog | Stage::Merged => Err("fullsend is not working on it.".into()),
        _ => {
            item.enter(Trigger::Halted(Cause::Stopped { by: asked.request.by.clone() }));
            Ok(())
        }
    }
}

fn take_label(item: &mut Item, asked: &Incoming, label: Label) -> Result<(), Refusal> {
    let open = item.observed.issue.open;
    let head = Some(asked.viewed.head.clone().unwrap_or_default().0);
    let reviewed = matches!(item.stage(), Stage::Split { .. } | Stage::Approved { .. });
    let may_have_swapped = !asked.viewed.certain
        && item.observed.open_pull().is_some_and(|pull| !item.head_is_by_writers(pull));
    let on_own_pull =
        asked.origin.as_ref().is_some_and(|(_, on)| *on != item.observed.issue.number);
    match label {
        // It is no verdict on the issue, but whoever put it there does not want this merged.
        Label::Duplicate | Label::NotReady | Label::NotReproducible if on_own_pull => {
            match item.observed.own_pull() {
                Some(_) => take_label(item, asked, Label::NeedsHuman),
                None => Ok(()),
            }
        }
        Label::Duplicate | Label::NotReady | Label::NotReproducible => {
            if item.stage().label() != Some(label) && *item.stage() != Stage::Merged {
                item.enter(if open {
                    Trigger::Labelled(label)
                } else {
                    Trigger::ItemClosed(Some(label))
                });
                // A triager's review must not undo a writer's hold and end in a merge.
                match item.kind == Kind::Pull && open && asked.request.rights == Rights::Write {
                    true => item.record_halt(Cause::Stopped { by: asked.request.by.clone() }),
                    false => item.record.authority.set_may_code(false),
                }
            }
            Ok(())
        }
        Label::NeedsHuman if *item.stage() == Stage::New => request_stop(item, asked),
        Label::NeedsHuman if !manages_labels(item) || item.stage().needs_human() => Ok(()),
        _ if !open => Err(closed_refusal(item)),
        Label::NeedsHuman => request_stop(item, asked),
        Label::ReadyForCoding if reviewed => {
            decide(item, asked, Choice::Rework, &head, &None, &None)
        }
        Label::ReadyForCoding => request_start(item, asked, Start::Code { guidance: None }),
        Label::ReadyForReview => request_start(item, asked, Start::Review),
        Label::ReadyForMerge if may_have_swapped => Err(
            "The head may have changed since you saw it. Look at it once more, then approve again."
                .into(),
        ),
        Label::ReadyForMerge => decide(item, asked, Choice::Approve, &head, &None, &None),
        Label::RequiresManualReview if matches!(item.stage(), Stage::Split { .. }) => Ok(()),
        Label::RequiresManualReview => decide(item, asked, Choice::Hold, &head, &None, &None),
    }
}
