//! What a script holds. People act here without regard to their role, so that a script can set
//! up anything, such as a label that an issue template applied in an outsider's name.

mod code;
mod issues;
mod pulls;
mod settings;
mod site;

pub use code::Push;
pub use site::PracticeGitHub;

use super::message::Outcome;
use super::server::lock;
use super::state::{Repo, World};

/// One repository of a [`PracticeGitHub`]. An item's `by` may be `ghost`, a deleted account.
#[derive(Clone)]
pub struct PracticeRepo {
    github: PracticeGitHub,
    id: u64,
}

impl PracticeGitHub {
    #[track_caller]
    fn look<T>(&self, read: impl FnOnce(&mut World) -> Outcome<T>) -> T {
        let outcome = read(&mut lock(&self.0.world));
        match outcome {
            Ok(value) => value,
            Err(refusal) => {
                panic!("the practice GitHub refused: {} ({})", refusal.message, refusal.status)
            }
        }
    }

    #[track_caller]
    fn act<T>(&self, change: impl FnOnce(&mut World) -> Outcome<T>) -> T {
        let value = self.look(change);
        self.0.settle();
        value
    }
}

impl PracticeRepo {
    #[track_caller]
    fn look<T>(&self, read: impl FnOnce(&mut Repo) -> Outcome<T>) -> T {
        self.github.look(|world| read(world.repo(self.id)?))
    }

    #[track_caller]
    fn act<T>(&self, change: impl FnOnce(&mut Repo) -> Outcome<T>) -> T {
        self.github.act(|world| change(world.repo(self.id)?))
    }

    #[track_caller]
    fn set(&self, change: impl FnOnce(&mut Repo)) {
        self.act(|repo| {
            change(repo);
            Ok(())
        });
    }
}
