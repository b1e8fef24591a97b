//! npm, pnpm and Yarn.

use super::support::*;
use serde_json::json;

#[test]
fn the_manager_is_the_pinned_one_or_one_that_reads_the_lock_file() {
    for (file, text, wanted) in [
        ("package-lock.json", "", "npm ci"),
        ("README", "", "--no-package-lock"),
        ("pnpm-lock.yaml", "lockfileVersion: 5.4", "pnpm@7;"),
        ("pnpm-lock.yaml", "lockfileVersion: '6.0'", "pnpm@8;"),
        ("pnpm-lock.yaml", "lockfileVersion: '9.0'", "pnpm@10;"),
        ("yarn.lock", "", "yarn@1;"),
        ("yarn.lock", "#\r\n__metadata:\r\n  version: 8", "@yarnpkg/cli-dist@4;"),
    ] {
        let part = only_part(&[("package.json", &format!("\u{feff}{PACKAGE}")), (file, text)]);
        assert_has(&part.fetch, wanted);
        assert_has(&part.test, " test");
    }
    for (pin, wanted) in [("pnpm@9.1.0+sha512.ab", "pnpm@9.1.0;"), ("yarn@1; touch x", "yarn@1; }")]
    {
        let manifest = json!({"packageManager": pin}).to_string();
        assert_has(&only_part(&[("package.json", &manifest)]).fetch, wanted);
    }
}

#[test]
fn the_script_that_runs_tests_is_chosen() {
    for (scripts, test) in [
        (json!({"test": "echo \"Error: no test specified\" && exit 1"}), None),
        (json!({"test": "npm run lint && tsc", "lint": "eslint ."}), None),
        (json!({"test": "npm run a", "a": "npm run b", "b": "npm run a"}), None),
        (json!({"test": "xo", "test:unit": "ava"}), Some("npm run test:unit")),
        (json!({"test": "jest --watch", "test:ci": "jest"}), Some("npm run test:ci")),
        (json!({"test": "run-s lint spec", "lint": "xo", "spec": "ava"}), Some("npm test")),
        (json!({"test": "npm test --workspaces"}), Some("npm test")),
        (json!({"test": "mocha --bail"}), Some("npm test -- --no-bail")),
        (
            json!({"test": "tape t", "posttest": "npm audit"}),
            Some("npm run --if-present pretest && npm run --ignore-scripts test"),
        ),
    ] {
        let manifest = json!({"scripts": scripts}).to_string();
        assert_eq!(only_part(&[("package.json", &manifest)]).test.as_deref(), test, "{scripts}");
    }
}

#[test]
fn the_build_script_runs_where_the_tests_read_its_output() {
    let manifest =
        r#"{"name": "a", "main": "lib/a.js", "scripts": {"build": "tsc", "test": "ava"}}"#;
    let part =
        |test, other| only_part(&[("package.json", manifest), ("test/a.js", test), (other, "")]);
    for test in ["require('..')", "import a from \"a\"", "import '../lib/b'", "import '../dist/b'"]
    {
        assert_has(&part(test, "src/a.ts").build, "npm run build");
    }
    assert_lacks(&part("import '../src/a'", "src/a.ts").build, "npm run build");
    assert_lacks(&part("require('..')", "lib/a.js").build, "npm run build");
    assert_has(&part("import '../dist/b'", "dist/b.js").test, "npm run build && npm test");
}
