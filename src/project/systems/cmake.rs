use super::script::{self, PROVIDE};
use crate::project::files::Folder;
use crate::project::{Language, Part, paths};
use regex::Regex;
use std::collections::BTreeSet;
use std::sync::LazyLock;

static ENABLES_TESTS: LazyLock<Regex> = LazyLock::new(|| {
    let commands = r"(?im)^\s*(enable_testing\s*\(|add_test\s*\(|include\s*\(\s*CTest\b)";
    Regex::new(commands).expect("a valid pattern")
});
static OPTION: LazyLock<Regex> =
    LazyLock::new(|| Regex::new(r"(?im)^\s*\w*option\s*\(\s*(\w+)").expect("a valid pattern"));
/// An option with one of these words turns tests off, or turns on more than the ordinary ones.
const UNUSUAL: &str = "NO NOT DISABLE SKIP WITHOUT ONLY USE SYSTEM EXTERNAL INSTALL FUZZ CUDA GPU \
    MPI VALGRIND COVERAGE PERF PERFORMANCE BENCHMARK STRESS LONG SLOW EXTRA INTEGRATION NETWORK";

pub fn part(folder: &Folder) -> Option<Part> {
    let is_outermost = !folder.ancestors().any(|(above, _)| above.has("CMakeLists.txt"));
    if !folder.has("CMakeLists.txt") || !is_outermost {
        return None;
    }
    let lists = folder.paths().filter(|path| {
        (paths::name(path) == "CMakeLists.txt" || paths::extension(path) == "cmake")
            && !paths::is_aside(paths::parent(path))
    });
    let has_tests = lists.into_iter().any(|path| ENABLES_TESTS.is_match(&folder.text(path)));
    let out = format!("~/{}", script::own("cmake-build", folder));
    let options = script::words(test_options(&folder.text("CMakeLists.txt")));
    let compile = format!("cmake --build {out} --parallel \"$(nproc)\"");
    Some(Part {
        fetch: Some(script::with(&[PROVIDE], "provide cmake")),
        // The cache would keep an option's old default. Compiled objects outlast it.
        build: Some(format!(
            "rm -f {out}/CMakeCache.txt && cmake -S . -B {out}{options} \
             -DCMAKE_POLICY_VERSION_MINIMUM=3.5 -DFETCHCONTENT_UPDATES_DISCONNECTED=ON \
             --no-warn-unused-cli && {compile}"
        )),
        // ctest alone would run the programs of an earlier build.
        test: has_tests.then(|| format!("{compile} && cd {out} && ctest --output-on-failure")),
        ..Part::new("CMake", Language::C)
    })
}

fn test_options(lists: &str) -> BTreeSet<String> {
    let builds_tests = |name: &&str| {
        let name = name.to_ascii_uppercase();
        let last = name.rsplit('_').next().unwrap_or_default();
        paths::listed("TEST TESTS TESTING UNITTESTS BUILDTESTS", last)
            && !name.split('_').any(|word| paths::listed(UNUSUAL, word))
    };
    let names = OPTION.captures_iter(lists).filter_map(|found| Some(found.get(1)?.as_str()));
    names.filter(builds_tests).chain(["BUILD_TESTING"]).map(|name| format!("-D{name}=ON")).collect()
}
