//! Adds the user's credentials to a set-up's reads from their registries.
//!
//! The sandbox asks for the registry's true URL, so links, caches and lock files stay true. To see
//! those requests, the proxy answers their TLS itself, with a certificate that only the sandbox
//! trusts. Redirects go back to the client, so a credential never follows one.

mod answer;
mod authority;
mod scope;
mod site;

pub(super) use site::Site;

use super::dial::Target;
use super::registries::Registries;
use crate::config::Secrets;
use authority::Authority;
use std::sync::Arc;

/// The servers at which some registry has a credential.
#[derive(Default)]
pub struct SignIn {
    pub(super) sites: Vec<Arc<Site>>,
    /// For the sandbox to trust, as PEM. Its key is gone once the sites' certificates are made.
    pub certificate: String,
}

impl SignIn {
    pub fn new(registries: &Registries, environment: &Secrets) -> anyhow::Result<Self> {
        let (mut sign_in, mut authority) = (Self::default(), None);
        for registry in registries.list.iter().filter(|registry| registry.credential.is_some()) {
            let Some(target) = Target::of_url(&registry.url) else { continue };
            if sign_in.site(&target).is_some() {
                continue;
            }
            let mut tls = None;
            if registry.url.scheme() == "https" {
                let authority = match &mut authority {
                    Some(authority) => authority,
                    none => none.insert(Authority::new()?),
                };
                tls = Some(authority.acceptor_for(&target.host)?);
            }
            sign_in.sites.push(Arc::new(Site::new(
                target,
                tls,
                &registry.url,
                registries,
                environment,
            )));
        }
        sign_in.certificate = authority.map(|it| it.pem()).transpose()?.unwrap_or_default();
        Ok(sign_in)
    }

    pub(super) fn site(&self, target: &Target) -> Option<&Arc<Site>> {
        self.sites.iter().find(|site| site.target == *target)
    }
}
