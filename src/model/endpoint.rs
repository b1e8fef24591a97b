//! Where a provider is, and the key that it wants.

use crate::config::{ModelSettings, Provider, Secrets};
use crate::domain::{Trouble, TroubleKind};
use secrecy::{ExposeSecret, SecretString};
use std::sync::OnceLock;
use std::time::Duration;
use url::{Host, Url};

#[derive(Clone)]
pub struct Endpoint {
    pub settings: ModelSettings,
    /// Ends in a slash, so that a route such as `messages` can be joined to it.
    pub(super) base: Url,
    key: Option<SecretString>,
}

impl Endpoint {
    pub fn new(settings: &ModelSettings, secrets: &Secrets) -> Result<Self, Trouble> {
        let own = match settings.provider {
            Provider::Anthropic => Url::parse("https://api.anthropic.com").ok(),
            Provider::Openai => Url::parse("https://api.openai.com").ok(),
            Provider::OpenaiCompatible => None,
        };
        let mut base = settings.base_url.clone().or(own).ok_or_else(|| {
            let problem = format!("The model {} has no server.", settings.name);
            Trouble::new(TroubleKind::Key, problem, "Set base_url for its agent.")
        })?;
        base.set_path(&api_root(base.path(), settings.provider));
        Ok(Self { settings: settings.clone(), base, key: secrets.model_key(settings)? })
    }

    pub fn host(&self) -> &str {
        self.base.host_str().unwrap_or_default()
    }

    fn url(&self, route: &str) -> Url {
        let mut url = self.base.clone();
        url.set_path(&format!("{}{route}", self.base.path()));
        url
    }

    fn key(&self) -> Option<&str> {
        self.key.as_ref().map(ExposeSecret::expose_secret)
    }

    /// The header that carries the key.
    fn credential(&self) -> Option<(&'static str, String)> {
        let key = self.key()?;
        Some(match self.settings.provider {
            Provider::Anthropic => ("x-api-key", key.to_owned()),
            _ => ("authorization", format!("Bearer {key}")),
        })
    }

    /// A request to `route` with the real key.
    pub fn post(&self, route: &str) -> Result<reqwest::RequestBuilder, Trouble> {
        let request = self.http()?.post(self.url(route));
        Ok(self.credential().into_iter().fold(request, |it, (name, value)| it.header(name, value)))
    }

    /// Some servers repeat a key that they refuse.
    pub fn without_key(&self, text: &str) -> String {
        // A short key is a local server's placeholder, and may be an ordinary word.
        match self.key().filter(|key| key.len() >= 8) {
            Some(key) => text.replace(key, "[key]"),
            None => text.to_owned(),
        }
    }

    /// Built on first use and then shared, since loading the certificates takes a while.
    fn http(&self) -> Result<reqwest::Client, Trouble> {
        static LOCAL: OnceLock<reqwest::Result<reqwest::Client>> = OnceLock::new();
        static REMOTE: OnceLock<reqwest::Result<reqwest::Client>> = OnceLock::new();
        let builder = || {
            // A redirect would carry `x-api-key` to wherever it leads.
            reqwest::Client::builder()
                .redirect(reqwest::redirect::Policy::none())
                .connect_timeout(Duration::from_secs(20))
        };
        let is_local = match self.base.host() {
            Some(Host::Ipv4(address)) => address.is_loopback(),
            Some(Host::Ipv6(address)) => address.is_loopback(),
            name => name == Some(Host::Domain("localhost")),
        };
        let client = if is_local {
            LOCAL.get_or_init(|| builder().no_proxy().build())
        } else {
            REMOTE.get_or_init(|| builder().build())
        };
        client.as_ref().cloned().map_err(|error| {
            let problem = format!("HTTPS could not be set up: {error}.");
            Trouble::new(TroubleKind::Setup, problem, "Check the proxy and certificate variables.")
        })
    }
}

/// People give a server's address bare, with its version, or with a whole route.
fn api_root(typed: &str, provider: Provider) -> String {
    let path = typed.trim_end_matches('/');
    let routes = ["/chat/completions", "/responses", "/messages"];
    let path = routes.iter().find_map(|route| path.strip_suffix(route)).unwrap_or(path);
    let lacks_version =
        path.is_empty() || provider == Provider::Anthropic && !path.ends_with("/v1");
    format!("{path}{}/", if lacks_version { "/v1" } else { "" })
}
