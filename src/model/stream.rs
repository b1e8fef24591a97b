//! One request on its way, and its reply as it comes in. The built-in agent and the gateway both
//! read and meter their replies here.

use super::refusal::Refusal;
use super::{CallCost, Endpoint, Fault};
use crate::domain::Usage;
use bytes::Bytes;
use http::HeaderValue;
use http::header::CONTENT_TYPE;
use serde_json::Value;
use sse_core::{SseDecoder, SseEvent};
use std::num::NonZeroUsize;
use std::time::Duration;

const LARGEST_EVENT: NonZeroUsize = NonZeroUsize::new(16 << 20).unwrap();
const LAST_EVENTS: [&str; 3] = ["message_stop", "response.completed", "response.incomplete"];
/// These come before the input has been read, and so before it is cached.
const EARLY_EVENTS: [&str; 3] = ["response.created", "response.queued", "response.in_progress"];

#[derive(Debug, Clone, PartialEq)]
pub enum Ending {
    Whole,
    /// The server wrote past what was reserved, and was cut off.
    Overrun,
    Failed(Fault),
}

/// What came in at one time.
#[derive(Default)]
pub struct Piece {
    pub bytes: Bytes,
    /// The JSON of each event that it completed.
    pub events: Vec<String>,
}

enum Form {
    /// Nothing but white space has come yet. Servers' content types cannot be relied on.
    Unknown,
    Events(SseDecoder),
    Document(Vec<u8>),
}

pub struct Incoming {
    response: reqwest::Response,
    endpoint: Endpoint,
    stall: Duration,
    form: Form,
    /// Settled as soon as the reply ends, so that the next call finds it so.
    call_cost: Option<CallCost>,
    usage: Usage,
    has_events: bool,
    has_read_input: bool,
    /// A chat completion states its usage after this, and some servers then just hang up.
    has_finish_reason: bool,
    refusal: Option<Refusal>,
    ending: Option<Ending>,
}

impl Incoming {
    /// Sends a request that `call_cost` has reserved. The provider may stay silent for `stall`.
    pub async fn open(
        request: reqwest::RequestBuilder,
        mut call_cost: CallCost,
        endpoint: &Endpoint,
        stall: Duration,
    ) -> Result<Self, Fault> {
        let response = match tokio::time::timeout(stall, request.send()).await {
            // The provider may have done the work, and then bills it.
            Err(_) => return Err(Fault::away("it sent no reply")),
            Ok(Err(error)) => {
                call_cost.waive();
                return Err(Fault::of_transport(&error.without_url()));
            }
            Ok(Ok(response)) => response,
        };
        if !response.status().is_success() {
            call_cost.waive();
            let (status, headers) = (response.status().as_u16(), response.headers().clone());
            let text = tokio::time::timeout(stall, response.text()).await;
            let text = endpoint.without_key(&text.ok().and_then(Result::ok).unwrap_or_default());
            return Err(Fault::of_response(status, &headers, &text));
        }
        Ok(Self {
            response,
            endpoint: endpoint.clone(),
            stall,
            form: Form::Unknown,
            call_cost: Some(call_cost),
            usage: Usage::default(),
            has_events: false,
            has_read_input: false,
            has_finish_reason: false,
            refusal: None,
            ending: None,
        })
    }

    pub fn content_type(&self) -> Option<HeaderValue> {
        self.response.headers().get(CONTENT_TYPE).cloned()
    }

    pub fn is_streamed(&self) -> bool {
        matches!(self.form, Form::Events(_)) && self.has_events
    }

    /// The input is in the provider's cache by now, if it ever will be.
    pub fn has_read_input(&self) -> bool {
        self.has_read_input
    }

    pub fn usage(&self) -> Usage {
        self.usage
    }

    /// Known a little before the reply ends.
    pub fn refusal(&self) -> Option<Fault> {
        let Refusal { category, words } = self.refusal.clone()?;
        Some(Fault::refusal(category, &self.endpoint.without_key(&words)))
    }

    pub fn ending(&self) -> Option<&Ending> {
        self.ending.as_ref()
    }

    /// Call it until there is an [`ending`](Self::ending).
    pub async fn next(&mut self) -> Piece {
        let mut piece = Piece::default();
        match tokio::time::timeout(self.stall, self.response.chunk()).await {
            Ok(Ok(Some(bytes))) => {
                self.take_in(&bytes, &mut piece.events);
                piece.bytes = bytes;
            }
            Ok(Ok(None)) => self.close(&mut piece.events),
            Ok(Err(error)) => self.fail(Fault::of_transport(&error.without_url())),
            Err(_) => self.fail(Fault::away("its reply stalled")),
        }
        piece
    }

    /// What follows the last event, such as the end of its line. Reading it also frees the
    /// connection for the next call.
    pub async fn rest(&mut self) -> Option<Bytes> {
        let soon = Duration::from_millis(100);
        tokio::time::timeout(soon, self.response.chunk()).await.ok()?.ok()?
    }

    fn take_in(&mut self, mut bytes: &[u8], events: &mut Vec<String>) {
        if let (Form::Unknown, Some(first)) = (&self.form, bytes.trim_ascii_start().first()) {
            self.form = match first {
                b'{' | b'[' => Form::Document(Vec::new()),
                _ => Form::Events(SseDecoder::with_limit(LARGEST_EVENT)),
            };
        }
        while self.ending.is_none() {
            match &mut self.form {
                Form::Unknown => return,
                Form::Document(text) if text.len() < LARGEST_EVENT.get() => {
                    return text.extend(bytes);
                }
                Form::Document(_) => self.end(Ending::Overrun),
                Form::Events(decoder) => match decoder.next(&mut bytes) {
                    None => return,
                    Some(Ok(SseEvent::Message(event))) => self.see(event.data, events),
                    Some(Ok(SseEvent::Retry(_))) => {}
                    Some(Err(_)) => self.end(Ending::Overrun),
                },
            }
        }
    }

    fn close(&mut self, events: &mut Vec<String>) {
        if let Form::Document(text) = &self.form {
            self.see(String::from_utf8_lossy(text).into_owned(), events);
            return self.end(Ending::Whole);
        }
        // Some servers leave out the blank line after their last event.
        self.take_in(b"\n\n", events);
        if self.has_finish_reason {
            self.end(Ending::Whole);
        } else if self.has_events {
            self.fail(Fault::away("its reply broke off"));
        } else {
            self.call_cost.iter_mut().for_each(CallCost::waive);
            self.fail(Fault::not_a_stream());
        }
    }

    fn see(&mut self, data: String, events: &mut Vec<String>) {
        if data.trim() == "[DONE]" {
            return self.end(Ending::Whole);
        }
        let Some(call_cost) =
            self.call_cost.as_mut().filter(|_| data.trim_start().starts_with('{'))
        else {
            return;
        };
        let Ok(event) = serde_json::from_str::<Value>(&data) else {
            return self.fail(Fault::away("its reply could not be read"));
        };
        call_cost.see(&event);
        let is_overrun = call_cost.is_overrun();
        self.usage = call_cost.usage();
        let kind = event["type"].as_str().unwrap_or_default();
        self.has_events = true;
        self.has_read_input |= !EARLY_EVENTS.contains(&kind);
        self.has_finish_reason |=
            event["choices"][0]["finish_reason"].as_str().is_some_and(|it| !it.is_empty());
        Refusal::note(&mut self.refusal, &event);
        events.push(data);
        if let Some(fault) = Fault::of_event(&event, &self.endpoint) {
            self.fail(fault);
        } else if LAST_EVENTS.contains(&kind) {
            self.end(Ending::Whole);
        } else if is_overrun {
            self.end(Ending::Overrun);
        }
    }

    fn fail(&mut self, fault: Fault) {
        self.end(Ending::Failed(fault));
    }

    /// A refusal stays one, however its stream ends.
    fn end(&mut self, ending: Ending) {
        if self.call_cost.take().is_some() {
            self.ending = Some(self.refusal().map_or(ending, Ending::Failed));
        }
    }
}
