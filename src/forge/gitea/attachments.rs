//! Files that were uploaded to an issue. Gitea shows them below its text, linked or not.

use super::client::RepoApi;
use super::issues::Issue;
use crate::domain::{Attachment, Number};
use crate::forge::Result;
use crate::forge::attachments::{fetch, safe_name};
use serde::Deserialize;
use url::Url;

const FOLDER: &str = "attachments/";
const UUID_LENGTH: usize = 36;

#[derive(Deserialize)]
pub struct Upload {
    id: u64,
    name: String,
    uuid: String,
}

/// The text with a link to each upload that it does not name. So an upload counts as an edit, and a
/// go-ahead covers the files that were there when it was given.
pub fn with_links(mut body: String, mut uploads: Vec<Upload>, site: &Url) -> String {
    let linked: Vec<_> = linked_ids(&body).into_iter().map(str::to_owned).collect();
    uploads.sort_by_key(|upload| upload.id);
    for Upload { name, uuid, .. } in uploads.iter().filter(|it| !linked.contains(&it.uuid)) {
        body += &format!("\n\n[{}]({site}{FOLDER}{uuid})", safe_name(name));
    }
    body
}

/// Each once. A link may be whole or relative.
fn linked_ids(text: &str) -> Vec<&str> {
    let ids = text.split(FOLDER).skip(1).filter_map(|rest| rest.get(..UUID_LENGTH));
    let is_uuid = |id: &&str| id.bytes().all(|byte| byte.is_ascii_hexdigit() || byte == b'-');
    ids.filter(is_uuid).collect::<indexmap::IndexSet<_>>().into_iter().collect()
}

impl RepoApi<'_> {
    pub async fn attachments(&self, number: Number, granted_body: &str) -> Result<Vec<Attachment>> {
        let ids = linked_ids(granted_body);
        if ids.is_empty() {
            return Ok(Vec::new());
        }
        let issue: Issue = self.get_item(&format!("/issues/{number}")).await?;
        let (gitea, uploads) = (self.gitea, issue.assets.unwrap_or_default());
        let mut wanted = Vec::new();
        for id in ids {
            let own = uploads.iter().find(|upload| upload.uuid == id);
            // The token could open the files of repositories that the issue's author may not see.
            let token = own.map(|_| &gitea.token);
            let url = gitea.site.join(&format!("{FOLDER}{id}"));
            let download = async move { gitea.download(url.ok()?, token).await.ok()? };
            wanted.push((safe_name(own.map_or(id, |upload| &upload.name)), download));
        }
        Ok(fetch(wanted).await)
    }
}
