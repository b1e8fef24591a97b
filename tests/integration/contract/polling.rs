//! What the daemon sends, and to whom.

use super::Hosted;
use crate::scenarios::world::{Site, TITLE, World};
use std::collections::HashSet;
use std::time::Instant;
use testkit::github::MAINTAINER;

super::on_each_forge!(an_idle_poll_is_one_request);

fn an_idle_poll_is_one_request(forge: Hosted) {
    let world = forge.watching("auto_code = false");
    world.reach(world.open_bug(MAINTAINER), "ready-for-coding");
    // A change is looked at once more when its second is over.
    (0..3).for_each(|_| world.quiet());
    let (began, from) = (Instant::now(), world.proxy().requests().len());
    (0..2).for_each(|_| world.quiet());
    let mut requests = world.proxy().requests().split_off(from);
    let intervals = began.elapsed().div_duration_f64(world.interval);
    assert!(requests.len() as f64 <= intervals + 3.0, "{} in {intervals}", requests.len());
    requests.retain(|request| !request.is_poll());
    // The repository's own settings are read once a minute.
    assert!(
        requests.len() <= 1 && requests.iter().all(|it| it.path.ends_with(world.name())),
        "{requests:#?}"
    );
}

#[test]
#[ignore = "needs scripts/test --all"]
fn one_daemon_serves_two_forges_and_each_token_goes_only_to_its_own() {
    let gitea = Hosted::on_gitea();
    let ((table, entry), (variable, token)) = (gitea.configuration(), gitea.token());
    let keys = "merge = \"auto\"\nsettle = \"0s\"\ntest = \"sh test.sh\"";
    let settings = format!("{keys}\n[[repos]]\n{entry}\n{keys}\n{table}");
    let mut world = World::on(Hosted::on_practice_github(), &settings);
    world.set_env(&variable, &token);
    world.start();
    for forge in [&*world, &gitea] {
        forge.repo.open_issue(MAINTAINER, TITLE, "It prints Helo.");
    }
    for forge in [&*world, &gitea] {
        world.until("the trace", || forge.comment_bodies(1).concat().contains("flow trace"));
        assert!(forge.repo.is_merged(2));
        let tokens = forge.proxy().requests().into_iter().filter_map(|request| request.token);
        assert_eq!(tokens.collect::<HashSet<_>>(), [forge.token().1].into());
    }
}
