use super::token;
use fullsend::guard::{SecretFound, find_secrets, redact_secrets};

fn pem(edge: &str) -> String {
    format!("-----{edge} RSA {} KEY-----", "PRIVATE")
}

#[test]
fn known_tokens_are_found_with_their_line() {
    for (secret, kind) in [
        (token("ghp_", 36), "GitHub token"),
        (token("github_pat_", 82), "GitHub token"),
        (token("sk-ant-api03-", 95), "Anthropic key"),
        (token("sk-proj-", 120), "OpenAI key"),
        (token("AKIA", 16).to_uppercase(), "AWS access key"),
        (token("AIza", 35), "Google API key"),
        (token("xoxb-", 50), "Slack token"),
    ] {
        let file = [b"\xff\n\nkey=\"", secret.as_bytes(), b"\""].concat();
        assert_eq!(find_secrets(&file), [SecretFound { line: 3, kind }]);
        assert_eq!(redact_secrets(&format!("é\\n{secret}.")), format!("é\\n(redacted {kind})."));
    }
}

#[test]
fn a_private_key_is_redacted_whole() {
    for line_end in ["\n", "\r\n", "\\n", "\n+    "] {
        let key =
            [pem("BEGIN"), token("", 64), token("", 64), token("", 9), pem("END")].join(line_end);
        assert_eq!(redact_secrets(&format!("a {key} b")), "a (redacted private key) b");
    }
}

#[test]
fn placeholders_and_ordinary_text_raise_no_alarm() {
    for text in [
        format!("ghp_{}", "x".repeat(36)),
        format!("AKIA{}EXAMPLE", "IOSFODNN7"),
        format!("if line == \"{}\" {{ parse() }}", pem("BEGIN")),
        "sk-ant-your-own-key-goes-right-here".into(),
        token("task-", 40),
        token("sha512-", 88),
        "npm_config_cache ASIAN_LANGUAGES_AND_SCRIPTS hf_hub_download".into(),
    ] {
        assert_eq!(find_secrets(text.as_bytes()), [], "{text}");
    }
}
