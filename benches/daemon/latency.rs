//! From a new issue to its agent's first model call, on default settings.

use crate::cast::{self, Plot};
use crate::rig::Rig;
use crate::table::{at_most, median};
use std::collections::HashMap;
use std::sync::{Arc, Mutex};
use std::thread::sleep;
use std::time::{Duration, Instant};
use testkit::github::MAINTAINER;
use testkit::model::Job;

pub fn measure() {
    let heard = Arc::new(Mutex::new(HashMap::new()));
    let hearing = heard.clone();
    let mut rig = Rig::new(10, move |turn| {
        if turn.job == Job::Triage {
            hearing
                .lock()
                .unwrap()
                .entry(cast::tag(turn, "case").to_owned())
                .or_insert_with(Instant::now);
        }
        cast::play(turn)
    });
    rig.add_backlog(1000);
    rig.start("", "");
    let (mut random, mut cases) = (fastrand::Rng::with_seed(2), 0..);
    // One issue in each repository, at a random moment within its own tenth of `spread`.
    let mut round = |spread: Duration| {
        let mut repos: Vec<_> = rig.repos.iter().collect();
        random.shuffle(&mut repos);
        let tenths = (0..10).map(|tenth| spread.mul_f64((f64::from(tenth) + random.f64()) / 10.0));
        let moments: Vec<_> = tenths.zip(repos).collect();
        let began = Instant::now();
        let opened: Vec<_> = moments
            .into_iter()
            .zip(&mut cases)
            .map(|((moment, repo), case)| {
                sleep(moment.saturating_sub(began.elapsed()));
                Plot::Question.open(repo, MAINTAINER, case);
                (case.to_string(), Instant::now())
            })
            .collect();
        rig.until("the agents", || {
            opened.iter().all(|(case, _)| heard.lock().unwrap().contains_key(case))
        });
        let heard = heard.lock().unwrap();
        opened.iter().map(|(case, at)| (heard[case] - *at).as_secs_f64()).collect::<Vec<_>>()
    };
    let active: Vec<_> = (0..5).flat_map(|_| round(Duration::from_secs(7))).collect();
    at_most("New issue to agent running, active (median of 50)", median(active), 2.5, "s");
    let idle = (0..5).flat_map(|_| {
        sleep(Duration::from_secs(3));
        rig.github.advance_clock(Duration::from_mins(16));
        sleep(Duration::from_secs(7));
        round(Duration::from_secs(15))
    });
    at_most("New issue to agent running, idle (median of 50)", median(idle), 9.0, "s");
}
