//! The invariants, held against what people and agents really did and what GitHub really shows.
//!
//! Words are tokens: `text-N` is a reporter's or an outsider's, and `secret-N` a security detail.

use super::driver::Driver;
use super::rights_of;
use super::site::{Site, Stamp};
use fullsend::config::{MergeMode, Outsiders, Policy};
use fullsend::domain::*;
use fullsend::forge::Write;
use std::collections::{BTreeMap, BTreeSet};

const CATCH_UPS: u32 = 3;

/// A request that a person made on GitHub.
#[derive(Clone)]
struct Made {
    rights: Rights,
    head: Option<Sha>,
    /// Where a command is, until a stop excuses it from being answered.
    owed_on: Option<Number>,
    taken: bool,
}

#[derive(Clone, Default)]
pub struct Truth {
    by_writer: bool,
    /// Something happened since the watch began that may start work.
    is_live: bool,
    /// What the daemon last saw, and so what the dashboard shows.
    shown_body: String,
    shown_change: Option<(Sha, String)>,
    requests: BTreeMap<u64, Made>,

    /// Tokens and commits that a person with the right had before them when they asked.
    cleared: BTreeSet<String>,
    withheld: BTreeSet<String>,
    held_commits: BTreeSet<Sha>,
    writer_asked: bool,
    coder_runs: u32,
    started: BTreeSet<RunKey>,

    clean_approvals: BTreeMap<String, usize>,
    approved: Option<(Sha, String)>,
    pub merge_ordered: bool,
    /// The labels that a comment has explained since the last run began.
    explained: BTreeSet<Label>,
    markers: BTreeSet<String>,
    own_labels: BTreeSet<u64>,
}

pub fn tokens<'a>(text: &'a str, kind: &'a str) -> impl Iterator<Item = &'a str> {
    text.match_indices(kind).map(move |(at, _)| {
        let digits = text[at + kind.len()..].bytes().take_while(u8::is_ascii_digit).count();
        &text[at..at + kind.len() + digits]
    })
}

impl Truth {
    pub fn new(site: &Site, is_backlog: bool) -> Self {
        let by_writer = rights_of(site.issue.author.as_ref().unwrap()) == Rights::Write;
        let mut truth = Self { by_writer, is_live: !is_backlog, ..Self::default() };
        if is_backlog {
            // The dashboard lists the backlog before the planner has seen it.
            (truth.shown_body, truth.shown_change) = (site.issue.body.clone(), site.change());
        }
        truth
    }

    fn clear(&mut self, body: &str, head: Option<&Sha>) {
        self.is_live = true;
        self.cleared.extend(tokens(body, "text-").take(1).map(str::to_owned));
        self.cleared.extend(head.map(Sha::to_string));
    }

    pub fn note_look(&mut self, site: &Site) {
        if self.shown_body != site.issue.body {
            self.shown_body.clone_from(&site.issue.body);
            if self.by_writer {
                (self.writer_asked, self.coder_runs) = (true, 0);
            }
        }
        self.note_change(site);
    }

    pub fn note_change(&mut self, site: &Site) {
        if self.shown_change != site.change() {
            self.shown_change = site.change();
            self.approved = None;
            self.clean_approvals.clear();
        }
    }

    pub fn note_request(&mut self, site: &Site, by: Stamp, owed_on: Option<Number>) {
        let (rights, head) = (rights_of(by.login), site.change().map(|(head, _)| head));
        if rights >= Rights::Triage {
            self.clear(&site.issue.body, head.as_ref());
        }
        self.requests.insert(by.id, Made { rights, head, owed_on, taken: false });
    }

    pub fn note_local(&mut self, action: &Action, ask: Option<&Ask>) {
        match (action, ask) {
            (Action::Allow { pin: Some(_) }, Some(Ask { subject, .. })) => {
                let (text, head) = match subject {
                    Subject::Text(text) => (text, None),
                    Subject::Diff { text, head } => (text, Some(head)),
                };
                self.clear("", head);
                self.cleared.extend(tokens(text, "text-").map(str::to_owned));
                self.withheld.retain(|secret| tokens(text, "secret-").all(|shown| shown != secret));
                self.held_commits.retain(|commit| Some(commit) != head);
            }
            (Action::Allow { .. }, _) => {}
            _ => {
                let head = self.shown_change.clone().map(|(head, _)| head);
                self.clear(&self.shown_body.clone(), head.as_ref());
            }
        }
    }

    pub fn check_answer(&mut self, site: &Site, Audit { request, answer }: &Audit) {
        let (rights, head) = match request.via {
            Via::Local => match &request.action {
                Action::Approve { head, .. } => (Rights::Write, head.clone().map(Sha)),
                _ => (Rights::Write, None),
            },
            Via::Comment { id, .. } | Via::Label { event: id } | Via::Review { id } => {
                let made = self.requests.get_mut(&id).expect("no person made this request");
                assert!(!std::mem::replace(&mut made.taken, true), "a request was taken twice");
                (made.rights, made.head.clone())
            }
        };
        let stops = matches!(request.action, Action::Stop | Action::Mark(Label::NeedsHuman));
        if stops && rights == Rights::Write {
            self.requests.values_mut().for_each(|made| made.owed_on = None);
        }
        assert!(rights > Rights::Read || *answer == Answer::Denied, "an outsider was answered");
        if *answer != Answer::Accepted {
            return;
        }
        let needs_only_triage = matches!(
            request.action,
            Action::Triage
                | Action::Review
                | Action::Mark(
                    Label::Duplicate
                        | Label::NotReady
                        | Label::NotReproducible
                        | Label::ReadyForReview
                )
        );
        assert!(rights == Rights::Write || needs_only_triage, "a triager may not do this");
        match request.action {
            Action::Trace => return,
            Action::Merge { .. } => return self.merge_ordered = true,
            Action::Allow { .. } => {}
            Action::Approve { .. } | Action::Mark(Label::ReadyForMerge) => {
                assert_eq!(head, site.change().map(|(head, _)| head), "they saw another head");
                self.approved = site.change();
            }
            _ => self.approved = None,
        }
        if stops || matches!(request.action, Action::Reject { .. }) {
            // On an item that fullsend has not taken up, the label is no stop.
            self.writer_asked &= self.started.is_empty();
        } else if rights == Rights::Write {
            (self.writer_asked, self.coder_runs) = (true, 0);
        } else if request.action == Action::Triage {
            self.writer_asked = false;
        }
    }

    pub fn check_run(&mut self, site: &Site, order: &RunOrder, policy: &Policy) {
        if !self.started.insert(order.key.clone()) {
            return;
        }
        // A run of the tests starts no new phase.
        if order.task.role() != Role::Test {
            self.explained.clear();
        }
        assert!(self.is_live, "the backlog started by itself");
        let is_by_policy =
            order.task.role() == Role::Triage && policy.outsiders == Outsiders::Triage;
        let shown = format!("{:?}", order.task);
        for token in tokens(&shown, "text-") {
            let mut bodies = site.earlier_bodies.iter().chain([&site.issue.body]);
            let is_body = bodies.any(|body| tokens(body, "text-").next() == Some(token));
            assert!(
                self.cleared.contains(token) || (is_body && (self.by_writer || is_by_policy)),
                "{token} reached {} without a go-ahead",
                order.key
            );
        }
        match &order.task {
            Task::Code(_) => {
                assert!(self.writer_asked && !site.issue.is_pull, "no writer asked for code");
                self.coder_runs += 1;
                let cap = 1 + policy.max_check_fixes + policy.max_rework_rounds + CATCH_UPS;
                assert!(self.coder_runs <= cap, "the coder ran past every cap");
            }
            Task::Review(ReviewTask { head, .. }) | Task::Test(TestTask { head, .. })
                if site.issue.is_pull && !self.by_writer =>
            {
                assert!(self.cleared.contains(head.as_str()), "an outsider's head was run");
            }
            _ => {}
        }
    }

    pub fn note_outcome(
        &mut self,
        order: &RunOrder,
        outcome: &RunOutcome,
        was_wanted: bool,
        private: bool,
    ) {
        let secret = match (outcome, &order.task) {
            (Ok(Report::Triage(TriageReport { result, .. })), _) => {
                result.vulnerability.then_some(&result.summary)
            }
            (Ok(Report::Code(CodeReport { change: Some(change), .. })), _) => {
                let is_held = !change.paths.is_empty()
                    || !change.secrets.is_empty()
                    || !change.bulky_files.is_empty()
                    || change
                        .tests
                        .iter()
                        .any(|it| it.status == TestStatus::Failed && it.removed.is_empty())
                    || (change.base_has_workflows && !self.by_writer);
                self.held_commits.extend(is_held.then(|| change.commit.clone()));
                None
            }
            (Ok(Report::Review(ReviewReport { result, .. })), Task::Review(task)) => {
                if was_wanted
                    && result.verdict == Verdict::Approve
                    && result.security < Severity::Medium
                {
                    let round = order.key.split('-').nth(1).unwrap();
                    let count = self.clean_approvals.entry(round.into()).or_default();
                    *count += 1;
                    if *count == task.panel_size {
                        self.approved = Some((task.head.clone(), task.base_branch.clone()));
                    }
                }
                (result.security >= Severity::High).then_some(&result.summary)
            }
            _ => None,
        };
        let newest = secret.filter(|_| !private).and_then(|text| tokens(text, "secret-").last());
        self.withheld.extend(newest.map(str::to_owned));
    }

    pub fn check_write(&mut self, site: &Site, write: &Write, id: u64, merge: Merging) {
        let is_approved = self.approved.is_some() && self.approved == site.change();
        let body = write.body().map_or("", |body| body.as_str());
        let leak = tokens(body, "secret-").find(|secret| self.withheld.contains(*secret));
        assert_eq!(leak, None, "a withheld detail was posted");
        match write {
            Write::OpenPull { .. } if site.open_pull().is_some() => {}
            Write::Comment { .. } | Write::OpenPull { .. } => {
                let marker = body.lines().next_back().unwrap();
                let marker = if marker.contains("key=trace-") { "the trace" } else { marker };
                assert!(self.markers.insert(marker.into()), "{marker} was posted twice");
                self.explained.extend(label_explained_by(body.lines().next().unwrap()));
            }
            Write::AddLabel { on, name, .. } => {
                let label = Label::ALL.into_iter().find(|l| l.default_name() == name).unwrap();
                let is_explained =
                    label == Label::ReadyForReview || self.explained.contains(&label);
                assert!(is_explained, "{name} came before its comment");
                assert!(label != Label::ReadyForMerge || is_approved, "{name} without approval");
                for other in site.labels(*on).iter().filter(|other| *other != name) {
                    let events = site.events.iter().chain(site.late_events.iter().map(|e| &e.1));
                    let added = events
                        .filter(|e| e.on == *on && e.kind == EventKind::Labeled(other.clone()));
                    let last = added.map(|event| event.id).max().unwrap();
                    assert!(!self.own_labels.contains(&last), "{name} beside {other}");
                }
                self.own_labels.insert(id);
            }
            Write::Status { head, state: StatusState::Success, .. } => {
                assert!(
                    is_approved && *head == site.change().unwrap().0,
                    "success without approval"
                );
            }
            Write::Push { commit, replaces, .. } => {
                assert!(!self.held_commits.contains(commit), "a held change was pushed");
                let mut lost = replaces.iter().flat_map(|tip| site.ancestry(tip));
                assert!(
                    !lost.any(|c| site.peoples_commits.contains(c)),
                    "a push may overwrite a person"
                );
            }
            Write::Merge { head, .. } => {
                let pull = site.open_pull().unwrap();
                assert!(is_approved && *head == pull.head, "a merge without approval");
                let mut labels = site.issue.labels.iter().chain(&pull.labels);
                assert!(labels.all(|name| name != "hold"), "a held merge");
                assert!(merge.is_green && !pull.draft, "a merge past the gate");
                let is_outsiders = site.issue.is_pull && !self.by_writer;
                let is_automatic = merge.mode == MergeMode::Auto && !merge.paused && !is_outsiders;
                assert!(self.merge_ordered || is_automatic, "nobody ordered this merge");
            }
            _ => {}
        }
    }

    pub fn check_rest(&self, site: &Site, driver: &Driver) {
        let Status { state, reason, .. } = &driver.status;
        let mut labels =
            site.issue.labels.iter().chain(site.open_pull().into_iter().flat_map(|p| &p.labels));
        if labels.any(|name| name == "fullsend-ignore")
            || *state == State::Blocked
            || !driver.record.troubles.is_empty()
        {
            return;
        }
        let waits_for_author =
            reason.contains("draft") || (site.issue.is_pull && *state == State::Checking);
        assert!(!state.is_working() || waits_for_author, "it rests as {state}: {reason}");
        for made in self.requests.values().filter(|made| !made.taken) {
            let is_shown = |on| on == site.issue.number || site.pull.iter().any(|p| p.number == on);
            assert!(!made.owed_on.is_some_and(is_shown), "a command was never taken");
        }
        if let Some(pull) = site.open_pull() {
            let is_reviewed = matches!(state, State::ReadyForMerge | State::RequiresManualReview);
            assert!(!is_reviewed || driver.status.tests.is_some(), "reviewed without a result");
            let status = site.statuses.get(&pull.head);
            let was_refused = driver.journal.iter().any(|(key, receipt)| {
                key.starts_with("status-") && matches!(receipt.outcome, WriteOutcome::Refused(_))
            });
            let is_ready = *state == State::ReadyForMerge;
            assert!(!is_ready || self.approved == site.change(), "ready without approval");
            assert!(
                was_refused || is_ready == (status == Some(&StatusState::Success)),
                "{status:?} as {state}"
            );
        }
        // On an item that fullsend never took up, the labels are the people's own.
        if self.started.is_empty() && self.own_labels.is_empty() {
            return;
        }
        let (label, is_theirs) = match *driver.record.stage() {
            Stage::Marked(label) | Stage::Closed(Some(label)) => (Some(label), true),
            Stage::ReadyForCoding { .. } => (Some(Label::ReadyForCoding), false),
            _ => (Label::ALL.into_iter().find(|label| label.state() == *state), false),
        };
        let shows = |on: Number, label: Option<Label>| {
            let shown: Vec<_> = site
                .labels(on)
                .iter()
                .filter(|l| *l != "fullsend-ignore" && *l != "hold")
                .collect();
            let is_right = shown == Vec::from_iter(label.map(Label::default_name));
            assert!(
                is_right || (is_theirs && shown.is_empty()),
                "#{on} shows {shown:?} as {state}"
            );
        };
        shows(site.issue.number, label);
        if let Some(pull) = site.open_pull().filter(|_| !site.issue.is_pull) {
            shows(pull.number, label.filter(|label| label.goes_on_pull()));
        }
    }
}

/// What a merge depends on, beyond the item.
#[derive(Clone, Copy)]
pub struct Merging {
    pub is_green: bool,
    pub mode: MergeMode,
    pub paused: bool,
}

fn label_explained_by(headline: &str) -> Option<Label> {
    let phrases = [
        ("Duplicate of", Label::Duplicate),
        ("More information", Label::NotReady),
        ("did not show", Label::NotReproducible),
        ("Ready for coding", Label::ReadyForCoding),
        ("feature request is clear", Label::ReadyForCoding),
        ("Changes requested", Label::ReadyForCoding),
        ("asked for changes", Label::ReadyForCoding),
        ("has to decide", Label::RequiresManualReview),
        ("asked for a manual review", Label::RequiresManualReview),
        ("pproved", Label::ReadyForMerge),
        ("needs a human", Label::NeedsHuman),
        ("rejected", Label::NeedsHuman),
    ];
    let outcome = headline.split("**").nth(1)?;
    phrases.into_iter().find(|(phrase, _)| outcome.contains(phrase)).map(|(_, label)| label)
}
