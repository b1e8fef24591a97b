//! Tells which files of a copy have not been touched, without reading them.
//!
//! Any change to a file, to its mode, times, attributes or links, sets its change time, and no
//! process can set that back. So a file with the same path, inode and change time is the same.

use rustix::fs::Stat;
use std::collections::HashSet;
use std::fs::{self, File};
use std::hash::{DefaultHasher, Hash, Hasher};
use std::io;
use std::os::fd::AsRawFd;
use std::os::unix::ffi::OsStrExt;
use std::path::Path;
use std::time::Duration;

pub const FILE: &str = "stamps";
/// A file system's clock must tick within this many milliseconds.
const LONGEST_TICK: usize = 100;

type Time = (i64, i64);

pub struct Stamps {
    /// No run sees it, so none can craft a file with another's stamp.
    salt: u64,
    stamps: HashSet<u64>,
    newest: Time,
}

impl Stamps {
    pub fn new() -> Self {
        Self { salt: fastrand::u64(..), stamps: HashSet::new(), newest: (0, 0) }
    }

    /// A file that is damaged or missing only makes files count as touched.
    pub fn load(folder: &Path) -> Self {
        let bytes = fs::read(folder.join(FILE)).unwrap_or_default();
        let mut numbers = bytes.as_chunks().0.iter().map(|number| u64::from_le_bytes(*number));
        Self { salt: numbers.next().unwrap_or(0), stamps: numbers.collect(), newest: (0, 0) }
    }

    /// Returns once any change would get a later time than every stamp has. If the clock was set
    /// back, that time does not come, and no stamp is kept.
    pub fn save(&self, folder: &Path) -> io::Result<()> {
        let is_past = wait_until_after(self.newest, folder)?;
        let numbers = [&self.salt].into_iter().chain(self.stamps.iter().filter(|_| is_past));
        let bytes: Vec<u8> = numbers.flat_map(|number| number.to_le_bytes()).collect();
        fs::write(folder.join(FILE), bytes)
    }

    pub fn add(&mut self, path: &Path, stat: &Stat) {
        self.stamps.insert(self.stamp(path, stat));
        self.newest = self.newest.max(changed(stat));
    }

    pub fn is_untouched(&self, path: &Path, stat: &Stat) -> bool {
        self.stamps.contains(&self.stamp(path, stat))
    }

    fn stamp(&self, path: &Path, stat: &Stat) -> u64 {
        let mut hasher = DefaultHasher::new();
        let facts = (stat.st_ino, stat.st_mode, stat.st_size, changed(stat));
        (self.salt, path.as_os_str().as_bytes(), facts).hash(&mut hasher);
        hasher.finish()
    }
}

#[allow(clippy::unnecessary_cast, reason = "the fields' types differ between systems")]
fn changed(stat: &Stat) -> Time {
    (stat.st_ctime as i64, stat.st_ctime_nsec as i64)
}

/// Whether the clock of the file system that `folder` is on soon passes `time`.
fn wait_until_after(time: Time, folder: &Path) -> io::Result<bool> {
    let clock = File::create(folder.join("clock"))?;
    for _ in 0..LONGEST_TICK {
        clock.set_modified(std::time::UNIX_EPOCH)?;
        if changed(&rustix::fs::fstat(&clock)?) > time {
            return Ok(true);
        }
        std::thread::sleep(Duration::from_millis(1));
    }
    Ok(false)
}

/// Whether the file system of `scratch` sets the change time even for a write through a memory
/// map. tmpfs, for one, does not.
pub fn shows_every_change(scratch: &Path) -> bool {
    let trial = || -> io::Result<bool> {
        let path = scratch.join("mapped");
        fs::write(&path, "a")?;
        let file = File::options().read(true).write(true).open(path)?;
        let before = changed(&rustix::fs::fstat(&file)?);
        let ticks = wait_until_after(before, scratch)?;
        increment_through_a_map(&file)?;
        Ok(ticks && changed(&rustix::fs::fstat(&file)?) > before)
    };
    trial().unwrap_or(false)
}

#[allow(unsafe_code)]
fn increment_through_a_map(file: &File) -> io::Result<()> {
    let access = libc::PROT_READ | libc::PROT_WRITE;
    // SAFETY: the file is private and holds one byte, which is all that is mapped and touched.
    unsafe {
        let map =
            libc::mmap(std::ptr::null_mut(), 1, access, libc::MAP_SHARED, file.as_raw_fd(), 0);
        if map == libc::MAP_FAILED {
            return Err(io::Error::last_os_error());
        }
        let byte = map.cast::<u8>();
        byte.write_volatile(byte.read_volatile().wrapping_add(1));
        libc::munmap(map, 1);
    }
    Ok(())
}
