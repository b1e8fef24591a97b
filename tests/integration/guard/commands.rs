use fullsend::domain::Action;
use fullsend::guard::{closing_references, commands};

fn code(guidance: Option<&str>) -> Action {
    Action::Code { guidance: guidance.map(str::to_owned) }
}

#[test]
fn every_command_has_its_spellings() {
    for (names, action) in [
        (&["triage", "reset-triage", "TRIAGE"][..], Action::Triage),
        (&["code", "implement", "Code"], code(None)),
        (&["review"], Action::Review),
        (&["flow-trace"], Action::Trace),
        (&["stop", "stop!"], Action::Stop),
    ] {
        let expected = [action];
        for name in names {
            assert_eq!(commands(&format!("/{name}"), true), expected);
            assert_eq!(commands(&format!("/fs-{name}"), false), expected);
            assert_eq!(commands(&format!("/{name}"), false), []);
        }
    }
}

#[test]
fn a_command_starts_any_line_with_any_ending() {
    for body in [
        "Thanks.\n/review",
        "Thanks.\r\n/review\r\n",
        "Thanks.\r/review\r",
        "  /review now",
        "> quoted\n\n/review",
        "```\nx\n```\n/review",
        "<!-- x -->\n/review",
    ] {
        assert_eq!(commands(body, true), [Action::Review], "{body:?}");
    }
}

#[test]
fn quotes_code_comments_and_other_words_hold_no_command() {
    for body in [
        "/codex",
        "/code/main.rs",
        "/code-review",
        "please /code",
        "> /code",
        "> a quote\n/code",
        "`/code`",
        "`a\n/code\nb`",
        "```\n/code\n```",
        "~~~\n/code",
        "    /code",
        "<!--\n/code\n-->",
        "a <!--\n/code\n--> b",
        "<pre>\n/code\n</pre>",
        "<blockquote>\n\n/code\n\n</blockquote>",
        "- /code",
        "\\/code",
        "/ code",
        "[note]: # (\n/code\n)",
        "[a](b '\n/code\n')",
    ] {
        assert_eq!(commands(body, true), [], "{body:?}");
    }
}

#[test]
fn guidance_runs_to_the_next_command() {
    let body = "/code keep the API\r\n\r\n```\r\n/stop\r\n```\r\n<!-- unseen -->\r\n/review please";
    assert_eq!(
        commands(body, true),
        [code(Some("keep the API\n\n```\n/stop\n```")), Action::Review]
    );
}

#[test]
fn closing_references_are_those_that_github_acts_on() {
    let closed = |body| closing_references(body, &"acme/app".parse().unwrap());
    let body = "Fixes #1, closes: #2 and RESOLVED Acme/App#3.\nfix https://github.com/acme/app/issues/4 closes GH-5, fixes #1";
    assert_eq!(closed(body), [1, 2, 3, 4, 5]);
    for body in [
        "see #1",
        "fixes other/app#1",
        "`fixes #1`",
        "<!-- Fixes #1 -->",
        "prefixes #1",
        "fixes 12",
        "fixes #1a",
        "fixes#1",
    ] {
        assert!(closed(body).is_empty(), "{body}");
    }
}
