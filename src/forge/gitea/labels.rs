//! Labels. Gitea knows them by id, lets names repeat, and ignores a name that it does not know.

use super::client::RepoApi;
use crate::domain::Number;
use crate::forge::error::{if_found, if_offered};
use crate::forge::{Error, Result};
use http::Method;
use serde::Deserialize;
use serde_json::json;

/// The grey that GitHub gives a new label.
const COLOR: &str = "#ededed";

#[derive(Deserialize)]
struct Label {
    id: u64,
    name: String,
}

fn ids_named(labels: Vec<Label>, name: &str) -> Vec<u64> {
    let name = name.to_lowercase();
    labels.into_iter().filter(|it| it.name.to_lowercase() == name).map(|it| it.id).collect()
}

impl RepoApi<'_> {
    pub async fn add_label(&self, on: Number, name: &str) -> Result<()> {
        let labels = json!({"labels": [self.label_id(name).await?]});
        let response =
            self.write(Method::POST, &format!("/issues/{on}/labels"), Some(labels)).await?;
        if ids_named(super::client::items(&response)?, name).is_empty() {
            let message = format!("the label {name} was not added");
            return Err(Error::Rejected { status: 422, message });
        }
        Ok(())
    }

    /// Every label of that name. One that is not there counts as removed.
    pub async fn remove_label(&self, on: Number, name: &str) -> Result<()> {
        let path = format!("/issues/{on}/labels");
        for id in ids_named(if_found(self.list(&path).await)?.unwrap_or_default(), name) {
            self.write(Method::DELETE, &format!("{path}/{id}"), None).await?;
        }
        Ok(())
    }

    /// The repository's label, else its organisation's, else a new one.
    async fn label_id(&self, name: &str) -> Result<u64> {
        let _only_one = self.state.labelling.lock().await;
        let mut ids = ids_named(self.list("/labels").await?, name);
        if ids.is_empty() {
            let path = format!("/orgs/{}/labels", self.name().owner());
            ids = ids_named(if_offered(self.gitea.list(&path).await)?.unwrap_or_default(), name);
        }
        if let Some(id) = ids.into_iter().min() {
            return Ok(id);
        }
        let label = json!({"name": name, "color": COLOR});
        Ok(self.write(Method::POST, "/labels", Some(label)).await?.json::<Label>()?.id)
    }
}
