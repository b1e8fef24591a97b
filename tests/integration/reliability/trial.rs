//! A flow in which each write meets a fault once, and a daemon that is left hanging is killed.

use crate::contract::{Hosted, Interruption};
use crate::scenarios::world::{Site, World};
use fullsend::domain::{Number, REVIEW_STATUS, RunState, State};
use rustix::process::Signal;
use std::collections::{BTreeMap, HashSet};
use std::process::Stdio;
use std::sync::Arc;
use std::sync::atomic::{AtomicUsize, Ordering};
use std::time::Duration;
use testkit::model::Job;

pub struct Trial {
    pub world: World<Hosted>,
    fault: Option<Interruption>,
    /// Writes that were chosen for the fault, including one that the forge is still doing.
    chosen: Arc<AtomicUsize>,
    kills: usize,
    /// What each run had cost when it was first seen finished.
    paid: BTreeMap<String, f64>,
    pub issue: Number,
}

pub struct End {
    pub state: String,
    pub writes: usize,
}

impl Trial {
    pub fn new(forge: Hosted, fault: Option<Interruption>) -> Self {
        let mut world = World::on(forge, "");
        let tmp = world.scratch().join("tmp");
        std::fs::create_dir(&tmp).unwrap();
        world.set_env("TMPDIR", tmp.to_str().unwrap());
        // The same label goes on again after each attempt, and a push has no body to know it by.
        let attempts = Arc::new(AtomicUsize::new(0));
        let counting = attempts.clone();
        world.cast.on(Job::Code, move |turn| {
            counting.fetch_add(usize::from(turn.step == 0), Ordering::Relaxed);
            None
        });
        let (mut struck, chosen) = (HashSet::new(), Arc::new(AtomicUsize::new(0)));
        let choosing = chosen.clone();
        world.proxy().interrupt(move |request| {
            let attempt = attempts.load(Ordering::Relaxed);
            let write = format!("{attempt} {} {} {}", request.method, request.path, request.body);
            let fault = fault.filter(|_| request.is_write() && struck.insert(write));
            fault.inspect(|_| _ = choosing.fetch_add(1, Ordering::SeqCst))
        });
        Self { world, fault, chosen, kills: 0, paid: BTreeMap::new(), issue: 0 }
    }

    fn is_hanging(&self) -> bool {
        self.fault != Some(Interruption::LoseAnswer)
            && self.world.proxy().interruptions() > self.kills
    }

    pub fn until(&mut self, what: &str, holds: impl Fn(&World<Hosted>) -> bool) {
        loop {
            // Each fault begins a new wait. What a write did can show before its fault does.
            let met = || self.world.proxy().interruptions();
            let before = met();
            let is_done = || holds(&self.world) && self.chosen.load(Ordering::SeqCst) == before;
            self.world.until(what, || self.is_hanging() || met() > before || is_done());
            match (self.is_hanging(), met() > before) {
                (false, false) => return,
                (false, true) => continue,
                (true, _) => {}
            }
            self.check_nothing_is_paid_again();
            self.kills += 1;
            self.world.signal(Signal::KILL);
            // Spares the wait for a post that might still land.
            self.world.repo.skip(Duration::from_secs(25));
            self.world.start();
        }
    }

    pub fn until_label(&mut self, on: Number, label: &str) {
        self.until(label, |world| {
            world.repo.pulls().iter().any(|(pull, _)| *pull == on)
                && world.repo.labels(on) == [label]
        });
    }

    /// The daemon may be killed before it answers, so only the effect is waited for.
    pub fn ask(&mut self, line: &str, holds: impl Fn(&World<Hosted>) -> bool) {
        let mut command = self.world.command(&line.split(' ').collect::<Vec<_>>());
        let mut client = command.stdout(Stdio::null()).stderr(Stdio::null()).spawn().unwrap();
        self.until(line, holds);
        client.kill().unwrap();
        client.wait().unwrap();
    }

    pub fn check_nothing_is_paid_again(&mut self) {
        for run in self.world.detail(self.issue).runs {
            if run.state == RunState::Succeeded {
                self.paid.entry(run.key.clone()).or_insert(run.cost_usd);
            }
            assert_eq!(*self.paid.get(&run.key).unwrap_or(&run.cost_usd), run.cost_usd, "{run:?}");
        }
    }

    fn state(&self) -> String {
        let (world, repo) = (&self.world, &self.world.repo);
        let mut lines = Vec::new();
        for number in [self.issue].into_iter().chain(repo.pulls().iter().map(|(pull, _)| *pull)) {
            let (open, body) = (repo.is_open(number), repo.body(number));
            let history = repo.label_history(number);
            lines.push(format!("#{number} open: {open} {history:?}\n{body}"));
            for comment in repo.comments(number) {
                lines.push(format!("{} {:?}", comment.body, repo.reactions(comment.id)));
            }
        }
        for (_, head) in repo.pulls() {
            let status = repo.status(&head, REVIEW_STATUS);
            lines.push(format!("{status:?} {:?}", repo.file_at(&head.0, "greet.sh")));
        }
        lines.push(format!("main has {:?}", repo.file_at("main", "greet.sh")));
        let detail = world.detail(self.issue);
        let mut runs: Vec<_> =
            detail.runs.iter().map(|run| format!("{} {:?}", run.key, run.state)).collect();
        runs.sort();
        lines.push(format!(
            "{} {runs:?}, {} requests",
            detail.row.status.state,
            detail.audit.len()
        ));
        world.steady(&lines.join("\n").replace(world.name(), "REPO"))
    }

    pub fn end(mut self) -> End {
        // Several lost answers in a row show as blocked until the next try.
        let state = || self.world.detail(self.issue).row.status.state;
        self.world.until("the pause after a fault to end", || state() != State::Blocked);
        self.world.quiet();
        assert!(!self.is_hanging(), "a write came after the flow's last");
        self.check_nothing_is_paid_again();
        let workspaces = self.world.home().join(".cache/fullsend/runs");
        self.world.until("the workspaces to go", || workspaces.read_dir().unwrap().count() == 0);
        let tmp = self.world.scratch().join("tmp");
        self.world.until("the temporary folders to go", || tmp.read_dir().unwrap().count() == 0);
        let home = self.world.home().join(".cache").display().to_string();
        for process in std::fs::read_dir("/proc").unwrap().flatten() {
            let words = std::fs::read(process.path().join("cmdline")).unwrap_or_default();
            assert!(!String::from_utf8_lossy(&words).contains(&home), "a sandbox is left");
        }
        let mut writes = self.world.proxy().requests();
        writes.retain(|request| match self.fault {
            Some(_) => request.interruption.is_some(),
            None => request.is_write() && request.status < Some(300),
        });
        End { state: self.state(), writes: writes.len() }
    }
}
