//! What holds for any keys, any size and any text.

use super::harness::Dashboard;
use super::split::entry;
use super::world::{SPLIT, World};
use fullsend::domain::Step;
use fullsend::protocol::Call;

const KEYS: &str = "arxmAHTSdlisoy?jkgGnN[]JKvc /\t\t\x1b\x1b\x1b\x04\x15\x7f\x0a";

/// Separated by commas.
const SCRAPS: &str = "word,  ,\n,\n\n,\r,\t,\x1b[31m,\x1b]8;;x\x07,\u{9b},\u{202e},&#27;,&#x9b;,漢字,👩‍💻,e\u{301},\
                      ‹U+,›,> ,- ,1. ,```,`,**,|a|b|\n|-|-|\n,[a](b),<b>,<!--,# ,\n+,\n-,\n ,\n@@ -1 +1 @@\n,\
                      \ndiff --git a/é b/é\n,\nrename to \"\\303";

fn scrap(random: &mut fastrand::Rng) -> String {
    let scraps: Vec<_> = SCRAPS.split(',').collect();
    (0..random.usize(..120)).map(|_| scraps[random.usize(..scraps.len())]).collect()
}

fn hostile_world(random: &mut fastrand::Rng) -> World {
    let mut world = World::busy();
    world.patch =
        format!("diff --git a/shop/cart.py b/shop/cart.py\n@@ -20 +20 @@\n{}", scrap(random));
    world.transcript.push(entry(Step::Call { tool: scrap(random), input: scrap(random) }));
    world.health.problems = vec![scrap(random)];
    let detail = world.detail(SPLIT);
    (detail.row.title, detail.body) = (scrap(random), scrap(random));
    detail.rounds[1].seats[0].progress = fullsend::domain::Progress::Failed(scrap(random));
    world
}

#[test]
fn nothing_panics_leaks_a_control_character_or_acts_without_enter() {
    let keys: Vec<char> = KEYS.chars().collect();
    for seed in 0..60 {
        let mut random = fastrand::Rng::with_seed(seed);
        let mut dashboard = Dashboard::of(hostile_world(&mut random));
        dashboard.press(["", "\r", "d", "dv", "lG", "i"][seed as usize % 6]);
        for _ in 0..40 {
            if random.u8(..4) == 0 {
                dashboard.resize(random.u16(..190), random.u16(..30));
            }
            let screen = dashboard.press(&keys[random.usize(..keys.len())].to_string()).screen();
            let leaked =
                screen.chars().find(|c| (c.is_control() && *c != '\n') || *c == '\u{202e}');
            assert_eq!(leaked, None, "seed {seed}");
        }
        assert_eq!(dashboard.world.orders(), Vec::<Call>::new(), "seed {seed}");
    }
}

#[test]
fn wrapping_a_diff_loses_no_character() {
    for columns in [40, 41, 57, 80, 133] {
        let line = "漢a字bc".repeat(20);
        let patch = format!("diff --git a/x b/x\n@@ -0,0 +1 @@\n+{line}\n");
        let mut dashboard = Dashboard::of(World { patch, ..World::busy() });
        for keys in ["d", "v"] {
            let screen = dashboard.resize(columns, 60).press(keys).screen();
            let code =
                screen.lines().filter_map(|row| row.split_once("1 + ").or(row.split_once("↳ ")));
            let shown: String = code.map(|(_, code)| code.trim_end_matches([' ', '┃'])).collect();
            assert_eq!(shown, line, "{screen}");
        }
    }
}
