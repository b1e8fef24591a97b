//! The way to one repository's items. An item has a task only while it has something to do.

use crate::domain::{Action, Number};
use parking_lot::Mutex;
use std::collections::HashMap;
use tokio::sync::{mpsc, oneshot};

/// A sentence for the person who asked: what was done, or why not.
pub type Responder = oneshot::Sender<Result<String, String>>;
pub type Inbox = mpsc::UnboundedReceiver<Message>;
type NewInbox = (Number, Inbox);

pub enum Message {
    /// Something changed on the forge.
    Reread,
    /// Something changed here.
    Replan,
    RunEnded,
    /// Local trouble may be gone.
    Retry,
    Request(Action, Responder),
}

pub struct Mailboxes {
    open: Mutex<HashMap<Number, Mailbox>>,
    /// The inboxes that have no task yet.
    new: (mpsc::UnboundedSender<NewInbox>, tokio::sync::Mutex<mpsc::UnboundedReceiver<NewInbox>>),
}

struct Mailbox {
    sender: mpsc::UnboundedSender<Message>,
    /// Its item waits on others only.
    idle: bool,
    failure: Option<String>,
}

impl Mailbox {
    fn send(&mut self, message: Message) {
        self.idle = false;
        self.sender.send(message).ok();
    }
}

impl Mailboxes {
    pub fn new() -> Self {
        let (sender, receiver) = mpsc::unbounded_channel();
        Self { open: Mutex::default(), new: (sender, receiver.into()) }
    }

    pub fn send(&self, number: Number, message: Message) {
        let mut open = self.open.lock();
        if open.get(&number).is_some_and(|mailbox| mailbox.sender.is_closed()) {
            open.remove(&number);
        }
        let mailbox = open.entry(number).or_insert_with(|| {
            let (sender, inbox) = mpsc::unbounded_channel();
            self.new.0.send((number, inbox)).ok();
            Mailbox { sender, idle: false, failure: None }
        });
        mailbox.send(message);
    }

    /// To each item that has a task.
    pub fn broadcast(&self, message: impl Fn() -> Message) {
        self.open.lock().values_mut().for_each(|mailbox| mailbox.send(message()));
    }

    /// The next item that needs a task.
    pub async fn opened(&self) -> Option<(Number, Inbox)> {
        self.new.1.lock().await.recv().await
    }

    /// Refuses what waits for a task, and all that is sent from now on.
    pub async fn close(&self) {
        let mut new = self.new.1.lock().await;
        new.close();
        while new.try_recv().is_ok() {}
    }

    pub fn are_idle(&self) -> bool {
        self.open.lock().values().all(|mailbox| mailbox.idle || mailbox.sender.is_closed())
    }

    pub fn failure(&self) -> Option<String> {
        self.open.lock().values().find_map(|mailbox| mailbox.failure.clone())
    }

    pub fn set_idle(&self, number: Number, inbox: &Inbox, idle: bool, failure: Option<String>) {
        if let Some(mailbox) = self.open.lock().get_mut(&number) {
            (mailbox.idle, mailbox.failure) = (idle && inbox.is_empty(), failure);
        }
    }

    /// Fails if a message has come in meanwhile.
    pub fn retire(&self, number: Number, inbox: &Inbox) -> bool {
        let mut open = self.open.lock();
        inbox.is_empty() && open.remove(&number).is_some()
    }
}
