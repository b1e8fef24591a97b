//! `[forges]`: which forge a repository is on, and where each token goes.

use fullsend::config::{Config, Secrets};
use fullsend::domain::{ItemRef, RepoName};

const FORGES: &str = "
forges.work = { kind = 'gitea', url = 'https://git.example.org', token_env = 'WORK' }
forges.lab = { kind = 'Forgejo', url = 'https://lab.example:3000/code/', token_env = 'LAB' }
forges.corp = { kind = 'github', url = 'https://hub.example', token_env = 'CORP' }
";

fn parse(rest: &str, named: &[&str]) -> Result<Config, String> {
    let named: Vec<RepoName> = named.iter().map(|name| name.parse().unwrap()).collect();
    Config::parse(&format!("{FORGES}{rest}"), &named, &Secrets::default()).map_err(|it| it.message)
}

#[test]
fn a_url_picks_its_forge() {
    for (url, expected) in [
        ("a/b", Some((None, "a/b"))),
        ("https://github.com/a/b", Some((None, "a/b"))),
        ("https://git.example.org:443/j.doe/b.git", Some((Some("work"), "j.doe/b"))),
        ("ssh://git@git.example.org:2222/a/b.git", Some((Some("work"), "a/b"))),
        ("https://lab.example:3000/code/a/b/src/branch/main", Some((Some("lab"), "a/b"))),
        ("git@lab.example:a/b.git", Some((Some("lab"), "a/b"))),
        ("hub.example/a/b", Some((Some("corp"), "a/b"))),
        ("https://lab.example/code/a/b", None),
        ("https://lab.example:3000/other/a/b", None),
        ("https://git.example.org:8443/a/b", None),
        ("gitlab.example/a", None),
    ] {
        for config in [parse("", &[url]), parse(&format!("[[repos]]\nname = '{url}'"), &[])] {
            let repo = config.as_ref().ok().map(|config| &config.repos[0]);
            assert_eq!(repo.map(|it| (it.forge.as_deref(), it.name.as_str())), expected, "{url}");
        }
    }
    let config = parse("", &[]).unwrap();
    let apis: Vec<_> = config.forges.values().map(|forge| forge.api_url.as_str()).collect();
    let lab = "https://lab.example:3000/code/api/v1";
    assert_eq!(apis, ["https://hub.example/api/v3", lab, "https://git.example.org/api/v1"]);
}

#[test]
fn an_items_url_reaches_the_daemon_whole() {
    let config = parse("[[repos]]\nname = 'a/b'\nforge = 'lab'", &["a/b"]).unwrap();
    assert_eq!(config.forges_in_use().map(|it| it.table()).collect::<Vec<_>>(), ["[forges.lab]"]);
    let found = |url: &str| {
        let sent = serde_json::json!(url.parse::<ItemRef>().unwrap());
        let item: ItemRef = serde_json::from_value(sent).unwrap();
        let name = config.own_repo(&item.repo.unwrap(), &Secrets::default())?;
        Ok::<_, String>(format!("{name}#{}", item.number))
    };
    assert_eq!(found("https://lab.example:3000/code/a/b/pulls/7/files").unwrap(), "a/b#7");
    assert!(found("https://github.com/a/b/pull/7").unwrap_err().contains("on both"));
}

#[test]
fn mistakes_are_explained() {
    let forge = |keys: &str| format!("forges.x = {{ {keys} }}");
    let whole = |url: &str, variable: &str| {
        forge(&format!("kind = 'gitea', url = '{url}', token_env = '{variable}'"))
    };
    for (text, expected) in [
        ("repos = [{ name = 'a/b' }, { name = 'A/b', forge = 'work' }]".into(), "on both"),
        ("repos = [{ name = 'a/b', forge = 'wrok' }]".into(), "use \"work\""),
        ("repos = [{ name = 'github.com/a/b', forge = 'work' }]".into(), "git.example.org"),
        (forge("url = 'https://x.example'"), "needs `kind`"),
        (forge("kind = 'gitlab'"), "forgejo"),
        (forge("kind = 'gitea', url = 'https://x.example'"), "needs `token_env`"),
        (whole("http://x.example", "X"), "Use https"),
        (whole("https://x.example", "GH_TOKEN"), "[github] reads that"),
        (
            whole("https://x.example", "GITHUB_ENTERPRISE_TOKEN")
                + "\ngithub.api_url = 'https://old.example/api/v3'",
            "[github] reads that",
        ),
        (whole("https://x.example", "WORK"), "[forges.work] reads that"),
    ] {
        let message = parse(&text, &[]).unwrap_err();
        assert!(message.contains(expected), "{text}: {message}");
    }
    assert!(parse("", &["a/b", "git.example.org/a/b"]).unwrap_err().contains("on both"));
}

#[tokio::test]
async fn a_named_forge_takes_only_its_own_token() {
    let config = parse("", &[]).unwrap();
    let secrets =
        Secrets::from_vars([("GH_TOKEN", "a"), ("GH_ENTERPRISE_TOKEN", "b"), ("LAB", "c")]);
    for (name, has_token) in [("work", false), ("corp", false), ("lab", true)] {
        assert_eq!(secrets.forge_token(config.forge(Some(name))).await.is_ok(), has_token);
    }
}

#[test]
fn a_change_of_forge_needs_a_restart() {
    let old = parse("repos = [{ name = 'a/b' }]", &[]).unwrap();
    let mut new = parse("repos = [{ name = 'a/b', forge = 'lab' }]", &[]).unwrap();
    new.forges.get_mut("lab").unwrap().requests_per_minute = 1;
    assert_eq!(old.keys_that_need_a_restart(&new), ["`forge`"]);
    new.forges.get_mut("lab").unwrap().token_env = Some("OTHER".into());
    assert_eq!(old.keys_that_need_a_restart(&new), ["[forges]", "`forge`"]);
}

#[test]
fn saved_commands_keep_a_repository_on_its_forge() {
    let url = "https://lab.example:3000/code/a/b";
    let repo = parse("", &[url]).unwrap().repos.remove(0);
    for listed in [String::new(), format!("[[repos]]\nname = '{url}'")] {
        let text = fullsend::config::with_commands(&listed, Some(&repo), "s", "t").unwrap();
        let saved = parse(&text, &[]).unwrap().repos;
        assert_eq!((saved.len(), &saved[0].forge), (1, &repo.forge));
        assert_eq!(saved[0].policy.test.as_deref(), Some("t"));
    }
}
