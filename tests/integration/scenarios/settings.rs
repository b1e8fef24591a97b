//! Edits to the configuration of a running daemon, and URLs of other hosts.

use super::world::World;
use testkit::github::MAINTAINER;

fn problems(world: &World) -> String {
    world.overview().unwrap().daemon.problems.concat()
}

fn watched(world: &World) -> Vec<String> {
    world.overview().unwrap().repos.iter().map(|repo| repo.name.to_string()).collect()
}

fn edit(world: &mut World, settings: &str) {
    world.settings = settings.into();
    world.save_configuration(&world.configuration());
}

fn without_repositories(world: &World) -> String {
    world.configuration().split("[[repos]]").next().unwrap().into()
}

#[test]
fn deleting_the_last_repository_stops_its_watch() {
    let world = World::watching("merge = \"auto\"");
    world.save_configuration(&without_repositories(&world));
    world.until("the notice", || problems(&world).contains("lists no repository"));
    assert!(watched(&world).is_empty());

    let issue = world.open_bug(MAINTAINER);
    world.save_configuration(&world.configuration().replace("\"auto\"", "\"manual\""));
    world.reach(issue, "ready-for-merge");
    assert_eq!(problems(&world), "");
}

#[test]
fn a_checkouts_repository_does_not_come_back_when_its_entry_is_deleted() {
    let mut world = World::new("");
    world.save_configuration(&without_repositories(&world));
    world.launch(world.command(&["daemon", "--unless-configured", "practice/greeter"]));
    world.until("the daemon", || world.overview().is_some());
    world.save_configuration(&world.configuration());
    world.until("the entry", || world.log().contains("took the edited"));
    world.save_configuration(&without_repositories(&world));
    world.until("the watch to stop", || watched(&world).is_empty());
}

#[test]
fn no_part_of_an_edit_applies_if_another_part_cannot() {
    let mut world = World::watching("");
    let day_budget = |world: &World| world.overview().unwrap().daemon.day_budget_usd;
    for (part, reason) in [
        ("[sandbox]\nmemory_mb = 999", "`memory_mb` needs a restart"),
        ("[[repos]]\nname = \"practice/absent\"", "practice/absent was not found"),
        ("[[repos]]\nname = \"https://gitlab.example/a/b\"", "gitlab.example is not"),
    ] {
        edit(&mut world, &format!("[budget]\nday_usd = 7\n{part}"));
        world.until(reason, || problems(&world).contains(reason));
        assert!(problems(&world).contains("not taken"));
        assert_eq!((day_budget(&world), watched(&world).len()), (50.0, 1));
    }
    edit(&mut world, "[budget]\nday_usd = 7");
    world.until("the edit", || day_budget(&world) == 7.0 && problems(&world).is_empty());

    std::fs::remove_file(world.home().join(".config/fullsend/fullsend.toml")).unwrap();
    world.until("the complaint", || problems(&world).contains("no such file"));
    assert_eq!(day_budget(&world), 7.0);
}

#[test]
fn a_repository_that_the_command_line_keeps_out_is_pointed_out() {
    let mut world = World::new("");
    world.launch(world.command(&["daemon", "practice/greeter"]));
    world.until("the daemon", || world.overview().is_some());
    edit(&mut world, "auto_code = false");
    world.until("the first edit", || world.log().contains("took the edited"));
    edit(&mut world, "[[repos]]\nname = \"practice/second\"");
    world.until("the notice", || problems(&world).contains("practice/second is not watched"));
}

#[test]
fn a_renamed_label_comes_off_under_its_old_name() {
    let mut world = World::watching("");
    let (issue, pull) = world.approved();
    world.repo.label(MAINTAINER, issue, "bug");
    let shows = |world: &World, name: &str| {
        world.until(name, || {
            world.repo.labels(pull) == [name] && world.repo.labels(issue) == ["bug", name]
        });
    };
    edit(&mut world, "labels = { ready-for-merge = \"Ship it\" }");
    shows(&world, "Ship it");

    world.stop();
    edit(&mut world, "labels = { ready-for-merge = \"approved\" }");
    world.start();
    shows(&world, "approved");

    // The old name is the people's own again.
    world.repo.label(MAINTAINER, issue, "ready-for-merge");
    world.ok("stop 1");
    world.until("the approval to go", || !world.repo.labels(issue).contains(&"approved".into()));
    world.quiet();
    assert!(world.repo.labels(issue).contains(&"ready-for-merge".into()));
}

#[test]
fn a_label_from_the_first_release_comes_off_too() {
    let mut world = World::watching("auto_code = false");
    let issue = world.open_bug(MAINTAINER);
    world.reach(issue, "ready-for-coding");
    world.stop();
    let forget = "UPDATE items SET record = json_remove(record, '$.seen.own_labels')";
    rusqlite::Connection::open(world.store_file()).unwrap().execute(forget, []).unwrap();
    edit(&mut world, "auto_code = false\nlabels = { ready-for-coding = \"todo\" }");
    world.start();
    world.until("the new name alone", || world.repo.labels(issue) == ["todo"]);
}

#[test]
fn an_item_on_another_host_is_refused() {
    let world = World::watching("auto_triage = false");
    world.open_bug(MAINTAINER);
    let refusal = world.refused("triage https://gitlab.example/practice/greeter/-/issues/1");
    assert!(refusal.contains("gitlab.example is not 127.0.0.1"), "{refusal}");
    let host = world.github.api_url().origin().ascii_serialization();
    world.ok(&format!("show {host}/practice/greeter/issues/1"));
    let ran = world.run(&["doctor", "https://gitlab.example/practice/greeter/sub"]);
    assert!(ran.code == Some(2) && ran.stderr.contains("gitlab.example is not"), "{}", ran.stderr);
}
