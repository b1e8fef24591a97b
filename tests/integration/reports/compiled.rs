use super::check;

#[test]
#[ignore = "needs scripts/test --all"]
fn cargo() {
    let library = r#"
/// ```
/// assert!(true);
/// ```
/// ```compile_fail
/// nonsense
/// ```
pub fn add() {}
#[test] fn bad() { println!("test fake ... ok"); panic!() }
#[test] fn good() { assert!(!std::env::vars().any(|it| it.1.contains("fullsend-hooks"))); print!("noise") }
#[test] #[ignore = "later"] fn later() {}
#[test] #[should_panic] fn panics() { panic!() }
"#;
    let quits = r#"#[test] fn a() { if std::env::var("ABORT").is_ok() { std::process::abort() } std::process::exit(0) }"#;
    let manifest = "[package]\nname = 'x'\nedition = '2021'
[[test]]\nname = 'quits'\ntest = false\n[[test]]\nname = 'broken'\ntest = false";
    let files = [
        ("Cargo.toml", manifest),
        ("src/lib.rs", library),
        ("tests/quits.rs", quits),
        ("tests/broken.rs", "?"),
    ];
    let unit = "- x > src/lib.rs > bad\n+ x > src/lib.rs > good\n~ x > src/lib.rs > later\n+ x > src/lib.rs > panics";
    let all = format!("+ x > doc > src/lib.rs - add\n+ x > doc > src/lib.rs - add (2)\n{unit}");
    let ended = "+ quits > tests/quits.rs > a\n! quits > tests/quits.rs > The test binary ended before its last test.";
    check(
        &files,
        ":",
        &[
            ("cargo test --workspace --no-fail-fast", 101, &all),
            (
                "cargo test -q --color always -- --color always --nocapture --test-threads 1",
                101,
                &format!("{unit}\nstopped"),
            ),
            ("cargo test --test quits -- --test-threads 1", 0, ended),
            ("ABORT=1 cargo test --no-fail-fast --test quits -- --test-threads 1", 101, ended),
            (
                "cargo test --test broken",
                101,
                "! Cargo could not compile `x` (test \"broken\").\nstopped",
            ),
            ("cargo test --lib none", 0, ""),
        ],
    );
}

#[test]
#[ignore = "needs scripts/test --all"]
fn go() {
    let test =
        |imports: &str, body: &str| format!("package p\nimport (\"testing\"; {imports})\n{body}");
    let mixed = r#"func TestBad(t *testing.T) { t.Run("one case", func(t *testing.T) { t.Error("why") }) }
        func TestGood(t *testing.T) {}
        func TestLater(t *testing.T) { t.Skip() }"#;
    let files = [
        ("go.mod", "module m\ngo 1.19"),
        ("mixed/a_test.go", &test("", mixed)),
        ("broken/a_test.go", &test("", "func TestA(t *testing.T) { missing() }")),
        ("panics/a_test.go", &test("", "func TestA(t *testing.T) { panic(1) }")),
        ("quits/a_test.go", &test("\"syscall\"", "func TestA(t *testing.T) { syscall.Exit(0) }")),
        ("none/a.go", "package p"),
    ];
    let all = "- m/mixed > TestBad\n- m/mixed > TestBad/one_case\n+ m/mixed > TestGood\n~ m/mixed > TestLater";
    check(
        &files,
        ":",
        &[
            ("go test ./mixed ./none", 1, all),
            (
                "go test -v ./mixed ./broken",
                1,
                &format!("{all}\n! m/broken > The package failed outside its tests."),
            ),
            (
                "go test ./panics",
                1,
                "- m/panics > TestA\n! m/panics > The package failed outside its tests.",
            ),
            ("go test ./quits", 0, "! m/quits > TestA > The test binary ended during this test."),
            ("go test ./none", 0, ""),
            ("go test ./mixed | grep -q '^--- FAIL: TestBad'", 0, "no report"),
        ],
    );
}

#[test]
#[ignore = "needs scripts/test --all"]
fn ctest_and_automake() {
    let lists = r#"cmake_minimum_required(VERSION 3.16)
project(x NONE)
enable_testing()
add_test(NAME bad COMMAND sh -c "echo 1..1; echo not ok 1; false")
add_test(NAME good COMMAND true)
add_test(NAME later COMMAND true)
set_tests_properties(later PROPERTIES DISABLED ON)
add_test(NAME unbuilt COMMAND missing)"#;
    let files = [
        ("CMakeLists.txt", lists),
        (
            "configure.ac",
            "AC_INIT([x],[1])\nAM_INIT_AUTOMAKE([foreign])\nAC_CONFIG_FILES([Makefile])\nAC_OUTPUT",
        ),
        ("Makefile.am", "TESTS = bad good later\n"),
        ("bad", "#!/bin/sh\nexit 1"),
        ("good", "#!/bin/sh"),
        ("later", "#!/bin/sh\nexit 77"),
    ];
    let all = "- bad\n+ good\n~ later";
    check(
        &files,
        "cmake -B build && autoreconf -i && ./configure",
        &[
            ("ctest --test-dir build --output-on-failure -E unbuilt", 8, all),
            ("cd build && ctest", 8, &format!("{all}\n! unbuilt > The test could not be started.")),
            ("ctest --test-dir build --stop-on-failure", 8, "- bad\nstopped"),
            ("ctest --test-dir build -R none", 0, ""),
            ("make -k check", 2, "- bad\n+ good\n~ later\nstopped"),
        ],
    );
}

const JAVA: [(&str, &str); 3] = [
    (
        "src/test/java/MixedTest.java",
        "import org.junit.*; public class MixedTest { @Test public void bad() { Assert.fail(); }
         @Test public void good() {} @Ignore @Test public void later() {} }",
    ),
    (
        "src/test/java/Hook.java",
        "import org.junit.*; public class Hook { @BeforeClass public static void up() { Assert.fail(); }
         @Test public void a() {} }",
    ),
    (
        "src/test/java/Quits.java",
        "public class Quits { @org.junit.Test public void a() { System.exit(0); } }",
    ),
];
const MIXED_JAVA: &str = "- MixedTest > bad\n+ MixedTest > good\n~ MixedTest > later";

#[test]
#[ignore = "needs scripts/test --all"]
fn maven() {
    let plugin = |name: &str| {
        let versions =
            format!("/usr/share/maven-repo/org/apache/maven/plugins/maven-{name}-plugin");
        format!(
            "sed -i \"s|<plugins>|&<plugin><artifactId>maven-{name}-plugin</artifactId><version>$(ls {versions} | sort -V | tail -1)</version></plugin>|\" pom.xml"
        )
    };
    let pom = "<project><modelVersion>4.0.0</modelVersion><groupId>x</groupId><artifactId>x</artifactId>
        <version>1</version><properties><maven.compiler.source>8</maven.compiler.source>
        <maven.compiler.target>8</maven.compiler.target></properties><build><plugins></plugins></build>
        <dependencies><dependency><groupId>junit</groupId><artifactId>junit</artifactId>
        <version>4.x</version></dependency></dependencies></project>";
    let stale = "<testsuite><testcase classname='Old' name='committed'/></testsuite>";
    let more = [
        ("pom.xml", pom),
        (".mvn/maven.config", "-o\n-B\n-Dmaven.repo.local=/tmp/m2"),
        ("target/surefire-reports/TEST-Old.xml", stale),
    ];
    let setup = ["compiler", "resources", "surefire"].map(plugin).join(" && ");
    check(
        &[&JAVA[..], &more].concat(),
        &format!("cp -rs /usr/share/maven-repo /tmp/m2 && {setup}"),
        &[
            ("mvn -fae test", 1, MIXED_JAVA),
            ("mvn -q test -Dtest=Hook", 1, "! Hook > The class failed outside its tests."),
            ("mvn test -Dtest=Quits", 1, "! A test process ended before its last test."),
            (
                "echo '?' >src/test/java/Broken.java; mvn test",
                1,
                "! The goal testCompile of x failed.",
            ),
        ],
    );
}

#[test]
#[ignore = "needs scripts/test --all"]
fn gradle() {
    let build = "apply plugin: 'java'
        dependencies { testImplementation files('/usr/share/java/junit4.jar', '/usr/share/java/hamcrest.jar') }";
    let good = "gradle --offline test --tests MixedTest.good";
    check(
        &[&JAVA[..], &[("build.gradle", build)]].concat(),
        ":",
        &[
            (good, 0, "+ MixedTest > good"),
            (good, 0, "+ MixedTest > good"),
            ("gradle --offline --continue test --tests MixedTest", 1, MIXED_JAVA),
            (
                "echo '?' >src/test/java/Broken.java; gradle --offline --continue test",
                1,
                "! The task ':compileTestJava' failed.",
            ),
        ],
    );
}
