//! The main job with rootless Podman, the real agent CLIs, and real projects.

use super::main_job::assert_merged_and_traced;
use super::world::World;
use crate::sandbox::user::{IMAGE, Unprivileged};
use fullsend::config::Provider;
use fullsend::domain::{Row, State};
use serde_json::json;
use std::net::SocketAddr;
use std::path::Path;
use testkit::github::MAINTAINER;
use testkit::model::{Api, Job};

fn settle_a_split(world: &World) {
    let (issue, pull) = world.split();
    world.ok("approve 1");
    world.ok("merge 1");
    assert_merged_and_traced(world, issue, pull);
}

#[test]
#[ignore = "needs scripts/test --all"]
fn in_rootless_podman_as_an_unprivileged_user() {
    let (user, mut world) = (Unprivileged::find(), World::new(&format!("image = \"{IMAGE}\"")));
    user.give(&world.home());
    std::fs::set_permissions(world.scratch(), std::os::unix::fs::PermissionsExt::from_mode(0o755))
        .unwrap();
    let mut daemon = user.command(Path::new(env!("CARGO_BIN_EXE_fullsend")));
    daemon.arg("daemon").envs(world.env.clone()).env("PATH", &user.path).env("HOME", world.home());
    world.launch(daemon);
    world.until("the first sync", || world.overview().is_some_and(|all| all.repos[0].synced));
    world.cast.codes("echo 'echo Hello' > greet.sh; test -e /run/.containerenv && echo in podman");
    settle_a_split(&world);
    assert!(
        world.model.requests().iter().any(|request| request.turn.last_output.contains("in podman"))
    );
    world.stop();
}

#[test]
#[ignore = "needs scripts/test --all"]
fn with_claude_code_and_codex_on_a_mixed_panel() {
    let tools = std::env::var("FULLSEND_TEST_TOOLS").expect("set by scripts/test");
    let mut world = World::new("");
    world.set_env("OPENAI_API_KEY", "another-practice-key");
    let agent = |kind: &str, provider| {
        let program =
            format!("{tools}/agent-clis/node_modules/.bin/{}", kind.trim_end_matches("-code"));
        let base_url = world.model.base_url(provider);
        format!(
            "[agents.{kind}]\nkind = \"{kind}\"\ncommand = [\"{program}\"]\nbase_url = \"{base_url}\"\n"
        )
    };
    world.settings = format!(
        "triage = \"codex\"\ncoder = \"claude-code\"\nreviewers = [\"codex\", \"claude-code\", \"main\"]\n{}{}",
        agent("claude-code", Provider::Anthropic),
        agent("codex", Provider::Openai)
    );
    world.save_configuration(&world.configuration());
    world.start();
    settle_a_split(&world);
    let requests = world.model.requests();
    assert!(
        requests
            .iter()
            .any(|request| request.turn.job == Job::Triage && request.api == Api::Responses)
    );
    assert!(world.detail(1).runs.iter().all(|run| run.cost_usd > 0.0));
}

/// With the project's own default `setup` and `test`, and this computer's toolchain.
fn fix_project(files: &[(&str, &str)], add_test: &str, fix: &str, test_command: &str) {
    let mut world = World::with_files("# test = the project's own", files);
    // Toolchains, and how their clients reach a registry from here.
    let is_wanted = |name: &str| {
        ["PATH", "PYENV_ROOT", "PIP_CERT"].contains(&name)
            || name.starts_with("SSL_CERT")
            || name.contains("_CA_")
            || name.to_lowercase().ends_with("_proxy")
    };
    std::env::vars()
        .filter(|(name, _)| is_wanted(name))
        .for_each(|(name, value)| world.set_env(&name, &value));
    let home = std::env::var("HOME").unwrap();
    for (name, folder) in [("RUSTUP_HOME", ".rustup"), ("CARGO_HOME", ".cargo")] {
        world.set_env(name, &std::env::var(name).unwrap_or(format!("{home}/{folder}")));
    }
    world.start();
    world.cast.runs(
        Job::Triage,
        add_test,
        json!({"outcome": "ready", "summary": "It is one short."}),
    );
    world.cast.codes(fix);
    let issue = world.open_bug(MAINTAINER);
    for _ in 0..8 {
        let at_rest = || {
            world
                .row(issue)
                .filter(|row| matches!(row.status.state, State::Blocked | State::ReadyForMerge))
        };
        world.until("the flow to rest", || at_rest().is_some());
        // A registry mirror at a private address has to be allowed, as its maintainer would.
        let Row { refused_hosts: refused, since, .. } = at_rest().unwrap();
        let Some(mirror) = refused
            .iter()
            .find(|host| fullsend::domain::host_opened_by(host).parse::<SocketAddr>().is_ok())
        else {
            break;
        };
        world.ok(&format!("allow 1 --host {mirror}"));
        world.until("another try", || world.row(issue).unwrap().since != since);
    }
    let detail = world.detail(issue);
    assert_eq!(detail.row.status.state, State::ReadyForMerge, "{:#?}", detail.trouble);
    world.ok("merge 1");
    world.post_with(issue, "flow trace");
    assert!(world.posts(issue)[0].contains("with a failing test"), "{}", world.posts(issue)[0]);
    let report = world.repo.pull(2).body;
    assert!(report.contains(&format!("{test_command}` passes")), "{report}");
}

#[test]
#[ignore = "needs scripts/test --all"]
fn on_a_cargo_project() {
    let manifest =
        "[package]\nname = \"small\"\nedition = \"2021\"\n[dependencies]\nitoa = \"1\"\n";
    let library = "pub fn answer() -> String { itoa::Buffer::new().format(41).into() }";
    let add_test = r#"mkdir tests; echo '#[test] fn it() { assert_eq!(small::answer(), "42") }' > tests/it.rs"#;
    fix_project(
        &[("Cargo.toml", manifest), ("src/lib.rs", library)],
        add_test,
        "sed -i s/41/42/ src/lib.rs",
        "cargo test --workspace --no-fail-fast",
    );
}

#[test]
#[ignore = "needs scripts/test --all"]
fn on_an_npm_project() {
    let files = [
        (
            "package.json",
            r#"{"scripts": {"test": "node test.js"}, "dependencies": {"ms": "2.1.3"}}"#,
        ),
        ("index.js", "exports.wait = require('ms')('41s');\n"),
        ("test.js", "const { wait } = require('.');\n"),
    ];
    fix_project(
        &files,
        r#"echo "require('assert').equal(wait, 42000)" >> test.js"#,
        "sed -i s/41/42/ index.js",
        "npm test",
    );
}

#[test]
#[ignore = "needs scripts/test --all"]
fn on_a_python_project() {
    let files = [
        ("requirements.txt", "six\n"),
        ("small.py", "import six\nANSWER = six.ensure_str(b'41')\n"),
        (
            "test_small.py",
            "from small import ANSWER\ndef test_text():\n    assert isinstance(ANSWER, str)\n",
        ),
    ];
    fix_project(
        &files,
        r#"echo "    assert ANSWER == '42'" >> test_small.py"#,
        "sed -i s/41/42/ small.py",
        "pytest --continue-on-collection-errors",
    );
}
