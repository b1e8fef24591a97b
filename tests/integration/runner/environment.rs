//! Set-up, the tests on the base, the network and submodules.

use super::review::{approval, open_pull};
use super::support::*;
use crate::git::support::git;
use fullsend::domain::*;
use fullsend::runner::Job;
use testkit::github::MAINTAINER;
use testkit::model::{Move, ScriptedModel};

async fn look(world: &World, script: &str) -> Job {
    let job = world.triage_job(agent(script, ready("")));
    world.triage(&job).await.unwrap();
    job
}

#[tokio::test]
async fn set_up_runs_again_only_for_a_lock_file_and_the_base_is_tested_once_a_commit() {
    let mut world = World::new().await;
    world.policy.setup = Some("echo set up".into());
    let counts = async || {
        let job = look(&world, "").await;
        [count_notes(&job, "Setting up"), count_notes(&job, "Running the tests on the base")]
    };
    assert_eq!([counts().await, counts().await], [[1, 1], [0, 0]]);
    for (path, expected) in [("answer", [0, 1]), ("Cargo.lock", [1, 1]), ("web/yarn.lock", [1, 1])]
    {
        world.push("main", &[(path, "changed")]);
        assert_eq!(counts().await, expected, "{path}");
    }
}

#[tokio::test]
async fn set_up_is_of_the_default_branch_as_the_pull_request_left_it() {
    let mut world = World::new().await;
    world.policy.setup = Some("[ $FULLSEND_OFFLINE ] || cat ok deps.lock > ~/.installed".into());
    let installed = async |task: &ReviewTask| {
        let job = world.job(agent("cat ~/.installed", approval()), Task::Review(task.clone()));
        world.review(&job).await.unwrap();
        printed(&job).trim().lines().last().unwrap().to_owned()
    };
    world.push("main", &[("deps.lock", "broken")]);
    let on_broken = open_pull(&world, &[("deps.lock", "the pull request's")]);
    world.push("main", &[("deps.lock", "older"), ("ok", "")]);
    assert_eq!(installed(&on_broken).await, "older");
    let head = world.repo.force_push(MAINTAINER, "topic", &[("deps.lock", "the pull request's")]);
    world.push("main", &[("deps.lock", "newer")]);
    assert_eq!(installed(&ReviewTask { head, ..on_broken }).await, "older");
}

#[tokio::test]
async fn a_broken_environment_costs_no_model_call_and_can_be_mended() {
    let mut world = World::new().await;
    let model = ScriptedModel::start(|_| Move::result(ready(""))).await;
    for (setup, test) in [("echo no tool; false", "true"), ("", "echo no tool; ./run-tests")] {
        (world.policy.setup, world.policy.test) = (Some(setup.into()), Some(test.into()));
        let trouble = trouble(world.triage(&world.triage_job(builtin(&model))).await);
        assert_eq!(trouble.kind, TroubleKind::Setup);
        assert!(trouble.output.unwrap().starts_with("no tool"));
    }
    assert!(model.requests().is_empty());
    let job = world.triage_job(builtin(&model));
    trouble(world.triage(&job).await);
    let mended = world.push("main", &[("run-tests", "#!/bin/sh\nexit 1\n")]);
    assert_eq!(world.triage(&job).await.unwrap().base, Some(mended));
}

#[tokio::test]
async fn a_refused_host_is_offered_and_works_once_it_is_allowed() {
    let mut world = World::new().await;
    let address = world.github.api_url().authority().to_owned();
    let ask = format!("git ls-remote {} main", world.repo.clone_url());
    let through_proxy = format!("no_proxy= NO_PROXY= {ask}");
    assert!(
        !printed(&look(&world, &format!("{ask}; {through_proxy}")).await).contains("refs/heads")
    );
    assert_eq!(*world.refused.lock().unwrap(), std::slice::from_ref(&address));

    world.policy.setup = Some(through_proxy.clone());
    let trouble = trouble(world.triage(&world.triage_job(agent("", ready("")))).await);
    assert!(trouble.remedy.contains(&address), "{trouble}");

    world.policy.allow_hosts = vec![address];
    let job = look(&world, &format!("{ask}; {through_proxy}")).await;
    assert_eq!(printed(&job).matches("refs/heads/main").count(), 3);
}

#[tokio::test(flavor = "multi_thread")]
async fn submodules_come_pinned_from_the_same_host_as_the_base_names_them() {
    let Some(_) = own_home() else { return };
    let world = World::new().await;
    let library = world.github.create_repo("practice/library", &[("version", "pinned\n")]);
    let private = world.github.create_repo("practice/private", &[("version", "private\n")]);
    let pin = library.branch_head("main").unwrap();
    library.push(MAINTAINER, "main", &[("version", "newer\n")]);
    let other = World::with_files(&[("version", "foreign\n")]).await;

    let clone = world.dir.path().join("clone");
    let url =
        world.remote.url.replace("//", &format!("//x:{}@", world.github.token_for(MAINTAINER)));
    let publish = |modules: &[(&str, &str, Option<Sha>)], branch: &str| {
        for (path, url, pin) in modules {
            git(&clone, &["config", "-f", ".gitmodules", &format!("submodule.{path}.path"), path]);
            git(&clone, &["config", "-f", ".gitmodules", &format!("submodule.{path}.url"), url]);
            let entry = format!("160000,{},{path}", pin.as_ref().unwrap());
            git(&clone, &["update-index", "--add", "--cacheinfo", &entry]);
        }
        git(&clone, &["add", ".gitmodules"]);
        git(&clone, &["commit", "-qm", "Add submodules"]);
        git(&clone, &["push", "-q", "origin", &format!("HEAD:refs/heads/{branch}")]);
    };
    tokio::task::block_in_place(|| {
        git(world.dir.path(), &["clone", "-q", &url, "clone"]);
        let foreign = ("far", other.remote.url.as_str(), other.repo.branch_head("main"));
        publish(&[("near", "../library.git", Some(pin)), foreign], "main");
        publish(&[("near", "../private.git", private.branch_head("main"))], "topic");
    });

    let job = world.code_job("cat */version; echo edited > near/version; touch x", code_task());
    assert_eq!(world.change(&job).await.paths, ["x"]);
    assert!(printed(&job).contains("\npinned\n") && !printed(&job).contains("foreign"));
    assert!(other.github.requests().is_empty());

    let job = world.job(agent("cat */version", approval()), Task::Review(open_pull(&world, &[])));
    world.review(&job).await.unwrap();
    assert!(count_notes(&job, "The submodule \"near\" stays empty") > 0);
    assert!(world.github.requests().iter().all(|request| !request.path.contains("private")));
}
