//! What a sandbox is started from, and where things lie inside it.

use super::Environment;
use crate::domain::{RepoName, Sha};
use std::path::PathBuf;

/// The checkout.
pub const WORKSPACE: &str = "/workspace";
/// A writable folder outside the checkout.
pub const SCRATCH: &str = "/scratch";
/// The throwaway home folder.
pub const HOME: &str = "/sandbox/home";
/// The port inside at which the egress proxy answers.
pub const PROXY_PORT: u16 = 3128;
/// The trusted certificates for Java, in a sandbox that has services.
pub const JAVA_TRUST_STORE: &str = "/sandbox/inbox/certificates.jks";
/// What the host hands in. Read-only.
pub(super) const INBOX: &str = "/sandbox/inbox";
/// The repository's objects. Read-only.
pub(super) const OBJECTS: &str = "/sandbox/objects";

#[derive(Clone)]
pub struct Spec {
    pub repo: RepoName,
    /// A bare repository that holds `commit`.
    pub git_dir: PathBuf,
    pub commit: Sha,
    /// Becomes the branch `base`.
    pub base: Option<Sha>,
    /// Only an image that the configuration names.
    pub image: Option<String>,
    /// What a container engine runs where the configuration names none.
    pub usual_image: String,
    pub environment: Option<Environment>,
    pub env: Vec<(String, String)>,
    /// Texts by their paths in the home folder. A file that is there already stays.
    pub home_files: Vec<(String, String)>,
    /// Trusted besides the host's own, as PEM.
    pub certificates: String,
    /// The only ways out.
    pub services: Vec<Service>,
    /// Executables of the host, made visible read-only and put on `PATH` under their file names.
    pub programs: Vec<PathBuf>,
    /// The path in the checkout, a bare repository, and the pinned commit.
    pub submodules: Vec<(PathBuf, PathBuf, Sha)>,
}

impl Spec {
    pub fn new(repo: RepoName, git_dir: impl Into<PathBuf>, commit: Sha) -> Self {
        Self {
            repo,
            git_dir: git_dir.into(),
            commit,
            base: None,
            image: None,
            usual_image: "docker.io/library/debian".into(),
            environment: None,
            env: Vec::new(),
            home_files: Vec::new(),
            certificates: String::new(),
            services: Vec::new(),
            programs: Vec::new(),
            submodules: Vec::new(),
        }
    }
}

/// A loopback port inside that leads to a Unix socket on the host.
#[derive(Debug, Clone, PartialEq, Eq)]
pub struct Service {
    pub port: u16,
    pub socket: PathBuf,
}
