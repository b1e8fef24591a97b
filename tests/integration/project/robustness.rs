//! Whatever a repository's files hold, recognition ends, and their text stays text.

use super::support::*;
use proptest::prelude::*;
use proptest::sample::select;
use proptest::test_runner::RngSeed;
use serde_json::json;
use std::process::Command;

const FILES: &str = "Cargo.toml go.mod go.work package.json pnpm-lock.yaml yarn.lock pyproject.toml \
    setup.py setup.cfg tox.ini pytest.ini poetry.lock uv.lock Pipfile requirements.txt test_a.py \
    Makefile Makefile.am configure.ac CMakeLists.txt meson.build pom.xml mvnw build.gradle Gemfile \
    Rakefile test/a_test.rb a.c";
/// Each `@` takes a quoted string, and each `%` bare text.
const SHAPES: [&str; 10] = [
    "%",
    "[testenv]\ndeps = %\n  {[%]%}\nextras = %\ncommands = pytest -k % {posargs:%}",
    "[pytest]\naddopts = %\nrequired_plugins = %",
    "[tool.poetry.group.dev.dependencies]\n@ = @\nb = {version = @, python = @}\n[packages]\nc = @",
    "[build-system]\nrequires = [@]\n[project]\nname = @\n[dependency-groups]\ntest = [@]",
    "[[package]]\nname = @\nversion = @\nsource = {editable = @}",
    "[workspace]\nexclude = [@]",
    r#"{"packageManager": @, "main": @, "workspaces": [@], "scripts": {"test": @, "build": @}}"#,
    "%: a.o\ntest: %\noption(%_TESTS)\nadd_test(%)",
    "<project><module>%</module></project>",
];

fn text() -> impl Strategy<Value = String> {
    (select(&SHAPES[..]), r#"(yarn@|\^|~)?[a-c0-9 .,:;=<>|&'"`$(){}\[\]\\\n*/é-]{0,12}"#).prop_map(
        |(shape, text)| {
            let fill = |c| match c {
                '@' => json!(text).to_string(),
                '%' => text.clone(),
                _ => String::from(c),
            };
            shape.chars().map(fill).collect()
        },
    )
}

proptest! {
    #![proptest_config(ProptestConfig { cases: 150, rng_seed: RngSeed::Fixed(10), failure_persistence: None, ..ProptestConfig::default() })]

    #[test]
    fn every_command_is_well_formed(
        files in prop::collection::btree_map(
            (select(&["", "a/", "-it's (b)/"][..]), select(Vec::from_iter(FILES.split(' ')))),
            text(),
            0..30,
        )
    ) {
        let paths = Vec::from_iter(files.keys().map(|(folder, name)| format!("{folder}{name}")));
        let files = paths.iter().zip(files.values()).map(|(path, text)| (&**path, &**text));
        let parts = recognise(&Vec::from_iter(files)).parts;
        let mut script = String::new();
        for (index, part) in parts.iter().enumerate() {
            prop_assert!(parts[..index].iter().all(|other| other.name != part.name), "{}", part.name);
            for command in [&part.fetch, &part.build, &part.lock, &part.test].into_iter().flatten() {
                script += &format!("({command})\n");
            }
        }
        let checked = Command::new("sh").args(["-n", "-c", &script]).env_clear().output().unwrap();
        prop_assert!(checked.status.success(), "{checked:?}\n{script}");
    }
}
