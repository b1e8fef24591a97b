//! The demo's issues and pull requests, and what each write does to them.

use super::code::Code;
use super::{MAINTAINER, refusal};
use crate::domain::{Comment, Event, EventKind, Issue, Merged, Number, Pull, Sha, Timestamp};
use crate::forge::{Applied, Error, Result, Write};

#[derive(Default)]
pub struct Item {
    pub issue: Issue,
    pub comments: Vec<Comment>,
    pub events: Vec<Event>,
    /// Only what a pull request has beyond its issue.
    proposal: Option<Pull>,
}

impl Item {
    pub fn pull(&self) -> Option<Pull> {
        let Issue {
            number, title, body, author, open, labels, created_at, updated_at, url, ..
        } = self.issue.clone();
        let rest = self.proposal.clone()?;
        Some(Pull {
            number,
            title,
            body,
            author,
            open,
            labels,
            created_at,
            updated_at,
            url,
            ..rest
        })
    }
}

pub struct Items {
    /// In the order of their numbers, from 1.
    pub all: Vec<Item>,
    /// Counts every change, and so gives ids too.
    pub changes: u64,
    pub code: Code,
    url: String,
}

impl Items {
    pub fn new(url: String, code: Code) -> Self {
        Self { all: Vec::new(), changes: 0, code, url }
    }

    pub fn get(&self, number: Number) -> Result<&Item> {
        self.all.iter().find(|item| item.issue.number == number).ok_or(Error::NotFound)
    }

    pub fn pull(&self, number: Number) -> Result<Pull> {
        self.get(number)?.pull().ok_or(Error::NotFound)
    }

    fn change(&mut self, number: Number) -> Result<&mut Item> {
        let item =
            self.all.iter_mut().find(|it| it.issue.number == number).ok_or(Error::NotFound)?;
        item.issue.updated_at = now();
        self.changes += 1;
        Ok(item)
    }

    pub fn open(&mut self, by: &str, title: &str, body: &str) -> Number {
        let number = self.all.len() as Number + 1;
        let issue = Issue {
            id: number,
            number,
            title: title.into(),
            body: body.into(),
            author: Some(by.into()),
            open: true,
            created_at: now(),
            updated_at: now(),
            url: format!("{}/issues/{number}", self.url),
            ..Issue::default()
        };
        self.all.push(Item { issue, ..Item::default() });
        self.changes += 1;
        number
    }

    /// Brings each open pull request up to its branch.
    pub fn follow_branches(&mut self) -> Result<()> {
        let open: Vec<_> = self.all.iter().filter_map(Item::pull).filter(|it| it.open).collect();
        for pull in open {
            let head = self.code.tip(&pull.head_branch)?;
            if head != pull.head {
                self.code.set_pull_head(pull.number, &head)?;
                let base = self.code.tip(&pull.base_branch)?;
                self.change(pull.number)?.proposal = Some(Pull { head, base, ..pull });
            }
        }
        Ok(())
    }

    pub fn apply(&mut self, write: &Write) -> Result<Applied> {
        match write {
            Write::Comment { on, body } => return self.comment(*on, body.as_str()),
            Write::EditComment { id, body } => return self.edit_comment(*id, body.as_str()),
            Write::OpenPull { title, body, branch, base } => {
                return self.open_pull(title, body.as_str(), branch, base);
            }
            Write::AddLabel { on, name, .. } => {
                self.record(*on, EventKind::Labeled(name.clone()))?
            }
            Write::RemoveLabel { on, name } => {
                self.record(*on, EventKind::Unlabeled(name.clone()))?
            }
            Write::CloseDuplicate { number, .. } | Write::ClosePull { number } => {
                self.record(*number, EventKind::Closed)?;
            }
            Write::Reopen { number } => self.record(*number, EventKind::Reopened)?,
            Write::Merge { number, head, .. } => self.merge(*number, head)?,
            Write::Push { .. } => return Err(refusal("a push goes through git")),
            // Only a forge's web pages would show these.
            Write::React { .. } | Write::Status { .. } | Write::LeaveQueue { .. } => {}
        }
        Ok(Applied::Done)
    }

    fn record(&mut self, on: Number, kind: EventKind) -> Result<()> {
        let (id, Item { issue, events, .. }) = (self.changes, self.change(on)?);
        match &kind {
            EventKind::Labeled(name) if !issue.labels.contains(name) => {
                issue.labels.push(name.clone());
            }
            EventKind::Unlabeled(name) => issue.labels.retain(|label| label != name),
            EventKind::Closed => issue.open = false,
            EventKind::Reopened => issue.open = true,
            _ => return Ok(()),
        }
        events.push(Event { id, on, actor: Some(MAINTAINER.into()), at: now(), kind });
        Ok(())
    }

    fn comment(&mut self, on: Number, body: &str) -> Result<Applied> {
        let (id, item) = (self.changes, self.change(on)?);
        let comment = Comment {
            id,
            on,
            author: Some(MAINTAINER.into()),
            body: body.into(),
            created_at: now(),
            updated_at: now(),
            url: format!("{}#issuecomment-{id}", item.issue.url),
        };
        item.issue.comment_count += 1;
        item.comments.push(comment.clone());
        Ok(Applied::Comment(comment))
    }

    fn edit_comment(&mut self, id: u64, body: &str) -> Result<Applied> {
        let mut comments = self.all.iter_mut().flat_map(|item| &mut item.comments);
        let comment = comments.find(|comment| comment.id == id).ok_or(Error::NotFound)?;
        (comment.body, comment.updated_at) = (body.into(), now());
        let comment = comment.clone();
        self.change(comment.on)?;
        Ok(Applied::Comment(comment))
    }

    fn open_pull(&mut self, title: &str, body: &str, branch: &str, base: &str) -> Result<Applied> {
        let number = self.open(MAINTAINER, title, body);
        let url = format!("{}/pull/{number}", self.url);
        let item = self.change(number)?;
        (item.issue.is_pull, item.issue.url) = (true, url);
        // Each of the story's fixes is to a file of its own, so none conflicts.
        let (head_branch, base_branch, mergeable) = (branch.into(), base.into(), Some(true));
        item.proposal = Some(Pull { head_branch, base_branch, mergeable, ..Pull::default() });
        self.follow_branches()?;
        Ok(Applied::Pull(Box::new(self.pull(number)?)))
    }

    fn merge(&mut self, number: Number, head: &Sha) -> Result<()> {
        let pull = self.pull(number)?;
        if !pull.open || pull.head != *head {
            return Err(refusal("the pull request has changed"));
        }
        let commit = self.code.squash(head, &format!("{} (#{number})", pull.title))?;
        let fixed = pull.body.split("Closes #").nth(1).and_then(|rest| {
            rest.split(|c: char| !c.is_ascii_digit()).next()?.parse::<Number>().ok()
        });
        let merged = Merged { commit: Some(commit), by: Some(MAINTAINER.into()), at: now() };
        self.change(number)?.proposal = Some(Pull { merged: Some(merged), ..pull });
        [number].into_iter().chain(fixed).try_for_each(|it| self.record(it, EventKind::Closed))
    }
}

/// In whole seconds, as forges give it.
fn now() -> Timestamp {
    Timestamp::from_second(Timestamp::now().as_second()).unwrap_or_default()
}
