//! Commands and files, through the one shell.

use super::lab::{Lab, PATIENCE, Sleeper, fails, script, sh, this_test, until};
use fullsend::domain::TroubleKind;
use fullsend::sandbox::{SCRATCH, Spec, WORKSPACE, quote};
use std::process::{Command, Stdio};
use std::time::Duration;

everywhere!(
    each_command_starts_afresh_in_the_checkout,
    nothing_that_a_command_does_wedges_the_shell,
    long_output_keeps_its_head_and_tail,
    any_text_is_one_word,
    a_time_out_kills_and_the_files_stay,
    an_abandoned_command_does_not_hold_up_the_next,
    lines_are_streamed,
    files_go_in_and_out,
    variables_and_programs_are_handed_in,
    stop_and_drop_leave_nothing,
    nothing_survives_a_killed_daemon,
);

async fn each_command_starts_afresh_in_the_checkout(lab: Lab) {
    // The thread that asked for it ends at once, and the sandbox must not end with it.
    let (handle, spec) = (tokio::runtime::Handle::current(), lab.plain_spec());
    let (sandboxes, (send, receive)) = (lab.sandboxes.clone(), tokio::sync::oneshot::channel());
    std::thread::spawn(move || send.send(handle.block_on(sandboxes.start(spec))).ok());
    let mut sandbox = receive.await.unwrap().unwrap();
    let run = sandbox.run("cat README; cd /; export A=1; echo no >&2; exit 7", PATIENCE).await;
    let run = run.unwrap();
    assert_eq!((run.exit, run.output.as_str()), (Some(7), "hello\nno\n"));
    assert_eq!(sh(&mut sandbox, "cat; printf %s $PWD$A").await, WORKSPACE);
    assert_eq!(sh(&mut sandbox, "echo a >/dev/stderr; [[ a == a ]]").await, "a\n");
    // A shell's background job would inherit an ignored SIGINT, which breaks projects' tests.
    assert_eq!(sandbox.run("kill -INT $$; true", PATIENCE).await.unwrap().exit, Some(130));
}

async fn nothing_that_a_command_does_wedges_the_shell(lab: Lab) {
    let mut sandbox = lab.plain().await;
    let too_long = format!("echo {}", "x".repeat(200_000));
    for command in [
        "sleep 1000 &",
        "exit",
        "echo 'unclosed",
        "cat <<END\nunfinished",
        "if then fi (",
        "exec >&- 2>&-",
        "head -c 300000 /dev/urandom",
        r"printf '\377%032d000' 0; printf '\377'",
        "echo a\0b",
        &too_long,
        "",
        "kill -9 -1; kill -9 1; kill -STOP 1",
        "kill -9 0",
        "kill -INT 0",
        "rm -rf /workspace/* /tmp/* /scratch/* ~/.??*",
    ] {
        let run = sandbox.run(command, PATIENCE).await.unwrap();
        assert!(run.exit.is_some(), "{run:?}");
        assert_eq!(sh(&mut sandbox, "echo alive").await, "alive\n", "after {command:.40}");
    }
}

async fn long_output_keeps_its_head_and_tail(lab: Lab) {
    let command = "echo first; head -c 5000000 /dev/zero | tr '\\0' x; echo; echo last";
    let output = sh(&mut lab.plain().await, command).await;
    assert!(output.starts_with("first\n") && output.ends_with("x\nlast\n"));
    assert!(output.contains(&format!("[{} bytes left out]", 5_000_012 - 32 * 1024)));
    assert!(output.len() < 33 * 1024);
}

async fn any_text_is_one_word(lab: Lab) {
    let (mut sandbox, mut random) = (lab.plain().await, fastrand::Rng::with_seed(1));
    let alphabet: Vec<_> = "a '\"\\$`(){};&|<>*?!#~%\n\r\t\u{1}\u{7f}\u{81}é🦀".chars().collect();
    for length in 0..40 {
        let text: String = (0..length).map(|_| random.choice(&alphabet).unwrap()).collect();
        assert_eq!(sh(&mut sandbox, &format!("printf %s {}", quote(&text))).await, text);
    }
}

async fn a_time_out_kills_and_the_files_stay(lab: Lab) {
    let (mut sandbox, sleeper) = (lab.plain().await, Sleeper::unique());
    sh(&mut sandbox, &format!("rm README; echo 1 | tee a /tmp/a ~/a; setsid {} &", sleeper.0))
        .await;
    until("it runs", async || sleeper.is_running()).await;
    let run = sandbox.run("echo begun; trap '' TERM; sleep 1000", Duration::from_secs(1)).await;
    let run = run.unwrap();
    assert_eq!((run.exit, run.output.as_str()), (None, "begun\n"));
    assert!(!sleeper.is_running());
    assert_eq!(sh(&mut sandbox, "cat a /tmp/a ~/a; ls").await, "1\n1\n1\na\n");
}

async fn an_abandoned_command_does_not_hold_up_the_next(lab: Lab) {
    let (mut sandbox, sleeper) = (lab.plain().await, Sleeper::unique());
    tokio::select! {
        run = sandbox.run(&sleeper.0, PATIENCE) => panic!("{run:?}"),
        () = until("it runs", async || sleeper.is_running()) => {}
    }
    assert_eq!(sh(&mut sandbox, "echo next").await, "next\n");
    assert!(!sleeper.is_running());
}

async fn lines_are_streamed(lab: Lab) {
    let (mut sandbox, mut lines) = (lab.plain().await, Vec::new());
    let command = r"printf 'a\r\n\n'; head -c 200000 /dev/zero | tr '\0' x; printf '\nb' >&2";
    let run = sandbox.stream(command, PATIENCE, |line| lines.push(line.to_owned())).await.unwrap();
    assert!(run.passed());
    assert_eq!(lines, ["a", "", &"x".repeat(200_000), "b"]);

    let (send, mut receive) = tokio::sync::mpsc::unbounded_channel();
    let forward = |line: &str| send.send(line.to_owned()).unwrap();
    tokio::select! {
        run = sandbox.stream("echo early; sleep 1000", PATIENCE, forward) => panic!("{run:?}"),
        line = receive.recv() => assert_eq!(line.unwrap(), "early"),
    }
}

async fn files_go_in_and_out(lab: Lab) {
    let mut sandbox = lab.plain().await;
    sh(&mut sandbox, "chmod +x README; mkfifo pipe; while echo chatter; do sleep 0.01; done &")
        .await;
    let bytes: Vec<u8> = (0..=255).cycle().take(300_000).collect();
    for path in ["-a b/it's\n$(x)", &format!("{SCRATCH}/new/task"), "README"] {
        sandbox.write_file(path, &bytes).await.unwrap();
        assert!(sandbox.read_file(path, bytes.len()).await.unwrap().unwrap() == bytes);
    }
    sh(&mut sandbox, "test -x README").await;
    let too_large = sandbox.read_file("README", bytes.len() - 1).await.unwrap_err();
    assert_eq!(too_large.kind, TroubleKind::Limit);
    for path in ["missing", "pipe", "-a b", "/dev/zero"] {
        assert_eq!(sandbox.read_file(path, 10).await, Ok(None));
    }
    for (path, cause) in [("pipe", "not a regular file"), ("/bin/new", "Read-only file system")] {
        let problem = sandbox.write_file(path, b"x").await.unwrap_err().problem;
        assert!(problem.contains(cause), "{problem}");
    }
}

async fn variables_and_programs_are_handed_in(lab: Lab) {
    script(&lab.path("tools/plain"), "echo \"$GREETING\"");
    script(
        &lab.path("tools/node_modules/cli/main"),
        "cat \"$(dirname \"$(readlink -f \"$0\")\")/../data\"",
    );
    std::fs::write(lab.path("tools/node_modules/data"), "sibling\n").unwrap();
    std::os::unix::fs::symlink("node_modules/cli/main", lab.path("tools/packaged")).unwrap();
    let spec = Spec {
        env: vec![("GREETING".into(), "it's $HOME".into())],
        programs: vec![lab.path("tools/plain"), lab.path("tools/packaged")],
        ..lab.plain_spec()
    };
    let mut sandbox = lab.start(spec.clone()).await;
    assert_eq!(sh(&mut sandbox, "plain; packaged").await, "it's $HOME\nsibling\n");
    fails(&mut sandbox, "echo x >>\"$(command -v plain)\"").await;

    let missing = Spec { programs: vec![lab.path("tools/gone")], ..spec };
    assert!(lab.sandboxes.start(missing).await.err().unwrap().problem.contains("tools/gone"));
}

async fn stop_and_drop_leave_nothing(lab: Lab) {
    for stop in [true, false] {
        let (mut sandbox, sleeper) = (lab.plain().await, Sleeper::unique());
        let lock_up = "mkdir -p ~/a/b; touch ~/a/b/c; chmod 0 ~/a/b ~/a";
        sh(&mut sandbox, &format!("{lock_up}; setsid {} &", sleeper.0)).await;
        until("it runs", async || sleeper.is_running()).await;
        if stop {
            sandbox.stop().await;
        } else {
            drop(sandbox);
            until("the files are gone", async || lab.count("runs") == 0).await;
        }
        assert!(!sleeper.is_running());
        assert_eq!(lab.count("runs"), 0);
    }
}

async fn nothing_survives_a_killed_daemon(lab: Lab) {
    if let (Ok(command), Ok(cache)) = (std::env::var("COMMAND"), std::env::var("CACHE")) {
        std::os::unix::fs::symlink(cache, lab.path("cache")).unwrap();
        sh(&mut lab.plain().await, &command).await;
    }
    std::fs::create_dir(lab.path("cache")).unwrap();
    let sleeper = Sleeper::unique();
    let mut daemon = Command::new(std::env::current_exe().unwrap())
        .args(this_test())
        .env("COMMAND", format!("setsid {0} & {0}", sleeper.0))
        .env("CACHE", lab.path("cache"))
        .stdout(Stdio::null())
        .spawn()
        .unwrap();
    until("it runs", async || sleeper.is_running()).await;
    lab.sandboxes.sweep().await;
    assert_eq!(lab.count("runs"), 1, "a sweep leaves another daemon's run alone");
    daemon.kill().unwrap();
    daemon.wait().unwrap();
    until("it is gone", async || !sleeper.is_running()).await;
    lab.sandboxes.sweep().await;
    assert_eq!(lab.count("runs"), 0);
}
