//! Commits under the user's name.

use super::identity::Identity;
use super::mirror::set_ref;
use super::{Fault, Mirror, Result, find_commit, sha_of};
use crate::domain::Sha;
use crate::guard;
use git2::{ObjectType, Oid, Repository, Signature};
use regex::Regex;
use std::sync::LazyLock;

const MAX_SUBJECT_CHARS: usize = 100;
const MAX_BODY_CHARS: usize = 8000;

#[derive(Debug, Clone)]
pub struct NewCommit {
    /// The draft whose files it gets.
    pub draft: Sha,
    pub parents: Vec<Sha>,
    /// An agent's words, like `body`.
    pub subject: String,
    pub body: String,
    pub trace_id: String,
    /// The name and email to use where git has none.
    pub fallback_identity: (String, String),
}

impl Mirror {
    /// Makes the commit, signed if the user signs theirs, and keeps it.
    pub async fn commit(&self, new: NewCommit) -> Result<Sha> {
        let Identity { person, signer } = Identity::configured()?;
        let (name, email) = person.unwrap_or_else(|| new.fallback_identity.clone());
        let committer = format!("{name} <{email}>");
        let content = self.with(move |repo| unsigned(repo, &new, &name, &email)).await?;
        let signature = match signer {
            Some(signer) => Some(signer.sign(&content, &committer).await?),
            None => None,
        };
        self.with(move |repo| {
            let id = match signature {
                Some(signature) => repo.commit_signed(&content, &signature, None)?,
                None => repo.odb()?.write(ObjectType::Commit, content.as_bytes())?,
            };
            keep(repo, id)?;
            Ok(sha_of(id))
        })
        .await
    }

    /// Gives a draft a ref, so that it can be fetched from here and outlives a `git gc`.
    pub async fn keep(&self, commit: &Sha) -> Result<()> {
        let commit = commit.clone();
        self.with(move |repo| keep(repo, find_commit(repo, &commit)?.id())).await
    }
}

fn keep(repo: &Repository, id: Oid) -> Result<(), Fault> {
    set_ref(repo, &format!("refs/fullsend/kept/{id}"), id)
}

fn unsigned(repo: &Repository, new: &NewCommit, name: &str, email: &str) -> Result<String, Fault> {
    let author = Signature::now(name, email)?;
    let tree = find_commit(repo, &new.draft)?.tree()?;
    let parents = new.parents.iter().map(|parent| find_commit(repo, parent));
    let parents = parents.collect::<Result<Vec<_>, _>>()?;
    let parents: Vec<_> = parents.iter().collect();
    let buffer = repo.commit_create_buffer(&author, &author, &message(new), &tree, &parents)?;
    Ok(buffer.as_str()?.to_owned())
}

fn message(new: &NewCommit) -> String {
    static SKIPS_CHECKS: LazyLock<Regex> = LazyLock::new(|| {
        Regex::new(r"(?i)\[((?:skip|no)[ -](?:ci|actions)|(?:ci|actions)[ -]skip)\]")
            .expect("a fixed pattern")
    });
    static TRAILER: LazyLock<Regex> = LazyLock::new(|| {
        Regex::new(r"(?im)^\s*([a-z-]+-by|on-behalf-of|skip-checks|fullsend-trace)\s*:")
            .expect("a fixed pattern")
    });
    let start =
        |text: &str, chars| guard::redact_secrets(text).chars().take(chars).collect::<String>();
    let subject = guard::plain_line(&start(&new.subject, MAX_SUBJECT_CHARS)).to_string();
    let body = guard::plain_text(&start(&new.body, MAX_BODY_CHARS)).to_string();
    let words = format!("{}\n\n{}", subject.trim(), body.trim());
    let words = SKIPS_CHECKS.replace_all(words.trim(), "($1)");
    let words = TRAILER.replace_all(&words, "($1)");
    format!("{words}\n\nFullsend-Trace: {}\n", new.trace_id)
}
