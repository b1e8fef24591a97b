//! Where fullsend keeps its files.

use super::ConfigError;
use sha2::{Digest, Sha256};
use std::fs::{self, DirBuilder, Permissions};
use std::io;
use std::os::unix::fs::{DirBuilderExt, MetadataExt, PermissionsExt};
use std::path::{Path, PathBuf};

/// A socket's address holds 108 bytes on Linux and 104 on macOS.
const LONGEST_SOCKET_PATH: usize = 100;

#[derive(Debug, Clone, PartialEq, Eq)]
pub struct Paths {
    /// The default one, which need not exist.
    pub config_file: PathBuf,
    pub config_dir: PathBuf,
    pub state_dir: PathBuf,
    pub cache_dir: PathBuf,
    pub socket: PathBuf,
    pub lock: PathBuf,
    pub store: PathBuf,
    pub log_dir: PathBuf,
}

impl Paths {
    /// The user's own, by `HOME` and the `XDG_*` variables.
    pub fn discover() -> Result<Self, ConfigError> {
        let dirs = directories::ProjectDirs::from("", "", "fullsend")
            .ok_or_else(|| ConfigError::new("There is no home folder. Set HOME."))?;
        let state_dir = dirs.state_dir().unwrap_or(dirs.data_local_dir());
        let paths = Self::new(dirs.config_dir().into(), state_dir.into(), dirs.cache_dir().into());
        paths.check_socket_folder().map_err(|error| ConfigError::new(error.to_string()))?;
        Ok(paths)
    }

    /// Everything in one folder.
    pub fn under(root: impl AsRef<Path>) -> Self {
        let root = root.as_ref();
        Self::new(root.join("config"), root.join("state"), root.join("cache"))
    }

    fn new(config_dir: PathBuf, state_dir: PathBuf, cache_dir: PathBuf) -> Self {
        Self {
            config_file: config_dir.join("fullsend.toml"),
            socket: socket_for(&state_dir),
            lock: state_dir.join("daemon.lock"),
            store: state_dir.join("fullsend.db"),
            log_dir: state_dir.join("logs"),
            config_dir,
            state_dir,
            cache_dir,
        }
    }

    /// fullsend's copy of the repository that has this id on this host.
    pub fn mirror(&self, host: &str, id: u64) -> PathBuf {
        self.state_dir.join(format!("repos/{host}-{id}.git"))
    }

    /// Makes the folders for state, cache, logs and socket, for their owner alone.
    pub fn create(&self) -> io::Result<()> {
        let folders = [&*self.state_dir, &self.cache_dir, &self.log_dir];
        for folder in folders.into_iter().chain(self.socket.parent()) {
            let made = DirBuilder::new().recursive(true).mode(0o700).create(folder);
            self.check_socket_folder()?;
            made.and_then(|()| fs::set_permissions(folder, Permissions::from_mode(0o700)))
                .map_err(|error| {
                    io::Error::new(
                        error.kind(),
                        format!("Cannot create {}: {error}", folder.display()),
                    )
                })?;
        }
        Ok(())
    }

    /// In the shared temporary folder, someone else could have made it first.
    fn check_socket_folder(&self) -> io::Result<()> {
        let Some(folder) = self.socket.parent().filter(|folder| *folder != self.state_dir) else {
            return Ok(());
        };
        match fs::symlink_metadata(folder) {
            Ok(found) if !found.is_dir() || found.uid() != user_id() => {
                Err(io::Error::other(format!(
                    "{} is not your own folder. Remove it, or set XDG_STATE_HOME to a shorter path.",
                    folder.display()
                )))
            }
            _ => Ok(()),
        }
    }
}

/// It follows from the state folder alone, so that a service and every shell agree on it.
fn socket_for(state_dir: &Path) -> PathBuf {
    let socket = state_dir.join("daemon.sock");
    if socket.as_os_str().len() <= LONGEST_SOCKET_PATH {
        return socket;
    }
    let name = hex::encode(&Sha256::digest(state_dir.as_os_str().as_encoded_bytes())[..8]);
    format!("/tmp/fullsend-{}/{name}.sock", user_id()).into()
}

fn user_id() -> u32 {
    rustix::process::geteuid().as_raw()
}
