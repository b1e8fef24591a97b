//! Which of a package's scripts runs its tests.

use super::Package;
use super::manager::Manager;
use crate::project::paths::listed;

const TEST_SCRIPTS: &str = "test test:unit test-unit unit tests-only test:run test:ci test:node tests spec mocha jest vitest";
/// Programs that run no tests.
const NOT_TESTS: &str = "echo exit true eslint prettier standard semistandard xo tslint jshint \
    biome oxlint stylelint tsc";
/// Words before the name of the program or script that does the work.
const RUNNERS: &str = "npm pnpm yarn npx run exec run-s run-p npm-run-all cross-env";

pub(super) fn test_name(package: &Package) -> Option<&'static str> {
    let usable = |name: &&str| {
        let ends = |script: &str| !script.split(' ').any(|it| listed("--watch --watchAll", it));
        package.script(name).is_some_and(ends) && runs_tests(package, name, &mut vec![])
    };
    TEST_SCRIPTS.split(' ').find(usable)
}

pub(super) fn test_command(package: &Package, manager: &Manager) -> Option<String> {
    let name = test_name(package)?;
    let last = commands(package.script(name)?).last().unwrap_or_default();
    let says = |word| last.split_whitespace().any(|it| it == word);
    // An audit asks the registry, and says nothing of the change.
    let audits = |it: &str| it.split_whitespace().any(|word| listed("audit aud", word));
    Some(if package.script(&format!("post{name}")).is_some_and(audits) {
        format!("npm run --if-present pre{name} && npm run --ignore-scripts {name}")
    } else if says("mocha") && (says("--bail") || says("-b")) {
        manager.run_with(name, "--no-bail")
    } else {
        manager.run(name)
    })
}

fn commands(script: &str) -> impl Iterator<Item = &str> {
    script.split(['&', '|', ';']).map(str::trim).filter(|command| !command.is_empty())
}

/// False if the script only lints or prints, through whichever other scripts it calls.
fn runs_tests<'a>(package: &'a Package, name: &'a str, seen: &mut Vec<&'a str>) -> bool {
    if seen.contains(&name) || seen.len() > 64 {
        return false;
    }
    seen.push(name);
    commands(package.script(name).unwrap_or_default()).any(|command| {
        let is_prelude =
            |word: &&str| listed(RUNNERS, word) || word.starts_with('-') || word.contains('=');
        let words: Vec<_> = command.split_whitespace().skip_while(is_prelude).collect();
        let calls_scripts = command.split_whitespace().next().is_some_and(|it| listed(RUNNERS, it));
        let scripts: Vec<_> =
            words.iter().filter(|it| calls_scripts && package.script(it).is_some()).collect();
        match words.first() {
            // With options such as `--workspaces`, it is another package's script of that name.
            Some(first) if *first == name => true,
            Some(_) if !scripts.is_empty() => {
                scripts.iter().any(|it| runs_tests(package, it, seen))
            }
            Some(program) => !listed(NOT_TESTS, program),
            None => false,
        }
    })
}
