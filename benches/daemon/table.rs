//! The table's rows, and the statistics behind them.

use std::time::Instant;

pub fn heading() {
    println!("| What | Measured | Target | |\n|---|---|---|---|");
}

pub fn at_most(what: &str, value: f64, target: f64, unit: &str) {
    row(what, value, unit, Some((target, value <= target)));
}

pub fn at_least(what: &str, value: f64, target: f64, unit: &str) {
    row(what, value, unit, Some((target, value >= target)));
}

pub fn plain(what: &str, value: f64, unit: &str) {
    row(what, value, unit, None);
}

fn row(what: &str, value: f64, unit: &str, target: Option<(f64, bool)>) {
    let decimals = match value {
        _ if value >= 100.0 || value.fract() == 0.0 => 0,
        _ if value >= 10.0 => 1,
        _ => 2,
    };
    let verdict = target.map_or("| |".into(), |(target, met)| {
        format!("{target} {unit} | {} |", if met { "met" } else { "**missed**" })
    });
    println!("| {what} | {value:.decimals$} {unit} | {verdict}");
}

pub fn millis(work: impl FnOnce()) -> f64 {
    let began = Instant::now();
    work();
    began.elapsed().as_secs_f64() * 1000.0
}

pub fn percentile(samples: impl IntoIterator<Item = f64>, share: f64) -> f64 {
    let mut samples: Vec<f64> = samples.into_iter().collect();
    samples.sort_by(f64::total_cmp);
    samples[((samples.len() - 1) as f64 * share).round() as usize]
}

pub fn median(samples: impl IntoIterator<Item = f64>) -> f64 {
    percentile(samples, 0.5)
}
