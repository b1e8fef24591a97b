//! What people do in a repository and see of it, through the forge's public API and git.

use super::GitClone;
use crate::http;
use fullsend::domain::{ForgeKind, Number, Sha};
use serde::Deserialize;
use serde::de::DeserializeOwned;
use serde_json::{Value, json};
use std::time::Duration;
use testkit::github::MAINTAINER;

/// All in which the forges differ. `by` is a login.
pub trait Repo {
    fn access(&self) -> &Access;
    fn kind(&self) -> ForgeKind;
    fn workflow_folder(&self) -> &'static str;

    fn label(&self, by: &str, on: Number, name: &str);
    fn unlabel(&self, by: &str, on: Number, name: &str);
    /// Oldest first, as `+name` or `-name`.
    fn label_history(&self, on: Number) -> Vec<String>;
    /// Gives the URL to link to.
    fn attach(&self, on: Number, name: &str, media_type: &str, bytes: &[u8]) -> String;

    /// To `by`'s own fork, which is made if need be.
    fn push_to_fork(&self, by: &str, branch: &str, files: &[(&str, &str)]);
    fn open_draft(&self, by: &str, branch: &str, title: &str) -> Number;
    fn mark_ready(&self, by: &str, pull: Number);
    fn approve(&self, by: &str, pull: Number);
    /// With a comment on the first line of `greet.sh`. Gives the review's id.
    fn request_changes(&self, by: &str, pull: Number, body: &str, inline: &str) -> u64;
    fn dismiss(&self, pull: Number, review: u64);
    /// Of `main`.
    fn protect(&self, required_checks: &[&str], required_approvals: u32);

    /// Spares a wait, where the forge's clock can be set.
    fn skip(&self, _time: Duration) {}
}

pub struct Access {
    /// `owner/name`
    pub name: String,
    /// Without a slash at its end.
    pub api: String,
    pub tokens: Vec<(&'static str, String)>,
    pub clone: GitClone,
}

impl Access {
    pub fn token(&self, login: &str) -> &str {
        let found = self.tokens.iter().find(|(known, _)| *known == login);
        &found.unwrap_or_else(|| panic!("{login} has no account here")).1
    }

    /// `route` is such as `GET /issues`, below the repository.
    pub fn request(&self, by: &str, route: &str, body: &Value) -> reqwest::RequestBuilder {
        let request = http::request(&format!("{}/repos/{}", self.api, self.name), route, body);
        request.bearer_auth(self.token(by)).header("x-github-api-version", "2022-11-28")
    }

    /// A call that has to succeed.
    #[track_caller]
    pub fn call(&self, by: &str, route: &str, body: Value) -> Value {
        let (status, answer) = http::send(self.request(by, route, &body)).unwrap();
        assert!(status < 300, "{route} as {by}: {status} {answer}");
        answer
    }

    #[track_caller]
    pub fn get(&self, path: &str) -> Value {
        self.call(MAINTAINER, &format!("GET {path}"), Value::Null)
    }
}

/// Gitea gives null for an empty list.
pub fn list<T: DeserializeOwned>(value: Value) -> Vec<T> {
    serde_json::from_value::<Option<_>>(value).unwrap().unwrap_or_default()
}

fn field(of: Value, name: &str) -> Vec<String> {
    list::<Value>(of).iter().map(|entry| entry[name].as_str().unwrap().into()).collect()
}

#[derive(Deserialize)]
pub struct Comment {
    pub id: u64,
    pub body: String,
}

impl dyn Repo {
    pub fn open_issue(&self, by: &str, title: &str, body: &str) -> Number {
        let issue = json!({"title": title, "body": body});
        self.access().call(by, "POST /issues", issue)["number"].as_u64().unwrap()
    }

    pub fn edit_issue(&self, by: &str, number: Number, body: &str) {
        self.access().call(by, &format!("PATCH /issues/{number}"), json!({"body": body}));
    }

    pub fn close(&self, by: &str, number: Number) {
        self.access().call(by, &format!("PATCH /issues/{number}"), json!({"state": "closed"}));
    }

    /// Gives the comment's id.
    pub fn comment(&self, by: &str, on: Number, body: &str) -> u64 {
        let route = format!("POST /issues/{on}/comments");
        self.access().call(by, &route, json!({"body": body}))["id"].as_u64().unwrap()
    }

    pub fn edit_comment(&self, by: &str, id: u64, body: &str) {
        self.access().call(by, &format!("PATCH /issues/comments/{id}"), json!({"body": body}));
    }

    /// `branch` is `owner:branch` in a fork.
    pub fn open_pull(&self, by: &str, branch: &str, title: &str) -> Number {
        let pull = json!({"head": branch, "base": "main", "title": title});
        self.access().call(by, "POST /pulls", pull)["number"].as_u64().unwrap()
    }

    /// As a CI server does. `state` is `pending`, `success` or `failure`.
    pub fn set_status(&self, commit: &Sha, name: &str, state: &str, description: &str) {
        let status = json!({"context": name, "state": state, "description": description});
        self.access().call(MAINTAINER, &format!("POST /statuses/{commit}"), status);
    }

    /// A new branch starts from `main`.
    pub fn push(&self, by: &str, branch: &str, files: &[(&str, &str)]) -> Sha {
        self.access().clone.push(self.access().token(by), branch, files)
    }

    pub fn is_open(&self, number: Number) -> bool {
        self.access().get(&format!("/issues/{number}"))["state"] == "open"
    }

    pub fn body(&self, number: Number) -> String {
        self.access().get(&format!("/issues/{number}"))["body"].as_str().unwrap_or_default().into()
    }

    /// In the order of the alphabet.
    pub fn labels(&self, on: Number) -> Vec<String> {
        let mut names = field(self.access().get(&format!("/issues/{on}"))["labels"].take(), "name");
        names.sort();
        names
    }

    pub fn comments(&self, on: Number) -> Vec<Comment> {
        list(self.access().get(&format!("/issues/{on}/comments")))
    }

    pub fn reactions(&self, comment: u64) -> Vec<String> {
        field(self.access().get(&format!("/issues/comments/{comment}/reactions")), "content")
    }

    /// The latest pull requests in any state, and their heads. Oldest first.
    pub fn pulls(&self) -> Vec<(Number, Sha)> {
        let pulls = list::<Value>(self.access().get("/pulls?state=all"));
        let mut pulls: Vec<_> =
            pulls.iter().map(|pull| (pull["number"].as_u64().unwrap(), head_of(pull))).collect();
        pulls.sort_by_key(|(number, _)| *number);
        pulls
    }

    pub fn head(&self, pull: Number) -> Sha {
        head_of(&self.access().get(&format!("/pulls/{pull}")))
    }

    pub fn is_merged(&self, pull: Number) -> bool {
        self.access().get(&format!("/pulls/{pull}"))["merged"] == true
    }

    pub fn status(&self, commit: &Sha, name: &str) -> Option<String> {
        let all = self.access().get(&format!("/commits/{commit}/status"))["statuses"].take();
        let status = list::<Value>(all).into_iter().find(|status| status["context"] == name)?;
        Some(status["state"].as_str().or(status["status"].as_str())?.into())
    }

    /// `revision` is a branch or a commit's id, here and below.
    pub fn file_at(&self, revision: &str, path: &str) -> Option<String> {
        self.access().clone.show(&format!("{revision}:{path}"))
    }

    pub fn parents(&self, revision: &str) -> Vec<Sha> {
        self.access().clone.parents(revision)
    }
}

fn head_of(pull: &Value) -> Sha {
    Sha(pull["head"]["sha"].as_str().unwrap().into())
}
