//! `fullsend doctor --models`

use super::user::{Ran, User};
use fullsend::config::Provider;
use fullsend::domain::Timestamp;
use fullsend::store::{Store, day_of};
use serde_json::json;
use testkit::model::{Move, ScriptedModel, Turn};

struct Clinic {
    user: User,
    model: ScriptedModel,
    _runtime: tokio::runtime::Runtime,
}

impl Clinic {
    fn playing(moves: [Move; 2]) -> Self {
        let (mut user, runtime) = (User::new(), tokio::runtime::Runtime::new().unwrap());
        let script = move |turn: &Turn| moves[turn.step].clone();
        user.variables = vec![("MODEL_KEY", "the-model-key".into())];
        Self { user, model: runtime.block_on(ScriptedModel::start(script)), _runtime: runtime }
    }

    fn agent(&self, name: &str, provider: &str, model: &str) -> String {
        let url = self.model.base_url(Provider::Openai);
        format!(
            "agents.{name} = {{ provider = '{provider}', model = '{model}', base_url = '{url}', api_key_env = 'MODEL_KEY' }}\n"
        )
    }

    fn run(&self, configuration: &str) -> Ran {
        self.user.configure(configuration);
        self.user.run(&["doctor", "--models"])
    }
}

fn call() -> Move {
    Move::call("report", json!({"number": 391}))
}

#[test]
fn each_model_is_called_twice_within_the_sum_announced_and_is_metered() {
    let clinic = Clinic::playing([call(), Move::text("Done.")]);
    let agents = [
        ("main", "anthropic", "claude-sonnet-5-6"),
        ("same", "anthropic", "claude-sonnet-5-6"),
        ("older", "anthropic", "claude-haiku-4-5"),
        ("second", "openai", "gpt-6.2-sol"),
        ("third", "openai-compatible", "unlisted"),
    ];
    let ran = clinic
        .run(&agents.map(|(name, provider, model)| clinic.agent(name, provider, model)).concat());
    assert_eq!(ran.code, 0, "{}{}", ran.out, ran.err);
    assert_eq!(ran.out.matches("called a tool and took its answer").count(), 4, "{}", ran.out);
    assert_eq!(clinic.model.requests().len(), 8);
    let (before, after) = ran.out.split_once(" at most").unwrap();
    assert!(!before.contains("called a tool") && after.contains("That cost ~$"), "{}", ran.out);
    let most: f64 = before.rsplit_once('$').unwrap().1.parse().unwrap();
    let store = Store::open(&clinic.user.state_file(|paths| paths.store)).unwrap();
    let spent = store.spent_on(&day_of(Timestamp::now())).unwrap();
    assert!(0.0 < spent && spent < most && most < 2.0, "{spent} of {most}");
}

#[test]
fn a_budget_stops_it_before_any_call() {
    let clinic = Clinic::playing([call(), Move::text("Done.")]);
    let ran =
        clinic.run(&(clinic.agent("main", "openai", "gpt-6.2-sol") + "budget.day_usd = 0.01"));
    assert!(ran.code == 1 && ran.out.contains("Raise `day_usd`"), "{}{}", ran.out, ran.err);
    assert!(clinic.model.requests().is_empty());
}

#[test]
fn each_failure_has_its_remedy() {
    let at_first = |status, words| [Move::error(status, words, Some(600)), call()];
    let cases = [
        (at_first(401, "invalid x-api-key the-model-key"), "Set MODEL_KEY to a valid key"),
        (at_first(404, "model: claude-nope"), "Set `model` under [agents.main]"),
        (at_first(400, "Your credit balance is too low"), "Add credit"),
        (at_first(400, "tiny does not support tools"), "a model that can call tools"),
        (at_first(400, "This model does not support the effort parameter"), "Remove `effort`"),
        (at_first(429, "This request would exceed your rate limit"), "This is a rate limit"),
        (at_first(404, "No endpoints found that support tool use"), "a model that can call tools"),
        (at_first(503, "High demand"), "busy or failing"),
        (at_first(429, "Slow down"), "This is a rate limit"),
        (at_first(403, "Your project has no access to model x"), "Set `model` under"),
        (at_first(400, "Your organization must be verified"), "Mend that with them"),
        ([Move::text("391"), call()], "answered without calling the tool"),
        ([call(), Move::error(400, "Invalid `signature` in `thinking` block", None)], "as history"),
    ];
    for (moves, remedy) in cases {
        let clinic = Clinic::playing(moves);
        let ran = clinic.run(&clinic.agent("main", "anthropic", "claude-sonnet-5-6"));
        assert!(ran.code == 1 && ran.out.contains(remedy), "{remedy}:\n{}{}", ran.out, ran.err);
        assert!(
            !ran.out.contains("the-model-key") && !ran.out.contains("by itself"),
            "{}",
            ran.out
        );
    }
    let clinic = Clinic::playing([call(), call()]);
    let ran =
        clinic.run(&clinic.agent("main", "openai", "gpt-6.2-sol").replace("/v1", "/elsewhere"));
    assert!(ran.code == 1 && ran.out.contains("Check `base_url`"), "{}{}", ran.out, ran.err);
}
