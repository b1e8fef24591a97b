//! How hard a model is asked to think, in the terms that it takes, and how long it may reply.

use super::{Api, Profile, Reasoning};
use crate::config::Effort;

/// Anthropic advises this much room for a reply at high effort.
const ROOMY_REPLY: u64 = 64_000;
/// Reserved for a reply beyond `ROOMY_REPLY`. More would make a panel's seats wait for each other.
const MOST_REPLY_USD: f64 = 1.6;

#[derive(Debug, Clone, Copy, PartialEq)]
pub enum Thinking<'a> {
    Level(&'a str),
    /// In tokens.
    Budget(u64),
    /// Left to the model.
    Unsaid,
    /// The model cannot reason.
    Never,
}

/// The effort for a job.
#[derive(Debug, Clone, Copy)]
pub enum Wish {
    /// The user's, who may know more of an unlisted model than we do.
    Configured(Effort),
    Usual(Effort),
}

impl Wish {
    fn effort(self) -> Effort {
        let (Self::Configured(effort) | Self::Usual(effort)) = self;
        effort
    }

    pub fn thinking(self, profile: &Profile, api: Api) -> Thinking<'static> {
        match (profile.reasoning, self) {
            (Reasoning::None, _) => Thinking::Never,
            (Reasoning::Unknown, Self::Usual(_)) => Thinking::Unsaid,
            (Reasoning::Unknown, Self::Configured(effort)) => Thinking::Level(effort.name()),
            (Reasoning::Budget, _) if api == Api::Messages => {
                Thinking::Budget(2000 << self.effort() as u32)
            }
            (Reasoning::Budget, _) => Thinking::Level(self.effort().min(Effort::High).name()),
            // Adaptive thinking is Claude's alone, also where a server offers Claude's API.
            (Reasoning::Effort, _) if api == Api::Messages => Thinking::Unsaid,
            (Reasoning::Adaptive | Reasoning::Effort, _) => {
                self.nearest(profile, api).map_or(Thinking::Unsaid, |it| Thinking::Level(it.name()))
            }
        }
    }

    /// The highest level that the model takes up to this one, or else its lowest.
    fn nearest(self, profile: &Profile, api: Api) -> Option<Effort> {
        let is_taken = |level: &Effort| {
            // A model that takes `max` elsewhere may refuse it in a chat completion.
            profile.efforts.iter().any(|it| it == level.name())
                && (api, *level) != (Api::ChatCompletions, Effort::Max)
        };
        let mut taken = Effort::ALL.into_iter().filter(is_taken);
        taken.clone().rfind(|level| *level <= self.effort()).or(taken.next())
    }

    /// The model's own limit, unless that would tie up much of a budget for nothing.
    pub fn reply_tokens(self, profile: &Profile) -> u64 {
        let affordable = (MOST_REPLY_USD * 1e6 / profile.rates.output) as u64;
        match self.effort() {
            Effort::Xhigh | Effort::Max => profile.output_tokens(),
            _ => profile.output_tokens().min(affordable.max(ROOMY_REPLY)),
        }
    }
}
