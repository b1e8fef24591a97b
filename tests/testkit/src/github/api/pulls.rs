//! `/pulls`: opening, reviews, merging and the merge queue.

use super::{Call, number, ok};
use crate::github::message::{Answer, Outcome, Refusal};
use crate::github::state::Role;
use fullsend::domain::{MergeMethod, Number, PullReviewState, Rights};
use serde_json::{Value, json};

impl Call<'_> {
    pub(super) fn pulls(&mut self, method: &str, path: &[&str]) -> Outcome {
        let request = self.request;
        match (method, path) {
            ("GET", []) => {
                let (wanted, head) = (self.state_filter(), request.param("head"));
                // GitHub ignores a `head` that does not name the owner.
                let source = head
                    .as_deref()
                    .filter(|head| head.contains(':'))
                    .map(|head| self.repo.source(head));
                let found = self.repo.pulls().rev().filter(|(item, pull)| {
                    wanted(item.issue.open) && source.is_none_or(|source| source == pull.source)
                });
                self.page(found, |(item, pull)| self.view().pull(item, pull))
            }
            ("POST", []) => {
                let (head, base) = (request.required("head")?, request.required("base")?);
                self.need_unless_author(Rights::Write, head.split_once(':').map(|fork| fork.0))?;
                let (title, body) =
                    (request.required("title")?, request.text("body").unwrap_or_default());
                let number = self.repo.open_pull(&self.token.login, head, base, title, body)?;
                self.repo.pull_mut(number)?.draft = request.json["draft"] == true;
                Ok(Answer::json(201, &self.pull_in_full(number)?))
            }
            (_, [item, rest @ ..]) => self.pull(method, number(item)?, rest),
            _ => Err(Refusal::not_found()),
        }
    }

    fn pull(&mut self, method: &str, number: Number, path: &[&str]) -> Outcome {
        let pull = self.repo.pull(number)?;
        match (method, path) {
            ("GET", []) => ok(self.pull_in_full(number)?),
            ("GET", ["reviews"]) => {
                self.page(&pull.reviews, |review| self.view().review(number, review))
            }
            ("GET", ["comments"]) => self.page(&pull.inline_comments, |comment| {
                self.view().inline_comment(number, pull, comment)
            }),
            ("PATCH", []) => {
                self.update_item(number)?;
                ok(self.pull_in_full(number)?)
            }
            ("POST", ["reviews"]) => self.review(number),
            ("PUT", ["reviews", id, "dismissals"]) => {
                self.need(Rights::Write)?;
                let review = self.repo.dismiss(&self.token.login, number, super::number(id)?)?;
                ok(self.view().review(number, &review))
            }
            ("PUT", ["merge"]) => self.merge(number),
            ("PUT", ["merge-async"]) => self.enqueue(number),
            _ => Err(Refusal::not_found()),
        }
    }

    fn pull_in_full(&mut self, number: Number) -> Outcome<Value> {
        let still_working = self.repo.slow_mergeability && !self.repo.was_tried(number)?;
        let mut fact = self.repo.pull_in_full(number)?;
        fact.mergeable = fact.mergeable.filter(|_| !still_working);
        Ok(self.view().pull_in_full(self.repo.item(number)?, self.repo.pull(number)?, &fact))
    }

    fn review(&mut self, number: Number) -> Outcome {
        let (request, by) = (self.request, &self.token.login);
        let state = match request.required("event")? {
            "APPROVE" => PullReviewState::Approved,
            "REQUEST_CHANGES" => PullReviewState::ChangesRequested,
            _ => PullReviewState::Commented,
        };
        for comment in request.json["comments"].as_array().into_iter().flatten() {
            let [path, body] = ["path", "body"].map(|it| comment[it].as_str().unwrap_or_default());
            let line = comment["line"].as_u64().unwrap_or_default();
            self.repo.inline_comment(by, number, path, line, body)?;
        }
        self.repo.review(by, number, state, request.text("body").unwrap_or_default())?;
        let review = self.repo.pull(number)?.reviews.last().ok_or_else(Refusal::not_found)?;
        ok(self.view().review(number, review))
    }

    fn merge(&mut self, number: Number) -> Outcome {
        self.need(Rights::Write)?;
        self.repo.check_ready(number, self.request.text("sha"))?;
        if self.repo.has_merge_queue(number)? {
            return Err(Refusal::new(405, "Changes must be made through the merge queue"));
        }
        let method = serde_json::from_value(self.request.json["merge_method"].clone());
        let method = method.unwrap_or(MergeMethod::Merge);
        let commit =
            self.repo.merge(&self.token.login, number, method, self.role == Role::Admin)?;
        ok(json!({"sha": commit, "merged": true, "message": "Pull Request successfully merged"}))
    }

    fn enqueue(&mut self, number: Number) -> Outcome {
        self.need(Rights::Write)?;
        let result = |code, status: &str, details| {
            Ok(Answer::json(code, &json!({"status": status, "details": details})))
        };
        if let Some(merged) = &self.repo.pull(number)?.merged {
            return result(
                200,
                "merged",
                json!({"message": "Already merged", "sha": merged.commit}),
            );
        }
        if let Err(refusal) = self.repo.check_ready(number, self.request.text("sha")) {
            return result(400, "failed", json!({"message": refusal.message}));
        }
        if !self.repo.has_merge_queue(number)? {
            return result(400, "failed", json!({"message": "The base branch has no merge queue"}));
        }
        let pull = self.repo.pull_mut(number)?;
        let code = if pull.queued_by.is_some() { 409 } else { 202 };
        pull.queued_by.get_or_insert_with(|| self.token.login.clone());
        let details = json!({
            "message": "The merge request is pending",
            "uuid": format!("00000000-0000-4000-8000-{number:012}"),
            "merge_method": "default",
            "merge_action": "merge_queue",
            "expected_head_sha": pull.head.to_string(),
        });
        result(code, "pending", details)
    }
}
