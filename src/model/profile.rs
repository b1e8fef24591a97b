//! What is known of a configured model: its price, its limits and how it reasons.

use super::catalog::{self, Rates, Reasoning};
use crate::config::{ModelSettings, Price, Provider};
use crate::domain::{Charge, Usage};
use url::{Host, Url};

/// For a model that is not listed.
const USUAL_CONTEXT: u64 = 128_000;

/// Where a model's price comes from.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Pricing {
    Given,
    Listed,
    /// An unlisted model of a server on this computer that takes no key.
    Free,
    /// Any other unlisted model, at the dearest listed price.
    Estimated,
}

/// How long a request asks for its input to be cached.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum CacheLife {
    Minutes,
    Hour,
}

#[derive(Debug, Clone)]
pub struct Profile {
    /// Its server, name and price.
    pub(super) id: String,
    pub context_tokens: u64,
    pub reasoning: Reasoning,
    /// The levels of effort that it takes, least first, as its API spells them.
    pub efforts: &'static [String],
    pub rates: Rates,
    pub pricing: Pricing,
    /// OpenAI's models that charge for cache writes reuse a prefix only where it is marked.
    pub(super) caches_at_marks: bool,
    reply_tokens: u64,
    long_context: Option<(u64, f64, f64)>,
}

impl Profile {
    pub fn of(model: &ModelSettings) -> Self {
        let (listed, family) = catalog::listed(&model.name).unzip();
        let is_free = model.api_key_env.is_none() && model.base_url.as_ref().is_some_and(is_local);
        let (pricing, rates) = match (model.price, listed) {
            (Some(price), _) => (Pricing::Given, complete(price, listed, model.provider)),
            (None, Some(rates)) => (Pricing::Listed, rates),
            (None, None) if is_free => (Pricing::Free, Rates::default()),
            (None, None) => (Pricing::Estimated, catalog::dearest()),
        };
        let context_tokens =
            model.context_tokens.or(family.map(|it| it.context)).unwrap_or(USUAL_CONTEXT);
        let reply_tokens = match family {
            Some(family) if context_tokens >= family.context => family.reply,
            // The server's window may be no larger than the user says, and must hold the reply too.
            _ => (context_tokens / 8).clamp(512, family.map_or(32_000, |it| it.reply)),
        };
        Self {
            id: format!("{:?}", (model.base_url.as_ref().map(Url::as_str), &model.name, rates)),
            context_tokens,
            reasoning: family.map_or(Reasoning::Unknown, |it| it.reasoning),
            efforts: family.map_or(&[], |it| &it.efforts),
            rates,
            pricing,
            caches_at_marks: listed.is_some_and(|it| it.cache_write > it.input),
            reply_tokens,
            long_context: family.filter(|_| model.price.is_none()).and_then(|it| it.long_context),
        }
    }

    /// The longest reply that the model can give, thinking included.
    pub fn output_tokens(&self) -> u64 {
        self.reply_tokens
    }

    pub fn charge(&self, usage: Usage) -> Charge {
        self.charge_with(usage, 0)
    }

    /// `hour_writes` of the tokens written to the cache went to the one-hour kind.
    pub(super) fn charge_with(&self, usage: Usage, hour_writes: u64) -> Charge {
        let Rates { input, output, cache_read, cache_write, cache_write_hour } = self.rates;
        let (on_input, on_output) = match self.long_context {
            Some((past, input, output)) if usage.total() - usage.output > past => (input, output),
            _ => (1.0, 1.0),
        };
        let hour_writes = hour_writes.min(usage.cache_write);
        let sent = usage.input as f64 * input
            + usage.cache_read as f64 * cache_read
            + (usage.cache_write - hour_writes) as f64 * cache_write
            + hour_writes as f64 * cache_write_hour.unwrap_or(cache_write.max(2.0 * input));
        let usd = (sent * on_input + usage.output as f64 * output * on_output) / 1e6;
        Charge { usage, usd, estimated: self.pricing == Pricing::Estimated && usd > 0.0 }
    }

    /// The cost of a call that misses the cache altogether.
    pub fn worst(&self, input: u64, output: u64, life: CacheLife) -> Charge {
        let plain = self.charge(Usage { input, output, ..Usage::default() });
        let written = self.charge_with(
            Usage { cache_write: input, output, ..Usage::default() },
            if life == CacheLife::Hour { input } else { 0 },
        );
        if written.usd > plain.usd { written } else { plain }
    }
}

/// A price without cache rates keeps the listed model's proportions, or its provider's.
fn complete(price: Price, listed: Option<Rates>, provider: Provider) -> Rates {
    let (read, write) = match (listed, provider) {
        (Some(it), _) => (it.cache_read / it.input, it.cache_write / it.input),
        (None, Provider::Anthropic | Provider::Openai) => (0.1, 1.25),
        (None, Provider::OpenaiCompatible) => (1.0, 1.0),
    };
    let cache_write = price.cache_write.unwrap_or(price.input * write);
    let has_hour =
        listed.map_or(provider == Provider::Anthropic, |it| it.cache_write_hour.is_some());
    Rates {
        input: price.input,
        output: price.output,
        cache_read: price.cache_read.unwrap_or(price.input * read),
        cache_write,
        cache_write_hour: has_hour.then_some(cache_write.max(2.0 * price.input)),
    }
}

fn is_local(url: &Url) -> bool {
    match url.host() {
        Some(Host::Ipv4(address)) => address.is_loopback(),
        Some(Host::Ipv6(address)) => address.is_loopback(),
        name => name == Some(Host::Domain("localhost")),
    }
}
