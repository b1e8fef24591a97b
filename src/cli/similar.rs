//! `fullsend similar`

use super::context::{Context, unexpected};
use super::output;
use crate::domain::{Candidate, ItemRef};
use crate::protocol::{Call, Reply};
use anyhow::Result;
use serde_json::json;

pub async fn run(context: &Context, item: ItemRef, limit: usize, json: bool) -> Result<()> {
    let Reply::Similar(found) = context.call(Call::Similar { item, limit }).await? else {
        return Err(unexpected());
    };
    if json {
        let entry = |Candidate { number, title, score, open, .. }| json!({ "number": number, "title": title, "score": score, "open": open });
        return output::json(&found.into_iter().map(entry).collect::<Vec<_>>());
    }
    if found.is_empty() {
        return output::print("No older issue is like it.");
    }
    output::print(&output::table(found.into_iter().map(|issue| {
        let state = if issue.open { "open" } else { "closed" };
        [format!("#{}", issue.number), format!("{:.2}", issue.score), state.into(), issue.title]
    })))
}
