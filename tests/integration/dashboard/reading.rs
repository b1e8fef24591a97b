//! Moving, searching and fetching.

use super::harness::Dashboard;
use super::split::{entry, run};
use super::world::*;
use crossterm::event::MouseEventKind;
use fullsend::domain::{Check, CheckState, REVIEW_STATUS, Role, RunState, State, Step};
use fullsend::protocol::Call;
use fullsend::tui::{Effect, Event, Theme};

fn note(text: impl Into<String>) -> fullsend::domain::Entry {
    entry(Step::Note { text: text.into() })
}

#[test]
fn the_most_urgent_item_is_selected_until_the_user_picks_one() {
    let arrive = |number, title: &'static str| {
        move |world: &mut World| {
            world.items.push(bare_detail(&row(number, State::RequiresManualReview, title, "")));
        }
    };
    let mut dashboard = Dashboard::busy();
    dashboard.change(arrive(5, "Newer")).has_selected("Newer");
    dashboard.press("j").change(arrive(1, "Newest")).has_selected("Discounts");
}

#[test]
fn the_inbox_moves_by_item_section_and_end() {
    let mut dashboard = Dashboard::busy();
    dashboard.press("k").has_selected("Discounts").press("\t").has_selected("Export invoices");
    dashboard.press("k").has_selected("Stock count").press("G").has_selected("gift cards");
    dashboard.press("\t").has_selected("Discounts").press("\x04\x04g").has_selected("Discounts");
}

#[test]
fn the_filter_takes_words_states_and_numbers() {
    for (filter, title) in [("CSV export", "Export"), ("blocked", "Stock"), ("#13", "Discounts")] {
        let mut dashboard = Dashboard::busy();
        dashboard.press(&format!("G/{filter}\r")).has_selected(title).hides("gift cards");
        dashboard.press("\x1b").shows("gift cards").has_selected(title);
    }
    Dashboard::busy().press("/qqq").shows("Nothing matches").press("\rda\r\x1b").shows("Discounts");
}

#[test]
fn the_mouse_selects_opens_and_scrolls() {
    let mut dashboard = Dashboard::busy();
    dashboard.click("Empty cart").has_selected("Empty cart");
    dashboard.mouse(MouseEventKind::ScrollUp, (0, 0)).has_selected("Discounts");
    dashboard
        .click("Discounts")
        .shows("Verdicts")
        .click("Runs")
        .click("code-2")
        .has_selected("code-2");
    dashboard.click("Decision").click("r rework").click("[x] ● high").shows("[ ] ● high");
}

#[test]
fn the_link_is_the_pull_request_except_on_the_item_screen() {
    let page = |rest: &str| format!("https://github.example/acme/shop/{rest}");
    let effects = [Effect::Browse(page("pull/13")), Effect::Copy(page("issues/12"))];
    assert_eq!(Dashboard::busy().press("oiy").effects, effects);
}

#[test]
fn the_diff_jumps_by_finding_hunk_file_and_match() {
    let mut dashboard = Dashboard::busy();
    dashboard
        .resize(80, 14)
        .press("d")
        .hides("makes the total")
        .press("n")
        .shows("makes the total");
    dashboard.press("]").shows("def describe").press("J").shows("file 2 of 2");
    dashboard.press("K").shows("file 1 of 2").press("/== 849\r").shows("percent=15");
    dashboard.press("/absent\r").shows("Nothing here matches");
}

#[test]
fn the_diff_can_start_at_the_last_round() {
    let mut dashboard = Dashboard::busy();
    dashboard.press("dc").shows("only since a07d3f2");
    let since = Call::Diff { item: item(SPLIT), head: sha(HEAD), since: Some(sha(EARLIER_HEAD)) };
    assert_eq!(dashboard.world.calls.last(), Some(&since));
    dashboard.press("c").shows("whole change");
}

#[test]
fn code_that_looks_like_a_header_stays_code() {
    let patch = "diff --git a/old name b/new name\nsimilarity index 90%\nrename from old name\n\
                 rename to new name\n--- a/old name\n+++ b/new name\n@@ -7 +7 @@\n--- a/x\n+++ b/y\n\
                 diff --git a/run b/run\nold mode 100644\nnew mode 100755\n";
    let mut dashboard = Dashboard::of(World { patch: patch.into(), ..World::busy() });
    dashboard.press("d").shows("new name  +1 -1").shows("7     - -- a/x").shows("7 + ++ b/y");
    dashboard.shows("old mode 100644").shows("new mode 100755");
}

#[test]
fn only_the_visible_part_of_a_diff_is_coloured() {
    let lines = "+{\"key\": 1234}\n".repeat(20_000);
    let patch = format!("diff --git a/a.json b/a.json\n@@ -0,0 +1,20000 @@\n{lines}");
    let mut dashboard = Dashboard::of(World { patch, ..World::busy() });
    let constant = Theme::built_in("dark").unwrap().constant.fg;
    dashboard.colours = true;
    assert_eq!(Some(dashboard.press("d").cell("1234").fg), constant);
    dashboard.colours = false;
    assert_ne!(Some(dashboard.press("G").cell("1234").fg), constant);
}

#[test]
fn a_running_transcript_is_followed_until_the_reader_scrolls_away() {
    let mut world = World::busy();
    world.detail(SPLIT).runs.insert(0, run("live", Role::Code, RunState::Running));
    let mut dashboard = Dashboard::of(world);
    let idle = dashboard.app.tick();
    assert!(dashboard.press("l").has_selected("live").app.tick() < idle);
    dashboard.world.transcript.push(note("First news"));
    dashboard.send(Event::Tick).shows("First news").press("g");
    dashboard.world.transcript.push(note("Second news"));
    dashboard.send(Event::Tick).hides("Second news").press("G").shows("Second news");
}

#[test]
fn a_search_reaches_folded_and_unfetched_output() {
    let mut world = World::busy();
    world.transcript.extend((0..500).map(|number| note(format!("Step {number}."))));
    let mut dashboard = Dashboard::of(world);
    dashboard.press("l").hides("Rule 15.");
    let is_read = |call: &&Call| matches!(call, Call::Transcript { .. });
    assert_eq!(dashboard.world.calls.iter().filter(is_read).count(), 1);
    dashboard.press("/rule 15\r").shows("Rule 15.").press("/step 444\r").shows("Step 444.");
    dashboard.press("/absent\r").shows("Nothing here matches");
}

#[test]
fn a_huge_transcript_can_be_read_at_both_ends() {
    let transcript = (0..17_000).map(|number| note(format!("Step {number}."))).collect();
    let mut dashboard = Dashboard::of(World { transcript, ..World::busy() });
    dashboard.press("lG").shows("Step 16999.").press("g").shows("Step 0.");
}

#[test]
fn a_backlog_item_is_fetched_only_once_the_selection_rests_on_it() {
    let (mut dashboard, detail) = (Dashboard::busy(), Call::Detail { item: item(2000) });
    assert!(!dashboard.press("G").send(Event::Tick).world.calls.contains(&detail));
    assert!(dashboard.send(Event::Tick).world.calls.contains(&detail));
    assert!(Dashboard::busy().press("G\r").world.calls.contains(&detail));
}

#[test]
fn an_idle_dashboard_asks_nothing() {
    for keys in ["", "\r", "d", "l", "i", "s"] {
        let mut dashboard = Dashboard::busy();
        let calls = dashboard.press(keys).world.calls.len();
        assert_eq!(dashboard.send(Event::Tick).world.calls.len(), calls, "{keys:?}");
    }
}

#[test]
fn the_runs_open_on_the_objector_and_name_each_lens() {
    let mut world = World::busy();
    world.detail(SPLIT).runs.extend([
        run("review-2-1", Role::Review, RunState::Succeeded),
        run("coordinate-2", Role::Coordinate, RunState::Succeeded),
    ]);
    let mut dashboard = Dashboard::of(world);
    dashboard.resize(140, 40).press("l").has_selected("review-2-2 security");
    dashboard.shows("review-2-1 correctness").shows("verdict: request-changes").hides("S stop");
}

#[test]
fn fullsends_own_status_is_not_counted_among_the_checks() {
    let mut world = World::busy();
    let checks = &mut world.detail(SPLIT).head_checks;
    checks.push(Check {
        name: REVIEW_STATUS.into(),
        state: CheckState::Pending,
        ..checks[0].clone()
    });
    Dashboard::of(world).resize(140, 80).press("\r").shows("2 of 2 passed").hides(REVIEW_STATUS);
}

#[test]
fn a_preview_with_room_has_whole_findings_and_their_proofs() {
    let mut dashboard = Dashboard::busy();
    dashboard.hides("new in this change").resize(140, 80).shows("new in this change");
}

#[test]
fn a_less_than_sign_in_an_html_block_hides_nothing() {
    let mut world = World::busy();
    world.detail(SPLIT).body =
        "<details><summary>Log</summary>\nlen < cap\nand more\n</details>".into();
    Dashboard::of(world).press("i").shows("len < cap").shows("and more").hides("details");
}

#[test]
fn half_width_kana_keep_a_row_in_line() {
    let mut world = World::busy();
    world.detail(SPLIT).row.title = "ｶﾞｷﾞｸﾞ".repeat(30);
    Dashboard::of(world).press("i").shows("◆ split");
}

#[test]
fn an_item_shows_no_markup_and_no_unlike_issues() {
    let mut world = World::busy();
    let detail = world.detail(SPLIT);
    detail.body = "Press <kbd>q</kbd> on a Vec<String>.<br>Next\n\n<sub>Small print</sub>".into();
    detail.similar[0].score = 0.02;
    let mut dashboard = Dashboard::of(world);
    dashboard.press("i").shows("Press q on a Vec<String>.").shows(" Small print").hides("<br>");
    dashboard.hides("Possible duplicates").press(" ").shows("Possible duplicates");
}
