//! Waiting for things to happen, and reading what did.

use super::{Site, World};
use fullsend::domain::{Detail, ItemRef, Label, Number, Overview, Row};
use fullsend::protocol::{Call, Client, Reply};
use regex::Regex;
use std::time::{Duration, Instant};
use testkit::model::Job;

/// Only a failing test waits this long.
const PATIENCE: Duration = Duration::from_secs(90);

impl<S: Site> World<S> {
    pub fn call(&self, call: Call) -> Option<Reply> {
        self.runtime
            .block_on(async { Client::connect(&self.socket()).await.ok()?.call(call).await.ok() })
    }

    pub fn overview(&self) -> Option<Overview> {
        let Reply::Overview(overview) = self.call(Call::Overview)? else { return None };
        Some(overview)
    }

    pub fn row(&self, number: Number) -> Option<Row> {
        self.overview()?
            .items
            .into_iter()
            .find(|row| row.number == number && row.repo.as_str() == self.name())
    }

    pub fn detail(&self, number: Number) -> Detail {
        let item = ItemRef { repo: self.name().parse().ok(), number };
        match self.call(Call::Detail { item }) {
            Some(Reply::Detail(detail)) => *detail,
            other => panic!("no detail of #{number}: {other:?}"),
        }
    }

    #[track_caller]
    pub fn until(&self, what: &str, holds: impl Fn() -> bool) {
        let began = Instant::now();
        while !holds() {
            if began.elapsed() > PATIENCE {
                let rows = self.overview().map(|all| all.items).unwrap_or_default();
                let rows: Vec<_> = rows
                    .iter()
                    .map(|row| {
                        format!("#{} {}: {}", row.number, row.status.state, row.status.reason)
                    })
                    .collect();
                panic!("waited in vain for {what}\n{}\n{}", rows.join("\n"), self.log());
            }
            std::thread::sleep(self.pause());
        }
    }

    /// Waits for the state and, if it is a label's, for the forge to show it. Gives the reason.
    #[track_caller]
    pub fn reach(&self, number: Number, state: &str) -> String {
        let label = Label::ALL.into_iter().find(|label| label.default_name() == state);
        let is_shown = |row: &Row| {
            let places =
                [Some(number), row.pull.filter(|_| label.is_some_and(Label::goes_on_pull))];
            label.is_none()
                || places
                    .into_iter()
                    .flatten()
                    .all(|on| self.labels(on).iter().any(|name| name == state))
        };
        let reason = std::cell::RefCell::default();
        self.until(&format!("#{number} to be {state}"), || {
            let row =
                self.row(number).filter(|row| row.status.state.name() == state && is_shown(row));
            row.map(|row| reason.replace(row.status.reason)).is_some()
        });
        reason.into_inner()
    }

    #[track_caller]
    pub fn reason_has(&self, number: Number, words: &str) {
        self.until(words, || self.row(number).is_some_and(|row| row.status.reason.contains(words)));
    }

    /// Waits for fullsend's post that holds `words`, and gives it.
    #[track_caller]
    pub fn post_with(&self, number: Number, words: &str) -> String {
        let find = || self.posts(number).into_iter().find(|body| body.contains(words));
        self.until(&format!("a post on #{number} with {words:?}"), || find().is_some());
        find().unwrap()
    }

    pub fn posts(&self, number: Number) -> Vec<String> {
        let bodies = self.comment_bodies(number).into_iter();
        bodies.filter(|body| body.contains("Automated post by fullsend")).collect()
    }

    #[track_caller]
    pub fn audited(&self, number: Number, count: usize) {
        self.until("the audit log", || self.detail(number).audit.len() >= count);
    }

    /// The opening prompts of the runs of this job, in order.
    pub fn prompts(&self, job: Job) -> Vec<String> {
        let turns = self.model.requests().into_iter().map(|request| request.turn);
        turns
            .filter(|turn| turn.job == job && turn.step == 0 && !turn.is_follow_up)
            .map(|turn| turn.prompt)
            .collect()
    }

    #[track_caller]
    pub fn prompted(&self, job: Job, count: usize) -> String {
        self.until(&format!("{job:?} run {count}"), || self.prompts(job).len() >= count);
        self.prompts(job).swap_remove(count - 1)
    }

    /// The text without what differs from run to run.
    pub fn steady(&self, text: &str) -> String {
        let rules = [
            (r"http://127\.0\.0\.1:\d+", "GITHUB"),
            (r"\b[0-9a-f]{40}\b", "SHA"),
            (r"\b[0-9a-f]{12}\b", "ID"),
            (r"\b[0-9a-f]{7}\b", "sha"),
            (r"\d{4}-\d\d-\d\d \d\d:\d\d:\d\d", "TIME"),
            (r"(issuecomment-|event-|comment-|runs/|job/)\d+", "${1}N"),
        ];
        rules.iter().fold(text.into(), |text: String, (pattern, with)| {
            Regex::new(pattern).unwrap().replace_all(&text, *with).into()
        })
    }
}

impl World {
    /// Returns once the daemon has polled again and has asked nothing else for several polls.
    pub fn quiet(&self) {
        let from = self.github.counters().requests;
        self.until("the daemon to fall quiet", || {
            let requests = self.github.requests();
            let is_idle_poll = |request: &testkit::github::LoggedRequest| {
                request.status == 304 || request.path.ends_with("/issues")
            };
            self.github.counters().requests >= from + 8
                && requests.iter().rev().take(8).all(is_idle_poll)
                && requests
                    .iter()
                    .rev()
                    .take(30)
                    .filter(|request| request.path.ends_with("/issues"))
                    .count()
                    >= 5
        });
    }

    pub fn writes(&self) -> usize {
        self.github.requests().iter().filter(|request| request.is_write()).count()
    }
}
