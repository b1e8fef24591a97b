//! Issues, comments, events, labels and reactions.

use super::{View, each, id_of, links, node_id, with};
use crate::github::state::{Happening, Item};
use fullsend::domain::Comment;
use serde_json::{Value, json};

impl View<'_> {
    pub(super) fn page_of(&self, item: &Item) -> String {
        let kind = if item.issue.is_pull { "pull" } else { "issues" };
        format!("{}/{kind}/{}", self.repo.web_url(), item.issue.number)
    }

    /// What an issue and a pull request have in common.
    pub(super) fn item(&self, item: &Item) -> Value {
        let issue = &item.issue;
        let assignees: Vec<Value> =
            issue.assignees.iter().map(|login| self.user(Some(login))).collect();
        json!({
            "id": issue.id,
            "node_id": node_id(issue.id),
            "number": issue.number,
            "html_url": self.page_of(item),
            "title": issue.title,
            "body": (!issue.body.is_empty()).then_some(&issue.body),
            "user": self.user(issue.author.as_deref()),
            "author_association": self.association(issue.author.as_deref()),
            "state": if issue.open { "open" } else { "closed" },
            "locked": issue.locked,
            "labels": self.labels(item),
            "assignee": assignees.first(),
            "assignees": assignees,
            "milestone": null,
            "created_at": issue.created_at,
            "updated_at": issue.updated_at,
            "closed_at": item.closed_at,
        })
    }

    pub fn issue(&self, item: &Item) -> Value {
        let url = format!("{}/issues/{}", self.url, item.issue.number);
        let fields = json!({
            "url": url,
            "repository_url": self.url,
            "comments": item.issue.comment_count,
            "state_reason": item.state_reason,
        });
        let mut issue =
            [links(&url, "comments events labels"), fields].into_iter().fold(self.item(item), with);
        if let Some(pull) = &item.pull {
            let merged_at = pull.merged.as_ref().map(|merged| merged.at);
            let fields = json!({"url": format!("{}/pulls/{}", self.url, item.issue.number), "merged_at": merged_at});
            issue["pull_request"] =
                with(each("html_url diff_url patch_url", self.page_of(item)), fields);
        }
        if self.request.header("accept").is_some_and(|kind| kind.contains("full+json")) {
            issue["body_html"] = self.html(&item.issue.body).into();
        }
        issue
    }

    /// The Markdown is not rendered, but its uploads get their signed addresses.
    fn html(&self, body: &str) -> String {
        let signed = self
            .repo
            .uploads
            .iter()
            .fold(body.to_owned(), |body, upload| body.replace(&upload.path, &upload.signed));
        format!("<p>{}</p>", signed.replace('&', "&amp;").replace('<', "&lt;"))
    }

    pub fn labels(&self, item: &Item) -> Value {
        let label = |name: &String| {
            json!({
                "id": id_of(name),
                "node_id": node_id(id_of(name)),
                "url": format!("{}/labels/{}", self.url, id_of(name)),
                "name": name,
                "description": "",
                "color": "ededed",
                "default": false,
                "archived_at": null,
                "archived_by": null,
            })
        };
        item.issue.labels.iter().map(label).collect()
    }

    pub fn comment(&self, comment: &Comment) -> Value {
        let page = self.repo.item(comment.on).map(|item| self.page_of(item)).unwrap_or_default();
        json!({
            "id": comment.id,
            "node_id": node_id(comment.id),
            "url": format!("{}/issues/comments/{}", self.url, comment.id),
            "html_url": format!("{page}#issuecomment-{}", comment.id),
            "issue_url": format!("{}/issues/{}", self.url, comment.on),
            "user": self.user(comment.author.as_deref()),
            "author_association": self.association(comment.author.as_deref()),
            "body": comment.body,
            "created_at": comment.created_at,
            "updated_at": comment.updated_at,
        })
    }

    pub fn event(&self, event: &Happening) -> Value {
        let mut fields = json!({
            "id": event.id,
            "node_id": node_id(event.id),
            "url": format!("{}/issues/events/{}", self.url, event.id),
            "actor": self.user(Some(&event.actor)),
            "event": event.kind,
            "created_at": event.at,
        });
        if let Some(name) = &event.label {
            fields["label"] = json!({"name": name, "color": "ededed"});
        }
        with(fields, each("commit_id commit_url performed_via_github_app", Value::Null))
    }

    pub fn reaction(&self, by: &str, content: &str) -> Value {
        let (id, now) = (self.repo.site.next_id(), self.repo.site.now());
        json!({"id": id, "node_id": node_id(id), "user": self.user(Some(by)), "content": content, "created_at": now})
    }
}
