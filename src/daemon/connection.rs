//! A forge that the daemon is signed in to, which its repositories share.

use super::pacer::Pacer;
use crate::config::ForgeSettings;
use crate::domain::{ForgeKind, Timestamp};
use crate::driver;
use crate::forge::{self, Forge};
use crate::store::Store;
use anyhow::bail;
use parking_lot::Mutex;
use std::sync::Arc;
use std::time::Duration;

pub struct Connection {
    /// Its name under `[forges]`, or `None` for `[github]`.
    pub name: Option<String>,
    pub storage_key: String,
    pub forge: Arc<dyn Forge>,
    pub polls: Pacer,
    pub listings: Pacer,
    account: Mutex<String>,
    /// The store's setting that remembers the account.
    account_key: String,
}

impl Connection {
    /// A daemon that has run before starts without a network too, and waits for one.
    pub async fn sign_in(
        forge: Arc<dyn Forge>,
        settings: &ForgeSettings,
        store: &Store,
    ) -> anyhow::Result<Self> {
        let ForgeSettings { name, kind, .. } = settings;
        let storage_key = settings.storage_key();
        let account_key =
            name.as_ref().map_or("account".into(), |_| format!("account {storage_key}"));
        let connection = Self {
            name: name.clone(),
            account: Mutex::new(store.setting(&account_key)?.unwrap_or_default()),
            polls: Pacer::default(),
            listings: Pacer::default(),
            storage_key,
            forge,
            account_key,
        };
        let Err(error) = connection.refresh_account(store).await else { return Ok(connection) };
        let address = if name.is_some() { "url" } else { "api_url" };
        match error.cause {
            driver::Cause::Forge(
                forge::Error::Unavailable(_) | forge::Error::RateLimited { .. },
            ) if !connection.account().is_empty() => Ok(connection),
            driver::Cause::Forge(forge::Error::Unauthorized) => {
                let place = match name {
                    None if *kind == ForgeKind::GitHub => "GH_TOKEN, or run `gh auth login`",
                    _ => "the variable that `token_env` names",
                };
                bail!(
                    "{kind} does not accept the token: it is wrong or has expired. Set a new one in {place}."
                )
            }
            _ => bail!(
                "Cannot sign in: {error}. Check the network and `{address}`, then start again."
            ),
        }
    }

    pub fn account(&self) -> String {
        self.account.lock().clone()
    }

    pub async fn refresh_account(&self, store: &Store) -> driver::Result<()> {
        let login = self.forge.account().await?.login;
        if std::mem::replace(&mut *self.account.lock(), login.clone()) != login {
            store.set(&self.account_key, &login)?;
        }
        Ok(())
    }

    /// By the wall clock, which unlike a timer goes on while the computer sleeps.
    pub async fn sleep_until(&self, at: Timestamp) {
        let wait = || Duration::try_from(at.duration_since(self.forge.now())).unwrap_or_default();
        let mut left = wait();
        // Once the waits no longer shrink, the clock was set back, and the caller should look again.
        while !left.is_zero() {
            tokio::time::sleep(left.min(Duration::from_secs(30))).await;
            left = Some(wait()).filter(|now_left| *now_left < left).unwrap_or_default();
        }
    }

    pub async fn back_off(&self, error: &driver::Error, failures: u32) {
        self.sleep_until(error.retry_at(failures, self.forge.now())).await;
    }
}
