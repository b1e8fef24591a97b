//! Small projects with no configuration, through `fullsend verify` and the real tools.

use crate::evidence::local::{Checkout, assert_says};
use std::net::ToSocketAddrs;
use std::process::Command;
use std::sync::LazyLock;
use std::{env, fs};

/// Debian's Java libraries, laid out as a Maven repository.
const JAVA_LIBRARIES: &str = "/usr/share/maven-repo";
const C: [(&str, &str); 2] = [
    ("answer.h", "#define ANSWER 41\n"),
    (
        "check.c",
        "#include <stdio.h>\n#include \"answer.h\"\n\
         int main(void) { printf(\"1..1\\n%sok 1 - answer\\n\", ANSWER == 41 ? \"\" : \"not \"); \
         return ANSWER != 41; }\n",
    ),
];
const JAVA: [(&str, &str); 2] = [
    ("src/main/java/A.java", "class A { static int answer() { return 41; } }\n"),
    (
        "src/test/java/ATest.java",
        "public class ATest { @org.junit.Test public void answer() { \
         org.junit.Assert.assertEquals(41, A.answer()); } }\n",
    ),
];
const NODE: [(&str, &str); 2] = [
    ("answer.js", "module.exports = require('ms')('41ms');\n"),
    (
        "a.test.js",
        "require('node:test')('answer', () => require('assert').equal(require('./dist/answer'), 41));",
    ),
];
const NODE_PACKAGE: &str = r#""name": "small", "dependencies": {"ms": "2.1.3"},
    "scripts": {"postinstall": "mkdir -p dist && cp answer.js dist/", "test": "node --test a.test.js"}"#;
const PYTHON: [(&str, &str); 2] = [
    ("src/small/__init__.py", "ANSWER = 41\n"),
    ("tests/test_it.py", "import six, small\ndef test_answer():\n    assert small.ANSWER == 41\n"),
];

/// The addresses of the registries that npm and pip use here, which may be private ones.
static REGISTRIES: LazyLock<Vec<String>> = LazyLock::new(|| {
    let ask = "npm config get registry; python3 -m pip install --help | grep -A3 -e --index-url";
    let home = tempfile::tempdir().unwrap();
    let mut shell = Command::new("sh");
    shell.args(["-c", ask]).env_clear().env("HOME", home.path()).env("COLUMNS", "500");
    shell.envs(env::vars().filter(|(name, _)| ["PATH", "PYENV_ROOT"].contains(&&**name)));
    let said = String::from_utf8(shell.output().unwrap().stdout).unwrap();
    let hosts = said.split("https://").skip(1).filter_map(|rest| rest.split('/').next());
    let addresses = hosts.flat_map(|host| (host, 443).to_socket_addrs().into_iter().flatten());
    addresses.map(|address| address.to_string()).collect()
});

fn project(files: &[(&str, &str)]) -> Checkout {
    let mut clone = Checkout::new(&format!("allow_hosts = {:?}", *REGISTRIES), files);
    for name in ["SSL_CERT_FILE", "PYENV_ROOT", "RUSTUP_HOME"] {
        clone.user.variables.extend(env::var(name).map(|value| (name, value)));
    }
    clone
}

/// The first file holds the 41 that the test named `answer` expects. A test is only called
/// broken if it passed on the base.
#[track_caller]
fn finds_the_broken_test(code: &[(&str, &str)], rest: &[(&str, &str)]) -> Checkout {
    let (clone, (path, text)) = (project(&[code, rest].concat()), code[0]);
    clone.write(&[(path, &text.replace("41", "42"))]);
    let result = clone.verify("failed");
    assert_says(&result["broken"][0].as_str().unwrap_or_default().to_lowercase().into(), "answer");
    clone.write(&[(path, text)]);
    clone
}

/// A file that nothing loads may be changed, as long as it stays code.
#[track_caller]
fn finds_the_broken_stray(clone: &Checkout, path: &str, code: &str) {
    clone.write(&[(path, code)]);
    assert!(!clone.verify("passed")["said"].as_str().unwrap().contains("ruined"));
    clone.write(&[(path, &format!("{code} )("))]);
    assert_says(&clone.verify("untested")["reason"], &format!("does not test {path}"));
}

#[test]
fn make_sees_a_header_that_the_makefile_forgets() {
    let makefile = ("Makefile", "check: check.o\ntest: check\n\t./check\n");
    let clone = finds_the_broken_test(&C, &[makefile]);
    clone.write(&[("answer.h", "#define ANSWER (40 + 1)\n")]);
    assert_eq!(clone.verify("passed")["ran"], 1);
    clone.write(&[("lib/windows.h", "typedef int word;")]);
    finds_the_broken_stray(&clone, "windows.c", "#include \"windows.h\"\nword unused;");
}

#[test]
fn a_rust_file_outside_the_crate_must_parse() {
    let manifest = "[package]\nname = 'small'\nedition = '2021'\n[lib]\ndoctest = false";
    let clone = project(&[("Cargo.toml", manifest), ("src/lib.rs", "#[test] fn it() {}")]);
    clone.write(&[("rustfmt.toml", "disable_all_formatting = true")]);
    finds_the_broken_stray(&clone, "src/windows.rs", "fn unused() {}");
}

#[test]
#[ignore = "needs scripts/test --all"]
fn a_module_or_typescript_file_that_no_test_loads_must_parse() {
    for version in ["5.6.3", "7"] {
        let tools = format!(r#""devDependencies": {{"typescript": "{version}"}}"#);
        let manifest = format!(r#"{{{tools}, "scripts": {{"test": "node --test"}}}}"#);
        let test = ("a.test.js", "require('node:test')('it', () => {});");
        let clone = project(&[("package.json", &manifest), test]);
        finds_the_broken_stray(&clone, "src/view.tsx", "export const a: unknown = <b />;");
        clone.git("clean -qfd");
        finds_the_broken_stray(&clone, "src/module.js", "import 'fs';");
    }
}

#[test]
#[ignore = "needs scripts/test --all"]
fn cmake() {
    let lists = "cmake_minimum_required(VERSION 3.10)\nproject(a C)\noption(A_TESTS \"\" OFF)\n\
        if(A_TESTS)\nenable_testing()\nadd_executable(check check.c)\nadd_test(answer check)\nendif()\n";
    let clone = finds_the_broken_test(&C, &[("CMakeLists.txt", lists)]);
    clone.write(&[("answer.h", "not code")]);
    clone.verify("failed");
}

#[test]
#[ignore = "needs scripts/test --all"]
fn meson() {
    let build = "project('a', 'c')\ntest('answer', executable('check', 'check.c'))\n";
    finds_the_broken_test(&C, &[("meson.build", build)]);
}

#[test]
fn a_fetch_that_fails_is_named_by_its_part() {
    let result = project(&[("api/Cargo.toml", "[broken")]).verify("untested");
    assert_says(&result["reason"], "Fetching the dependencies for Cargo in api/ failed");
}

#[test]
#[ignore = "needs scripts/test --all"]
fn autotools() {
    let configure = "AC_INIT([a], [1])\nAM_INIT_AUTOMAKE([foreign])\nAC_PROG_CC\n\
        AC_CONFIG_FILES([Makefile])\nAC_OUTPUT\n";
    let makefile = "check_PROGRAMS = answer\nanswer_SOURCES = check.c\nTESTS = answer\n";
    finds_the_broken_test(&C, &[("configure.ac", configure), ("Makefile.am", makefile)]);
}

#[test]
#[ignore = "needs scripts/test --all"]
fn go_in_a_subfolder() {
    let test =
        "package a\nimport \"testing\"\nfunc TestAnswer(t *testing.T) { if A != 41 { t.Fail() } }";
    let code = [("api/a.go", "package a\nvar A = 41\n"), ("api/a_test.go", test)];
    let clone = finds_the_broken_test(&code, &[("api/go.mod", "module example.org/a\n")]);
    finds_the_broken_stray(&clone, "api/a_plan9.go", "package a\nvar B = 1");
}

#[test]
#[ignore = "needs scripts/test --all"]
fn yarn_classic() {
    let manifest = format!("{{{NODE_PACKAGE}}}");
    let lock = ("yarn.lock", "# yarn lockfile v1\n\nms@2.1.3:\n  version \"2.1.3\"\n");
    finds_the_broken_test(&NODE, &[("package.json", &manifest), lock]);
}

#[test]
#[ignore = "needs scripts/test --all"]
fn yarn_modern() {
    let manifest = format!(r#"{{"packageManager": "yarn@4.5.3", {NODE_PACKAGE}}}"#);
    finds_the_broken_test(&NODE, &[("package.json", &manifest)]);
}

#[test]
#[ignore = "needs scripts/test --all"]
fn poetry_with_a_dependency_that_is_then_removed() {
    let manifest = "[tool.poetry]\nname = 'small'\nversion = '1'\n\
        [build-system]\nrequires = ['poetry-core']\nbuild-backend = 'poetry.core.masonry.api'\n\
        [tool.poetry.group.dev.dependencies]\nsix = '^1.10'\n";
    let clone = finds_the_broken_test(&PYTHON, &[("pyproject.toml", manifest)]);
    clone.write(&[("pyproject.toml", &manifest.replace("six = '^1.10'", ""))]);
    clone.verify("failed");
}

#[test]
#[ignore = "needs scripts/test --all"]
fn tox_with_a_tool_that_cannot_be_had() {
    let tox = "[testenv]\ndeps =\n  six\n  ./missing\ncommands = pytest\n[pytest]\naddopts = --timeout=60\n";
    let setup = ("setup.py", "import setuptools\nsetuptools.setup(name='small')\n");
    finds_the_broken_test(&PYTHON, &[("tox.ini", tox), setup]);
}

#[test]
#[ignore = "needs scripts/test --all"]
fn ruby() {
    let spec = "require 'a'\nRSpec.describe('A') { it('has the answer') { expect(A).to eq 41 } }\n";
    let code = [("lib/a.rb", "A = 41\n"), ("spec/a_spec.rb", spec)];
    finds_the_broken_test(&code, &[("Gemfile", "gem 'rspec'\n")]);
}

#[test]
#[ignore = "needs scripts/test --all"]
fn maven() {
    let plugin = |name: &str| {
        let folder = format!("{JAVA_LIBRARIES}/org/apache/maven/plugins/maven-{name}-plugin");
        let versions =
            fs::read_dir(folder).unwrap().map(|it| it.unwrap().file_name().into_string().unwrap());
        let numbers = |it: &String| Vec::from_iter(it.split('.').map(|n| n.parse::<u32>().ok()));
        let version = versions.max_by_key(numbers).unwrap();
        format!(
            "<plugin><artifactId>maven-{name}-plugin</artifactId><version>{version}</version></plugin>"
        )
    };
    let plugins = ["resources", "compiler", "surefire"].map(plugin).concat();
    let central = format!("<id>central</id><url>file://{JAVA_LIBRARIES}</url>");
    let pom = format!(
        "<project><modelVersion>4.0.0</modelVersion><groupId>a</groupId><artifactId>a</artifactId>\
         <version>1</version><properties><maven.compiler.source>8</maven.compiler.source>\
         <maven.compiler.target>8</maven.compiler.target></properties>\
         <repositories><repository>{central}</repository></repositories>\
         <pluginRepositories><pluginRepository>{central}</pluginRepository></pluginRepositories>\
         <dependencies><dependency><groupId>junit</groupId><artifactId>junit</artifactId>\
         <version>4.x</version></dependency></dependencies>\
         <build><plugins>{plugins}</plugins></build></project>"
    );
    let clone = finds_the_broken_test(&JAVA, &[("pom.xml", &pom)]);
    finds_the_broken_stray(&clone, "tools/B.java", "class B extends missing.Base {}");
}

#[test]
#[ignore = "needs scripts/test --all"]
fn gradle_with_a_wrapper_that_cannot_download() {
    let build = format!(
        "apply plugin: 'java'\nrepositories {{ maven {{ url = 'file://{JAVA_LIBRARIES}' }} }}\n\
         dependencies {{ testImplementation 'junit:junit:4.x' }}\n"
    );
    finds_the_broken_test(&JAVA, &[("build.gradle", &build), ("gradlew", "exit 1")]);
}
