//! What is known of a model by its name: its price and its context.

use crate::config::{ModelSettings, Price, Provider};
use crate::domain::{Charge, Usage};

/// For a model that is not listed.
const USUAL_CONTEXT: u64 = 128_000;

/// USD per million tokens of input, output, cache reads and cache writes; then the context that
/// the built-in agent uses, which stops short of any long-context surcharge.
#[rustfmt::skip]
const MODELS: &[(&str, [f64; 4], u64)] = &[
    ("claude-fable-5-1",  [10.0, 50.0, 0.25,  12.5],  200_000),
    ("claude-fable-5",    [10.0, 50.0, 1.0,   12.5],  200_000),
    ("claude-opus-5-5",   [4.0,  20.0, 0.2,   5.0],   200_000),
    ("claude-opus-5",     [5.0,  25.0, 0.5,   6.25],  200_000),
    ("claude-opus-4-8",   [5.0,  25.0, 0.5,   6.25],  200_000),
    ("claude-opus-4-7",   [5.0,  25.0, 0.5,   6.25],  200_000),
    ("claude-opus-4-6",   [5.0,  25.0, 0.5,   6.25],  200_000),
    ("claude-opus-4-5",   [5.0,  25.0, 0.5,   6.25],  200_000),
    ("claude-sonnet-5-5", [2.0,  10.0, 0.1,   2.5],   200_000),
    ("claude-sonnet-5",   [2.0,  10.0, 0.2,   2.5],   200_000),
    ("claude-sonnet-4-6", [3.0,  15.0, 0.3,   3.75],  200_000),
    ("claude-sonnet-4-5", [3.0,  15.0, 0.3,   3.75],  200_000),
    ("claude-haiku-5-5",  [0.1,  0.5,  0.01,  0.125], 100_000),
    ("claude-haiku-4-5",  [1.0,  5.0,  0.1,   1.25],  200_000),
    ("gpt-6-astra",       [10.0, 50.0, 1.0,   12.5],  272_000),
    ("gpt-6.1-sol",       [2.0,  10.0, 0.1,   2.5],   272_000),
    ("gpt-6.1-terra",     [1.0,  5.0,  0.05,  1.25],  272_000),
    ("gpt-6-luna",        [0.1,  0.5,  0.01,  0.125], 272_000),
    ("gpt-5.6-sol",       [4.0,  20.0, 0.4,   5.0],   272_000),
    ("gpt-5.6-terra",     [2.0,  12.0, 0.2,   2.5],   272_000),
    ("gpt-5.6-luna",      [0.2,  1.2,  0.02,  0.25],  272_000),
    ("gpt-5.5",           [5.0,  30.0, 0.5,   5.0],   272_000),
    ("gpt-5.4",           [2.5,  15.0, 0.25,  2.5],   272_000),
    ("gpt-5.4-mini",      [0.75, 4.5,  0.075, 0.75],  272_000),
    ("gpt-5",             [1.25, 10.0, 0.125, 1.25],  272_000),
    ("gpt-5-mini",        [0.25, 2.0,  0.025, 0.25],  272_000),
    ("gpt-5-nano",        [0.05, 0.4,  0.005, 0.05],  272_000),
    ("gpt-4.1",           [2.0,  8.0,  0.5,   2.0],   272_000),
    ("gpt-4o-mini",       [0.15, 0.6,  0.075, 0.15],  128_000),
    ("o3",                [2.0,  8.0,  0.5,   2.0],   200_000),
];

/// For names that start so: past this many input tokens, the factors on input and on output.
const LONG_CONTEXT: &[(&str, u64, f64, f64)] = &[
    ("claude-haiku-5-5", 100_000, 5.0, 5.0),
    ("claude-sonnet-4-5", 200_000, 2.0, 1.5),
    ("gpt-5.", 272_000, 2.0, 1.5),
    ("gpt-6", 272_000, 2.0, 1.5),
];

/// The user's price, else the listed one.
pub fn price_of(model: &ModelSettings) -> Option<Price> {
    model.price.or_else(|| {
        let (_, [input, output, read, write], _) = *listed(&model.name)?;
        Some(Price { input, output, cache_read: Some(read), cache_write: Some(write) })
    })
}

/// Finds a model also by a router's name for it, by a snapshot's, or with an effort appended.
fn listed(name: &str) -> Option<&'static (&'static str, [f64; 4], u64)> {
    let name = name.rsplit('/').next()?.to_lowercase().replace('.', "-");
    let is_variant = |suffix: &str| {
        let date = suffix.len() >= 8 && suffix.chars().all(|c| c.is_ascii_digit() || c == '-');
        date || ["latest", "low", "medium", "high", "xhigh", "max"].contains(&suffix)
    };
    let names = |known: &str| {
        let rest = name.strip_prefix(&known.replace('.', "-"));
        rest.is_some_and(|rest| rest.is_empty() || rest.strip_prefix('-').is_some_and(is_variant))
    };
    MODELS.iter().filter(|(known, ..)| names(known)).max_by_key(|(known, ..)| known.len())
}

#[derive(Debug, Clone)]
pub struct Profile {
    pub context_tokens: u64,
    /// OpenAI's models that charge for cache writes reuse a prefix only where it is marked.
    pub(super) caches_at_marks: bool,
    /// Input, output, cache read, cache write. All zero without a price.
    rates: [f64; 4],
    long_context: Option<(u64, f64, f64)>,
}

impl Profile {
    pub fn of(model: &ModelSettings) -> Self {
        let known = listed(&model.name);
        let rates = price_of(model).map_or([0.0; 4], |price| {
            // A price without cache rates keeps the listed model's proportions, or its provider's.
            let (read, write) = match (known, model.provider) {
                (Some((_, [input, _, read, write], _)), _) => (read / input, write / input),
                (None, Provider::Anthropic | Provider::Openai) => (0.1, 1.25),
                (None, Provider::OpenaiCompatible) => (1.0, 1.0),
            };
            let read = price.cache_read.unwrap_or(price.input * read);
            [price.input, price.output, read, price.cache_write.unwrap_or(price.input * write)]
        });
        let long_context = known.filter(|_| model.price.is_none()).and_then(|(name, ..)| {
            let tier = LONG_CONTEXT.iter().find(|(start, ..)| name.starts_with(start));
            tier.map(|&(_, past, input, output)| (past, input, output))
        });
        Self {
            context_tokens: model
                .context_tokens
                .or(known.map(|row| row.2))
                .unwrap_or(USUAL_CONTEXT),
            caches_at_marks: known.is_some_and(|(_, [input, .., write], _)| write > input),
            rates,
            long_context,
        }
    }

    /// The longest reply that is asked for.
    pub fn output_tokens(&self) -> u64 {
        (self.context_tokens / 8).clamp(512, 32_000)
    }

    pub fn charge(&self, usage: Usage) -> Charge {
        let [input, output, read, write] = self.rates;
        let (on_input, on_output) = match self.long_context {
            Some((past, input, output)) if usage.total() - usage.output > past => (input, output),
            _ => (1.0, 1.0),
        };
        let sent = usage.input as f64 * input
            + usage.cache_read as f64 * read
            + usage.cache_write as f64 * write;
        Charge { usage, usd: (sent * on_input + usage.output as f64 * output * on_output) / 1e6 }
    }

    /// The cost of a call that misses the cache altogether.
    pub(super) fn worst(&self, input: u64, output: u64) -> Charge {
        let plain = self.charge(Usage { input, output, ..Usage::default() });
        let written = self.charge(Usage { cache_write: input, output, ..Usage::default() });
        if written.usd > plain.usd { written } else { plain }
    }
}
