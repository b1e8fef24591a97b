//! One metered, streamed call to a model.

use super::api::{self, Draft, Options};
use super::fault::Kind;
use super::warmth::{Lead, Warmth};
use super::{
    Api, Billing, Ending, Endpoint, Fault, Incoming, Json, KeepAlive, Message, Patience, Reply,
    Request, Sent, Thinking, Wish,
};
use crate::config::Effort;
use crate::domain::{Trouble, TroubleKind};
use http::{HeaderMap, HeaderValue};
use sha2::{Digest, Sha256};
use std::sync::Arc;
use std::time::Duration;

#[derive(Debug)]
pub struct CallError {
    pub kind: CallErrorKind,
    pub trouble: Trouble,
    /// The provider's, if it answered.
    pub status: Option<u16>,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum CallErrorKind {
    /// The conversation has outgrown the model's context.
    TooLong,
    /// The model takes no images, or not these.
    Image,
    /// The provider does not take the request, perhaps for the earlier replies in it.
    Rejected,
    /// The server could make nothing of what the model wrote.
    Garbled,
    /// No other request would do better.
    Other,
}

impl From<Trouble> for CallError {
    fn from(trouble: Trouble) -> Self {
        Self { kind: CallErrorKind::Other, trouble, status: None }
    }
}

pub struct Model {
    pub endpoint: Endpoint,
    pub billing: Arc<Billing>,
    /// How long a provider may stay silent.
    pub stall: Duration,
    pub effort: Wish,
    /// A limit on a reply's tokens that is lower than the model's own.
    pub longest_reply: Option<u64>,
    pub keep_alive: Arc<KeepAlive>,
    warmth: Option<Warmth>,
    /// Optional fields that the server has said it does not take.
    unwanted: Vec<String>,
}

impl Model {
    pub fn new(endpoint: Endpoint, billing: Arc<Billing>, stall: Duration) -> Self {
        Self {
            keep_alive: Arc::new(KeepAlive::new(endpoint.clone(), billing.clone())),
            endpoint,
            billing,
            stall,
            effort: Wish::Usual(Effort::Low),
            longest_reply: None,
            warmth: None,
            unwanted: Vec::new(),
        }
    }

    pub fn likely_tokens(&self, request: &Request<'_>) -> u64 {
        self.billing.likely_tokens(request.bytes())
    }

    pub fn thinking(&self) -> Thinking<'static> {
        self.effort.thinking(&self.billing.profile, self.api())
    }

    /// The longest reply that is asked for, while the budget allows it.
    pub fn reply_tokens(&self) -> u64 {
        self.effort.reply_tokens(&self.billing.profile).min(self.longest_reply.unwrap_or(u64::MAX))
    }

    fn api(&self) -> Api {
        Api::of(self.endpoint.settings.provider)
    }

    pub async fn call(&mut self, request: &Request<'_>) -> Result<Reply, CallError> {
        let is_foreign =
            |it: &&Message| matches!(it, Message::Model { api, .. } if *api != self.api());
        if request.messages.iter().any(is_foreign) {
            let problem = "The conversation was begun with another provider.";
            let trouble = Trouble::new(TroubleKind::Setup, problem, "Start the item anew.");
            return Err(CallError { kind: CallErrorKind::Rejected, ..trouble.into() });
        }
        let opening = self.opening_id(request);
        self.warmth = Some(Warmth::of(&opening));
        let mut patience = Patience::default();
        loop {
            let fault = match self.attempt(request, &opening).await? {
                Ok(reply) => return Ok(reply),
                Err(fault) => fault,
            };
            let status = fault.status();
            let kind = match fault.kind {
                Kind::TooLong => CallErrorKind::TooLong,
                Kind::Image => CallErrorKind::Image,
                Kind::Garbled => CallErrorKind::Garbled,
                Kind::Rejected if self.learn_from(&fault, request) => continue,
                Kind::Rejected => CallErrorKind::Rejected,
                _ => match patience.bear(fault, &self.endpoint).await {
                    Ok(()) => continue,
                    Err(trouble) => return Err(CallError { status, ..trouble.into() }),
                },
            };
            return Err(CallError { kind, trouble: fault.into_trouble(&self.endpoint), status });
        }
    }

    /// Some compatible servers refuse a field that they sent themselves, or an effort beside
    /// tools. Returns whether this is a new such case.
    fn learn_from(&mut self, fault: &Fault, request: &Request<'_>) -> bool {
        if self.api() != Api::ChatCompletions {
            return false;
        }
        let body = self.body(request, "", 0);
        let fields = api::optional_fields(&body).into_iter();
        let is_users =
            |field| field == "reasoning_effort" && matches!(self.effort, Wish::Configured(_));
        let unwanted = fields.filter(|it| fault.disallows(it) && !is_users(*it));
        let unwanted: Vec<_> = unwanted.map(str::to_owned).collect();
        self.unwanted.extend_from_slice(&unwanted);
        !unwanted.is_empty()
    }

    /// Equal for requests that can share the cache of their first message.
    fn opening_id(&self, request: &Request<'_>) -> String {
        let mut hash = Sha256::new();
        hash.update(self.endpoint.base.as_str());
        hash.update(&self.endpoint.settings.name);
        if let Some(Message::User { text, .. }) = request.messages.first() {
            hash.update(text);
        }
        hex::encode(&hash.finalize()[..16])
    }

    fn body(&self, request: &Request<'_>, cache_key: &str, reply_tokens: u64) -> Json {
        let options = Options {
            model: &self.endpoint.settings.name,
            reply_tokens,
            thinking: self.thinking(),
            cache_key,
            marks_cache: self.billing.profile.caches_at_marks
                && self.endpoint.host() == "api.openai.com",
        };
        let mut body = self.api().body(request, &options);
        self.unwanted.iter().for_each(|field| api::remove_field(&mut body, field));
        body
    }

    /// Routers and local servers refuse a limit that does not fit the context beside the input.
    fn room_for_reply(&self, bytes: u64) -> u64 {
        let context = self.billing.profile.context_tokens;
        let left = context.saturating_sub(self.billing.likely_tokens(bytes)).max(context / 8);
        if self.api() == Api::ChatCompletions { left.max(512) } else { u64::MAX }
    }

    async fn attempt(
        &self,
        request: &Request<'_>,
        opening: &str,
    ) -> Result<Result<Reply, Fault>, Trouble> {
        let mut lead = match &self.warmth {
            Some(warmth) => warmth.wait_or_lead().await,
            None => None,
        };
        let (api, bytes) = (self.api(), request.bytes());
        let output = self.reply_tokens().min(self.room_for_reply(bytes));
        let mut call_cost = self.billing.open(bytes, output).await?;
        let shortfall = call_cost.shortfall.take();
        let mut headers = HeaderMap::new();
        if api == Api::Messages {
            headers.insert("anthropic-version", HeaderValue::from_static("2023-06-01"));
        }
        let sent =
            Sent::now(api, headers, self.body(request, opening, call_cost.output_limit()), bytes);
        let post = sent.request(&self.endpoint).inspect_err(|_| call_cost.waive())?;
        let mut reply = match Incoming::open(post, call_cost, &self.endpoint, self.stall).await {
            Ok(reply) => reply,
            Err(fault) => return Ok(Err(fault)),
        };
        let (mut draft, mut sent) = (Draft::new(api), Some(sent));
        let ending = loop {
            for event in reply.next().await.events {
                match Json::parse(&event) {
                    Ok(event) => draft.add(event),
                    Err(_) => return Ok(Err(Fault::away("its reply could not be read"))),
                }
            }
            if let Some(sent) = sent.take_if(|_| reply.has_read_input()) {
                self.keep_alive.keep(sent, reply.usage());
                lead.take().into_iter().for_each(Lead::warmed);
            }
            if let Some(ending) = reply.ending() {
                break ending.clone();
            }
        };
        let reply = match ending {
            Ending::Whole if reply.is_streamed() => {
                tokio::spawn(async move { reply.rest().await });
                Ok(draft.finish())
            }
            Ending::Whole => Err(Fault::not_a_stream()),
            Ending::Overrun => Ok(Reply { cut_short: true, ..Reply::default() }),
            Ending::Failed(fault) => Err(fault),
        };
        // It is the budget that cut this reply short, and not the model that wrote too much.
        match shortfall.filter(|_| reply.as_ref().is_ok_and(|it| it.cut_short)) {
            Some(trouble) => Err(trouble),
            None => Ok(reply),
        }
    }
}
