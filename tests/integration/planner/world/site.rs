//! What GitHub holds of one item.

use super::{MAINTAINER, Rights, rights_of, sha};
use fullsend::domain::*;
use fullsend::forge::{Applied, Write};
use std::collections::{BTreeMap, BTreeSet};

#[derive(Clone, Default)]
pub struct Site {
    pub issue: Issue,
    /// The latest one.
    pub pull: Option<Pull>,
    earlier_pulls: Vec<Pull>,
    pub comments: Vec<Comment>,
    pub events: Vec<Event>,
    pub reviews: Vec<PullReview>,
    pub inline_comments: Vec<InlineComment>,
    pub checks: BTreeMap<Sha, CheckState>,
    pub statuses: BTreeMap<Sha, StatusState>,
    pub queued: Option<Sha>,

    pub branch: Option<Sha>,
    pub parents: BTreeMap<Sha, Sha>,
    pub peoples_commits: BTreeSet<Sha>,
    pub earlier_heads: Vec<Sha>,
    pub earlier_bodies: Vec<String>,

    /// What has been accepted, and when it will show.
    pub late_comments: Vec<(Timestamp, Comment)>,
    pub late_events: Vec<(Timestamp, Event)>,
}

impl Site {
    pub fn new(number: Number, author: &str, is_pull: bool, created_at: Timestamp) -> Self {
        let issue = Issue {
            number,
            is_pull,
            title: "Title".into(),
            body: format!("text-{number}"),
            author: Some(author.into()),
            open: true,
            created_at,
            updated_at: created_at,
            ..Issue::default()
        };
        let pull = is_pull.then(|| Pull {
            from_fork: rights_of(author) != Rights::Write,
            ..new_pull(number, author, sha(number), "main")
        });
        Self { branch: is_pull.then(|| sha(number)), issue, pull, ..Self::default() }
    }

    pub fn open_pull(&self) -> Option<&Pull> {
        self.pull.as_ref().filter(|pull| pull.open)
    }

    /// Newest first.
    pub fn pulls(&self) -> impl Iterator<Item = Pull> {
        self.pull.iter().chain(self.earlier_pulls.iter().rev()).cloned()
    }

    /// The head and the base branch.
    pub fn change(&self) -> Option<(Sha, String)> {
        self.pull.as_ref().map(|pull| (pull.head.clone(), pull.base_branch.clone()))
    }

    pub fn labels(&self, on: Number) -> &[String] {
        match &self.pull {
            Some(pull) if on != self.issue.number => &pull.labels,
            _ => &self.issue.labels,
        }
    }

    pub fn touch(&mut self, on: Number, time: Timestamp) {
        if on == self.issue.number {
            self.issue.updated_at = time;
        }
    }

    /// False if it was so already, which makes no event.
    pub fn set_label(&mut self, on: Number, name: &str, present: bool, by: Stamp) -> bool {
        if self.labels(on).iter().any(|label| label == name) == present {
            return false;
        }
        let of_issue = (on == self.issue.number).then_some(&mut self.issue.labels);
        let of_pull = self.pull.as_mut().filter(|pull| pull.number == on).map(|p| &mut p.labels);
        for labels in of_issue.into_iter().chain(of_pull) {
            labels.retain(|label| label != name);
            labels.extend(present.then(|| name.to_owned()));
        }
        let kind = if present { EventKind::Labeled } else { EventKind::Unlabeled };
        self.add_event(on, kind(name.into()), by);
        true
    }

    pub fn set_open(&mut self, on: Number, open: bool, by: Stamp) {
        let of_issue = (on == self.issue.number).then_some(&mut self.issue.open);
        let of_pull = self.pull.as_mut().filter(|pull| pull.number == on).map(|p| &mut p.open);
        let mut changed = false;
        for state in of_issue.into_iter().chain(of_pull) {
            changed |= std::mem::replace(state, open) != open;
        }
        if let Some(branch) = self.branch.clone() {
            self.move_branch(branch);
        }
        if changed {
            self.add_event(on, if open { EventKind::Reopened } else { EventKind::Closed }, by);
        }
    }

    fn add_event(&mut self, on: Number, kind: EventKind, by: Stamp) {
        self.events.push(Event { id: by.id, on, actor: Some(by.login.into()), at: by.time, kind });
        self.touch(on, by.time);
    }

    pub fn comment(&mut self, on: Number, body: String, by: Stamp) -> Comment {
        let Stamp { id, login, time } = by;
        let (author, url) = (Some(login.into()), format!("https://github.test/c/{id}"));
        let comment = Comment { id, on, author, body, created_at: time, updated_at: time, url };
        self.comments.push(comment.clone());
        self.touch(on, time);
        comment
    }

    pub fn move_branch(&mut self, tip: Sha) {
        if let Some(pull) = self.pull.as_mut().filter(|pull| pull.open && pull.head != tip) {
            self.earlier_heads.push(std::mem::replace(&mut pull.head, tip.clone()));
            pull.mergeable = Some(true);
        }
        self.branch = Some(tip);
    }

    pub fn ancestry<'a>(&'a self, tip: &'a Sha) -> impl Iterator<Item = &'a Sha> {
        std::iter::successors(Some(tip), |commit| self.parents.get(*commit))
    }

    pub fn merge(&mut self, by: Stamp) {
        let Some(pull) = self.pull.as_mut().filter(|pull| pull.open) else { return };
        pull.merged =
            Some(Merged { commit: Some(sha(by.id)), by: Some(by.login.into()), at: by.time });
        (pull.open, self.branch) = (false, None);
        if pull.base_branch == "main" || self.issue.is_pull {
            self.set_open(self.issue.number, false, by);
        }
    }

    pub fn next_arrival(&self) -> Option<Timestamp> {
        let comments = self.late_comments.iter().map(|(due, _)| *due);
        comments.chain(self.late_events.iter().map(|(due, _)| *due)).min()
    }

    /// Whether anything late has shown up.
    pub fn catch_up(&mut self, time: Timestamp) -> bool {
        let arrives = self.next_arrival().is_some_and(|due| due <= time);
        if arrives {
            self.comments.extend(self.late_comments.extract_if(.., |c| c.0 <= time).map(|c| c.1));
            self.events.extend(self.late_events.extract_if(.., |e| e.0 <= time).map(|e| e.1));
            self.events.sort_by_key(|event| event.id);
        }
        arrives
    }

    pub fn apply(&mut self, write: &Write, by: Stamp) -> Applied {
        match write {
            Write::Comment { on, body } => {
                return Applied::Comment(self.comment(*on, body.to_string(), by));
            }
            Write::EditComment { id, body } => {
                let comment = self.comments.iter_mut().find(|comment| comment.id == *id).unwrap();
                comment.body = body.to_string();
                return Applied::Comment(comment.clone());
            }
            Write::React { .. } => {}
            Write::AddLabel { on, name, .. } => drop(self.set_label(*on, name, true, by)),
            Write::RemoveLabel { on, name } => drop(self.set_label(*on, name, false, by)),
            Write::CloseDuplicate { number, .. } | Write::ClosePull { number } => {
                self.set_open(*number, false, by);
            }
            Write::Reopen { number } => self.set_open(*number, true, by),
            Write::Push { commit, replaces, .. } => match &self.branch {
                Some(tip)
                    if !replaces.contains(tip) && !self.ancestry(commit).any(|c| c == tip) =>
                {
                    return Applied::Overtaken(tip.clone());
                }
                _ => self.move_branch(commit.clone()),
            },
            Write::OpenPull { title, body, base, branch } => {
                let Some(head) = self.branch.clone() else {
                    return Applied::Refused("no such branch".into());
                };
                if self.open_pull().is_none() {
                    let pull = new_pull(by.id, MAINTAINER, head, base);
                    let pull = Pull {
                        title: title.clone(),
                        body: body.to_string(),
                        head_branch: branch.clone(),
                        ..pull
                    };
                    self.earlier_pulls.extend(self.pull.replace(pull));
                    (self.reviews, self.inline_comments) = Default::default();
                }
                return Applied::Pull(Box::new(self.pull.clone().unwrap()));
            }
            Write::Status { head, state, .. } => drop(self.statuses.insert(head.clone(), *state)),
            Write::Merge { head, .. } if self.open_pull().is_none_or(|p| p.head != *head) => {
                return Applied::Refused("Head branch was modified".into());
            }
            Write::Merge { head, method: None, .. } => self.queued = Some(head.clone()),
            Write::Merge { .. } => self.merge(by),
            Write::LeaveQueue { .. } => self.queued = None,
        }
        Applied::Done
    }
}

/// Who does something and when, with the id for what it makes.
#[derive(Clone, Copy)]
pub struct Stamp {
    pub id: u64,
    pub login: &'static str,
    pub time: Timestamp,
}

fn new_pull(number: Number, author: &str, head: Sha, base: &str) -> Pull {
    Pull {
        number,
        author: Some(author.into()),
        head_owner: Some(author.into()),
        open: true,
        head,
        base_branch: base.into(),
        mergeable: Some(true),
        url: format!("https://github.test/pull/{number}"),
        ..Pull::default()
    }
}
