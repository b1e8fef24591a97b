use super::server::{BOT, OWNER};
use super::site::{Site, eventually, web};
use fullsend::domain::{CheckState, Standing, StatusState};
use fullsend::forge::Write;
use serde_json::{Value, json};

const WORKFLOW: &str =
    "name: CI\non: pull_request\njobs:\n  test:\n    runs-on: any\n    steps:\n      - run: make\n";

#[tokio::test]
#[ignore = "needs scripts/test --all"]
async fn a_required_check_is_a_pattern() {
    let site = Site::new().await;
    site.commit("topic", "new", "text");
    let pull = site.open_pull("topic", "A").await;
    let checks = async || site.forge.checks(&site.name, &pull).await.unwrap();
    assert_eq!(checks().await.standing(), Standing::Green(0));
    let rule = json!({"rule_name": "main", "required_approvals": 1, "enable_status_check": true,
        "status_check_contexts": ["ci/*", "fullsend/*"]});
    site.by(OWNER, "POST /branch_protections", rule);
    let before = checks().await;
    assert_eq!(
        (before.standing(), before.rules.required_approvals),
        (Standing::Pending(vec!["ci/*".into()]), 1)
    );

    let report = |context: String, state| {
        site.by(
            OWNER,
            &format!("POST /statuses/{}", pull.head),
            json!({"context": context, "state": state}),
        );
    };
    report("ci/0".into(), "failure");
    report("optional".into(), "failure");
    (0..52).for_each(|count| report(format!("ci/{count}"), "success"));
    let (head, description) = (pull.head.clone(), "é".repeat(999));
    site.apply(Write::Status { head, state: StatusState::Pending, description, url: None }).await;
    assert!(site.forge.checks_differ(&site.name, &pull.head, &before).await.unwrap());
    assert_eq!(checks().await.standing(), Standing::Green(52));
}

/// Takes the queued job as a runner does, and fails it.
async fn fail_the_job(site: &Site) {
    let call = async |method: &str, runner: &Value, body: Value| {
        let url = format!("{}/api/actions/runner.v1.RunnerService/{method}", site.gitea.url);
        let [id, token] = ["uuid", "token"].map(|key| runner[key].as_str().unwrap_or_default());
        let request = web().post(url).header("x-runner-uuid", id).header("x-runner-token", token);
        request
            .json(&body)
            .send()
            .await
            .unwrap()
            .error_for_status()
            .unwrap()
            .json::<Value>()
            .await
            .unwrap()
    };
    let token = &site.by(OWNER, "POST /actions/runners/registration-token", Value::Null)["token"];
    let runner = json!({"name": "r", "token": token, "labels": ["any"]});
    let runner = &call("Register", &Value::Null, runner).await["runner"];
    let id = &call("FetchTask", runner, json!({})).await["task"]["id"];
    let now = site.forge.now();
    let rows = json!([{"time": now, "content": "expected 1, got 2"}]);
    call("UpdateLog", runner, json!({"taskId": id, "rows": rows, "noMore": true})).await;
    let state = json!({"id": id, "result": "RESULT_FAILURE", "stoppedAt": now});
    call("UpdateTask", runner, json!({"state": state})).await;
}

#[tokio::test]
#[ignore = "needs scripts/test --all"]
async fn a_job_is_waited_for_and_its_log_is_read() {
    let site = Site::new().await;
    site.commit("main", ".gitea/workflows/ci.yml", WORKFLOW);
    site.commit("topic", "new", "text");
    let pull = site.open_pull("topic", "A").await;
    let checks = async |pull| site.forge.checks(&site.name, pull).await.unwrap();
    let in_state = async |state| {
        eventually(async || checks(&pull).await.head.pop().filter(|it| it.state == state)).await
    };
    in_state(CheckState::Pending).await;
    fail_the_job(&site).await;
    let check = in_state(CheckState::Failed).await;
    let log = async |login| {
        let site = Site::at(site.name.as_str(), login).await;
        site.forge.check_log(&site.name, &check).await.unwrap().tail
    };
    assert_eq!(log(BOT).await, "expected 1, got 2");
    site.by(OWNER, "PATCH ", json!({"private": true}));
    assert_eq!(log(OWNER).await, "expected 1, got 2");

    let unchecked = fullsend::domain::Pull { head: pull.base.clone(), ..pull.clone() };
    assert_eq!(checks(&unchecked).await.standing(), Standing::Absent);
    site.by(OWNER, "PATCH ", json!({"has_actions": false}));
    assert_eq!(checks(&unchecked).await.standing(), Standing::Green(0));
}
