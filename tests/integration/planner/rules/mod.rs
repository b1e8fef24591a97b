//! Rules of the workflow that are tables, or too fine for a scenario on the real binary.

mod as_merged;
mod code;
mod merge;
mod requests;
mod review;
mod testing;

use super::world::{Act, Item, WRITER, World, stage_name};
use fullsend::config::Policy;
use fullsend::domain::*;

/// The only item of these worlds.
const IT: usize = 0;

pub fn opened(author: &str, is_pull: bool, policy: Policy) -> World {
    let mut world = World::new(0, policy);
    world.open(author, is_pull, false);
    world
}

/// A writer's issue, in a repository with one check, as it reaches `stage`.
pub fn issue_at(stage: &str, policy: Policy) -> World {
    let mut world = opened(WRITER, false, policy);
    world.has_ci = true;
    world.run_until(IT, stage);
    world
}

fn approved_issue() -> World {
    let mut world = issue_at("approved", Policy::default());
    world.settle();
    world
}

pub fn check(name: &str, state: CheckState) -> Check {
    let source = CheckSource::Status;
    Check { name: name.into(), state, url: None, source, description: String::new() }
}

impl World {
    fn it(&self) -> &Item {
        &self.items[IT]
    }

    fn record(&self) -> &Record {
        &self.it().driver.record
    }

    fn state(&self) -> State {
        self.it().driver.status.state
    }

    /// Acts on the issue, and lets all come to rest.
    fn after(&mut self, login: &'static str, act: Act) -> &mut Self {
        self.act(IT, login, false, act);
        self.settle();
        self
    }
}
