//! The guard, held against Gitea's own Markdown.

use super::server::{BOT, OWNER, WRITER};
use super::site::Site;
use fullsend::guard::{self, Markdown};
use proptest::strategy::{Strategy, ValueTree};
use proptest::test_runner::TestRunner;
use serde_json::{Value, json};

fn rendered(site: &Site, text: &str) -> String {
    let request = json!({"Text": text, "Mode": "comment", "Context": format!("/{}", site.name)});
    site.gitea.ok(OWNER, "POST /markup", request).as_str().unwrap_or_default().to_owned()
}

#[tokio::test]
#[ignore = "needs scripts/test --all"]
async fn defused_text_mentions_closes_and_reopens_nothing() {
    let site = Site::new().await;
    let on = site.open_issue("");
    let url = format!("{}/{}", site.gitea.url, site.name);
    let text = format!(
        "Fixes #1 fixes !1 closes {0}!1 closes {0}#1 reopens #1 closes {url}/pulls/1 (@{WRITER})",
        site.name
    );
    site.commit("topic", "new", "text");
    site.open_pull("topic", "A").await;
    let effects = |title: &str, body: &str| {
        site.by(BOT, "PATCH /pulls/2", json!({"title": title, "body": body}));
        site.by(BOT, "POST /issues/2/comments", json!({"body": body}));
        let timeline = site.by(BOT, &format!("GET /issues/{on}/timeline"), Value::Null).to_string();
        let mentions = site.by(BOT, &format!("GET /issues?mentioned_by={WRITER}"), Value::Null);
        (
            timeline.contains(r#""closes""#) || timeline.contains(r#""reopens""#),
            mentions != json!([]),
        )
    };
    for body in [Markdown::prose(&text, 999), Markdown::line(&text, 999), Markdown::code(&text)] {
        assert_eq!(
            effects(&guard::plain_line(&text, 250), body.as_str()),
            (false, false),
            "{body}"
        );
    }
    assert_eq!(effects("A", &format!("fixes !1 (@{WRITER})")), (true, true));
}

#[tokio::test]
#[ignore = "needs scripts/test --all"]
async fn defused_text_draws_no_image_link_or_formula() {
    let (site, mut runner) = (Site::new().await, TestRunner::deterministic());
    let known = [
        "[[http://h.example/a.png]]",
        "[[*a*|b]]",
        "$a `b$ <img src=u>`",
        "$$\n`<img src=u>`",
        "---\na: b\n---",
    ];
    let random =
        (0..400).map(|_| crate::guard::fuzz::text().new_tree(&mut runner).unwrap().current());
    for text in known.map(String::from).into_iter().chain(random) {
        let post = guard::md!(
            "{}\n\n{}\n\nThe end.",
            Markdown::prose(&text, 999),
            Markdown::line(&text, 999)
        );
        let html = rendered(&site, post.as_str());
        let live = ["<img", "<video", "language-math", "<details"];
        assert!(
            html.contains("The end.") && !live.iter().any(|it| html.contains(it)),
            "{post:?}: {html}"
        );
        // A link may be a bare address or a reference to an issue, which say where they lead.
        let mut links = html.split("<a ").skip(1).filter_map(|rest| rest.split('>').next());
        assert!(
            links.all(|tag| tag.contains("data-markdown-generated-content")),
            "{post:?}: {html}"
        );
    }
}

#[tokio::test]
#[ignore = "needs scripts/test --all"]
async fn what_gitea_hides_reaches_no_agent() {
    let site = Site::new().await;
    let read = async |body: &str| {
        guard::visible_text(
            &site.forge.issue(&site.name, site.open_issue(body)).await.unwrap().body,
        )
    };
    for body in [
        "---\ngitea: none\nnote: unseen\n---\nshown",
        "----\r\n# unseen\r\n----\r\nshown",
        "shown <noscript><b>unseen</b></noscript>",
        "shown <object><object></object>unseen</object>",
        "shown <title>unseen",
        "# shown {id=\"a\" data-note=\"unseen\"}",
        "shown $a `b$ <!-- unseen --> `",
    ] {
        assert!(!rendered(&site, body).contains("unseen"), "{body}");
        let text = read(body).await;
        assert!(text.contains("shown") && !text.contains("unseen"), "{text}");
    }
    for body in [
        "---\nplain words\n---\n",
        "`<title>` costs $5 and `x`",
        "# fn a() { b }",
        "```\n<svg>\n```",
    ] {
        assert_eq!(read(body).await, body);
    }
}
