//! Real package clients in a sandbox, against a registry that only the host can sign in to.

use super::lab::*;
use super::registry_server::{Server, TOKEN, User};
use fullsend::domain::{Trouble, TroubleKind};
use fullsend::gateway::Reach;
use fullsend::sandbox::Spec;
use std::path::Path;

everywhere!(a_registry_is_read_with_a_login_that_stays_outside);

const NPMRC: (&str, &str) =
    (".npmrc", "@acme:registry=URL/npm/\n//PLACE/npm/:_authToken=${LOGIN}\n");
/// A search for the token, and for the start of `me:TOKEN` in Base64, that does not hold either.
const NO_TOKEN: &str = "! { env; cat /sandbox/inbox/cert*; grep -rah '' ~ /workspace; } \
    | grep -aE 'made-up-registr[y]|bWU6bWFkZS11c[C]'";

async fn a_registry_is_read_with_a_login_that_stays_outside(lab: Lab) {
    let server = Server::start(&lab, "http://127.0.0.1").await;
    server.put("npm/page", "hello");
    let user = User::with_files(&lab, &server, &[NPMRC]);
    let get = "url=$(sed -n 's/.*registry=//p' ~/.npmrc)page; unset http_proxy
        if command -v curl >/dev/null; then curl -fsS $url; else wget -qO- $url; fi";
    let (set_up, spec) = user.connect(Reach::Public, lab.plain_spec());
    assert_eq!(sh(&mut lab.start(spec).await, &format!("{get} && {NO_TOKEN}")).await, "hello");

    let (tests, spec) = user.connect(Reach::AllowedHosts, lab.plain_spec());
    assert_eq!(tests.fingerprint(), set_up.fingerprint());
    fails(&mut lab.start(spec).await, get).await;
    assert_eq!(*server.seen.lock().unwrap(), ["GET /npm/page signed"]);
}

#[test]
#[ignore = "needs scripts/test --all"]
fn the_login_is_only_for_reading_the_registry() {
    Flavour::Overlay.run(async |lab| {
        for origin in ["https://localhost", "https://127.0.0.2", "http://127.0.0.2"] {
            let (server, other) =
                (Server::start(&lab, origin).await, Server::start(&lab, "http://127.0.0.1").await);
            let (url, elsewhere) = (&server.url, &other.url);
            server.put("admin", "private");
            server.put("npm/echo", &format!("You sent {TOKEN}."));
            server.put("npm/moved", &format!("{elsewhere}/open/file"));
            server.put("npm/upwards", &format!("{url}/admin"));
            other.put("open/file", "moved");
            let both = format!("{}registry={elsewhere}/open/", NPMRC.1);
            let user = User::with_files(&lab, &server, &[(".npmrc", &both)]);
            let (network, spec) = user.connect(Reach::Public, lab.plain_spec());
            let mut sandbox = lab.start(spec).await;
            assert_eq!(
                sh(&mut sandbox, &format!("curl -sS {url}/npm/echo")).await,
                "You sent redacted."
            );
            assert_eq!(sh(&mut sandbox, &format!("curl -sSL {url}/npm/moved")).await, "moved");
            assert_eq!(*other.seen.lock().unwrap(), ["GET /open/file"]);
            for request in [
                "admin",
                "npm-other",
                "npm/../admin",
                "npm/%2e%2e/admin",
                "npm/..%2fadmin",
                "npm/..%252fadmin",
                "npm/..\\;/admin",
                "npm/upwards",
                "npm/echo -X PUT",
            ] {
                let said =
                    sh(&mut sandbox, &format!("curl -sSL --path-as-is {url}/{request}")).await;
                assert!(said.contains("only read, below its own path"), "{request}: {said}");
            }
            let signed = ["echo", "moved", "upwards"].map(|path| format!("GET /npm/{path} signed"));
            assert_eq!(*server.seen.lock().unwrap(), signed);
            let trouble = network.explain(Trouble::new(TroubleKind::Setup, "It failed.", ""));
            assert!(trouble.output.unwrap().contains(&format!("PUT {url}/npm/echo was refused")));
            assert!(user.offered.lock().unwrap().is_empty());
        }
    });
}

/// `online` runs as a set-up, and then `offline` as a test. Both have to print `wanted`.
fn installs(
    settings: &[(&str, &str)],
    project: &[(&str, &str)],
    [online, offline]: [&str; 2],
    wanted: &str,
) {
    let tools = |command: &mut std::process::Command, _: &Path| {
        command.env("FULLSEND_TEST_TOOLS", std::env::var("FULLSEND_TEST_TOOLS").unwrap());
    };
    Flavour::Overlay.run_with(tools, async |lab| {
        let tools =
            Path::new(&std::env::var("FULLSEND_TEST_TOOLS").unwrap()).join("registry-clients");
        let programs = [
            "bin/uv",
            "node_modules/.bin/pnpm",
            "node_modules/yarn/bin/yarnpkg",
            "node_modules/yarn-berry/bin/yarn.js",
        ];
        let files: Vec<_> = project.iter().map(|(path, text)| file(path, text)).collect();
        let spec = Spec {
            programs: programs.map(|it| tools.join(it)).into(),
            ..lab.spec(&lab.commit(&files))
        };
        for origin in ["https://localhost", "http://127.0.0.1", "https://127.0.0.2"] {
            // These send nothing for loopback through a proxy, and only 127.0.0.1 is relayed.
            if (online.starts_with("go ") || online.starts_with("bundle "))
                && origin.ends_with(".2")
            {
                continue;
            }
            let server = Server::start(&lab, origin).await.with_packages();
            let user = User::with_files(&lab, &server, settings);
            let wanted = wanted.replace("URL", &server.url);
            let (_network, connected) = user.connect(Reach::Public, spec.clone());
            let mut sandbox = lab.start(connected).await;
            let said = sh(&mut sandbox, online).await;
            assert!(said.contains(&wanted), "{said}");
            sh(&mut sandbox, NO_TOKEN).await;
            assert!(server.seen.lock().unwrap().iter().all(|request| request.ends_with("signed")));

            sh(&mut sandbox, "tar -czf /scratch/kept --exclude .git -C / workspace sandbox/home")
                .await;
            let kept = sandbox.read_file("/scratch/kept", 1 << 27).await.unwrap().unwrap();
            let (_network, connected) = user.connect(Reach::AllowedHosts, spec.clone());
            let mut sandbox = lab.start(connected).await;
            sandbox.write_file("/scratch/kept", &kept).await.unwrap();
            server.seen.lock().unwrap().clear();
            let said = sh(
                &mut sandbox,
                &format!("tar -xzf /scratch/kept -C / --skip-old-files; {offline}"),
            )
            .await;
            assert!(said.contains(&wanted), "{said}");
            assert!(server.seen.lock().unwrap().is_empty());
        }
    });
}

const PACKAGE: (&str, &str) = ("package.json", r#"{"dependencies": {"@acme/tiny": "1.0.0"}}"#);

#[test]
#[ignore = "needs scripts/test --all"]
fn npm() {
    let commands = [
        "npm install --no-audit --no-update-notifier && cat *lock.json",
        "npm ci --offline && cat *lock.json",
    ];
    installs(&[NPMRC], &[PACKAGE], commands, "\"URL/tarballs/tiny-1.0.0.tgz\"");
}

#[test]
#[ignore = "needs scripts/test --all"]
fn pnpm_and_yarn_1() {
    let both = |flags: &str| {
        format!(
            "rm -rf node_modules; CI= pnpm install {flags} && rm -r node_modules && yarnpkg {flags} && cat yarn.lock"
        )
    };
    let quiet = (".yarnrc", "disable-self-update-check true\n");
    let project = [PACKAGE, quiet, (".npmrc", "update-notifier=false")];
    installs(&[NPMRC], &project, [&both(""), &both("--offline")], "URL/tarballs/");
}

#[test]
#[ignore = "needs scripts/test --all"]
fn yarn_4() {
    let settings =
        "npmScopes:\n  acme:\n    npmRegistryServer: URL/npm\n    npmAuthToken: ${LOGIN}\n";
    let run = "export YARN_ENABLE_TELEMETRY=0; yarn.js install --no-immutable && yarn.js node -p 'require(\"@acme/tiny\") + \"!\"'";
    installs(&[(".yarnrc.yml", settings)], &[PACKAGE, ("yarn.lock", "")], [run, run], "42!");
}

#[test]
#[ignore = "needs scripts/test --all"]
fn pip_and_uv_pip() {
    let settings = [
        (".config/pip/pip.conf", "[global]\nindex-url = URL/pypi/simple\n"),
        (
            ".netrc",
            "machine localhost login me password TOKEN\nmachine 127.0.0.1\n login me\n password TOKEN\nmachine 127.0.0.2 login me password TOKEN",
        ),
    ];
    let online = "PYTHON=$(python3 -c 'import sys; print(sys.executable)')
        $PYTHON -m pip install --disable-pip-version-check --target a tiny && uv pip install --target b tiny && cat ?/tiny.py";
    installs(
        &settings,
        &[],
        [online, "uv pip install --offline --target c tiny && cat c/tiny.py"],
        "ANSWER = 42",
    );
}

#[test]
#[ignore = "needs scripts/test --all"]
fn uv() {
    let settings = [
        (
            ".config/uv/uv.toml",
            "[[index]]\nurl = 'URL/pypi/simple'\ndefault = true\nauthenticate = 'always'\n",
        ),
        (
            ".netrc",
            "machine localhost login me password TOKEN machine 127.0.0.1 login me password TOKEN machine 127.0.0.2 login me password TOKEN",
        ),
    ];
    let project =
        ("pyproject.toml", "[project]\nname = 'app'\nversion = '1'\ndependencies = ['tiny']\n");
    let offline = "rm -r .venv && uv sync --offline --locked && cat uv.lock";
    installs(&settings, &[project], ["uv sync && cat uv.lock", offline], "URL/files/tiny-1.0");
}

#[test]
#[ignore = "needs scripts/test --all"]
fn cargo() {
    let settings = [
        (
            ".cargo/config.toml",
            "source.crates-io.replace-with = 'acme'\nregistries.acme.index = 'sparse+URL/cargo/index/'\n",
        ),
        (".cargo/credentials.toml", "registries.acme.token = 'TOKEN'\n"),
    ];
    let project = [
        ("Cargo.toml", "[package]\nname = 'app'\n[dependencies]\ntiny = '1'\n"),
        ("src/lib.rs", ""),
    ];
    installs(&settings, &project, ["cargo fetch", "cargo tree --offline"], "tiny v1.0.0");
}

#[test]
#[ignore = "needs scripts/test --all"]
fn go() {
    let settings = [
        (".config/go/env", "GOPROXY=URL/go,off\nGONOSUMDB=example.org\n"),
        (
            ".netrc",
            "machine localhost login me password TOKEN machine 127.0.0.1 login me password TOKEN",
        ),
    ];
    let run = "go mod download -json example.org/tiny@v1.0.0";
    installs(&settings, &[("go.mod", "module app\n")], [run, run], "\"Sum\": \"h1:");
}

#[test]
#[ignore = "needs scripts/test --all"]
fn bundler() {
    let settings = "---\nBUNDLE_MIRROR__ALL: \"URL/gems/\"\nBUNDLE_LOCALHOST: me:TOKEN\nBUNDLE_127__0__0__1: me:TOKEN\n";
    let project = ("Gemfile", "source 'https://gems.example'\ngem 'tiny'\n");
    let commands =
        ["bundle install && cat Gemfile.lock", "bundle install --local && cat Gemfile.lock"];
    installs(&[(".bundle/config", settings)], &[project], commands, "tiny (1.0.0)");
}

const MAVEN_SETTINGS: (&str, &str) = (
    ".m2/settings.xml",
    "<settings><mirrors><mirror><id>acme</id><mirrorOf>*</mirrorOf><url>URL/maven</url></mirror></mirrors>
     <servers><server><id>acme</id><username>me</username><password>${env.LOGIN}</password></server></servers></settings>",
);

#[test]
#[ignore = "needs scripts/test --all"]
fn maven() {
    let pom = "<project><modelVersion>4.0.0</modelVersion><artifactId>app</artifactId>
        <parent><groupId>acme</groupId><artifactId>parent</artifactId><version>1</version></parent></project>";
    let commands = ["unset JAVA_TOOL_OPTIONS; mvn -B validate", "mvn -B -o validate"];
    installs(&[MAVEN_SETTINGS], &[("pom.xml", pom)], commands, "BUILD SUCCESS");
}

#[test]
#[ignore = "needs scripts/test --all"]
fn gradle() {
    let build = "repositories { mavenCentral() }\nconfigurations { wanted }
        dependencies { wanted 'acme:parent:1@pom' }
        def files = configurations.wanted\ntask fetch { doLast { println files.singleFile.name } }";
    let commands = [
        "unset JAVA_TOOL_OPTIONS; gradle --no-daemon -q fetch",
        "gradle --no-daemon --offline -q fetch",
    ];
    installs(&[MAVEN_SETTINGS], &[("build.gradle", build)], commands, "parent-1.pom");
}

#[test]
#[ignore = "needs scripts/test --all"]
fn a_plain_java_program() {
    let program = "class Get { public static void main(String[] url) throws Exception {
        new java.net.URL(url[0]).openStream().transferTo(System.out); } }";
    let online = "java Get.java $(sed -n 's/.*registry=//p' ~/.npmrc)@acme/tiny | tee page";
    installs(
        &[NPMRC],
        &[("Get.java", program)],
        [online, "[ -z \"$JAVA_TOOL_OPTIONS\" ] && cat page"],
        "dist-tags",
    );
}
