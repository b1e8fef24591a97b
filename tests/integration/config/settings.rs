use super::parse;
use fullsend::config::{AgentKind, Config, MergeMode, Policy, Provider, Secrets};
use fullsend::domain::{Label, MergeMethod};
use std::time::Duration;

const EXAMPLE: &str = include_str!("../../../fullsend.example.toml");

#[test]
fn the_example_shows_the_real_defaults_and_valid_examples() {
    let defaults = parse("[[repos]]\nname = 'owner/repo'");
    assert_eq!(parse(EXAMPLE), defaults);

    let switched_on =
        |line| str::strip_prefix(line, '#').filter(|rest| !rest.starts_with(' ')).unwrap_or(line);
    let mut full = parse(&EXAMPLE.lines().map(switched_on).collect::<Vec<_>>().join("\n"));
    assert_eq!(full.forges.remove("work").unwrap().host(), "git.example.org");
    let app = full.github.app.take().unwrap();
    assert_eq!(app.private_key_path.to_str(), Some("/home/me/.config/fullsend/app.pem"));
    let local = full.agents.remove("local").unwrap().model.unwrap();
    assert_eq!((local.api_key_env, local.context_tokens), (None, Some(65536)));
    assert_eq!(full.agents.remove("mine").unwrap().model, None);
    assert_eq!(full.dashboard.theme.take().as_deref(), Some("dark"));
    fullsend::tui::Keymap::new(&std::mem::take(&mut full.dashboard.keys)).unwrap();
    let policy = Policy {
        setup: Some("cargo test --no-run".into()),
        test: Some("cargo test".into()),
        lint: Some("cargo clippy".into()),
        image: Some("rust:1".into()),
        allow_hosts: vec!["example.org".into()],
        merge_method: Some(MergeMethod::Squash),
        review_instructions: Some("Public functions need a doc comment.".into()),
        labels: [(Label::NeedsHuman, "help wanted".into())].into(),
        ..Policy::default()
    };
    assert_eq!(std::mem::take(&mut full.repos[0].policy), policy);
    assert_eq!(full, defaults);
}

#[test]
fn named_repositories_are_watched_with_their_entry_or_the_defaults() {
    let text = "[defaults]\nmerge = 'auto'\nauto_code = false\n[[repos]]\nname = 'a/one'\nauto_code = true\n[[repos]]\nname = 'a/two'";
    assert_eq!(parse(text).repos.len(), 2);
    let named = ["A/One", "b/new", "a/one"].map(|name| name.parse().unwrap());
    let config = Config::parse(text, &named, &Secrets::default()).unwrap();
    let seen: Vec<_> = config
        .repos
        .iter()
        .map(|repo| (repo.name.as_str(), repo.policy.merge, repo.policy.auto_code))
        .collect();
    assert_eq!(seen, [("a/one", MergeMode::Auto, true), ("b/new", MergeMode::Auto, false)]);
    assert!(config.repo(&"a/two".parse().unwrap()).is_none());
}

#[test]
fn a_file_as_people_save_it_works_like_a_clean_one() {
    let clean = "[[repos]]\nname = 'o/r'\nmerge = 'auto'\ncoder = 'main'\nallow_hosts = ['example.org']\ntest = '''\na\nb'''";
    let messy = "\u{feff}[[repos]]\r\nname = ' https://github.com/O/R.git '\r\nmerge = 'Auto '\r\ncoder = ' main'\r\n\
                 allow_hosts = ['https://Example.org/']\r\ntest = '''\r\na\r\nb\r\n'''\r\n";
    assert_eq!(parse(messy), parse(clean));
}

#[test]
fn durations_take_their_usual_spellings() {
    for (text, millis) in [
        ("'0s'", 0),
        ("0", 0),
        ("'100ms'", 100),
        ("'1.5s'", 1500),
        ("'1h 30m'", 5_400_000),
        ("'2 minutes'", 120_000),
        ("'1d'", 86_400_000),
    ] {
        assert_eq!(
            parse(&format!("github.write_interval = {text}")).github.write_interval,
            Duration::from_millis(millis)
        );
    }
}

#[test]
fn each_kind_of_agent_has_its_provider() {
    let config = parse(
        "[agents]\nclaude = { kind = 'claude-code', command = ['~/bin/claude'] }\ncodex = { kind = 'codex' }\n\
         metered = { kind = 'command', command = ['x'], provider = 'openai' }\nnamed = { model = 'gpt-x' }",
    );
    let provider = |name: &str| config.agents[name].model.as_ref().unwrap().provider;
    assert_eq!(
        ["claude", "codex", "metered", "named"].map(provider),
        [Provider::Anthropic, Provider::Openai, Provider::Openai, Provider::Openai]
    );
    assert_eq!(config.agents["claude"].command, ["/home/me/bin/claude"]);
    assert_eq!(config.agents["main"].kind, AgentKind::Builtin);
}

#[test]
fn the_dashboard_takes_a_key_or_several() {
    let dashboard =
        parse("[dashboard]\ntheme = 'light'\nkeys = { approve = 'A', quit = ['q', 'Q'] }")
            .dashboard;
    assert_eq!(dashboard.theme.as_deref(), Some("light"));
    assert_eq!(
        (dashboard.keys["approve"].join(""), dashboard.keys["quit"].join("")),
        ("A".into(), "qQ".into())
    );
}
