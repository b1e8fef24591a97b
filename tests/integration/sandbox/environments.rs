//! Set-up, and the runs that start from it.

use super::lab::{Flavour, Lab, fails, file, sh};
use fullsend::domain::{Sha, TroubleKind};
use fullsend::project::Project;
use fullsend::sandbox::{Environment, Sandbox, SetupStep, Spec};
use std::sync::atomic::{AtomicUsize, Ordering};

everywhere!(
    set_up_runs_once_for_each_key,
    each_run_has_a_private_view,
    only_changed_files_are_newer_than_the_build,
    a_failed_set_up_is_reported_and_not_kept,
    a_link_from_set_up_leads_the_host_nowhere,
);

async fn prepare(lab: &Lab, commit: &Sha, setup: &str) -> Environment {
    lab.sandboxes
        .prepare(lab.spec(commit), &[SetupStep::whole(setup)], "key", |_| ())
        .await
        .unwrap()
}

async fn start(lab: &Lab, environment: &Environment, commit: &Sha) -> Sandbox {
    lab.start(Spec { environment: Some(environment.clone()), ..lab.spec(commit) }).await
}

async fn set_up_runs_once_for_each_key(lab: Lab) {
    let (runs, spec) = (AtomicUsize::new(0), lab.plain_spec());
    let prepare = async |lab: &Lab, key| {
        let count = |_: &str| _ = runs.fetch_add(1, Ordering::Relaxed);
        lab.sandboxes.prepare(spec.clone(), &[SetupStep::whole("true")], key, count).await.unwrap();
        runs.load(Ordering::Relaxed)
    };
    assert_eq!(tokio::join!(prepare(&lab, "a"), prepare(&lab, "a"), prepare(&lab, "a")), (1, 1, 1));
    let restarted = lab.with(|_| ());
    assert_eq!(prepare(&restarted, "a").await, 1);
    assert_eq!(prepare(&restarted, "b").await, 2);
}

async fn each_run_has_a_private_view(lab: Lab) {
    let commit = lab.commit(&[file("lock", "committed\n"), file("src/a", "")]);
    let setup = "mkdir deps; echo 1 | tee deps/a src/generated ~/cached; echo mine >lock; rm src/a
        chmod 500 deps; mkfifo fifo";
    let environment = prepare(&lab, &commit, setup).await;
    for _ in 0..2 {
        let mut sandbox = start(&lab, &environment, &commit).await;
        let seen = sh(&mut sandbox, "cat deps/* src/* ~/cached lock; ls src").await;
        assert_eq!(seen, "1\n1\n1\ncommitted\na\ngenerated\n");
        sh(&mut sandbox, "echo 2 | tee deps/a deps/b src/generated ~/cached src/new").await;
        assert_eq!(sandbox.export().await.unwrap(), [file("src/new", "2\n")]);
    }
}

async fn only_changed_files_are_newer_than_the_build(lab: Lab) {
    let commit = lab.commit(&[file("same", "1"), file("changed", "1"), file("gone", "1")]);
    let environment = prepare(&lab, &commit, "touch built").await;
    let other = lab.commit(&[file("same", "1"), file("changed", "2")]);
    let mut sandbox = start(&lab, &environment, &other).await;
    sh(&mut sandbox, "[[ same -ot built && changed -nt built && ! -e gone ]]").await;
}

async fn a_failed_set_up_is_reported_and_not_kept(lab: Lab) {
    let steps = [SetupStep::whole("echo no compiler; exit 3")];
    let prepare = lab.sandboxes.prepare(lab.plain_spec(), &steps, "key", |_| ());
    let trouble = prepare.await.unwrap_err();
    assert_eq!(
        (trouble.kind, trouble.output.unwrap().as_str()),
        (TroubleKind::Setup, "no compiler\n")
    );
    assert!(trouble.problem.contains("status 3"));
    assert_eq!((lab.count("layers"), lab.count("runs")), (0, 0));
}

async fn a_link_from_set_up_leads_the_host_nowhere(lab: Lab) {
    std::fs::create_dir(lab.path("private")).unwrap();
    let private = lab.path("private").display().to_string();
    let setup =
        format!("rm -r src; for l in src new; do ln -s {private} $l; done; ln -s {private}/x x");
    let environment = prepare(&lab, &lab.commit(&[file("src/a", "1")]), &setup).await;
    let other = lab.commit(&[file("src/a", "1"), file("new/b", "2"), file("x", "3")]);
    let mut sandbox = start(&lab, &environment, &other).await;
    assert_eq!(sh(&mut sandbox, "cat src/a new/b x").await, "123");
    assert_eq!(std::fs::read_dir(private).unwrap().count(), 0);
}

async fn cargo_rebuilds_what_changed_and_nothing_else(lab: Lab) {
    let manifest = |name: &str| format!("[package]\nname = '{name}'\nedition = '2021'\n");
    let commit = |sum: u8| {
        lab.commit(&[
            file("Cargo.toml", manifest("app") + "[dependencies]\nutility.path = 'utility'\n"),
            file(
                "src/main.rs",
                format!("fn main() {{}} #[test] fn sum() {{ assert!(utility::TWO == {sum}) }}"),
            ),
            file("utility/Cargo.toml", manifest("utility")),
            file("utility/src/lib.rs", "pub const TWO: u8 = 2;"),
        ])
    };
    let (good, bad) = (commit(2), commit(3));
    let project = Project::recognise(&lab.path("repo.git"), &good).unwrap().parts.remove(0);
    let environment = prepare(
        &lab,
        &good,
        &[project.fetch, project.build].into_iter().flatten().collect::<Vec<_>>().join(" && "),
    )
    .await;
    let test = project.test.unwrap();
    let mut sandbox = start(&lab, &environment, &good).await;
    let output = sh(&mut sandbox, &test).await;
    assert!(!output.contains("Compiling"), "{output}");
    assert_eq!(sandbox.export().await.unwrap(), []);
    let output = fails(&mut start(&lab, &environment, &bad).await, &test).await;
    assert!(output.contains("Compiling app") && !output.contains("Compiling utility"), "{output}");
}

#[test]
fn cargo_on_an_overlay() {
    Flavour::Overlay.run(cargo_rebuilds_what_changed_and_nothing_else);
}

#[test]
fn cargo_on_a_copy() {
    Flavour::Copy.run(cargo_rebuilds_what_changed_and_nothing_else);
}
