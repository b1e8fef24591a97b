//! The client against responses that were recorded from GitHub itself.

use super::openapi::node_modules;
use super::support::{Site, numbers_from};
use serde::Deserialize;
use serde_json::Value;
use testkit::github::Fault;

#[derive(Deserialize)]
struct Recording {
    method: String,
    path: String,
    status: u16,
    headers: Value,
    response: Value,
}

/// Answers each read as GitHub did, with its links turned to this server. The recorded client
/// chose its own page size, so a path by name matches whatever its query.
fn replay(site: &Site, scenario: &str) {
    let file =
        format!("@octokit/fixtures/scenarios/api.github.com/{scenario}/normalized-fixture.json");
    let text = std::fs::read_to_string(node_modules().join(file)).unwrap();
    let text = text.replace("https://api.github.com/", site.github.api_url().as_str());
    let recordings: Vec<Recording> = serde_json::from_str(&text).unwrap();
    site.github.intercept(move |request| {
        let recording = recordings.iter().find(|recording| {
            let (path, query) = recording.path.split_once('?').unwrap_or((&recording.path, ""));
            recording.method.eq_ignore_ascii_case(&request.method)
                && path == request.path
                && (path.starts_with("/repos/") || query == request.query)
        })?;
        let header = |name| Some((name, recording.headers[name].as_str()?.to_owned()));
        let headers =
            ["link", "location", "etag", "content-type"].into_iter().filter_map(header).collect();
        Some(Fault::Answer {
            status: recording.status,
            headers,
            body: recording.response.to_string(),
        })
    });
}

#[tokio::test]
#[ignore = "needs scripts/test --all"]
async fn recorded_pages_are_followed_to_the_end() {
    let site = Site::start().await;
    replay(&site, "paginate-issues");
    let api = site.client.repo(&"octokit-fixture-org/paginate-issues".parse().unwrap());
    let page = api.probe(None).await.unwrap().unwrap();
    let first = &page.issues[0];
    assert_eq!(
        (first.title.as_str(), first.open, first.author.is_some()),
        ("Test issue 13", true, true)
    );
    assert_eq!(numbers_from(&api, page).await, Vec::from_iter((1..=13).rev()));
    assert_eq!(site.client.requests_sent(), 5);
}

#[tokio::test]
#[ignore = "needs scripts/test --all"]
async fn a_recorded_rename_is_followed_by_id() {
    let site = Site::start().await;
    replay(&site, "rename-repository");
    let api = site.client.repo(&"octokit-fixture-org/rename-repository".parse().unwrap());
    let repository = api.repository().await.unwrap();
    assert_eq!(
        (repository.id, repository.name.as_str()),
        (1000, "octokit-fixture-org/rename-repository-newname")
    );
    let sent = site.client.requests_sent();
    assert_eq!(api.repository().await, Ok(repository));
    assert_eq!(site.client.requests_sent(), sent + 1);
}
