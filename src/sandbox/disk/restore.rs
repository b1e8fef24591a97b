//! Makes a run's `tree` and `home` equal to a layer's, at the cost of what was touched.
//!
//! Nothing that a run touched is repaired. It is made anew, so no mode, attribute, flag or hard
//! link of the run's can last. Nothing may be running in the copy.

use super::files;
use super::layer::{HOME, TREE};
use super::stamps::Stamps;
use rustix::fs::{FileType, Stat, lstat};
use std::fs::{self, File, Permissions};
use std::io;
use std::os::unix::fs::{PermissionsExt, symlink};
use std::path::{Path, PathBuf};

/// A folder that is being made anew.
const RENEWED: &str = "renewed";

/// Keeps what `old` vouches for, and gives the stamps of the result. It can be interrupted and
/// repeated. Times are kept, since build tools tell by them what is up to date.
pub fn restore(layer: &Path, copy: &Path, old: &Stamps) -> io::Result<Stamps> {
    files::remove(&copy.join(RENEWED))?;
    let mut restore = Restore { layer, copy, old, new: Stamps::new() };
    for name in [TREE, HOME].map(Path::new) {
        restore.folder(name, restore.look_at(name))?;
    }
    Ok(restore.new)
}

struct Restore<'a> {
    layer: &'a Path,
    copy: &'a Path,
    old: &'a Stamps,
    new: Stamps,
}

/// What the copy has at one of the layer's paths.
#[derive(Clone, Copy)]
enum Found {
    /// With its `stat`, until it is moved.
    Untouched(Option<Stat>),
    /// Some of what it holds may be untouched.
    TouchedFolder,
    NothingOfUse,
}

type Entry = (PathBuf, fs::FileType, Found);

impl Restore<'_> {
    fn look_at(&self, path: &Path) -> Found {
        match lstat(self.copy.join(path)) {
            Ok(stat) if self.old.is_untouched(path, &stat) => Found::Untouched(Some(stat)),
            Ok(stat) if FileType::from_raw_mode(stat.st_mode).is_dir() => Found::TouchedFolder,
            _ => Found::NothingOfUse,
        }
    }

    fn folder(&mut self, path: &Path, found: Found) -> io::Result<()> {
        let (source, place) = (self.layer.join(path), self.copy.join(path));
        match found {
            Found::Untouched(_) => {}
            Found::TouchedFolder => let_in(&place)?,
            Found::NothingOfUse => files::make_folder(&place)?,
        }
        let mut entries: Vec<Entry> = Vec::new();
        for entry in fs::read_dir(&source)? {
            let entry = entry?;
            let path = path.join(entry.file_name());
            let found = self.look_at(&path);
            entries.push((path, entry.file_type()?, found));
        }
        if let Found::TouchedFolder = found {
            self.renew(&place, &mut entries)?;
        }
        for (path, kind, found) in entries {
            if kind.is_dir() {
                self.folder(&path, found)?;
            } else if kind.is_file() || kind.is_symlink() {
                self.file(&path, kind, found)?;
            }
        }
        if !self.old.is_untouched(path, &lstat(&place)?) {
            File::open(&place)?.set_modified(source.metadata()?.modified()?)?;
        }
        self.new.add(path, &lstat(place)?);
        Ok(())
    }

    /// Moves what is of use to a new folder, which takes the old one's place.
    fn renew(&self, place: &Path, entries: &mut [Entry]) -> io::Result<()> {
        let renewed = self.copy.join(RENEWED);
        fs::create_dir(&renewed)?;
        for (path, _, found) in entries {
            let name = path.file_name().unwrap_or_default();
            match found {
                Found::Untouched(stat) => *stat = None,
                Found::TouchedFolder => let_in(&place.join(name))?,
                Found::NothingOfUse => continue,
            }
            fs::rename(place.join(name), renewed.join(name))?;
        }
        files::remove(place)?;
        fs::rename(renewed, place)
    }

    fn file(&mut self, path: &Path, kind: fs::FileType, found: Found) -> io::Result<()> {
        let stat = match found {
            Found::Untouched(Some(stat)) => stat,
            Found::Untouched(None) => lstat(self.copy.join(path))?,
            _ => {
                let place = self.copy.join(path);
                files::remove(&place)?;
                copy_file(&self.layer.join(path), &place, kind)?;
                lstat(place)?
            }
        };
        self.new.add(path, &stat);
        Ok(())
    }
}

fn let_in(folder: &Path) -> io::Result<()> {
    fs::set_permissions(folder, Permissions::from_mode(0o700))
}

fn copy_file(source: &Path, place: &Path, kind: fs::FileType) -> io::Result<()> {
    if kind.is_symlink() {
        return symlink(fs::read_link(source)?, place);
    }
    let (mut from, mut to) = (File::open(source)?, File::create_new(place)?);
    let data = from.metadata()?;
    io::copy(&mut from, &mut to)?;
    to.set_permissions(data.permissions())?;
    to.set_modified(data.modified()?)
}
