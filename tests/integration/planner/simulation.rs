//! Seeded histories of several items, people and faults at once.
//!
//! Each seed grows a tree. A history goes on from a moment of an earlier one, so that late stages are
//! reached without playing their beginning anew. It has turns of its own, and then runs to rest.

use super::world::{MAINTAINER, OUTSIDER, TRIAGER, WRITER, World};
use fullsend::config::{MergeMode, Outsiders, Policy};
use std::collections::BTreeSet;
use std::ops::Range;
use std::panic::{AssertUnwindSafe, catch_unwind, resume_unwind};
use std::time::Duration;

const HISTORIES_PER_SEED: usize = 25;

const TO_REACH: &str = "backlog, settling, asking to triage, asking to code, asking to review, \
    triaging, withheld, duplicate, not ready, not reproducible, no action, marked, ready for coding, \
    coding, pushing, checking, ready for review, reviewing, split, approved, changes requested, \
    needs a human, merged, closed, \
    comment, edit a comment, react, add a label, remove a label, close a duplicate, reopen, push, \
    open a pull request, close a pull request, set a status, merge, join the merge queue, \
    unknown rights, refused write, lost request, lost answer, recovered receipt, late event, \
    crash before a write, crash after a write, late result, trouble, dependencies, test, \
    test as merged";

#[test]
fn two_thousand_histories_hold_the_invariants() {
    simulate(0..80);
}

#[test]
#[ignore = "slow: needs scripts/test --all"]
fn eight_thousand_more_do() {
    simulate(80..400);
}

fn simulate(seeds: Range<u64>) {
    let mut reached = BTreeSet::new();
    for seed in seeds {
        let mut rng = fastrand::Rng::with_seed(seed);
        let mut moments = vec![beginning(&mut rng)];
        for history in 0..HISTORIES_PER_SEED {
            let later = rng.usize(..moments.len()).max(rng.usize(..moments.len()));
            let mut world = moments[later].clone();
            world.rng = rng.fork();
            let played = catch_unwind(AssertUnwindSafe(|| {
                world.faulty = true;
                (0..4).for_each(|_| take_turn(&mut world));
                moments.push(world.clone());
                world.settle();
            }));
            if let Err(panic) = played {
                eprintln!(
                    "seed {seed}, history {history}, {:?}\n{}",
                    world.policy,
                    world.log.join("\n")
                );
                resume_unwind(panic);
            }
            reached.append(&mut world.reached);
            moments.push(world);
        }
    }
    let missed: Vec<_> = TO_REACH.split(", ").filter(|name| !reached.contains(name)).collect();
    assert!(missed.is_empty(), "no history reached {missed:?}");
}

fn beginning(rng: &mut fastrand::Rng) -> World {
    let policy = Policy {
        reviewers: vec!["main".into(); rng.usize(1..4)],
        merge: if rng.bool() { MergeMode::Auto } else { MergeMode::Manual },
        outsiders: if rng.bool() { Outsiders::Triage } else { Outsiders::Ask },
        outsider_triages_per_day: 2,
        auto_triage: rng.u32(..8) > 0,
        auto_code: rng.u32(..6) > 0,
        review_all_pulls: rng.bool(),
        flow_trace: rng.u32(..4) > 0,
        max_open_pulls: if rng.u32(..5) == 0 { 1 } else { 10 },
        max_check_fixes: rng.u32(..3),
        max_rework_rounds: rng.u32(..3),
        // A short pattern, since a debug build is slow to compile one.
        protected_paths: vec!["/ci".into()],
        settle: Duration::from_secs(rng.u64(..2) * 5),
        ..Policy::default()
    };
    let mut world = World::new(rng.u64(..), policy);
    (world.moody, world.private, world.has_ci) = (true, rng.u32(..5) == 0, rng.bool());
    world.rules.merge_queue = rng.u32(..5) == 0;
    world.rules.required_checks.extend((world.has_ci && rng.bool()).then(|| "ci".into()));
    for _ in 0..rng.u32(2..4) {
        let author = rng.choice([MAINTAINER, WRITER, TRIAGER, OUTSIDER, OUTSIDER]).unwrap();
        world.open(author, rng.u32(..4) == 0, rng.u32(..6) == 0);
    }
    world
}

/// People act without waiting for the daemon, which therefore often works from a stale look.
fn take_turn(world: &mut World) {
    let item = world.rng.usize(..world.items.len());
    match world.rng.u32(..27) {
        0 => world.crash(),
        1 => world.sleep(),
        2 => {
            let seconds = world.rng.choice([-86_400, -300, -20, 300, 86_400]).unwrap();
            world.jump_clock(seconds);
        }
        3 => {
            let seconds = world.rng.choice([7, 90, 86_400]).unwrap();
            world.pass(seconds);
        }
        4 => {
            let paused = world.rng.bool();
            world.set_paused(paused);
        }
        5..9 => world.wake(),
        9..12 => world.move_base(),
        _ => world.someone_acts(item),
    }
    for _ in 0..world.rng.u32(..7) {
        world.advance(item);
    }
}
