//! The unprivileged user that `scripts/install.d/podman.sh` gives rootless Podman.

use std::fs;
use std::os::unix::process::CommandExt;
use std::path::{Path, PathBuf};
use std::process::Command;
use tempfile::TempDir;

/// Busybox, bash and git.
pub const IMAGE: &str = "localhost/fullsend-test:1";

pub struct Unprivileged {
    uid: u32,
    gid: u32,
    /// A `PATH` on which `podman` has [`IMAGE`], whatever `HOME` is.
    pub path: String,
    home: TempDir,
}

impl Unprivileged {
    pub fn find() -> Self {
        let me = rustix::process::getuid();
        let name = if me.is_root() { "fullsend-test".into() } else { me.as_raw().to_string() };
        let entry = Command::new("getent").args(["passwd", &name]).output().unwrap().stdout;
        let entry = String::from_utf8(entry).unwrap();
        let [_, _, uid, gid, _, home, _] = entry.split(':').collect::<Vec<_>>()[..] else {
            panic!("there is no user {name}: run scripts/install.d/podman.sh");
        };
        let bin = format!("{home}/.cache/fullsend-test-podman/bin");
        assert!(Path::new(&bin).is_dir(), "{bin} is missing: run scripts/install.d/podman.sh");
        let user = Self {
            uid: uid.parse().unwrap(),
            gid: gid.parse().unwrap(),
            path: format!("{bin}:/usr/local/bin:/usr/bin:/bin:/usr/sbin:/sbin"),
            home: tempfile::tempdir_in("/tmp").unwrap(),
        };
        user.give(user.home.path());
        user
    }

    /// Makes the user the owner of `path` and all below it.
    pub fn give(&self, path: &Path) {
        let owner = format!("{}:{}", self.uid, self.gid);
        assert!(Command::new("chown").args(["-hR", &owner]).arg(path).status().unwrap().success());
    }

    /// `program` at a path that the user can reach, which the build folder may not be.
    pub fn share(&self, program: &Path) -> PathBuf {
        let shared = self.home.path().join(program.file_name().unwrap());
        if !shared.exists() && fs::hard_link(program, &shared).is_err() {
            // A copy by this process could be held open by another test's child, and not run.
            assert!(Command::new("cp").arg(program).arg(&shared).status().unwrap().success());
        }
        shared
    }

    /// Runs `program` as the user, with nothing but `PATH` and a temporary `HOME` set.
    /// The child is the program itself, so signals reach it.
    pub fn command(&self, program: &Path) -> Command {
        let mut command = Command::new(self.share(program));
        command.uid(self.uid).gid(self.gid).current_dir(self.home.path());
        command.env_clear().env("PATH", &self.path).env("HOME", self.home.path());
        command
    }
}
