//! `fullsend hosts`

use super::context::{Context, unexpected};
use super::output::{self, table};
use crate::domain::RepoStatus;
use crate::protocol::{Call, Reply};
use anyhow::Result;

pub async fn list(context: &Context) -> Result<()> {
    let Reply::Overview(overview) = context.call(Call::Overview).await? else {
        return Err(unexpected());
    };
    let text = match &*grants(&overview.repos) {
        "" => "You have allowed no host, beyond any `allow_hosts` in the configuration.".into(),
        grants => format!("{grants}\n`fullsend hosts --withdraw HOST` takes one back."),
    };
    output::print(&text)
}

pub fn grants(repos: &[RepoStatus]) -> String {
    table(repos.iter().flat_map(|repo| {
        repo.allowed_hosts.iter().map(|host| [repo.name.to_string(), host.clone()])
    }))
}
