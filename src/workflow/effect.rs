//! Writes to GitHub, and what each does to an observation.

use super::Observed;
use crate::domain::Number;
use crate::forge::{Applied, Write};

#[derive(Debug, Clone, PartialEq)]
pub struct Effect {
    /// The same in every plan that wants this write, and unique within the item.
    pub key: String,
    pub write: Write,
}

impl Observed {
    /// Takes in what a write changed, which saves reading it back. Returns false for a write whose
    /// result only a new observation can show.
    pub fn absorb(&mut self, write: &Write, applied: &Applied) -> bool {
        match (write, applied) {
            (Write::Push { .. } | Write::Merge { .. }, _) | (_, Applied::Refused(_)) => {
                return false;
            }
            (_, Applied::Comment(comment)) => {
                match self.comments.iter_mut().find(|known| known.id == comment.id) {
                    Some(known) => known.body.clone_from(&comment.body),
                    None => self.comments.push(comment.clone()),
                }
            }
            (_, Applied::Pull(pull)) => {
                self.pull = Some((**pull).clone());
                self.reviews.clear();
                self.inline_comments.clear();
                (self.checks, self.base) = (None, None);
            }
            (Write::AddLabel { on, name, .. }, _) => self.edit_labels(*on, |labels| {
                if !labels.contains(name) {
                    labels.push(name.clone());
                }
            }),
            (Write::RemoveLabel { on, name }, _) => {
                self.edit_labels(*on, |labels| labels.retain(|label| label != name));
            }
            (Write::CloseDuplicate { number, .. } | Write::ClosePull { number }, _) => {
                self.set_open(*number, false);
            }
            (Write::Reopen { number }, _) => self.set_open(*number, true),
            _ => {}
        }
        true
    }

    fn edit_labels(&mut self, number: Number, edit: impl Fn(&mut Vec<String>)) {
        if self.issue.number == number {
            edit(&mut self.issue.labels);
        }
        if let Some(pull) = self.pull.as_mut().filter(|pull| pull.number == number) {
            edit(&mut pull.labels);
        }
    }

    fn set_open(&mut self, number: Number, open: bool) {
        if self.issue.number == number {
            self.issue.open = open;
        }
        if let Some(pull) = self.pull.as_mut().filter(|pull| pull.number == number) {
            pull.open = open;
        }
    }
}
