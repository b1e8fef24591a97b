use fullsend::guard::{CodeOwners, matching_paths};

#[test]
fn code_owners_follow_githubs_rules() {
    let owners = CodeOwners::parse(
        "\u{feff}* @all\r\n# a comment\n*.js @js #inline\n/build/logs/ @logs\ndocs/* docs@example.org\napps/ @apps\n\
         /apps/free\n**/tmp @tmp\nmy\\ file @space\n[id].rs @org/literal\n!negated @no\nbroken nobody\n/a/**/z @deep @two",
    );
    for (path, expected) in [
        ("README", "@all"),
        ("src/a.js", "@js"),
        ("src/a.JS", "@all"),
        ("build/logs/a/b", "@logs"),
        ("x/build/logs/a", "@all"),
        ("docs/a.md", "docs@example.org"),
        ("docs/deep/a.md", "@all"),
        ("x/apps/a", "@apps"),
        ("apps", "@all"),
        ("apps/free/a", ""),
        ("x/tmp/a", "@tmp"),
        ("my file", "@space"),
        ("[id].rs", "@org/literal"),
        ("i.rs", "@all"),
        ("negated", "@all"),
        ("broken", "@all"),
        ("a/z", "@deep @two"),
        ("a/b/c/z", "@deep @two"),
    ] {
        assert_eq!(owners.owners(path).join(" "), expected, "{path}");
    }
}

#[test]
fn protected_paths_ignore_case_and_allow_exceptions() {
    let patterns = [".github/", ".gitmodules", "/deploy/*.sh", "!.github/*.md"].map(String::from);
    let covered = [
        ".github/workflows/ci.yml",
        ".GitHub/x",
        ".github",
        "sub/.gitmodules",
        "deploy/a.sh",
        ".github/a\nb",
    ];
    let free = [".github/README.md", ".githubx/a", "src/deploy/a.sh", "deploy/old/a.sh"];
    let paths: Vec<_> = covered.iter().chain(&free).map(|path| path.to_string()).collect();
    assert_eq!(matching_paths(&patterns, &paths), covered);
    assert_eq!(matching_paths(&["[".into()], &paths), paths);
}
