//! GitHub's ways: the same calls go to the practice GitHub and to the live one.

use super::repo::list;
use super::{Access, GitClone, Repo};
use crate::gitea::server::BOT;
use crate::http;
use crate::scenarios::world::{FILES, OUTSIDER, Practice, Site, WRITER};
use fullsend::domain::{ForgeKind, Number, Rights};
use serde_json::{Value, json};
use std::time::Duration;
use testkit::github::MAINTAINER;

pub struct GitHubRepo {
    access: Access,
    practice: Option<Practice>,
}

impl GitHubRepo {
    pub fn practice() -> Self {
        let practice = Practice::new(FILES);
        practice.repo.set_role(BOT, Rights::Write);
        let (github, people) = (&practice.github, [MAINTAINER, BOT, WRITER, OUTSIDER]);
        let access = Access {
            name: practice.name().into(),
            api: github.api_url().as_str().trim_end_matches('/').into(),
            tokens: people.map(|login| (login, github.token_for(login))).into(),
            clone: GitClone::new(&practice.repo.clone_url(), &github.token_for(MAINTAINER)),
        };
        Self { access, practice: Some(practice) }
    }

    pub fn live(access: Access) -> Self {
        Self { access, practice: None }
    }

    fn review(&self, by: &str, pull: Number, review: Value) -> u64 {
        self.access.call(by, &format!("POST /pulls/{pull}/reviews"), review)["id"].as_u64().unwrap()
    }
}

impl Repo for GitHubRepo {
    fn access(&self) -> &Access {
        &self.access
    }

    fn kind(&self) -> ForgeKind {
        ForgeKind::GitHub
    }

    fn workflow_folder(&self) -> &'static str {
        ".github/workflows"
    }

    fn label(&self, by: &str, on: Number, name: &str) {
        self.access.call(by, &format!("POST /issues/{on}/labels"), json!({"labels": [name]}));
    }

    fn unlabel(&self, by: &str, on: Number, name: &str) {
        self.access.call(by, &format!("DELETE /issues/{on}/labels/{name}"), Value::Null);
    }

    fn label_history(&self, on: Number) -> Vec<String> {
        let events = list::<Value>(self.access.get(&format!("/issues/{on}/events?per_page=100")));
        let change = |event: &Value| {
            let sign = if event["event"] == "labeled" { '+' } else { '-' };
            Some(format!("{sign}{}", event["label"]["name"].as_str()?))
        };
        events.iter().filter_map(change).collect()
    }

    fn attach(&self, _on: Number, name: &str, media_type: &str, bytes: &[u8]) -> String {
        let practice = self.practice.as_ref().expect("GitHub takes uploads only from a browser");
        practice.repo.attach(name, media_type, bytes)
    }

    fn push_to_fork(&self, by: &str, branch: &str, files: &[(&str, &str)]) {
        let practice = self.practice.as_ref().expect("a fork takes a second account");
        practice.repo.push(by, &format!("{by}:{branch}"), files);
    }

    fn open_draft(&self, by: &str, branch: &str, title: &str) -> Number {
        let pull = json!({"head": branch, "base": "main", "title": title, "draft": true});
        self.access.call(by, "POST /pulls", pull)["number"].as_u64().unwrap()
    }

    fn mark_ready(&self, by: &str, pull: Number) {
        let mutation = json!({
            "query": "mutation($id: ID!) { \
                markPullRequestReadyForReview(input: {pullRequestId: $id}) { clientMutationId } }",
            "variables": {"id": self.access.get(&format!("/pulls/{pull}"))["node_id"]},
        });
        let request =
            http::request(self.access.api.trim_end_matches("/v3"), "POST /graphql", &mutation);
        let (status, answer) = http::send(request.bearer_auth(self.access.token(by))).unwrap();
        assert!(status == 200 && answer["errors"].is_null(), "{answer}");
    }

    fn approve(&self, by: &str, pull: Number) {
        self.review(by, pull, json!({"event": "APPROVE"}));
    }

    fn request_changes(&self, by: &str, pull: Number, body: &str, inline: &str) -> u64 {
        let comments = json!([{"path": "greet.sh", "line": 1, "body": inline}]);
        let review = json!({"event": "REQUEST_CHANGES", "body": body, "comments": comments});
        self.review(by, pull, review)
    }

    fn dismiss(&self, pull: Number, review: u64) {
        let route = format!("PUT /pulls/{pull}/reviews/{review}/dismissals");
        self.access.call(MAINTAINER, &route, json!({"message": "It is done."}));
    }

    fn protect(&self, required_checks: &[&str], required_approvals: u32) {
        let reviews = json!({"required_approving_review_count": required_approvals});
        let rules = json!({
            "required_status_checks": {"strict": false, "contexts": required_checks},
            "required_pull_request_reviews": (required_approvals > 0).then_some(reviews),
            "enforce_admins": false,
            "restrictions": null,
        });
        self.access.call(MAINTAINER, "PUT /branches/main/protection", rules);
    }

    fn skip(&self, time: Duration) {
        self.practice.iter().for_each(|practice| practice.github.advance_clock(time));
    }
}
