//! A dry run's writes, which are printed and then laid over every observation.

use crate::domain::Comment;
use crate::forge::{Applied, Write};
use crate::guard;
use crate::workflow::Observed;
use std::io::Write as _;

#[derive(Default)]
pub struct DryRun(Vec<(Write, Applied)>);

impl DryRun {
    pub fn has_writes(&self) -> bool {
        !self.0.is_empty()
    }

    pub fn lay_over(&self, observed: &mut Observed) {
        for (write, applied) in &self.0 {
            observed.absorb(write, applied);
        }
    }

    pub fn pretend(&mut self, item: &str, account: &str, write: &Write) -> Applied {
        let body =
            write.body().map(|it| format!("\n\n    {}\n", it.as_str().replace('\n', "\n    ")));
        let line = format!("{item}: would {write}{}", body.unwrap_or_default());
        writeln!(std::io::stdout(), "{}", guard::terminal_text(&line)).ok();
        let applied = match write {
            Write::Push { .. } | Write::OpenPull { .. } | Write::Merge { .. } => {
                return Applied::Refused("a dry run ends here".into());
            }
            Write::Comment { on, body } => Applied::Comment(Comment {
                id: u64::MAX - self.0.len() as u64,
                on: *on,
                author: Some(account.into()),
                body: body.to_string(),
                ..Comment::default()
            }),
            _ => Applied::Done,
        };
        self.0.push((write.clone(), applied.clone()));
        applied
    }
}
