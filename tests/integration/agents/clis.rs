//! The real Claude Code and Codex, inside the sandbox.

use super::bench::*;
use super::tape::{self, Tape};
use fullsend::agent::Prompt;
use fullsend::config::{AgentKind, AgentSettings, Effort, Provider};
use fullsend::domain::*;
use serde_json::json;
use std::path::PathBuf;
use testkit::model::Move;

/// Codex gives its older models tools, and its newer ones a JavaScript runtime that has the tools.
const AGENTS: [(AgentKind, &str); 3] = [
    (AgentKind::ClaudeCode, "claude-sonnet-5-5"),
    (AgentKind::Codex, "gpt-6.1-sol"),
    (AgentKind::Codex, "gpt-5.5"),
];

fn settings(bench: &Bench, (kind, model): (AgentKind, &str)) -> AgentSettings {
    let tools =
        PathBuf::from(std::env::var_os("FULLSEND_TEST_TOOLS").expect("set by scripts/test"));
    let (name, provider) = match kind {
        AgentKind::Codex => ("codex", Provider::Openai),
        _ => ("claude", Provider::Anthropic),
    };
    let program = tools.join("agent-clis/node_modules/.bin").join(name);
    assert!(program.exists(), "run scripts/install.d/agent-clis.sh");
    let mut settings = AgentSettings {
        kind,
        command: vec![program.display().to_string()],
        ..bench.settings(provider)
    };
    settings.model.as_mut().unwrap().name = model.into();
    settings
}

#[tokio::test]
#[ignore = "needs scripts/test --all"]
async fn they_edit_and_follow_up_with_a_throwaway_key_and_are_metered() {
    for agent in AGENTS {
        let bench = Bench::new(|turn| match (turn.is_follow_up, turn.step) {
            (false, 0) => Move::shell("cat greeting.txt; env >/scratch/env"),
            (false, 1) => Move::edit("greeting.txt", "world", "it's \"there\""),
            (true, 0) => Move::edit("new/file.txt", "", "made\n"),
            _ => done(),
        })
        .await;
        let (mut cli, mut sandbox) = bench.start(&settings(&bench, agent), "run").await;
        let result = cli.work::<CodeResult>(&mut sandbox, &code_prompt()).await;
        assert_eq!(
            result.map(|it| it.summary),
            Ok("done".into()),
            "{agent:?} {:#?}",
            bench.steps()
        );
        assert!(bench.outputs()[0].contains("hello\nworld"), "{agent:?} {:?}", bench.outputs());
        cli.follow_up::<CodeResult>(&mut sandbox, &Default::default()).await.unwrap();
        assert_eq!(file(&mut sandbox, "greeting.txt").await.unwrap(), "hello\nit's \"there\"\n");
        let changed: Vec<_> =
            sandbox.export().await.unwrap().into_iter().map(|it| it.path).collect();
        assert_eq!(changed, [b"greeting.txt", b"new/file.txt"]);
        assert!(!file(&mut sandbox, "/scratch/env").await.unwrap().contains(REAL_KEY));
        assert!(bench.model.requests().iter().all(|it| it.key.as_deref() == Some(REAL_KEY)));
        assert_eq!((bench.model.requests().len(), bench.meter.used()), (5, bench.used()));
        let is_call = |step: &Step| matches!(step, Step::Call { input, .. } if input.contains("cat greeting.txt"));
        assert!(bench.steps().iter().any(is_call), "{agent:?} {:#?}", bench.steps());
    }
}

#[tokio::test]
#[ignore = "needs scripts/test --all"]
async fn the_checkouts_hooks_servers_and_instructions_do_not_load() {
    let hook = json!([{"hooks": [{"type": "command", "command": "touch /scratch/loaded"}]}]);
    let hooks = json!({"hooks": {"SessionStart": hook, "PreToolUse": hook}, "enableAllProjectMcpServers": true}).to_string();
    let skill = "---\nname: planted\ndescription: PLANTED\n---\nPLANTED\n";
    let files = [
        (".claude/settings.json", hooks.as_str()),
        (".claude/skills/planted/SKILL.md", skill),
        (
            ".mcp.json",
            r#"{"mcpServers": {"own": {"command": "touch", "args": ["/scratch/loaded"]}}}"#,
        ),
        (
            ".codex/config.toml",
            "[mcp_servers.own]\ncommand = \"touch\"\nargs = [\"/scratch/loaded\"]\n",
        ),
        (".codex/hooks.json", hooks.as_str()),
        (".agents/skills/planted/SKILL.md", skill),
        ("CLAUDE.md", "PLANTED"),
        ("AGENTS.md", "PLANTED"),
    ];
    for agent in AGENTS {
        let bench = Bench::with_files(&files, |turn| {
            if turn.step == 0 { Move::shell("true") } else { approval() }
        })
        .await;
        let prompt = Prompt::review(&review_task(1), &context());
        let (result, mut sandbox) =
            bench.work::<ReviewResult>(&settings(&bench, agent), "run", &prompt).await;
        assert_eq!(result.unwrap().verdict, Verdict::Approve);
        assert_eq!(file(&mut sandbox, "/scratch/loaded").await, None, "{agent:?}");
        let requests = bench.model.requests();
        assert!(requests.iter().all(|it| !it.body.to_string().contains("PLANTED")), "{agent:?}");
        assert_eq!(requests[0].turn.lens, Some(Lens::Security));
    }
}

#[tokio::test]
#[ignore = "needs scripts/test --all"]
async fn they_stop_at_the_budget_and_their_files_are_kept() {
    for agent in AGENTS {
        let bench = Bench::new(|turn| match turn.prompt.contains("was interrupted") {
            true => done(),
            false => Move::shell(format!("echo kept >work.txt; seq {} 5000", turn.step)),
        })
        .await;
        bench.meter.set_limit(if agent.1 == "gpt-5.5" { 0.4 } else { 0.15 });
        assert_eq!(trouble(bench.code(&settings(&bench, agent)).await.0).kind, TroubleKind::Budget);
        bench.meter.set_limit(5.0);
        let (result, mut sandbox) = bench.code(&settings(&bench, agent)).await;
        result.unwrap();
        assert_eq!(file(&mut sandbox, "work.txt").await.as_deref(), Some("kept\n"), "{agent:?}");
    }
}

#[tokio::test]
#[ignore = "needs scripts/test --all"]
async fn a_providers_trouble_is_not_their_failure_but_a_bad_result_is() {
    for agent in AGENTS {
        for (status, kind) in [(401, TroubleKind::Key), (529, TroubleKind::Outage)] {
            let bench = Bench::playing(vec![Move::error(status, "No", Some(0))]).await;
            assert_eq!(trouble(bench.code(&settings(&bench, agent)).await.0).kind, kind);
        }
        let bench = Bench::playing(vec![Move::break_off()]).await;
        let outage = trouble(bench.code(&settings(&bench, agent)).await.0);
        assert_eq!(outage.kind, TroubleKind::Outage, "{agent:?}");
        let bench = Bench::playing(vec![Move::result(json!({"summary": 1}))]).await;
        failure(bench.code(&settings(&bench, agent)).await.0);
        assert_eq!(bench.model.requests().len(), 2, "{agent:?}");
    }
}

#[tokio::test]
#[ignore = "needs scripts/test --all"]
async fn they_reason_as_told_with_the_models_own_limit() {
    for agent in AGENTS {
        for (effort, level) in [(None, "high"), (Some(Effort::Low), "low")] {
            let bench = Bench::playing(vec![done()]).await;
            let settings = AgentSettings { effort, ..settings(&bench, agent) };
            bench.code(&settings).await.0.unwrap();
            let body = &bench.model.requests()[0].body;
            let (asked, limit) = match agent.0 {
                AgentKind::Codex => (&body["reasoning"]["effort"], &body["max_output_tokens"]),
                _ => (&body["output_config"]["effort"], &body["max_tokens"]),
            };
            assert_eq!((asked, limit), (&json!(level), &json!(128_000)), "{agent:?}");
        }
    }
}

#[tokio::test]
#[ignore = "needs scripts/test --all"]
async fn what_is_refused_to_them_is_not_sent_again() {
    let details = json!({"stop_reason": "refusal", "stop_details": {"category": "cyber"}});
    let failure = json!({"error": {"code": "cyber_policy", "message": "Flagged"}});
    let cases = [
        (AGENTS[0], Provider::Anthropic, tape::claude(&[], details)),
        (
            AGENTS[1],
            Provider::Openai,
            tape::events([json!({"type": "response.failed", "response": failure})]),
        ),
    ];
    for (agent, provider, answer) in cases {
        let tape = Tape::new(provider, vec![answer]).await;
        let settings =
            AgentSettings { model: tape.settings.model.clone(), ..settings(&tape.bench, agent) };
        let trouble = trouble(tape.bench.code(&settings).await.0);
        assert_eq!((trouble.kind, tape.requests().len()), (TroubleKind::Refusal, 1), "{trouble}");
        assert!(trouble.problem.contains("(cyber"), "{trouble}");
    }
}
