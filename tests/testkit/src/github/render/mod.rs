//! State as GitHub's JSON, with every field that its OpenAPI description requires.

mod accounts;
mod branches;
mod checks;
mod issues;
mod pulls;
mod repository;

pub use accounts::{app, app_permissions, installation, profile};
pub use branches::{full_protection, new_protection, rules};

use super::message::Request;
use super::state::Repo;
use serde_json::Value;
use std::hash::{DefaultHasher, Hash, Hasher};

pub struct View<'a> {
    repo: &'a Repo,
    request: &'a Request,
    /// The repository in the API.
    url: String,
}

impl<'a> View<'a> {
    pub fn new(repo: &'a Repo, request: &'a Request) -> Self {
        Self { repo, request, url: format!("{}/repos/{}", request.api, repo.name) }
    }

    /// Null for an account that is gone.
    pub fn user(&self, login: Option<&str>) -> Value {
        login.map_or(Value::Null, |login| accounts::user(self.request, login))
    }

    /// For the fields that are never null.
    fn user_or_ghost(&self, login: Option<&str>) -> Value {
        self.user(login.or(Some("ghost")))
    }

    /// As on GitHub, it tells nothing of what the person may do.
    fn association(&self, login: Option<&str>) -> &'static str {
        match login {
            Some(login) if login == self.repo.owner() => "OWNER",
            Some(login) if self.repo.roles.contains_key(login) => "COLLABORATOR",
            _ => "NONE",
        }
    }
}

/// Adds the fields of `more` to `object`.
fn with(mut object: Value, more: Value) -> Value {
    if let (Some(fields), Value::Object(more)) = (object.as_object_mut(), more) {
        fields.extend(more);
    }
    object
}

/// Gives each of `names`, which are separated by spaces, the same value.
fn each(names: &str, value: impl Into<Value>) -> Value {
    let value = value.into();
    names.split_whitespace().map(|name| (name, value.clone())).collect()
}

/// A field `NAME_url` below `base` for each of `names`.
fn links(base: &str, names: &str) -> Value {
    names.split_whitespace().map(|name| (format!("{name}_url"), format!("{base}/{name}"))).collect()
}

/// For things that have only a name here.
fn id_of(name: &str) -> u64 {
    let mut hasher = DefaultHasher::new();
    name.hash(&mut hasher);
    hasher.finish() >> 36
}

pub fn node_id(id: u64) -> String {
    format!("N_{id:x}")
}
