use fullsend::config::{Config, Secrets};

fn mistake(text: &str) -> String {
    Config::parse(text, &[], &Secrets::default()).unwrap_err().to_string()
}

#[test]
fn an_unknown_key_names_its_line_and_the_nearest_known_one() {
    assert_eq!(
        mistake("\u{feff}[github]\r\n\r\npol_interval = '1s'\r\n"),
        "line 3: unknown key `pol_interval` in [github]. The nearest known key is `poll_interval`."
    );
    for (text, line, nearest) in [
        ("\n[default]", 2, "defaults"),
        ("[[repo]]\nname = 'o/r'", 1, "repos"),
        ("[agent.x]\n[defaults]\ncoder = 'x'", 1, "agents"),
        ("[[repos]]\nnmae = 'o/r'", 2, "name"),
        ("[[repos]]\nname = 'o/r'\nreviewer = ['main']", 3, "reviewers"),
        ("[agents.a]\nkind = 'command'\ncomand = ['x']", 3, "command"),
        ("[agents.a]\nprice = { input = 1, ouput = 2 }", 2, "output"),
        ("[defaults.labels]\nnot_ready = 'x'", 2, "not-ready"),
    ] {
        let message = mistake(text);
        assert!(message.starts_with(&format!("line {line}: unknown key")), "{message}");
        assert!(message.contains(&format!("nearest known key is `{nearest}`")), "{message}");
    }
}

#[test]
fn a_wrong_value_names_its_line_and_the_remedy() {
    for (text, expected) in [
        ("[github]\napi_url = 'http://example.org'", "plain http is only for this computer"),
        ("[github]\napi_url = 'https://github.com'", "https://api.github.com"),
        ("[github]\npoll_interval = 3", "Write it like \"500ms\""),
        ("[github]\npoll_interval = '0s'", "more than 0"),
        ("[github]\nwrite_interval = '-1s'", "not a length of time"),
        ("[sandbox]\nruntime = 'none'", "`podman`"),
        ("[sandbox]\nmax_parallel = 0", "at least 1"),
        ("[sandbox]\nmax_parallel = -1", "expected a whole number"),
        ("[budget]\nday_usd = 0", "more than 0"),
        ("[budget]\nday_usd = nan", "more than 0"),
        ("[defaults]\nreviewers = []", "at least one reviewer"),
        ("[defaults]\nreviewers = ['mian']", "Add [agents.mian], or use \"main\""),
        ("[defaults]\nauto_code = 'no'", "true or false"),
        ("[defaults]\nduplicate_threshold = 90", "from 0 to 1"),
        ("[defaults]\nprotected_paths = ['[a']", "not a pattern"),
        ("[defaults]\nlabels = { duplicate = 'Not-Ready' }", "two labels"),
        ("[[repos]]\nname = 'nothing'", "OWNER/REPO"),
        ("repos = [{ name = 'o/r' },\n{ name = 'O/R' }]", "listed twice"),
        ("\n[repos]\nname = 'o/r'", "[[repos]]"),
        ("\n[agents.a]\nkind = 'command'", "needs `command`"),
        ("\n[agents.a]\nprovider = 'openai-compatible'", "needs `base_url`"),
        ("\n[agents.a]\nbase_url = 'https://example.org'", "needs `provider`"),
        ("\n[agents.a]\nkind = 'codex'\nprovider = 'anthropic'", "runs Codex"),
        ("[budget]\nday_usd\u{a0}= 5", "no-break space"),
        ("[defaults]\nmerge = “auto”", "curly quotes"),
        ("[budget]\nday_usd = $5", "not valid TOML"),
    ] {
        let message = mistake(text);
        assert!(message.starts_with("line 2: ") && message.contains(expected), "{text}: {message}");
    }
}

#[test]
fn a_pasted_secret_is_not_repeated() {
    for text in [
        "[agents.a]\napi_key_env = 'sk-hunter2'",
        "[github]\napi_url = 'https://me:hunter2@example.org'",
    ] {
        assert!(!mistake(text).contains("hunter2"));
    }
}

#[test]
fn a_key_in_the_wrong_table_is_sent_to_its_own() {
    for (text, advice) in [
        ("merge = 'auto'", "`merge` in [defaults]. Move it there."),
        ("[[repos]]\nname = 'o/r'\ntheme = 'light'", "`theme` in [dashboard]. Move it there."),
        ("[defaults]\nmodel = 'm'", "`model` in [agents.main]. Move it there."),
        ("[github]\nday_usd = 1", "`day_usd` in [budget]. Move it there."),
        ("[github]\ntoken = 'hunter2'", "Secrets come from the environment, never from this file."),
        ("[budget]\n\"day\\n'usd\" = 1", "The nearest known key is `day_usd`."),
    ] {
        assert!(mistake(text).ends_with(advice), "{}", mistake(text));
    }
}
