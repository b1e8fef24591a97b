//! Build folders that stay warm. Their tools rebuild what is out of date, but never delete what is
//! no longer built, and a test may still find that.

use super::{is_source, paths};
use crate::sandbox::quote;

/// Keeps what was fetched, and what Cargo has built of it.
const CLEAN: &str = r#"while read -r mark; do
    folder=${mark%/*}
    case $mark in
    */.rustc_info.json) (
        export CARGO_TARGET_DIR=$(cd "$folder" && pwd) && cd "$folder/.." &&
        cargo clean --offline $(cargo tree --offline --workspace --depth 0 --prefix none |
            sed -n 's/^\([^ ]*\) v\([^ ]*\).*/-p \1/p' | grep . || echo -p none)
        find "$CARGO_TARGET_DIR"/*/ "$CARGO_TARGET_DIR"/*/examples/ -maxdepth 1 -type f -exec rm -f {} +
    ) ;;
    *) find "$folder" -mindepth 1 -maxdepth 1 ! -name _deps -exec rm -rf {} + ;;
    esac
done"#;

/// Whether a change to this file can change which files a build makes.
pub fn shapes_the_build(path: &str) -> bool {
    !is_source(path) || paths::name(path) == "build.rs"
}

/// A script that removes the project's own output from the build folders of Cargo, CMake and
/// Meson, in the home folder and among `folders`.
pub fn remove_orphans(folders: &[&str]) -> String {
    let folders: String =
        folders.iter().map(|it| format!(" {}", quote(&format!("./{it}")))).collect();
    format!(
        "{{ find ~ -maxdepth 4 -name .cache -prune -o -name .cargo -prune -o -name .npm -prune \
         -o \\( -name CMakeCache.txt -o -name meson-private \\) -print; \
         find /dev/null{folders} -maxdepth 1 \\( -name CMakeCache.txt -o -name meson-private \
         -o -name .rustc_info.json \\); }} | {CLEAN}"
    )
}
