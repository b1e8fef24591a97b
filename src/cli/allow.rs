//! `fullsend allow`

use super::context::{Context, detail, unexpected};
use super::{act, output};
use crate::domain::{Action, Ask, ItemRef, Subject};
use crate::protocol::{Call, Client, Reply};
use anyhow::Result;

/// Prints what the go-ahead releases, and gives it for exactly that.
pub async fn run(context: &Context, item: ItemRef) -> Result<()> {
    let mut client = context.connect().await?;
    let detail = detail(&mut client, item).await?;
    let item = detail.row.item();
    if let Some(ask) = &detail.ask {
        output::print_if_read(&question(&mut client, &item, ask).await?)?;
    }
    let action = Action::Allow { pin: detail.ask.map(|ask| ask.pin) };
    act::report(client.call(Call::Act { item, action }).await?)
}

/// The question, with the whole text or change that it is about.
pub async fn question(client: &mut Client, item: &ItemRef, ask: &Ask) -> Result<String> {
    let subject = match &ask.subject {
        Subject::Text(text) => text.clone(),
        Subject::Diff { text, head } => {
            let call = Call::Diff { item: item.clone(), head: head.clone(), since: None };
            let Reply::Diff(patch) = client.call(call).await? else { return Err(unexpected()) };
            format!("{text}\n\n{}", patch.text)
        }
    };
    Ok(format!("{}\n{}", ask.question, output::prefixed("  | ", subject.trim_start())))
}
