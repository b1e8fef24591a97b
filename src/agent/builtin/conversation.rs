//! What follows the opening prompt. It only ever grows at its end, which keeps it cached.

use super::account;
use crate::agent::render::fence;
use crate::agent::text::head_and_tail;
use crate::model::{Counted, Message};
use serde::{Deserialize, Serialize};

const REMEMBERED_ACTIONS: usize = 15;

#[derive(Debug, Default, Serialize, Deserialize)]
pub struct Conversation {
    #[serde(default)]
    pub turns: Vec<Message>,
    /// As version 0.1.0 saved them. See [`upgrade`](Self::upgrade).
    #[serde(default, skip_serializing)]
    messages: Vec<serde_json::Value>,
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
        self.turns.push(Message::user(text));
    }

    /// Turns what version 0.1.0 saved into an account of it, with nothing left out but reasoning.
    pub fn upgrade(&mut self) {
        let messages = std::mem::take(&mut self.messages);
        if !messages.is_empty() {
            self.turns = vec![retold(&account::of_first_format(&messages))];
        }
    }

    /// Replaces the turns with an account of them in about `bytes`, and returns them.
    pub fn retell(&mut self, bytes: usize) -> Vec<Message> {
        let account = retold(&head_and_tail(&account::of(&self.turns), bytes));
        std::mem::replace(&mut self.turns, vec![account])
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
        (self.turns, self.replies) = (vec![Message::user(text)], 0);
    }
}

fn retold(account: &str) -> Message {
    Message::user(format!(
        "You have begun this task already, and these notes are a record of your steps. Do not \
         repeat them: go on from where they end.\n{}",
        fence("steps", account)
    ))
}
