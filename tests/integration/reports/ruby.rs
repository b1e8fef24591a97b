use super::check;

const CLEAN: &str = "raise if ENV.values.join.include?('fullsend-hooks')";
const ENDED: &str = "! The runner ended before its last test.";

#[test]
#[ignore = "needs scripts/test --all"]
fn minitest_and_test_unit() {
    let class = |head: &str, skip: &str| {
        format!(
            "{head}\ndef test_bad = flunk\ndef test_good = ({CLEAN})\ndef test_later = {skip}\nend"
        )
    };
    let mini = "require 'minitest/autorun'\nclass A < Minitest::Test";
    let unit = "require 'test/unit'\nclass A < Test::Unit::TestCase";
    let files = [
        ("mini.rb", &*class(mini, "skip")),
        ("unit.rb", &class(unit, "omit")),
        ("spec.rb", "require 'minitest/autorun'\ndescribe('s') { it('works') {} }"),
        ("quits.rb", &format!("{mini}\ndef test_a = exit!(0)\nend")),
        ("exits.rb", &format!("{unit}\ndef test_a = exit(0)\ndef test_b = 1\nend")),
        ("hook.rb", &format!("{unit}\ndef self.startup = raise\ndef test_a = 1\nend")),
        ("Gemfile", "gem 'rake'\ngem 'minitest'"),
        ("Rakefile", "require 'rake/testtask'\nRake::TestTask.new { |t| t.pattern = 'mini.rb' }"),
    ];
    let all = "- A > test_bad\n+ A > test_good\n~ A > test_later";
    check(
        &files,
        "bundle install --local",
        &[
            ("bundle exec rake test", 1, all),
            ("ruby unit.rb", 1, all),
            ("ruby unit.rb --stop-on-failure", 1, "stopped"),
            ("ruby spec.rb", 0, "+ s > works"),
            ("ruby quits.rb", 0, ENDED),
            ("ruby exits.rb", 0, "! test-unit ended before its last test."),
            ("ruby hook.rb", 1, "+ A > test_a\n! A failed outside its tests."),
        ],
    );
}

#[test]
#[ignore = "needs scripts/test --all"]
fn rspec() {
    let mixed = format!(
        "describe('s') {{ it('bad') {{ raise }}; it('good') {{ {CLEAN} }}; xit('later') {{}}; it {{}} }}"
    );
    let files = [
        ("a.rb", &*mixed),
        ("broken.rb", "raise"),
        ("quits.rb", "describe('s') { it('a') { exit 0 }; it('b') {} }"),
        ("spec/README", ""),
    ];
    check(
        &files,
        ":",
        &[
            (
                "rspec a.rb",
                1,
                "+ a.rb > s > (untitled)\n- a.rb > s > bad\n+ a.rb > s > good\n~ a.rb > s > later",
            ),
            ("rspec --fail-fast a.rb", 1, "- a.rb > s > bad\nstopped"),
            ("rspec broken.rb", 1, "! An error occurred while loading ./broken.rb."),
            ("rspec quits.rb", 0, "! RSpec ended before its last example.\nstopped"),
            ("rspec", 0, ""),
        ],
    );
}
