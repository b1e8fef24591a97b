//! Counts a request's input by the providers' rules for prompt caching, at four bytes a token.
//!
//! Both cache prefixes of 1,024 tokens or more, per model, for a time from their last use.
//! Anthropic writes at marked blocks, for five minutes or an hour, and looks back 20 blocks from
//! each. OpenAI's automatic cache needs no marks, and is read in steps of 128 tokens.

use super::Api;
use super::turn::list;
use fullsend::domain::Usage;
use serde_json::Value;
use std::collections::HashMap;
use std::hash::{DefaultHasher, Hash, Hasher};
use std::time::Duration;
use tokio::time::Instant;

const SHORTEST: u64 = 1024;
const LOOK_BACK: usize = 20;
const SHORT_LIFE: Duration = Duration::from_mins(5);
const OPENAI_LIFE: Duration = Duration::from_mins(30);
const HOUR: Duration = Duration::from_hours(1);
const IMAGE_BYTES: usize = 6000;

/// When each prefix was last used, and how long it lives from then.
#[derive(Default)]
pub struct Cache(HashMap<u64, (Instant, Duration)>);

/// The request up to the end of one block.
struct Prefix {
    id: u64,
    tokens: u64,
    /// `None` if it has no mark.
    life: Option<Duration>,
}

pub struct Input {
    pub usage: Usage,
    /// How many of the cache writes are of the one-hour kind.
    pub hour_writes: u64,
    kept: Vec<(u64, Duration)>,
}

impl Cache {
    /// [`store`](Self::store) the input once the reply begins.
    pub fn look_up(&mut self, api: Api, request: &Value) -> Input {
        self.0.retain(|_, (used, life)| used.elapsed() < *life);
        let prefixes = prefixes(request);
        let total = prefixes.last().map_or(0, |prefix| prefix.tokens);
        let is_cached = |prefix: &&Prefix| self.0.contains_key(&prefix.id);
        let life = |it: &Prefix| if api == Api::Messages { it.life } else { Some(OPENAI_LIFE) };
        let long = || prefixes.iter().filter(|it| it.tokens >= SHORTEST);
        let mut kept: Vec<_> = long().filter_map(|it| Some((it.id, life(it)?))).collect();
        let (cache_read, cache_write, hour_writes) = if api == Api::Messages {
            let marks = prefixes.iter().enumerate().filter(|(_, prefix)| prefix.life.is_some());
            let searched =
                marks.flat_map(|(at, _)| prefixes.iter().take(at + 1).rev().take(LOOK_BACK));
            let hit = searched.filter(is_cached).max_by_key(|prefix| prefix.tokens);
            kept.extend(hit.map(|hit| (hit.id, self.0[&hit.id].1)));
            let read = hit.map_or(0, |hit| hit.tokens);
            let written = |least| {
                let last = long().rfind(|it| it.life >= Some(least));
                last.map_or(0, |last| last.tokens.saturating_sub(read))
            };
            (read, written(SHORT_LIFE), written(HOUR))
        } else {
            (prefixes.iter().rfind(is_cached).map_or(0, |prefix| prefix.tokens / 128 * 128), 0, 0)
        };
        let input = total - cache_read - cache_write;
        Input { usage: Usage { input, cache_read, cache_write, output: 0 }, hour_writes, kept }
    }

    pub fn store(&mut self, input: &Input) {
        self.0.extend(input.kept.iter().map(|(id, life)| (*id, (Instant::now(), *life))));
    }
}

fn prefixes(request: &Value) -> Vec<Prefix> {
    let mut blocks: Vec<&Value> = list(&request["tools"]).iter().collect();
    blocks.extend(
        ["system", "instructions"].iter().filter_map(|key| request.get(key)).flat_map(parts),
    );
    for item in ["messages", "input"].iter().filter_map(|key| request.get(key)).flat_map(parts) {
        match item.get("content").filter(|_| item.get("tool_calls").is_none()) {
            Some(content) => blocks.extend(parts(content)),
            None => blocks.push(item),
        }
    }
    let mut hasher = DefaultHasher::new();
    request["model"].as_str().hash(&mut hasher);
    let mut bytes = 0;
    let prefix = |block: &Value| {
        let mut plain = block.clone();
        let mark = plain.as_object_mut().and_then(|block| block.remove("cache_control"));
        let text =
            plain.as_str().or(plain["text"].as_str()).map_or_else(|| plain.to_string(), Into::into);
        let is_image = plain["type"].as_str().is_some_and(|kind| kind.contains("image"));
        bytes += if is_image { IMAGE_BYTES } else { text.len() };
        text.hash(&mut hasher);
        let life = mark.map(|mark| if mark["ttl"] == "1h" { HOUR } else { SHORT_LIFE });
        Prefix { id: hasher.finish(), tokens: bytes.div_ceil(4) as u64, life }
    };
    blocks.into_iter().map(prefix).collect()
}

fn parts(value: &Value) -> &[Value] {
    value.as_array().map_or(std::slice::from_ref(value), Vec::as_slice)
}
