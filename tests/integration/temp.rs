//! Temporary folders, when their process is killed.

use std::io::{BufRead, BufReader};
use std::os::unix::fs::PermissionsExt;
use std::path::{Path, PathBuf};
use std::process::{Child, Command, Stdio};
use std::time::{Duration, Instant};
use std::{env, fs, thread};

const IS_CHILD: &str = "TEMP_TEST_CHILD";

/// Another process that holds a folder in `tmp`.
fn holder(tmp: &Path) -> (Child, PathBuf) {
    let mut child = Command::new(env::current_exe().unwrap())
        .args([thread::current().name().unwrap(), "--exact", "--nocapture"])
        .env_clear()
        .envs([("TMPDIR", tmp), (IS_CHILD, tmp)])
        .stdin(Stdio::piped())
        .stdout(Stdio::null())
        .stderr(Stdio::piped())
        .spawn()
        .unwrap();
    let path = BufReader::new(child.stderr.take().unwrap()).lines().next().unwrap().unwrap();
    (child, path.into())
}

#[test]
fn no_folder_outlasts_its_process() {
    if env::var_os(IS_CHILD).is_some() {
        let folder = fullsend::temp::folder().unwrap();
        fs::write(folder.path().join("file"), "").unwrap();
        eprintln!("{}", folder.path().display());
        return drop(std::io::stdin().lines().next());
    }
    let tmp = tempfile::tempdir().unwrap();
    let [abandoned, users] =
        ["fullsend-0123456789ab", "fullsend-notes"].map(|n| tmp.path().join(n));
    [&abandoned, &users].into_iter().try_for_each(fs::create_dir).unwrap();
    let ((mut killed, first), (mut ended, second)) = (holder(tmp.path()), holder(tmp.path()));
    assert_eq!(first.metadata().unwrap().permissions().mode() & 0o777, 0o700);
    assert!(!abandoned.exists() && users.exists());

    assert!(ended.wait().unwrap().success() && !second.exists());
    killed.kill().unwrap();
    killed.wait().unwrap();
    let deadline = Instant::now() + Duration::from_mins(1);
    while first.exists() {
        assert!(Instant::now() < deadline);
        thread::sleep(Duration::from_millis(10));
    }
}
