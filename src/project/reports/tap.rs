//! The Test Anything Protocol, wherever it turns up in the output.

use super::report::{Batch, Outcome, Runner, Tally, cut, join, pattern};
use regex::Regex;
use std::sync::LazyLock;

const INDENT: usize = 4;
const MAX_DEPTH: usize = 32;

static POINT: LazyLock<Regex> =
    LazyLock::new(|| pattern(r"^(not )?ok(?: ([0-9]+))?(?:( -)?(?: (.*))?)$"));
static PLAN: LazyLock<Regex> = LazyLock::new(|| pattern(r"^1\.\.([0-9]+)(?: *#.*)?$"));
static DIRECTIVE: LazyLock<Regex> =
    LazyLock::new(|| pattern(r"(?i)(?:^| )# *(?:(skip|todo)|time=).*| in [0-9]+ms$| \{$"));
static PROVE_FILE: LazyLock<Regex> = LazyLock::new(|| pattern(r"^(\S+\.\w+) \.{2,} ?$"));
/// Runners that give each file a process report a crash as a test with the file's name.
static SCRIPT: LazyLock<Regex> = LazyLock::new(|| pattern(r"^\S+\.[cm]?[jt]sx?$"));

#[derive(Default)]
pub(super) struct Tap {
    document: Document,
    /// What counts only if no hook reported: the TAP of `node --test`, and a lone plan, which a
    /// test of another runner may have printed.
    doubtful: Vec<Document>,
}

#[derive(Default)]
struct Document {
    file: String,
    has_version: bool,
    plan: Option<usize>,
    count: usize,
    /// The tests at each depth that wait for the line of their parent, which comes last.
    levels: Vec<Batch>,
    /// tape names a test in a comment, and gives each assertion a line.
    heading: Option<Heading>,
    in_yaml: bool,
    error: Option<String>,
    is_from_node: bool,
}

struct Heading {
    title: String,
    is_listed: bool,
}

impl Tap {
    pub fn read(&mut self, line: &str, tally: &mut Tally) {
        let text = line.trim_start_matches(' ');
        let indent = line.len() - text.len();
        if self.document.in_yaml && (indent > 0 || text.is_empty()) {
            self.document.in_yaml = text != "...";
            // Its summary never comes if `node:test` is used in another runner's worker.
            self.document.is_from_node |= text.starts_with("duration_ms: ");
            return;
        }
        self.document.in_yaml = text == "---" && indent > 0 && !self.document.levels.is_empty();
        if let Some(reason) = text.strip_prefix("Bail out!") {
            self.document.error = Some(format!("Bail out!{}", cut(reason)));
        } else if text.starts_with("ok") || text.starts_with("not ok") {
            self.point(text, indent, tally);
        } else if indent > 0 {
        } else if text.starts_with("TAP version ") {
            self.next_document(tally);
            self.document.has_version = true;
        } else if let Some(found) = PLAN.captures(text) {
            if self.document.plan.is_some() || !self.document.may_end_with(&found[1]) {
                self.next_document(tally);
            }
            self.document.plan = Some(found[1].parse().unwrap_or(usize::MAX));
        } else if let Some(found) = PROVE_FILE.captures(text) {
            self.next_document(tally);
            self.document.file = cut(&found[1]).into();
        } else if text.starts_with("# duration_ms ") {
            self.document.is_from_node = true;
        } else if let Some(title) = text.strip_prefix("# ") {
            self.document.heading = Some(Heading { title: cut(title).into(), is_listed: false });
        }
    }

    /// Comes after the hooks' logs were read.
    pub fn finish(mut self, tally: &mut Tally) {
        self.next_document(tally);
        let (heard_node, heard_any) = (tally.runs(Runner::Node) > 0, tally.has_runs());
        let heard_tap = tally.runs(Runner::Tap) > 0;
        for document in self.doubtful {
            let counts = if document.is_from_node { !heard_node } else { heard_tap || !heard_any };
            if counts {
                document.add_to(tally);
            }
        }
    }

    fn point(&mut self, text: &str, indent: usize, tally: &mut Tally) {
        let Some(found) = POINT.captures(text) else { return };
        let (depth, number) = (indent / INDENT, found.get(2).map(|it| it.as_str()));
        let is_full = self.document.plan.is_some_and(|plan| self.document.count >= plan);
        // `prove` and `go test` have lines of their own that start with "ok".
        let is_stray =
            number.is_none() && (is_full || text == "ok" && !self.document.file.is_empty());
        if !indent.is_multiple_of(INDENT) || depth >= MAX_DEPTH || is_stray {
            return;
        }
        if number == Some("1") && (is_full || depth == 0 && self.document.count > 0) {
            self.next_document(tally);
        }
        let description = found.get(4).map_or("", |it| it.as_str());
        let directive = DIRECTIVE.captures(description);
        let outcome = match (&directive, found.get(1)) {
            (Some(directive), _) if directive.get(1).is_some() => Outcome::Skipped,
            (_, Some(_)) => Outcome::Failed,
            (_, None) => Outcome::Passed,
        };
        let title = directive.map_or(description, |it| &description[..it.get_match().start()]);
        let is_assertion = found.get(3).is_none() && depth == 0 && self.document.has_version;
        self.document.count += usize::from(depth == 0);
        if !(is_assertion && self.document.add_assertion(outcome)) {
            self.document.add(depth, &title.replace(r"\#", "#"), outcome);
        }
    }

    fn next_document(&mut self, tally: &mut Tally) {
        let document = &mut self.document;
        if document.levels.is_empty() && document.plan.is_none() && !document.has_version {
            return;
        }
        let document = std::mem::take(document);
        let is_lone_plan = document.levels.is_empty() && !document.has_version;
        if (document.is_from_node || is_lone_plan) && self.doubtful.len() < 100 {
            self.doubtful.push(document);
        } else {
            document.add_to(tally);
        }
    }
}

impl Document {
    /// Lines that only look like TAP may come before a real plan.
    fn may_end_with(&self, plan: &str) -> bool {
        self.has_version
            || !self.file.is_empty()
            || self.count == 0
            || plan == self.count.to_string()
    }

    fn add_assertion(&mut self, outcome: Outcome) -> bool {
        let Some(heading) = &mut self.heading else { return false };
        if !std::mem::replace(&mut heading.is_listed, true) {
            let title = heading.title.clone();
            self.add(0, &title, outcome);
        } else if let Some(test) = self.levels.first_mut().and_then(|tests| tests.0.last_mut())
            && test.1 != Outcome::Failed
            && outcome != Outcome::Skipped
        {
            test.1 = outcome;
        }
        true
    }

    fn add(&mut self, depth: usize, title: &str, outcome: Outcome) {
        let title = if title.is_empty() { "(untitled)" } else { title };
        self.levels.resize_with(self.levels.len().max(depth + 1), Batch::default);
        let children: Vec<_> = self.levels.drain(depth + 1..).flat_map(|level| level.0).collect();
        let is_explained = children.iter().any(|child| child.1 == Outcome::Failed);
        if outcome == Outcome::Failed
            && !is_explained
            && (SCRIPT.is_match(title) || !children.is_empty())
        {
            self.error = Some(join(&[cut(title), "It failed outside its tests."]));
        }
        for (name, outcome) in children {
            self.levels[depth].push(&join(&[title, &name]), outcome);
        }
        self.levels[depth].push(title, outcome);
    }

    fn add_to(self, tally: &mut Tally) {
        if self.plan.is_none() && !self.has_version && self.file.is_empty() {
            return;
        }
        tally.ran(Runner::Tap);
        if let Some(error) = &self.error {
            tally.error(&join(&[&self.file, error]));
        } else if self.plan != Some(self.count) {
            tally.error(&join(&[&self.file, "The TAP plan was not met."]));
        }
        for (name, outcome) in self.levels.into_iter().flat_map(|level| level.0) {
            tally.test(&join(&[&self.file, &name]), outcome);
        }
    }
}
