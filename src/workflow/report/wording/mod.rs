//! Everything that fullsend says on the forge. A post leads with the outcome and the next step.

pub mod code;
pub mod decision;
pub mod halt;
pub mod review;
pub mod tests;
pub mod trace;
pub mod triage;

use crate::domain::{CommandRun, Sha};
use crate::guard::{Markdown, Marker, md};
use crate::workflow::item::Item;

/// GitHub takes 65,536 characters. The rest is room for the signature.
pub const MAX_BODY: usize = 64_000;

/// Says visibly that a post is automated, and invisibly which write it is.
pub fn signed(item: &Item, key: &impl ToString, body: Markdown) -> Markdown {
    let marker =
        Marker { installation: item.observed.installation.id.clone(), key: key.to_string() };
    let trace = Markdown::code(&item.record.trace_id);
    md!(
        "{}\n\n<sub>Automated post by fullsend · trace {}</sub>\n\n{}",
        body,
        trace,
        Markdown::marker(&marker)
    )
}

/// A command as it has to be typed in this repository.
pub fn command(item: &Item, name: &'static str) -> Markdown {
    let prefix = if item.policy.bare_commands { "" } else { "fs-" };
    Markdown::code(&format!("/{prefix}{name}"))
}

/// Where bare commands are off they may be another bot's, so no sentence names them.
pub fn with_typed_commands(item: &Item, sentence: &str) -> String {
    let typed = |word: &str| {
        let names =
            matches!(word.trim_matches(['`', '.', ',']), "/triage" | "/code" | "/review" | "/stop");
        word.replacen('/', if names && !item.policy.bare_commands { "/fs-" } else { "/" }, 1)
    };
    sentence.split(' ').map(typed).collect::<Vec<_>>().join(" ")
}

pub fn commit_link(item: &Item, commit: &Sha) -> Markdown {
    Markdown::link(
        Markdown::code(commit.short()),
        &format!("{}/commit/{commit}", item.observed.repo.url),
    )
}

pub fn paragraphs(parts: impl IntoIterator<Item = Markdown>) -> Markdown {
    Markdown::join(parts.into_iter().filter(|part| !part.is_empty()), "\n\n")
}

pub fn bullets(items: impl IntoIterator<Item = Markdown>) -> Markdown {
    Markdown::join(items.into_iter().map(|item| md!("- {}", item)), "\n")
}

/// The first of `parts` that fit in `room` with a blank line between them.
pub fn those_that_fit(parts: impl IntoIterator<Item = Markdown>, mut room: usize) -> Vec<Markdown> {
    let fits = |part: Markdown| {
        room = room.checked_sub(part.len() + 2)?;
        Some(part)
    };
    parts.into_iter().map_while(fits).collect()
}

pub fn exit_words(run: &CommandRun) -> Markdown {
    Markdown::fixed(match run.exit {
        Some(0) => "passes",
        Some(_) => "fails",
        None => "runs out of time",
    })
}

pub fn console(run: &CommandRun, max_chars: usize) -> Markdown {
    Markdown::block("console", &format!("$ {}\n{}", run.command, run.output.trim_end()), max_chars)
}

/// The first few of a list that may be long.
pub fn some_of(names: &[String]) -> String {
    match names.split_at_checked(5) {
        Some((first, rest)) if !rest.is_empty() => {
            format!("{} and {} more", first.join(", "), rest.len())
        }
        _ => names.join(", "),
    }
}
