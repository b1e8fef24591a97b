//! What follows the opening prompt. It only ever grows at its end, which keeps it cached.

use crate::agent::render::fence;
use crate::agent::text::head_and_tail;
use crate::model::{Counted, Message};
use serde::{Deserialize, Serialize};

const REMEMBERED_ACTIONS: usize = 15;

#[derive(Debug, Default, Serialize, Deserialize)]
pub struct Conversation {
    pub messages: Vec<Message>,
    /// The model's replies since the last compaction.
    pub replies: usize,
    pub without_images: bool,
    /// Without it, a resumed run would have to reserve for all of its text as if it were new.
    pub counted: Counted,
    notes: String,
    latest_actions: Vec<String>,
}

impl Conversation {
    pub fn tell(&mut self, text: &str) {
        self.messages.push(Message::user(text));
    }

    pub fn remember(&mut self, action: &str) {
        self.latest_actions.push(head_and_tail(action, 160).into_owned());
        if self.latest_actions.len() > REMEMBERED_ACTIONS {
            self.latest_actions.remove(0);
        }
    }

    /// Replaces everything with the model's notes, or with its older ones if it could write none.
    pub fn compact(&mut self, notes: Option<String>) {
        if let Some(notes) = notes {
            self.notes = notes;
        }
        let text = format!(
            "Your steps so far were dropped to make room. The checkout is as you left it. Go on \
             from there.\nYour notes:\n{}\nYour latest calls:\n{}",
            fence("notes", &self.notes),
            fence("calls", &self.latest_actions.join("\n")),
        );
        (self.messages, self.replies) = (vec![Message::user(text)], 0);
    }
}
