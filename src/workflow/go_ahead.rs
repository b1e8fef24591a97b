//! Go-aheads: what the maintainer is asked, and the rule that one covers only what they saw.

use super::Planner;
use super::intake::Call;
use super::requests::Refusal;
use crate::domain::{
    Ask, Brief, Grant, Issue, Notice, Scope, Sha, Stage, Start, Subject, Trouble, TroubleKind,
};
use crate::guard::{self, Markdown};

pub enum Question {
    Start(Start),
    Replies(Vec<String>),
    Push(Sha),
    Dependencies(Ask),
    Vulnerability,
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
    // A title is not Markdown: GitHub shows all of it.
    let (title, body) = (guard::terminal_line(title), guard::visible_text(body));
    Brief { number, title, body, replies: Vec::new() }
}

impl Planner<'_> {
    pub(super) fn author_is_writer(&self) -> bool {
        self.observed.is_writer(self.observed.issue.author.as_deref())
    }

    /// Whether agents may read the present text on the strength of this call.
    pub(super) fn covers_text(&self, call: &Call) -> bool {
        let is_present = |hash: &Option<String>| hash.as_ref() == Some(&self.text);
        self.author_is_writer()
            || (call.sight.certain && is_present(&call.sight.text))
            || (self.record.may_code && is_present(&self.record.granted_text))
    }

    pub(super) fn take_text(&mut self) {
        let issue = &self.observed.issue;
        let replies = std::mem::take(&mut self.record.brief.replies);
        self.record.brief = Brief { replies, ..brief_of(issue.number, &issue.title, &issue.body) };
        self.record.granted_text = Some(self.text.clone());
    }

    pub(super) fn grant(&mut self, call: &Call, scope: Scope, pin: String) {
        let (by, via) = (Some(call.request.by.clone()), Some(call.request.via));
        let earlier_halts = self.record.halts.len();
        self.record.grants.push(Grant { at: self.now, by, via, scope, pin, earlier_halts });
    }

    /// For a request that may have been about another text or head than the present one.
    pub(super) fn ask_again(&mut self, start: Start) -> Refusal {
        if self.observed.issue.open && self.observed.own_pull().is_none() {
            self.cancel_work();
            self.record.stage = Stage::Asking(start);
        }
        "It may have changed since you saw it, so nothing was started. Look at it once more, then ask again."
            .into()
    }

    pub(super) fn text_was_edited(&self) -> bool {
        self.observed.own_pull().is_some()
            && self.record.granted_text.as_ref().is_some_and(|granted| *granted != self.text)
    }

    /// The one thing that a go-ahead would release now. Amid trouble it only tries again.
    pub(super) fn question(&self) -> Option<Question> {
        if let Some(trouble) = self.trouble() {
            return trouble.ask.map(|ask| Question::Dependencies(*ask));
        }
        let first_step =
            if self.observed.open_pull().is_some() { Start::Review } else { Start::Triage };
        let of_stage = match &self.record.stage {
            Stage::Backlog => Some(Question::Start(first_step)),
            Stage::Asking(start) => Some(Question::Start(start.clone())),
            Stage::ReadyForCoding { .. } => {
                self.coding_hold().map(|_| Question::Start(Start::Code { guidance: None }))
            }
            Stage::Withheld => Some(Question::Vulnerability),
            Stage::NotReady => {
                Some(self.new_replies()).filter(|r| !r.is_empty()).map(Question::Replies)
            }
            Stage::Pushing if !self.push_holds().is_empty() => {
                self.change().map(|change| Question::Push(change.commit.clone()))
            }
            Stage::Closed(_) | Stage::Merged => return self.security_question(),
            _ => None,
        };
        of_stage
            .or_else(|| self.text_was_edited().then_some(Question::Edit))
            .or_else(|| self.security_question())
    }

    fn security_question(&self) -> Option<Question> {
        let awaits_release = |round: &usize| {
            self.record.rounds[*round].withheld
                && self.observed.own_post(&Notice::Round { round: *round }.key()).is_some()
        };
        let rounds: Vec<_> = (0..self.record.rounds.len()).filter(awaits_release).collect();
        (!rounds.is_empty()).then_some(Question::SecurityReview(rounds))
    }

    pub(super) fn ask(&self, question: &Question) -> Ask {
        let issue = &self.observed.issue;
        let opening = opening_ask(issue, self.observed.head());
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
                let head = self.observed.head().cloned().unwrap_or_default();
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
                question: format!("Push {} to GitHub?", commit.short()),
                subject: Subject::Diff { text: self.push_holds().join(" "), head: commit.clone() },
                pin: commit.to_string(),
            },
            Question::Dependencies(ask) => ask.clone(),
            Question::Vulnerability => of_text(
                "Post this on the public issue, and go on? It may describe a vulnerability.",
                self.triage_disclosure().to_string(),
            ),
            Question::SecurityReview(rounds) => {
                let posts = rounds.iter().map(|round| self.round_comment(*round, false));
                let text = Markdown::join(posts, "\n\n").to_string();
                of_text("Post this review's security details in public?", text)
            }
        }
    }

    pub(super) fn allow(&mut self, call: &Call, pin: Option<&str>) -> Result<(), Refusal> {
        if let Some(shown) = self.blocking_trouble().filter(|_| pin.is_none()) {
            // Other runs may have stopped at other caps, which the person was not told of.
            if shown.kind == TroubleKind::Budget {
                self.grant(call, Scope::Budget, String::new());
                let stopped = self.record.troubles.iter().find(|(_, trouble)| **trouble == shown);
                self.out.extend_budget = stopped.map(|(run, _)| run.clone());
            }
            let is_unseen = |it: &Trouble| it.kind == TroubleKind::Refusal && shown.kind != it.kind;
            self.record.troubles.retain(|_, it| it.ask.is_some() || is_unseen(it));
            self.out.forget = self.refused_writes().into_iter().map(|(key, _)| key).collect();
            return Ok(());
        }
        let question = self.question().ok_or("Nothing here waits for a go-ahead.")?;
        let ask = self.ask(&question);
        // Without a pin the person saw no question, and so has agreed to nothing.
        if pin != Some(&ask.pin) {
            return Err("It has changed since you saw it. Look at it again.".into());
        }
        let call = &call.having_seen(&self.record.seen);
        match question {
            Question::Start(start) => self.start(call, start)?,
            Question::Replies(replies) => {
                self.record.brief.replies.extend(replies);
                self.start(call, Start::Triage)?;
            }
            Question::Push(commit) => {
                self.grant(call, Scope::Push, commit.0);
                self.record
                    .attempts
                    .last_mut()
                    .into_iter()
                    .for_each(|attempt| attempt.released = true);
            }
            Question::Dependencies(_) => {
                let troubles = &mut self.record.troubles;
                troubles.retain(|_, it| it.ask.as_ref().is_none_or(|other| other.pin != ask.pin));
                self.grant(call, Scope::Dependencies, ask.pin);
            }
            Question::Vulnerability => {
                self.grant(call, Scope::Disclosure, ask.pin);
                self.release_triage();
            }
            Question::SecurityReview(rounds) => {
                self.grant(call, Scope::Disclosure, ask.pin);
                for round in rounds {
                    self.record.rounds[round].withheld = false;
                    self.record.outbox.push(Notice::Disclosure { round });
                }
            }
            Question::Edit => {
                self.grant(call, Scope::Edit, self.text.clone());
                self.take_text();
            }
        }
        Ok(())
    }
}
