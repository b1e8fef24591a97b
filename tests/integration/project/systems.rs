//! The commands of Make, CMake, Meson, Maven, Gradle and Ruby.

use super::support::*;

#[test]
fn no_command_is_made_up() {
    let makefile = ("Makefile", "test := 1\n.PHONY: check\n# test:\nall:\n\ttest: x\n");
    let files = [makefile, ("pyproject.toml", "[tool.ruff]"), ("requirements.txt", "sphinx")];
    let project = recognise(&files);
    assert_eq!((project.parts, project.image.as_str()), (vec![], "docker.io/library/debian"));
}

#[test]
fn the_test_command_is_the_projects_own() {
    let (source, ruby) = (("a.c", ""), ("test/a_test.rb", ""));
    let cases: [(&[_], _); 12] = [
        (&[("Makefile", "lint check:\r\n\tsh t\r\n")], "make -k check"),
        (&[("Makefile", "app: a.o\ntest:\n\t./app"), source], "make -k app test"),
        (&[("Makefile", "install: a.o\ntest:\n"), source], "make -k test"),
        (&[("test/Makefile", "test:\n"), source], "cd test && make -k test"),
        (&[("configure.ac", ""), ("Makefile.am", "")], "make -k all check"),
        (&[("meson.build", ""), ("tests/meson.build", "  test('a', a)")], "meson test"),
        (&[("pom.xml", ""), ("mvnw", "")], "PATH=~/.tools/mvnw:\"$PATH\" mvn -B"),
        (&[("build.gradle.kts", "")], "--continue"),
        (
            &[("Gemfile", "gem 'rspec'"), ("Gemfile.lock", ""), ("spec/a_spec.rb", "")],
            "bundle exec rspec",
        ),
        (&[("Rakefile", "task \"spec\" do"), ("spec/all.rb", "")], "rake spec"),
        (&[("Rakefile", "Rake::TestTask.new"), ruby], "rake test"),
        (&[("a.gemspec", ""), ruby], "ruby -Ilib -Itest"),
    ];
    for (files, test) in cases {
        let part = only_part(files);
        assert_has(&part.test, test);
        assert_eq!(part.folder, "");
    }
}

#[test]
fn cmake_is_asked_for_the_ordinary_tests() {
    let lists = "option(A_BUILD_TESTS \"\" OFF)\nOPTION( A_FUZZ_TESTS)\noption(A_DISABLE_TESTS)\n\
        option(A_LATEST)\nenable_testing()";
    assert_has(
        &only_part(&[("CMakeLists.txt", lists)]).build,
        "build -DA_BUILD_TESTS=ON -DBUILD_TESTING=ON -DCMAKE",
    );
}

#[test]
fn only_a_committed_lock_file_is_updated() {
    for (manifest, lock) in
        [("Cargo.toml", "Cargo.lock"), ("package.json", "yarn.lock"), ("setup.py", "poetry.lock")]
    {
        assert!(only_part(&[(manifest, "")]).lock.is_none());
        assert!(only_part(&[(manifest, ""), (lock, "")]).lock.is_some());
    }
}
