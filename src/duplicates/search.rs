//! Finds likely issues in the full-text table, then ranks them exactly.

use super::frequencies::Frequencies;
use super::tokens::{Kind, Tokens};
use super::vector::Vector;
use crate::domain::Number;
use rusqlite::{Transaction, params};
use std::collections::HashMap;

const SHORTLIST: usize = 300;
/// These two bound a search's time, whatever the size of the repository.
const MOST_WORDS: usize = 64;
const MOST_MATCHES: u64 = 60_000;

/// A row's id holds the issue's size too, so that the shortlist needs no other look-up.
const SIZE_BITS: u32 = 12;
const SIZE_MASK: u64 = (1 << SIZE_BITS) - 1;

/// An issue's row in the full-text table: its id, and each of its words once.
pub(super) fn entry(number: Number, tokens: &Tokens) -> (u64, String) {
    let is_word = |token: &u32| matches!(Kind::of(*token), Kind::Word | Kind::Compound);
    let mut words: Vec<_> = tokens.0.iter().copied().filter(is_word).collect();
    words.sort_unstable();
    words.dedup();
    let row = number << SIZE_BITS | SIZE_MASK.min(words.len() as u64);
    (row, words.into_iter().map(spelled).collect::<Vec<_>>().join(" "))
}

fn spelled(word: u32) -> String {
    format!("{word:x}")
}

pub(super) fn nearest(
    db: &Transaction,
    number: Number,
    query: &Tokens,
    limit: usize,
) -> rusqlite::Result<Vec<(Number, f64)>> {
    let frequencies = Frequencies::load(db)?;
    let query = Vector::of(query, &frequencies);
    let density = frequencies.issues as f64 / span_of_numbers(db)?;
    // Reports of one fault tend to come close together.
    let recency = |older: Number| (1.0 + (number - older) as f64 * density / 10.0).powf(-0.15);
    let mut rough = rough_scores(db, number, &query, &frequencies)?;
    rough.iter_mut().for_each(|(older, score)| *score *= recency(*older));
    let mut ranked = Vec::new();
    for (older, _) in best(rough, SHORTLIST.max(limit)) {
        let Some(tokens) = super::stored(db, older)? else { continue };
        let likeness = query.likeness(&Vector::of(&tokens, &frequencies)).min(1.0);
        ranked.push((older, f64::from(likeness) * recency(older)));
    }
    Ok(best(ranked, limit))
}

/// Scores the older issues that share any of the query's weightiest words.
fn rough_scores(
    db: &Transaction,
    number: Number,
    query: &Vector,
    frequencies: &Frequencies,
) -> rusqlite::Result<Vec<(Number, f64)>> {
    let mut words: Vec<_> = query
        .words
        .iter()
        .map(|&(word, weight)| (word, weight * frequencies.rarity(word)))
        .collect();
    words.sort_by(|a, b| b.1.total_cmp(&a.1));
    let mut select = db.prepare("SELECT rowid FROM words WHERE words MATCH ? AND rowid < ?")?;
    let newer = number.min(u32::MAX.into()) << SIZE_BITS;
    let mut sums: HashMap<u64, f32> = HashMap::new();
    let (mut words_left, mut matches_left) = (MOST_WORDS, MOST_MATCHES);
    for (word, weight) in words {
        if words_left == 0 {
            break;
        }
        if frequencies.count(word) > matches_left && !sums.is_empty() {
            continue;
        }
        let before = matches_left;
        for row in select.query_map(params![spelled(word), newer], |row| row.get(0))? {
            *sums.entry(row?).or_default() += weight;
            matches_left = matches_left.saturating_sub(1);
        }
        words_left -= usize::from(matches_left < before);
    }
    let score = |(row, sum): (u64, f32)| {
        let (older, size) = (row >> SIZE_BITS, (row & SIZE_MASK) as f64);
        (older, f64::from(sum) / (size + 10.0).sqrt())
    };
    Ok(sums.into_iter().map(score).collect())
}

/// Pull requests take numbers too, so a difference of numbers overstates the issues between.
fn span_of_numbers(db: &Transaction) -> rusqlite::Result<f64> {
    let span = "SELECT (SELECT max(number) FROM issues) - (SELECT min(number) FROM issues) + 1";
    Ok(db.query_row(span, [], |row| row.get::<_, Option<f64>>(0))?.unwrap_or(1.0))
}

fn best(mut scored: Vec<(Number, f64)>, limit: usize) -> Vec<(Number, f64)> {
    let order = |a: &(Number, f64), b: &(Number, f64)| b.1.total_cmp(&a.1).then(a.0.cmp(&b.0));
    if scored.len() > limit {
        scored.select_nth_unstable_by(limit, order);
        scored.truncate(limit);
    }
    scored.sort_unstable_by(order);
    scored
}
