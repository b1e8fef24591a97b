//! A server that plays replies byte for byte, and keeps each request's bytes.

use super::bench::*;
use axum::response::IntoResponse;
use fullsend::config::{AgentSettings, Provider};
use fullsend::gateway::ModelGateway;
use fullsend::model::{Billing, Endpoint, Model, Profile};
use serde_json::{Value, json};
use std::sync::Arc;
use std::time::{Duration, Instant};
use tokio::sync::watch;

/// What each of Claude's replies says was cached.
pub const CACHED: u64 = 100_000;

/// A status and a body.
#[derive(Clone)]
pub struct Track(pub u16, pub String);

pub struct Tape {
    pub bench: Bench,
    pub settings: AgentSettings,
    heard: watch::Receiver<Vec<(Instant, String)>>,
}

impl Tape {
    /// Plays `answers` in turn, and repeats the last. A renewal of the cache takes no turn.
    pub async fn new(provider: Provider, answers: Vec<Track>) -> Self {
        let (log, heard) = watch::channel(Vec::<(Instant, String)>::new());
        let app = axum::Router::new().fallback(async move |body: String| {
            let turn = log.borrow().iter().filter(|(_, it)| !is_renewal(it)).count();
            let usage =
                json!({"input_tokens": 4, "cache_read_input_tokens": CACHED, "output_tokens": 0});
            let Track(status, text) = match is_renewal(&body) {
                true => Track(200, json!({"content": [], "usage": usage}).to_string()),
                false => answers[turn.min(answers.len() - 1)].clone(),
            };
            log.send_modify(|it| it.push((Instant::now(), body)));
            // In pieces that end in the middle of lines and of characters.
            let pieces: Vec<_> =
                text.as_bytes().chunks(61).map(|it| Ok::<_, String>(it.to_vec())).collect();
            let body = axum::body::Body::from_stream(futures::stream::iter(pieces));
            (http::StatusCode::from_u16(status).unwrap(), [("retry-after", "0")], body)
                .into_response()
        });
        let listener = tokio::net::TcpListener::bind("127.0.0.1:0").await.unwrap();
        let bench = Bench::playing(vec![done()]).await;
        let mut settings = bench.settings(provider);
        settings.timeout = Duration::from_hours(5);
        settings.model.as_mut().unwrap().base_url =
            format!("http://{}", listener.local_addr().unwrap()).parse().ok();
        tokio::spawn(axum::serve(listener, app).into_future());
        Self { bench, settings, heard }
    }

    pub fn model(&self) -> Model {
        let settings = self.settings.model.as_ref().unwrap();
        let billing =
            Billing::new(Profile::of(settings), Arc::new(self.bench.meter.clone()), |_| ());
        Model::new(Endpoint::new(settings, &secrets()).unwrap(), billing, Duration::from_mins(30))
    }

    pub fn requests(&self) -> Vec<String> {
        self.heard.borrow().iter().map(|(_, body)| body.clone()).collect()
    }

    pub fn request(&self, at: usize) -> Value {
        serde_json::from_str(&self.requests()[at]).unwrap()
    }

    pub fn pauses(&self) -> Vec<Duration> {
        self.heard.borrow().windows(2).map(|pair| pair[1].0 - pair[0].0).collect()
    }
}

fn is_renewal(body: &str) -> bool {
    body.contains("\"max_tokens\":0")
}

pub async fn through(gateway: &ModelGateway, route: &str, body: &str) -> (u16, String) {
    let client =
        reqwest::Client::builder().no_proxy().unix_socket(gateway.socket()).build().unwrap();
    let request = client.post(format!("http://localhost/v1/{route}")).bearer_auth(gateway.key());
    let reply = request.body(body.to_owned()).send().await.unwrap();
    (reply.status().as_u16(), reply.text().await.unwrap())
}

pub fn events(all: impl IntoIterator<Item = impl ToString>) -> Track {
    let frame = |event: String| format!(": waiting\r\ndata: {event}\r\n\r\n");
    Track(200, all.into_iter().map(|it| frame(it.to_string())).collect())
}

pub fn error(status: u16, code: &str, message: &str) -> Track {
    Track(status, json!({"error": {"code": code, "message": message}}).to_string())
}

/// Each block is its start, then its deltas.
pub fn claude(blocks: &[&[&str]], stop: Value) -> Track {
    let usage = json!({"input_tokens": 4, "cache_creation_input_tokens": CACHED});
    let mut all = vec![json!({"type": "message_start", "message": {"usage": usage}}).to_string()];
    for (at, block) in blocks.iter().enumerate() {
        let event = |kind, rest| format!(r#"{{"type":"content_block_{kind}","index":{at}{rest}}}"#);
        all.push(event("start", format!(r#","content_block":{}"#, block[0])));
        all.extend(block[1..].iter().map(|it| event("delta", format!(r#","delta":{it}"#))));
        all.push(event("stop", String::new()));
    }
    all.push(
        json!({"type": "message_delta", "delta": stop, "usage": {"output_tokens": 9}}).to_string(),
    );
    all.push(json!({"type": "message_stop"}).to_string());
    events(all)
}

pub fn openai(items: &[&str]) -> Track {
    let done = |(at, item)| {
        format!(r#"{{"type":"response.output_item.done","output_index":{at},"item":{item}}}"#)
    };
    let end = json!({"type": "response.completed", "response": {"output": []}}).to_string();
    events(items.iter().enumerate().map(done).chain([end]))
}

pub fn chat(deltas: &[&str], reason: &str) -> Track {
    let chunks = deltas.iter().map(|it| format!(r#"{{"choices":[{{"delta":{it}}}]}}"#));
    let stop = json!({"choices": [{"delta": {}, "finish_reason": reason}]}).to_string();
    events(chunks.chain([stop, "[DONE]".into()]))
}

/// One call, after some signed reasoning.
pub fn call(provider: Provider, name: &str, input: Value) -> Track {
    let arguments = input.to_string();
    match provider {
        Provider::Anthropic => {
            let thinking = r#"{"type":"thinking","thinking":"A thought.","signature":"signed"}"#;
            let call = json!({"type": "tool_use", "id": "a", "name": name, "input": input});
            claude(&[&[thinking], &[&call.to_string()]], json!({"stop_reason": "tool_use"}))
        }
        Provider::Openai => {
            let call = json!({"type": "function_call", "call_id": "a", "name": name, "arguments": arguments});
            openai(&[r#"{"type":"reasoning","encrypted_content":"signed"}"#, &call.to_string()])
        }
        Provider::OpenaiCompatible => {
            let call =
                json!({"index": 0, "id": "a", "function": {"name": name, "arguments": arguments}});
            let delta = json!({"reasoning_content": "signed", "tool_calls": [call]});
            chat(&[&delta.to_string()], "tool_calls")
        }
    }
}

pub fn shell(provider: Provider, command: &str) -> Track {
    call(provider, "shell", json!({"command": command, "seconds": 900}))
}

pub fn finish(provider: Provider) -> Track {
    call(provider, "finish", json!({"summary": "done"}))
}
