//! Reserves each call on the meter, and reads what it really costs from its stream.

use super::fault::error_in;
use super::{CacheLife, Profile};
use crate::domain::{Charge, Meter, Reservation, Trouble, Usage};
use parking_lot::Mutex;
use serde::{Deserialize, Serialize};
use serde_json::Value;
use std::collections::BTreeMap;
use std::sync::Arc;
use tokio::time::Instant;

const USUAL_BYTES_PER_TOKEN: u64 = 4;
const MOST_TOKENS_A_SECOND: u64 = 200;
/// A reply that must be shorter than this is not worth paying the input for.
const SHORTEST_REPLY: u64 = 2000;

/// One run's calls to one model.
pub struct Billing {
    pub profile: Profile,
    meter: Arc<dyn Meter>,
    on_charge: Box<dyn Fn(Charge) + Send + Sync>,
    last: Mutex<Counted>,
}

/// The most that a router has charged for a model, which outlasts a run.
#[derive(Debug, Clone, Copy, Default)]
struct Reported {
    /// As a multiple of the profile's price.
    markup: f64,
    /// For one call, where the profile's price is nothing.
    usd: f64,
}

impl Reported {
    fn with<T>(profile: &Profile, read: impl FnOnce(&mut Self) -> T) -> T {
        static BY_MODEL: Mutex<BTreeMap<String, Reported>> = Mutex::new(BTreeMap::new());
        let mut all = BY_MODEL.lock();
        read(all.entry(profile.id.clone()).or_default())
    }
}

/// A request's bytes, and the tokens that the provider counted in them.
#[derive(Debug, Clone, Copy, Default, Serialize, Deserialize)]
pub struct Counted {
    bytes: u64,
    tokens: u64,
}

impl Billing {
    pub fn new(
        profile: Profile,
        meter: Arc<dyn Meter>,
        on_charge: impl Fn(Charge) + Send + Sync + 'static,
    ) -> Arc<Self> {
        Arc::new(Self { profile, meter, on_charge: Box::new(on_charge), last: Mutex::default() })
    }

    pub fn last_counted(&self) -> Counted {
        *self.last.lock()
    }

    pub fn set_last_counted(&self, counted: Counted) {
        *self.last.lock() = counted;
    }

    /// A request mostly extends the one before it, so only its new bytes are guessed at.
    fn tokens_in(&self, bytes: u64, bytes_per_token: u64) -> u64 {
        let last = self.last_counted();
        match bytes.checked_sub(last.bytes) {
            Some(new) => last.tokens + new.div_ceil(bytes_per_token),
            None => bytes.div_ceil(bytes_per_token),
        }
    }

    /// How much of the context a request of this size fills.
    pub fn likely_tokens(&self, bytes: u64) -> u64 {
        self.tokens_in(bytes, 3)
    }

    /// A token is a byte at least, and columns of digits come close to that. A guess beyond the
    /// context is mostly an old conversation's, which is never so dense.
    fn most_tokens(&self, bytes: u64) -> u64 {
        self.tokens_in(bytes, 1).min(self.tokens_in(bytes, 2).max(self.profile.context_tokens))
    }

    /// Reserves a call. Near the end of a budget it settles for a shorter reply than `output`.
    pub async fn open(self: &Arc<Self>, bytes: u64, output: u64) -> Result<CallCost, Trouble> {
        self.open_cached_for(CacheLife::Minutes, bytes, output).await
    }

    /// As `open`, for a request that may ask for the dearer one-hour cache.
    pub async fn open_cached_for(
        self: &Arc<Self>,
        life: CacheLife,
        bytes: u64,
        mut output: u64,
    ) -> Result<CallCost, Trouble> {
        let input = self.most_tokens(bytes);
        let (reported, mut shortfall) = (Reported::with(&self.profile, |it| *it), None);
        let reservation = loop {
            let most = self.profile.worst(input, output, life);
            let usd = (most.usd * reported.markup.max(1.0)).max(reported.usd);
            match self.meter.reserve(Charge { usd, ..most }).await {
                Ok(reservation) => break reservation,
                Err(trouble) if output / 2 < SHORTEST_REPLY => return Err(trouble),
                Err(trouble) => (output, shortfall) = (output / 2, Some(trouble)),
            }
        };
        let mut call_cost = CallCost {
            billing: self.clone(),
            reservation: Some(reservation),
            output_limit: output,
            shortfall,
            opened: Instant::now(),
            request_bytes: bytes,
            usage: Usage {
                input: self.tokens_in(bytes, USUAL_BYTES_PER_TOKEN),
                ..Usage::default()
            },
            hour_writes: if life == CacheLife::Hour { u64::MAX } else { 0 },
            reported_usd: None,
            streamed_bytes: 0,
            is_stated: false,
            output_is_final: false,
        };
        call_cost.update();
        Ok(call_cost)
    }
}

/// One call's cost: an estimate until the provider states it. Dropping it settles the call.
pub struct CallCost {
    billing: Arc<Billing>,
    reservation: Option<Box<dyn Reservation>>,
    output_limit: u64,
    /// The cap for whose sake that limit is lower than was asked.
    pub(super) shortfall: Option<Trouble>,
    opened: Instant,
    request_bytes: u64,
    usage: Usage,
    /// How many of the cache writes are of the one-hour kind, at most.
    hour_writes: u64,
    /// What a router says that the call cost.
    reported_usd: Option<f64>,
    streamed_bytes: u64,
    is_stated: bool,
    output_is_final: bool,
}

impl CallCost {
    /// The reply that was reserved, which the request must ask for at most.
    pub fn output_limit(&self) -> u64 {
        self.output_limit
    }

    /// As stated or estimated so far.
    pub fn usage(&self) -> Usage {
        self.usage
    }

    /// Whether the server is writing past what was reserved.
    pub fn is_overrun(&self) -> bool {
        !self.output_is_final && self.usage.output > self.output_limit
    }

    /// For a reply that is not streamed: until it arrives, it may be as long as was allowed.
    pub fn assume_longest(&mut self) {
        self.usage.output = self.output_limit;
        self.update();
    }

    /// The provider never took the call up, so it is free.
    pub fn waive(&mut self) {
        self.usage = Usage::default();
    }

    /// Takes in an event of any provider, or a whole reply that was not streamed.
    pub fn see(&mut self, event: &Value) {
        if let Some(delta) = event.get("delta").or_else(|| event.pointer("/choices/0/delta")) {
            self.streamed_bytes += written_bytes(delta);
        }
        let stated = ["/usage", "/message/usage", "/response/usage"]
            .iter()
            .find_map(|place| event.pointer(place).filter(|usage| usage.is_object()));
        if let Some(stated) = stated {
            self.read_usage(stated);
            self.reported_usd = reported_cost(stated).or(self.reported_usd);
            self.is_stated = true;
            self.output_is_final = event.get("message").is_none() && self.usage.output > 0;
        }
        if !self.is_stated && self.streamed_bytes == 0 && error_in(event).is_some() {
            self.waive();
        }
        if !self.output_is_final {
            self.usage.output = self.usage.output.max(self.streamed_bytes / USUAL_BYTES_PER_TOKEN);
        }
        self.update();
    }

    fn read_usage(&mut self, stated: &Value) {
        // The cap keeps sums from overflowing on a server's nonsense.
        let count = |place: &str| Some(stated.pointer(place)?.as_u64()?.min(u32::MAX.into()));
        let input = count("/prompt_tokens").or(count("/input_tokens"));
        let detail = |name: &str| {
            count(&format!("/prompt_tokens_details/{name}"))
                .or(count(&format!("/input_tokens_details/{name}")))
                .unwrap_or(0)
        };
        let usage = &mut self.usage;
        // Anthropic counts cached tokens beside the input, and OpenAI within it.
        let (read, written) = (detail("cached_tokens"), detail("cache_write_tokens"));
        if read + written > 0 {
            (usage.cache_read, usage.cache_write) = (read, written);
        }
        usage.cache_read = count("/cache_read_input_tokens").unwrap_or(usage.cache_read);
        usage.cache_write = count("/cache_creation_input_tokens").unwrap_or(usage.cache_write);
        self.hour_writes =
            count("/cache_creation/ephemeral_1h_input_tokens").unwrap_or(self.hour_writes);
        if let Some(input) = input.filter(|input| input + usage.cache_read + usage.cache_write > 0)
        {
            usage.input = input.saturating_sub(read + written);
            let tokens = usage.total() - usage.output;
            self.billing.set_last_counted(Counted { bytes: self.request_bytes, tokens });
        }
        // Some servers leave reasoning out of the output's count, but not out of the total.
        let rest =
            count("/total_tokens").map(|all| all.saturating_sub(usage.total() - usage.output));
        let output = count("/completion_tokens").or(count("/output_tokens"));
        usage.output = output.max(rest).unwrap_or(usage.output);
    }

    fn at_list_price(&self) -> Charge {
        self.billing.profile.charge_with(self.usage, self.hour_writes)
    }

    fn charge(&self) -> Charge {
        match self.reported_usd {
            Some(usd) => Charge { usage: self.usage, usd, estimated: false },
            None => self.at_list_price(),
        }
    }

    fn update(&mut self) {
        let charge = self.charge();
        if let Some(reservation) = &mut self.reservation {
            reservation.update(charge);
        }
    }
}

impl Drop for CallCost {
    fn drop(&mut self) {
        // Reasoning may be hidden, so a reply that broke off is counted by the time that it took.
        if !self.output_is_final && self.usage.total() > 0 {
            let written = self.opened.elapsed().as_secs() * MOST_TOKENS_A_SECOND;
            self.usage.output = self.usage.output.max(written.min(self.output_limit));
        }
        let (charge, listed) = (self.charge(), self.at_list_price().usd);
        Reported::with(&self.billing.profile, |most| match listed > 0.0 {
            true => most.markup = most.markup.max(charge.usd / listed),
            false => most.usd = most.usd.max(charge.usd),
        });
        if let Some(reservation) = self.reservation.take() {
            reservation.settle(charge);
        }
        if charge.usage.total() > 0 {
            (self.billing.on_charge)(charge);
        }
    }
}

/// OpenRouter's `cost`. With the user's own provider key that is only its fee, and the provider's
/// bill comes on top.
fn reported_cost(usage: &Value) -> Option<f64> {
    let usd = |place: &str| usage.pointer(place)?.as_f64().filter(|usd| *usd >= 0.0);
    let upstream = match usage["is_byok"] == true {
        true => usd("/cost_details/upstream_inference_cost")?,
        false => 0.0,
    };
    Some(usd("/cost")? + upstream)
}

/// The model's own words in a streamed piece.
fn written_bytes(delta: &Value) -> u64 {
    let written = ["text", "thinking", "partial_json", "content", "reasoning", "reasoning_content"];
    let holders = ["tool_calls", "function", "arguments"];
    match delta {
        Value::String(text) => text.len() as u64,
        Value::Array(items) => items.iter().map(written_bytes).sum(),
        _ => {
            written.iter().chain(&holders).filter_map(|key| delta.get(key)).map(written_bytes).sum()
        }
    }
}
