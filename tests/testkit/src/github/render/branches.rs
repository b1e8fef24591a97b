//! Branches, protection, rules and folder entries.

use super::{View, each, with};
use fullsend::domain::BranchRules;
use git2::{Commit, ObjectType, Oid, TreeEntry};
use serde_json::{Value, json};

impl View<'_> {
    pub fn branch(&self, name: &str, head: &Commit) -> Value {
        let url = format!("{}/commits/{}", self.url, head.id());
        let object = |id: Oid| json!({"sha": id.to_string(), "url": url});
        let nobody = each("author committer", Value::Null);
        let message = String::from_utf8_lossy(head.message_bytes());
        let details = json!({"message": message, "tree": object(head.tree_id()), "url": url, "comment_count": 0});
        let commit = json!({
            "sha": head.id().to_string(),
            "node_id": format!("C_{}", head.id()),
            "commit": with(details, nobody.clone()),
            "parents": head.parent_ids().map(object).collect::<Value>(),
        });
        let protection = self.repo.protection.get(name);
        json!({
            "name": name,
            "commit": with(with(commit, nobody), each("url html_url comments_url", url.as_str())),
            "protected": self.repo.is_protected(name),
            "protection": {"enabled": protection.is_some(), "required_status_checks": required_checks(protection)},
            "protection_url": format!("{}/branches/{name}/protection", self.url),
            "_links": each("html self", format!("{}/branches/{name}", self.url)),
        })
    }

    pub fn folder_entry(&self, folder: &str, entry: &TreeEntry) -> Value {
        let name = String::from_utf8_lossy(entry.name_bytes());
        let url = format!("{}/git/blobs/{}", self.url, entry.id());
        let fields = json!({
            "name": name,
            "path": format!("{folder}/{name}"),
            "type": if entry.kind() == Some(ObjectType::Tree) { "dir" } else { "file" },
            "sha": entry.id().to_string(),
            "size": self.repo.git.find_blob(entry.id()).map_or(0, |blob| blob.size()),
            "_links": each("git html self", url.as_str()),
        });
        with(fields, each("url git_url html_url download_url", url))
    }
}

fn required_checks(rules: Option<&BranchRules>) -> Value {
    let names = rules.map_or(&[][..], |rules| &rules.required_checks);
    json!({
        "enforcement_level": if names.is_empty() { "off" } else { "non_admins" },
        "contexts": names,
        "checks": names.iter().map(|name| json!({"context": name, "app_id": null})).collect::<Value>(),
    })
}

/// What only an administrator may read.
pub fn full_protection(rules: &BranchRules) -> Value {
    let reviews = each("dismiss_stale_reviews require_code_owner_reviews", false);
    let count = json!({"required_approving_review_count": rules.required_approvals});
    json!({
        "required_status_checks": required_checks(Some(rules)),
        "required_pull_request_reviews": with(reviews, count),
    })
}

/// The answer to protecting a branch, whose every part has a URL.
pub fn new_protection(url: &str, rules: &BranchRules) -> Value {
    let mut shown = full_protection(rules);
    let checks = &mut shown["required_status_checks"];
    *checks = with(with(checks.take(), each("url contexts_url", url)), json!({"strict": false}));
    shown["required_pull_request_reviews"]["url"] = url.into();
    with(shown, json!({"url": url}))
}

/// The rules of one ruleset.
pub fn rules(ruleset: &BranchRules) -> Vec<Value> {
    let mut rules = vec![json!({"type": "non_fast_forward"})];
    if !ruleset.required_checks.is_empty() {
        let checks: Value =
            ruleset.required_checks.iter().map(|name| json!({"context": name})).collect();
        let parameters = json!({"required_status_checks": checks, "strict_required_status_checks_policy": false});
        rules.push(json!({"type": "required_status_checks", "parameters": parameters}));
    }
    if ruleset.required_approvals > 0 || ruleset.merge_methods.is_some() {
        let switches = "dismiss_stale_reviews_on_push require_code_owner_review \
            require_last_push_approval required_review_thread_resolution";
        let mut parameters = each(switches, false);
        parameters["required_approving_review_count"] = ruleset.required_approvals.into();
        if let Some(methods) = &ruleset.merge_methods {
            parameters["allowed_merge_methods"] = json!(methods);
        }
        rules.push(json!({"type": "pull_request", "parameters": parameters}));
    }
    if ruleset.merge_queue {
        rules.push(json!({"type": "merge_queue"}));
    }
    rules
}
