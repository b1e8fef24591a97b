//! What an agent cannot do. Every target is a file or a listener that the test itself made.

use super::lab::{Lab, SECRET, fails, link, sh};
use fullsend::sandbox::{Service, Spec};
use std::fs;
use std::io::{BufRead, BufReader, ErrorKind, Write};
use std::net::TcpListener;
use std::os::unix::net::UnixListener;

everywhere!(
    it_has_no_privileges,
    it_sees_no_token_and_no_home_folder,
    its_only_way_out_is_a_service,
    a_link_carries_no_host_file_in_or_out,
    its_git_settings_never_reach_the_host,
    its_processes_are_limited,
);

async fn it_has_no_privileges(lab: Lab) {
    let mut sandbox = lab.plain().await;
    let status = sh(&mut sandbox, "cat /proc/self/status").await;
    for line in
        ["CapEff:\t0000000000000000", "CapBnd:\t0000000000000000", "NoNewPrivs:\t1", "Seccomp:\t2"]
    {
        assert!(status.contains(line), "{line} in {status}");
    }
    assert_ne!(sh(&mut sandbox, "id -u").await, "0\n");
    for folder in ["", "/etc", "/usr", "/sandbox/inbox", "/sandbox/objects"] {
        let output = fails(&mut sandbox, &format!("touch {folder}/new")).await;
        assert!(output.contains("Read-only"), "{output}");
    }
}

async fn it_sees_no_token_and_no_home_folder(lab: Lab) {
    let mut sandbox = lab.plain().await;
    assert_eq!(std::env::var("GITHUB_TOKEN").unwrap(), SECRET);
    let seen = sh(&mut sandbox, "env; cat /proc/[0-9]*/environ /proc/[0-9]*/cmdline; true").await;
    assert!(seen.contains("HOME=") && !seen.contains(SECRET));
    let token = std::env::home_dir().unwrap().join("token");
    assert!(token.exists());
    for path in [token.to_str().unwrap(), "/etc/shadow", "/etc/ssl/private", "/etc/ssh"] {
        fails(&mut sandbox, &format!("test -e {path}")).await;
    }
    assert_eq!(sh(&mut sandbox, "ls -A ~").await, "");
}

async fn its_only_way_out_is_a_service(lab: Lab) {
    let on_host = TcpListener::bind("127.0.0.1:0").unwrap();
    on_host.set_nonblocking(true).unwrap();
    let call = |port| format!("exec 5<>/dev/tcp/127.0.0.1/{port} && echo ping >&5 && cat <&5");
    let service = UnixListener::bind(lab.path("socket")).unwrap();
    std::thread::spawn(move || {
        for client in service.incoming().flatten() {
            let line = BufReader::new(&client).lines().next().unwrap().unwrap();
            write!(&client, "got {line}").unwrap();
        }
    });
    let services = vec![Service { port: 8100, socket: lab.path("socket") }];
    let mut served = lab.start(Spec { services, ..lab.plain_spec() }).await;
    assert_eq!(sh(&mut served, &call(8100)).await, "got ping");
    sh(&mut served, "grep -q CERTIFICATE $SSL_CERT_FILE && test -f $NODE_EXTRA_CA_CERTS").await;
    for sandbox in [&mut served, &mut lab.plain().await] {
        let output = fails(sandbox, &call(on_host.local_addr().unwrap().port())).await;
        assert!(output.contains("refused"), "{output}");
        assert_eq!(sh(sandbox, "tail -n +2 /proc/net/route").await, "");
    }
    assert_eq!(on_host.accept().unwrap_err().kind(), ErrorKind::WouldBlock);
}

async fn a_link_carries_no_host_file_in_or_out(lab: Lab) {
    fs::create_dir(lab.path("private")).unwrap();
    fs::write(lab.path("private/key"), SECRET).unwrap();
    let private = lab.path("private").display().to_string();
    let key = format!("{private}/key");
    let mut sandbox = lab.start_with(&[link("committed", &key)]).await;
    sh(&mut sandbox, &format!("ln -s {private} folder; ln -s {key} .gitignore")).await;
    for path in ["committed", "folder/key", &key] {
        assert_eq!(sandbox.read_file(path, 100).await, Ok(None));
    }
    for path in ["committed", "folder/key"] {
        sandbox.write_file(path, b"overwritten").await.unwrap_err();
    }
    assert_eq!(
        sandbox.export().await.unwrap(),
        [link(".gitignore", &key), link("folder", &private)]
    );
    sandbox.stop().await;
    assert_eq!(fs::read_to_string(key).unwrap(), SECRET);
}

async fn its_git_settings_never_reach_the_host(lab: Lab) {
    let (mut sandbox, witness) = (lab.plain().await, lab.path("ran"));
    let script = format!(
        "set -e; printf '#!/bin/sh\ntouch {}' >.git/hooks/post-checkout
         chmod +x .git/hooks/*; git config core.fsmonitor .git/hooks/post-checkout
         git config filter.mine.clean .git/hooks/post-checkout; echo '* filter=mine' >.gitattributes",
        witness.display()
    );
    sh(&mut sandbox, &script).await;
    let paths: Vec<_> = sandbox.export().await.unwrap().into_iter().map(|c| c.path).collect();
    assert_eq!(paths, [b".gitattributes"]);
    sandbox.stop().await;
    let mut next = lab.plain().await;
    fails(&mut next, "test -e .git/hooks/post-checkout || git config core.fsmonitor").await;
    assert!(!witness.exists());
}

async fn its_processes_are_limited(lab: Lab) {
    let lab = lab.with(|settings| settings.max_processes = 30);
    let mut sandbox = lab.plain().await;
    let crowd = "sh -c 'for i in $(seq 60); do sleep 1000 & done'";
    let unenforced =
        lab.sandboxes.probe(lab.plain_spec().image.as_deref()).await.unwrap().unenforced;
    let is_reported = unenforced.iter().any(|gap| gap.contains("max_processes"));
    let run = sandbox.run(crowd, super::lab::PATIENCE).await.unwrap();
    assert_eq!(run.passed(), is_reported, "{run:?}");
}
