//! Which runtime is chosen, and what is particular to each.

use super::lab::{Flavour, Lab, SECRET, fails, file, script, sh, this_test};
use super::user::IMAGE;
use fullsend::config::Runtime;
use fullsend::sandbox::{Service, Spec, WorkspaceKind};
use std::fs;
use std::path::Path;
use std::process::Command;
use std::time::Duration;

everywhere!(the_probe_names_what_runs);

async fn the_probe_names_what_runs(lab: Lab) {
    let info = lab.sandboxes.probe(lab.plain_spec().image.as_deref()).await.unwrap();
    let name = if lab.flavour == Flavour::Podman { "podman" } else { "bubblewrap" };
    assert_eq!(info.name, name);
    let has_overlay = lab.flavour == Flavour::Podman || {
        let help = Command::new("bwrap").arg("--help").output().unwrap().stdout;
        lab.flavour != Flavour::Copy && String::from_utf8_lossy(&help).contains("--overlay")
    };
    assert_eq!(info.workspace == WorkspaceKind::Overlay, has_overlay);
    assert!(info.version.starts_with(|c: char| c.is_ascii_digit()), "{info:?}");
    assert_eq!(lab.count("runs"), 0);
}

/// Leaves the process with no programs but these scripts.
fn only(scripts: &[(&str, &str)]) -> impl FnOnce(&mut Command, &Path) {
    move |command, home| {
        scripts.iter().for_each(|(name, text)| script(&home.join("bin").join(name), text));
        command.env("PATH", home.join("bin"));
    }
}

#[test]
fn without_a_runtime_nothing_runs() {
    let bwrap = "echo 'bwrap: setting up uid map: Permission denied' >&2; exit 1";
    Flavour::Overlay.run_with(only(&[("bwrap", bwrap)]), async |lab| {
        let trouble = lab.sandboxes.start(lab.plain_spec()).await.err().unwrap();
        assert_eq!(
            trouble.problem,
            "No sandbox can run. Bubblewrap cannot run here: bwrap: setting up uid map: \
             Permission denied. Podman is not installed."
        );
    });
}

/// The test runs again where a file of its own stands in for the kernel's switch.
#[tokio::test]
async fn apparmor_is_blamed_only_where_it_restricts() {
    const SWITCH: &str = "SANDBOX_TEST_SWITCH";
    if let Ok(switch) = std::env::var(SWITCH) {
        let remedy = Lab::new(Flavour::Overlay).sandboxes.probe(None).await.unwrap_err().remedy;
        let install =
            "`sudo apt-get update && sudo apt-get install -y apparmor-profiles && sudo cp";
        assert_eq!(remedy.contains("AppArmor"), switch == "1");
        return assert_eq!(remedy.contains(install), switch == "1");
    }
    for switch in ["0", "1"] {
        let home = tempfile::tempdir().unwrap();
        let refuse =
            "echo 'bwrap: loopback: Failed RTM_NEWADDR: Operation not permitted' >&2; exit 1";
        script(&home.path().join("bwrap"), refuse);
        fs::write(home.path().join("apparmor_restrict_unprivileged_userns"), switch).unwrap();
        let output = Command::new("bwrap")
            .args(["--dev-bind", "/", "/", "--clearenv", "--setenv", SWITCH, switch])
            .args(["--setenv".as_ref(), "PATH".as_ref(), home.path()])
            .args(["--ro-bind".as_ref(), home.path(), "/proc/sys/kernel".as_ref()])
            .arg(std::env::current_exe().unwrap())
            .args(this_test())
            .output()
            .unwrap();
        assert!(String::from_utf8_lossy(&output.stdout).contains(" 1 passed"), "{output:?}");
    }
}

#[test]
fn a_rootful_engine_is_used_only_by_name() {
    let podman = r#"echo '{"host": {"security": {"rootless": false, "seccompEnabled": true}}}'"#;
    let docker = r#"echo '{"SecurityOptions": ["name=seccomp,profile=builtin"], "MemoryLimit": true,
        "PidsLimit": true, "OperatingSystem": "Docker Desktop"}'"#;
    Flavour::Overlay.run_with(only(&[("podman", podman), ("docker", docker)]), async |lab| {
        let trouble = lab.sandboxes.probe(Some(IMAGE)).await.unwrap_err();
        assert_eq!(trouble.problem, "Podman runs as root here.");
        let lab = lab.with_runtime(Runtime::Podman);
        assert_eq!(lab.sandboxes.probe(None).await.unwrap().name, "podman");
        let lab = lab.with_runtime(Runtime::Docker);
        let info = lab.sandboxes.probe(None).await.unwrap();
        assert_eq!((info.name, info.unenforced.len()), ("docker", 0));
        let services = vec![Service { port: 8100, socket: lab.path("socket") }];
        let refused = lab.sandboxes.start(Spec { services, ..lab.plain_spec() }).await;
        assert!(refused.err().unwrap().problem.contains("virtual machine"));
    });
}

/// Podman takes Docker's arguments, so it stands behind a `docker` that says it is in a VM.
#[test]
#[ignore = "needs scripts/test --all"]
fn an_engine_in_a_vm_serves_the_built_in_agent() {
    let docker = r#"[ "$1" = info ] || exec podman "$@"
        echo '{"SecurityOptions": ["name=seccomp", "name=rootless"], "OperatingSystem": "Docker Desktop"}'"#;
    let arrange = |_: &mut Command, home: &Path| script(&home.join("bin/docker"), docker);
    Flavour::Podman.run_with(arrange, async |lab| {
        let lab = lab.with_runtime(Runtime::Docker);
        let mut sandbox = lab.plain().await;
        sandbox.write_file("new", b"text").await.unwrap();
        assert_eq!(sh(&mut sandbox, "cat README new").await, "hello\ntext");
        assert_eq!(sandbox.export().await.unwrap(), [file("new", "text")]);
        sandbox.stop().await;
    });
}

#[test]
fn a_start_that_fails_gives_the_engines_reason() {
    let podman = r#"[ "$1" = info ] || { echo 'Error: image not known' >&2; exit 125; }
        echo '{"host": {"security": {"rootless": true, "seccompEnabled": true}}}'"#;
    Flavour::Overlay.run_with(only(&[("podman", podman)]), async |lab| {
        let trouble = lab.sandboxes.start(lab.plain_spec()).await.err().unwrap();
        assert_eq!(trouble.problem, "The sandbox did not start: Error: image not known.");
        assert_eq!(lab.count("runs"), 0);
    });
}

#[test]
fn bubblewrap_refuses_nested_user_namespaces() {
    Flavour::Overlay.run(async |lab| {
        let output = fails(&mut lab.plain().await, "unshare --user true").await;
        assert!(output.contains("Operation not permitted"), "{output}");
    });
}

#[test]
fn toolchains_are_visible_and_their_credentials_are_not() {
    const SECRETS: [&str; 5] = [
        ".cargo/credentials.toml",
        ".nvm/v1/etc/npmrc",
        ".local/bin/deploy",
        ".local/share/key",
        ".npmrc",
    ];
    const TOOLS: [&str; 3] = [".cargo/bin/cargo", ".nvm/v1/bin/node", ".local/bin/uv"];
    let arrange = |command: &mut Command, home: &Path| {
        SECRETS.iter().for_each(|path| script(&home.join(path), SECRET));
        TOOLS.iter().for_each(|path| script(&home.join(path), &format!("echo {path}")));
        let folders = TOOLS.map(|tool| home.join(tool).with_file_name(""));
        let folders = folders.into_iter().chain(["/usr/bin".into(), "/bin".into()]);
        command.env("PATH", std::env::join_paths(folders).unwrap());
    };
    Flavour::Overlay.run_with(arrange, async |lab| {
        let (mut sandbox, home) = (lab.plain().await, std::env::home_dir().unwrap());
        assert_eq!(sh(&mut sandbox, "cargo; node; uv").await, TOOLS.join("\n") + "\n");
        // A restart lays them out again, wherever the run has moved or linked their folders.
        let swap = format!("mv {0} /tmp/moved; ln -s /scratch {0}; sleep 1000", home.display());
        assert_eq!(sandbox.run(&swap, Duration::from_secs(1)).await.unwrap().exit, None);
        assert_eq!(sh(&mut sandbox, "ls -A /scratch; uv").await, ".local/bin/uv\n");
        fails(&mut sandbox, "touch \"$(command -v cargo)\"").await;
        for path in SECRETS {
            fails(&mut sandbox, &format!("test -e {}", home.join(path).display())).await;
        }
    });
}

#[test]
fn a_jdk_and_cmake_get_their_own_files_and_maven_not_its_settings() {
    const NEEDED: [&str; 2] = ["jdk/conf/security/java.security", "conda/share/cmake-4.1/Modules"];
    const HIDDEN: [&str; 2] = ["maven/conf/settings.xml", "conda/share/other"];
    let arrange = |command: &mut Command, home: &Path| {
        let tools = ["jdk/bin/java", "maven/bin/mvn", "conda/bin/cmake"];
        let files = NEEDED.into_iter().chain(HIDDEN).chain(tools).chain(["jdk/release"]);
        files.for_each(|path| script(&home.join(path), ""));
        let folders = tools.map(|tool| home.join(tool).with_file_name(""));
        let folders = folders.into_iter().chain(["/usr/bin".into(), "/bin".into()]);
        command.env("PATH", std::env::join_paths(folders).unwrap());
    };
    Flavour::Overlay.run_with(arrange, async |lab| {
        let (mut sandbox, home) = (lab.plain().await, std::env::home_dir().unwrap());
        for (needed, hidden) in NEEDED.into_iter().zip(HIDDEN) {
            sh(&mut sandbox, &format!("test -e {}", home.join(needed).display())).await;
            fails(&mut sandbox, &format!("test -e {}", home.join(hidden).display())).await;
        }
    });
}

#[test]
fn the_hosts_certificates_are_handed_in_without_its_keys() {
    const CERTIFICATE: &str = "-----BEGIN CERTIFICATE-----\nmine\n-----END CERTIFICATE-----\n";
    let arrange = |command: &mut Command, home: &Path| {
        let key =
            ["BEGIN", "END"].map(|edge| format!("-----{edge} PRIVATE KEY-----\n")).join(SECRET);
        fs::write(home.join("bundle.pem"), [&key, CERTIFICATE, &key].concat()).unwrap();
        command.env("SSL_CERT_FILE", home.join("bundle.pem"));
    };
    Flavour::Overlay.run_with(arrange, async |lab| {
        let _listener = std::os::unix::net::UnixListener::bind(lab.path("socket")).unwrap();
        let services = vec![Service { port: 8100, socket: lab.path("socket") }];
        let mut sandbox = lab.start(Spec { services, ..lab.plain_spec() }).await;
        assert_eq!(sh(&mut sandbox, "cat $PIP_CERT").await, CERTIFICATE);
    });
}
