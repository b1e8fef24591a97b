use fullsend::guard::{
    plain_line, plain_text, terminal_line, terminal_text, text_hash, visible_text,
};

#[test]
fn what_github_hides_is_removed() {
    for (text, expected) in [
        ("a <!-- hidden --> b\r\nc", "a  b\nc"),
        ("a\n\n<!-- never closed\n\nhidden", "a\n\n"),
        ("[//]: # (hidden)\n[//]: # (again)\n\na", "\n\na"),
        ("- [x]: <> (hidden)\n- b", "- \n- b"),
        ("[a][b]\n\n[b]: /url \"hidden\"", "[a][b]\n\n[b]: /url"),
        ("a\n\n[^1]: a footnote that nothing cites", "a\n\n"),
        ("a <?hidden?> b", "a  b"),
        ("|`a|<!-- hidden -->|b`|\n|-|-|-|", "|`a||b`|\n|-|-|-|"),
        ("a\u{200b}b\u{202e}c\u{e0041}d\u{200d}e\u{fe0f}", "abcde"),
        ("😀\u{fe00}\u{e0100}\u{e0101}", "😀\u{fe00}"),
        ("[a](/url \"hidden\") ![hidden](/url 'hidden')", "[a](/url) ![image](/url)"),
        (
            "<img alt=\"hidden\" src=\"/url\" title='hidden'> <b x=hidden>a</b>",
            "<img src=\"/url\"> <b>a</b>",
        ),
        ("```sh hidden words\na\n```", "```sh\na\n```"),
    ] {
        assert_eq!(visible_text(text), expected);
    }
}

#[test]
fn code_scripts_and_emoji_stay() {
    for text in [
        "`<!-- a -->`\n\n```html\n<!-- b -->\n[c]: d\n```\n\n    <!-- e -->\n",
        "می‌خواهم क्‍ष 日本語 👨‍👩‍👧 ❤️‍🔥 1️⃣ 🏴\u{e0067}\u{e0062}\u{e0073}\u{e0063}\u{e0074}\u{e007f}",
        "- [ ] a\n- [x] \\[b]\n\n> [c](d) and a[^1] < b\n\n[^1]: cited",
        "It returns Vec<u8> or Map<K, V>.\n\n<details>\n<summary>Log</summary>\n\nx\n\n</details>",
    ] {
        assert_eq!(visible_text(text), text);
    }
}

#[test]
fn the_hash_follows_the_visible_words() {
    let hash = text_hash("Crash", "It fails.\n- [ ] searched");
    assert_eq!(hash, text_hash(" Crash ", "It  fails.\r\n\r\n- [x] searched <!-- note -->\n"));
    assert_ne!(hash, text_hash("Crash", "It works.\n- [ ] searched"));
    assert_ne!(hash, text_hash("Crash <!-- x -->", "It fails.\n- [ ] searched"));
    assert_ne!(hash, text_hash("", "Crash It fails.\n- [ ] searched"));
    assert_ne!(text_hash("", "a[x]"), text_hash("", "a[ ]"));
}

#[test]
fn titles_and_commit_messages_cannot_act() {
    assert_eq!(plain_line("fix: keep *a_b* <T>\n[0]", 72), "fix: keep *a_b* <T> [0]");
    assert_eq!(
        plain_line("Fix #3 for @org [Skip CI]", 72),
        "F\u{200b}ix #3 for @\u{200b}org (Skip CI)"
    );
    assert_eq!(plain_line("a long subject", 7), "a long…");
    assert_eq!(
        plain_text("Why.\0\r\n---\n\nCo-authored-by: x\nskip-checks: true", 200),
        "Why.\n ---\n\nCo-authored-by\u{200b}: x\nskip-checks\u{200b}: true"
    );
}

#[test]
fn nothing_steers_the_terminal() {
    let text =
        "\x1b[2J\x1b[1;31ma\x1b]52;c;eA==\x07b\x1b]8;;url\x1b\\c\u{9b}\u{202e}\x08\td\r\ne\x1b";
    assert_eq!(terminal_text(text), "abc\td\ne");
    assert_eq!(terminal_line(text), "abc d e");
}
