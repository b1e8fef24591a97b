use super::user::User;
use fullsend::config::{Config, Provider, Secrets};
use std::fs;

fn written(user: &User) -> Config {
    Config::parse(&fs::read_to_string(user.config_file()).unwrap(), &[], &Secrets::default())
        .unwrap()
}

#[test]
fn init_writes_the_checkout_and_the_agent_but_no_key_and_never_overwrites() {
    let mut user = User::new();
    user.variables.push(("OPENAI_API_KEY", "hunter2".into()));
    user.clone_of("git@github.com:acme/app.git");
    user.output(&["init"]);
    user.assert_fails(&["init", "acme/other"], 1, "exists already");
    let config = written(&user);
    assert_eq!(
        config.repos.iter().map(|repo| repo.name.as_str()).collect::<Vec<_>>(),
        ["acme/app"]
    );
    assert_eq!(config.agents["main"].model.as_ref().unwrap().provider, Provider::Openai);
    assert!(!fs::read_to_string(user.config_file()).unwrap().contains("hunter2"));
}

#[test]
fn a_checkout_from_another_host_is_not_taken_for_a_github_repository() {
    let user = User::new();
    user.assert_fails(&["service", "install"], 2, "There is no repository to watch");
    user.clone_of("https://example.org/acme/github.com");
    user.assert_fails(&["service", "install"], 2, "is not github.com");
    assert!(user.output(&["init"]).contains("Name a repository"));
    assert_eq!(written(&user).repos, []);
}

#[test]
fn a_file_in_the_current_folder_is_never_read() {
    let user = User::new();
    fs::write(user.home().join("fullsend.toml"), "[[repos]]\nname = 'acme/app'").unwrap();
    user.assert_fails(&["service", "install"], 2, "There is no repository to watch");
}

#[cfg(target_os = "linux")]
#[test]
fn the_service_holds_no_secret_and_can_be_removed() {
    let mut user = User::new();
    user.variables = vec![
        ("GH_TOKEN", "hunter2".into()),
        ("ANTHROPIC_API_KEY", "hunter2".into()),
        ("PATH", "/my \"100%\"".into()),
    ];
    fs::write(user.home().join("my file.toml"), "").unwrap();
    for _ in 0..2 {
        let said = user.output(&["service", "install", "acme/app", "--config", "my file.toml"]);
        assert!(
            said.contains("import-environment ANTHROPIC_API_KEY") && !said.contains("hunter2"),
            "{said}"
        );
    }
    let link = user.home().join(".config/systemd/user/default.target.wants/fullsend.service");
    let unit = fs::read_to_string(&link).unwrap();
    let command = format!(
        r#"fullsend" "daemon" "--config" "{}/my file.toml" "acme/app""#,
        user.home().display()
    );
    assert!(
        unit.contains(&command) && unit.contains(r#"Environment="PATH=/my \"100%%\"""#),
        "{unit}"
    );
    assert!(!unit.contains("hunter2"));
    assert!(user.output(&["service", "uninstall"]).starts_with("Removed"));
    assert!(link.symlink_metadata().is_err());
    assert_eq!(user.output(&["service", "uninstall"]), "The service is not installed.\n");
}

#[test]
fn completions_and_the_manual_cover_the_commands() {
    let user = User::new();
    for shell in ["bash", "zsh", "fish"] {
        assert!(user.output(&["completions", shell]).contains("rework"));
    }
    let page = user.output(&["man"]);
    assert!(page.contains(".SS rework") && page.contains("\\-\\-head"), "{page}");
    assert!(page.contains(".SS service install") && page.contains(".PP\nExit status"), "{page}");
}
