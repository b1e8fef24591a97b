//! The client against real llama.cpp and Ollama servers, which `scripts/test-servers` starts.
//!
//! The model is too small to be told anything, so it is shown what to do.

use fullsend::config::{ModelSettings, Provider, Secrets};
use fullsend::domain::{Charge, Meter, Reservation, Trouble, TroubleKind};
use fullsend::model::{
    Api, Billing, CallError, CallErrorKind, Endpoint, Json, Message, Model, Profile, Reply,
    Request, Tool,
};
use futures::future::BoxFuture;
use serde_json::json;
use std::sync::Arc;
use std::time::Duration;

const LLAMA_CPP: &str = "FULLSEND_TEST_LLAMA_CPP_URL";
const OLLAMA: &str = "FULLSEND_TEST_OLLAMA_URL";
/// As the servers are started.
const CONTEXT: u64 = 2048;
const KEY: &str = "the-servers-key";

struct Unmetered;

impl Meter for Unmetered {
    fn reserve(&self, _: Charge) -> BoxFuture<'_, Result<Box<dyn Reservation>, Trouble>> {
        Box::pin(async { Ok(Box::new(Self) as Box<dyn Reservation>) })
    }
}

impl Reservation for Unmetered {
    fn update(&mut self, _: Charge) {}

    fn settle(self: Box<Self>, _: Charge) {}
}

fn settings(server: &str, name: &str) -> ModelSettings {
    let url = std::env::var(server).expect("set by scripts/test-servers");
    ModelSettings {
        provider: Provider::OpenaiCompatible,
        name: name.into(),
        base_url: Some(url.parse().unwrap()),
        api_key_env: (server == LLAMA_CPP).then(|| "KEY".into()),
        price: None,
        context_tokens: Some(CONTEXT),
    }
}

/// One call with a tool and a reply of `tokens` at most, and what it was charged.
async fn call(
    settings: &ModelSettings,
    messages: &[Message],
    tokens: u64,
) -> (Result<Reply, CallError>, Vec<Charge>) {
    let (sender, charges) = std::sync::mpsc::channel();
    let billing =
        Billing::new(Profile::of(settings), Arc::new(Unmetered), move |it| _ = sender.send(it));
    let endpoint = Endpoint::new(settings, &Secrets::from_vars([("KEY", KEY)])).unwrap();
    let mut model = Model::new(endpoint, billing, Duration::from_mins(3));
    model.longest_reply = Some(tokens);
    let schema = json!({"type": "object", "properties": {"number": {"type": "integer"}}, "required": ["number"]});
    let tools = [Tool { name: "report".into(), description: "Reports a number.".into(), schema }];
    let request = Request {
        system: "You report numbers.",
        tools: &tools,
        messages: messages.iter().collect(),
    };
    (model.call(&request).await, charges.try_iter().collect())
}

fn lesson() -> Vec<Message> {
    let example = |number: u64| {
        let function =
            json!({"name": "report", "arguments": json!({"number": number}).to_string()});
        let call =
            json!({"id": format!("call_{number}"), "type": "function", "function": function});
        let reply = json!({"role": "assistant", "content": null, "tool_calls": [call]});
        [
            Message::user(format!("Report {number}.")),
            Message::Model { api: Api::ChatCompletions, items: vec![Json::from(reply)] },
            Message::tool_outputs(vec![(format!("call_{number}"), "ok".into())]),
        ]
    };
    (1..=4).flat_map(example).chain([Message::user("Report 7.")]).collect()
}

#[tokio::test]
#[ignore = "needs scripts/test-servers"]
async fn a_streamed_call_is_read_and_goes_back_with_its_answer() {
    for server in [LLAMA_CPP, OLLAMA] {
        let (settings, mut messages) = (settings(server, "small"), lesson());
        let (reply, first) = call(&settings, &messages, 64).await;
        let reply = reply.unwrap();
        let [made] = &reply.calls[..] else { panic!("{server}: {reply:?}") };
        assert!(made.name == "report" && made.input["number"].is_u64(), "{server}: {made:?}");
        messages.extend(reply.message);
        messages.push(Message::tool_outputs(vec![(made.id.clone(), "ok".into())]));
        let (reply, second) = call(&settings, &messages, 16).await;
        reply.unwrap();
        // An estimate from the request's size would be over 600.
        let inputs = [first[0].usage, second[0].usage].map(|it| it.total() - it.output);
        assert!(
            100 < inputs[0] && inputs[0] < inputs[1] && inputs[1] < 600,
            "{server}: {inputs:?}"
        );
        assert_eq!(first[0].usd == 0.0, server == OLLAMA, "only the keyless one is free");
    }
}

#[tokio::test]
#[ignore = "needs scripts/test-servers"]
async fn a_reply_stops_at_its_limit() {
    for server in [LLAMA_CPP, OLLAMA] {
        let task = [Message::user("Write a long story about a cat.")];
        let (reply, charges) = call(&settings(server, "small"), &task, 8).await;
        assert!(reply.unwrap().cut_short, "{server}");
        assert_eq!(charges[0].usage.output, 8, "{server}");
    }
}

#[tokio::test]
#[ignore = "needs scripts/test-servers"]
async fn llama_cpp_refuses_a_prompt_beyond_its_context_and_ollama_cuts_it() {
    let task = [Message::user("word ".repeat(3000))];
    let (reply, charges) = call(&settings(LLAMA_CPP, "small"), &task, 8).await;
    assert!(
        matches!(reply, Err(CallError { kind: CallErrorKind::TooLong, .. })) && charges.is_empty(),
        "{reply:?}"
    );
    let (reply, charges) = call(&settings(OLLAMA, "small"), &task, 8).await;
    assert!(reply.is_ok() && charges[0].usage.input <= CONTEXT, "{reply:?} {charges:?}");
}

#[tokio::test]
#[ignore = "needs scripts/test-servers"]
async fn errors_are_sorted() {
    let keyless = ModelSettings { api_key_env: None, ..settings(LLAMA_CPP, "small") };
    for (settings, kind, words) in [
        (keyless, TroubleKind::Key, "refused the model key"),
        (settings(OLLAMA, "absent"), TroubleKind::Key, "does not serve the model"),
        (settings(OLLAMA, "toolless"), TroubleKind::Setup, "does not support tools"),
    ] {
        let (reply, charges) = call(&settings, &[Message::user("Hello")], 8).await;
        let trouble = reply.unwrap_err().trouble;
        assert!(
            trouble.kind == kind && trouble.problem.contains(words) && charges.is_empty(),
            "{trouble}"
        );
    }
}
