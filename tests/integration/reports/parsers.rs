use super::{expected, lines};
use fullsend::project::reports::{read_reports, short_name};

#[track_caller]
fn assert_output(text: &str, report: &str) {
    assert_eq!(lines(read_reports(text, &[]).as_ref()), expected(report));
}

const HEAD: &str =
    "     Running tests/a.rs (target/debug/deps/a-0123456789abcdef)\nrunning 2 tests";

#[test]
fn what_a_rust_test_prints_is_not_a_result() {
    let nested = "running 1 test\ntest inner ... FAILED\n\nfailures:\n    inner\n
test result: FAILED. 0 passed; 1 failed; 0 ignored; 0 measured; 0 filtered out";
    let text = format!(
        "{HEAD}\nnoisetest a ... more\nok\ntest b ... 1..1\nFAILED\n\nfailures:\n\n---- b stdout ----
{nested}\n    indented\n\nfailures:\n    b\n
test result: FAILED. 1 passed; 1 failed; 0 ignored; 0 measured; 0 filtered out"
    );
    assert_output(&text, "+ a > tests/a.rs > a\n- a > tests/a.rs > b");
}

#[test]
fn a_crashed_binary_hides_neither_itself_nor_the_next() {
    let next = HEAD.replace("/a", "/b");
    let text = format!(
        "{HEAD}\ntest a ... FAILED\n{next}\n..\ntest result: ok. 2 passed; 0 failed; 0 ignored; 0 measured;"
    );
    assert_output(
        &text,
        "- a > tests/a.rs > a\n! a > tests/a.rs > The test binary ended before its last test.
         ! b > tests/b.rs > The output does not name every test.",
    );
}

#[test]
fn nextest_keeps_the_last_try() {
    let text = "    Starting 3 tests across 1 binary
  TRY 1 FAIL [   0.004s] (───) x flaky\n  TRY 2 PASS [   0.004s] (1/3) x flaky
        FAIL [   0.004s] (2/3) x::it m::bad\nrunning 1 test
     Summary [   0.010s] 2/3 tests run: 1 passed, 1 failed\n        FAIL [   0.004s] x::it m::bad";
    assert_output(text, "+ x > flaky\n- x::it > m::bad\nstopped");
}

#[test]
fn tap_needs_a_plan_or_a_version() {
    assert_output("ok: x\nFAILED: y\nok 1 a\nnot ok 2 b\nPASS: c\nok  \tpackage", "no report");
    assert_output("1..0 # SKIP nothing", "");
    assert_output(
        "ok 1 - a # time=3ms\nnot ok 2 - b # TODO\n1..2\n1..1\nok 1 - a",
        "+ a\n+ a (2)\n~ b",
    );
    assert_output(
        "TAP version 14\nok 1 - a\n  ---\n  out: |\n    not ok 1 - b\n  ...",
        "+ a\n! The TAP plan was not met.",
    );
    assert_output("1..1\nnot ok 1 a\nBail out! No database", "- a\n! Bail out! No database");
    assert_output(
        "1..1\nnot ok 1 - test/a.js",
        "- test/a.js\n! test/a.js > It failed outside its tests.",
    );
}

#[test]
fn tap_that_a_test_of_another_node_runner_prints_is_not_a_result() {
    let printed = "TAP version 13\nok 1 - inner\n  ---\n  duration_ms: 9.4\n  ...";
    let log = "{\"runner\":\"node\"}\n{\"passed\":\"a\"}\n{\"end\":0}";
    assert_eq!(lines(read_reports(printed, &[("1.events", log)]).as_ref()), expected("+ a"));
    assert_output(printed, "+ inner\n! The TAP plan was not met.");
}

#[test]
fn a_reactor_that_skips_a_module_stopped_early() {
    assert_output(
        "[INFO] Reactor Summary:\n[INFO] b ....... SKIPPED\n[INFO] BUILD FAILURE",
        "stopped",
    );
}

#[test]
fn junit_files_are_read_whole_or_told_of() {
    let xml = r#"<testsuite><testcase classname="A" name="a &amp; B@1a2b3c4d"><flakyFailure/></testcase>
        <testcase classname="A" name="b"><error/><system-out><![CDATA[<testcase>]]></system-out></testcase></testsuite>"#;
    let files = [
        ("./core/target/surefire-reports/TEST-A.xml", xml),
        ("./build/test-results/TEST-B.xml", "<testsuite>"),
    ];
    let report = "+ core > A > a & B@…\n- core > A > b\n! The report ./build/test-results/TEST-B.xml could not be read.";
    assert_eq!(lines(read_reports("", &files).as_ref()), expected(report));
}

#[test]
fn a_hundred_thousand_namesakes_stay_apart() {
    let log = format!(
        "{{\"runner\":\"node\"}}\n{}{{\"end\":\"\"}}",
        "{\"passed\":\"a\"}\n".repeat(100_000)
    );
    let start = std::time::Instant::now();
    let report = read_reports("", &[("1.events", &log)]).unwrap();
    println!("{:?}", start.elapsed());
    assert_eq!((report.tests.len(), report.errors.len()), (100_000, 0));
}

#[test]
fn a_short_name_is_what_the_source_says() {
    for (name, short) in [
        ("api > tests/test_a.py::TestA::test_b[x > y::z] (2)", "test_b"),
        ("tests/test_a.py::test_b (n=2)", "test_b"),
        ("pkg.A > test_b (n=2)", "test_b"),
        ("x > src/lib.rs > tests::adds", "adds"),
        ("x > doc > src/m.rs - m::add", "add"),
        ("m/pkg > TestBad/one_case", "TestBad"),
        ("a.test.js > sum > adds 1 [and] 2 (2)", "adds 1 [and] 2"),
        ("a.test.js > adds (twice)", "adds (twice)"),
        ("core > a.B > adds(int)[1]", "adds"),
    ] {
        assert_eq!(short_name(name), short);
    }
}
