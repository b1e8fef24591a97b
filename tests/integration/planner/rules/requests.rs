use super::*;
use crate::planner::world::agents::triage;
use crate::planner::world::{MAINTAINER, OUTSIDER, TRIAGER};
use fullsend::forge::Write;

#[test]
fn each_command_needs_its_role() {
    let (resting, coding) = (approved_issue(), issue_at("coding", Policy::default()));
    for (world, command, least) in [
        (&resting, "triage", Rights::Triage),
        (&resting, "review", Rights::Triage),
        (&resting, "code", Rights::Write),
        (&resting, "stop", Rights::Write),
        (&resting, "flow-trace", Rights::Write),
        (&coding, "triage", Rights::Write),
        (&coding, "review", Rights::Write),
    ] {
        let people = [(OUTSIDER, Rights::Read), (TRIAGER, Rights::Triage), (WRITER, Rights::Write)];
        for (login, rights) in people {
            let mut world = world.clone();
            world.after(login, Act::Command(command));
            let is_denied = world.it().driver.answers == [Answer::Denied];
            assert_eq!(is_denied, rights < least, "/{command} by {login}");
        }
    }
}

#[test]
fn a_grant_is_stored_with_its_person_its_scope_and_what_they_saw() {
    let mut world = opened(OUTSIDER, false, Policy::default());
    world.settle();
    world.after(TRIAGER, Act::Command("triage"));
    world.after(WRITER, Act::Command("code")).after(MAINTAINER, Act::Command("review"));
    let site = &world.it().site;
    let text = fullsend::guard::text_hash(&site.issue.title, &site.issue.body);
    let head = site.open_pull().unwrap().head.as_str();
    let grants = world.record().authority.grants().iter();
    assert_eq!(
        Vec::from_iter(grants.map(|g| (g.by.as_deref().unwrap(), g.scope, g.pin.as_str()))),
        [
            (TRIAGER, Scope::Triage, text.as_str()),
            (WRITER, Scope::Code, text.as_str()),
            (MAINTAINER, Scope::Review, head)
        ]
    );
}

#[test]
fn a_go_ahead_that_arrives_with_the_first_sight_of_a_text_waits_again() {
    let mut world = opened(OUTSIDER, false, Policy::default());
    assert_eq!(world.after(WRITER, Act::Command("triage")).state(), State::NeedsGoAhead);
    assert_eq!(world.record().passes, []);
    assert_eq!(world.after(WRITER, Act::Command("triage")).state(), State::ReadyForMerge);
}

#[test]
fn only_a_new_request_clears_needs_human() {
    let mut world = approved_issue();
    world.after(WRITER, Act::Command("stop"));
    for act in [Act::Edit, Act::Push, Act::Conflict, Act::Remark, Act::Unlabel("needs-human")] {
        world.crash();
        assert_eq!(world.after(WRITER, act.clone()).state(), State::NeedsHuman, "{act:?}");
        assert_eq!(world.it().site.issue.labels, ["needs-human"]);
    }
    assert_eq!(world.after(WRITER, Act::Command("code")).state(), State::ReadyForMerge);
}

#[test]
fn a_triage_label_on_the_pull_request_stops_the_work_and_says_so() {
    for label in ["duplicate", "not-ready", "not-reproducible"] {
        let mut world = approved_issue();
        world.act(IT, WRITER, true, Act::Label(label));
        world.settle();
        let site = &world.it().site;
        assert_eq!(site.open_pull().unwrap().labels, ["needs-human"]);
        assert!(site.comments.last().unwrap().body.contains("writer stopped the work"));
    }
}

#[test]
fn white_space_a_ticked_box_and_hidden_text_are_no_edit() {
    let mut world = opened(WRITER, false, Policy { auto_code: false, ..Policy::default() });
    world.items[IT].site.issue.body = "It fails.\n\n- [ ] searched".into();
    world.settle();
    for (body, starts_over) in [
        ("It  fails.\r\n\r\n- [ ] searched\r\n", false),
        ("It fails.\n\n- [x] searched", false),
        ("It fails. <!-- hint -->\n\n- [ ] searched", false),
        ("It hangs.\n\n- [ ] searched", true),
    ] {
        let mut scene = world.scene(IT);
        scene.observed.issue.body = body.into();
        assert_eq!(
            stage_name(scene.plan(&[]).record.stage()) == "settling",
            starts_over,
            "{body:?}"
        );
    }
}

#[test]
fn without_bare_commands_only_the_prefixed_ones_count_and_are_named() {
    let policy = Policy { bare_commands: false, auto_code: false, ..Policy::default() };
    let mut world = opened(WRITER, false, policy);
    world.settle();
    assert!(world.it().site.comments[0].body.contains("`/fs-code`"));
    assert!(world.it().driver.status.reason.contains(" /fs-code "));
    assert_eq!(world.after(WRITER, Act::Command("code")).state(), State::ReadyForCoding);
    assert_eq!(world.after(WRITER, Act::Command("fs-code")).state(), State::ReadyForMerge);
}

#[test]
fn a_renamed_label_goes_by_its_new_name_and_the_old_one_is_left_alone() {
    let mut scene = issue_at("triaging", Policy::default()).scene(IT);
    scene.policy.labels.insert(Label::NotReady, "needs info".into());
    scene.observed.issue.labels.push("not-ready".into());
    let plan = scene.report(&Report::Triage(triage(TriageOutcome::NotReady, String::new())));
    let writes: Vec<_> = plan.effects.iter().map(|effect| &effect.write).collect();
    assert!(
        matches!(writes[..], [Write::Comment { .. }, Write::AddLabel { name, .. }] if name == "needs info"),
        "{writes:?}"
    );
}

#[test]
fn a_release_shows_the_summary_that_a_duplicates_comment_leaves_out() {
    let mut scene = issue_at("triaging", Policy::default()).scene(IT);
    let mut report = triage(TriageOutcome::Duplicate, "Any password logs in.".into());
    report.result.vulnerability = true;
    let subject = scene.report(&Report::Triage(report)).ask.unwrap().subject;
    assert!(matches!(subject, Subject::Text(text) if text.contains("Any password logs in.")));
}

#[test]
fn a_request_is_dropped_in_silence_if_the_issue_was_closed_since() {
    for request in [Act::Command("triage"), Act::Command("code"), Act::Label("ready-for-coding")] {
        let mut world = opened(WRITER, false, Policy { auto_code: false, ..Policy::default() });
        world.settle();
        world.sleep();
        for act in [request.clone(), Act::Label("duplicate"), Act::ToggleOpen] {
            world.act(IT, WRITER, false, act);
        }
        let posts = world.it().site.comments.len();
        world.settle();
        let site = &world.it().site;
        assert_eq!((site.issue.open, site.comments.len()), (false, posts), "{request:?}");
        assert_eq!((world.record().passes.len(), world.record().attempts.len()), (1, 0));
    }
}

#[test]
fn a_request_is_dropped_if_the_pull_request_was_closed_since() {
    let mut world = approved_issue();
    world.sleep();
    world.act(IT, WRITER, true, Act::Command("code"));
    world.act(IT, WRITER, true, Act::ToggleOpen);
    world.settle();
    assert_eq!((world.state(), world.record().attempts.len()), (State::NeedsHuman, 1));
}

#[test]
fn an_old_request_for_code_gives_way_to_someone_elses_pull_request() {
    let cases =
        [(true, 1, State::ReadyForCoding), (true, 60, State::Coding), (false, 1, State::Coding)];
    for (was_away, age, state) in cases {
        let mut world = opened(WRITER, false, Policy { auto_triage: false, ..Policy::default() });
        world.settle();
        if was_away {
            world.sleep();
        }
        world.act(IT, WRITER, false, Act::Command("code"));
        world.pass(2);
        world.wake();
        let mut scene = world.scene(IT);
        scene.observed.local.rival_pull =
            Some((9, scene.now - std::time::Duration::from_secs(age)));
        assert_eq!(scene.plan(&[]).status.state, state);
    }
}

#[test]
fn nothing_is_pushed_while_a_stop_by_label_settles() {
    let mut world = issue_at("coding", Policy::default());
    world.act(IT, WRITER, false, Act::Label("needs-human"));
    let report = CodeReport { change: Some(Change::default()), ..CodeReport::default() };
    let plan = world.scene(IT).report(&Report::Code(report));
    assert_eq!(stage_name(plan.record.stage()), "pushing");
    assert!(!plan.effects.iter().any(|effect| matches!(effect.write, Write::Push { .. })));
}

#[test]
fn a_stop_by_label_wins_over_a_command_of_the_same_second() {
    let mut world = approved_issue();
    world.act(IT, WRITER, false, Act::Command("code"));
    world.act(IT, WRITER, false, Act::Label("needs-human"));
    let mut scene = world.scene(IT);
    let at = scene.observed.events.iter().map(|event| event.at).max().unwrap();
    scene.observed.comments.iter_mut().max_by_key(|comment| comment.id).unwrap().created_at = at;
    assert_eq!(scene.plan(&[]).status.state, State::NeedsHuman);
}

#[test]
fn titles_and_typed_guidance_reach_an_agent_as_they_are() {
    for words in
        ["[Bug]: 启动时崩溃", "[Bug]: Segfault (arm64)", "<!-- breaks it", "Box<dyn Error>"]
    {
        let mut world = opened(WRITER, false, Policy::default());
        world.items[IT].site.issue.title = words.into();
        let mut scene = world.scene(IT);
        assert_eq!(scene.plan(&[]).record.authority.brief().title, words);
        let record = scene.ask(Action::Code { guidance: Some(words.into()) }).record;
        assert_eq!(record.attempts[0].assignment.guidance.as_deref(), Some(words));
    }
}
