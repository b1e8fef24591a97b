//! Logs and uploads. Their storage knows no tokens, and refuses a request that has one.

use super::number;
use crate::github::message::{Answer, Outcome, Refusal, Request};
use crate::github::state::World;

pub fn serve(world: &mut World, request: &Request, path: &[&str]) -> Outcome {
    if request.header("authorization").is_some() {
        return Err(Refusal::new(400, "Only one way to authenticate is allowed"));
    }
    if let ["signed", "logs", repo, id] = path {
        let expires = request.param("expires").and_then(|second| second.parse().ok());
        if expires < Some(world.site.now().as_second()) {
            return Err(Refusal::new(403, "The signature has expired"));
        }
        let run = world.repo(number(repo)?)?.run(number(id)?)?;
        let stamp = run.at.strftime("%Y-%m-%dT%H:%M:%S.0000000Z ").to_string();
        let log: String = run.report.log.lines().flat_map(|line| [&stamp, line, "\n"]).collect();
        return Ok(Answer::bytes("text/plain", log));
    }
    let asked = format!("{}?{}", request.path, request.query);
    for repo in world.repos.values() {
        for upload in &repo.uploads {
            if upload.signed == asked {
                return Ok(Answer::bytes(&upload.media_type, upload.bytes.clone()));
            }
            if upload.path == request.path && !repo.private {
                return Ok(Answer::redirect(302, format!("{}{}", request.web, upload.signed)));
            }
        }
    }
    Err(Refusal::not_found())
}
