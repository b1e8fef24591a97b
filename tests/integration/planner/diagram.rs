//! The state diagram in the docs is the one that the code gives.

use fullsend::domain::*;
use std::collections::BTreeMap;
use std::fmt::Debug;

fn name(variant: &impl Debug) -> String {
    format!("{variant:?}").split(|c: char| !c.is_alphanumeric()).next().unwrap().into()
}

/// With data for which most transitions apply.
fn stages() -> Vec<Stage> {
    use Stage::*;
    let assignment = Assignment { purpose: Purpose::Rework, ..Assignment::default() };
    vec![
        New,
        Backlog,
        Settling,
        Asking(Start::Review),
        Triaging { pass: 0 },
        Withheld { pass: 0 },
        Duplicate { of: 1 },
        NotReady,
        NotReproducible,
        NoAction,
        Marked(Label::NotReady),
        ReadyForCoding { assignment, asked: false },
        Coding { attempt: 0 },
        Pushing { attempt: 0 },
        Checking,
        ReadyForReview,
        Reviewing { round: 0 },
        Split { round: 0 },
        Approved { round: 0 },
        ChangesRequested,
        NeedsHuman(Cause::GaveUp),
        Merged,
        Closed(None),
    ]
}

fn triggers() -> Vec<Trigger> {
    use Trigger::*;
    vec![
        Shelved,
        PullOpened,
        TextEdited,
        HeadMoved,
        GoAheadNeeded(Start::Triage),
        TriageStarted { pass: 0 },
        FoundVulnerability,
        FoundDuplicate { of: 1 },
        FoundIncomplete,
        NotReproduced,
        FoundNothing,
        Labelled(Label::NotReady),
        CodingWanted { assignment: Assignment::default(), asked: true },
        CodingStarted { attempt: 0 },
        Coded,
        Pushed,
        ChecksPassed,
        ReviewStarted { round: 0 },
        Approval { round: 0 },
        Disagreement { round: 0 },
        Disapproval,
        Halted(Cause::GaveUp),
        PullMerged,
        ItemClosed(None),
        Reopened,
    ]
}

fn variants_of(kind: &str) -> Vec<String> {
    let (_, rest) = include_str!("../../../src/domain/stage.rs")
        .split_once(&format!("pub enum {kind} {{"))
        .unwrap();
    let lines =
        rest.split("\n}").next().unwrap().lines().filter_map(|line| line.strip_prefix("    "));
    let words = lines.filter_map(|line| line.split(|c: char| !c.is_alphanumeric()).next());
    words.filter(|word| !word.is_empty()).map(Into::into).collect()
}

#[test]
fn the_documented_diagram_has_every_transition_and_no_other() {
    assert_eq!(Vec::from_iter(stages().iter().map(name)), variants_of("Stage"));
    assert_eq!(Vec::from_iter(triggers().iter().map(name)), variants_of("Trigger"));
    let mut lines = vec!["stateDiagram-v2".to_owned(), "    [*] --> New".to_owned()];
    for trigger in triggers() {
        let mut sources = BTreeMap::<_, Vec<_>>::new();
        for stage in stages() {
            sources
                .entry(stage.after(trigger.clone()).as_ref().map(name))
                .or_default()
                .push(name(&stage));
        }
        let (others, trigger) = (sources.remove(&None).unwrap_or_default(), name(&trigger));
        for (target, from) in sources {
            let target = target.unwrap();
            match others.len() {
                0 => lines.push(format!("    Any --> {target}: {trigger}")),
                1..4 => lines.push(format!(
                    "    Any --> {target}: {trigger}, unless {}",
                    others.join(" or ")
                )),
                _ => lines
                    .extend(from.iter().map(|from| format!("    {from} --> {target}: {trigger}"))),
            }
        }
    }
    let diagram = format!("```mermaid\n{}\n```", lines.join("\n"));
    assert!(
        include_str!("../../../docs/architecture.md").contains(&diagram),
        "docs/architecture.md lacks:\n{diagram}"
    );
}
