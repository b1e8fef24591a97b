//! The user's name and signing key, read from their global git configuration and nowhere else.

use super::{Result, trouble};
use crate::domain::Trouble;
use git2::Config;
use std::ffi::OsString;
use std::io::Write;
use std::path::PathBuf;
use std::process::Stdio;
use std::time::Duration;
use tokio::io::AsyncWriteExt;
use tokio::process::Command;

/// Leaves time to type a passphrase or touch a key.
const SIGNING_TIMEOUT: Duration = Duration::from_mins(2);

/// How commits will be made.
#[derive(Debug, Clone, PartialEq, Eq)]
pub struct IdentityCheck {
    /// As `Name <email>`. `None` where git has none, so that the forge's account stands in.
    pub author: Option<String>,
    /// The format of a signature that was just made on trial. `None` where signing is off.
    pub signing: Option<String>,
}

pub async fn check_identity() -> Result<IdentityCheck> {
    let Identity { person, signer } = Identity::configured()?;
    let author = person.map(|(name, email)| format!("{name} <{email}>"));
    if let Some(signer) = &signer {
        signer.sign("A trial by fullsend.\n", author.as_deref().unwrap_or_default()).await?;
    }
    Ok(IdentityCheck { author, signing: signer.map(|signer| signer.format) })
}

pub(super) struct Identity {
    pub person: Option<(String, String)>,
    pub signer: Option<Signer>,
}

pub(super) struct Signer {
    format: String,
    program: PathBuf,
    key: Option<PathBuf>,
}

impl Identity {
    pub fn configured() -> Result<Self> {
        let unreadable = |error: git2::Error| {
            let problem = format!("Your git configuration cannot be read: {}.", error.message());
            trouble(problem, "Mend it with `git config --global --edit`.")
        };
        let config = Config::open_default().map_err(unreadable)?;
        let text = |name| config.get_string(name).ok().filter(|value| !value.trim().is_empty());
        let signs = super::if_found(config.get_bool("commit.gpgsign")).map_err(unreadable)?;
        let signer = (signs == Some(true)).then(|| Signer::configured(&config)).transpose()?;
        Ok(Self { person: text("user.name").zip(text("user.email")), signer })
    }
}

impl Signer {
    fn configured(config: &Config) -> Result<Self> {
        let format = config.get_string("gpg.format").unwrap_or_else(|_| "openpgp".into());
        let usual = match format.as_str() {
            "openpgp" => config.get_path("gpg.program").unwrap_or_else(|_| "gpg".into()),
            "x509" => "gpgsm".into(),
            "ssh" => "ssh-keygen".into(),
            other => return Err(cannot_sign(format!("gpg.format is {other:?}"))),
        };
        let program = config.get_path(&format!("gpg.{format}.program")).unwrap_or(usual);
        Ok(Self { format, program, key: config.get_path("user.signingkey").ok() })
    }

    /// `committer` chooses a GPG key where none is configured, as it does for git.
    pub async fn sign(&self, content: &str, committer: &str) -> Result<String> {
        let program = self.program.display();
        match tokio::time::timeout(SIGNING_TIMEOUT, self.run(content, committer)).await {
            Err(_) => Err(cannot_sign(format!("{program} did not answer in time"))),
            Ok(Err(error)) => Err(cannot_sign(format!("{program}: {error}"))),
            Ok(Ok(output)) if output.status.success() && !output.stdout.is_empty() => {
                Ok(String::from_utf8_lossy(&output.stdout).trim_end().to_owned())
            }
            Ok(Ok(output)) => Err(Trouble {
                output: Some(String::from_utf8_lossy(&output.stderr).into()),
                ..cannot_sign(format!("{program} ended with {}", output.status))
            }),
        }
    }

    async fn run(&self, content: &str, committer: &str) -> std::io::Result<std::process::Output> {
        let mut command = Command::new(&self.program);
        // Not the daemon's own folder, which may be a checkout of an agent's work.
        command.current_dir("/").kill_on_drop(true);
        command.stdin(Stdio::piped()).stdout(Stdio::piped()).stderr(Stdio::piped());
        if self.format == "ssh" {
            return self.run_ssh(command, content).await;
        }
        let key = self.key.clone().map_or_else(|| OsString::from(committer), OsString::from);
        let mut child = command.args(["--status-fd=2", "-bsau"]).arg(key).spawn()?;
        if let Some(mut input) = child.stdin.take() {
            // A program that fails at once closes its input, and its own message says more.
            input.write_all(content.as_bytes()).await.ok();
        }
        child.wait_with_output().await
    }

    /// Passes files, as git does: stand-ins for ssh-keygen accept nothing else.
    async fn run_ssh(
        &self,
        mut command: Command,
        content: &str,
    ) -> std::io::Result<std::process::Output> {
        let key = self.key.as_ref().ok_or_else(|| std::io::Error::other("no user.signingkey"))?;
        let folder = crate::temp::folder()?;
        command.args(["-Y", "sign", "-n", "git", "-f"]);
        let literal = key.to_str().and_then(|key| {
            key.strip_prefix("key::").or_else(|| key.starts_with("ssh-").then_some(key))
        });
        match literal {
            Some(public_key) => {
                let file = folder.path().join("key.pub");
                writeln!(std::fs::File::create(&file)?, "{public_key}")?;
                command.arg(file).arg("-U")
            }
            None => command.arg(key),
        };
        let file = folder.path().join("commit");
        std::fs::write(&file, content)?;
        let mut output = command.arg(&file).stdin(Stdio::null()).output().await?;
        output.stdout = std::fs::read(file.with_extension("sig")).unwrap_or_default();
        Ok(output)
    }
}

fn cannot_sign(cause: String) -> Trouble {
    trouble(
        format!("The commit cannot be signed: {cause}."),
        "Make `git commit -S` work without a terminal, for example by unlocking the key in its agent.",
    )
}

/// For the rest of this process, git has no identity, signing or proxy of the user's.
/// Call it before any other git work begins.
#[allow(unsafe_code)]
pub fn ignore_user_configuration() {
    use git2::ConfigLevel::{Global, System, XDG};
    for level in [System, XDG, Global] {
        // SAFETY: no other thread uses libgit2 yet.
        unsafe { git2::opts::set_search_path(level, "") }.ok();
    }
}
