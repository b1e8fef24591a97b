//! How a conversation began. A provider binds the model's reasoning to these very bytes, so a
//! resumed run takes them from here, whatever its task would be rendered as by then.

use super::tools;
use crate::agent::checkpoint::{SavedFile, write_whole};
use crate::agent::outcome::{self, Outcome};
use crate::agent::render::SYSTEM;
use crate::agent::work::Work;
use crate::domain::{FileChange, FileContent, Trouble};
use crate::model::{Message, Request, Tool};
use crate::sandbox::Sandbox;
use serde::{Deserialize, Serialize};

#[derive(Default, Serialize, Deserialize)]
pub struct Opening {
    /// That of its checkpoint.
    id: String,
    system: String,
    tools: Vec<Tool>,
    messages: Vec<Message>,
    /// Those that the messages point to. They are held only until they are saved or laid out.
    files: Vec<SavedFile>,
}

impl Opening {
    /// The saved one for a conversation that has begun, and otherwise a new one, which it saves.
    /// It has a file of its own, being large and never changed.
    pub async fn of<R: Outcome>(work: &Work, sandbox: &mut Sandbox) -> Result<Self, Trouble> {
        let path = work.opening_file();
        let saved = || serde_json::from_slice::<Self>(&std::fs::read(&path).ok()?).ok();
        let has_begun = !work.progress.conversation.turns.is_empty();
        let saved = has_begun.then(saved).flatten().filter(|it| it.id == work.progress.id);
        let mut opening = match saved {
            Some(saved) => {
                for FileChange { path, content } in saved.files.iter().filter_map(SavedFile::change)
                {
                    if let FileContent::File { bytes, .. } = content {
                        sandbox.write_file(&String::from_utf8_lossy(&path), &bytes).await?;
                    }
                }
                saved
            }
            None => {
                let new = Self::new::<R>(work);
                if let Err(error) = write_whole(&path, &new) {
                    tracing::warn!(%error, "a run's opening could not be saved");
                }
                new
            }
        };
        opening.files = Vec::new();
        if work.progress.conversation.without_images {
            opening.drop_images();
        }
        Ok(opening)
    }

    fn new<R: Outcome>(work: &Work) -> Self {
        let mut messages = vec![Message::with_images(&work.opening.shared, &work.prompt.images())];
        messages.extend((!work.opening.own.is_empty()).then(|| Message::user(&work.opening.own)));
        Self {
            id: work.progress.id.clone(),
            system: SYSTEM.into(),
            tools: tools::offered(outcome::without_nulls(outcome::schema::<R>())),
            messages,
            files: work.files().map(|(path, bytes)| SavedFile::plain(path, bytes)).collect(),
        }
    }

    /// Returns whether it had any.
    pub fn drop_images(&mut self) -> bool {
        self.messages.first_mut().is_some_and(Message::drop_images)
    }

    pub fn request<'a>(&'a self, turns: &'a [Message]) -> Request<'a> {
        let messages = self.messages.iter().chain(turns).collect();
        Request { system: &self.system, tools: &self.tools, messages }
    }
}
