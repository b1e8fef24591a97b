use crate::project::files::{Folder, strings};
use crate::project::{Language, Part, paths};

pub fn part(folder: &Folder) -> Option<Part> {
    (folder.has("Cargo.toml") && !is_member(folder)).then(|| Part {
        fetch: Some("cargo fetch".into()),
        build: Some("cargo test --workspace --no-run".into()),
        lock: folder.has("Cargo.lock").then(|| "cargo fetch".into()),
        test: Some("cargo test --workspace --no-fail-fast".into()),
        ..Part::new("Cargo", Language::Rust)
    })
}

/// Cargo refuses a package below a workspace unless it is a member, excluded, or a workspace too.
fn is_member(folder: &Folder) -> bool {
    let claims = |(above, way): (Folder, &str)| {
        let workspace = &above.toml("Cargo.toml")["workspace"];
        let excludes =
            |path: &str| paths::is_within(way, path.trim_start_matches("./").trim_end_matches('/'));
        workspace.is_object()
            && (strings(&workspace["members"]).any(|member| member == way)
                || !strings(&workspace["exclude"]).any(excludes))
    };
    !folder.toml("Cargo.toml")["workspace"].is_object() && folder.ancestors().any(claims)
}
