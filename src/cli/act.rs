//! The commands that ask the daemon to do one thing.

use super::context::{Context, unexpected};
use super::output;
use crate::protocol::{Call, Reply};
use anyhow::Result;

pub async fn run(context: &Context, call: Call) -> Result<()> {
    report(context.call(call).await?)
}

pub fn report(reply: Reply) -> Result<()> {
    let Reply::Done(sentence) = reply else { return Err(unexpected()) };
    output::print(&sentence)
}
