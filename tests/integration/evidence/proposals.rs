//! `fullsend setup`

use super::local::{Checkout, TAP_SUITE};
use crate::cli::practice::Practice;
use fullsend::config::{RepoSettings, with_commands};
use serde_json::json;
use testkit::github::MAINTAINER;

const FILES: [(&str, &str); 3] = [
    ("src/add.sh", "add() { echo 3; }"),
    ("suite", TAP_SUITE),
    ("tests/adds", ". ./built.sh; add"),
];
const WORKS: (&str, &str) = ("cp src/add.sh built.sh", "sh suite");

/// An agent that gives the first commands, and the second once they are handed back.
fn agent(first: (&str, &str), then: (&str, &str)) -> String {
    let [first, then] = [first, then]
        .map(|(setup, test)| json!({"setup": setup, "test": test, "summary": "From CI."}));
    let script = format!(
        "[ $FULLSEND_ROLE = setup ] || exit 1; touch built.sh left-behind
         if grep -q 'do not work' $FULLSEND_TASK; then echo '{then}'; else echo '{first}'; fi >$FULLSEND_RESULT"
    );
    format!("agents.main = {{ kind = 'command', command = ['sh', '-c', {}] }}", json!(script))
}

fn clone_with(agent: &str) -> Checkout {
    let clone = Checkout::new("", &FILES);
    clone.user.configure(&format!("# Mine.\n{agent}\n"));
    clone
}

#[test]
fn commands_are_proved_in_a_clean_sandbox_and_saved_only_when_asked() {
    let clone = clone_with(&agent(("", "sh suite"), WORKS));
    clone.git("remote add origin https://github.com/o/r");
    let configured = || std::fs::read_to_string(clone.user.config_file()).unwrap();
    let before = configured();
    let entry =
        "[[repos]]\nname = \"o/r\"\nsetup = \"cp src/add.sh built.sh\"\ntest = \"sh suite\"\n";
    let ran = clone.run(&["setup"]);
    assert!(ran.code == 0 && ran.out.contains(entry) && ran.err.contains("tries again"), "{ran:?}");
    assert_eq!((configured(), clone.git("status --porcelain")), (before.clone(), String::new()));

    assert_eq!(clone.run(&["setup", "--save"]).code, 0);
    assert_eq!(configured(), format!("{before}\n{entry}"));
    assert_eq!(clone.verify("passed")["ran"], 1);
}

#[test]
fn commands_that_fail_or_test_nothing_are_not_offered() {
    for (commands, why) in [
        (("false", "sh suite"), "failed with status 1"),
        (("", "true"), "puts nonsense in"),
        (("", "sh suite || true"), "no test that passes"),
        (("", ""), "found no way"),
    ] {
        let ran = clone_with(&agent(commands, commands)).run(&["setup", "--save"]);
        assert!(ran.code == 1 && ran.out.contains(why) && !ran.out.contains("test ="), "{ran:?}");
    }
}

#[test]
fn a_set_up_that_cannot_be_repeated_offline_goes_back() {
    let ran = clone_with(&agent(("mkdir ~/.tool && cp src/add.sh built.sh", "sh suite"), WORKS))
        .run(&["setup"]);
    assert!(
        ran.err.contains("repeated without the network") && !ran.out.contains("mkdir"),
        "{ran:?}"
    );
}

#[test]
fn doctor_points_to_it_and_a_named_repository_needs_no_clone() {
    let mut practice = Practice::new();
    practice.set("PATH", std::env::var("PATH").unwrap());
    practice.repo.push(MAINTAINER, "main", &FILES);
    let settings = agent(WORKS, WORKS).replace("agents.main", "agents.mine");
    practice.configure(&format!("{settings}\ndefaults.coder = 'mine'"));
    let doctor = || practice.user.run(&["doctor", "acme/app"]).out;
    assert!(doctor().contains("`fullsend setup acme/app`"), "{}", doctor());
    assert!(practice.user.output(&["setup", "acme/app", "--save"]).contains("Saved."));
    assert!(doctor().contains("acme/app is tested with its configured command"));
}

#[test]
fn saving_keeps_what_the_user_wrote() {
    let repo =
        RepoSettings { forge: None, name: "o/r".parse().unwrap(), policy: Default::default() };
    let saved = |text| with_commands(text, Some(&repo), "a \"b\"\nc", "t").unwrap();
    let listed =
        saved("# Top.\n[[repos]]\nname = 'O/R' # Mine.\ntest = 'old'\n\n[[repos]]\nname = 'o/s'\n");
    assert!(
        listed.starts_with("# Top.\n[[repos]]\nname = 'O/R' # Mine.\ntest = \"t\"\n"),
        "{listed}"
    );
    for text in [listed, saved("repos = [{ name = 'https://github.com/o/r' }]"), saved("\u{feff}")]
    {
        let read: toml::Table = text.parse().unwrap();
        assert_eq!(read["repos"][0]["setup"].as_str(), Some("a \"b\"\nc"));
    }
}
