//! Every version opens the stores of all earlier ones whole.

use crate::scenarios::checks::play_full_flow;
use crate::scenarios::world::{OUTSIDER, WRITER, World};
use fullsend::domain::{CheckState, Record};
use fullsend::protocol::Call;
use fullsend::store::Store;
use rusqlite::Connection;
use serde_json::{Value, json};
use std::collections::BTreeSet;
use std::fs;
use std::path::Path;
use testkit::github::{Fault, MAINTAINER};
use testkit::model::Job;

const FIXTURES: &str = concat!(env!("CARGO_MANIFEST_DIR"), "/tests/integration/reliability/stores");

fn populate(world: &World) {
    let open = |by: &str, title: &str| world.repo.open_issue(by, title, "It prints Helo. 👋");
    let (merged, _) = play_full_flow(world);
    world.post_with(merged, "flow trace");
    world.reviewed("RAA", "requires-manual-review");
    world.approved();
    let (rejected, _) = world.split();
    world.ok(&format!("reject {rejected} -m Unwanted."));

    let waiting = open(OUTSIDER, "An outsider's report");
    world.repo.comment(OUTSIDER, waiting, "/triage");
    world.audited(waiting, 1);
    let same = json!({"duplicate_of": waiting, "confidence": 1, "reason": "The same."});
    world.cast.answers(Job::Duplicates, same);
    world.reach(open(WRITER, "A writer's report"), "duplicate");
    world.cast.as_usual(Job::Duplicates);
    let vague = json!({"outcome": "not-ready", "summary": "Vague.", "missing": ["The command"]});
    world.cast.answers(Job::Triage, vague);
    world.reach(open(WRITER, "It's wrong"), "not-ready");
    world.cast.as_usual(Job::Triage);

    world.repo.on_push(|push| push.set_check("ci", CheckState::Pending));
    world.reach(world.open_bug(MAINTAINER), "checking");
    world.quiet();
}

/// All that a user can see of the store. Similar issues come from the cache.
fn shown(world: &World) -> Value {
    let mut rows = world.overview().unwrap().items;
    rows.sort_by_key(|row| row.number);
    let details = rows.iter().map(|row| {
        let mut detail = json!(world.detail(row.number));
        detail.as_object_mut().unwrap().remove("similar");
        detail
    });
    json!({"items": Vec::from_iter(details), "stats": world.call(Call::Stats)})
}

fn column(db: &Connection, sql: &str) -> Vec<String> {
    db.prepare(sql).unwrap().query_map([], |row| row.get(0)).unwrap().map(Result::unwrap).collect()
}

fn dump(store: &Path) -> String {
    let db = Connection::open(store).unwrap();
    let mut lines =
        column(&db, "SELECT 'PRAGMA user_version = ' || user_version FROM pragma_user_version");
    lines.push("BEGIN".into());
    lines.extend(column(&db, "SELECT sql FROM sqlite_schema WHERE sql IS NOT NULL"));
    for table in column(&db, "SELECT name FROM sqlite_schema WHERE type = 'table'") {
        let values = column(
            &db,
            &format!("SELECT 'quote(' || name || ')' FROM pragma_table_info('{table}')"),
        );
        let values = values.join(" || ', ' || ");
        let sql = format!("SELECT 'INSERT INTO {table} VALUES (' || {values} || ')' FROM {table}");
        lines.extend(column(&db, &sql));
    }
    lines.join(";\n") + ";\nCOMMIT;\n"
}

/// Bookkeeping of the planner that `show --json` had, and that was never documented.
const RETIRED: [&str; 2] = ["released", "earlier_halts"];

/// A later version may have more fields, but none may be missing or different.
fn assert_holds(found: &Value, kept: &Value, path: &str) {
    match (found, kept) {
        (Value::Object(found), Value::Object(kept)) => {
            for (name, value) in kept.iter().filter(|(name, _)| !RETIRED.contains(&name.as_str())) {
                let path = format!("{path}.{name}");
                assert_holds(found.get(name).unwrap_or_else(|| panic!("no {path}")), value, &path);
            }
        }
        (Value::Array(found), Value::Array(kept)) => {
            assert_eq!(found.len(), kept.len(), "the length of {path}");
            for (at, (found, kept)) in found.iter().zip(kept).enumerate() {
                assert_holds(found, kept, &format!("{path}[{at}]"));
            }
        }
        (Value::Number(found), Value::Number(kept)) if kept.is_f64() => {
            assert!((found.as_f64().unwrap() - kept.as_f64().unwrap()).abs() < 1e-9, "{path}");
        }
        _ => assert_eq!(found, kept, "{path}"),
    }
}

/// GitHub is out of reach, so all that is shown comes from the store.
fn assert_opens_whole(sql: &str, kept: &Value) {
    let mut world = World::new("");
    fs::create_dir_all(world.state_dir()).unwrap();
    Connection::open(world.store_file()).unwrap().execute_batch(sql).unwrap();
    world.answer_all_with(Some(Fault::Status(503)));
    world.launch(world.command(&["daemon"]));
    world.shows_problem("Cannot reach");
    assert_holds(&shown(&world), kept, "");
    world.stop();
    // A record also holds what no screen shows, such as go-aheads and pending writes.
    for text in column(&Connection::open(world.store_file()).unwrap(), "SELECT record FROM items") {
        let read: Record = serde_json::from_str(&text).unwrap();
        assert_holds(&json!(read), &serde_json::from_str(&text).unwrap(), "record");
    }
}

#[test]
fn every_kept_store_opens_whole() {
    let files = fs::read_dir(FIXTURES).unwrap().map(|entry| entry.unwrap().path());
    let dumps: Vec<_> =
        files.filter(|file| file.extension().is_some_and(|it| it == "sql")).collect();
    assert!(!dumps.is_empty());
    for file in dumps {
        let kept = serde_json::from_slice(&fs::read(file.with_extension("json")).unwrap()).unwrap();
        assert_opens_whole(&fs::read_to_string(file).unwrap(), &kept);
    }
}

/// With `FULLSEND_KEEP_STORE=NAME`, its store becomes a fixture of that name.
#[test]
#[ignore = "slow: needs scripts/test --all"]
fn a_store_of_this_version_opens_whole() {
    let mut world = World::watching("");
    populate(&world);
    let kept = shown(&world);
    world.stop();
    let sql = dump(&world.store_file());
    assert!(!sql.contains(world.scratch().to_str().unwrap()));
    assert_opens_whole(&sql, &kept);
    if let Ok(name) = std::env::var("FULLSEND_KEEP_STORE") {
        fs::write(format!("{FIXTURES}/{name}.sql"), sql).unwrap();
        fs::write(format!("{FIXTURES}/{name}.json"), format!("{kept}\n")).unwrap();
    }
}

#[test]
fn the_old_store_is_kept_until_every_record_has_come_through() {
    let damages = [
        ("", false),
        ("UPDATE items SET record = '[1]' WHERE number = 1", true),
        ("UPDATE items SET record = json_set(record, '$.stage', 7) WHERE number = 1", true),
    ];
    for (damage, is_kept) in damages {
        let folder = tempfile::tempdir().unwrap();
        let [file, copy] = ["fullsend.db", "fullsend.db.format-1"].map(|it| folder.path().join(it));
        let sql = fs::read_to_string(format!("{FIXTURES}/0.1.0.sql")).unwrap() + damage;
        Connection::open(&file).unwrap().execute_batch(&sql).unwrap();
        let lines = |file| BTreeSet::from_iter(dump(file).lines().map(String::from));
        let before = lines(&file);
        Store::open(&file).unwrap();
        assert_eq!(copy.exists().then(|| lines(&copy) == before), is_kept.then_some(true));
    }
}
