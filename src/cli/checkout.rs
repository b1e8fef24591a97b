//! `fullsend checkout`

use super::context::{Context, unexpected};
use super::output;
use crate::domain::ItemRef;
use crate::protocol::{Call, Reply};
use anyhow::Result;

pub async fn run(context: &Context, item: ItemRef) -> Result<()> {
    let Reply::Location { repository, commit, branch } =
        context.call(Call::Locate { item }).await?
    else {
        return Err(unexpected());
    };
    crate::git::checkout_into(&std::env::current_dir()?, &repository, &commit, &branch)?;
    output::print(&format!("Switched to {branch}, at {}.", commit.short()))
}
