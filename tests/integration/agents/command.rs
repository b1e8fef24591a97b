//! The contract with a user's own program.

use super::bench::*;
use fullsend::agent::Prompt;
use fullsend::config::AgentSettings;
use fullsend::domain::*;
use serde_json::{Value, json};
use std::os::unix::fs::PermissionsExt;
use std::time::Duration;

async fn bench() -> Bench {
    Bench::playing(vec![done()]).await
}

#[tokio::test]
async fn it_gets_its_role_and_task_and_its_exit_status_does_not_matter() {
    let bench = bench().await;
    let agent = bench.shell_agent(
        r#"cp "$FULLSEND_TASK" /scratch/copy; echo said >&2; cat
           echo "{\"summary\": \"$FULLSEND_ROLE in $PWD\"}" >"$FULLSEND_RESULT"; exit 9"#,
    );
    let (result, mut sandbox) = bench.code(&agent).await;
    assert_eq!(result.unwrap().summary, "code in /workspace");
    assert_eq!(sandbox.export().await.unwrap(), []);
    let task: Value =
        serde_json::from_str(&file(&mut sandbox, "/scratch/copy").await.unwrap()).unwrap();
    assert!(task["prompt"].as_str().unwrap().contains("It should say there."));
    assert_eq!(
        (&task["schema"]["required"], &task["facts"]["issue"]["number"]),
        (&json!(["summary"]), &json!(7))
    );
    assert!(bench.steps().contains(&Step::Output { text: "said".into(), failed: false }));
    assert!(!bench.agent(&agent, "run").can_answer_without_tools());
}

#[tokio::test]
async fn a_result_as_programs_really_write_it_is_read() {
    let bench = bench().await;
    let agent = bench.shell_agent(
        r#"printf '\357\273\277{"verdict": "comment", "summary": "", "security": "low",\r\n "findings": null, "extra": 1}\r\n' >"$FULLSEND_RESULT""#,
    );
    let (result, _) = bench
        .work::<ReviewResult>(&agent, "run", &Prompt::review(&review_task(0), &context()))
        .await;
    assert_eq!(result.unwrap().security, Severity::Low);
}

#[tokio::test]
async fn an_invalid_result_goes_back_once_with_the_error() {
    let bench = bench().await;
    let agent = bench.shell_agent(
        r#"if grep -q 'missing field .summary' "$FULLSEND_TASK"; then echo '{"summary": "second"}'; else echo '{}'; fi >"$FULLSEND_RESULT""#,
    );
    assert_eq!(bench.code(&agent).await.0.unwrap().summary, "second");
    for (run, writer) in
        ["echo '{\"summary\": 1}'", "echo '{\"summ'", "true", "yes | head -c 2000000"]
            .into_iter()
            .enumerate()
    {
        let agent = bench.shell_agent(&format!(r#"echo >>tries; {writer} >"$FULLSEND_RESULT""#));
        let (result, mut sandbox) =
            bench.work::<CodeResult>(&agent, &run.to_string(), &code_prompt()).await;
        assert!(failure(result).contains("invalid twice"), "{writer}");
        assert_eq!(file(&mut sandbox, "tries").await.unwrap(), "\n\n");
    }
}

#[tokio::test]
async fn no_result_is_a_failure_and_no_program_is_trouble() {
    let bench = bench().await;
    let reason = failure(bench.code(&bench.shell_agent("echo out of ideas")).await.0);
    assert_eq!(reason, "The agent ended with status 0 and no result. It said: out of ideas");
    let slow =
        AgentSettings { timeout: Duration::from_millis(300), ..bench.shell_agent("sleep 600") };
    assert!(failure(bench.code(&slow).await.0).contains("time limit"));
    let absent = AgentSettings { command: vec!["no-such-agent".into()], ..bench.shell_agent("") };
    let trouble = trouble(bench.code(&absent).await.0);
    assert!(
        trouble.kind == TroubleKind::Setup && trouble.problem.contains("no-such-agent"),
        "{trouble}"
    );
}

#[tokio::test]
async fn a_follow_up_cannot_pass_on_the_earlier_result() {
    let bench = bench().await;
    let agent = bench.shell_agent(r#"grep -q 'Tests fail' "$FULLSEND_TASK" || echo '{"summary": "first"}' >"$FULLSEND_RESULT""#);
    let (mut agent, mut sandbox) = bench.start(&agent, "run").await;
    agent.work::<CodeResult>(&mut sandbox, &code_prompt()).await.unwrap();
    let again = agent.follow_up::<CodeResult>(&mut sandbox, &Default::default()).await;
    assert!(failure(again).contains("no result"));
}

#[tokio::test]
async fn a_script_on_the_host_runs_inside_with_its_arguments_whole() {
    let bench = bench().await;
    let script = bench.path("my agent");
    std::fs::write(
        &script,
        "#!/bin/sh\necho \"{\\\"summary\\\": \\\"$1\\\"}\" >\"$FULLSEND_RESULT\"\n",
    )
    .unwrap();
    std::fs::set_permissions(&script, PermissionsExt::from_mode(0o755)).unwrap();
    let command = vec![script.display().to_string(), "it's $(one) word".into()];
    let (result, _) = bench.code(&AgentSettings { command, ..bench.shell_agent("") }).await;
    assert_eq!(result.unwrap().summary, "it's $(one) word");
}
