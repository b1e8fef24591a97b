//! Gitea's ways.

use super::repo::list;
use super::{Access, GitClone, Repo};
use crate::gitea::server::{BOT, Gitea, OUTSIDER, OWNER, WRITER};
use crate::http;
use crate::scenarios::world::FILES;
use fullsend::domain::{ForgeKind, Number};
use serde_json::{Value, json};

const DRAFT: &str = "WIP: ";

pub struct GiteaRepo(Access);

impl GiteaRepo {
    pub fn new() -> Self {
        let gitea = Gitea::shared();
        let name = gitea.create_repo(FILES);
        Self(Access {
            api: format!("{}/api/v1", gitea.url),
            tokens: [OWNER, BOT, WRITER, OUTSIDER].map(|it| (it, gitea.token(it).into())).into(),
            clone: GitClone::new(&format!("{}/{name}.git", gitea.url), gitea.token(OWNER)),
            name,
        })
    }

    /// A label has to exist before it can be used.
    fn label_id(&self, name: &str) -> Value {
        let known = list::<Value>(self.0.get("/labels")).into_iter().find(|it| it["name"] == name);
        let create =
            || self.0.call(OWNER, "POST /labels", json!({"name": name, "color": "#cccccc"}));
        known.unwrap_or_else(create)["id"].take()
    }

    fn review(&self, by: &str, pull: Number, review: Value) -> u64 {
        self.0.call(by, &format!("POST /pulls/{pull}/reviews"), review)["id"].as_u64().unwrap()
    }
}

impl Repo for GiteaRepo {
    fn access(&self) -> &Access {
        &self.0
    }

    fn kind(&self) -> ForgeKind {
        ForgeKind::Gitea
    }

    fn workflow_folder(&self) -> &'static str {
        ".gitea/workflows"
    }

    fn label(&self, by: &str, on: Number, name: &str) {
        let labels = json!({"labels": [self.label_id(name)]});
        self.0.call(by, &format!("POST /issues/{on}/labels"), labels);
    }

    fn unlabel(&self, by: &str, on: Number, name: &str) {
        let route = format!("DELETE /issues/{on}/labels/{}", self.label_id(name));
        self.0.call(by, &route, Value::Null);
    }

    fn label_history(&self, on: Number) -> Vec<String> {
        let events = list::<Value>(self.0.get(&format!("/issues/{on}/timeline")));
        let change = |event: &Value| {
            let sign = if event["body"] == "1" { '+' } else { '-' };
            Some(format!("{sign}{}", event["label"]["name"].as_str()?))
        };
        events.iter().filter_map(change).collect()
    }

    fn attach(&self, on: Number, name: &str, media_type: &str, bytes: &[u8]) -> String {
        let head = format!(
            "--part\r\nContent-Disposition: form-data; name=\"attachment\"; filename=\"{name}\"\r\n\
             Content-Type: {media_type}\r\n\r\n"
        );
        let request = (self.0.request(OWNER, &format!("POST /issues/{on}/assets"), &Value::Null))
            .header("content-type", "multipart/form-data; boundary=part")
            .body([head.as_bytes(), bytes, b"\r\n--part--\r\n"].concat());
        let (status, upload) = http::send(request).unwrap();
        assert_eq!(status, 201, "{upload}");
        // Gitea's editor links to an upload by its path alone.
        format!("/attachments/{}", upload["uuid"].as_str().unwrap())
    }

    fn push_to_fork(&self, by: &str, branch: &str, files: &[(&str, &str)]) {
        let (status, fork) = http::send(self.0.request(by, "POST /forks", &json!({}))).unwrap();
        assert!(matches!(status, 202 | 409), "{fork}");
        let url = format!("{}/{}.git", Gitea::shared().url, self.0.name.replace(OWNER, by));
        GitClone::new(&url, self.0.token(by)).push(self.0.token(by), branch, files);
    }

    fn open_draft(&self, by: &str, branch: &str, title: &str) -> Number {
        (self as &dyn Repo).open_pull(by, branch, &format!("{DRAFT}{title}"))
    }

    fn mark_ready(&self, by: &str, pull: Number) {
        let found = self.0.get(&format!("/pulls/{pull}"));
        let title = found["title"].as_str().unwrap().trim_start_matches(DRAFT);
        self.0.call(by, &format!("PATCH /pulls/{pull}"), json!({"title": title}));
    }

    fn approve(&self, by: &str, pull: Number) {
        self.review(by, pull, json!({"event": "APPROVED"}));
    }

    fn request_changes(&self, by: &str, pull: Number, body: &str, inline: &str) -> u64 {
        let comments = json!([{"path": "greet.sh", "new_position": 1, "body": inline}]);
        let review = json!({"event": "REQUEST_CHANGES", "body": body, "comments": comments});
        self.review(by, pull, review)
    }

    fn dismiss(&self, pull: Number, review: u64) {
        let route = format!("POST /pulls/{pull}/reviews/{review}/dismissals");
        self.0.call(OWNER, &route, json!({"message": "It is done."}));
    }

    fn protect(&self, required_checks: &[&str], required_approvals: u32) {
        let rules = json!({
            "rule_name": "main",
            "enable_push": true,
            "enable_status_check": !required_checks.is_empty(),
            "status_check_contexts": required_checks,
            "required_approvals": required_approvals,
        });
        self.0.call(OWNER, "POST /branch_protections", rules);
    }
}
