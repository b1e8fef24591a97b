//! The table of models in `models.toml`, and the many ways to spell their names.

use regex::Regex;
use serde::Deserialize;
use std::collections::BTreeMap;
use std::sync::LazyLock;

/// How a model is told to reason.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum Reasoning {
    /// Anthropic's adaptive thinking, with a level in `output_config.effort`.
    Adaptive,
    /// Anthropic's `thinking.budget_tokens`.
    Budget,
    /// OpenAI's `reasoning.effort`, which is `reasoning_effort` in a chat completion.
    Effort,
    /// It takes no such setting.
    None,
    /// The model is not listed.
    Unknown,
}

/// USD per million tokens.
#[derive(Debug, Clone, Copy, Default, PartialEq, Deserialize)]
pub struct Rates {
    pub input: f64,
    pub output: f64,
    pub cache_read: f64,
    pub cache_write: f64,
    /// `None` where there is no one-hour cache.
    #[serde(default)]
    pub cache_write_hour: Option<f64>,
}

impl Rates {
    fn times(self, factor: f64) -> Self {
        Self {
            input: self.input * factor,
            output: self.output * factor,
            cache_read: self.cache_read * factor,
            cache_write: self.cache_write * factor,
            cache_write_hour: self.cache_write_hour.map(|rate| rate * factor),
        }
    }
}

#[derive(Debug, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Family {
    pub context: u64,
    pub long_context: Option<(u64, f64, f64)>,
    pub reply: u64,
    pub reasoning: Reasoning,
    #[serde(default)]
    pub efforts: Vec<String>,
    prices: BTreeMap<String, Rates>,
}

static FAMILIES: LazyLock<Vec<Family>> = LazyLock::new(|| {
    #[derive(Deserialize)]
    struct Table {
        family: Vec<Family>,
    }
    toml::from_str::<Table>(include_str!("models.toml")).expect("models.toml is valid").family
});

/// Every listed model.
pub fn models() -> impl Iterator<Item = (&'static str, Rates, &'static Family)> {
    FAMILIES.iter().flat_map(|family| {
        family.prices.iter().map(move |(name, rates)| (name.as_str(), *rates, family))
    })
}

/// Finds a model also by a router's or a cloud's name for it, by a snapshot's, or with an effort
/// appended. Any other ending makes it another model.
pub fn listed(name: &str) -> Option<(Rates, &'static Family)> {
    static SPELLING: LazyLock<Regex> = LazyLock::new(|| {
        let pattern = concat!(
            r"^(?:.*/)?(?<cloud>(?:[a-z-]+\.)?(?:anthropic|openai)\.)?(?<model>.+?)",
            r"(?:[-@]20[0-9-]{6,8}|@default|-latest)?(?:-v[0-9](?::[0-9])?)?",
            r"(?:-(?:low|medium|high|xhigh|max))?(?:\[1m\])?$",
        );
        Regex::new(pattern).expect("the pattern is valid")
    });
    let name = name.to_lowercase();
    let parts = SPELLING.captures(&name)?;
    let model = parts["model"].replace('.', "-");
    let (_, rates, family) = models().find(|(known, ..)| known.replace('.', "-") == model)?;
    // Bedrock charges more for keeping a call within a region.
    let surcharge = match parts.name("cloud").map(|cloud| cloud.as_str()) {
        Some(cloud) if cloud.starts_with("us-gov.") => 1.2,
        Some(cloud) if !cloud.starts_with("global.") => 1.1,
        _ => 1.0,
    };
    Some((rates.times(surcharge), family))
}

pub fn dearest() -> Rates {
    let dearest = models().map(|(_, rates, _)| rates).max_by(|a, b| a.output.total_cmp(&b.output));
    dearest.expect("models.toml lists models")
}
