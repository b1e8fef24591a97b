use fullsend::domain::ForgeKind;
use fullsend::guard::{CodeOwners, matching_paths};

#[test]
fn code_owners_follow_githubs_rules() {
    let owners = CodeOwners::parse(
        ForgeKind::GitHub,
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
fn code_owners_follow_giteas_rules() {
    let text = r"
        .*\\.go @go # a comment
        !docs/.* @acme/code
        my\ file\#1 plain
        ( @unreadable";
    let owners = CodeOwners::parse(ForgeKind::Gitea, text);
    for (path, expected) in [
        ("src/a.go", "@go @acme/code"),
        ("docs/a.go", "@go"),
        ("docs/ago", ""),
        ("my file#1", "@acme/code @plain"),
    ] {
        assert_eq!(owners.owners(path).join(" "), expected, "{path}");
    }
}

#[test]
fn every_kind_of_ci_is_protected_by_default() {
    let paths = [
        ".gitea/workflows/a.yml",
        ".forgejo/workflows/a.yml",
        ".woodpecker/a.yml",
        ".woodpecker.yaml",
        ".drone.star",
    ]
    .map(String::from);
    let patterns = fullsend::config::Policy::default().protected_paths;
    assert_eq!(matching_paths(&patterns, &paths), paths);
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
