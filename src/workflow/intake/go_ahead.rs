//! Go-aheads, and the rule that one covers only what the person saw.

use super::dispatch::{Refusal, request_start};
use super::requests::Incoming;
use crate::domain::{Grant, Notice, Scope, Start, Trigger, Trouble, TroubleKind};
use crate::workflow::item::Item;
use crate::workflow::phases::runs::retry_refused_writes;
use crate::workflow::phases::triage::release_triage;
use crate::workflow::report::question::{Question, ask_for, brief_of, open_question};
use crate::workflow::report::status::blocking_trouble;

/// Whether agents may read the present text on the strength of this asked.
pub fn covers_text(item: &Item, asked: &Incoming) -> bool {
    let is_present = |hash: Option<&String>| hash == Some(&item.text);
    item.author_is_writer()
        || (asked.viewed.certain && is_present(asked.viewed.text.as_ref()))
        || (item.record.authority.may_code() && is_present(item.record.authority.text()))
}

pub fn allow_text(item: &mut Item) {
    let issue = &item.observed.issue;
    item.record
        .authority
        .allow_text(brief_of(issue.number, &issue.title, &issue.body), item.text.clone());
}

pub fn record_grant(item: &mut Item, asked: &Incoming, scope: Scope, pin: String) {
    let (by, via) = (Some(asked.request.by.clone()), Some(asked.request.via));
    item.record.authority.grant(Grant { at: item.now, by, via, scope, pin });
}

/// For a request that may have been about another text or head than the present one.
pub fn ask_again(item: &mut Item, start: Start) -> Refusal {
    if item.observed.issue.open && item.observed.own_pull().is_none() {
        item.enter(Trigger::GoAheadNeeded(start));
    }
    "It may have changed since you saw it, so nothing was started. Look at it once more, then ask again."
        .into()
}

pub fn give_go_ahead(item: &mut Item, asked: &Incoming, pin: Option<&str>) -> Result<(), Refusal> {
    if let Some(shown) = blocking_trouble(item).filter(|_| pin.is_none()) {
        // Other runs may have stopped at other caps, which the person was not told of.
        if shown.kind == TroubleKind::Budget {
            record_grant(item, asked, Scope::Budget, String::new());
            let stopped = item.record.troubles.iter().find(|(_, trouble)| **trouble == shown);
            item.extend_budget = stopped.map(|(run, _)| run.clone());
        }
        let is_unseen = |it: &Trouble| it.kind == TroubleKind::Refusal && shown.kind != it.kind;
        item.record.troubles.retain(|_, it| it.ask.is_some() || is_unseen(it));
        retry_refused_writes(item);
        return Ok(());
    }
    let question = open_question(item).ok_or("Nothing here waits for a go-ahead.")?;
    let ask = ask_for(item, &question);
    // Without a pin the person saw no question, and so has agreed to nothing.
    if pin != Some(&ask.pin) {
        return Err("It has changed since you saw it. Look at it again.".into());
    }
    let asked = &Incoming::local(&asked.request, &item.record.seen, item.now);
    match question {
        Question::Start(start) => request_start(item, asked, start)?,
        Question::Replies(replies) => {
            item.record.authority.allow_replies(replies);
            request_start(item, asked, Start::Triage)?;
        }
        Question::Push(commit) => record_grant(item, asked, Scope::Push, commit.0),
        Question::Dependencies(_) => {
            let troubles = &mut item.record.troubles;
            troubles.retain(|_, it| it.ask.as_ref().is_none_or(|other| other.pin != ask.pin));
            record_grant(item, asked, Scope::Dependencies, ask.pin);
        }
        Question::Vulnerability { pass } => {
            record_grant(item, asked, Scope::Disclosure, ask.pin);
            release_triage(item, pass);
        }
        Question::SecurityReview(rounds) => {
            record_grant(item, asked, Scope::Disclosure, ask.pin);
            for round in rounds {
                item.record.rounds[round].withheld = false;
                item.record.outbox.push(Notice::Disclosure { round });
            }
        }
        Question::Edit => {
            record_grant(item, asked, Scope::Edit, item.text.clone());
            allow_text(item);
        }
    }
    Ok(())
}
