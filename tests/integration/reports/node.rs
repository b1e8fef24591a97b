use super::check;

/// The same suites for each runner with `describe` and `it`. `head` imports those.
fn suites(head: &str, before: &str) -> Vec<(&'static str, String)> {
    let clean = "if (JSON.stringify(process.env).includes('fullsend-hooks')) throw Error('leak')";
    let mixed = format!(
        "describe('s', () => {{ it('bad', () => {{ throw Error() }}); it('good', () => {{ {clean} }});
         it('good', () => {{}}); it.skip('later', () => {{}}) }})"
    );
    [
        ("mixed.test.js", mixed),
        ("broken.test.js", "throw Error('broken')".into()),
        ("hook.test.js", format!("describe('s', () => {{ {before}(() => {{ throw Error() }}); it('a', () => {{}}) }})")),
        ("quits.test.js", "it('a', () => process.exit(0)); it('b', () => {})".into()),
    ]
    .map(|(path, text)| (path, format!("{head}\n{text}")))
    .into()
}

fn check_suites(
    suites: &[(&str, String)],
    more: &[(&str, &str)],
    setup: &str,
    cases: &[(&str, i32, &str)],
) {
    let files: Vec<_> =
        suites.iter().map(|it| (it.0, it.1.as_str())).chain(more.iter().copied()).collect();
    check(&files, &format!("{MODULES} && {setup}"), cases);
}

const MODULES: &str = "mkdir -p node_modules ~/.local/bin && ln -s $runners/node_modules/* node_modules && ln -s $runners/node_modules/.bin/* ~/.local/bin";
const MIXED: &str = "- mixed.test.js > s > bad\n+ mixed.test.js > s > good
    + mixed.test.js > s > good (2)\n~ mixed.test.js > s > later";
const ENDED: &str = "! The runner ended before its last test.";

fn node_test(setup: &str) {
    let package = r#"{"scripts": {"test": "node lint.js && node --test mixed.test.js",
        "early": "node --test mixed.test.js && node lint.js",
        "a": "NODE_OPTIONS=--no-warnings node --test mixed.test.js", "postb": "node lint.js", "b": "npm run a"}}"#;
    let stopped = format!("{MIXED}\nstopped");
    let suites = suites("const { describe, it, before } = require('node:test')", "before");
    check_suites(
        &suites,
        &[("package.json", package), ("lint.js", ""), ("empty/README", "")],
        setup,
        &[
            ("npm test", 1, MIXED),
            ("npm run early", 1, &stopped),
            ("npm run a", 1, MIXED),
            ("npm run b", 1, &stopped),
            ("node --test --test-reporter=tap mixed.test.js", 1, MIXED),
            (
                "node --test broken.test.js",
                1,
                "! broken.test.js > The file failed outside its tests.",
            ),
            (
                "node --test hook.test.js",
                1,
                "! hook.test.js > s > A hook failed, or the test was cancelled.
             ! hook.test.js > s > a > A hook failed, or the test was cancelled.",
            ),
            (
                "node --test quits.test.js",
                0,
                "+ quits.test.js\n! quits.test.js > The file exited before its last test.",
            ),
            ("cd empty && node --test", 0, ""),
            (
                "node --test-reporter=tap mixed.test.js",
                1,
                "- s\n- s > bad\n- s > good\n+ s > good (2)\n~ s > later",
            ),
        ],
    );
}

#[test]
#[ignore = "needs scripts/test --all"]
fn node_test_of_the_system() {
    node_test(":");
}

#[test]
#[ignore = "needs scripts/test --all"]
fn node_test_24() {
    node_test("ln -s $runners/newer/node_modules/.bin/node ~/.local/bin");
}

#[test]
#[ignore = "needs scripts/test --all"]
fn mocha() {
    check_suites(
        &suites("", "before"),
        &[],
        ":",
        &[
            ("mocha mixed.test.js", 1, MIXED),
            ("NODE_OPTIONS= mocha --no-warnings --parallel -j 2 mixed.test.js", 1, MIXED),
            ("mocha --bail mixed.test.js", 1, "- mixed.test.js > s > bad\nstopped"),
            ("mocha broken.test.js", 1, ENDED),
            ("mocha hook.test.js", 1, "! hook.test.js > s > \"before all\" hook for \"a\""),
            ("mocha quits.test.js", 0, ENDED),
            ("mocha mixed.test.js -g none", 0, ""),
        ],
    );
}

#[test]
#[ignore = "needs scripts/test --all"]
fn jest() {
    let two = "it('a', () => { throw Error() }) // Jest starts with the longest file.".repeat(9);
    let two = two.replacen("//", "\n//", 1);
    check_suites(
        &suites("", "beforeAll"),
        &[("package.json", "{}"), ("two.test.js", &two)],
        ":",
        &[
            ("jest mixed", 1, MIXED),
            ("jest -i --bail --no-cache two mixed", 1, "- two.test.js > a\nstopped"),
            ("jest broken", 1, "! broken.test.js > The file failed outside its tests."),
            ("jest hook", 1, "- hook.test.js > s > a"),
            ("jest quits", 0, ENDED),
            ("jest --passWithNoTests none", 0, ""),
        ],
    );
}

#[test]
#[ignore = "needs scripts/test --all"]
fn vitest() {
    let suites = suites("import { describe, it, beforeAll } from 'vitest'", "beforeAll");
    check_suites(
        &suites,
        &[("package.json", "{}")],
        ":",
        &[
            ("vitest run mixed", 1, MIXED),
            (
                "vitest run broken hook",
                1,
                "~ hook.test.js > s > a\n! broken.test.js > It failed outside its tests.
             ! hook.test.js > s > It failed outside its tests.",
            ),
            ("vitest run --passWithNoTests none", 0, ""),
        ],
    );
}

#[test]
#[ignore = "needs scripts/test --all"]
fn ava_and_tape() {
    let tests =
        "test('bad', t => { t.pass(); t.fail(); END }); test('good', t => { t.pass(); END })";
    let suites = [
        ("a.test.js", format!("const test = require('ava'); {}", tests.replace("END", ""))),
        ("broken.test.js", "require('ava'); throw Error()".into()),
        ("tape.js", format!("const test = require('tape'); {}", tests.replace("END", "t.end()"))),
    ];
    let ava = "- a.test.js > bad\n+ a.test.js > good";
    check_suites(
        &suites,
        &[("package.json", "{}")],
        ":",
        &[
            ("ava a.test.js", 1, ava),
            ("ava --no-worker-threads a.test.js", 1, ava),
            ("ava broken.test.js", 1, "! broken.test.js > uncaught-exception"),
            ("tape tape.js", 1, "- bad\n+ good"),
            ("node tape.js", 1, "- bad\n+ good"),
        ],
    );
}
