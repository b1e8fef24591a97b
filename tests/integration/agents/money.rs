//! Prices, reservations and what a call is charged.

use super::bench::*;
use fullsend::config::{Config, ModelSettings, Price, Provider, Secrets};
use fullsend::domain::*;
use fullsend::model::{Billing, CacheLife, Pricing, Profile, catalog};
use serde_json::json;
use std::sync::Arc;
use testkit::model::Move;

fn model(name: &str) -> ModelSettings {
    let provider = Provider::Anthropic;
    ModelSettings {
        provider,
        name: name.into(),
        base_url: None,
        api_key_env: None,
        price: None,
        context_tokens: None,
    }
}

#[test]
fn a_model_is_priced_under_its_other_names_but_never_as_another() {
    let input =
        |name| catalog::listed(name).map(|(rates, _)| (rates.input * 100.0).round() / 100.0);
    assert_eq!(input("claude-sonnet-4-5-20250929"), Some(3.0));
    assert_eq!(input("anthropic/claude-opus-5.5"), Some(4.0));
    assert_eq!(input("gpt-5-mini-2025-08-07"), Some(0.25));
    assert_eq!(input("gpt-5.4-2026-03-05"), Some(2.5));
    assert_eq!(input("gpt-6.1-sol-high"), Some(2.0));
    assert_eq!(input("models/gemini-3.1-pro-preview"), Some(2.0));
    assert_eq!(input("claude-haiku-4-5@20251001"), Some(1.0));
    assert_eq!(input("claude-opus-5-6[1m]"), Some(4.0));
    assert_eq!(input("global.anthropic.claude-opus-5-5"), Some(4.0));
    assert_eq!(input("us.anthropic.claude-haiku-4-5-20251001-v1:0"), Some(1.1));
    assert_eq!(input("us-gov.anthropic.claude-opus-5-5"), Some(4.8));
    for (name, rates, _) in catalog::models() {
        assert_eq!(input(name), Some(rates.input), "{name}");
    }
    let variants = ["gpt-5-pro", "claude-opus-5-6-fast", "claude-opus-5-9-20270101", "o3:online"];
    for unknown in variants.into_iter().chain(["gpt-5.9", "claude-opus-5-9", "llama3", ""]) {
        assert_eq!(input(unknown), None, "{unknown}");
    }
}

#[test]
fn the_default_models_have_prices() {
    for key in ["ANTHROPIC_API_KEY", "OPENAI_API_KEY"] {
        let config = Config::parse("", &[], &Secrets::from_vars([(key, REAL_KEY)])).unwrap();
        assert_eq!(
            Profile::of(config.agents["main"].model.as_ref().unwrap()).pricing,
            Pricing::Listed
        );
    }
}

#[test]
fn the_documented_prices_are_the_real_ones() {
    let (_, section) = include_str!("../../../docs/agents.md").split_once("\n## Prices").unwrap();
    let rows: Vec<_> = section.lines().filter_map(|line| line.strip_prefix("| `")).collect();
    assert!(rows.len() > 10);
    for row in rows {
        let (names, rates) = row.split_once("` | ").unwrap();
        for name in names.split("`, `") {
            let it = Profile::of(&model(name)).rates;
            let (read, write) = (it.cache_read, it.cache_write);
            assert_eq!(
                format!("{} | {} | {read} | {write} |", it.input, it.output),
                rates,
                "{name}"
            );
        }
    }
}

#[test]
fn each_kind_of_token_has_its_rate_and_the_users_price_wins() {
    let usage = Usage { input: 1000, cache_read: 100_000, cache_write: 10_000, output: 2000 };
    let cents =
        |model: &ModelSettings, usage| (Profile::of(model).charge(usage).usd * 1e4).round() / 100.0;
    let mut sonnet = model("claude-sonnet-5-5");
    assert_eq!(cents(&sonnet, usage), 5.7);
    sonnet.price = Some(Price { input: 4.0, output: 20.0, cache_read: None, cache_write: None });
    assert_eq!(cents(&sonnet, usage), 11.4);
    let long = Usage { input: 300_000, output: 1000, ..Usage::default() };
    assert_eq!(cents(&model("gpt-6.1-sol"), long), 121.5);
}

#[tokio::test]
async fn usage_is_read_from_each_form_that_servers_give_it() {
    let usage =
        |input, cache_read, cache_write, output| Usage { input, cache_read, cache_write, output };
    let start = json!({"message": {"usage": {"input_tokens": 5, "cache_read_input_tokens": 70, "cache_creation_input_tokens": 20, "output_tokens": 1}}});
    let details = json!({"cached_tokens": 70, "cache_write_tokens": 20});
    let cases = [
        (vec![start.clone(), json!({"usage": {"output_tokens": 9}})], usage(5, 70, 20, 9)),
        (
            vec![start, json!({"delta": {"type": "text_delta", "text": "x".repeat(400)}})],
            usage(5, 70, 20, 100),
        ),
        (
            vec![
                json!({"response": {"usage": {"input_tokens": 95, "input_tokens_details": details, "output_tokens": 9}}}),
            ],
            usage(5, 70, 20, 9),
        ),
        (
            vec![
                json!({"usage": {"prompt_tokens": 10, "completion_tokens": 2, "total_tokens": 50}}),
            ],
            usage(10, 0, 0, 40),
        ),
        (
            vec![json!({"choices": [{"delta": {"content": "x".repeat(40)}}], "usage": null})],
            usage(250, 0, 0, 10),
        ),
    ];
    for (events, expected) in cases {
        let bench = Bench::playing(vec![done()]).await;
        let billing =
            Billing::new(Profile::of(&model("any")), Arc::new(bench.meter.clone()), |_| ());
        let mut tab = billing.open(1000, 4000).await.unwrap();
        events.iter().for_each(|event| tab.see(event));
        drop(tab);
        assert_eq!(bench.meter.used(), expected, "{events:?}");
    }
}

#[tokio::test]
async fn a_reservation_covers_text_that_takes_a_token_for_each_byte() {
    let purse = Purse::new(5.0);
    let billing =
        Billing::new(Profile::of(&model("claude-opus-5")), Arc::new(purse.clone()), |_| ());
    for bytes in [27_000, 60_000, 30_000] {
        let usage =
            json!({"input_tokens": 0, "cache_creation_input_tokens": bytes, "output_tokens": 4000});
        billing.open(bytes, 4000).await.unwrap().see(&json!({"usage": usage}));
    }
    assert!(purse.calls().iter().all(|(most, cost)| cost == most), "{:?}", purse.calls());
}

#[tokio::test]
async fn most_of_a_budget_is_usable_and_none_of_it_overshot() {
    let bench = Bench::new(|turn| Move::shell(format!("seq {} 1500", turn.step))).await;
    let mut settings = bench.builtin();
    settings.model.as_mut().unwrap().name = "claude-opus-5".into();
    assert_eq!(trouble(bench.code(&settings).await.0).kind, TroubleKind::Budget);
    assert!((4.0..=5.0).contains(&bench.meter.usd()), "{}", bench.meter.usd());
    let calls = bench.meter.calls();
    assert!(
        calls
            .iter()
            .all(|(most, cost)| cost.usd <= most.usd && cost.usage.total() <= most.usage.total())
    );
    let last = bench.model.requests().pop().unwrap();
    assert_eq!(last.body["max_tokens"], calls.last().unwrap().0.usage.output);
}

#[tokio::test]
async fn a_cancelled_call_is_counted() {
    for provider in PROVIDERS {
        let bench = Bench::playing(vec![Move::stall()]).await;
        let settings = bench.settings(provider);
        tokio::select! {
            _ = bench.code(&settings) => panic!("the model never answers"),
            () = bench.model.wait_for(1, |_| true) => {}
        }
        assert!(matches!(bench.meter.calls()[..], [(_, cost)] if cost.usd > 0.0), "{provider:?}");
    }
}

#[tokio::test]
async fn a_reply_that_runs_past_its_reservation_is_cut() {
    let endless = Move::text("word ".repeat(200_000));
    let bench = Bench::playing(vec![endless]).await;
    let reason = failure(bench.code(&bench.builtin()).await.0);
    assert!(reason.contains("cut off"), "{reason}");
    assert!(
        bench.meter.calls().iter().all(|(most, cost)| cost.usage.output < most.usage.output + 100)
    );
}

#[test]
fn the_models_that_the_sdks_name_are_listed_with_their_own_reply_limit() {
    let claude = ["claude-sonnet-5-6", "claude-opus-5-6", "claude-fable-5-2"];
    for name in
        claude.into_iter().chain(["gpt-6-sol", "gpt-6.2-sol", "gpt-6.2-astra", "gpt-6.3-astra"])
    {
        let profile = Profile::of(&model(name));
        assert_eq!(
            (profile.pricing, profile.output_tokens()),
            (Pricing::Listed, 128_000),
            "{name}"
        );
    }
    assert_eq!(Profile::of(&model("gpt-5.6-sol")).rates.output, 30.0);
}

#[test]
fn only_a_keyless_server_on_loopback_is_free() {
    let pricing = |url: &str, key: Option<&str>| {
        let (base_url, api_key_env) = (url.parse().ok(), key.map(Into::into));
        Profile::of(&ModelSettings { base_url, api_key_env, ..model("unlisted") }).pricing
    };
    for local in ["http://localhost:11434", "http://127.0.0.1:8080/v1", "http://[::1]"] {
        assert_eq!(pricing(local, None), Pricing::Free);
        assert_eq!(pricing(local, Some("KEY")), Pricing::Estimated);
    }
    assert_eq!(pricing("https://localhost.example", None), Pricing::Estimated);
}

#[test]
fn an_unlisted_model_is_budgeted_below_no_listed_one() {
    let rates = Profile::of(&model("unlisted")).rates;
    for (name, listed, _) in catalog::models() {
        assert!(rates.input >= listed.input && rates.output >= listed.output, "{name}");
    }
}

#[tokio::test]
async fn an_unlisted_model_at_15_and_75_dollars_stays_under_the_cap() {
    let bench = Bench::new(|turn| Move::shell(format!("seq {} 1500", turn.step))).await;
    let mut settings = bench.builtin();
    settings.model.as_mut().unwrap().name = "claude-opus-9".into();
    assert_eq!(trouble(bench.code(&settings).await.0).kind, TroubleKind::Budget);
    let price = Some(Price { input: 15.0, output: 75.0, cache_read: None, cache_write: None });
    let billed =
        Profile::of(&ModelSettings { price, ..model("claude-opus-9") }).charge(bench.used());
    assert!((1.0..=5.0).contains(&billed.usd) && !billed.estimated, "{billed:?}");
    assert!(bench.meter.calls().iter().all(|(_, cost)| cost.estimated));
}

#[tokio::test]
async fn a_call_is_settled_at_what_its_router_reports() {
    let byok =
        json!({"cost": 0.25, "is_byok": true, "cost_details": {"upstream_inference_cost": 2}});
    for (mut usage, usd, estimated) in [
        (json!({"cost": 0.5}), 0.5, false),
        (json!({"cost": 0}), 0.0, false),
        (byok, 2.25, false),
        (json!({"cost": -1}), 0.24, true),
    ] {
        let purse = Purse::new(500.0);
        let billing = Billing::new(Profile::of(&model("routed")), Arc::new(purse.clone()), |_| ());
        (usage["prompt_tokens"], usage["completion_tokens"]) = (1000.into(), 1000.into());
        for _ in 0..2 {
            billing.open(1000, 1000).await.unwrap().see(&json!({"usage": usage}));
        }
        // The second reservation has learnt from the first call.
        let (most, cost) = purse.calls()[1];
        assert_eq!((cost.usd, cost.estimated), (usd, estimated), "{usage}");
        assert!(cost.usd <= most.usd);
    }
}

#[tokio::test]
async fn the_one_hour_cache_is_reserved_and_charged_at_its_own_price() {
    let purse = Purse::new(5.0);
    let billing =
        Billing::new(Profile::of(&model("claude-opus-5-6")), Arc::new(purse.clone()), |_| ());
    let usage = json!({
        "input_tokens": 0, "cache_creation_input_tokens": 100_000,
        "cache_creation": {"ephemeral_5m_input_tokens": 20_000, "ephemeral_1h_input_tokens": 80_000},
    });
    billing
        .open_cached_for(CacheLife::Hour, 100_000, 0)
        .await
        .unwrap()
        .see(&json!({"usage": usage}));
    assert!(matches!(purse.calls()[..], [(most, cost)] if (most.usd, cost.usd) == (0.8, 0.74)));
}

#[tokio::test]
async fn a_router_that_charges_for_a_free_model_is_held_to_the_cap_across_runs() {
    let base_url = "http://localhost:1".parse().ok();
    let (profile, purse) =
        (Profile::of(&ModelSettings { base_url, ..model("proxied") }), Purse::new(1.2));
    let call = async || {
        let billing = Billing::new(profile.clone(), Arc::new(purse.clone()), |_| ());
        let usage = json!({"prompt_tokens": 9, "completion_tokens": 9, "cost": 0.5});
        billing.open(1000, 4000).await.map(|mut tab| tab.see(&json!({"usage": usage}))).is_ok()
    };
    assert_eq!([call().await, call().await, call().await], [true, true, false]);
}

#[tokio::test(start_paused = true)]
async fn hidden_reasoning_in_a_reply_that_breaks_off_is_counted() {
    let purse = Purse::new(5.0);
    let billing = Billing::new(Profile::of(&model("gpt-6-astra")), Arc::new(purse.clone()), |_| ());
    for seconds in [10, 1000] {
        let _tab = billing.open(1000, 30_000).await.unwrap();
        tokio::time::advance(std::time::Duration::from_secs(seconds)).await;
    }
    assert_eq!(Vec::from_iter(purse.calls().iter().map(|it| it.1.usage.output)), [2000, 30_000]);
}

#[tokio::test]
async fn a_reply_that_the_budget_cuts_short_stops_at_the_budget() {
    let bench = Bench::playing(vec![Move::text("word ".repeat(200_000))]).await;
    let mut settings = bench.builtin();
    let price = Price { input: 1.0, output: 1000.0, cache_read: None, cache_write: None };
    settings.model.as_mut().unwrap().price = Some(price);
    assert_eq!(trouble(bench.code(&settings).await.0).kind, TroubleKind::Budget);
    assert_eq!(bench.model.requests().len(), 1);
}
