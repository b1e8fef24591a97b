//! Actions: what each one sends, and what it stays bound to.

use super::harness::Dashboard;
use super::world::*;
use fullsend::domain::{Action, FindingId, Number, State, Subject};
use fullsend::protocol::Call;
use fullsend::tui::{Effect, Event};

pub fn act(number: Number, action: Action) -> Call {
    Call::Act { item: item(number), action }
}

pub fn head() -> Option<String> {
    Some(sha(HEAD).0)
}

fn rework(note: Option<&str>, findings: Option<Vec<FindingId>>) -> Call {
    act(SPLIT, Action::Rework { head: head(), note: note.map(Into::into), findings })
}

fn move_head(world: &mut World) {
    world.detail(SPLIT).row.status.head = sha(LATER_HEAD);
}

fn add_split(world: &mut World, number: Number) {
    world.items.push(bare_detail(&row(number, State::RequiresManualReview, "Another split", "")));
}

#[test]
fn every_action_asks_first_and_enter_sends_it() {
    let host = Call::AllowHost { item: item(BLOCKED), host: "b.example".into() };
    let cases = [
        ("a", act(SPLIT, Action::Approve { head: head(), note: None })),
        ("\raFine.", act(SPLIT, Action::Approve { head: head(), note: Some("Fine.".into()) })),
        ("r", rework(None, None)),
        ("drquit\x0aj k", rework(Some("quit\nj k"), None)),
        ("x", act(SPLIT, Action::Reject { head: head(), note: None })),
        ("jm", act(MERGEABLE, Action::Merge { head: head() })),
        ("jjA", act(OUTSIDERS, Action::Allow { pin: Some("first-pin".into()) })),
        ("jjjA", act(BLOCKED, Action::Allow { pin: None })),
        ("jjjHj", host),
        ("T", act(SPLIT, Action::Triage)),
        ("CBe brief.", act(SPLIT, Action::Code { guidance: Some("Be brief.".into()) })),
        ("R", act(SPLIT, Action::Review)),
        ("F", act(SPLIT, Action::Trace)),
        ("lS", act(SPLIT, Action::Stop)),
    ];
    for (keys, call) in cases {
        let mut dashboard = Dashboard::busy();
        assert_eq!(dashboard.press(keys).world.orders(), [], "{keys:?} did not ask");
        assert_eq!(dashboard.press("\r").world.orders(), [call], "{keys:?}");
        assert_eq!(Dashboard::busy().press(keys).press("\x1b\r").world.orders(), []);
    }
}

#[test]
fn rework_sends_only_the_ticked_findings() {
    let mut dashboard = Dashboard::busy();
    dashboard.press("r\tj ").has_selected("[ ] ● low").press("\r");
    let ticked = vec![FindingId { seat: 1, finding: 0 }, FindingId { seat: 2, finding: 0 }];
    assert_eq!(dashboard.world.orders(), [rework(None, Some(ticked))]);
}

#[test]
fn a_confirmation_stays_on_its_item_while_the_list_changes() {
    let mut dashboard = Dashboard::busy();
    dashboard.press("a").change(|world| add_split(world, 1)).shows("acme/shop#12").press("\r");
    assert_eq!(
        dashboard.world.orders(),
        [act(SPLIT, Action::Approve { head: head(), note: None })]
    );
}

#[test]
fn a_late_answer_does_not_take_the_keys_to_another_item() {
    let mut world = World::busy();
    add_split(&mut world, 99);
    let mut dashboard = Dashboard::of(world);
    dashboard.press("da");
    let enter = Event::Key(crossterm::event::KeyCode::Enter.into());
    let Some(Effect::Call(call)) = dashboard.app.update(enter, now()) else { panic!("no call") };
    let answer = dashboard.press("/").world.answer(&call);
    dashboard.send(Event::Answered(call.clone(), Ok(answer))).press("parse\r");
    assert_eq!(dashboard.shows("acme/shop#12").world.orders(), [call]);
}

#[test]
fn a_confirmation_refuses_once_its_item_is_gone() {
    let mut dashboard = Dashboard::busy();
    dashboard.press("x").change(|world| world.items.retain(|it| it.row.number != SPLIT));
    assert_eq!(dashboard.shows("no longer listed").press("\r").world.orders(), []);
}

#[test]
fn a_confirmation_refuses_once_the_head_has_moved() {
    for key in ["a", "r", "x", "m"] {
        let mut dashboard = Dashboard::busy();
        dashboard.press(key).change(move_head).shows("The head moved from 4be91c7 to c55e810");
        assert_eq!(dashboard.press("\r").world.orders(), []);
    }
}

#[test]
fn a_decision_from_an_outdated_diff_is_refused_until_the_new_one_is_opened() {
    let mut dashboard = Dashboard::busy();
    dashboard.press("d").change(move_head).shows("4be91c7 is outdated").press("a\r");
    assert_eq!(dashboard.shows("The head moved").world.orders(), []);
    dashboard.press("\x1bd").shows("at c55e810").press("a\r");
    let approval = Action::Approve { head: Some(sha(LATER_HEAD).0), note: None };
    assert_eq!(dashboard.world.orders(), [act(SPLIT, approval)]);
}

#[test]
fn a_go_ahead_is_refused_if_its_subject_changes_or_appears() {
    for (keys, number) in [("jjA", OUTSIDERS), ("jjjA", BLOCKED)] {
        let mut dashboard = Dashboard::busy();
        let edited = ask(Subject::Text("Edited since.".into()), "second-pin");
        dashboard.press(keys).change(|world| world.detail(number).ask = edited);
        assert_eq!(dashboard.shows("changed while you").press("\r").world.orders(), []);
    }
}

#[test]
fn enter_reads_through_a_long_go_ahead_before_it_confirms() {
    let mut world = World::busy();
    let words = format!("{}the last\u{200b} line", "A line.\n".repeat(20));
    world.detail(OUTSIDERS).ask = ask(Subject::Text(words), "pin");
    let mut dashboard = Dashboard::of(world);
    dashboard.press("jjA").shows("read on").press("\r").shows("the last‹U+200B› line");
    assert_eq!(dashboard.world.orders(), []);
    let allow = act(OUTSIDERS, Action::Allow { pin: Some("pin".into()) });
    assert_eq!(dashboard.press("\r").world.orders(), [allow]);
}

#[test]
fn a_note_is_kept_until_it_has_been_taken() {
    let mut dashboard = Dashboard::busy();
    dashboard.press("rHalf a\x1bjr").hides("Half a").press("\x1bkr thought");
    assert_eq!(dashboard.disconnect().press("\r").world.orders(), []);
    dashboard.connect().world.refusal = Some("GitHub is away.".into());
    dashboard.press("\r").shows("✗ GitHub is away.").press("r").shows("Half a thought");
    let unsent: Vec<_> = dashboard.app.unsent_notes().collect();
    assert_eq!(unsent, [(&item(SPLIT), "Half a thought".to_owned())]);
    dashboard.world.refusal = None;
    dashboard.press("\r");
    assert_eq!(dashboard.world.orders().pop(), Some(rework(Some("Half a thought"), None)));
    assert_eq!(dashboard.app.unsent_notes().count(), 0);
}

#[test]
fn a_note_outlives_a_moved_head() {
    Dashboard::busy().press("rKeep me").change(move_head).press("\x1br").shows("Keep me");
}

#[test]
fn a_paste_is_text_and_never_keys() {
    let mut dashboard = Dashboard::busy();
    dashboard
        .send(Event::Paste("a\r".into()))
        .press("r")
        .send(Event::Paste("one\rtwo\x1b[1m".into()));
    assert_eq!(dashboard.world.orders(), []);
    assert_eq!(dashboard.press("\r").world.orders(), [rework(Some("one\ntwo"), None)]);
}

#[test]
fn the_editor_gets_the_note_and_replaces_it() {
    let mut dashboard = Dashboard::busy();
    assert_eq!(dashboard.press("rFirst\x05").effects, [Effect::Edit("First".into())]);
    dashboard.send(Event::Edited("\u{feff}Second\r\nthoughts\r\n".into())).press("\r");
    assert_eq!(dashboard.world.orders(), [rework(Some("Second\nthoughts"), None)]);
}

#[test]
fn the_next_waiting_item_is_selected_after_a_decision() {
    Dashboard::busy().press("\rx\r").shows("Did reject").has_selected("Empty cart");
    Dashboard::busy()
        .change(|world| add_split(world, 30))
        .press("a\r")
        .has_selected("Another split");
}

#[test]
fn the_last_approval_stays_selected_for_its_merge() {
    let mut dashboard = Dashboard::busy();
    dashboard.press("a\r");
    dashboard.change(|world| world.detail(SPLIT).row.status.state = State::ReadyForMerge);
    let merge = act(SPLIT, Action::Merge { head: head() });
    assert_eq!(dashboard.press("m\r").world.orders().pop(), Some(merge));
}

#[test]
fn a_key_that_cannot_apply_says_why() {
    let mut dashboard = Dashboard::busy();
    dashboard.press("A").shows("not waiting for a go-ahead").press("H").shows("refused no host");
    dashboard.press("jja").shows("has no pull request");
    assert_eq!(dashboard.press("\r").world.orders(), []);
}

#[test]
fn a_read_only_dashboard_sends_nothing() {
    let mut dashboard = Dashboard::with(World::busy(), |options| options.read_only = true);
    dashboard.hides("a approve").press("a").shows("is read-only").press("\rr\rx\rm\rT\rS\rp");
    assert_eq!(dashboard.world.orders(), []);
}

#[test]
fn one_key_pauses_and_resumes() {
    let mut dashboard = Dashboard::busy();
    dashboard.press("p").change(|world| world.health.paused = true).shows("paused").press("p");
    assert_eq!(dashboard.world.orders(), [Call::Pause, Call::Resume]);
}

#[test]
fn quitting_asks_only_about_a_daemon_that_it_started() {
    let quit = |stop_daemon| vec![Effect::Quit { stop_daemon }];
    assert_eq!(Dashboard::busy().press("\r\x1b\x1b\x1b").effects, []);
    assert_eq!(Dashboard::busy().press("q").effects, quit(false));
    for (keys, effects) in
        [("q", vec![]), ("q\x1bn", vec![]), ("qy", quit(false)), ("qn", quit(true))]
    {
        let mut dashboard = Dashboard::with(World::busy(), |options| options.started_daemon = true);
        assert_eq!(dashboard.press(keys).effects, effects, "{keys:?}");
    }
}

#[test]
fn nothing_is_confirmed_in_a_window_too_small_to_show_it() {
    assert_eq!(Dashboard::busy().resize(20, 5).press("a\r").world.orders(), []);
}

#[test]
fn a_go_ahead_names_the_author_and_a_retry_is_called_one() {
    Dashboard::busy().press("jjA").shows("Go ahead?").shows("opened by @reporter");
    Dashboard::busy().press("jjjA").shows("Try again?").shows("enter try again");
}

#[test]
fn the_word_that_something_was_done_goes_by_itself_but_a_refusal_stays() {
    let wait = |dashboard: &mut Dashboard| {
        dashboard.app.update(Event::Tick, now() + std::time::Duration::from_secs(10));
        dashboard.send(Event::Tick);
    };
    let mut dashboard = Dashboard::busy();
    wait(dashboard.press("R\r").shows("Did review"));
    dashboard.hides("Did review").world.refusal = Some("Not now.".into());
    wait(dashboard.press("R\r"));
    dashboard.shows("Not now.");
}

#[test]
fn the_narrowest_diff_offers_the_decisions() {
    Dashboard::busy().press("d").shows("a approve  r rework  x reject  n finding");
}

#[test]
fn a_repositorys_allowed_hosts_are_listed_and_withdrawn() {
    let mut dashboard = Dashboard::busy();
    dashboard.press("W").shows("no allowed host");
    let grants = ["a.example", "mirror.example@10.0.0.5:443"].map(String::from);
    dashboard.change(|world| world.repos[0].allowed_hosts = grants.to_vec());
    dashboard.press("W").shows(&grants[0]).shows(&grants[1]).press("j\r");
    let call = Call::WithdrawHost { repo: item(SPLIT).repo, host: grants[1].clone() };
    assert_eq!(dashboard.world.orders(), [call]);
}
