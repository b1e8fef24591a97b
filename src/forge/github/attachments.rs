//! Files that were uploaded to GitHub and linked in an issue.

use super::repo::Target;
use super::{RepoApi, Result};
use crate::domain::{Attachment, Number};
use crate::forge::attachments::{fetch, safe_name};
use crate::forge::http::{Request, Stream};
use percent_encoding::percent_decode_str;
use serde::{Deserialize, Serialize};
use url::Url;

/// Where github.com keeps images that are linked to directly.
const IMAGE_HOSTS: [&str; 2] =
    ["user-images.githubusercontent.com", "private-user-images.githubusercontent.com"];
/// Where github.com redirects for other uploads.
const STORAGE_HOSTS: [&str; 3] = [
    "objects.githubusercontent.com",
    "github-production-user-asset-6210df.s3.amazonaws.com",
    "github-production-repository-file-5c1aeb.s3.amazonaws.com",
];

#[derive(Serialize, Deserialize)]
struct Rendered {
    body: Option<String>,
    body_html: Option<String>,
}

/// The addresses at which one GitHub keeps uploads.
struct Hosts {
    web: Url,
}

impl Hosts {
    fn is_github_com(&self) -> bool {
        self.web.host_str() == Some("github.com")
    }

    fn is_among(&self, url: &Url, names: &[&str]) -> bool {
        self.is_github_com()
            && (url.scheme(), url.port()) == ("https", None)
            && url.host_str().is_some_and(|host| names.contains(&host))
    }

    fn may_contact(&self, url: &Url) -> bool {
        url.origin() == self.web.origin()
            || self.is_among(url, &IMAGE_HOSTS)
            || self.is_among(url, &STORAGE_HOSTS)
    }

    fn is_upload(&self, url: &Url) -> bool {
        let path: Vec<&str> = url.path_segments().into_iter().flatten().collect();
        let upload_path = matches!(
            path[..],
            ["user-attachments", "assets" | "files", _, ..]
                | ["storage", "user", _, ..]
                | [_, _, "assets" | "files", _, _]
        );
        self.is_among(url, &IMAGE_HOSTS) || (upload_path && url.origin() == self.web.origin())
    }

    /// A signed address repeats the link, or has the upload's UUID in a longer file name. Only
    /// GitHub may have chosen that name, or an edit of the `typed` text could swap the file.
    fn is_signed_form(&self, signed: &Url, link: &Url, typed: &str) -> bool {
        let id = last_segment(link);
        let is_uuid = id.len() == 36 && id.chars().all(|c| c.is_ascii_hexdigit() || c == '-');
        let named_by_github = self.is_among(signed, &IMAGE_HOSTS)
            || (!self.is_github_com() && !typed.contains(signed.path()));
        (signed.origin(), signed.path()) == (link.origin(), link.path())
            || (is_uuid && named_by_github && last_segment(signed).contains(id))
    }
}

impl RepoApi {
    /// The uploads that `granted_body` links to. The present text adds none, as it may
    /// have been edited since.
    pub async fn attachments(&self, number: Number, granted_body: &str) -> Result<Vec<Attachment>> {
        let hosts = Hosts { web: self.github.web_url() };
        let mut wanted: Vec<Url> = Vec::new();
        for link in links(granted_body).filter(|link| hosts.is_upload(link)) {
            if !wanted.contains(&link) {
                wanted.push(link);
            }
        }
        if wanted.is_empty() {
            return Ok(Vec::new());
        }

        let request =
            Request { accept: Some("application/vnd.github.full+json"), ..Request::get() };
        let rendered: Rendered =
            self.read(Target::Within(&format!("/issues/{number}")), request).await?;
        let html = rendered.body_html.unwrap_or_default().replace("&amp;", "&");
        let typed = rendered.body.unwrap_or_default();
        let signed: Vec<Url> = links(&html).filter(|link| link.query().is_some()).collect();

        let downloads = wanted.iter().map(|link| {
            let signed = signed.iter().find(|signed| hosts.is_signed_form(signed, link, &typed));
            let name = safe_name(&percent_decode_str(last_segment(link)).decode_utf8_lossy());
            (name, self.download(&hosts, signed, link))
        });
        Ok(fetch(downloads.collect()).await)
    }

    /// The signed address comes first, since a private upload is reached no other way.
    async fn download(&self, hosts: &Hosts, signed: Option<&Url>, link: &Url) -> Option<Stream> {
        // A private upload redirects strangers to the sign-in page, which is no attachment.
        let allowed = |url: &Url| hosts.may_contact(url) && url.path() != "/login";
        for source in [signed, Some(link)].into_iter().flatten() {
            if let Ok(Some(stream)) = self.http().download(source.clone(), None, allowed).await {
                return Some(stream);
            }
        }
        None
    }
}

/// The URLs in Markdown or HTML.
fn links(text: &str) -> impl Iterator<Item = Url> {
    text.split(|c: char| c.is_whitespace() || "\"'`<>()[]|".contains(c))
        .filter_map(|word| word.get(word.find("http")?..))
        .filter_map(|link| {
            Url::parse(link.trim_end_matches(['.', ',', ';', ':', '!', '?', '*'])).ok()
        })
}

fn last_segment(url: &Url) -> &str {
    url.path().rsplit('/').next().unwrap_or_default()
}
