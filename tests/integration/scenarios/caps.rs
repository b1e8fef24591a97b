//! Which cap a go-ahead raises, and the caps of a run with no daemon.

use super::world::World;
use fullsend::budget::meter_without_daemon;
use fullsend::config::{Config, Paths, Secrets};
use fullsend::domain::{Charge, Meter, Role, Timestamp};
use fullsend::store::{Store, day_of};
use rusqlite::Connection;
use testkit::github::MAINTAINER;

fn extended(world: &World) -> Vec<String> {
    let db = Connection::open(world.store_file()).unwrap();
    let mut budgets = db.prepare("SELECT budget FROM extensions").unwrap();
    let budgets = budgets.query_map([], |row| row.get::<_, String>(0)).unwrap();
    budgets.map(|budget| budget.unwrap().split(' ').next().unwrap().into()).collect()
}

#[test]
fn a_go_ahead_for_runs_leaves_the_days_money_as_it_is() {
    let mut world = World::watching("[budget]\nday_runs = 1");
    let issue = world.open_bug(MAINTAINER);
    assert!(world.reach(issue, "blocked").contains("day_runs"));
    world.stop();
    // As the first release left it, and with no money left for today.
    let released = "UPDATE spend SET usd = 0;
        UPDATE runs SET stopped_by = substr(stopped_by, length('day_runs ') + 1);
        INSERT INTO spend SELECT NULL, repo, 99, run, role, day, 50, 0, estimated FROM spend LIMIT 1";
    let migration = include_str!("../../../src/store/migrations/002_named_caps.sql");
    let db = Connection::open(world.store_file()).unwrap();
    db.execute_batch(&format!("{released}; {migration}")).unwrap();
    world.start();
    world.reason_has(issue, "day_runs");
    world.ok("allow 1");
    world.reason_has(issue, "day_usd is reached: $50.00 of $50.00");
    assert_eq!(extended(&world), ["day_runs"]);
}

#[test]
fn a_go_ahead_for_tokens_leaves_the_runs_money_as_it_is() {
    let world = World::watching("[budget]\nrun_tokens = 100");
    let issue = world.open_bug(MAINTAINER);
    assert!(world.reach(issue, "blocked").contains("run_tokens"));
    world.ok("allow 1");
    world.reason_has(issue, "of 200 is used");
    assert_eq!(extended(&world), ["run_tokens"]);
}

async fn spend(meter: &dyn Meter, usd: f64) -> Result<(), String> {
    let charge = Charge { usd, ..Charge::default() };
    meter.reserve(charge).await.map_err(|trouble| trouble.problem)?.settle(charge);
    Ok(())
}

#[tokio::test]
async fn a_run_without_a_daemon_keeps_to_the_caps_and_is_counted() {
    let folder = tempfile::tempdir().unwrap();
    let paths = Paths::under(folder.path());
    let limits = "[budget]\nrun_usd = 2\nitem_usd = 1\nday_usd = 3\nday_runs = 2";
    let config = Config::parse(limits, &[], &Secrets::default()).unwrap();
    let start = || meter_without_daemon(&config, &paths, &"a/b".parse().unwrap(), Role::Triage);

    let (first, second) = (start().unwrap(), start().unwrap());
    assert!(start().err().unwrap().to_string().contains("day_runs"));
    spend(&*first, 2.0).await.unwrap();
    assert!(spend(&*first, 0.5).await.unwrap_err().contains("run_usd"));
    assert!(spend(&*second, 1.5).await.unwrap_err().contains("day_usd"));

    let stats = Store::open(&paths.store).unwrap().stats().unwrap();
    assert_eq!((&*stats.by_repo[0].name, stats.by_repo[0].usd), ("a/b", 2.0));
    assert_eq!(stats.by_item[0].name, "a/b (no item)");

    // A go-ahead of the first release named the day alone, and raised both of its caps.
    let released = format!("INSERT INTO extensions VALUES ('day {}', 1)", day_of(Timestamp::now()));
    Connection::open(&paths.store).unwrap().execute(&released, []).unwrap();
    spend(&*start().unwrap(), 1.5).await.unwrap();
}
