//! The REST API: authentication, quota, ETags and redirects, then a file for each area.

mod accounts;
mod branches;
mod checks;
mod downloads;
mod graphql;
mod issues;
mod paging;
mod pulls;

use super::message::{Answer, Outcome, Refusal, Request};
use super::render::View;
use super::state::{Departure, Repo, Role, Token, World};
use super::traffic::is_charged;
use fullsend::domain::Rights;
use serde_json::Value;
use std::hash::{DefaultHasher, Hash, Hasher};

pub fn serve(world: &mut World, request: &Request) -> Answer {
    let segments = request.segments();
    let path: Vec<&str> = segments.iter().map(String::as_str).collect();
    if request.is_download() {
        return downloads::serve(world, request, &path).unwrap_or_else(Answer::from);
    }
    if request.header("user-agent").is_none() {
        return Answer::message(403, "Please make sure your request has a User-Agent header");
    }
    if let Some(app) = world.accounts.signed_app(request) {
        return accounts::serve_app(world, &app, request, &path).unwrap_or_else(Answer::from);
    }
    let Some(token) = world.accounts.token(request).cloned() else {
        return Answer::message(401, "Bad credentials");
    };

    let limit = world.accounts.hourly_limit;
    let mut answer = if world.accounts.usage(&token.login).used < limit {
        conditional(request, route(world, &token, request, &path).unwrap_or_else(Answer::from))
    } else {
        Answer::message(403, "API rate limit exceeded")
    };
    let usage = world.accounts.usage(&token.login);
    usage.used = limit.min(usage.used + u64::from(is_charged(answer.status)));
    answer.headers.extend(token.scopes.map(|scopes| ("x-oauth-scopes", scopes)));
    answer
        .with("x-ratelimit-limit", limit)
        .with("x-ratelimit-used", usage.used)
        .with("x-ratelimit-remaining", limit - usage.used)
        .with("x-ratelimit-reset", usage.resets_at)
        .with("x-ratelimit-resource", "core")
}

/// An ETag covers one body and one token, and not the `Link` header.
fn conditional(request: &Request, answer: Answer) -> Answer {
    if request.method != "GET" || answer.status != 200 {
        return answer;
    }
    let mut hasher = DefaultHasher::new();
    (request.header("authorization"), &answer.body).hash(&mut hasher);
    let etag = format!("W/\"{:016x}\"", hasher.finish());
    let unchanged = request.header("if-none-match") == Some(&etag);
    let answer = if unchanged {
        Answer { status: 304, headers: Vec::new(), body: "".into() }
    } else {
        answer
    };
    answer.with("etag", etag)
}

fn route(world: &mut World, token: &Token, request: &Request, path: &[&str]) -> Outcome {
    if matches!(path, ["graphql"] | ["api", "graphql"]) {
        return graphql::serve(world, &token.login, request);
    }
    let Some((id, rest)) = locate(world, path)? else {
        return accounts::serve(world, token, request, path);
    };
    let repo = world.repo(id)?;
    let role = repo.access(token)?;
    if let Some(redirect) = renamed(repo, request, path) {
        return Ok(redirect);
    }
    if let ["issues", item, ..] = rest
        && let Some(&departure) = item.parse().ok().and_then(|number| repo.departed.get(&number))
    {
        return match departure {
            Departure::Deleted => Err(Refusal::new(410, "This issue was deleted")),
            Departure::Transferred { repo, number } => {
                Ok(moved(request, &format!("{repo}/issues/{number}"), path.len() - rest.len() + 2))
            }
        };
    }
    if repo.archived && request.method != "GET" {
        return Err(Refusal::new(403, "Repository was archived so is read-only."));
    }
    let mut call = Call { repo, request, token, role };
    match (request.method.as_str(), rest) {
        ("GET", []) => ok(call.view().repository_for(role, token)),
        ("GET", ["collaborators", login, "permission"]) => ok(call.view().permission(login)),
        (method, ["issues", rest @ ..]) => call.issues(method, rest),
        (method, ["pulls", rest @ ..]) => call.pulls(method, rest),
        ("PUT" | "DELETE", ["branches", name, "protection"]) => call.protect(name),
        ("GET", ["branches" | "rules" | "contents", ..]) => call.branches(rest),
        (method, _) => call.checks(method, rest),
    }
}

/// The repository that a path is about, by name or by id, and the rest of the path.
fn locate<'a>(world: &World, path: &'a [&'a str]) -> Outcome<Option<(u64, &'a [&'a str])>> {
    Ok(match path {
        ["repos", owner, name, rest @ ..] => Some((world.find(owner, name)?, rest)),
        ["repositories", id, rest @ ..] => Some((number(id)?, rest)),
        _ => None,
    })
}

fn renamed(repo: &Repo, request: &Request, path: &[&str]) -> Option<Answer> {
    let ["repos", owner, name, ..] = path else { return None };
    let is_current = repo.name.eq_ignore_ascii_case(&format!("{owner}/{name}"));
    (!is_current).then(|| moved(request, &repo.id.to_string(), 3))
}

/// Redirects to `/repositories/{place}`, which takes the place of the first `replaced` segments.
fn moved(request: &Request, place: &str, replaced: usize) -> Answer {
    let rest: String =
        request.path.split('/').skip(1 + replaced).flat_map(|part| ["/", part]).collect();
    let separator = if request.query.is_empty() { "" } else { "?" };
    let target = format!("{}/repositories/{place}{rest}{separator}{}", request.api, request.query);
    Answer::redirect(if request.method == "GET" { 301 } else { 307 }, target)
}

/// An authenticated request about one repository.
struct Call<'a> {
    repo: &'a mut Repo,
    request: &'a Request,
    token: &'a Token,
    role: Role,
}

impl Call<'_> {
    fn view(&self) -> View<'_> {
        View::new(self.repo, self.request)
    }

    fn need(&self, rights: Rights) -> Outcome<()> {
        if self.role.rights() < rights {
            return Err(Refusal::new(403, "Resource not accessible by personal access token"));
        }
        Ok(())
    }

    /// People may change what they wrote themselves.
    fn need_unless_author(&self, rights: Rights, author: Option<&str>) -> Outcome<()> {
        if author == Some(&self.token.login) { Ok(()) } else { self.need(rights) }
    }
}

fn ok(body: Value) -> Outcome {
    Ok(Answer::json(200, &body))
}

fn number(segment: &str) -> Outcome<u64> {
    segment.parse().map_err(|_| Refusal::not_found())
}
