//! Tests of the configuration.

mod files;
mod forges;
mod hosts;
mod mistakes;
mod secrets;
mod settings;

use fullsend::config::{Config, Secrets};

fn parse(text: &str) -> Config {
    Config::parse(text, &[], &Secrets::from_vars([("HOME", "/home/me")])).unwrap()
}

/// Another process writes it: a file that any thread here has open for writing cannot be run.
pub fn script(path: &std::path::Path, body: &str) {
    let write = r#"printf '#!/bin/sh\n%s\n' "$1" > "$0" && chmod +x "$0""#;
    let mut shell = std::process::Command::new("/bin/sh");
    assert!(shell.env_clear().args(["-c", write]).arg(path).arg(body).status().unwrap().success());
}
