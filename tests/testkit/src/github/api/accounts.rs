//! The user, teams and the GitHub App.

use super::{locate, ok, renamed};
use crate::github::message::{Answer, Outcome, Refusal, Request};
use crate::github::render;
use crate::github::state::{App, Token, World};
use jiff::SignedDuration;
use serde_json::json;

pub fn serve(world: &World, token: &Token, request: &Request, path: &[&str]) -> Outcome {
    match (request.method.as_str(), path) {
        ("GET", ["user"]) if token.grant.is_some() => {
            Err(Refusal::new(403, "Resource not accessible by integration"))
        }
        ("GET", ["user"]) => ok(render::profile(request, &token.login)),
        ("GET", ["orgs", org, "teams", slug, "memberships", login])
            if world.team_members.contains(&format!("{org}/{slug}/{login}").to_lowercase()) =>
        {
            ok(
                json!({"role": "member", "state": "active", "url": format!("{}{}", request.api, request.path)}),
            )
        }
        _ => Err(Refusal::not_found()),
    }
}

/// For a request that the App signed. It is installed on every repository.
pub fn serve_app(world: &mut World, app: &App, request: &Request, path: &[&str]) -> Outcome {
    match (request.method.as_str(), path, locate(world, path)?) {
        ("GET", ["app"], _) => ok(render::app(request, app)),
        ("GET", _, Some((id, ["installation"]))) => match renamed(world.repo(id)?, request, path) {
            Some(redirect) => Ok(redirect),
            None => ok(render::installation(request, app)),
        },
        ("POST", ["app", "installations", _, "access_tokens"], _) => {
            let (name, id) = (&request.json["repositories"][0], &request.json["repository_ids"][0]);
            let named = |full: &str| {
                full.rsplit('/')
                    .next()
                    .zip(name.as_str())
                    .is_some_and(|(a, b)| a.eq_ignore_ascii_case(b))
            };
            let repo = world.repos.values().find(|repo| *id == repo.id || named(&repo.name));
            let repo = repo.ok_or_else(|| Refusal::new(422, "There is no such repository."))?.id;
            let expires_at = world.site.now() + SignedDuration::from_hours(1);
            let token = world.accounts.issue(Token::for_app(app, repo, expires_at.as_second()));
            let issued = json!({"token": token, "expires_at": expires_at, "permissions": render::app_permissions()});
            Ok(Answer::json(201, &issued))
        }
        _ => Err(Refusal::new(401, "Bad credentials")),
    }
}
