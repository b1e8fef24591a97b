//! Issues and changes as people make them, and input past a limit.

use super::ONLY_TRIAGE;
use crate::scenarios::main_job::COMMAND_AGENTS;
use crate::scenarios::world::{FILES, World};
use serde_json::json;
use testkit::github::MAINTAINER;
use testkit::model::{Job, Move};

#[test]
fn an_issue_may_have_no_body_or_any_script_at_any_length() {
    let world = World::watching(ONLY_TRIAGE);
    let longest = "é".repeat(65_536);
    let texts = [
        ("No body", ""),
        ("挨拶に誤字 👩‍👩‍👧 🎉", "التحية خاطئة\r\nनमस्ते, привет, ✨"),
        ("Long", &longest),
    ];
    for (count, (title, body)) in texts.into_iter().enumerate() {
        let issue = world.repo.open_issue(MAINTAINER, title, body);
        world.reach(issue, "ready-for-coding");
        let prompt = world.prompted(Job::Triage, count + 1);
        let is_whole = body.lines().all(|line| prompt.contains(line));
        // What would crowd the model's context is in a file.
        let is_filed =
            body == longest && prompt.contains(&format!("/scratch/task/1-issue-{issue}"));
        assert!(is_filed || (is_whole && prompt.contains(title)), "{title}");
        assert_eq!(world.detail(issue).body, body);
        assert!(world.ok("status").contains(title.split(' ').next().unwrap()));
    }
}

#[test]
fn binaries_renames_modes_links_and_odd_names_are_reviewed_and_merged() {
    let world = World::watching("");
    world.cast.codes(
        r#"echo 'echo Hello' > greet.sh && chmod +x greet.sh && mv README.md 'read me.md' &&
           ln -s greet.sh hello && printf '\000\377\001' > logo.bin && echo old > "$(printf 'caf\351')""#,
    );
    let issue = world.open_bug(MAINTAINER);
    assert!(world.reach(issue, "needs-go-ahead").contains("logo.bin"));
    world.ok("allow 1");
    world.merges_cleanly(issue);
    let shown = world.prompted(Job::Review, 1);
    for part in ["new mode 100755", "rename to read me.md", "mode 120000", "logo.bin", r"caf\351"] {
        assert!(shown.contains(part), "{part} in {shown}");
    }
    let clone =
        git2::Repository::clone(&world.repo.clone_url(), world.scratch().join("clone")).unwrap();
    let tree = clone.head().unwrap().peel_to_tree().unwrap();
    let entry = |name: &[u8]| {
        let entry = tree.iter().find(|entry| entry.name_bytes() == name)?;
        Some((entry.filemode(), clone.find_blob(entry.id()).ok()?.content().to_vec()))
    };
    assert_eq!(entry(b"greet.sh"), Some((0o100755, b"echo Hello\n".into())));
    assert_eq!(entry(b"hello"), Some((0o120000, b"greet.sh".into())));
    assert_eq!(entry(b"logo.bin"), Some((0o100644, b"\0\xff\x01".into())));
    assert_eq!(entry(b"caf\xe9"), Some((0o100644, b"old\n".into())));
    assert_eq!(entry(b"read me.md"), Some((0o100644, FILES[2].1.into())));
    assert_eq!(entry(b"README.md"), None);
}

#[test]
fn too_large_a_diff_is_shown_to_no_reviewer() {
    let world = World::watching("");
    world.repo.push(MAINTAINER, "big", &[("big", &("x".repeat(1023) + "\n").repeat(8200))]);
    let pull = world.repo.open_pull(MAINTAINER, "big", "Add data", "");
    world.ok("review 1");
    world.reason_has(pull, "the limit is 8 MiB");
    assert!(world.model.requests().is_empty());
}

#[test]
fn too_large_a_result_is_refused() {
    let flood = "triage)\n    head -c 50000000 /dev/zero";
    let world = World::watching(&COMMAND_AGENTS.replace("triage)", flood));
    let issue = world.open_bug(MAINTAINER);
    world.reach(issue, "needs-human");
    let detail = format!("{:?}", world.detail(issue).passes);
    assert!(detail.contains("1 MiB") && detail.len() < 10_000, "{detail}");
}

#[test]
fn the_agent_is_told_of_an_attachment_and_of_output_that_were_too_large() {
    let world = World::watching(ONLY_TRIAGE);
    world.cast.on(Job::Triage, |turn| {
        Some(match turn.step {
            0 => Move::shell("cat /scratch/attachments/*"),
            1 => Move::shell("echo first; yes | head -c 20000000; echo last"),
            _ => Move::result(json!({"outcome": "ready", "summary": "A typo."})),
        })
    });
    let link = world.repo.attach("core.zip", "application/zip", &vec![0; (10 << 20) + 1]);
    world.reach(world.repo.open_issue(MAINTAINER, "Crash", &link), "ready-for-coding");
    assert!(world.prompted(Job::Triage, 1).contains("attachments-that-were-left-out.txt"));
    let told: Vec<_> = world.model.requests().into_iter().map(|it| it.turn.last_output).collect();
    assert!(told[1].contains("core.zip: too large"), "{}", told[1]);
    assert!(told[2].len() < 40_000, "{}", told[2].len());
    assert!(["first", "left out", "last"].iter().all(|word| told[2].contains(word)));
}

#[test]
fn a_long_log_reaches_the_coder_as_its_end() {
    let world = World::watching("max_check_fixes = 1");
    let log = "Compiling something\n".repeat(500_000) + "error: the greeting is wrong\n";
    world.repo.on_push(move |push| push.fail_check("ci", &log));
    world.open_bug(MAINTAINER);
    let prompt = world.prompted(Job::Code, 2);
    assert!(prompt.contains("error: the greeting is wrong") && prompt.len() < 40_000);
}
