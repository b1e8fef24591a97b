//! `/graphql`, with the one mutation that fullsend sends.

use super::super::message::{Outcome, Request};
use super::super::render::node_id;
use super::super::state::World;
use super::ok;
use serde_json::json;

pub fn serve(world: &mut World, request: &Request) -> Outcome {
    let asks = request.json["query"].as_str().is_some_and(|it| it.contains("dequeuePullRequest"));
    let id = &request.json["variables"]["id"];
    for repo in world.repos.values_mut().filter(|_| asks) {
        let named = repo.pulls().find(|(item, _)| *id == node_id(item.issue.id));
        if let Some(number) = named.map(|(item, _)| item.issue.number)
            && repo.pull_mut(number)?.queued_by.take().is_some()
        {
            return ok(json!({"data": {"dequeuePullRequest": {"clientMutationId": null}}}));
        }
    }
    ok(json!({"errors": [{"type": "UNPROCESSABLE", "message": "It is not in the merge queue"}]}))
}
