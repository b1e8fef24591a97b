//! The server's tags that point into the mirror's history. Projects take their version from them.

use super::Fault;
use super::mirror::lock;
use git2::{OdbLookupFlags, Oid, Reference, RemoteHead, Repository};
use std::collections::BTreeMap;
use std::fs::{self, File};
use std::io::{ErrorKind, Write};
use std::panic::{AssertUnwindSafe, catch_unwind};

const PREFIX: &str = "refs/tags/";

/// A server's tags, by full name.
pub(super) struct Tags {
    within: BTreeMap<String, Tag>,
    /// Those whose target is not here.
    outside: BTreeMap<String, Tag>,
}

struct Tag {
    /// The tag's own object, if it is annotated.
    id: Oid,
    target: Oid,
}

impl Tags {
    pub fn among(repo: &Repository, advertised: &[RemoteHead]) -> Result<Self, Fault> {
        let mut tags = BTreeMap::<String, Tag>::new();
        for head in advertised {
            // git2 panics at a name that is not UTF-8, and has no other way to read one.
            let Ok(name) = catch_unwind(AssertUnwindSafe(|| head.name())) else { continue };
            if let Some(tag) = name.strip_suffix("^{}").and_then(|name| tags.get_mut(name)) {
                tag.target = head.oid();
            } else if name.starts_with(PREFIX) && Reference::is_valid_name(name) {
                tags.insert(name.into(), Tag { id: head.oid(), target: head.oid() });
            }
        }
        let is_here = presence(repo)?;
        let (within, outside) = tags.into_iter().partition(|(_, tag)| is_here(tag.target));
        Ok(Self { within, outside })
    }

    /// Refspecs for the annotated tags whose own object is not here: a fetch brings only those of
    /// new commits. libgit2 tries each refspec on each ref, so the shorter way to say it is taken.
    pub fn missing(&self, repo: &Repository) -> Result<Vec<String>, Fault> {
        let is_here = presence(repo)?;
        let missing = self.within.iter().filter(|(_, tag)| !is_here(tag.id));
        let named: Vec<_> = missing.map(|(name, _)| name.clone()).collect();
        if named.len() <= self.outside.len() + 1 {
            return Ok(named);
        }
        let others = self.outside.keys().map(|name| format!("^{name}"));
        Ok([format!("{PREFIX}*:{PREFIX}*")].into_iter().chain(others).collect())
    }

    /// Replaces the mirror's tags. They go into one file, since thousands of loose refs would
    /// each cost a write to disk, and a read at every start of a sandbox.
    pub fn record(&self, repo: &Repository) -> Result<(), Fault> {
        let _writing = lock(repo.path(), "refs")?;
        let (path, draft) = (repo.path().join("packed-refs"), repo.path().join("packed-refs.new"));
        let old = match fs::read_to_string(&path) {
            Err(error) if error.kind() == ErrorKind::NotFound => String::new(),
            read => read?,
        };
        let entries = old.lines().filter(|line| !line.starts_with(['#', '^']));
        let mut refs: BTreeMap<&str, String> = (entries.filter_map(|line| line.split_once(' ')))
            .filter(|(_, name)| !name.starts_with(PREFIX))
            .map(|(id, name)| (name, format!("{id} {name}\n")))
            .collect();
        let is_here = presence(repo)?;
        for (name, Tag { id, .. }) in self.within.iter().filter(|(_, tag)| is_here(tag.id)) {
            refs.insert(name, format!("{id} {name}\n"));
        }
        if refs.is_empty() && old.is_empty() {
            return Ok(());
        }
        let new =
            "# pack-refs with: sorted \n".to_owned() + &refs.into_values().collect::<String>();
        if new != old {
            let mut file = File::create(&draft)?;
            file.write_all(new.as_bytes())?;
            file.sync_all()?;
            fs::rename(draft, path)?;
        }
        Ok(())
    }
}

/// Tells whether an object is here, without a new look at the packs for each one that is not.
fn presence(repo: &Repository) -> Result<impl Fn(Oid) -> bool, Fault> {
    let objects = repo.odb()?;
    objects.refresh()?;
    Ok(move |id| objects.exists_ext(id, OdbLookupFlags::NO_REFRESH))
}
