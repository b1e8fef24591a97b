//! `/graphql`, with the one mutation that fullsend sends and the one that people need.

use super::super::message::{Outcome, Request};
use super::super::render::node_id;
use super::super::state::World;
use super::ok;
use serde_json::json;

pub fn serve(world: &mut World, by: &str, request: &Request) -> Outcome {
    let asks = |name: &str| request.text("query").is_some_and(|query| query.contains(name));
    let done = |name: &str| ok(json!({"data": {name: {"clientMutationId": null}}}));
    let id = &request.json["variables"]["id"];
    for repo in world.repos.values_mut() {
        let named = repo.pulls().find(|(item, _)| *id == node_id(item.issue.id));
        let Some(number) = named.map(|(item, _)| item.issue.number) else { continue };
        if asks("markPullRequestReadyForReview") {
            repo.set_draft(by, number, false)?;
            return done("markPullRequestReadyForReview");
        }
        if asks("dequeuePullRequest") && repo.pull_mut(number)?.queued_by.take().is_some() {
            return done("dequeuePullRequest");
        }
    }
    ok(json!({"errors": [{"type": "UNPROCESSABLE", "message": "It is not in the merge queue"}]}))
}
