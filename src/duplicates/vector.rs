//! An issue as TF-IDF weights.

use super::frequencies::Frequencies;
use super::tokens::{Kind, Tokens};

const TITLE_WEIGHT: f32 = 3.0;
const BOILERPLATE_WEIGHT: f32 = 0.1;
/// A line that this many issues repeat word for word, and one in this many, is a template's.
const BOILERPLATE_ISSUES: u64 = 5;
const BOILERPLATE_ONE_IN: u64 = 30;

/// Hashes in order, with weights whose squares sum to 1.
type Weights = Vec<(u32, f32)>;

pub(super) struct Vector {
    pub words: Weights,
    pairs: Weights,
}

impl Vector {
    pub fn of(tokens: &Tokens, frequencies: &Frequencies) -> Self {
        let common = BOILERPLATE_ISSUES.max(frequencies.issues / BOILERPLATE_ONE_IN);
        let mut weight = TITLE_WEIGHT;
        let (mut words, mut weights) = (Vec::new(), Vec::with_capacity(tokens.0.len()));
        for &token in &tokens.0 {
            match Kind::of(token) {
                Kind::Word | Kind::Compound => words.push((token, weight)),
                Kind::Line if frequencies.count(token) < common => weight = 1.0,
                Kind::Line | Kind::FormLine => weight = BOILERPLATE_WEIGHT,
            }
            weights.push(weight);
        }
        let pairs = tokens.pairs().map(|(at, pair)| (pair, weights[at])).collect();
        Self { words: weighed(words, frequencies), pairs: weighed(pairs, frequencies) }
    }

    pub fn likeness(&self, other: &Self) -> f32 {
        (cosine(&self.words, &other.words) + cosine(&self.pairs, &other.pairs)) / 2.0
    }
}

fn weighed(mut terms: Vec<(u32, f32)>, frequencies: &Frequencies) -> Weights {
    terms.sort_unstable_by_key(|(hash, _)| *hash);
    terms.dedup_by(|(hash, count), (kept, sum)| {
        if hash == kept {
            *sum += *count;
        }
        hash == kept
    });
    for (hash, count) in &mut terms {
        let damped = if *count > 1.0 { 1.0 + count.ln() } else { *count };
        *count = damped * frequencies.rarity(*hash);
    }
    let length = terms.iter().map(|(_, weight)| weight * weight).sum::<f32>().sqrt();
    terms.iter_mut().for_each(|(_, weight)| *weight /= length);
    terms
}

fn cosine(a: &Weights, b: &Weights) -> f32 {
    let mut others = b.iter().peekable();
    let product = |(hash, weight): &(u32, f32)| {
        while others.next_if(|(other, _)| other < hash).is_some() {}
        others.next_if(|(other, _)| other == hash).map_or(0.0, |(_, other)| weight * other)
    };
    a.iter().map(product).sum()
}
