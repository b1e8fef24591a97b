//! What is tested is what a fresh clone and set-up would give.

use super::local::{Checkout, assert_says};

const BUILT: &str = "setup = 'mkdir dist && cp src/*.sh dist/'\ntest = 'sh tests/all'";
const FILES: [(&str, &str); 4] = [
    (".gitignore", "dist/\n"),
    ("src/add.sh", "add() { echo 3; }"),
    ("src/more.sh", ""),
    ("tests/all", ". dist/add.sh && . dist/more.sh && [ $(add) = 3 ]"),
];

#[test]
fn built_output_follows_the_change() {
    let clone = Checkout::new(BUILT, &FILES);
    clone.write(&[("src/add.sh", "not ( code")]);
    clone.verify("failed");
    clone.write(&[
        ("src/add.sh", "add() { echo 4; }"),
        ("tests/all", ". dist/add.sh; [ $(add) = 4 ]"),
    ]);
    clone.verify("passed");
    clone.write(&[FILES[1], ("src/new.sh", ""), ("tests/all", ". dist/new.sh")]);
    clone.verify("passed");
}

#[test]
fn the_output_of_a_deleted_file_is_gone() {
    let clone = Checkout::new(BUILT, &FILES);
    clone.git("rm -q src/more.sh");
    clone.verify("failed");
}

#[test]
fn a_file_that_set_up_used_to_make_can_be_committed() {
    let clone = Checkout::new(
        "setup = 'cat src/add.sh; mkdir -p dist; touch dist/old'\ntest = 'cat dist/*'",
        &FILES[1..],
    );
    clone.write(&[("dist/kept", ""), ("src/add.sh", "")]);
    clone.user.configure("[defaults]\nsetup = 'cat src/add.sh; mkdir -p dist; touch dist/old'\ntest = 'cat dist/kept'");
    clone.verify("passed");
}

#[test]
fn set_up_is_repeated_only_for_what_it_read() {
    let clone = Checkout::new(BUILT, &FILES);
    clone.write(&[("README.md", ""), ("tests/new", ""), ("tests/all", "true")]);
    let said = clone.verify("passed")["said"].to_string();
    let keeps_access_times = {
        use std::os::unix::fs::MetadataExt;
        let file = std::fs::File::open(clone.root.join("tests/all")).unwrap();
        file.set_times(std::fs::FileTimes::new().set_accessed(std::time::UNIX_EPOCH)).unwrap();
        std::io::read_to_string(&file).unwrap();
        file.metadata().unwrap().atime() != 0
    };
    assert_eq!(said.contains("Repeating set-up"), !keeps_access_times, "{said}");
}

#[test]
fn a_change_that_breaks_the_build_fails_though_the_tests_would_pass() {
    let clone = Checkout::new("setup = 'sh -n src/add.sh'\ntest = 'true'", &FILES);
    clone.write(&[("src/add.sh", "not ( code")]);
    let result = clone.verify("failed");
    assert_says(&result["reason"], "cannot be set up or built");
    assert_eq!(result["said"].as_str().unwrap().matches("Setting up at").count(), 1);
}

#[test]
fn on_ones_own_clone_a_new_dependency_is_fetched_unasked() {
    let setup = "setup = 'cmp requirements.txt ~/installed || { [ -z \"$FULLSEND_OFFLINE\" ] && cp requirements.txt ~/installed; }'";
    let clone = Checkout::new(
        &format!("{setup}\ntest = 'sh test'"),
        &[("requirements.txt", "one\n"), ("test", "grep one ~/installed")],
    );
    clone.write(&[("requirements.txt", "one\ntwo\n"), ("test", "grep two ~/installed")]);
    clone.verify("passed");
    clone.write(&[("notes", "")]);
    assert!(!clone.verify("passed")["said"].as_str().unwrap().contains("Setting up at"));
}

#[test]
fn a_new_settings_file_at_the_root_repeats_set_up() {
    let clone =
        Checkout::new("setup = 'cat src/add.sh && [ ! -f .buildrc ]'\ntest = 'true'", &FILES);
    clone.write(&[(".buildrc", "")]);
    clone.verify("failed");
}

#[test]
fn what_set_up_installed_of_a_deleted_file_is_gone() {
    let settings = "setup = 'mkdir -p ~/.local/share/app && cp src/* ~/.local/share/app'\ntest = 'sh ~/.local/share/app/more.sh'";
    let clone = Checkout::new(settings, &FILES);
    clone.git("rm -q src/more.sh");
    clone.verify("failed");
}

#[test]
fn what_cargo_no_longer_builds_is_gone() {
    let writes = |name| {
        format!(
            r#"fn main() {{ std::fs::write(std::env::var("OUT_DIR").unwrap() + "/{name}", "").unwrap() }}"#
        )
    };
    let clone = Checkout::new(
        "",
        &[
            ("Cargo.toml", "[package]\nname = 'small'\nedition = '2021'\n[lib]\ndoctest = false"),
            ("build.rs", &writes("old.rs")),
            ("src/lib.rs", r#"include!(concat!(env!("OUT_DIR"), "/old.rs")); #[test] fn it() {}"#),
        ],
    );
    clone.write(&[("build.rs", &writes("new.rs"))]);
    assert_says(&clone.verify("failed")["failures"][0]["output"], "old.rs");
}

#[test]
#[ignore = "needs scripts/test --all"]
fn what_cmake_no_longer_builds_is_gone() {
    let lists = |program| {
        format!(
            "project(small C)\nenable_testing()\nadd_executable({program} t.c)\nadd_test(adds t)\n"
        )
    };
    let clone =
        Checkout::new("", &[("CMakeLists.txt", &lists("t")), ("t.c", "int main() { return 0; }")]);
    clone.write(&[("CMakeLists.txt", &lists("renamed"))]);
    assert_says(&clone.verify("failed")["broken"][0], "adds");
}

#[test]
fn what_set_up_built_in_the_home_folder_follows_the_change() {
    let setup = "setup = '[ -d ~/build ] || cp -r src ~/build'";
    let clone = Checkout::new(&format!("{setup}\ntest = 'sh ~/build/add.sh'"), &FILES);
    clone.write(&[("src/add.sh", "# Harmless.")]);
    clone.verify("passed");
    clone.write(&[("src/add.sh", "not ( code")]);
    clone.verify("failed");
}

#[test]
fn what_set_up_took_from_gits_history_follows_the_change() {
    let setup = "setup = 'mkdir dist && git archive HEAD src | tar -xC dist'";
    let clone = Checkout::new(&format!("{setup}\ntest = 'sh dist/src/add.sh'"), &FILES);
    clone.write(&[("src/add.sh", "# Harmless.")]);
    clone.verify("passed");
    clone.write(&[("src/add.sh", "not ( code")]);
    clone.verify("failed");
}

#[test]
fn git_still_works_when_set_up_is_repeated() {
    let settings = "setup = 'cat src/add.sh && git log -1'\ntest = 'git log -1'";
    let clone = Checkout::new(settings, &FILES);
    clone.write(&[("src/add.sh", "# Harmless.")]);
    assert_says(&clone.verify("passed")["said"], "Repeating set-up");
}
