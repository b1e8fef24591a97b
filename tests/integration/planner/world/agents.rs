//! Agents and checks. An agent repeats every secret that it is shown, as a real one might.

use super::site::Stamp;
use super::truth::tokens;
use super::{Item, WRITER, World, at, sha};
use fullsend::domain::*;
use fullsend::workflow::Input;

pub fn triage(outcome: TriageOutcome, summary: String) -> TriageReport {
    let is_duplicate = outcome == TriageOutcome::Duplicate;
    TriageReport {
        result: TriageResult { outcome, summary, ..TriageResult::default() },
        matched: is_duplicate.then(|| Match { number: 1, open: true, ..Match::default() }),
        ..TriageReport::default()
    }
}

pub fn review(verdict: Verdict, security: Severity, summary: String) -> ReviewReport {
    let finding = Finding { severity: Severity::Low, text: summary.clone(), ..Finding::default() };
    let findings = Vec::from_iter((verdict == Verdict::RequestChanges).then_some(finding));
    let result = ReviewResult { verdict, summary, security, findings };
    ReviewReport { result, ..ReviewReport::default() }
}

pub fn new_dependencies(commit: &Sha) -> Trouble {
    let subject = Subject::Diff { text: "+left-pad".into(), head: commit.clone() };
    let ask = Ask { question: "Fetch these?".into(), subject, pin: commit.to_string() };
    let trouble = Trouble::new(TroubleKind::Dependencies, "It needs more.", "Allow that.");
    Trouble { ask: Some(Box::new(ask)), ..trouble }
}

impl World {
    pub(super) fn mood(&mut self, one_in: u32) -> bool {
        self.moody && self.rng.u32(..one_in) == 0
    }

    pub(super) fn finish_a_run(&mut self, item: usize) -> bool {
        if self.items[item].driver.cancelled.is_some() && self.fault("late result", 2) {
            let order = self.items[item].driver.cancelled.take().unwrap();
            let outcome = self.outcome(item, &order);
            self.deliver(item, &order, outcome);
            return true;
        }
        let runs = &self.items[item].driver.runs;
        if runs.is_empty() || self.paused {
            return false;
        }
        let order = runs[self.rng.usize(..runs.len())].clone();
        let outcome = self.outcome(item, &order);
        self.deliver(item, &order, outcome);
        true
    }

    /// Ends every agent's run that is going with this report.
    pub fn report(&mut self, item: usize, report: &Report) {
        let runs = self.items[item].driver.runs.clone();
        for order in runs.into_iter().filter(|run| run.task.role() != Role::Test) {
            self.deliver(item, &order, Ok(report.clone()));
        }
    }

    pub fn deliver(&mut self, item: usize, order: &RunOrder, outcome: RunOutcome) {
        self.note(format!("  {} ends, ok: {}", order.key, outcome.is_ok()));
        let Item { driver, truth, .. } = &mut self.items[item];
        let was_wanted = driver.runs.extract_if(.., |run| run.key == order.key).count() > 0;
        truth.note_outcome(order, &outcome, was_wanted, self.private);
        driver.inputs.push(Input::Finished(order.key.clone(), Box::new(outcome)));
        driver.must_plan = true;
    }

    fn outcome(&mut self, item: usize, order: &RunOrder) -> RunOutcome {
        if self.mood(25) {
            return Err(RunError::Failed("No result.".into()));
        }
        if self.fault("trouble", 12) {
            let kinds = [TroubleKind::Outage, TroubleKind::Outage, TroubleKind::Budget];
            let mut trouble = Trouble::new(self.rng.choice(kinds).unwrap(), "Trouble.", "Mend it.");
            let is_outage = trouble.kind == TroubleKind::Outage;
            trouble.retry_at = is_outage.then(|| at(self.now().as_second() + 30));
            return Err(trouble.into());
        }
        let id = self.next_id();
        if matches!(order.task, Task::Code(_) | Task::Test(_)) && self.fault("dependencies", 15) {
            return Err(new_dependencies(&sha(id)).into());
        }
        let shown = format!("{:?}", order.task);
        let mut summary = tokens(&shown, "secret-").collect::<Vec<_>>().join(" ");
        let is_secret = self.mood(20);
        let new_secret = format!(" secret-{id}");
        Ok(match &order.task {
            Task::Test(task) => {
                let conflicts =
                    self.items[item].site.pull.iter().any(|it| it.mergeable == Some(false));
                let base =
                    if conflicts { self.fork_of(item, &task.head) } else { self.base.tip.clone() };
                Report::Test(self.run_tests(&task.head, base))
            }
            Task::Triage(task) => {
                use TriageOutcome::*;
                let duplicate = if task.may_close { Duplicate } else { Ready };
                let other = self.rng.choice([NotReady, NotReproducible, NoAction, duplicate]);
                summary.extend(is_secret.then_some(new_secret));
                let mut report = triage(other.filter(|_| self.mood(3)).unwrap_or(Ready), summary);
                (report.result.vulnerability, report.result.feature) = (is_secret, self.mood(12));
                Report::Triage(report)
            }
            Task::Code(task) => {
                let commit = sha(id);
                let parents = &mut self.items[item].site.parents;
                parents.extend(task.start.clone().map(|start| (commit.clone(), start)));
                let fork = match &task.start {
                    Some(start) if task.assignment.purpose != Purpose::Conflict => {
                        self.fork_of(item, start)
                    }
                    _ => self.base.tip.clone(),
                };
                self.base.forks.insert(commit.clone(), fork.clone());
                let mut tests = self.run_tests(&commit, fork);
                tests.flaky.extend(summary.split_whitespace().map(str::to_owned));
                let change = Change {
                    commit,
                    tests: Some(tests),
                    bulky_files: Vec::from_iter(self.mood(20).then(|| "dump (60 MB)".into())),
                    diff_id: if self.mood(8) { "same".into() } else { id.to_string() },
                    paths: Vec::from_iter(self.mood(15).then(|| "ci/run".into())),
                    secrets: Vec::from_iter(self.mood(40).then(|| "a:1: token".into())),
                    base_has_workflows: self.has_ci,
                    ..Change::default()
                };
                let result = CodeResult { summary, ..CodeResult::default() };
                Report::Code(CodeReport { result, change: (!self.mood(20)).then_some(change) })
            }
            Task::Review(task) => {
                // Reviewers tend to agree on a head.
                let is_poor = self.moody && task.head.as_str().as_bytes()[6] % 4 == 0;
                let verdict = match (self.mood(20), is_poor != self.mood(10)) {
                    (true, _) => Verdict::Comment,
                    (_, true) => Verdict::RequestChanges,
                    (_, false) => Verdict::Approve,
                };
                summary.extend(is_secret.then_some(new_secret));
                let security = if is_secret { Severity::High } else { Severity::None };
                Report::Review(review(verdict, security, summary))
            }
            Task::Coordinate(_) => Report::Coordinate(CoordinateResult { summary }),
        })
    }

    /// Ends the head's check, or else runs the merge queue. Neither shows in the issue list.
    pub(super) fn finish_checks(&mut self, item: usize) -> bool {
        use CheckState::*;
        let Some(head) = self.items[item].site.open_pull().map(|pull| pull.head.clone()) else {
            return false;
        };
        if self.has_ci && !self.items[item].site.checks.contains_key(&head) {
            let other = self.rng.choice([Failed, Failed, Failed, Failed, Cancelled, Pending]);
            let state = other.filter(|_| self.mood(4)).unwrap_or(Passed);
            self.note(format!("  the check of {} is {state:?}", head.short()));
            let Item { site, driver, .. } = &mut self.items[item];
            site.checks.insert(head, state);
            driver.must_look |= driver.polls_checks;
            return true;
        }
        let is_due = self.items[item].site.queued.take() == Some(head);
        if is_due {
            let by = Stamp { id: self.next_id(), login: WRITER, time: at(self.time) };
            self.items[item].site.merge(by);
            self.items[item].driver.must_look = true;
            self.move_base();
        }
        is_due
    }
}
