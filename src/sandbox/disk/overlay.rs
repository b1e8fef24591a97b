//! How the kernel's overlay marks, in its upper folder, what is gone from the lower one.

use rustix::fs::XattrFlags;
use std::io;
use std::os::fd::AsFd;
use std::path::Path;

const OPAQUE: &str = "user.overlay.opaque";

/// Hides what the lower folder has at this path.
pub fn make_whiteout(path: &Path) -> io::Result<()> {
    #[cfg(target_os = "linux")]
    {
        use rustix::fs::{CWD, FileType, Mode, mknodat};
        Ok(mknodat(CWD, path, FileType::CharacterDevice, Mode::empty(), 0)?)
    }
    #[cfg(not(target_os = "linux"))]
    Err(io::Error::other(format!("{} cannot be part of an overlay", path.display())))
}

/// Hides what the lower folder has inside this one.
pub fn make_opaque(folder: &Path) -> io::Result<()> {
    Ok(rustix::fs::lsetxattr(folder, OPAQUE, b"y", XattrFlags::empty())?)
}

pub fn is_opaque(folder: impl AsFd) -> bool {
    let mut value = [0; 1];
    rustix::fs::fgetxattr(folder, OPAQUE, &mut value).is_ok() && value == *b"y"
}

/// Whether the file system of `scratch`, a folder that may be spoiled, takes both marks.
pub fn supports_overlay(scratch: &Path) -> bool {
    make_whiteout(&scratch.join("whiteout")).and_then(|()| make_opaque(scratch)).is_ok()
}
