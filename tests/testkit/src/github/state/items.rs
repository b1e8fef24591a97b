//! Issues, and all that a pull request has in common with one.

use super::{PullState, Repo, person};
use crate::github::message::{Outcome, Refusal};
use fullsend::domain::{Comment, Issue, Number, Timestamp};

const MAX_BODY_CHARS: usize = 65_536;

pub struct Item {
    pub issue: Issue,
    pub comments: Vec<Comment>,
    pub events: Vec<Happening>,
    pub closed_at: Option<Timestamp>,
    pub state_reason: Option<String>,
    pub duplicate_of: Option<Number>,
    pub pull: Option<Box<PullState>>,
}

pub struct Happening {
    pub id: u64,
    pub kind: &'static str,
    pub actor: String,
    pub at: Timestamp,
    pub label: Option<String>,
}

#[derive(Clone, Copy)]
pub enum Departure {
    Deleted,
    Transferred { repo: u64, number: Number },
}

pub(super) fn check_length(body: &str) -> Outcome<()> {
    if body.chars().count() > MAX_BODY_CHARS {
        return Err(Refusal::new(422, "Body is too long (maximum is 65536 characters)"));
    }
    Ok(())
}

impl Repo {
    pub fn item(&self, number: Number) -> Outcome<&Item> {
        self.items.get(&number).ok_or_else(Refusal::not_found)
    }

    /// For a change that moves `updated_at`.
    pub fn touch(&mut self, number: Number) -> Outcome<&mut Item> {
        let item = self.items.get_mut(&number).ok_or_else(Refusal::not_found)?;
        self.by_update.remove(&(item.issue.updated_at.as_second(), number));
        item.issue.updated_at = self.site.now();
        self.by_update.insert((item.issue.updated_at.as_second(), number));
        Ok(item)
    }

    /// For a change that also shows among the item's events.
    pub fn happen(
        &mut self,
        by: &str,
        number: Number,
        kind: &'static str,
        label: Option<String>,
    ) -> Outcome<&mut Item> {
        let id = self.site.next_id();
        let item = self.touch(number)?;
        item.events.push(Happening {
            id,
            kind,
            actor: by.into(),
            at: item.issue.updated_at,
            label,
        });
        Ok(item)
    }

    pub fn open_item(
        &mut self,
        by: &str,
        title: &str,
        body: &str,
        pull: Option<PullState>,
    ) -> Outcome<Number> {
        check_length(body)?;
        let issue = Issue {
            is_pull: pull.is_some(),
            title: title.into(),
            body: body.into(),
            author: person(by),
            open: true,
            created_at: self.site.now(),
            ..Issue::default()
        };
        self.admit(Item {
            issue,
            comments: Vec::new(),
            events: Vec::new(),
            closed_at: None,
            state_reason: None,
            duplicate_of: None,
            pull: pull.map(Box::new),
        })
    }

    /// Gives an item, new or from another repository, the next number.
    pub fn admit(&mut self, mut item: Item) -> Outcome<Number> {
        let number = (self.items.len() + self.departed.len() + 1) as Number;
        let kind = if item.issue.is_pull { "pull" } else { "issues" };
        item.issue.url = format!("{}/{kind}/{number}", self.web_url());
        (item.issue.id, item.issue.number) = (self.site.next_id(), number);
        for comment in &mut item.comments {
            comment.on = number;
            self.comment_homes.insert(comment.id, number);
        }
        self.items.insert(number, item);
        self.touch(number)?;
        Ok(number)
    }

    pub fn remove_issue(&mut self, number: Number) -> Outcome<Item> {
        if self.item(number)?.issue.is_pull {
            return Err(Refusal::new(422, "A pull request cannot be deleted or transferred"));
        }
        let item = self.items.remove(&number).ok_or_else(Refusal::not_found)?;
        self.by_update.remove(&(item.issue.updated_at.as_second(), number));
        self.departed.insert(number, Departure::Deleted);
        Ok(item)
    }

    pub fn edit(&mut self, number: Number, title: Option<&str>, body: Option<&str>) -> Outcome<()> {
        body.map(check_length).transpose()?;
        let old = &self.item(number)?.issue;
        let new = (title.unwrap_or(&old.title).to_owned(), body.unwrap_or(&old.body).to_owned());
        if (&new.0, &new.1) != (&old.title, &old.body) {
            let issue = &mut self.touch(number)?.issue;
            (issue.title, issue.body) = new;
        }
        Ok(())
    }

    pub fn close(&mut self, by: &str, number: Number, reason: &str) -> Outcome<()> {
        if self.item(number)?.issue.open {
            let item = self.happen(by, number, "closed", None)?;
            item.issue.open = false;
            item.closed_at = Some(item.issue.updated_at);
            item.state_reason = (!item.issue.is_pull).then(|| reason.into());
        }
        Ok(())
    }

    pub fn reopen(&mut self, by: &str, number: Number) -> Outcome<()> {
        let item = self.item(number)?;
        if item.pull.as_ref().is_some_and(|pull| pull.merged.is_some()) {
            return Err(Refusal::new(422, "A merged pull request cannot be reopened"));
        }
        if !item.issue.open {
            let item = self.happen(by, number, "reopened", None)?;
            item.issue.open = true;
            (item.closed_at, item.duplicate_of) = (None, None);
            item.state_reason = Some("reopened".into());
            if item.issue.is_pull {
                self.follow_branch(number)?;
            }
        }
        Ok(())
    }

    fn find_label(&self, number: Number, name: &str) -> Outcome<Option<String>> {
        let mut labels = self.item(number)?.issue.labels.iter();
        Ok(labels.find(|label| label.to_lowercase() == name.to_lowercase()).cloned())
    }

    pub fn label(&mut self, by: &str, number: Number, name: &str) -> Outcome<()> {
        if self.find_label(number, name)?.is_none() {
            self.happen(by, number, "labeled", Some(name.into()))?.issue.labels.push(name.into());
        }
        Ok(())
    }

    /// Whether the label was there.
    pub fn unlabel(&mut self, by: &str, number: Number, name: &str) -> Outcome<bool> {
        let Some(name) = self.find_label(number, name)? else { return Ok(false) };
        self.happen(by, number, "unlabeled", Some(name.clone()))?
            .issue
            .labels
            .retain(|label| *label != name);
        Ok(true)
    }

    pub fn comment(&mut self, by: &str, number: Number, body: &str) -> Outcome<Comment> {
        check_length(body)?;
        let id = self.site.next_id();
        let item = self.touch(number)?;
        let comment = Comment {
            id,
            on: number,
            author: person(by),
            body: body.into(),
            created_at: item.issue.updated_at,
            updated_at: item.issue.updated_at,
            url: format!("{}#issuecomment-{id}", item.issue.url),
        };
        item.comments.push(comment.clone());
        item.issue.comment_count += 1;
        self.comment_homes.insert(id, number);
        Ok(comment)
    }

    pub fn find_comment(&self, id: u64) -> Outcome<&Comment> {
        let item = self.item(*self.comment_homes.get(&id).ok_or_else(Refusal::not_found)?)?;
        item.comments.iter().find(|comment| comment.id == id).ok_or_else(Refusal::not_found)
    }

    pub fn edit_comment(&mut self, id: u64, body: &str) -> Outcome<Comment> {
        check_length(body)?;
        let item = self.touch(self.find_comment(id)?.on)?;
        let comment = item.comments.iter_mut().find(|comment| comment.id == id);
        let comment = comment.ok_or_else(Refusal::not_found)?;
        (comment.body, comment.updated_at) = (body.into(), item.issue.updated_at);
        Ok(comment.clone())
    }

    pub fn delete_comment(&mut self, id: u64) -> Outcome<()> {
        let item = self.touch(self.find_comment(id)?.on)?;
        item.comments.retain(|comment| comment.id != id);
        item.issue.comment_count -= 1;
        Ok(())
    }

    /// Whether the reaction is new.
    pub fn react(&mut self, by: &str, comment: u64, content: &str) -> Outcome<bool> {
        self.find_comment(comment)?;
        let (reactions, reaction) =
            (self.reactions.entry(comment).or_default(), (by.into(), content.into()));
        let is_new = !reactions.contains(&reaction);
        reactions.extend(is_new.then_some(reaction));
        Ok(is_new)
    }
}
