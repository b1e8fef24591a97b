//! The merge queue. GitHub lets a pull request leave it only through GraphQL.

use super::{Error, RepoApi, Result, wire};
use crate::domain::{Number, Sha};
use crate::forge::http::Request;
use http::Method;
use serde_json::{Value, json};

const DEQUEUE: &str =
    "mutation($id: ID!) { dequeuePullRequest(input: {id: $id}) { clientMutationId } }";

impl RepoApi {
    /// Asks for a place in the merge queue. Success does not mean merged: watch the pull request.
    pub async fn enqueue(&self, number: Number, head: &Sha) -> Result<()> {
        let request = json!({"sha": head, "merge_action": "merge_queue", "bypass_rules": false});
        match self.write(Method::PUT, &format!("/pulls/{number}/merge-async"), Some(request)).await
        {
            Ok(response) if response.json::<Value>()?["status"] == "failed" => {
                Err(Error::Rejected { status: 400, message: response.message() })
            }
            // Here 409 says that such a request is pending already.
            Ok(_) | Err(Error::Rejected { status: 409, .. }) => Ok(()),
            Err(error) => Err(error),
        }
    }

    pub async fn dequeue(&self, number: Number) -> Result<()> {
        let wire::Pull { node_id, .. } = self.get(&format!("/pulls/{number}")).await?;
        let body = Some(json!({"query": DEQUEUE, "variables": {"id": node_id}}));
        let url = self.http().url("/graphql").replace("/api/v3/graphql", "/api/graphql");
        let request = Request { method: Method::POST, body, ..Request::get() };
        let response = self.http().send(&url, &request, &self.git_token().await?).await?;
        let error = &response.json::<Value>()?["errors"][0];
        match (error["type"].as_str(), error["message"].as_str()) {
            // The second is the answer for one that is not in the queue.
            (_, None) | (Some("UNPROCESSABLE"), _) => Ok(()),
            (Some("RATE_LIMITED" | "SERVICE_UNAVAILABLE"), Some(why)) => {
                Err(Error::Unavailable(why.into()))
            }
            (_, Some(why)) => Err(Error::Rejected { status: 422, message: why.into() }),
        }
    }
}
