//! What tools leave in a checkout. Many projects count on each developer's own ignore file for it.

use ignore::gitignore::{Gitignore, GitignoreBuilder};
use std::path::Path;
use std::sync::LazyLock;

/// In the form of a `.gitignore`.
const PATTERNS: &str = "__pycache__/\n*.egg-info/\n.coverage\n.coverage.*\n.eslintcache\n\
    *.tsbuildinfo\nnohup.out\n/node_modules/\n/package-lock.json\n";
/// By this file Cargo and others mark a folder as their cache.
pub const CACHE_MARK: &[u8] = b"CACHEDIR.TAG";

/// `path` starts with a slash.
pub fn is_named(path: &Path, is_folder: bool) -> bool {
    static RULES: LazyLock<Gitignore> = LazyLock::new(|| {
        let mut builder = GitignoreBuilder::new("/");
        for pattern in PATTERNS.lines() {
            builder.add_line(None, pattern).expect("a fixed pattern");
        }
        builder.build().expect("fixed patterns")
    });
    RULES.matched(path, is_folder).is_ignore()
}

/// `go build` and `cc` write their program into the folder in which they are run.
pub fn is_built_program(path: &Path, bytes: &[u8]) -> bool {
    path.iter().count() == 1 && bytes.starts_with(b"\x7fELF")
}

/// Has git in the sandbox pass over litter and what set-up made, so that `git status` shows the
/// change, and `git clean` and `git stash -u` spare the environment.
pub fn exclude_file(produced: &[Vec<u8>]) -> Vec<u8> {
    let mut text = PATTERNS.as_bytes().to_vec();
    for path in produced.iter().filter(|path| !path.contains(&b'\n')) {
        text.push(b'/');
        for byte in path {
            text.extend(b"*?[\\ ".contains(byte).then_some(b'\\'));
            text.push(*byte);
        }
        text.push(b'\n');
    }
    text
}
