//! The throwaway `.git` that a sandbox sees. The host writes it and never reads it back.

use super::checkout::Entry;
use super::litter;
use crate::sandbox::spec::{OBJECTS, Spec};
use anyhow::{Context, Result};
use git2::Repository;
use std::collections::BTreeMap;
use std::fs;
use std::path::Path;
use std::time::{SystemTime, UNIX_EPOCH};

/// A file's time and size, by which git can tell without reading it that it is unchanged.
type Stat = (SystemTime, u64);
/// By path. `None` removes an entry.
pub type IndexChanges = BTreeMap<Vec<u8>, Option<(Entry, Option<Stat>)>>;

/// Inodes and change times differ between a layer and a view of it, so git must not compare them.
const CONFIG: &str = "[core]\nrepositoryformatversion = 0\nfilemode = true\ncheckStat = minimal\n\
    trustctime = false\n[gc]\nauto = 0\n";
const SIGNATURE: &[u8] = b"DIRC\0\0\0\x02";
const HEADER_BYTES: usize = 12;
/// Of an entry, before its path.
const FIXED_BYTES: usize = 62;
const LONG_PATH: usize = 0xfff;
/// Git takes zeros as "not computed".
const CHECKSUM: [u8; 20] = [0; 20];

pub fn create(folder: &Path, spec: &Spec, index: &[u8], produced: &[Vec<u8>]) -> Result<()> {
    fs::create_dir_all(folder.join("info"))?;
    fs::write(folder.join("info/exclude"), litter::exclude_file(produced))?;
    fs::create_dir_all(folder.join("objects/info"))?;
    for name in ["refs/heads", "refs/tags", "hooks"] {
        fs::create_dir_all(folder.join(name))?;
    }
    fs::write(folder.join("objects/info/alternates"), format!("{OBJECTS}\n"))?;
    fs::write(folder.join("config"), CONFIG)?;
    fs::write(folder.join("index"), index)?;
    fs::write(folder.join("HEAD"), "ref: refs/heads/work\n")?;
    fs::write(folder.join("refs/heads/work"), format!("{}\n", spec.commit))?;
    if let Some(base) = &spec.base {
        fs::write(folder.join("refs/heads/base"), format!("{base}\n"))?;
    }
    fs::write(folder.join("packed-refs"), packed_tags(&spec.git_dir)?)?;
    if let Ok(shallow) = fs::read(spec.git_dir.join("shallow")) {
        fs::write(folder.join("shallow"), shallow)?;
    }
    Ok(())
}

/// The repository's tags, less any that git would take in place of one of the two branches.
fn packed_tags(git_dir: &Path) -> Result<Vec<u8>> {
    let (repository, mut text) = (Repository::open_bare(git_dir)?, Vec::new());
    for tag in repository.references_glob("refs/tags/*")?.flatten() {
        if let Some(id) = tag.target()
            && !matches!(tag.name_bytes(), b"refs/tags/base" | b"refs/tags/work")
        {
            text.extend([id.to_string().as_bytes(), b" ", tag.name_bytes(), b"\n"].concat());
        }
    }
    Ok(text)
}

/// Merges `changes` into an index that this function wrote, or into nothing. Entries are copied
/// as bytes: libgit2 would parse and hash them all, which is too slow for every start.
pub fn updated_index(old: &[u8], changes: &IndexChanges) -> Result<Vec<u8>> {
    let mut rest = old.get(HEADER_BYTES..old.len().saturating_sub(CHECKSUM.len())).unwrap_or(&[]);
    let mut index = Vec::with_capacity(old.len());
    index.extend([SIGNATURE, &[0; 4]].concat());
    let mut count = 0_u32;
    let mut changes = changes.iter().peekable();
    loop {
        let next = (!rest.is_empty()).then(|| first_entry(rest).context("a damaged index"));
        let next = next.transpose()?;
        let mut replaced = false;
        while let Some((path, change)) =
            changes.next_if(|(path, _)| next.is_none_or(|(kept, _)| path.as_slice() <= kept))
        {
            replaced = next.is_some_and(|(kept, _)| kept == path);
            if let Some((entry, stat)) = change {
                push_entry(&mut index, path, *entry, *stat);
                count += 1;
            }
        }
        let Some((_, bytes)) = next else { break };
        if !replaced {
            index.extend_from_slice(bytes);
            count += 1;
        }
        rest = &rest[bytes.len()..];
    }
    index[SIGNATURE.len()..HEADER_BYTES].copy_from_slice(&count.to_be_bytes());
    index.extend(CHECKSUM);
    Ok(index)
}

/// Its path, and all of its bytes.
fn first_entry(entries: &[u8]) -> Option<(&[u8], &[u8])> {
    let path = std::ffi::CStr::from_bytes_until_nul(entries.get(FIXED_BYTES..)?).ok()?.to_bytes();
    Some((path, entries.get(..entry_bytes(path))?))
}

fn entry_bytes(path: &[u8]) -> usize {
    (FIXED_BYTES + path.len() + 1).next_multiple_of(8)
}

fn push_entry(index: &mut Vec<u8>, path: &[u8], entry: Entry, stat: Option<Stat>) {
    let end = index.len() + entry_bytes(path);
    let (time, size) = stat.unwrap_or((UNIX_EPOCH, 0));
    let time = time.duration_since(UNIX_EPOCH).unwrap_or_default();
    let (seconds, nanos) = (time.as_secs() as u32, time.subsec_nanos());
    for field in [0, 0, seconds, nanos, 0, 0, entry.kind as u32, 0, 0, size as u32] {
        index.extend(field.to_be_bytes());
    }
    index.extend(entry.id.as_bytes());
    index.extend((path.len().min(LONG_PATH) as u16).to_be_bytes());
    index.extend(path);
    index.resize(end, 0);
}
