//! Checks recorded traffic against GitHub's published OpenAPI description.

use serde::Deserialize;
use std::path::PathBuf;
use std::process::Command;
use testkit::github::{Exchange, PracticeGitHub};

#[derive(Debug, Deserialize)]
pub struct Findings {
    /// The ids of the operations that succeeded at least once.
    pub operations: Vec<String>,
    pub problems: Vec<String>,
}

/// Where `scripts/install.d/openapi.sh` put the npm packages.
pub fn node_modules() -> PathBuf {
    let tools =
        std::env::var_os("FULLSEND_TEST_TOOLS").expect("run this through scripts/test --all");
    PathBuf::from(tools).join("openapi/node_modules")
}

pub fn validate(exchanges: &[Exchange]) -> Findings {
    let home = tempfile::tempdir().unwrap();
    let input = home.path().join("exchanges.json");
    std::fs::write(&input, serde_json::to_vec(exchanges).unwrap()).unwrap();
    let output = Command::new("node")
        .arg(concat!(env!("CARGO_MANIFEST_DIR"), "/tests/integration/github/openapi.cjs"))
        .arg(input)
        .env_clear()
        .env("PATH", std::env::var_os("PATH").unwrap())
        .env("HOME", home.path())
        .env("NODE_PATH", node_modules())
        .output()
        .expect("node is installed");
    assert!(output.status.success(), "{}", String::from_utf8_lossy(&output.stderr));
    serde_json::from_slice(&output.stdout).unwrap()
}

/// Fails unless everything since `record_exchanges` fits the description. Gives the operations.
#[track_caller]
pub fn assert_conforms(github: &PracticeGitHub) -> Vec<String> {
    let exchanges = github.exchanges();
    assert!(!exchanges.is_empty(), "nothing was recorded: call record_exchanges first");
    let findings = validate(&exchanges);
    assert!(findings.problems.is_empty(), "{}", findings.problems.join("\n"));
    findings.operations
}
