//! Who owns the paths that a pull request changes.

use super::repo::Repo;
use crate::domain::{Pull, Sha};
use crate::driver::Result;
use crate::guard::CodeOwners;
use crate::workflow::Ownership;
use std::collections::BTreeMap;

/// CODEOWNERS is the base branch's, so that a pull request cannot name its own owners.
pub async fn read_ownership(
    repo: &Repo,
    pull: &Pull,
    base: &Sha,
    people: &[String],
) -> Result<Vec<Ownership>> {
    let mirror = repo.mirror().await?;
    repo.fetch_missing(base, &pull.base_branch, &pull.head, pull.number).await?;
    let mut file = None;
    for location in CodeOwners::locations(repo.facts().forge) {
        if file.is_none() {
            file = mirror.read_file(base, location).await?;
        }
    }
    let Some(file) = file else { return Ok(Vec::new()) };
    let rules = CodeOwners::parse(repo.facts().forge, &String::from_utf8_lossy(&file));
    let fork_point = mirror
        .merge_base(base, &pull.head)
        .await?
        .ok_or("the head shares no history with its base")?;
    let mut members: BTreeMap<&str, Vec<String>> = BTreeMap::new();
    let mut ownership = Vec::new();
    for path in mirror.changed_paths(&fork_point, &pull.head).await? {
        let named = rules.owners(&path);
        for owner in named.iter().copied() {
            if !members.contains_key(owner) {
                members.insert(owner, who_is(repo, owner, people).await?);
            }
        }
        if !named.is_empty() {
            let owners = named.iter().flat_map(|owner| members[owner].clone()).collect();
            ownership.push(Ownership { path, owners });
        }
    }
    Ok(ownership)
}

/// Those of `people` whom `@login` or `@org/team` stands for.
async fn who_is(repo: &Repo, owner: &str, people: &[String]) -> Result<Vec<String>> {
    let Some(name) = owner.strip_prefix('@') else { return Ok(Vec::new()) };
    let mut found = Vec::new();
    for login in people {
        let is_meant = match name.contains('/') {
            true => repo.forge().is_team_member(&repo.name, name, login).await?,
            false => name.eq_ignore_ascii_case(login),
        };
        found.extend(is_meant.then(|| login.clone()));
    }
    Ok(found)
}
