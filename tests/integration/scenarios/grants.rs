//! Hosts that the maintainer allows after a refusal.

use super::world::World;
use testkit::github::MAINTAINER;
use testkit::model::Job;

fn grants(world: &World) -> Vec<String> {
    world.overview().unwrap().repos.remove(0).allowed_hosts
}

#[test]
fn a_private_mirror_is_named_listed_and_withdrawn() {
    let mut world = World::new("");
    let port = world.github.api_url().port().unwrap();
    let mirror = world.repo.clone_url().replace("127.0.0.1", "localhost");
    let setup = format!("no_proxy= NO_PROXY= git ls-remote {mirror}");
    world.settings = format!("auto_code = false\nsetup = \"{setup}\"");
    world.save_configuration(&world.configuration());
    world.start();
    let issue = world.open_bug(MAINTAINER);
    world.reach(issue, "blocked");
    let entry = format!("localhost@127.0.0.1:{port}");
    assert_eq!(world.row(issue).unwrap().refused_hosts, [entry.as_str()]);

    assert!(world.ok(&format!("allow 1 --host 127.0.0.1:{port}")).contains(&entry));
    world.prompted(Job::Triage, 1);
    world.reach(issue, "ready-for-coding");
    world.stop();
    world.start();
    assert_eq!(grants(&world), [entry.as_str()]);
    for command in ["hosts", "status", "status --json"] {
        assert!(world.ok(command).contains(&entry), "{command}");
    }

    assert!(world.refused("hosts --withdraw example.org").contains("no grant"));
    world.ok("hosts --withdraw localhost");
    assert!(grants(&world).is_empty());
    world.settings = world.settings.replace("ls-remote", "ls-remote --heads");
    world.save_configuration(&world.configuration());
    world.until("the edit", || world.log().contains("took the edited"));
    world.ok("triage 1");
    world.reach(issue, "blocked");
    assert_eq!(world.row(issue).unwrap().refused_hosts, [entry]);
}
