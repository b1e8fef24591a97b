//! The drivers of one repository. An item has one only while it has something to do.

use super::{Driver, Poke};
use crate::daemon::repo::Repo;
use crate::daemon::{Daemon, lock};
use crate::domain::Number;
use crate::store::ItemId;
use std::collections::HashMap;
use std::sync::{Arc, Mutex};
use tokio::sync::mpsc;

#[derive(Default)]
pub struct Drivers(Mutex<HashMap<Number, Handle>>);

struct Handle {
    inbox: mpsc::UnboundedSender<Poke>,
    /// It waits on others only.
    idle: bool,
    failure: Option<String>,
}

impl Repo {
    pub fn poke(self: &Arc<Self>, daemon: &Arc<Daemon>, number: Number, poke: Poke) {
        let mut drivers = lock(&self.drivers.0);
        if drivers.get(&number).is_none_or(|handle| handle.inbox.is_closed()) {
            let (sender, inbox) = mpsc::unbounded_channel();
            drivers.insert(number, Handle { inbox: sender, idle: false, failure: None });
            let id = ItemId { repo: self.id, number };
            daemon.spawn(&self.stop, Driver::drive(daemon.clone(), self.clone(), id, inbox));
        }
        if let Some(handle) = drivers.get_mut(&number) {
            handle.send(poke);
        }
    }
}

impl Handle {
    fn send(&mut self, poke: Poke) {
        self.idle = false;
        self.inbox.send(poke).ok();
    }
}

impl Drivers {
    pub fn poke_all(&self, poke: impl Fn() -> Poke) {
        lock(&self.0).values_mut().for_each(|handle| handle.send(poke()));
    }

    pub fn are_idle(&self) -> bool {
        lock(&self.0).values().all(|handle| handle.idle || handle.inbox.is_closed())
    }

    pub fn failure(&self) -> Option<String> {
        lock(&self.0).values().find_map(|handle| handle.failure.clone())
    }
}

impl Driver {
    pub(super) fn set_idle(&self, idle: bool, failure: Option<String>) {
        if let Some(handle) = lock(&self.repo.drivers.0).get_mut(&self.id.number) {
            (handle.idle, handle.failure) = (idle && self.inbox.is_empty(), failure);
        }
    }

    /// Fails if a poke has come in meanwhile.
    pub(super) fn retire(&self) -> bool {
        let mut drivers = lock(&self.repo.drivers.0);
        self.inbox.is_empty() && drivers.remove(&self.id.number).is_some()
    }
}
