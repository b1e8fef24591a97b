//! Which URLs name a repository of the configured GitHub.

use fullsend::config::{Config, MergeMode, Secrets};
use fullsend::domain::RepoName;
use proptest::prelude::*;
use std::os::unix::fs::PermissionsExt;

fn named(api_url: &str, url: &str, secrets: &Secrets) -> Result<String, String> {
    let github = format!("github.api_url = '{api_url}'\n");
    let listed = Config::parse(&format!("{github}[[repos]]\nname = '{url}'"), &[], secrets);
    let typed = Config::parse(&github, &[url.parse().unwrap()], secrets);
    assert_eq!(listed.is_ok(), typed.is_ok(), "{url}");
    typed.map(|config| config.repos[0].name.clone().into()).map_err(|error| error.message)
}

#[test]
fn only_urls_of_the_configured_github_are_taken() {
    let (public, enterprise) = ("https://api.github.com", "https://git.example.org:8443/api/v3");
    for (api_url, url, is_taken) in [
        (public, "https://www.GitHub.com/a/b/tree/main", true),
        (public, "github.com/a/b", true),
        (public, "ssh://git@ssh.github.com:443/a/b.git", true),
        (public, "git@github.com-work:a/b.git", true),
        (public, "git@github-work:a/b.git", true),
        (public, "git@work.github.com:a/b.git", true),
        (public, "https://gitlab.example/a/b/proj", false),
        (public, "gitlab.example/a/b", false),
        (public, "git@gitlab.example:a/b.git", false),
        (public, "git@github.com-x.example:a/b.git", false),
        (public, "https://github.com.example/a/b", false),
        (public, "https://github.com:hunter2@other.example/a/b", false),
        (public, "file:///a/b", false),
        (enterprise, "https://git.example.org:8443/a/b", true),
        (enterprise, "git@git.example.org:a/b.git", true),
        (enterprise, "https://github.com/a/b", false),
        ("https://api.acme.ghe.com", "acme@acme.ghe.com:a/b.git", true),
    ] {
        match named(api_url, url, &Secrets::default()) {
            Ok(name) => assert!(is_taken && name == "a/b", "{url}"),
            Err(why) => assert!(!is_taken && !why.contains("hunter2"), "{url}: {why}"),
        }
    }
}

#[test]
fn ssh_says_where_an_alias_leads() {
    let folder = tempfile::tempdir().unwrap();
    let answers = "case $3 in work) echo hostname github.com;; *) echo hostname lab.example;; esac";
    let ssh = folder.path().join("ssh");
    std::fs::write(&ssh, format!("#!/bin/sh\n{answers}\n")).unwrap();
    std::fs::set_permissions(ssh, std::fs::Permissions::from_mode(0o755)).unwrap();
    let secrets = Secrets::from_vars([("PATH", folder.path().to_str().unwrap())]);
    assert!(named("https://api.github.com", "git@work:a/b", &secrets).is_ok());
    assert!(named("https://api.github.com", "git@github-old:a/b", &secrets).is_err());
}

#[test]
fn a_clone_of_another_host_gets_the_defaults() {
    let config = Config::parse("[[repos]]\nname = 'a/b'\nmerge = 'auto'", &[], &Secrets::default());
    let merge = |origin| config.as_ref().unwrap().policy_for_origin(origin).merge;
    assert_eq!(merge(Some("https://github.com/A/b.git")), MergeMode::Auto);
    for origin in [None, Some("https://gitlab.example/a/b"), Some("/a/b")] {
        assert_eq!(merge(origin), MergeMode::Manual);
    }
}

proptest! {
    #![proptest_config(ProptestConfig { cases: 2000, rng_seed: proptest::test_runner::RngSeed::Fixed(1), failure_persistence: None, ..ProptestConfig::default() })]

    #[test]
    fn a_name_keeps_its_host_on_the_way_to_the_daemon(
        text in "(https://|ssh://|git@)?[a-c.@:]{0,6}[:/][a-c./]{1,8}"
    ) {
        if let Ok(name) = text.parse::<RepoName>() {
            let sent = serde_json::from_value::<RepoName>(serde_json::json!(name)).unwrap();
            prop_assert_eq!(sent.host().is_some(), name.host().is_some());
            prop_assert_eq!(sent, name);
        }
    }
}
