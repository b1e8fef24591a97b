//! Slash commands in comments.

use super::characters::unix_line_ends;
use super::regions::Regions;
use super::visible_text;
use crate::domain::Action;
use std::cell::LazyCell;

/// The commands of a comment, in order. Without `bare`, only the `/fs-` forms count.
pub fn commands(body: &str, bare: bool) -> Vec<Action> {
    if !body.contains('/') {
        return Vec::new();
    }
    let body = unix_line_ends(body.trim_start_matches('\u{feff}'));
    let regions = LazyCell::new(|| Regions::of(&body));
    let mut found = Vec::new();
    let mut line_end = 0;
    for line in body.split_inclusive('\n') {
        line_end += line.len();
        let text = line.trim_start_matches([' ', '\t']);
        let at = line_end - text.len();
        if let Some((action, rest)) = command(text, bare)
            && !regions.is_code_or_hidden(at)
            && !regions.is_quoted(at)
        {
            found.push((action, at, line_end - rest.len()));
        }
    }
    let ends: Vec<_> = found.iter().skip(1).map(|(_, at, _)| *at).chain([body.len()]).collect();
    let with_guidance = |((action, _, start), end): ((Action, _, usize), usize)| match action {
        Action::Code { .. } => {
            let guidance = visible_text(body[start..end].trim()).trim().to_owned();
            Action::Code { guidance: (!guidance.is_empty()).then_some(guidance) }
        }
        action => action,
    };
    found.into_iter().zip(ends).map(with_guidance).collect()
}

/// The command that starts `line`, and the rest of the line.
fn command(line: &str, bare: bool) -> Option<(Action, &str)> {
    let line = line.strip_prefix('/')?;
    let (word, rest) = line.split_at(line.find(char::is_whitespace).unwrap_or(line.len()));
    let word = word.trim_end_matches(['.', ',', ':', '!']).to_ascii_lowercase();
    let action = match word.strip_prefix("fs-").or(bare.then_some(&word))? {
        "triage" | "reset-triage" => Action::Triage,
        "code" | "implement" => Action::Code { guidance: None },
        "review" => Action::Review,
        "flow-trace" => Action::Trace,
        "stop" => Action::Stop,
        _ => return None,
    };
    Some((action, rest))
}
