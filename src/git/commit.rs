//! Commits under the user's name.

use super::identity::Identity;
use super::mirror::set_ref;
use super::{Fault, Mirror, Result, find_commit, sha_of};
use crate::domain::Sha;
use crate::guard;
use git2::{ObjectType, Oid, Repository, Signature};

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
    let subject = guard::plain_line(&new.subject, MAX_SUBJECT_CHARS);
    let body = guard::plain_text(&new.body, MAX_BODY_CHARS);
    let words = format!("{subject}\n\n{body}");
    format!("{}\n\nFullsend-Trace: {}\n", words.trim(), new.trace_id)
}
