//! A turn goes back exactly as it came.

use super::bench::*;
use super::tape::*;
use fullsend::config::Provider::{self, Anthropic, Openai, OpenaiCompatible};
use fullsend::domain::*;
use fullsend::gateway::ModelGateway;
use fullsend::model::{Json, Message, Request};
use proptest::prelude::*;
use proptest::test_runner::{Config, RngSeed};
use serde_json::json;

/// The request that follows `answer`.
async fn after(provider: Provider, answer: Track) -> String {
    let tape = Tape::new(provider, vec![answer, finish(provider)]).await;
    tape.bench.code(&tape.settings).await.0.unwrap();
    assert!(tape.bench.meter.used().total() > 1000, "a server that states no usage is estimated");
    tape.requests().remove(1)
}

#[track_caller]
fn assert_holds(request: &str, parts: &[&str]) {
    let wanted = parts.join(",");
    assert!(request.contains(&wanted), "{wanted}\nis not in\n{request}");
}

#[tokio::test]
async fn claudes_blocks_keep_their_order_their_spelling_and_what_we_do_not_know() {
    let redacted = r#"{"type":"redacted_thinking","data":"opaque"}"#;
    let blocks: [&[&str]; 8] = [
        &[
            r#"{"type":"thinking","thinking":"","signature":""}"#,
            r#"{"type":"thinking_delta","thinking":"hé"}"#,
            r#"{"type":"thinking_delta","thinking":"hé"}"#,
            r#"{"type":"signature_delta","signature":"one"}"#,
        ],
        &[
            r#"{"type":"tool_use","id":"a","name":"shell","input":{},"caller":{"z":1e3,"a":null}}"#,
            r#"{"type":"input_json_delta","partial_json":"{\"seconds\": 30.50, \"comm"}"#,
            r#"{"type":"input_json_delta","partial_json":"and\": \"echo one\"}"}"#,
        ],
        &[
            r#"{"type":"thinking","thinking":""}"#,
            r#"{"type":"signature_delta","signature":"two"}"#,
        ],
        &[r#"{"type":"text","text":""}"#],
        &[redacted],
        &[r#"{"type":"novel","note":"a"}"#, r#"{"type":"novel_delta","note":"b","n":0.10}"#],
        &[r#"{"type":"text","text":""}"#],
        &[r#"{"type":"tool_use","id":"b","name":"finish","input":{}}"#],
    ];
    let request = after(Anthropic, claude(&blocks, json!({"stop_reason": "tool_use"}))).await;
    assert_holds(
        &request,
        &[
            r#"{"role":"assistant","content":[{"type":"thinking","thinking":"héhé","signature":"one"}"#,
            r#"{"type":"tool_use","id":"a","name":"shell","input":{"seconds":30.50,"command":"echo one"},"caller":{"z":1e3,"a":null}}"#,
            r#"{"type":"thinking","thinking":"","signature":"two"}"#,
            r#"{"type":"text","text":" "}"#,
            redacted,
            r#"{"type":"novel","note":"ab","n":0.10}"#,
            r#"{"type":"tool_use","id":"b","name":"finish","input":{}}]}"#,
            r#"{"role":"user","content":[{"type":"tool_result","tool_use_id":"a","content":"one\n"}"#,
            r#"{"type":"tool_result","tool_use_id":"b","content":"Call `finish` alone"#,
        ],
    );
}

#[tokio::test]
async fn openais_items_go_back_with_their_phase_and_their_encrypted_reasoning() {
    let items = [
        r#"{"id":"rs_1","type":"reasoning","summary":[],"encrypted_content":"one"}"#,
        r#"{"type":"message","role":"assistant","phase":"commentary","content":[{"type":"output_text","text":"Looking.","annotations":[]}]}"#,
        r#"{"type":"novel","weight":1.50}"#,
        r#"{"id":"fc_1","type":"function_call","call_id":"a","name":"shell","arguments":"{ \"command\": \"true\" }"}"#,
    ];
    assert_holds(&after(Openai, openai(&items)).await, &items);
}

#[tokio::test]
async fn a_routers_reasoning_details_are_put_together_again() {
    let deltas = [
        r#"{"role":"assistant","content":"","reasoning":"Let","reasoning_details":[{"type":"reasoning.text","text":"Let","format":"v1","index":0}]}"#,
        r#"{"role":"assistant","reasoning":" me","reasoning_details":[{"type":"reasoning.text","text":" me","format":"v1","index":0}]}"#,
        r#"{"reasoning":null,"reasoning_details":[{"type":"reasoning.text","signature":"one","index":0}]}"#,
        r#"{"reasoning_details":[{"type":"reasoning.text","text":"Next","index":0},{"type":"reasoning.encrypted","data":"x","index":0}]}"#,
        r#"{"reasoning_details":[{"type":"reasoning.encrypted","data":"y","index":0}],"novel":{"n":1.0}}"#,
        r#"{"tool_calls":[{"index":0,"id":"a","type":"function","function":{"name":"shell","arguments":"{\"command\":"}}]}"#,
        r#"{"tool_calls":[{"index":1,"id":"b","type":"function","function":{"name":"shell","arguments":"{\"comm"}}]}"#,
        r#"{"tool_calls":[{"index":0,"function":{"arguments":" \"true\"}"}}]}"#,
    ];
    assert_holds(
        &after(OpenaiCompatible, chat(&deltas, "length")).await,
        &[
            r#"{"role":"assistant","content":"","reasoning":"Let me""#,
            r#""reasoning_details":[{"type":"reasoning.text","text":"Let me","format":"v1","index":0,"signature":"one"}"#,
            r#"{"type":"reasoning.text","text":"Next","index":0}"#,
            r#"{"type":"reasoning.encrypted","data":"x","index":0}"#,
            r#"{"type":"reasoning.encrypted","data":"y","index":0}],"novel":{"n":1.0}"#,
            r#""tool_calls":[{"id":"a","type":"function","function":{"name":"shell","arguments":"{\"command\": \"true\"}"}}"#,
            // It was cut off, and no server takes half an object back.
            r#"{"id":"b","type":"function","function":{"name":"shell","arguments":"{}"}}]}"#,
        ],
    );
}

#[tokio::test]
async fn geminis_signatures_and_deepseeks_reasoning_go_back() {
    let calls = [
        r#"{"extra_content":{"google":{"thought_signature":"signed"}},"function":{"arguments":"{\"command\":\"true\"}","name":"shell"},"id":"a","type":"function"}"#,
        r#"{"function":{"arguments":"{\"command\":\"true\"}","name":"shell"},"id":"b","type":"function"}"#,
    ];
    let [first, second] = calls.map(|call| format!(r#"{{"tool_calls":[{call}]}}"#));
    let thought = r#"{"reasoning_content":"Hm"}"#;
    let request = after(OpenaiCompatible, chat(&[thought, thought, &first, &second], "stop")).await;
    assert_holds(&request, &calls);
    assert_holds(&request, &[r#""reasoning_content":"HmHm""#]);
}

#[tokio::test]
async fn a_field_that_its_own_server_refuses_is_left_out_from_then_on() {
    let refusal = error(400, "bad", "messages.2: property 'reasoning_content' is unsupported");
    let step = || shell(OpenaiCompatible, "true");
    let tape =
        Tape::new(OpenaiCompatible, vec![step(), refusal, step(), finish(OpenaiCompatible)]).await;
    tape.bench.code(&tape.settings).await.0.unwrap();
    let has: Vec<_> = tape.requests().iter().map(|it| it.contains("reasoning_content")).collect();
    assert_eq!(has, [false, true, false, false]);
    assert_eq!(tape.request(3)["messages"].as_array().unwrap().len(), 6);
}

#[tokio::test]
async fn a_history_that_is_refused_becomes_notes_unless_none_is_ever_taken() {
    let refusal = || error(400, "bad", "Invalid `signature` in `thinking` block: an image changed");
    for provider in PROVIDERS {
        let step = || shell(provider, "echo found-$((6 * 7))");
        let tape = Tape::new(provider, vec![step(), refusal(), finish(provider)]).await;
        tape.bench.code(&tape.settings).await.0.unwrap();
        let notes = &tape.requests()[2];
        assert!(notes.contains("found-42") && notes.contains("It should say there."));
        assert!(!notes.contains("signed") && !notes.contains("A thought"), "{notes}");

        let tape = Tape::new(provider, vec![step(), refusal(), step(), refusal()]).await;
        assert_eq!(trouble(tape.bench.code(&tape.settings).await.0).kind, TroubleKind::Setup);
        assert_eq!(tape.requests().len(), 4);

        let other = || shell(provider, "true");
        let later = vec![step(), refusal(), step(), other(), refusal(), finish(provider)];
        let tape = Tape::new(provider, later).await;
        tape.bench.code(&tape.settings).await.0.unwrap();
    }
}

#[tokio::test]
async fn a_history_is_kept_if_the_notes_are_refused_too() {
    let refusal = || error(400, "bad", "This organization is on hold");
    let answers = vec![shell(Anthropic, "true"), refusal(), refusal(), finish(Anthropic)];
    let tape = Tape::new(Anthropic, answers).await;
    trouble(tape.bench.code(&tape.settings).await.0);
    tape.bench.code(&tape.settings).await.0.unwrap();
    assert!(tape.requests()[3].contains("signed"));
}

#[tokio::test]
async fn the_gateway_changes_no_byte_of_a_conversation_or_a_reply() {
    let answer = finish(Anthropic);
    let tape = Tape::new(Anthropic, vec![answer.clone()]).await;
    let gateway = ModelGateway::start(&tape.model()).unwrap();
    let messages = r#""messages":[{"z":1.50,"a":[1e+21,123456789012345678901234567890]}]"#;
    let (_, reply) =
        through(&gateway, "messages", &format!(r#"{{"stream":true,{messages}}}"#)).await;
    assert_eq!(reply, answer.1);
    assert_holds(&tape.requests()[0], &[messages]);
}

fn json_text() -> impl Strategy<Value = String> {
    let keys = ["type", "index", "text", "content", "tool_calls", "function", "arguments", "id"];
    let leaf = prop_oneof![
        r"-?(0|[1-9][0-9]{0,24})(\.[0-9]{1,5})?([eE][+-]?[0-9])?|true|false|null",
        "(text|tool_use|function_call|\\PC{0,5})".prop_map(|it| json!(it).to_string()),
    ];
    leaf.prop_recursive(4, 30, 4, move |inner| {
        let fields = prop::collection::btree_map(0..keys.len(), inner.clone(), 0..4);
        prop_oneof![
            prop::collection::vec(inner, 0..4).prop_map(|all| format!("[{}]", all.join(","))),
            fields.prop_map(move |all| {
                let all = all.iter().map(|(at, it)| format!("\"{}\":{it}", keys[*at]));
                format!("{{{}}}", all.collect::<Vec<_>>().join(","))
            }),
        ]
    })
}

proptest! {
    #![proptest_config(Config { cases: 48, rng_seed: RngSeed::Fixed(11), failure_persistence: None, ..Config::default() })]

    #[test]
    fn json_comes_out_as_it_went_in(text in json_text(), noise in "\\PC{0,30}") {
        prop_assert_eq!(Json::parse(&text).unwrap().to_string(), text.clone());
        prop_assert_eq!(serde_json::from_str::<Json>(&text).unwrap().to_string(), text);
        _ = Json::parse(&noise);
    }

    #[test]
    fn any_stream_gives_a_reply_that_survives_being_saved(
        provider in prop::sample::select(&PROVIDERS[..]),
        pieces in prop::collection::vec(json_text(), 1..6),
    ) {
        let mut pieces: Vec<_> = pieces.iter().map(String::as_str).collect();
        let said = r#"{"type":"message","content":[{"type":"text","text":"Hello"}]}"#;
        let answer = match provider {
            Anthropic => claude(&[&pieces, &[r#"{"type":"text","text":"Hello"}"#]], json!({})),
            Openai => openai(&[&pieces[..], &[said]].concat()),
            OpenaiCompatible => {
                pieces.push(r#"{"content":"Hello"}"#);
                chat(&pieces, "stop")
            }
        };
        let reply = tokio::runtime::Runtime::new().unwrap().block_on(async {
            let (tape, message) = (Tape::new(provider, vec![answer]).await, Message::user("Hi"));
            let request = Request { system: "Answer.", tools: &[], messages: vec![&message] };
            tape.model().call(&request).await.unwrap()
        });
        prop_assert!(reply.text.contains("Hello"), "{reply:?}");
        let saved = serde_json::to_string(&reply.message).unwrap();
        let loaded: Message = serde_json::from_str(&saved).unwrap();
        prop_assert_eq!(serde_json::to_string(&loaded).unwrap(), saved);
    }
}

#[test]
fn json_that_is_nested_without_end_is_an_error() {
    assert!(Json::parse(&format!("{}{}", "[".repeat(5000), "]".repeat(5000))).is_err());
}
