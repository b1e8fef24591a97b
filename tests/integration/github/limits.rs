//! Both kinds of rate limit, and the pacing of writes.

use super::support::{Site, answer};
use fullsend::forge::github::Error;
use std::sync::{Arc, Mutex};
use std::time::{Duration, Instant};
use testkit::github::Fault;

fn wait_of<T: std::fmt::Debug>(site: &Site, result: Result<T, Error>) -> f64 {
    match result {
        Err(Error::RateLimited { until }) => until.duration_since(site.client.now()).as_secs_f64(),
        other => panic!("expected a rate limit, got {other:?}"),
    }
}

#[tokio::test]
async fn every_form_of_limit_holds_all_calls_for_its_own_time() {
    let spent = [("x-ratelimit-remaining", "0"), ("x-ratelimit-reset", "4000000000")];
    let cases = [
        (Fault::PrimaryLimit { seconds: 900 }, 900.0),
        (Fault::SecondaryLimit { retry_after: Some(30) }, 30.0),
        (Fault::SecondaryLimit { retry_after: None }, 60.0),
        (answer(429, &[("retry-after", "45")], ""), 45.0),
        (answer(429, &[], "<html>"), 60.0),
        (answer(403, &[spent[0], spent[1], ("retry-after", "20")], "{}"), 20.0),
        (answer(429, &spent, "{}"), 3660.0),
    ];
    for (fault, seconds) in cases {
        let site = Site::start().await;
        let number = site.issue();
        site.fail_next(fault.clone());
        let wait = wait_of(&site, site.api.issue(number).await);
        assert!(seconds - 5.0 < wait && wait <= seconds + 1.0, "{fault:?}: {wait}");
        wait_of(&site, site.api.comment(number, "Hello").await);
        wait_of(&site, site.client.account().await);
        assert_eq!(site.github.counters().requests, 1);
    }
}

#[tokio::test]
async fn calls_go_out_again_when_the_limit_ends() {
    let site = Site::start().await;
    site.fail_next(Fault::SecondaryLimit { retry_after: Some(1) });
    let wait = wait_of(&site, site.api.repository().await);
    tokio::time::sleep(Duration::from_secs_f64(wait.max(0.0))).await;
    site.api.repository().await.unwrap();
}

#[tokio::test]
async fn the_wait_grows_while_limits_say_nothing() {
    let site = Site::start().await;
    // One request is under way when another meets the limit, and brings back a later time.
    let github = &site.github;
    let (arrived, has_arrived) = tokio::sync::oneshot::channel();
    let mut arrived = Some(arrived);
    github.intercept(move |_| match arrived.take() {
        Some(arrived) => arrived.send(()).ok().map(|()| Fault::Delay(Duration::from_secs(1))),
        None => Some(Fault::SecondaryLimit { retry_after: None }),
    });
    let limited = async {
        has_arrived.await.unwrap();
        let wait = wait_of(&site, site.api.open_pulls().await);
        github.advance_clock(Duration::from_secs(70));
        wait
    };
    let (slow, first) = tokio::join!(site.api.repository(), limited);
    slow.unwrap();
    let second = wait_of(&site, site.api.open_pulls().await);
    assert!(
        (55.0..=60.0).contains(&first) && (115.0..=120.0).contains(&second),
        "{first}, {second}"
    );
}

#[tokio::test]
async fn the_quota_runs_out_for_the_account_and_not_for_another() {
    let site = Site::start().await;
    site.github.set_hourly_limit(2);
    site.api_as("maintainer").repository().await.unwrap();
    site.api.repository().await.unwrap();
    assert_eq!(site.client.quota().map(|quota| (quota.remaining, quota.limit)), Some((0, 2)));
    assert!(wait_of(&site, site.api.open_pulls().await) > 3500.0);

    site.client.replace_token(site.github.token_for("writer").into());
    site.api.open_pulls().await.unwrap();
}

#[tokio::test]
async fn a_plain_403_is_no_limit() {
    let site = Site::start().await;
    let (number, api) = (site.issue(), site.api_as("reporter"));
    assert!(matches!(api.add_label(number, "bug").await, Err(Error::Forbidden(_))));
    api.issue(number).await.unwrap();
}

#[tokio::test]
async fn writes_go_one_at_a_time_with_a_gap() {
    let (interval, latency) = (Duration::from_millis(60), Duration::from_millis(40));
    let site = Site::paced(interval).await;
    let arrivals = Arc::new(Mutex::new(Vec::new()));
    let log = arrivals.clone();
    site.github.intercept(move |_| {
        log.lock().unwrap().push(Instant::now());
        Some(Fault::Delay(latency))
    });
    let number = site.issue();
    futures::future::try_join_all((0..4).map(|_| site.api.comment(number, "Hello"))).await.unwrap();
    site.client.write_turn().await;
    let mut times = arrivals.lock().unwrap().clone();
    times.push(Instant::now());
    assert_eq!(times.len(), 5);
    assert!(times.windows(2).all(|pair| pair[1] - pair[0] >= interval + latency), "{times:?}");
}

#[tokio::test]
async fn the_eighty_first_post_of_a_minute_is_held_back_and_reads_go_on() {
    let site = Site::paced(Duration::from_millis(1)).await;
    let number = site.issue();
    for _ in 0..80 {
        site.api.comment(number, "Hello").await.unwrap();
    }
    assert!(wait_of(&site, site.api.comment(number, "One more").await) <= 60.0);
    assert!(futures::FutureExt::now_or_never(site.client.write_turn()).is_none());
    assert_eq!(site.api.comments(number).await.unwrap().len(), 80);
}
