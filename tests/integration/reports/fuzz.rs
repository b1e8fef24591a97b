use fullsend::project::reports::{Outcome, read_reports, short_name};
use proptest::prelude::*;
use proptest::test_runner::RngSeed;

const PIECES: &str = r#"running 2 tests|test a ... |ok|FAILED|failures:|    a|    |error: test failed, to rerun pass|test result: ok. 1 passed; 99999999999999999999 failed; 0 ignored; 0 m|TAP version 13|1..2|not ok 1| - | # SKIP|  ---|  ...|# x|Bail out!|t/a.t .. |Test project /|1/2 Test #1: a ...   Passed  0.1 sec|    Starting 1 test across 1 binary|PASS [ 1s] a b|PASS: a|Testsuite summary for |{"Action":"run","Package":"p","Test":"T"}|{"Action":"output","Package":"p","Test":"T","Output":"é"}|{"Action":"fail","Package":"p","Test":"T"}|{"Action":"fail","Package":"p"}|Execution failed for task |<testsuite>|</testsuite>|<testcase name="a"|>|</testcase>|<failure/>|&x;|{"runner":"ruby"}|{"passed":"a"}"#;

fn text() -> impl Strategy<Value = String> {
    let known = prop::sample::select(PIECES.split('|').map(String::from).collect::<Vec<_>>());
    let piece = prop_oneof![6 => known, 5 => Just("\n".to_owned()), 1 => "(?s).{0,8}"];
    prop::collection::vec(piece, 0..80).prop_map(|pieces| pieces.concat())
}

proptest! {
    #![proptest_config(ProptestConfig { rng_seed: RngSeed::Fixed(1), failure_persistence: None, ..ProptestConfig::default() })]

    #[test]
    fn any_text_gives_names_of_one_line(text in text()) {
        let report = read_reports(&text, &[("a.xml", &text), ("a.events", &text)]).unwrap();
        for name in report.tests.keys().chain(&report.errors) {
            prop_assert!(!name.contains(char::is_control) && name.contains(short_name(name)));
        }
    }

    #[test]
    fn a_report_that_is_cut_short_is_never_clean(passes in prop::collection::vec(any::<bool>(), 1..20), cut: prop::sample::Index) {
        let each = |line: fn(usize, bool) -> String| passes.iter().enumerate().map(move |(at, passed)| line(at + 1, *passed));
        let tap = [format!("1..{}", passes.len())].into_iter().chain(each(|at, passed| format!("{}ok {at} - t", if passed { "" } else { "not " })));
        let go = each(|at, _| format!(r#"{{"Action":"run","Package":"p","Test":"T{at}"}}"#))
            .chain(each(|at, passed| format!(r#"{{"Action":"{}","Package":"p","Test":"T{at}"}}"#, if passed { "pass" } else { "fail" })));
        for lines in [tap.collect::<Vec<_>>(), go.collect()] {
            let whole = read_reports(&lines.join("\n"), &[]).unwrap();
            let passed = whole.tests.values().filter(|it| **it == Outcome::Passed).count();
            prop_assert_eq!((whole.tests.len(), passed), (passes.len(), passes.iter().filter(|it| **it).count()));
            prop_assert!(whole.errors.is_empty());
            let part = read_reports(&lines[..1 + cut.index(lines.len() - 1)].join("\n"), &[]).unwrap();
            prop_assert!(!part.errors.is_empty());
        }
    }
}
