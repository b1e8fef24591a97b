use super::token;
use fullsend::guard::{Markdown, Marker, md};

fn prose(text: &str) -> String {
    Markdown::prose(text, 1000).to_string()
}

#[test]
fn harmless_prose_is_unchanged() {
    for text in [
        "The parser drops `Vec<u8>` when max_size > 3 & a@example.org can't **retry**. See #12.",
        "Two things:\n\n- one\n- two\n  - nested\n\n3. three\n4. four\n\nDone.",
        "Try:\n\n```rust\n@decorator\nlet a = b[0] | c;\n```\n\n> quoted\n> twice",
        "日本語と 👨‍👩‍👧 and https://example.org/a_b?c=1&d=2",
        "1.5 is fixed in #tag-free text\n#12 is related",
    ] {
        assert_eq!(prose(text), text);
    }
}

#[test]
fn what_would_act_is_shown_as_text() {
    for (text, expected) in [
        ("/code now", "\u{200b}/code now"),
        ("ask @maintainer or &#64;org/team", "ask @\u{200b}maintainer or @\u{200b}org/team"),
        ("Fixes #12", "F\u{200b}ixes #12"),
        ("**closes** a/b#1", "**c\u{200b}loses** a/b#1"),
        ("![x](https://example.org/p.png)", "x (https://example.org/p.png)"),
        ("<img src=x> <!-- y -->", "&lt;img src=x> &lt;!-- y -->"),
        ("## Fullsend flow trace", "**Fullsend flow trace**"),
        ("```mermaid\nopen", "```\nopen\n```"),
        ("in __init__.py", "in \\_\\_init\\_\\_.py"),
        ("http://a.example/*`x`*", "http://a.example/* `x`*"),
    ] {
        assert_eq!(prose(text), expected);
    }
}

#[test]
fn a_secret_is_redacted_even_when_disguised_or_cut() {
    let secret = token("ghp_", 36);
    for text in [secret.clone(), secret.replace('_', "&#95;"), secret.replace('_', "_\u{200b}")] {
        assert_eq!(prose(&text), "(redacted GitHub token)");
    }
    assert_eq!(Markdown::line(&secret, 12).as_str(), "(redacted G…");
    assert!(!Markdown::block("", &secret, 1000).as_str().contains("ghp_"));
}

#[test]
fn a_line_stays_in_its_cell() {
    assert_eq!(
        Markdown::line("- a | b\n`c|d` [e]", 99).as_str(),
        "\\- a \\| b <code>c\\|d</code> \\[e\\]"
    );
    assert_eq!(Markdown::line("ééééé", 4).as_str(), "ééé…");
    assert_eq!(Markdown::code("`a`\nb").as_str(), "`` `a` b ``");
}

#[test]
fn a_block_keeps_head_and_tail_and_cannot_be_closed() {
    assert_eq!(
        Markdown::block("sh", "a\n```\n\x1b[31mb\x1b[0m\n", 99).as_str(),
        "````sh\na\n```\nb\n````"
    );
    let log: String = (1..=1000).map(|line| format!("line {line}\n")).collect();
    let block = Markdown::block("", &log, 200).to_string();
    assert!(block.starts_with("```\nline 1\n") && block.ends_with("line 1000\n```"), "{block}");
    assert!(block.contains("characters left out") && block.chars().count() <= 210, "{block}");
}

#[test]
fn a_fence_gets_its_own_lines_wherever_it_is_put() {
    let block = Markdown::block("", "x", 99);
    assert_eq!(md!("Run {} {} times", block, 3).as_str(), "Run \n```\nx\n```\n 3 times");
    assert_eq!(md!("Run\n{}\n", &block).as_str(), "Run\n```\nx\n```\n");
    assert_eq!(Markdown::join([block.clone(), block], ",").as_str(), "```\nx\n```\n,\n```\nx\n```");
}

#[test]
fn links_and_summaries_hold_their_content() {
    let label = || Markdown::line("a_ `<b>`", 99);
    assert_eq!(
        Markdown::link(label(), "https://x.example/a b)").as_str(),
        "[a\\_ `<b>`](https://x.example/a%20b%29)"
    );
    assert_eq!(Markdown::link(label(), "javascript:x"), label());
    assert_eq!(
        Markdown::details(label(), md!("body")).as_str(),
        "<details>\n<summary>a_ <code>&lt;b></code></summary>\n\nbody\n\n</details>"
    );
}

#[test]
fn only_a_real_marker_at_the_end_is_found() {
    let marker = Marker { installation: "a1".into(), key: "round-2 --> é".into() };
    let comment = Markdown::marker(&marker);
    assert_eq!(
        comment.as_str(),
        "<!-- fullsend:v1 installation=a1 key=round-2%20--%3E%20%C3%A9 -->"
    );
    for body in
        [format!("Done.\r\n\r\n{comment}\r\n"), format!("Done.\n{comment}"), format!("{comment}")]
    {
        assert_eq!(Marker::find(&body), Some(marker.clone()));
    }
    for body in [
        format!("> {comment}"),
        format!("```\n{comment}"),
        format!("    {comment}"),
        format!("{comment}\nmore"),
        prose(comment.as_str()),
    ] {
        assert_eq!(Marker::find(&body), None, "{body}");
    }
}

#[test]
fn the_largest_body_of_any_one_construct_fits_its_limit() {
    for unit in ["`a`*", "<", "[", "> ", "- ", "/a\n", "&a"] {
        let prose = Markdown::prose(&unit.repeat(65_536 / unit.len()), 60_000);
        assert!(prose.as_str().chars().count() <= 60_000, "{unit}");
    }
}
