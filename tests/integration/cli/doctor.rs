use super::practice::Practice;
use fullsend::domain::{MergeMethod, Rights};
use testkit::github::MAINTAINER;

#[track_caller]
fn assert_reports(practice: &Practice, code: i32, lines: &[&str]) {
    let ran = practice.user.run(&["doctor", "acme/app"]);
    assert_eq!(ran.code, code, "{}{}", ran.out, ran.err);
    for line in lines {
        assert!(ran.out.contains(line), "no {line:?} in\n{}", ran.out);
    }
}

#[test]
fn a_sound_set_up_passes_and_nothing_is_written() {
    let practice = Practice::new();
    assert_reports(
        &practice,
        0,
        &[
            "ok    The sandbox is bubblewrap",
            "ok    Agent main is the built-in agent, on scripted (anthropic).",
            "warn  scripted has no known price",
            "`fullsend doctor --models` tries each",
            "ok    Commits are by the forge's account, unsigned.",
            "ok    maintainer can write to acme/app.",
            "ok    The merge method for main of acme/app is squash.",
        ],
    );
    assert!(
        practice
            .github
            .requests()
            .iter()
            .all(|request| request.method == "GET" || request.path.ends_with("/git-upload-pack"))
    );
}

#[test]
fn what_would_block_a_merge_is_a_warning() {
    let practice = Practice::new();
    practice.repo.require_approvals(1);
    practice.repo.allow_merge_methods(&[MergeMethod::Merge]);
    practice.configure("defaults.merge_method = 'rebase'");
    assert_reports(
        &practice,
        0,
        &["maintainer cannot approve its own", "`fullsend/review`", "does not allow rebase"],
    );
}

#[test]
fn a_token_that_cannot_do_the_work_fails() {
    let mut practice = Practice::new();
    practice.set("GH_TOKEN", practice.github.token_with_scopes(MAINTAINER, "gist"));
    assert_reports(
        &practice,
        1,
        &["FAIL  The token lacks the `repo` scope", "warn  The token lacks the `workflow` scope"],
    );
    practice.repo.set_role("triager", Rights::Triage);
    practice.set("GH_TOKEN", practice.github.token_for("triager"));
    assert_reports(&practice, 1, &["FAIL  triager cannot write to acme/app."]);
    practice.repo.delete_repo();
    assert_reports(&practice, 1, &["FAIL  acme/app cannot be read."]);
    practice.github.revoke_tokens("triager");
    assert_reports(
        &practice,
        1,
        &["FAIL  Cannot sign in", "wrong or expired", "Set a new token in GH_TOKEN"],
    );
}

#[test]
fn every_fault_on_this_computer_is_reported_in_one_go() {
    let mut practice = Practice::new();
    practice.user.variables =
        vec![("PATH", "/nowhere".into()), ("OPENAI_API_KEY", "practice".into())];
    practice.configure(
        "agents.other.kind = 'codex'\ndefaults.coder = 'other'\ndashboard.theme = 'nope'",
    );
    let git_settings = "[commit]\ngpgsign = true\n[gpg]\nprogram = /bin/false\n";
    std::fs::write(practice.user.home().join(".gitconfig"), git_settings).unwrap();
    assert_reports(
        &practice,
        1,
        &[
            "bubblewrap",
            "Set PRACTICE_KEY",
            "FAIL  Agent other needs `codex`",
            "FAIL  The commit cannot be signed",
            "Mend it under [dashboard]",
            "FAIL  There is no GitHub token",
        ],
    );
}
