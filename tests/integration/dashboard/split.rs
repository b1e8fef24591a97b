//! One item with a full history, whose reviewers disagree.

use super::world::{EARLIER_HEAD, HEAD, ago, bare_detail, sha};
use fullsend::domain::*;

pub const PATCH: &str = r#"diff --git a/shop/cart.py b/shop/cart.py
index 3f1a2b4..9c0d7e1 100644
--- a/shop/cart.py
+++ b/shop/cart.py
@@ -18,9 +18,11 @@ class Cart:
     def total(self, coupon=None):
         """The price of everything, in cents."""
         cents = sum(line.price * line.count for line in self.lines)
-        if coupon:
-            cents -= cents * coupon.percent // 100
+        if coupon is not None:
+            # Round half up, as the receipt does.
+            discount = (cents * coupon.percent + 50) // 100
+            cents -= discount
         return cents
 
     def clear(self):
         self.lines = []
@@ -61,3 +63,3 @@ def describe(cart):
     count = len(cart.lines)
-    return "%d items" % count
+    return "1 item" if count == 1 else "%d items" % count
 
diff --git a/tests/test_cart.py b/tests/test_cart.py
new file mode 100644
index 0000000..5d2c9aa
--- /dev/null
+++ b/tests/test_cart.py
@@ -0,0 +1,6 @@
+from shop.cart import Cart, Coupon, Line
+
+
+def test_discount_rounds_half_up():
+    cart = Cart([Line(price=999, count=1)])
+    assert cart.total(Coupon(percent=15)) == 849
"#;

fn ran(command: &str, exit: i32, output: &str) -> CommandRun {
    CommandRun { command: command.into(), exit: Some(exit), output: output.into() }
}

pub fn finding(path: &str, line: u64, severity: Severity, text: &str) -> Finding {
    Finding { path: path.into(), line: Some(line), severity, text: text.into(), proof: None }
}

fn seat(lens: Lens, verdict: Verdict, summary: &str, findings: Vec<Finding>) -> Seat {
    let result = ReviewResult { verdict, summary: summary.into(), findings, ..Default::default() };
    let progress = Progress::Done(ReviewReport { result, ..Default::default() });
    Seat { agent: "main".into(), lens, retried: false, progress }
}

fn rounds() -> Vec<Round> {
    let negative = "A coupon over 100% makes the total **negative**. Clamp `discount` to `cents`.";
    let mut objector = seat(
        Lens::Security,
        Verdict::RequestChanges,
        "The rounding is right, but nothing bounds the coupon, so a cart can pay the customer.",
        vec![finding("shop/cart.py", 23, Severity::High, negative)],
    );
    if let Progress::Done(report) = &mut objector.progress {
        let command = "python3 -m pytest -q -k over_100";
        report.result.security = Severity::Medium;
        report.proofs = vec![Proof {
            finding: 0,
            head: ran(command, 1, "assert -200 >= 0\n1 failed in 0.02s\n"),
            base: ran(command, 0, "1 passed in 0.02s\n"),
        }];
    }
    let nits = vec![
        finding("tests/test_cart.py", 6, Severity::Low, "Also try an exact half cent."),
        finding("shop/cart.py", 23, Severity::Low, "The 50 deserves a name."),
    ];
    let floats = vec![finding("shop/cart.py", 22, Severity::Medium, "Floats lose cents.")];
    let summary = "All agree that the rounding is fixed. They differ on whether an oversized \
                   coupon must be handled in this change.";
    let sent_back = Decision {
        at: ago(31),
        by: "maintainer".into(),
        via: Via::Local,
        choice: Choice::Rework,
        note: Some("Stay with integers.".into()),
        findings: Vec::new(),
    };
    vec![
        Round {
            at: ago(40),
            head: sha(EARLIER_HEAD),
            seats: vec![
                seat(Lens::Correctness, Verdict::RequestChanges, "It uses floats.", floats),
                seat(Lens::Security, Verdict::Approve, "No risk.", vec![]),
                seat(Lens::Tests, Verdict::Approve, "Tested.", vec![]),
            ],
            tally: Some(Tally::Manual),
            decisions: vec![sent_back],
            void: true,
            ..Default::default()
        },
        Round {
            at: ago(14),
            head: sha(HEAD),
            seats: vec![
                seat(Lens::Correctness, Verdict::Approve, "Totals now match the receipt.", vec![]),
                objector,
                seat(Lens::Tests, Verdict::Approve, "The new test fails without the fix.", nits),
            ],
            coordinator: Some(Coordinator {
                progress: Progress::Done(summary.into()),
                ..Default::default()
            }),
            tally: Some(Tally::Manual),
            ..Default::default()
        },
    ]
}

pub fn run(key: &str, role: Role, state: RunState) -> RunSummary {
    RunSummary {
        key: key.into(),
        role,
        agent: "main".into(),
        state,
        started_at: ago(15),
        ended_at: (state != RunState::Running).then(|| ago(13)),
        cost_usd: 0.21,
        estimated: false,
        tokens: 48_200,
    }
}

pub fn comment(body: &str) -> Comment {
    let author = Some("reporter".into());
    Comment { on: 12, author, body: body.into(), created_at: ago(50), ..Default::default() }
}

pub fn detail(row: &Row) -> Detail {
    let test = "python3 -m pytest -q tests/test_cart.py";
    let failing = TestArtifact { run: ran(test, 1, "assert 850 == 849"), ..Default::default() };
    let triage = TriageReport { test: Some(failing), ..Default::default() };
    let summary = "`Cart.total` rounded the discount down. It now rounds half up.".into();
    let tests = TestResult {
        status: TestStatus::Passed,
        reason: "31 tests ran, and the change breaks none.".into(),
        flaky: vec!["tests/test_stock.py::test_reserve".into()],
        ..Default::default()
    };
    let code = CodeReport {
        result: CodeResult { summary, ..Default::default() },
        change: Some(Change {
            commit: sha(HEAD),
            triage_test: Some(ran(test, 0, "1 passed")),
            tests: Some(tests.clone()),
            ..Default::default()
        }),
    };
    let check = |name: &str| Check {
        name: name.into(),
        state: CheckState::Passed,
        url: None,
        source: CheckSource::Status,
        description: "in 41s".into(),
    };
    let moment = |minutes, what: &str, summary: &str| Moment {
        at: ago(minutes),
        what: what.into(),
        summary: summary.into(),
        url: None,
    };
    Detail {
        body: "A **15% coupon** on a $9.99 item gives `850`, and the receipt says `849`.\n\n\
               <!-- Describe the bug above. -->\n\n## Steps\n\n1. Add the item\n2. Apply \
               [the coupon](https://example.com/c)\n   - any percentage does it\n\n\
               ```python\ncart.total(Coupon(percent=15))\n```\n\n> It began in 2.3.\n\n\
               | version | total |\n|---|---|\n| 2.2 | 849 |\n| 2.3 | 850 |\n"
            .into(),
        comments: vec![comment("It happens with *two* items as well.")],
        similar: vec![Candidate {
            number: 3,
            title: "Receipt and cart disagree on tax".into(),
            score: 0.41,
            ..Default::default()
        }],
        passes: vec![TriagePass { progress: Progress::Done(triage), ..Default::default() }],
        attempts: vec![Attempt { progress: Progress::Done(code), ..Default::default() }],
        test_result: Some(tests),
        head_checks: vec![check("lint"), check("test")],
        rounds: rounds(),
        runs: vec![
            run("triage-1", Role::Triage, RunState::Succeeded),
            run("code-1", Role::Code, RunState::Failed),
            run("code-2", Role::Code, RunState::Succeeded),
            run("review-2-2", Role::Review, RunState::Succeeded),
        ],
        timeline: vec![
            moment(55, "Triage", "Reproduced, with a failing test."),
            moment(45, "Code", "Opened pull request #13."),
            moment(12, "Review", "Two approve, and one requests changes."),
        ],
        ..bare_detail(row)
    }
}

pub fn entry(step: Step) -> Entry {
    Entry { at: ago(14), step }
}

pub fn transcript() -> Vec<Entry> {
    let usage = Usage { input: 1200, cache_read: 9000, cache_write: 0, output: 180 };
    let rules: String = (1..=30).map(|number| format!("Rule {number}.\n")).collect();
    let steps = [
        Step::Note { text: "The sandbox is ready.".into() },
        Step::Prompt { text: format!("Review this change.\n{rules}") },
        Step::Text { text: "I will try a coupon over **100%**.".into() },
        Step::Call { tool: "shell".into(), input: "python3 -m pytest -q -k over_100".into() },
        Step::Output { text: "\x1b[31massert -200 >= 0\x1b[0m\n1 failed".into(), failed: true },
        Step::Cost { charge: Charge { usage, usd: 0.009, estimated: false } },
        Step::Result { json: r#"{"verdict": "request-changes", "security": "medium"}"#.into() },
    ];
    steps.map(entry).into()
}
