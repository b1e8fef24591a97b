//! One metered, streamed call to a model.

use super::fault::Kind;
use super::warmth::{Lead, Warmth};
use super::{Billing, Endpoint, Fault, Patience, Reply, Request, Tab};
use crate::domain::{Trouble, TroubleKind};
use futures::StreamExt;
use genai::adapter::AdapterKind;
use genai::chat::ChatStreamEvent;
use http::HeaderMap;
use serde_json::Value;
use sha2::{Digest, Sha256};
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};
use std::time::{Duration, Instant};

pub enum CallError {
    /// The conversation has outgrown the model's context.
    TooLong(Trouble),
    /// The model takes no images, or not these.
    Image(Trouble),
    /// The server could make nothing of what the model wrote.
    Garbled(String),
    Trouble(Trouble),
}

impl From<Trouble> for CallError {
    fn from(trouble: Trouble) -> Self {
        Self::Trouble(trouble)
    }
}

pub struct Model {
    pub endpoint: Endpoint,
    pub billing: Arc<Billing>,
    /// How long a provider may stay silent.
    pub stall: Duration,
    warmth: Option<Warmth>,
}

/// A call that is under way.
struct Call {
    tab: Tab,
    lead: Option<Lead>,
    has_begun: bool,
    /// As the stream gave it: the client library drops its code.
    fault: Option<Fault>,
    /// Servers that send `reasoning_content` want it back, and some others refuse it.
    takes_reasoning_back: bool,
}

impl Call {
    fn see(&mut self, event: &Value, endpoint: &Endpoint) {
        self.has_begun = true;
        self.fault = self.fault.take().or_else(|| Fault::of_event(event, endpoint));
        self.takes_reasoning_back |= event["choices"][0]["delta"]["reasoning_content"].is_string();
        self.tab.see(event);
        // These two come before the input has been read, and so before it is cached.
        let early = event["type"] == "response.created" || event["type"] == "response.in_progress";
        if let Some(lead) = self.lead.take_if(|_| !early) {
            lead.warmed();
        }
    }
}

fn lock(call: &Mutex<Call>) -> MutexGuard<'_, Call> {
    call.lock().unwrap_or_else(PoisonError::into_inner)
}

impl Model {
    pub fn new(endpoint: Endpoint, billing: Arc<Billing>, stall: Duration) -> Self {
        Self { endpoint, billing, stall, warmth: None }
    }

    pub fn likely_tokens(&self, request: &Request<'_>) -> u64 {
        self.billing.likely_tokens(request.bytes())
    }

    pub async fn call(&mut self, request: &Request<'_>) -> Result<Reply, CallError> {
        let opening = self.opening_id(request);
        self.warmth = Some(Warmth::of(&opening));
        let mut patience = Patience::default();
        loop {
            let fault = match self.attempt(request, &opening).await? {
                Ok(reply) => return Ok(reply),
                Err(fault) => fault,
            };
            match fault.kind {
                Kind::TooLong => {
                    return Err(CallError::TooLong(fault.into_trouble(&self.endpoint)));
                }
                Kind::Image => return Err(CallError::Image(fault.into_trouble(&self.endpoint))),
                Kind::Garbled => return Err(CallError::Garbled(fault.message)),
                _ => patience.bear(fault, &self.endpoint).await?,
            }
        }
    }

    /// Equal for requests that can share the cache of their first message.
    fn opening_id(&self, request: &Request<'_>) -> String {
        let mut hash = Sha256::new();
        hash.update(self.endpoint.base.as_str());
        hash.update(&self.endpoint.settings.name);
        hash.update(
            request.messages.first().and_then(|it| it.0.content.first_text()).unwrap_or(""),
        );
        hex::encode(&hash.finalize()[..16])
    }

    async fn attempt(
        &self,
        request: &Request<'_>,
        opening: &str,
    ) -> Result<Result<Reply, Fault>, Trouble> {
        let client = genai::Client::builder().with_reqwest(self.endpoint.http()?).build();
        let client = client.map_err(unsendable)?;
        let lead = match &self.warmth {
            Some(warmth) => warmth.wait_or_lead().await,
            None => None,
        };
        let tab = self.billing.open(request.bytes(), self.billing.profile.output_tokens()).await?;
        let options = self.options(tab.output_limit(), opening);
        let call = Arc::new(Mutex::new(Call {
            tab,
            lead,
            has_begun: false,
            fault: None,
            takes_reasoning_back: false,
        }));
        let (watched, endpoint) = (call.clone(), self.endpoint.clone());
        let options = options.with_raw_frame_fn(move |_, frame| {
            if let Some(event) = frame.json() {
                lock(&watched).see(&event, &endpoint);
            }
        });
        let sent = Instant::now();
        let response = client.exec_chat_stream(self.target(), self.chat(request), Some(&options));
        let mut stream =
            response.await.inspect_err(|_| lock(&call).tab.waive()).map_err(unsendable)?.stream;
        let fault = loop {
            match stream.next().await {
                Some(Ok(ChatStreamEvent::End(mut end))) => {
                    if !lock(&call).takes_reasoning_back {
                        end.captured_reasoning_content = None;
                    }
                    // Some readers report a broken stream as one that had no reason to stop.
                    if end.captured_stop_reason.is_some() || self.api() == AdapterKind::OpenAI {
                        return Ok(Ok(Reply::of(end)));
                    }
                }
                Some(Ok(_)) if lock(&call).tab.is_overrun() => {
                    return Ok(Ok(Reply { cut_short: true, ..Reply::default() }));
                }
                Some(Ok(_)) => {}
                Some(Err(error)) => break self.fault_of(&error),
                None if lock(&call).has_begun => break Fault::away("its reply broke off"),
                None => break Fault::away("it sent no stream of events; is base_url right?"),
            }
        };
        let mut call = lock(&call);
        // A model that thinks in silence for too long is paid for all the same.
        if !call.has_begun && sent.elapsed() < self.stall {
            call.tab.waive();
        }
        Ok(Err(call.fault.take().unwrap_or(fault)))
    }

    fn fault_of(&self, error: &genai::Error) -> Fault {
        let in_stream = |text: String| {
            Fault::of_response(500, &HeaderMap::new(), &self.endpoint.without_key(&text))
        };
        match error {
            genai::Error::HttpError { status, headers, body, .. } => {
                Fault::of_response(status.as_u16(), headers, &self.endpoint.without_key(body))
            }
            genai::Error::WebStream { error, .. } => match error.downcast_ref() {
                Some(inner) => self.fault_of(inner),
                None => Fault::of_transport(error.as_ref()),
            },
            genai::Error::ChatResponse { body, .. } => in_stream(body.to_string()),
            genai::Error::StreamParse { serde_error, .. } => in_stream(serde_error.to_string()),
            other => in_stream(other.to_string()),
        }
    }
}

fn unsendable(error: genai::Error) -> Trouble {
    let problem = format!("A request to the model could not be made: {error}.");
    Trouble::new(TroubleKind::Setup, problem, "Check the agent's model and base_url.")
}
