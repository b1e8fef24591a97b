//! Files that were uploaded to GitHub and linked in an issue.

use super::repo::Target;
use super::transport::{Call, header_text};
use super::{RepoApi, Result};
use crate::domain::{Attachment, Number};
use http_body_util::{BodyExt, LengthLimitError, Limited};
use percent_encoding::percent_decode_str;
use serde::{Deserialize, Serialize};
use url::Url;

const MAX_ATTACHMENTS: usize = 10;
const MAX_BYTES_EACH: usize = 10 << 20;
const MAX_BYTES_IN_ALL: usize = 25 << 20;

/// Where github.com keeps images that are linked to directly.
const IMAGE_HOSTS: [&str; 2] =
    ["user-images.githubusercontent.com", "private-user-images.githubusercontent.com"];
/// Where github.com redirects for other uploads.
const STORAGE_HOSTS: [&str; 3] = [
    "objects.githubusercontent.com",
    "github-production-user-asset-6210df.s3.amazonaws.com",
    "github-production-repository-file-5c1aeb.s3.amazonaws.com",
];

#[derive(Debug, PartialEq, thiserror::Error)]
enum LeftOut {
    #[error("too large (the limit is {} MiB each, {} MiB in all)", MAX_BYTES_EACH >> 20, MAX_BYTES_IN_ALL >> 20)]
    TooLarge,
    #[error("only the first {MAX_ATTACHMENTS} are fetched")]
    TooMany,
    #[error("it could not be downloaded")]
    Unreachable,
}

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
    /// have been edited since. Those that are too large, too many or out of reach are named in
    /// a last file, so that the reader knows what it lacks.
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

        let call = Call { accept: "application/vnd.github.full+json", ..Call::get() };
        let rendered: Rendered =
            self.read(Target::Within(&format!("/issues/{number}")), call).await?;
        let html = rendered.body_html.unwrap_or_default().replace("&amp;", "&");
        let typed = rendered.body.unwrap_or_default();
        let signed: Vec<Url> = links(&html).filter(|link| link.query().is_some()).collect();

        let (mut attachments, mut room) = (Vec::new(), MAX_BYTES_IN_ALL);
        let mut left_out = String::new();
        for link in wanted.iter().take(MAX_ATTACHMENTS) {
            // Signed addresses come first, since a private upload is reached no other way.
            let signed = signed.iter().find(|signed| hosts.is_signed_form(signed, link, &typed));
            let mut fetched = Err(LeftOut::Unreachable);
            for source in signed.into_iter().chain([link]) {
                if fetched == Err(LeftOut::Unreachable) {
                    fetched = self.fetch(&hosts, source, file_name(link), room).await;
                }
            }
            match fetched {
                Ok(attachment) => {
                    room -= attachment.bytes.len();
                    attachments.push(attachment);
                }
                Err(why) => left_out += &format!("{}: {why}\n", file_name(link)),
            }
        }
        for link in wanted.iter().skip(MAX_ATTACHMENTS) {
            left_out += &format!("{}: {}\n", file_name(link), LeftOut::TooMany);
        }
        attachments.extend((!left_out.is_empty()).then(|| Attachment {
            name: "attachments-that-were-left-out.txt".into(),
            media_type: "text/plain".into(),
            bytes: left_out.into_bytes(),
        }));
        Ok(attachments)
    }

    async fn fetch(
        &self,
        hosts: &Hosts,
        source: &Url,
        name: String,
        room: usize,
    ) -> std::result::Result<Attachment, LeftOut> {
        // A private upload redirects strangers to the sign-in page, which is no attachment.
        let allowed = |url: &Url| hosts.may_contact(url) && url.path() != "/login";
        let Ok(Some(stream)) = self.github.download(source.clone(), allowed).await else {
            return Err(LeftOut::Unreachable);
        };
        let stated =
            header_text(stream.headers(), "content-type").and_then(|kind| kind.split(';').next());
        let media_type = stated.unwrap_or("application/octet-stream").trim().to_lowercase();
        match Limited::new(stream.into_body(), room.min(MAX_BYTES_EACH)).collect().await {
            Ok(body) => Ok(Attachment { name, media_type, bytes: body.to_bytes().into() }),
            Err(error) if error.is::<LengthLimitError>() => Err(LeftOut::TooLarge),
            Err(_) => Err(LeftOut::Unreachable),
        }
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

/// The uploader chose the name, so it is cut down to something safe to show or to save under.
fn file_name(link: &Url) -> String {
    let plain = |c: char| if c.is_alphanumeric() || "-_.".contains(c) { c } else { '_' };
    let name = percent_decode_str(last_segment(link)).decode_utf8_lossy();
    let name: String = name.trim_start_matches('.').chars().take(60).map(plain).collect();
    if name.is_empty() { "attachment".into() } else { name }
}
