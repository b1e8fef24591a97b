//! A model with no known price, from issue to review.

use super::world::World;
use serde_json::Value;

#[test]
fn an_unlisted_model_fits_the_default_caps_and_is_shown_as_an_estimate_until_it_has_a_price() {
    let mut world = World::new("");
    let priced = world.configuration();
    world.save_configuration(&priced.replace("price = { input = 3, output = 15 }", ""));
    world.start();
    let (issue, _) = world.approved();
    for command in ["status", "show 1", "stats", "logs 1"] {
        let shown = world.ok(command);
        assert!(shown.contains("~$"), "{command}: {shown}");
    }
    let json = |command| serde_json::from_str::<Value>(&world.ok(command)).unwrap();
    let (status, stats) = (json("status --json"), json("stats --json"));
    let runs = json("show 1 --json")["runs"].clone();
    for part in [&status["daemon"], &status["items"][0], &stats["by_role"][0], &runs[0]] {
        assert_eq!(part["estimated"], true, "{part}");
    }
    world.stop();
    world.save_configuration(&priced);
    world.start();
    let next = world.open_bug(testkit::github::MAINTAINER);
    world.until("a priced call", || world.row(next).is_some_and(|row| row.cost_usd > 0.0));
    assert!(!world.row(next).unwrap().estimated && world.row(issue).unwrap().estimated);
}
