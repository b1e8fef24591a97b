//! Recall and speed of the duplicate index: `cargo bench --bench duplicates -- FILE [SIZE]`.
//!
//! FILE has a JSON object per line, oldest first, and may be gzipped:
//! `{"number", "title", "body", "duplicate_of"}`, the last naming the first report of the group.
//! Speed is also measured on SIZE issues (50,000; 0 for none) that are mixed from those in FILE.

use anyhow::{Context, Result, ensure};
use fullsend::domain::Number;
use fullsend::duplicates::Index;
use std::collections::HashMap;
use std::io::{BufRead, BufReader, Read};
use std::time::{Duration, Instant};

/// As many as a page of GitHub's listing holds.
const BATCH: usize = 100;

#[derive(serde::Deserialize)]
struct Report {
    number: Number,
    title: String,
    body: Option<String>,
    duplicate_of: Option<Number>,
}

impl Report {
    fn body(&self) -> &str {
        self.body.as_deref().unwrap_or_default()
    }
}

fn main() -> Result<()> {
    let mut arguments = std::env::args().skip(1).filter(|argument| argument != "--bench");
    let Some(path) = arguments.next() else {
        println!("duplicates: needs a data file: cargo bench --bench duplicates -- FILE [SIZE]");
        return Ok(());
    };
    let size = arguments.next().map_or(Ok(50_000), |size| size.parse()).context("SIZE")?;
    let reports = read(&path).with_context(|| format!("Cannot read {path}"))?;
    let duplicates: Vec<_> =
        reports.iter().filter(|report| report.duplicate_of.is_some()).collect();
    ensure!(!duplicates.is_empty(), "{path} marks no duplicates");

    let found = measure(&reports, &duplicates)?;
    let groups: HashMap<_, _> = reports
        .iter()
        .map(|report| (report.number, report.duplicate_of.unwrap_or(report.number)))
        .collect();
    for k in [1, 10, 20] {
        let hit = |(report, found): &(&&Report, &Vec<Number>)| {
            found.iter().take(k).any(|number| groups.get(number) == report.duplicate_of.as_ref())
        };
        let hits = duplicates.iter().zip(&found).filter(hit).count();
        println!(
            "  recall@{k}: {:.3} ({hits} of {})",
            hits as f64 / found.len() as f64,
            found.len()
        );
    }

    if size > 0 {
        let many = mixed(&reports, size);
        measure(&many, &many.iter().rev().take(200).collect::<Vec<_>>())?;
    }
    Ok(())
}

fn read(path: &str) -> Result<Vec<Report>> {
    let file = std::fs::File::open(path)?;
    let text: Box<dyn Read> = if path.ends_with(".gz") {
        Box::new(flate2::read::GzDecoder::new(file))
    } else {
        Box::new(file)
    };
    BufReader::new(text).lines().map(|line| Ok(serde_json::from_str(&line?)?)).collect()
}

/// Prints the time to index `reports` and to answer `queries`, and returns the answers.
fn measure(reports: &[Report], queries: &[&Report]) -> Result<Vec<Vec<Number>>> {
    let folder = tempfile::tempdir()?;
    let path = folder.path().join("index.db");
    let mut index = Index::open(&path)?;
    let started = Instant::now();
    for batch in reports.chunks(BATCH) {
        let batch: Vec<_> =
            batch.iter().map(|report| (report.number, &*report.title, report.body())).collect();
        index.upsert(&batch)?;
    }
    let megabytes = path.metadata()?.len() as f64 / 1e6;
    println!(
        "{} issues, indexed in {:.1?} into {megabytes:.1} MB",
        reports.len(),
        started.elapsed()
    );

    let (mut times, mut answers): (Vec<Duration>, _) = (Vec::new(), Vec::new());
    for query in queries {
        let started = Instant::now();
        let found = index.similar(query.number, &query.title, query.body(), 20)?;
        times.push(started.elapsed());
        answers.push(found.into_iter().map(|(number, _)| number).collect());
    }
    times.sort();
    let share = |percent: usize| times[(times.len() - 1) * percent / 100];
    println!(
        "  a query: median {:.1?}, p95 {:.1?}, slowest {:.1?}",
        share(50),
        share(95),
        share(100)
    );
    Ok(answers)
}

/// Real reports with one word in four taken from another, so that they are alike but not copies.
fn mixed(reports: &[Report], size: u64) -> Vec<Report> {
    let mut random = fastrand::Rng::with_seed(1);
    let words: Vec<_> =
        reports.iter().flat_map(|report| report.body().split_whitespace()).collect();
    let mut vary = |text: &str| {
        let mut pick = |word| {
            random
                .choice(&words)
                .copied()
                .filter(|_| random.u8(..4) == 0)
                .unwrap_or(word)
                .to_owned()
        };
        text.split(' ').map(&mut pick).collect::<Vec<_>>().join(" ")
    };
    let report = |(number, model): (Number, &Report)| Report {
        number,
        title: vary(&model.title),
        body: Some(vary(model.body())),
        duplicate_of: None,
    };
    (1..=size).zip(reports.iter().cycle()).map(report).collect()
}
