//! What people do, on GitHub and in the dashboard.

use super::site::Stamp;
use super::{Item, MAINTAINER, OUTSIDER, TRIAGER, WRITER, World, at, rights_of, sha};
use fullsend::domain::*;
use fullsend::workflow::Input;

#[derive(Debug, Clone)]
pub enum Act {
    Edit,
    EditBack,
    Remark,
    Command(&'static str),
    Label(&'static str),
    Unlabel(&'static str),
    Push,
    PushBack,
    Retarget,
    Conflict,
    ToggleDraft,
    Review(PullReviewState),
    ToggleOpen,
    Merge,
}

impl World {
    /// Acts on the issue, or on its pull request if `on_pull` and there is one.
    pub fn act(&mut self, item: usize, login: &'static str, on_pull: bool, act: Act) {
        // A change that is undone between two polls leaves no trace. Only an outsider gains by that,
        // and only a gap in the polls gives them the time.
        if matches!(act, Act::EditBack | Act::PushBack) {
            let site = &self.items[item].site;
            let is_theirs = site.issue.author.as_deref() == Some(OUTSIDER)
                && (site.issue.is_pull || matches!(act, Act::EditBack));
            if self.looking_since.is_some() {
                self.drive(item);
            } else if !is_theirs {
                return;
            }
        }
        self.pass(1);
        let by = Stamp { id: self.next_id(), login, time: at(self.time) };
        let Item { site, driver, truth } = &mut self.items[item];
        let on = site.pull.as_ref().filter(|_| on_pull).map_or(site.issue.number, |p| p.number);
        let kind = if rights_of(login) == Rights::Write { "advice" } else { "text" };
        let words = format!("{kind}-{}", by.id);
        let is_merged = site.pull.iter().any(|pull| pull.number == on && pull.merged.is_some());
        let pull = site.pull.as_mut().filter(|pull| pull.open);
        match (&act, pull) {
            (Act::Edit, _) => {
                let body = format!("text-{} <!-- text-0 -->", by.id);
                site.earlier_bodies.push(std::mem::replace(&mut site.issue.body, body));
                site.touch(site.issue.number, by.time);
            }
            (Act::EditBack, _) if let Some(body) = site.earlier_bodies.last_mut() => {
                std::mem::swap(body, &mut site.issue.body);
                site.touch(site.issue.number, by.time);
            }
            (Act::Remark, _) => drop(site.comment(on, words, by)),
            (Act::Command(command), _) => {
                let guidance = if by.id.is_multiple_of(2) { &words } else { "" };
                site.comment(on, format!("/{command} {guidance}"), by);
                if self.policy.bare_commands || command.starts_with("fs-") {
                    truth.note_request(site, by, Some(on).filter(|_| *command != "stop"));
                }
            }
            (Act::Label(name), _) => {
                if site.set_label(on, name, true, by) && *name != "hold" {
                    truth.note_request(site, by, None);
                }
            }
            (Act::Unlabel(name), _) => drop(site.set_label(on, name, false, by)),
            (Act::ToggleOpen, pull) if !is_merged => {
                let open = if on == site.issue.number { site.issue.open } else { pull.is_some() };
                site.set_open(on, !open, by);
            }
            (Act::Push, Some(pull)) => {
                let (number, commit) = (pull.number, sha(by.id));
                site.parents.insert(commit.clone(), pull.head.clone());
                site.peoples_commits.insert(commit.clone());
                site.move_branch(commit);
                site.touch(number, by.time);
            }
            (Act::PushBack, Some(pull)) if let Some(head) = site.earlier_heads.pop() => {
                let number = pull.number;
                site.move_branch(head);
                site.touch(number, by.time);
            }
            (Act::Retarget, Some(pull)) => {
                pull.base_branch = if pull.base_branch == "main" { "next" } else { "main" }.into();
            }
            (Act::Conflict, Some(pull)) => pull.mergeable = Some(false),
            (Act::ToggleDraft, Some(pull)) => pull.draft ^= true,
            (Act::Review(state), Some(pull)) => {
                let (id, at, author) = (by.id, by.time, Some(login.to_owned()));
                let (commit, url) = (Some(pull.head.clone()), String::new());
                let (body, path) = (words.clone(), "a".into());
                let inline =
                    InlineComment { id, author: author.clone(), path, line: None, body, at };
                site.inline_comments.push(inline);
                site.reviews.push(PullReview {
                    id,
                    author,
                    state: *state,
                    commit,
                    body: words,
                    at,
                    url,
                });
                truth.note_request(site, by, None);
            }
            (Act::Merge, Some(_)) => site.merge(by),
            _ => return,
        }
        driver.must_look = true;
        self.note(format!("{login} on #{on}, as {}: {act:?}", by.id));
    }

    /// The maintainer acts on what the dashboard showed at the last plan.
    pub fn ask(&mut self, item: usize, action: Action) {
        if self.looking_since.is_none() || self.items[item].driver.record.seen.text.is_none() {
            return;
        }
        self.note(format!("dashboard on #{}: {action:?}", self.items[item].site.issue.number));
        let (by, at) = (MAINTAINER.into(), self.now());
        let Item { driver, truth, .. } = &mut self.items[item];
        truth.note_local(&action, driver.ask.as_ref());
        let request = Request { action, by, rights: Rights::Write, via: Via::Local, at };
        driver.inputs.push(Input::Request(request));
        driver.must_look = true;
        self.drive(item);
    }

    pub fn allow(&mut self, item: usize) {
        let pin = self.items[item].driver.ask.as_ref().map(|ask| ask.pin.clone());
        self.ask(item, Action::Allow { pin });
    }

    pub fn someone_acts(&mut self, item: usize) {
        use PullReviewState::{Approved, ChangesRequested};
        let Item { site, driver, .. } = &self.items[item];
        let people = [MAINTAINER, WRITER, TRIAGER, OUTSIDER];
        let author = people.into_iter().find(|login| site.issue.author.as_deref() == Some(login));
        let (author, anyone) = (author.unwrap(), self.rng.choice(people).unwrap());
        let pusher = if site.issue.is_pull { author } else { WRITER };
        let label = self.rng.choice(Label::ALL).unwrap().default_name();
        let commands =
            ["triage", "triage", "code", "code", "review", "review", "stop", "flow-trace"];
        let head = Some(driver.status.head.to_string());
        let kinds = if site.open_pull().is_some() { 51 } else { 27 };
        let (login, act) = match self.rng.u32(..kinds) {
            0..5 if driver.status.can_allow => return self.allow(item),
            0..10 => (anyone, Act::Command(self.rng.choice(commands).unwrap())),
            10..14 => (author, Act::Edit),
            14 => (author, Act::EditBack),
            15 | 16 => (author, Act::Remark),
            17..20 => (anyone, Act::Label(label)),
            20 => {
                self.act(item, anyone, false, Act::Label(label));
                (anyone, Act::Unlabel(label))
            }
            21 => {
                let present =
                    |label: &Label| site.issue.labels.contains(&label.default_name().into());
                (
                    anyone,
                    Act::Unlabel(
                        Label::ALL.into_iter().find(present).map_or(label, Label::default_name),
                    ),
                )
            }
            22 => (WRITER, Act::ToggleOpen),
            23 if self.rng.u32(..4) == 0 => (TRIAGER, Act::Label("fullsend-ignore")),
            23 | 24 => (TRIAGER, Act::Unlabel("fullsend-ignore")),
            25 | 26 => {
                let code = Action::Code { guidance: None };
                let actions = [
                    Action::Triage,
                    code,
                    Action::Review,
                    Action::Stop,
                    Action::Allow { pin: None },
                ];
                let action = self.rng.choice(actions).unwrap();
                return self.ask(item, action);
            }
            27..31 => (pusher, Act::Push),
            31 | 32 => (pusher, Act::PushBack),
            33 => (pusher, Act::Retarget),
            34 => (WRITER, Act::Conflict),
            35 => (pusher, Act::ToggleDraft),
            36 | 37 => {
                (anyone, Act::Review(self.rng.choice([Approved, ChangesRequested]).unwrap()))
            }
            38 => (WRITER, Act::Merge),
            39 | 40 => (anyone, Act::Label("ready-for-merge")),
            41 | 42 => return self.ask(item, Action::Approve { head, note: None }),
            43 => return self.ask(item, Action::Rework { head, note: None, findings: None }),
            45 => (TRIAGER, Act::Label("hold")),
            46 | 47 => (TRIAGER, Act::Unlabel("hold")),
            44 => return self.ask(item, Action::Reject { head, note: None }),
            _ => return self.ask(item, Action::Merge { head }),
        };
        let on_pull = self.rng.bool();
        self.act(item, login, on_pull, act);
    }
}
