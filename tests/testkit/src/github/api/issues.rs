//! `/issues`: the list, comments, events, labels and reactions.

use super::{Call, number, ok};
use crate::github::message::{Answer, Outcome, Refusal};
use fullsend::domain::{Number, Rights};
use std::ops::Bound::{Excluded, Unbounded};

/// Past this many items, only a cursor reaches a page.
const DEEPEST_OFFSET: usize = 10_000;

impl Call<'_> {
    pub(super) fn issues(&mut self, method: &str, path: &[&str]) -> Outcome {
        let (request, by) = (self.request, &self.token.login);
        match (method, path) {
            ("GET", []) => self.list_issues(),
            ("POST", []) => {
                let (title, body) = (request.required("title")?, request.text("body"));
                let number = self.repo.open_item(by, title, body.unwrap_or_default(), None)?;
                Ok(Answer::json(201, &self.view().issue(self.repo.item(number)?)))
            }
            ("GET", ["comments", id, "reactions"]) => {
                let id = self.repo.find_comment(number(id)?)?.id;
                let reactions = self.repo.reactions.get(&id).into_iter().flatten();
                self.page(reactions, |(by, content)| self.view().reaction(by, content))
            }
            ("PATCH", ["comments", id]) => {
                self.need_unless_author(
                    Rights::Write,
                    self.repo.find_comment(number(id)?)?.author.as_deref(),
                )?;
                let comment = self.repo.edit_comment(number(id)?, request.required("body")?)?;
                ok(self.view().comment(&comment))
            }
            ("POST", ["comments", id, "reactions"]) => {
                let content = request.required("content")?;
                let status = if self.repo.react(by, number(id)?, content)? { 201 } else { 200 };
                Ok(Answer::json(status, &self.view().reaction(by, content)))
            }
            (_, [item, rest @ ..]) => self.issue(method, number(item)?, rest),
            _ => Err(Refusal::not_found()),
        }
    }

    fn issue(&mut self, method: &str, number: Number, path: &[&str]) -> Outcome {
        let (request, by) = (self.request, &self.token.login);
        let item = self.repo.item(number)?;
        match (method, path) {
            ("GET", []) => ok(self.view().issue(item)),
            ("GET", ["comments"]) => {
                self.page(&item.comments, |comment| self.view().comment(comment))
            }
            ("GET", ["events"]) => self.page(&item.events, |event| self.view().event(event)),
            ("PATCH", []) => {
                self.update_item(number)?;
                ok(self.view().issue(self.repo.item(number)?))
            }
            ("POST", ["comments"]) => {
                if item.issue.locked && self.need(Rights::Write).is_err() {
                    return Err(Refusal::new(
                        403,
                        "Unable to create comment because issue is locked.",
                    ));
                }
                let comment = self.repo.comment(by, number, request.required("body")?)?;
                Ok(Answer::json(201, &self.view().comment(&comment)))
            }
            ("POST", ["labels"]) => {
                self.need(Rights::Triage)?;
                for name in request.json["labels"].as_array().into_iter().flatten() {
                    self.repo.label(by, number, name.as_str().unwrap_or_default())?;
                }
                ok(self.view().labels(self.repo.item(number)?))
            }
            ("DELETE", ["labels", name]) => {
                self.need(Rights::Triage)?;
                if !self.repo.unlabel(by, number, name)? {
                    return Err(Refusal::new(404, "Label does not exist"));
                }
                ok(self.view().labels(self.repo.item(number)?))
            }
            _ => Err(Refusal::not_found()),
        }
    }

    /// A `PATCH` of an issue or a pull request.
    pub(super) fn update_item(&mut self, number: Number) -> Outcome<()> {
        let (request, by) = (self.request, &self.token.login);
        let (title, body) = (request.text("title"), request.text("body"));
        let rights = if title.or(body).is_some() { Rights::Write } else { Rights::Triage };
        self.need_unless_author(rights, self.repo.item(number)?.issue.author.as_deref())?;
        let original = request.json["duplicate_issue_id"].as_u64().map(|id| {
            let found = self.repo.items.values().find(|item| item.issue.id == id);
            found
                .map(|item| item.issue.number)
                .ok_or_else(|| Refusal::new(422, "No issue has that id"))
        });
        let original = original.transpose()?;
        self.repo.edit(number, title, body)?;
        match request.text("state") {
            Some("closed") => {
                self.repo.close(by, number, request.text("state_reason").unwrap_or("completed"))?
            }
            Some("open") => self.repo.reopen(by, number)?,
            _ => {}
        }
        if original.is_some() {
            self.repo.touch(number)?.duplicate_of = original;
        }
        Ok(())
    }

    /// Walks an index from a cursor, so that a page costs the same however deep it lies.
    fn list_issues(&self) -> Outcome {
        let cursor = self.request.param("after").and_then(|cursor| {
            let (second, number) = cursor.split_once('_')?;
            Some((second.parse::<i64>().ok()?, number.parse::<Number>().ok()?))
        });
        let offset = if cursor.is_some() { 0 } else { (self.page_number() - 1) * self.page_size() };
        if offset >= DEEPEST_OFFSET {
            return Err(Refusal::new(
                422,
                "Pagination with the page parameter is not supported for large datasets.",
            ));
        }
        let (items, by_update) = (&self.repo.items, &self.repo.by_update);
        let (past_update, past_number) =
            (cursor.map_or(Unbounded, Excluded), cursor.map_or(Unbounded, |c| Excluded(c.1)));
        let sort = (self.request.param("sort"), self.request.param("direction"));
        let numbers: Box<dyn Iterator<Item = &Number>> =
            match (sort.0.as_deref(), sort.1.as_deref()) {
                (Some("updated"), Some("asc")) => {
                    Box::new(by_update.range((past_update, Unbounded)).map(|key| &key.1))
                }
                (Some("updated"), _) => {
                    Box::new(by_update.range((Unbounded, past_update)).rev().map(|key| &key.1))
                }
                (_, Some("asc")) => {
                    Box::new(items.range((past_number, Unbounded)).map(|entry| entry.0))
                }
                _ => Box::new(items.range((Unbounded, past_number)).rev().map(|entry| entry.0)),
            };
        let wanted = self.state_filter();
        let mut found = numbers
            .filter_map(|number| items.get(number))
            .filter(|item| wanted(item.issue.open))
            .skip(offset);
        let page: Vec<_> = found.by_ref().take(self.page_size()).collect();
        let answer = ok(page.iter().map(|item| self.view().issue(item)).collect())?;
        Ok(match (page.last(), found.next()) {
            (Some(last), Some(_)) => {
                let cursor = format!("{}_{}", last.issue.updated_at.as_second(), last.issue.number);
                self.link_next(answer, Some(cursor))
            }
            _ => answer,
        })
    }
}
