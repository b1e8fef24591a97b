//! Seeded random text, made of the pieces that Markdown and the guard care about.

use super::token;
use fullsend::domain::ForgeKind;
use fullsend::guard::{self, CodeOwners, Markdown, Marker, md};
use proptest::prelude::*;
use proptest::test_runner::RngSeed;
use pulldown_cmark::{Event, Options, Parser, Tag, TagEnd, TextMergeStream};
use regex::Regex;
use std::sync::LazyLock;

#[rustfmt::skip]
const PIECES: &[&str] = &[
    "\n", "\n", "\n\n", "\r", "\r\n", " ", " ", "    ", "\t", "a", "é", "語", "1", "1. ", "- ", "+", "> ", "# ", "#",
    "`", "``", "```", "~~~", "*", "**", "_", "\\", "|", "---", "===", ":-", "[", "]", "(", ")", "![", "](u)", "[x]: ",
    "[^1]", ":", "\"", "<", ">", "<b>", "<pre>", "<img src=u>", "</details>", "<!--", "-->", "<?", "&", "&#64;", "&#10;",
    "&#96;", "&#8203;", "&nbsp;", "&lt;", "@", "@someone", "/", "/code", "/fs-stop", "fixes ", "Closes", "#7", "o/r#7", "http://h.example/",
    "<http://h.example>", "<!-- fullsend:v1 installation=i key=k -->", "[skip ci]", "\u{200b}", "\u{200d}", "\u{202e}",
    "\x1b[", "\x1b]", "\0", "\u{a0}", "{", "?", "!", "$", "[[", "]]", "!7", "reopens ", "}", "<svg>", "---\n",
];

static MENTION: LazyLock<Regex> =
    LazyLock::new(|| Regex::new(r"(^|[^A-Za-z0-9])@[A-Za-z0-9]").unwrap());
static CLOSING: LazyLock<Regex> =
    LazyLock::new(|| Regex::new(r"(?i)\b(fixes|closes|reopens):?\s+(o/r)?[#!]\d").unwrap());

pub fn text() -> impl Strategy<Value = String> {
    let piece = prop_oneof![60 => prop::sample::select(PIECES).prop_map(String::from), 1 => Just(token(" ghp_", 36))];
    prop::collection::vec(piece, 0..24).prop_map(|pieces| pieces.concat())
}

fn events(markdown: &str) -> Vec<Event<'_>> {
    let options = Options::ENABLE_TABLES
        | Options::ENABLE_FOOTNOTES
        | Options::ENABLE_STRIKETHROUGH
        | Options::ENABLE_GFM;
    TextMergeStream::new(Parser::new_ext(markdown, options)).collect()
}

/// Renders `part` within a post, and checks that only the post's own marker has any effect.
fn assert_inert(part: Markdown) {
    let marker = Marker { installation: "real".into(), key: "real".into() };
    let post = md!("{}\n\nThe end.\n\n{}", part, Markdown::marker(&marker));
    let raw = post.as_str();
    assert_eq!(guard::without_hidden_by_gitea(raw), raw);
    assert_eq!(Marker::find(raw), Some(marker), "{raw:?}");
    assert_eq!(raw.matches("<!-- fullsend").count(), 1, "{raw:?}");
    assert_eq!(guard::commands(raw, true), [], "{raw:?}");
    assert!(
        !CLOSING.is_match(raw) && !raw.contains("ghp_aB3") && !raw.contains(['\0', '\x1b']),
        "{raw:?}"
    );
    let events = events(raw);
    let (body, end) = events.split_at(events.len() - 6);
    assert_eq!(end[1], Event::Text("The end.".into()), "{raw:?}");
    let mut in_code = false;
    for event in body {
        match event {
            Event::Start(Tag::CodeBlock(_)) | Event::End(TagEnd::CodeBlock) => in_code = !in_code,
            Event::Text(text) => {
                assert!(in_code || !(MENTION.is_match(text) || CLOSING.is_match(text)), "{raw:?}")
            }
            Event::InlineHtml(tag) => assert!(["<code>", "</code>"].contains(&&**tag), "{raw:?}"),
            Event::Html(_)
            | Event::FootnoteReference(_)
            | Event::Start(
                Tag::Heading { .. }
                | Tag::Image { .. }
                | Tag::Link { .. }
                | Tag::FootnoteDefinition(_),
            ) => {
                panic!("{event:?} in {raw:?}")
            }
            _ => {}
        }
    }
}

proptest! {
    #![proptest_config(ProptestConfig {
        rng_seed: RngSeed::Fixed(1),
        failure_persistence: None,
        cases: ProptestConfig::default().cases * 8,
        ..ProptestConfig::default()
    })]

    #[test]
    fn prose_never_acts(text in text(), limit in 0..200usize) {
        let prose = Markdown::prose(&text, limit);
        prop_assert!(prose.as_str().chars().count() <= limit);
        assert_inert(md!("- Said: {} and more", prose));
        assert_inert(prose);
    }

    #[test]
    fn code_never_acts(text in text(), limit in 0..200usize) {
        assert_inert(md!("Ran {}.", Markdown::block("text", &text, limit)));
        assert_inert(Markdown::code(&text));
    }

    #[test]
    fn a_line_never_acts_or_leaves_its_place(text in text(), limit in 0..200usize) {
        let line = Markdown::line(&text, limit);
        prop_assert!(line.as_str().chars().count() <= limit && !line.as_str().contains('\n'));
        let table = md!("| a | b |\n|---|---|\n| {} | last |", line);
        prop_assert!(events(table.as_str()).contains(&Event::Text("last".into())));
        let link = Markdown::link(line.clone(), "https://h.example/");
        prop_assert!(matches!(events(link.as_str())[1], Event::Start(Tag::Link { .. })), "{}", link);
        let details = Markdown::details(line.clone(), md!("body")).to_string();
        let ours = OWN_TAGS.replace_all(&details, "").into_owned();
        prop_assert!(!ours.contains('<') && details.matches("</details>").count() == 1, "{}", details);
        assert_inert(table);
        assert_inert(line);
    }

    #[test]
    fn plain_text_never_acts(text in text(), limit in 0..200usize) {
        for plain in [guard::plain_line(&text, limit), guard::plain_text(&text, limit)] {
            prop_assert!(plain.chars().count() <= limit);
            prop_assert!(!MENTION.is_match(&plain) && !CLOSING.is_match(&plain), "{:?}", plain);
            prop_assert!(!plain.contains("[skip ci]") && !plain.contains("ghp_aB3"), "{:?}", plain);
        }
        prop_assert!(!guard::terminal_line(&text).contains(|c: char| c.is_control() || c == '\u{202e}'), "control");
    }

    #[test]
    fn a_comment_is_hidden_whatever_follows_it(text in text()) {
        let visible = guard::visible_text(&format!("shown\n\n<!-- unseen -->\n\n{text}"));
        prop_assert!(visible.starts_with("shown") && !visible.contains("unseen"), "{:?}", visible);
        prop_assert!(!guard::visible_text(&text).contains(['\r', '\0', '\u{200b}', '\u{202e}']), "invisible");
    }

    #[test]
    fn giteas_dialect_takes_any_text(text in text(), path in text()) {
        prop_assert!(guard::without_hidden_by_gitea(&text).len() <= text.len());
        let owners = CodeOwners::parse(ForgeKind::Gitea, &format!("{text}\nkept/.* @last"));
        prop_assert!(owners.owners("kept/file").contains(&"@last"));
        prop_assert!(owners.owners(&path).iter().all(|owner| owner.starts_with('@')));
    }

    #[test]
    fn quoted_or_fenced_text_holds_no_command(text in text()) {
        let lines = || text.split(['\n', '\r']);
        let quoted: String = lines().map(|line| format!("> {line}\n")).collect();
        prop_assert_eq!(guard::commands(&quoted, true), []);
        let fence = "`".repeat(80);
        prop_assert_eq!(guard::commands(&format!("{fence}\n{text}\n{fence}"), true), []);
        let starts = lines().filter(|line| line.trim_start().starts_with('/')).count();
        prop_assert!(guard::commands(&text, true).len() <= starts);
        prop_assert!(guard::closing_references(&text, &"o/r".parse().unwrap()).len() <= text.matches('#').count());
    }

    #[test]
    fn the_last_code_owners_line_wins_after_any_other(text in text(), path in text()) {
        let owners = CodeOwners::parse(ForgeKind::GitHub, &format!("{text}\n/kept @last"));
        prop_assert_eq!(owners.owners("kept/file"), ["@last"]);
        prop_assert!(owners.owners(&path).iter().all(|owner| owner.contains('@')));
    }
}

static OWN_TAGS: LazyLock<Regex> =
    LazyLock::new(|| Regex::new("</?(details|summary|code|b)>").unwrap());
