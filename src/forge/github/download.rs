//! Files that live outside the API. They are fetched without the token.

use super::client::MAX_REDIRECTS;
use super::transport::{Call, Stream, redirect};
use super::{Error, GitHub, Result};
use url::Url;

impl GitHub {
    /// The site that people use, which on Enterprise Server is also the API's host.
    pub(super) fn web_url(&self) -> Url {
        let api = &self.0.api;
        let origin = api.origin().ascii_serialization();
        let has_own_host = api.path() == "/";
        let origin = if has_own_host { origin.replacen("://api.", "://", 1) } else { origin };
        Url::parse(&origin).unwrap_or_else(|_| api.clone())
    }

    /// `None` if the file is not to be had, or if the way to it leaves the `allowed` addresses.
    pub(super) async fn download(
        &self,
        mut url: Url,
        allowed: impl Fn(&Url) -> bool,
    ) -> Result<Option<Stream>> {
        let call = Call { accept: "*/*", ..Call::get() };
        for _ in 0..MAX_REDIRECTS {
            if !allowed(&url) {
                break;
            }
            let stream = self.0.transport.open(&url, &call, None).await?;
            let status = stream.status();
            match redirect(&url, status, stream.headers()) {
                Some(target) => url = target,
                None if status.is_server_error() || status == 429 => {
                    return Err(Error::Unavailable(format!("a download was answered {status}")));
                }
                None => return Ok(status.is_success().then_some(stream)),
            }
        }
        Ok(None)
    }
}
