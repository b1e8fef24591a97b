//! Counts a request's input by the providers' rules for prompt caching, at four bytes a token.
//!
//! Both cache prefixes of 1,024 tokens or more, per model, for five minutes from their last use.
//! Anthropic writes at marked blocks and looks back 20 blocks from each. OpenAI's automatic cache
//! needs no marks, and is read in steps of 128 tokens.

use super::Api;
use super::turn::list;
use crate::domain::Usage;
use serde_json::Value;
use std::collections::HashMap;
use std::hash::{DefaultHasher, Hash, Hasher};
use std::time::{Duration, Instant};

const SHORTEST: u64 = 1024;
const LOOK_BACK: usize = 20;
const LIFE: Duration = Duration::from_mins(5);
const IMAGE_BYTES: usize = 6000;

#[derive(Default)]
pub struct Cache(HashMap<u64, Instant>);

/// The request up to the end of one block.
struct Prefix {
    id: u64,
    tokens: u64,
    is_marked: bool,
}

impl Cache {
    /// The input's usage, and the prefixes to [`store`](Self::store) once the reply begins.
    pub fn look_up(&mut self, api: Api, request: &Value) -> (Usage, Vec<u64>) {
        self.0.retain(|_, used| used.elapsed() < LIFE);
        let prefixes = prefixes(request);
        let total = prefixes.last().map_or(0, |prefix| prefix.tokens);
        let is_cached = |prefix: &&Prefix| self.0.contains_key(&prefix.id);
        let is_kept =
            |it: &&Prefix| it.tokens >= SHORTEST && (it.is_marked || api != Api::Messages);
        let kept: Vec<_> = prefixes.iter().filter(is_kept).collect();
        let (cache_read, cache_write) = if api == Api::Messages {
            let marks = prefixes.iter().enumerate().filter(|(_, prefix)| prefix.is_marked);
            let searched =
                marks.flat_map(|(at, _)| prefixes.iter().take(at + 1).rev().take(LOOK_BACK));
            let read = searched.filter(is_cached).map(|prefix| prefix.tokens).max().unwrap_or(0);
            (read, kept.last().map_or(0, |last| last.tokens.saturating_sub(read)))
        } else {
            (prefixes.iter().rfind(is_cached).map_or(0, |prefix| prefix.tokens / 128 * 128), 0)
        };
        let input = total - cache_read - cache_write;
        (Usage { input, cache_read, cache_write, output: 0 }, kept.iter().map(|it| it.id).collect())
    }

    pub fn store(&mut self, prefixes: Vec<u64>) {
        self.0.extend(prefixes.into_iter().map(|id| (id, Instant::now())));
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
        Prefix { id: hasher.finish(), tokens: bytes.div_ceil(4) as u64, is_marked: mark.is_some() }
    };
    blocks.into_iter().map(prefix).collect()
}

fn parts(value: &Value) -> &[Value] {
    value.as_array().map_or(std::slice::from_ref(value), Vec::as_slice)
}
