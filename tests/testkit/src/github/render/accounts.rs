//! Users and the App.

use super::{each, id_of, links, node_id, with};
use crate::github::MAINTAINER;
use crate::github::message::Request;
use crate::github::state::App;
use serde_json::{Value, json};
use url::form_urlencoded::byte_serialize;

const LONG_AGO: &str = "2020-01-01T00:00:00Z";

pub fn user(request: &Request, login: &str) -> Value {
    let (id, escaped) = (id_of(login), String::from_iter(byte_serialize(login.as_bytes())));
    let url = format!("{}/users/{escaped}", request.api);
    let related = "avatar events followers following gists organizations received_events repos starred subscriptions";
    let fields = json!({
        "login": login,
        "id": id,
        "node_id": node_id(id),
        "type": if login.ends_with("[bot]") { "Bot" } else { "User" },
        "url": url,
        "html_url": format!("{}/{escaped}", request.web),
        "gravatar_id": "",
        "site_admin": false,
    });
    with(links(&url, related), fields)
}

pub fn profile(request: &Request, login: &str) -> Value {
    let parts = [
        json!({"user_view_type": "public"}),
        each("bio blog company email hireable location name", Value::Null),
        each("followers following public_gists public_repos", 0),
        each("created_at updated_at", LONG_AGO),
    ];
    parts.into_iter().fold(user(request, login), with)
}

pub fn app_permissions() -> Value {
    with(
        each("contents issues pull_requests statuses", "write"),
        each("actions checks metadata", "read"),
    )
}

fn app_fields(request: &Request, app: &App) -> Value {
    json!({
        "id": app.id,
        "html_url": format!("{}/apps/{}", request.web, app.slug),
        "permissions": app_permissions(),
        "events": [],
        "created_at": LONG_AGO,
        "updated_at": LONG_AGO,
    })
}

pub fn app(request: &Request, app: &App) -> Value {
    let fields = json!({
        "slug": app.slug,
        "name": app.slug,
        "node_id": node_id(app.id),
        "owner": user(request, MAINTAINER),
        "description": null,
        "external_url": request.web,
    });
    with(app_fields(request, app), fields)
}

pub fn installation(request: &Request, app: &App) -> Value {
    let parts = [
        links(
            &format!("{}/app/installations/{}", request.api, app.id),
            "access_tokens repositories",
        ),
        each("account single_file_name suspended_at suspended_by", Value::Null),
        json!({
            "app_id": app.id,
            "app_slug": app.slug,
            "target_id": id_of(MAINTAINER),
            "target_type": "User",
            "repository_selection": "all",
        }),
    ];
    parts.into_iter().fold(app_fields(request, app), with)
}
