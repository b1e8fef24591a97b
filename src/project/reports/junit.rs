//! The JUnit XML files of Surefire, Gradle and Meson.

use super::report::{Outcome, Runner, Tally, join, pattern};
use quick_xml::events::{BytesStart, Event};
use quick_xml::{Reader, XmlVersion};
use regex::Regex;
use std::sync::LazyLock;

/// What a failure outside any test is filed under.
const NOT_TESTS: [&str; 4] = ["", "classMethod", "executionError", "initializationError"];

static OUTPUT_FOLDER: LazyLock<Regex> = LazyLock::new(|| {
    pattern(r"/(?:[^/]+/)?(?:surefire-reports|failsafe-reports|test-results)/.*|.*/meson-logs/.*")
});

struct Case {
    class: String,
    name: String,
    outcome: Outcome,
}

pub(super) fn read(path: &str, xml: &str, tally: &mut Tally) {
    let module = OUTPUT_FOLDER.replace(path, "");
    tally.ran(Runner::Jvm);
    if read_cases(module.trim_start_matches(['.', '/']), xml, tally).is_none() {
        tally.error(&format!("The report {path} could not be read."));
    }
}

fn read_cases(module: &str, xml: &str, tally: &mut Tally) -> Option<()> {
    let mut reader = Reader::from_str(xml);
    reader.config_mut().expand_empty_elements = true;
    let (mut case, mut depth, mut has_suite) = (None::<Case>, 0_usize, false);
    loop {
        match reader.read_event().ok()? {
            Event::Start(tag) => {
                depth += 1;
                match (tag.name().as_ref(), &mut case) {
                    ("testsuite" | "testsuites", _) => has_suite = true,
                    ("testcase", _) => {
                        let (class, name) =
                            (attribute(&tag, "classname")?, attribute(&tag, "name")?);
                        case = Some(Case { class, name, outcome: Outcome::Passed });
                    }
                    ("failure" | "error", Some(case)) => case.outcome = Outcome::Failed,
                    ("skipped", Some(case)) if case.outcome == Outcome::Passed => {
                        case.outcome = Outcome::Skipped;
                    }
                    _ => (),
                }
            }
            Event::End(tag) => {
                depth = depth.checked_sub(1)?;
                if tag.name().as_ref() == "testcase" {
                    case.take()?.add_to(module, tally);
                }
            }
            Event::Eof => return (has_suite && depth == 0).then_some(()),
            _ => (),
        }
    }
}

/// Empty if it is missing, `None` if it is malformed.
fn attribute(tag: &BytesStart, name: &str) -> Option<String> {
    let Some(found) = tag.try_get_attribute(name).ok()? else { return Some(String::new()) };
    Some(found.normalized_value(XmlVersion::Implicit1_0).ok()?.into())
}

impl Case {
    fn add_to(self, module: &str, tally: &mut Tally) {
        let Self { class, name, outcome } = self;
        let is_test = !NOT_TESTS.contains(&name.as_str()) && name != class;
        if outcome == Outcome::Failed && !is_test {
            tally.error(&join(&[module, &class, "The class failed outside its tests."]));
        } else {
            tally.test(&join(&[module, &class, &name]), outcome);
        }
    }
}
