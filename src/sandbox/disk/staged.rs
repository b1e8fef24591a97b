//! The paths in the index of a sandbox's `.git`, which tell what `git add -f` has added.
//!
//! The run wrote that file, so it may be anything. One that makes no sense names no path.

use rustix::fs::{Mode, OFlags};
use std::collections::BTreeSet;
use std::ffi::CStr;
use std::fs::File;
use std::io::Read;
use std::os::unix::ffi::OsStrExt;
use std::path::Path;

/// Of the file, and of its paths together. A million files fit.
const MAX_BYTES: usize = 128 << 20;
/// Of an entry, before its flags.
const STAT_AND_ID_BYTES: usize = 60;
/// The flag for two more bytes of flags.
const EXTENDED: u8 = 0x40;

#[derive(Default)]
pub struct Staged(BTreeSet<Vec<u8>>);

impl Staged {
    pub fn in_index(path: &Path) -> Self {
        Self(read(path).and_then(|index| paths_in(&index)).unwrap_or_default())
    }

    /// Whether `path` is staged, or a folder with something that is.
    pub fn has(&self, path: &Path) -> bool {
        let path = path.as_os_str().as_bytes();
        let folder = [path, b"/"].concat();
        self.0.contains(path)
            || self.0.range(folder.clone()..).next().is_some_and(|next| next.starts_with(&folder))
    }
}

fn read(path: &Path) -> Option<Vec<u8>> {
    let flags = OFlags::RDONLY | OFlags::NOFOLLOW | OFlags::NONBLOCK | OFlags::CLOEXEC;
    let file = File::from(rustix::fs::open(path, flags, Mode::empty()).ok()?);
    file.metadata().ok().filter(|data| data.is_file() && data.len() <= MAX_BYTES as u64)?;
    let mut bytes = Vec::new();
    file.take(MAX_BYTES as u64).read_to_end(&mut bytes).ok()?;
    Some(bytes)
}

/// Reads versions 2 to 4 of git's format.
fn paths_in(index: &[u8]) -> Option<BTreeSet<Vec<u8>>> {
    let (&version, rest) = index.strip_prefix(b"DIRC\0\0\0")?.split_first()?;
    let (count, mut rest) = rest.split_first_chunk()?;
    let (mut paths, mut path, mut room) = (Vec::new(), Vec::new(), MAX_BYTES);
    for _ in 0..u32::from_be_bytes(*count) {
        let flag_bytes = if rest.get(STAT_AND_ID_BYTES)? & EXTENDED == 0 { 2 } else { 4 };
        let fixed = STAT_AND_ID_BYTES + flag_bytes;
        rest = rest.get(fixed..)?;
        // Version 4 gives how much to take off the previous path, and pads nothing.
        let dropped = if version == 4 { take_number(&mut rest)? } else { path.len() };
        let name = CStr::from_bytes_until_nul(rest).ok()?.to_bytes();
        path.truncate(path.len().checked_sub(dropped)?);
        path.extend(name);
        let length = fixed + name.len() + 1;
        rest =
            rest.get(if version == 4 { length } else { length.next_multiple_of(8) } - fixed..)?;
        room = room.checked_sub(path.len())?;
        paths.push(path.clone());
    }
    Some(paths.into_iter().collect())
}

fn take_number(bytes: &mut &[u8]) -> Option<usize> {
    let mut number = 0_usize;
    loop {
        let byte = bytes.split_off_first()?;
        number = number.checked_add(usize::from(byte & 0x7f))?;
        if byte & 0x80 == 0 {
            return Some(number);
        }
        number = number.checked_add(1)?.checked_mul(0x80)?;
    }
}
