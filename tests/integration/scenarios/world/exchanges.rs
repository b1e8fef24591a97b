//! Keeps what was said to and by the practice GitHub, for `scripts/test --all` to validate.

use std::collections::HashSet;
use std::sync::{LazyLock, Mutex};
use testkit::github::PracticeGitHub;

const FOLDER: &str = "FULLSEND_TEST_EXCHANGES";

/// Without their ids, times and hashes, most exchanges repeat earlier ones.
static KEPT: LazyLock<Mutex<HashSet<String>>> = LazyLock::new(Mutex::default);

pub fn record(github: &PracticeGitHub) {
    if std::env::var_os(FOLDER).is_some() {
        github.record_exchanges();
    }
}

pub fn save(github: &PracticeGitHub) {
    let Some(folder) = std::env::var_os(FOLDER) else { return };
    let mut exchanges = github.exchanges();
    exchanges.retain(|exchange| {
        let mut form = serde_json::to_string(exchange).unwrap();
        form.retain(|c| !c.is_ascii_hexdigit());
        KEPT.lock().unwrap().insert(format!("{} {form}", exchange.status))
    });
    let file = tempfile::Builder::new().prefix("world").suffix(".json").tempfile_in(folder);
    std::fs::write(file.unwrap().keep().unwrap().1, serde_json::to_vec(&exchanges).unwrap())
        .unwrap();
}
