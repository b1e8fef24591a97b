//! Pieces of shell script. They join with `&&`, as `set -e` has no effect inside a condition.

use crate::project::files::Folder;
use crate::sandbox::quote;
use sha2::{Digest, Sha256};

/// Expands to `--offline` when there is no network.
pub const OFFLINE_FLAG: &str = "${FULLSEND_OFFLINE:+--offline}";
/// Defines `optional`.
pub const OPTIONAL: &str = include_str!("optional.sh");
/// Defines `provide_uv` and `provide`.
pub const PROVIDE: &str = include_str!("provide.sh");

/// One shell word, quoted only if it must be.
pub fn word(text: &str) -> String {
    let plain = |c: char| c.is_ascii_alphanumeric() || "-_./=:@+,".contains(c);
    if !text.is_empty() && text.chars().all(plain) { text.into() } else { quote(text) }
}

/// A relative path that no command takes for an option.
pub fn path(text: &str) -> String {
    if text.starts_with('-') { word(&format!("./{text}")) } else { word(text) }
}

/// Each word after a space.
pub fn words<T: AsRef<str>>(texts: impl IntoIterator<Item = T>) -> String {
    texts.into_iter().map(|text| format!(" {}", word(text.as_ref()))).collect()
}

/// The steps in turn, until one fails. Empty ones are left out.
pub fn chain<T: AsRef<str>>(steps: impl IntoIterator<Item = T>) -> String {
    let steps: Vec<_> = steps.into_iter().collect();
    let given: Vec<_> = steps.iter().map(T::as_ref).filter(|step| !step.is_empty()).collect();
    given.join(" && ")
}

/// One command that defines functions and then runs `body`.
pub fn with(functions: &[&str], body: &str) -> String {
    let lines = functions.iter().flat_map(|text| text.lines()).map(str::trim);
    let code: Vec<_> = lines.filter(|line| !line.is_empty() && !line.starts_with('#')).collect();
    format!("(\n{}\n{body}\n)", code.join("\n"))
}

/// `name` for the root, and a name of its own for any other folder, to keep things in `$HOME`.
pub fn own(name: &str, folder: &Folder) -> String {
    match folder.is_root() {
        true => name.into(),
        false => format!("{name}-{}", hex::encode(&Sha256::digest(&folder.path)[..4])),
    }
}

/// The project's wrapper, or the installed tool where the wrapper's download cannot be had.
pub struct Launcher {
    /// Decides between them, once, while there is a network.
    pub choose: String,
    pub command: String,
}

impl Launcher {
    pub fn new(folder: &Folder, wrapper: &str, tool: &str) -> Self {
        if !folder.has(wrapper) {
            return Self { choose: String::new(), command: tool.into() };
        }
        let bin = format!("~/.tools/{}", own(wrapper, folder));
        let shim = format!("#!/bin/sh\nexec bash {wrapper} \"$@\"\n");
        Self {
            choose: format!(
                "if [ -z \"${{FULLSEND_OFFLINE-}}\" ] && rm -rf {bin} && bash {wrapper} --version; \
                 then mkdir -p {bin} && printf %s {} > {bin}/{tool} && chmod +x {bin}/{tool}; fi",
                quote(&shim)
            ),
            command: format!("PATH={bin}:\"$PATH\" {tool}"),
        }
    }
}
