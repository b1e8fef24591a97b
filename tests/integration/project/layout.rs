//! Projects in subfolders, and several in one repository.

use super::support::*;

const TESTS: (&str, &str) = ("tests/test_it.py", "");

#[test]
fn each_language_and_folder_gets_a_part_and_each_file_its_own() {
    let project = recognise(&[
        ("Cargo.toml", ""),
        ("pyproject.toml", "[project]"),
        TESTS,
        ("web app/package.json", PACKAGE),
        ("services/api/go.mod", ""),
    ]);
    assert_eq!(project.image, "docker.io/library/rust");
    assert_eq!(project.parts[3].test.as_deref(), Some("cd 'web app' && npm test"));
    for (path, owners) in [
        ("src/lib.rs", &["Cargo"][..]),
        ("tool.py", &["Python"]),
        ("data.json", &["Cargo", "Python"]),
        ("web app/native.rs", &["npm in web app/"]),
        ("web apples/x.rs", &["Cargo"]),
        ("services/api/main.go", &["Go in services/api/"]),
        ("README.md", &[]),
        ("docs/figure.svg", &[]),
    ] {
        assert_eq!(Vec::from_iter(project.parts_for(path).iter().map(|it| &it.name)), owners);
    }
    assert!(recognise(&[("backend/package.json", PACKAGE)]).parts_for("main.js").is_empty());
}

#[test]
fn examples_fixtures_and_vendored_code_are_no_parts() {
    for folder in ["examples/a", "docs", "tests/app", "src/__fixtures__", "vendor/x", ".github/a"] {
        assert_eq!(names(&[(&format!("{folder}/package.json"), PACKAGE)]), [""; 0], "{folder}");
    }
}

#[test]
fn a_workspace_covers_its_members_and_no_more() {
    let cargo = ("Cargo.toml", "[workspace]\nmembers = ['a']\nexclude = ['b']");
    let crates = [("a/Cargo.toml", ""), ("b/Cargo.toml", ""), ("c/Cargo.toml", "[workspace]")];
    assert_eq!(names(&[&[cargo], &crates[..]].concat()), ["Cargo", "Cargo in b/", "Cargo in c/"]);

    let packages = [("p/a/package.json", PACKAGE), ("p/b/package.json", PACKAGE)];
    let npm = [("package.json", r#"{"workspaces": ["./p/*", "!p/b"]}"#)];
    assert_eq!(names(&[npm.as_slice(), &packages].concat()), ["npm", "npm in p/b/"]);
    let lock = ("pnpm-lock.yaml", "importers:\r\n  p/a: {}");
    let pnpm = [("package.json", "{}"), ("pnpm-workspace.yaml", ""), lock];
    assert_eq!(names(&[pnpm.as_slice(), &packages].concat()), ["pnpm", "npm in p/b/"]);

    let pom = "<project><modules><module>a</module><!-- <module>b</module> --></modules></project>";
    let poms = [("pom.xml", pom), ("a/pom.xml", ""), ("b/pom.xml", ""), ("build.gradle", "")];
    assert_eq!(names(&poms), ["Maven", "Maven in b/"]);
    let gradle = [("settings.gradle.kts", ""), ("a/build.gradle", ""), ("b/settings.gradle", "")];
    assert_eq!(names(&gradle), ["Gradle", "Gradle in b/"]);
    assert_eq!(names(&[("CMakeLists.txt", ""), ("src/CMakeLists.txt", "")]), ["CMake"]);
}

#[test]
fn each_go_module_is_tested_even_if_the_workspace_leaves_it_out() {
    let work = ("go.work", "use (\n\t./a // ./b\n)");
    let parts = recognise(&[work, ("a/go.mod", ""), ("b/go.mod", "")]).parts;
    assert_has(&parts[0].test, "cd a && go test");
    assert_has(&parts[1].test, "cd b && GOWORK=off go test");
}

#[test]
fn a_part_without_tests_is_named_but_not_set_up() {
    let parts = recognise(&[("Cargo.toml", ""), ("web/package.json", "{}")]).parts;
    assert_eq!(
        (parts[1].name.as_str(), &parts[1].fetch, &parts[1].test),
        ("npm in web/", &None, &None)
    );
    assert!(only_part(&[("package.json", "{}")]).fetch.is_some());
}

#[test]
fn a_python_project_inside_another_is_left_to_its_own_environment() {
    let inner = [("plugin/setup.py", ""), ("plugin/test_it.py", "")];
    let parts = recognise(&[&[("setup.py", ""), TESTS], &inner[..]].concat()).parts;
    assert_has(&parts[0].test, "--ignore=plugin");
    assert_has(&parts[1].test, "cd plugin && . ~/.venv-");
}

#[test]
fn a_makefile_that_wraps_another_system_is_no_part() {
    let wrapper = ("Makefile", "test:\n\tcd api && go test ./...\n");
    assert_eq!(names(&[wrapper, ("go.mod", "")]), ["Go"]);
    assert_eq!(names(&[wrapper, ("api/go.mod", "")]), ["Go in api/"]);
    assert_eq!(names(&[wrapper, ("web/package.json", PACKAGE)]), ["Make", "npm in web/"]);
    let compiles = [("Makefile", "test: a.o\n\t$(CC) a.o\n"), ("a.c", "")];
    assert_eq!(names(&[&compiles[..], &[("go.mod", "")]].concat()), ["Go", "Make"]);
    assert_eq!(names(&[&compiles[..], &[("CMakeLists.txt", "")]].concat()), ["Make"]);
    assert_eq!(
        names(&[&compiles[..], &[("CMakeLists.txt", "include(CTest)")]].concat()),
        ["CMake"]
    );

    let part = only_part(&[wrapper, ("package.json", "{}")]);
    assert_eq!((part.name.as_str(), part.test.as_deref()), ("npm", Some("make -k test")));
}
