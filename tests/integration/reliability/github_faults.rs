//! Limits, outages, tokens and busy lists, as the daemon meets them.

use super::ONLY_TRIAGE;
use crate::scenarios::world::{OUTSIDER, TITLE, World};
use fullsend::domain::State;
use serde_json::json;
use std::os::unix::fs::PermissionsExt;
use std::sync::mpsc;
use std::time::{Duration, Instant};
use testkit::github::{Fault, MAINTAINER};
use testkit::model::Job;

#[test]
fn each_kind_of_limit_is_waited_out_in_silence() {
    let world = World::watching(ONLY_TRIAGE);
    for limit in
        [Fault::PrimaryLimit { seconds: 3 }, Fault::SecondaryLimit { retry_after: Some(2) }]
    {
        let (mut limit, (sender, times)) = (Some(limit), mpsc::channel());
        let mut met = None;
        world.github.intercept(move |request| {
            sender.send(met.as_ref().map(Instant::elapsed)).ok();
            limit.take_if(|_| request.is_write()).inspect(|_| met = Some(Instant::now()))
        });
        world.triages_once();
        // A poll may have been on its way already.
        let early = times.try_iter().flatten().filter(|after| *after < Duration::from_secs(2));
        assert!(early.count() <= 2);
    }
    assert_eq!(world.faults_met(), 2);
}

#[test]
fn writes_keep_their_distance_however_many_items_want_one() {
    let mut world = World::new(ONLY_TRIAGE);
    world.save_configuration(
        &world.configuration().replace("interval = \"0s\"", "interval = \"300ms\""),
    );
    world.start();
    let (sender, times) = mpsc::channel();
    world.github.intercept(move |request| {
        request.is_write().then(|| sender.send(Instant::now()));
        None
    });
    for issue in [(); 4].map(|()| world.open_bug(MAINTAINER)) {
        world.reach(issue, "ready-for-coding");
    }
    let times: Vec<_> = times.try_iter().collect();
    assert_eq!(times.len(), 8);
    assert!(times.windows(2).all(|pair| pair[1] - pair[0] >= Duration::from_millis(300)));
}

#[test]
fn a_flow_gets_through_when_server_errors_meet_each_step() {
    let world = World::watching("");
    let mut failed = std::collections::HashSet::new();
    world.github.intercept(move |request| {
        let kind = request.path.replace(|c: char| c.is_ascii_hexdigit(), "");
        let fault = if request.is_write() { Fault::StatusAfter(502) } else { Fault::Status(500) };
        let reads = ["/comments", "/check-runs", "/git-upload-pack"];
        let is_chosen = request.is_write() || reads.iter().any(|end| request.path.ends_with(end));
        (is_chosen && failed.insert((request.method.clone(), kind))).then_some(fault)
    });
    let (issue, pull) = world.approved();
    // Whether the merge has landed is not known when it answers.
    assert!(world.refused("merge 1").contains("keeps trying"));
    crate::scenarios::main_job::assert_merged_and_traced(&world, issue, pull);
    assert_eq!([world.posts(issue).len(), world.posts(pull).len()], [2, 1]);
}

#[test]
fn a_post_whose_answer_never_comes_is_found_after_the_time_out() {
    let world = World::watching(ONLY_TRIAGE);
    let mut stall = Some(Fault::StallAfter);
    world.github.intercept(move |request| stall.take_if(|_| request.is_write()));
    world.triages_once();
    assert!(world.log().contains("timed out"), "{}", world.log());
}

#[test]
fn events_and_reviews_of_unknown_kinds_change_nothing() {
    let world = World::watching("");
    let novelty = json!([{
        "id": 1, "event": "teleported", "state": "TELEPORTED", "actor": null,
        "user": {"login": MAINTAINER}, "created_at": world.github.now(),
    }]);
    world.github.intercept(move |request| {
        let is_list = request.path.ends_with("/events") || request.path.ends_with("/reviews");
        is_list.then(|| Fault::json(&novelty))
    });
    world.merges_cleanly(world.open_bug(MAINTAINER));
}

#[test]
fn a_token_that_expires_in_mid_push_is_replaced_by_the_one_that_gh_has() {
    let mut world = World::new("");
    let (folder, script) = (world.scratch().to_owned(), world.scratch().join("gh"));
    std::fs::write(&script, "#!/bin/sh\ncat \"$0.token\"\n").unwrap();
    std::fs::set_permissions(&script, PermissionsExt::from_mode(0o755)).unwrap();
    world.env.retain(|(name, _)| name != "GH_TOKEN");
    world.set_env("PATH", &format!("{}:/usr/local/bin:/usr/bin:/bin", folder.display()));
    let log_in = |world: &World| {
        std::fs::write(folder.join("gh.token"), world.github.token_for(MAINTAINER)).unwrap();
    };
    log_in(&world);
    world.start();
    let mut expiry = Some(Fault::RevokeToken);
    world.github.intercept(move |request| expiry.take_if(|_| request.is_git_push()));
    let issue = world.open_bug(MAINTAINER);
    world.shows_problem("wrong or expired");
    log_in(&world);
    world.merges_cleanly(issue);
}

#[test]
fn pages_of_changes_made_while_away_are_all_read_though_they_shift() {
    let mut world = World::watching(ONLY_TRIAGE);
    world.stop();
    let oldest = world.open_bug(MAINTAINER);
    world.github.advance_clock(Duration::from_secs(60));
    let others: Vec<_> = (0..70).map(|_| world.repo.open_issue(OUTSIDER, "Idea", "")).collect();
    world.github.advance_clock(Duration::from_secs(60));
    // Before each later page is served, an item that it would have held moves to the front.
    let (repo, mut moving) = (world.repo.clone(), vec![others[0], others[20]]);
    world.github.intercept(move |request| {
        let is_later_page = request.path.starts_with("/repositories/");
        if let Some(number) = moving.pop_if(|_| is_later_page) {
            repo.edit_issue(number, "Moved", "");
        }
        None
    });
    world.start();
    world.reach(oldest, "ready-for-coding");
    world.until("every issue", || {
        let rows = world.overview().unwrap().items;
        rows.iter().filter(|row| row.status.state == State::NeedsGoAhead).count() == 70
            && rows.iter().filter(|row| row.title == "Moved").count() == 2
    });
}

#[test]
fn a_change_in_the_same_second_as_the_look_is_not_missed() {
    let world = World::watching(ONLY_TRIAGE);
    let issue = world.repo.open_issue(OUTSIDER, TITLE, "");
    let first = world.repo.comment(MAINTAINER, issue, "Hmm.");
    let mut repo = Some(world.repo.clone());
    // Just after the comments were read, and with no more comments than before.
    world.github.intercept(move |request| {
        if let Some(repo) = repo.take_if(|_| request.path.ends_with("/events")) {
            repo.delete_comment(first);
            repo.comment(MAINTAINER, issue, "/triage");
        }
        None
    });
    world.repo.comment(OUTSIDER, issue, "Any news?");
    world.audited(issue, 1);
    assert!(world.prompts(Job::Code).is_empty());
}

#[test]
fn a_whole_flow_runs_as_an_app_on_enterprise_server() {
    let mut world = World::new("");
    let (key, file) = (openssl::rsa::Rsa::generate(2048).unwrap(), world.scratch().join("app.pem"));
    std::fs::write(&file, key.private_key_to_pem().unwrap()).unwrap();
    world.github.install_app(42, "sender", &key.public_key_to_pem().unwrap());
    world.repo.set_private(true);
    world.env.retain(|(name, _)| name != "GH_TOKEN");
    let (plain, enterprise) = (world.github.api_url(), world.github.enterprise_api_url());
    let app = format!("{enterprise}\"\napp = {{ id = 42, private_key_path = {file:?} }}");
    world.save_configuration(&world.configuration().replace(&format!("{plain}\""), &app));
    world.start();
    let gate = world.cast.hold(Job::Code);
    let issue = world.open_bug(MAINTAINER);
    world.prompted(Job::Code, 1);
    // Its first token is long dead by the push.
    world.github.advance_clock(super::DAY);
    gate.open();
    world.merges_cleanly(issue);
    let writes = world.github.requests().into_iter().filter(|request| request.is_write());
    assert!(writes.into_iter().all(|request| request.login.unwrap() == "sender[bot]"));
}

#[test]
fn checks_that_the_token_may_not_read_block_the_item_until_it_may() {
    let world = World::watching("");
    world.github.intercept(|request| {
        let reads_checks =
            request.path.contains("/check-runs") || request.path.contains("/actions/");
        reads_checks.then_some(Fault::Status(403))
    });
    let issue = world.open_bug(MAINTAINER);
    let reason = world.reach(issue, "blocked");
    assert!(reason.contains("cannot read its checks") && reason.contains("token"), "{reason}");
    assert!(world.row(issue).unwrap().status.needs_person);
    world.github.intercept(|_| None);
    world.reach(issue, "ready-for-merge");
}

#[test]
fn git_that_meets_a_rate_limit_tries_again_and_a_push_that_stays_forbidden_needs_a_person() {
    let world = World::watching("");
    let mut limit = Some(Fault::SecondaryLimit { retry_after: Some(1) });
    world.github.intercept(move |request| match &request.path {
        path if path.ends_with("/git-receive-pack") => Some(Fault::Status(403)),
        path => limit.take_if(|_| path.ends_with("/git-upload-pack")),
    });
    let issue = world.open_bug(MAINTAINER);
    world.until("the complaint", || {
        world
            .row(issue)
            .is_some_and(|it| it.status.needs_person && it.status.reason.contains("may not write"))
    });
    world.github.intercept(|_| None);
    world.reach(issue, "ready-for-merge");
}
