//! The scenarios that need only one account, one after the other in a scratch repository on GitHub.
//! `scripts/test-live` names a live one. Without it, the practice GitHub stands in.

use super::forges::{Access, GitClone, GitHubRepo};
use super::{Hosted, checks, issues, main_job, pulls, requests};
use crate::gitea::server::BOT;
use crate::http;
use crate::scenarios::world::{FILES, Practice, Site};
use serde_json::{Value, json};
use std::os::unix::fs::PermissionsExt;
use std::panic::{AssertUnwindSafe, catch_unwind};
use std::process::Command;
use std::time::Duration;
use std::{env, fs};
use testkit::github::MAINTAINER;

const MARK: (&str, &str) =
    (".fullsend-scratch", "fullsend's tests may change anything in this repository.\n");

struct Scratch {
    api: String,
    name: String,
    token: String,
    /// How often the daemon polls.
    interval: Duration,
}

impl Scratch {
    fn live() -> Option<Self> {
        let variable = |name| env::var(format!("FULLSEND_LIVE_{name}")).ok();
        let (api, name, token) = (variable("API")?, variable("REPO")?, variable("TOKEN")?);
        let api = api.trim_end_matches('/').into();
        Some(Self { api, name, token, interval: Duration::from_secs(3) })
    }

    fn on(practice: &Practice) -> Self {
        Self {
            api: practice.github.api_url().as_str().trim_end_matches('/').into(),
            name: practice.name().into(),
            token: practice.github.token_for(MAINTAINER),
            interval: Duration::from_millis(100),
        }
    }

    /// Only reads, and refuses a repository that may hold anyone's work.
    fn open(&self) -> Result<Access, String> {
        let Self { api, name, token, .. } = self;
        let request = http::request(api, &format!("GET /repos/{name}"), &Value::Null);
        let request = request.bearer_auth(token).header("x-github-api-version", "2022-11-28");
        let (status, found) = http::send(request).map_err(|error| format!("{error:?}"))?;
        let Some(url) = found["clone_url"].as_str() else {
            return Err(format!("{name} cannot be read: {status} {}.", found["message"]));
        };
        let access = Access {
            name: name.clone(),
            api: api.clone(),
            tokens: vec![(MAINTAINER, token.clone()), (BOT, token.clone())],
            clone: GitClone::new(url, token),
        };
        let is_empty =
            !access.clone.has_references() && access.get("/issues?state=all") == json!([]);
        let is_marked = || {
            found["default_branch"] == "main"
                && access.clone.show(&format!("main:{}", MARK.0)).is_some()
        };
        if !is_empty && !is_marked() {
            return Err(format!(
                "{name} is not empty, and its default branch is not a `main` with the file {}. \
                 Nothing was changed. Name a new, empty repository.",
                MARK.0
            ));
        }
        if found["permissions"]["admin"] != true {
            return Err(format!("The token has to administer {name}, to protect its branch."));
        }
        Ok(access)
    }

    /// Gives the names of the scenarios that failed.
    fn run(&self) -> Result<Vec<&'static str>, String> {
        let all = [
            main_job::ONE_ACCOUNT,
            requests::ONE_ACCOUNT,
            issues::ONE_ACCOUNT,
            checks::ONE_ACCOUNT,
            pulls::ONE_ACCOUNT,
        ];
        let mut failed = Vec::new();
        for (name, scenario) in all.concat() {
            let access = self.open()?;
            tidy(&access);
            access.clone.replace_files(&[FILES, &[MARK]].concat());
            // Times are whole seconds, and what came before must be older than the new watch.
            std::thread::sleep(self.interval + Duration::from_secs(1));
            let forge = Hosted::direct(GitHubRepo::live(access), self.interval);
            let passed = catch_unwind(AssertUnwindSafe(|| scenario(forge))).is_ok();
            println!("{} {name}", if passed { "ok    " } else { "FAILED" });
            failed.extend((!passed).then_some(name));
        }
        tidy(&self.open()?);
        Ok(failed)
    }
}

/// Lifts the protection of `main`, and closes what is open.
fn tidy(access: &Access) {
    // This is refused where there is none.
    http::send(access.request(MAINTAINER, "DELETE /branches/main/protection", &Value::Null))
        .unwrap();
    for item in access.get("/issues?state=open&per_page=100").as_array().unwrap() {
        let kind = if item["pull_request"].is_null() { "issues" } else { "pulls" };
        let route = format!("PATCH /{kind}/{}", item["number"]);
        access.call(MAINTAINER, &route, json!({"state": "closed"}));
    }
}

#[test]
#[ignore = "slow: needs scripts/test --all"]
fn the_scenarios_for_one_account_pass_in_a_scratch_repository() {
    let practice = Practice::new(&[]);
    let scratch = Scratch::live().unwrap_or_else(|| Scratch::on(&practice));
    let failed = scratch.run().unwrap_or_else(|refusal| panic!("{refusal}"));
    assert!(failed.is_empty(), "{failed:#?}");
}

#[test]
fn a_repository_that_is_neither_empty_nor_marked_is_refused_untouched() {
    let [with_code, with_an_issue, marked_aside] = [FILES, &[], FILES].map(Practice::new);
    with_an_issue.repo.open_issue(MAINTAINER, "A plan", "");
    marked_aside.repo.push(MAINTAINER, "other", &[MARK]);
    for practice in [&with_code, &with_an_issue, &marked_aside] {
        assert!(Scratch::on(practice).run().unwrap_err().contains("is not empty"));
        assert!(!practice.github.requests().iter().any(|request| request.is_write()));
    }
    with_code.repo.push(MAINTAINER, "main", &[MARK]);
    assert!(Scratch::on(&with_code).open().is_ok());

    let writers =
        Scratch { token: with_code.github.token_for("writer"), ..Scratch::on(&with_code) };
    assert!(writers.run().unwrap_err().contains("has to administer"));
    let missing = Scratch { name: "practice/missing".into(), ..Scratch::on(&with_code) };
    assert!(missing.run().unwrap_err().contains("cannot be read: 404"));
}

#[test]
fn the_script_says_what_it_would_leave_and_passes_the_refusal_on() {
    let (practice, folder) = (Practice::new(FILES), tempfile::tempdir().unwrap());
    let scratch = Scratch::on(&practice);
    // Stands for Cargo, which would build and run this very program.
    let cargo = "#!/bin/sh\nwhile [ $# -gt 0 ] && [ \"$1\" != -- ]; do shift; done\n\
        [ $# -eq 0 ] || { shift; exec \"$TESTS\" \"$@\"; }\n";
    fs::write(folder.path().join("cargo"), cargo).unwrap();
    fs::set_permissions(folder.path().join("cargo"), fs::Permissions::from_mode(0o755)).unwrap();
    let output = Command::new(concat!(env!("CARGO_MANIFEST_DIR"), "/scripts/test-live"))
        .arg(&scratch.name)
        .env_clear()
        .env("PATH", format!("{}:{}", folder.path().display(), env::var("PATH").unwrap()))
        .envs([("GH_TOKEN", &scratch.token), ("GITHUB_API_URL", &scratch.api)])
        .env("HOME", folder.path())
        .env("TESTS", env::current_exe().unwrap())
        .output()
        .unwrap();
    let said = String::from_utf8_lossy(&output.stderr);
    assert!(said.contains("It leaves behind") && said.contains("is not empty"), "{said}");
    assert!(!output.status.success() && !said.contains(&scratch.token));
    assert!(!practice.github.requests().iter().any(|request| request.is_write()));
}
