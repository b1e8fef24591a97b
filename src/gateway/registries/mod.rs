//! The package registries that the user's own tools are set to.
//!
//! Each tool's settings are split in two. Addresses go into the sandbox, in files that are written
//! anew from the keys that are understood. Credentials stay here, for the proxy to add.

mod bundler;
mod cargo;
mod go;
mod maven;
mod netrc;
mod npm;
mod pip;
mod reader;
mod registry;
mod uv;
mod yarn;

pub use registry::{Credential, Kind, Registry};

use crate::config::Secrets;
use reader::Reader;
use sha2::{Digest, Sha256};
use std::collections::BTreeMap;

/// Takes the place of a registry that cannot be used. With none set, a client would ask the public
/// registry for the names of private packages.
pub(super) const UNUSABLE_HOST: &str = "unusable-registry-setting.invalid";

#[derive(Debug, Default)]
pub struct Registries {
    pub list: Vec<Registry>,
    /// By their paths in the sandbox's home folder.
    pub files: BTreeMap<&'static str, String>,
    pub variables: BTreeMap<&'static str, String>,
    /// The mirrors and profiles for Maven's `settings.xml`.
    pub maven: String,
    /// What the settings say to trust, as PEM.
    pub certificates: String,
    /// A sentence for each setting that cannot be used.
    pub problems: Vec<String>,
}

impl Registries {
    pub fn read(environment: &Secrets) -> Self {
        let mut reader = Reader::new(environment);
        let npm = npm::read(&mut reader);
        yarn::read(&mut reader, &npm);
        let (pip, uv) = (pip::read(&mut reader), uv::read(&mut reader));
        // Set-up may install with either, whichever the user has configured.
        pip::write(&mut reader, if pip.is_empty() { &uv.indexes } else { &pip });
        uv::write(&mut reader, uv, &pip);
        cargo::read(&mut reader);
        go::read(&mut reader);
        maven::read(&mut reader);
        bundler::read(&mut reader);
        reader.found
    }

    /// Of all that a sandbox is told.
    pub fn fingerprint(&self) -> String {
        hex::encode(Sha256::digest(format!("{:?}", (&self.files, &self.variables, &self.maven))))
    }
}
