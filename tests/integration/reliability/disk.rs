//! A disk that is full, and a store that is deleted, damaged or too new.

use super::{DAY, ONLY_TRIAGE};
use crate::scenarios::world::World;
use fullsend::domain::Notice;
use rusqlite::Connection;
use rustix::process::{Resource, Rlimit, Signal, prlimit};
use serde_json::json;
use std::fs::{self, File};
use std::process::Command;
use std::time::SystemTime;
use testkit::github::MAINTAINER;
use testkit::model::Job;

/// Past its limit on a file's size, such a daemon gets an error rather than a signal.
fn with_limited_disk(settings: &str) -> World {
    let mut world = World::new(settings);
    let mut command = Command::new("/bin/sh");
    command.args(["-c", "trap '' XFSZ; exec \"$0\" daemon", env!("CARGO_BIN_EXE_fullsend")]);
    command.env_clear().envs(world.env.clone()).env("HOME", world.home());
    world.launch(command);
    world.until("the first sync", || world.overview().is_some_and(|all| all.repos[0].synced));
    world
}

fn set_disk_full(world: &World, full: bool) {
    let limit = Rlimit { current: full.then_some(0), maximum: None };
    prlimit(Some(world.pid()), Resource::Fsize, limit).unwrap();
}

#[test]
fn nothing_is_sent_while_the_disk_is_full_and_nothing_is_missed() {
    let world = with_limited_disk("");
    let (issue, _) = world.approved();
    world.quiet();
    let writes = world.writes();
    set_disk_full(&world, true);
    let command = world.repo.comment(MAINTAINER, issue, "/flow-trace");
    world.shows_problem("cannot use its store");
    assert!(world.refused("merge 1").contains("Nothing was done"));
    assert_eq!(world.writes(), writes);

    set_disk_full(&world, false);
    world.until("the reaction", || !world.repo.reactions(command).is_empty());
    world.merges_cleanly(issue);
}

#[test]
fn a_call_that_cannot_be_counted_is_the_last_until_it_can() {
    let world = with_limited_disk(ONLY_TRIAGE);
    world.cast.runs(Job::Triage, "true", json!({"outcome": "ready", "summary": "A typo."}));
    let gate = world.cast.hold(Job::Triage);
    let issue = world.open_bug(MAINTAINER);
    world.prompted(Job::Triage, 1);
    set_disk_full(&world, true);
    gate.open();
    world.shows_problem("Check that the disk has room");
    assert_eq!(world.model.requests().len(), 1);

    set_disk_full(&world, false);
    world.reach(issue, "ready-for-coding");
    let store = Connection::open(world.store_file()).unwrap();
    let counted = store.query_row("SELECT count(*) FROM spend", [], |row| row.get(0));
    assert_eq!(counted, Ok(world.model.requests().len()));
}

#[test]
fn a_damaged_or_newer_store_is_refused_and_left_as_it_is() {
    let mut world = World::watching(ONLY_TRIAGE);
    world.triages_once();
    world.stop();
    let file = world.store_file();
    Connection::open(&file).unwrap().execute_batch("PRAGMA wal_checkpoint(TRUNCATE)").unwrap();
    let sound = fs::read(&file).unwrap();
    Connection::open(&file).unwrap().execute_batch("PRAGMA user_version = 999").unwrap();
    let newer = fs::read(&file).unwrap();
    let mut overwritten = sound.clone();
    overwritten[8192..16384].fill(0x55);
    for (bytes, words) in [
        (&newer[..], "from a newer fullsend"),
        (&overwritten, "is damaged"),
        (&sound[..sound.len() / 2], "is damaged"),
        (b"This is no database, though it is long enough to have a header.", "is damaged"),
    ] {
        fs::write(&file, bytes).unwrap();
        let refusal = world.refused("daemon");
        assert!(refusal.contains(words) && refusal.contains("fullsend.db"), "{refusal}");
        assert!(fs::read(&file).unwrap() == bytes);
    }
    fs::write(&file, sound).unwrap();
    world.start();
    world.reach(1, "ready-for-coding");
}

#[test]
fn a_daemon_whose_store_is_deleted_stops_and_the_next_repeats_nothing() {
    let mut world = World::watching(ONLY_TRIAGE);
    let issue = world.triages_once();
    fs::remove_file(world.store_file()).unwrap();
    world.until("the daemon to stop", || world.log().contains("was deleted or replaced"));
    assert_eq!(world.exit_code(), Some(1));
    world.start();
    world.triages_once();
    assert_eq!([world.posts(issue).len(), world.prompts(Job::Triage).len()], [1, 2]);
}

#[test]
fn the_oldest_runs_go_first_and_all_of_their_files_count() {
    let mut world = World::new("[sandbox]\ntranscripts_mb = 2");
    let runs = world.state_dir().join("runs");
    let files = [
        ("old/code-1/resume/agent.json", 3 * DAY),
        ("newer/code-1/resume/agent.json", 2 * DAY),
        ("newer/code-2/transcript.jsonl", DAY / 1000),
    ];
    for (path, age) in files {
        fs::create_dir_all(runs.join(path).parent().unwrap()).unwrap();
        let file = File::create(runs.join(path)).unwrap();
        file.set_len(1 << 20).unwrap();
        file.set_modified(SystemTime::now() - age).unwrap();
    }
    world.start();
    world.until("the oldest to go", || !runs.join("old").exists());
    assert!(files[1..].iter().all(|(path, _)| runs.join(path).exists()));
}

#[test]
fn what_closed_items_left_in_the_mirror_goes_and_what_an_open_one_needs_stays() {
    let mut world = World::watching(ONLY_TRIAGE);
    let loose_mib = |world: &World| {
        let mirror = fs::read_dir(world.state_dir().join("repos")).unwrap().next().unwrap();
        let counts = crate::git::support::git(&mirror.unwrap().path(), &["count-objects"]);
        counts.split(' ').nth(2).unwrap().parse::<u64>().unwrap() >> 10
    };
    let leave = "echo false >t.sh; head -c 9437184 /dev/urandom >left";
    let result = json!({"outcome": "ready", "summary": "A bug.", "test_command": "sh t.sh"});
    world.cast.runs(Job::Triage, leave, result);
    let issues = [(); 3].map(|()| world.triages_once());
    assert_eq!(loose_mib(&world), 27);
    issues[..2].iter().for_each(|issue| world.repo.close(MAINTAINER, *issue));
    world.until("the mirror to shrink", || loose_mib(&world) == 9);
    world.stop();
    world.start();
    world.quiet();
    assert_eq!(loose_mib(&world), 9);
}

#[test]
fn what_a_killed_dry_run_left_is_cleared() {
    let mut world = World::new("");
    let scratch = world.home().join(".cache/fullsend/dry-run");
    world.launch(world.command(&["daemon", "--dry-run"]));
    world.until("the dry run", || world.overview().is_some());
    world.signal(Signal::KILL);
    assert!(scratch.exists());
    world.start();
    assert!(!scratch.exists());
}

#[test]
fn a_record_that_makes_no_sense_blocks_its_own_item_alone() {
    let mut world = World::watching(ONLY_TRIAGE);
    let issue = world.triages_once();
    world.stop();
    let no_such_round = json!([Notice::Round { round: 9 }]).to_string();
    let sql = "UPDATE items SET busy = 1, record = json_set(record, '$.outbox', json(?))";
    Connection::open(world.store_file()).unwrap().execute(sql, [no_such_round]).unwrap();
    world.start();
    world.triages_once();
    assert!(world.reach(issue, "blocked").contains("please report it"));
}
