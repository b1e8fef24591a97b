//! Server errors, broken and stalled connections, and tokens that stop working.

use super::support::{Site, answer};
use fullsend::forge::github::Error;
use testkit::github::{Fault, PracticeGitHub};

#[tokio::test]
async fn a_failed_write_is_never_sent_again() {
    let cases = [
        (Fault::Status(500), 0),
        (Fault::Status(502), 0),
        (Fault::StatusAfter(504), 1),
        (Fault::LoseAnswer, 1),
        (answer(201, &[], "{\"id\": "), 0),
    ];
    for (fault, landed) in cases {
        let site = Site::start().await;
        let number = site.issue();
        // A connection that has been used before is the kind that HTTP clients retry on.
        site.api.issue(number).await.unwrap();
        site.fail_next(fault.clone());
        let result = site.api.comment(number, "Hello").await;
        assert!(matches!(result, Err(Error::Unavailable(_))), "{fault:?}: {result:?}");
        assert_eq!(site.github.counters().writes, 1);
        assert_eq!(site.api.comments(number).await.unwrap().len(), landed);
    }
}

#[tokio::test]
async fn a_stalled_write_holds_up_no_read_and_no_write_once_it_is_dropped() {
    for (fault, landed) in [(Fault::StallBefore, 0), (Fault::StallAfter, 1)] {
        let site = Site::start().await;
        let (number, mut changed) = (site.issue(), site.github.changed());
        site.fail_next(fault);
        let meanwhile = async {
            changed.wait_for(|_| site.github.counters().writes == 1).await.unwrap();
            site.api.comments(number).await.unwrap().len()
        };
        tokio::select! {
            result = site.api.comment(number, "Hello") => panic!("it was answered: {result:?}"),
            seen = meanwhile => assert_eq!(seen, landed),
        }
        site.api.add_label(number, "bug").await.unwrap();
    }
}

#[tokio::test]
#[ignore = "needs scripts/test --all"]
async fn a_silent_server_times_out() {
    let site = Site::start().await;
    site.fail_next(Fault::StallBefore);
    let result =
        tokio::time::timeout(std::time::Duration::from_secs(40), site.api.repository()).await;
    assert!(
        matches!(&result, Ok(Err(Error::Unavailable(why))) if why.contains("timed out")),
        "{result:?}"
    );
}

#[tokio::test]
async fn a_revoked_token_can_be_replaced() {
    let site = Site::start().await;
    site.fail_next(Fault::RevokeToken);
    for _ in 0..2 {
        assert_eq!(site.api.repository().await, Err(Error::Unauthorized));
    }
    site.client.replace_token(format!("{}\r\n", site.github.token_for("maintainer")).into());
    site.api.repository().await.unwrap();
}

#[tokio::test]
async fn a_token_that_is_no_header_value_is_refused_here() {
    let site = Site::start().await;
    assert_eq!(site.client_with("two\nlines").account().await, Err(Error::Unauthorized));
    assert_eq!(site.github.counters().requests, 0);
}

#[tokio::test]
async fn neither_a_redirect_nor_a_link_takes_the_token_to_another_server() {
    let site = Site::start().await;
    let other = PracticeGitHub::start(&site.dir.path().join("other")).await.unwrap();
    let (number, elsewhere) = (site.issue(), format!("{}user", other.api_url()));
    let link = format!("<{elsewhere}>; rel=\"next\"");
    let faults = [
        answer(301, &[("location", &elsewhere)], "{}"),
        answer(302, &[("location", &elsewhere)], "{}"),
        answer(307, &[("location", &elsewhere)], "{}"),
        answer(200, &[("link", &link)], "[]"),
    ];
    for fault in faults {
        site.github.intercept(move |_| Some(fault.clone()));
        assert!(site.api.comments(number).await.is_err());
        assert!(site.api.comment(number, "Hello").await.is_err());
        assert!(site.client.account().await.is_err());
    }
    assert!(site.api.next_page(&elsewhere).await.is_err());
    assert_eq!(other.requests(), []);
}

#[tokio::test]
async fn a_redirected_write_is_not_reported_as_done() {
    let site = Site::start().await;
    let number = site.issue();
    let labels = format!("{}repos/acme/shop/issues/{number}", site.github.api_url());
    for status in [301, 302, 303, 307, 308] {
        site.fail_next(answer(status, &[("location", &labels)], ""));
        assert!(site.api.add_label(number, "bug").await.is_err(), "{status}");
    }
}

#[tokio::test]
async fn endless_redirects_and_huge_answers_are_given_up() {
    let site = Site::start().await;
    site.fail_at("/user", answer(301, &[("location", "/user")], ""));
    assert!(matches!(site.client.account().await, Err(Error::Unavailable(_))));

    site.fail_next(answer(200, &[], &" ".repeat(33 << 20)));
    assert_eq!(
        site.api.repository().await,
        Err(Error::Unavailable("length limit exceeded".into()))
    );
}

#[tokio::test]
async fn a_refusal_carries_githubs_reasons() {
    let site = Site::start().await;
    let body = r#"{"message": "Validation Failed", "errors": [{"message": "No commits"}, {"code": "invalid"}]}"#;
    site.fail_next(answer(422, &[], body));
    let error = site.api.open_pull("Title", "", "fix", "main").await.unwrap_err();
    assert_eq!(
        error.to_string(),
        "the forge refused (422): Validation Failed: No commits: invalid"
    );
}
