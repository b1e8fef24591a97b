//! What a go-ahead would release, as the maintainer is shown it.

use super::status::first_trouble;
use super::wording::review::round_comment;
use super::wording::triage::triage_disclosure;
use crate::domain::{Ask, Brief, Issue, Notice, Rights, Sha, Stage, Start, Subject};
use crate::guard::{self, Markdown};
use crate::workflow::gate::holds::{coding_hold, push_holds, text_was_edited};
use crate::workflow::item::Item;
use crate::workflow::keys::WriteKey;

pub enum Question {
    Start(Start),
    Replies(Vec<String>),
    Push(Sha),
    Dependencies(Ask),
    Vulnerability { pass: usize },
    SecurityReview(Vec<usize>),
    Edit,
}

/// What the go-ahead for an item that has not started would release.
pub fn opening_ask(issue: &Issue, head: Option<&Sha>) -> Ask {
    let text = shown_text(issue);
    let hash = guard::text_hash(&issue.title, &issue.body);
    match head.filter(|_| issue.is_pull) {
        Some(head) => Ask {
            question: format!("Let the reviewers read and run {}?", head.short()),
            subject: Subject::Diff { text, head: head.clone() },
            pin: format!("{hash}-{head}"),
        },
        None => Ask {
            question: "Let agents triage this issue, and fix it?".into(),
            subject: Subject::Text(text),
            pin: hash,
        },
    }
}

fn shown_text(issue: &Issue) -> String {
    let brief = brief_of(issue.number, &issue.title, &issue.body);
    format!("{}\n\n{}", brief.title, brief.body)
}

pub fn brief_of(number: u64, title: &str, body: &str) -> Brief {
    // A title is not Markdown: the forge shows all of it.
    let (title, body) = (guard::terminal_line(title), guard::visible_text(body));
    Brief { number, title, body, replies: Vec::new() }
}

/// The one thing that a go-ahead would release now. Amid trouble it only tries again.
pub fn open_question(item: &Item) -> Option<Question> {
    if let Some(trouble) = first_trouble(item) {
        return trouble.ask.map(|ask| Question::Dependencies(*ask));
    }
    let first_step =
        if item.observed.open_pull().is_some() { Start::Review } else { Start::Triage };
    let of_stage = match item.stage() {
        Stage::Backlog => Some(Question::Start(first_step)),
        Stage::Asking(start) => Some(Question::Start(start.clone())),
        Stage::ReadyForCoding { .. } => {
            coding_hold(item).map(|_| Question::Start(Start::Code { guidance: None }))
        }
        &Stage::Withheld { pass } => Some(Question::Vulnerability { pass }),
        Stage::NotReady => Some(new_replies(item)).filter(|r| !r.is_empty()).map(Question::Replies),
        Stage::Pushing { .. } if !push_holds(item).is_empty() => {
            item.change().map(|change| Question::Push(change.commit.clone()))
        }
        Stage::Closed(_) | Stage::Merged => return security_question(item),
        _ => None,
    };
    of_stage
        .or_else(|| text_was_edited(item).then_some(Question::Edit))
        .or_else(|| security_question(item))
}

fn security_question(item: &Item) -> Option<Question> {
    let awaits_release = |round: &usize| {
        item.record.rounds[*round].withheld
            && item
                .observed
                .own_post(&WriteKey::from(Notice::Round { round: *round }).to_string())
                .is_some()
    };
    let rounds: Vec<_> = (0..item.record.rounds.len()).filter(awaits_release).collect();
    (!rounds.is_empty()).then_some(Question::SecurityReview(rounds))
}

/// What the reporter has said since the last pass began, which triage has not read.
fn new_replies(item: &Item) -> Vec<String> {
    let observed = item.observed;
    let Some(pass) = item.record.passes.last() else { return Vec::new() };
    let may_not_command =
        observed.rights_of(observed.issue.author.as_deref()) == Some(Rights::Read);
    let replies = observed.comments.iter().filter(|comment| {
        comment.on == observed.issue.number
            && comment.author.is_some()
            && comment.author == observed.issue.author
            && comment.created_at.as_second() >= pass.at.as_second()
            && observed.own_marker(comment).is_none()
            && (may_not_command
                || guard::commands(&comment.body, item.policy.bare_commands).is_empty())
    });
    replies
        .map(|comment| guard::visible_text(&comment.body))
        .filter(|text| {
            !text.trim().is_empty() && !item.record.authority.brief().replies.contains(text)
        })
        .collect()
}

pub fn ask_for(item: &Item, question: &Question) -> Ask {
    let forge = item.observed.repo.forge;
    let issue = &item.observed.issue;
    let opening = opening_ask(issue, item.observed.head());
    let of_text = |question: &str, text: String| Ask {
        question: question.into(),
        pin: guard::text_hash(question, &text),
        subject: Subject::Text(text),
    };
    match question {
        Question::Start(Start::Code { .. }) => {
            Ask { question: "Let the coder work on this issue?".into(), ..opening }
        }
        Question::Start(Start::Review) if !issue.is_pull => {
            let head = item.observed.head().cloned().unwrap_or_default();
            opening_ask(&Issue { is_pull: true, ..issue.clone() }, Some(&head))
        }
        Question::Start(_) => opening,
        Question::Edit => {
            of_text("Accept the edited issue? Agents then read this text.", shown_text(issue))
        }
        Question::Replies(replies) => of_text(
            "Triage it again, with the reporter's reply?",
            format!("{}\n\n{}", shown_text(issue), replies.join("\n\n")),
        ),
        Question::Push(commit) => Ask {
            question: format!("Push {} to {forge}?", commit.short()),
            subject: Subject::Diff { text: push_holds(item).join(" "), head: commit.clone() },
            pin: commit.to_string(),
        },
        Question::Dependencies(ask) => ask.clone(),
        Question::Vulnerability { .. } => of_text(
            "Post this on the public issue, and go on? It may describe a vulnerability.",
            triage_disclosure(item).to_string(),
        ),
        Question::SecurityReview(rounds) => {
            let posts = rounds.iter().map(|round| round_comment(item, *round, false));
            let text = Markdown::join(posts, "\n\n").to_string();
            of_text("Post this review's security details in public?", text)
        }
    }
}
