use super::scripted::{daemon, detail, head};
use super::user::User;
use fullsend::domain::{Action, Ask, Patch, State, Subject};
use fullsend::protocol::{Call, Reply};

fn act(action: Action) -> Call {
    Call::Act { item: "acme/app#1".parse().unwrap(), action }
}

#[test]
fn each_command_sends_its_request() {
    let user = User::new();
    let calls = daemon(&user, |_| Reply::Done("Done.".into()));
    let (head, note) = (|| Some("abc1234".to_owned()), || Some("- why".to_owned()));
    let item = "acme/app#1";
    for (arguments, expected) in [
        (&["triage", "https://github.com/acme/app/issues/1"][..], act(Action::Triage)),
        (&["code", item, "-m", "- why"], act(Action::Code { guidance: note() })),
        (&["review", item], act(Action::Review)),
        (&["trace", item], act(Action::Trace)),
        (&["stop", "7"], Call::Act { item: "7".parse().unwrap(), action: Action::Stop }),
        (&["approve", item], act(Action::Approve { head: None, note: None })),
        (
            &["rework", item, "--head", "ABC1234", "-m", "- why"],
            act(Action::Rework { head: head(), note: note(), findings: None }),
        ),
        (&["reject", item, "-m", "- why"], act(Action::Reject { head: None, note: note() })),
        (&["merge", item, "--head", "abc1234"], act(Action::Merge { head: head() })),
        (
            &["allow", item, "--host", "example.org"],
            Call::AllowHost { item: item.parse().unwrap(), host: "example.org".into() },
        ),
        (&["pause"], Call::Pause),
        (&["resume"], Call::Resume),
    ] {
        assert_eq!(user.output(arguments), "Done.\n");
        assert_eq!(calls.recv().unwrap(), expected);
    }
    assert_eq!(user.output(&["shutdown"]), "The daemon has stopped.\n");
    assert_eq!(calls.recv().unwrap(), Call::Shutdown);
}

#[test]
fn the_exit_status_tells_a_refusal_from_a_mistake() {
    let user = User::new();
    user.assert_fails(&["status"], 1, "No daemon is running. Start one with");
    user.assert_fails(&["show", "nothing"], 2, "OWNER/REPO#12");
    user.assert_fails(&["merge", "1", "--head", ""], 2, "first 7 digits");
    user.assert_fails(&["similar", "1", "--limit", "0"], 2, "--limit");
    user.configure("[budget]\nday = 5");
    user.assert_fails(&["status"], 2, "fullsend.toml, line 2: unknown key `day`");
    daemon(&user, |_| Reply::Refused("The head \x1b[2Jhas moved.".into()));
    user.assert_fails(&["merge", "1"], 1, "fullsend: The head has moved.");
}

#[test]
fn allow_prints_what_it_releases_and_pins_it() {
    let user = User::new();
    let calls = daemon(&user, |call| match call {
        Call::Detail { .. } => {
            let mut detail = detail(State::NeedsGoAhead);
            let subject = Subject::Diff { text: "It changes a workflow.".into(), head: head() };
            detail.ask = Some(Ask { question: "Push this?".into(), subject, pin: "seen".into() });
            Reply::Detail(detail)
        }
        Call::Diff { .. } => Reply::Diff(Patch { text: "+on: push\n".into(), ..Patch::default() }),
        _ => Reply::Done("Allowed.".into()),
    });
    let question = "Push this?\n  | It changes a workflow.\n  |\n  | +on: push\n";
    assert_eq!(user.output(&["allow", "2"]), format!("{question}Allowed.\n"));
    assert_eq!(calls.try_iter().last(), Some(act(Action::Allow { pin: Some("seen".into()) })));
    assert!(user.output(&["show", "2"]).contains(question));
}

#[test]
fn checkout_switches_the_current_clone_unless_it_is_another_projects() {
    let (user, folder) = (User::new(), tempfile::tempdir().unwrap());
    let mirror = git2::Repository::init_bare(folder.path()).unwrap();
    let mut tree = mirror.treebuilder(None).unwrap();
    tree.insert("fix.txt", mirror.blob(b"fixed").unwrap(), 0o100644).unwrap();
    let tree = mirror.find_tree(tree.write().unwrap()).unwrap();
    let author = git2::Signature::now("maintainer", "maintainer@example.org").unwrap();
    let commit =
        mirror.commit(Some("refs/heads/kept"), &author, &author, "Fix", &tree, &[]).unwrap();
    let location = Reply::Location {
        repository: folder.path().into(),
        commit: fullsend::domain::Sha(commit.to_string()),
        branch: "fullsend/issue-1".into(),
    };
    daemon(&user, move |_| location.clone());
    let clone = user.clone_of("https://example.org/acme/app");
    let nothing = clone.find_tree(clone.treebuilder(None).unwrap().write().unwrap()).unwrap();
    clone.commit(Some("HEAD"), &author, &author, "Another project", &nothing, &[]).unwrap();
    user.assert_fails(&["checkout", "1"], 1, "shares no history");
    assert!(clone.find_commit(commit).is_err());

    clone.head().unwrap().delete().unwrap();
    assert!(user.output(&["checkout", "1"]).starts_with("Switched to fullsend/issue-1"));
    assert_eq!(clone.head().unwrap().target(), Some(commit));
    assert_eq!(std::fs::read(user.home().join("fix.txt")).unwrap(), b"fixed");
}
