//! The forges' tokens and model keys. They come from the environment, and stay in memory.

use super::{AppSettings, ForgeSettings, ModelSettings};
use crate::domain::{Trouble, TroubleKind};
use secrecy::{ExposeSecret, SecretString};
use std::collections::BTreeMap;
use std::process::Stdio;
use std::sync::Arc;
use std::time::Duration;

/// A locked keyring can keep `gh` waiting for ever.
const GH_TIMEOUT: Duration = Duration::from_secs(20);

/// A copy of the environment. `Debug` shows no value.
#[derive(Debug, Clone, Default)]
pub struct Secrets(Arc<BTreeMap<String, SecretString>>);

impl Secrets {
    pub fn from_env() -> Self {
        Self::from_vars(std::env::vars_os().filter_map(|(name, value)| {
            Some((name.into_string().ok()?, value.into_string().ok()?))
        }))
    }

    pub fn from_vars<N: Into<String>, V: Into<String>>(
        vars: impl IntoIterator<Item = (N, V)>,
    ) -> Self {
        let vars = vars.into_iter().map(|(name, value)| (name.into(), value.into().into()));
        Self(Arc::new(vars.collect()))
    }

    /// Asks anew each time, so that a token which `gh` has replaced is picked up.
    pub async fn forge_token(&self, forge: &ForgeSettings) -> Result<SecretString, Trouble> {
        let (host, variables) = (forge.host(), forge.token_variables());
        for name in &variables {
            if let Some(token) = self.credential(name)? {
                return Ok(token);
            }
        }
        if forge.name.is_some() {
            return Err(Trouble::new(
                TroubleKind::Key,
                format!("There is no {} token for {host}.", forge.kind),
                format!("Set {} and start fullsend again.", variables.join(" or ")),
            ));
        }
        self.token_from_gh(&host).await.ok_or_else(|| {
            Trouble::new(
                TroubleKind::Key,
                format!("There is no GitHub token for {host}."),
                format!("Set GH_TOKEN, or run `gh auth login --hostname {host}`."),
            )
        })
    }

    /// `None` for a server that needs no key.
    pub fn model_key(&self, model: &ModelSettings) -> Result<Option<SecretString>, Trouble> {
        let Some(name) = &model.api_key_env else { return Ok(None) };
        self.credential(name)?.map(Some).ok_or_else(|| {
            Trouble::new(
                TroubleKind::Key,
                format!("There is no API key for the model {}.", model.name),
                format!("Set {name} and start fullsend again."),
            )
        })
    }

    /// A variable that is set and not blank.
    pub fn var(&self, name: &str) -> Option<&str> {
        self.0.get(name).map(|value| value.expose_secret().trim()).filter(|value| !value.is_empty())
    }

    /// All that [`Self::var`] finds.
    pub fn vars(&self) -> impl Iterator<Item = (&str, &str)> {
        self.0.keys().filter_map(|name| Some((name.as_str(), self.var(name)?)))
    }

    fn credential(&self, name: &str) -> Result<Option<SecretString>, Trouble> {
        match self.var(name) {
            Some(value) if !fits_a_header(value) => Err(Trouble::new(
                TroubleKind::Key,
                format!("{name} holds a space or a character that no key has."),
                "Set it to the key alone.",
            )),
            value => Ok(value.map(SecretString::from)),
        }
    }

    async fn token_from_gh(&self, host: &str) -> Option<SecretString> {
        self.var("PATH")?;
        let output = tokio::process::Command::new("gh")
            .args(["auth", "token", "--hostname", host])
            .env_clear()
            .envs(self.0.iter().map(|(name, value)| (name, value.expose_secret())))
            .stdin(Stdio::null())
            .kill_on_drop(true)
            .output();
        let output = tokio::time::timeout(GH_TIMEOUT, output).await.ok()?.ok()?;
        let token = std::str::from_utf8(&output.stdout).ok()?.trim();
        (output.status.success() && fits_a_header(token)).then(|| token.into())
    }
}

fn fits_a_header(value: &str) -> bool {
    !value.is_empty() && value.bytes().all(|byte| byte.is_ascii_graphic())
}

impl AppSettings {
    pub fn private_key(&self) -> Result<SecretString, Trouble> {
        std::fs::read_to_string(&self.private_key_path).map(SecretString::from).map_err(|error| {
            Trouble::new(
                TroubleKind::Key,
                format!("Cannot read the App's key {}: {error}.", self.private_key_path.display()),
                "Set `private_key_path` to the .pem file from the App's settings.",
            )
        })
    }
}
