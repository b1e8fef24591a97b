use super::{parse, script};
use fullsend::config::{Config, Provider, Secrets};
use secrecy::ExposeSecret;

#[tokio::test]
async fn the_token_comes_from_the_variables_and_then_from_gh_for_the_configured_host() {
    let folder = tempfile::tempdir().unwrap();
    script(&folder.path().join("gh"), "echo \"$1,$2,$3,$4\"");
    let path = ("PATH", folder.path().to_str().unwrap());
    let github = parse("github.api_url = 'https://git.example.org/api/v3'").github;
    let token = async |vars: &[(&str, &str)]| {
        let token = Secrets::from_vars(vars.iter().copied()).forge_token(&github).await;
        token
            .map(|token| token.expose_secret().to_owned())
            .unwrap_or_else(|trouble| trouble.to_string())
    };
    assert_eq!(
        token(&[("GH_TOKEN", " first\r\n"), ("GITHUB_TOKEN", "second"), path]).await,
        "first"
    );
    assert_eq!(token(&[("GH_TOKEN", ""), ("GITHUB_TOKEN", "second"), path]).await, "second");
    assert_eq!(token(&[path]).await, "auth,token,--hostname,git.example.org");
    assert!(token(&[("GH_TOKEN", "two words")]).await.starts_with("GH_TOKEN holds a space"));
    assert_eq!(
        token(&[]).await,
        "There is no GitHub token for git.example.org. Set GH_TOKEN, or run `gh auth login --hostname git.example.org`."
    );
    assert_eq!(parse("").github.host(), "github.com");
}

#[test]
fn the_default_agent_follows_the_key_that_is_set() {
    let named = ["o/r".parse().unwrap()];
    for (variable, provider) in
        [("ANTHROPIC_API_KEY", Provider::Anthropic), ("OPENAI_API_KEY", Provider::Openai)]
    {
        let secrets = Secrets::from_vars([(variable, "hunter2")]);
        let config = Config::parse("", &named, &secrets).unwrap();
        let model = config.agents["main"].model.as_ref().unwrap();
        assert_eq!(model.provider, provider);
        assert!(
            fullsend::model::catalog::listed(&model.name).is_some(),
            "the budgets need its price"
        );
        assert_eq!(secrets.model_key(model).unwrap().unwrap().expose_secret(), "hunter2");
        assert_eq!(config.check_keys(&secrets), Ok(()));
        assert!(!format!("{secrets:?} {config:?}").contains("hunter2"));
    }
}

#[test]
fn only_agents_in_use_need_their_key() {
    let check = |text: &str| {
        parse(&format!("{text}\n[[repos]]\nname = 'o/r'")).check_keys(&Secrets::default())
    };
    assert!(check("").unwrap_err().remedy.starts_with("Set ANTHROPIC_API_KEY or OPENAI_API_KEY"));
    assert!(
        check("agents.main = { provider = 'openai', api_key_env = 'MINE' }")
            .unwrap_err()
            .remedy
            .starts_with("Set MINE")
    );
    let own = "agents.own = { kind = 'command', command = ['x'] }\ndefaults = { triage = 'own', coder = 'own', reviewers = ['own'] }";
    assert_eq!(check(own), Ok(()));
}
