//! The host's toolchains that lie outside the system's folders.
//!
//! Their folders also hold credentials, such as `~/.cargo/credentials.toml` and a prefix's
//! `etc/npmrc`. So only the parts named here are shown, never a whole folder less some files.

use std::collections::{BTreeMap, BTreeSet};
use std::env;
use std::ffi::OsString;
use std::os::unix::fs::PermissionsExt;
use std::path::{Path, PathBuf};

const TOOLS: &str = "cargo rustc node npm npx corepack pnpm yarn bun deno python3 python pip \
    uv uvx go gofmt java javac mvn gradle ruby zig cmake ninja just rg git";
/// Of an installation's prefix.
const PREFIX_PARTS: &str = "bin lib lib64 libexec include pkg src api go.env VERSION release \
    boot jmods pyvenv.cfg";
const SYSTEM: [&str; 4] = ["/usr", "/bin", "/sbin", "/nix/store"];
const SYSTEM_PATH: [&str; 5] = ["/usr/local/bin", "/usr/bin", "/bin", "/usr/sbin", "/sbin"];

/// The variable that names its folder, the folder's usual name, and the parts to show.
const MANAGERS: [(&str, &str, &str); 7] = [
    ("RUSTUP_HOME", ".rustup", "toolchains settings.toml"),
    ("PYENV_ROOT", ".pyenv", "bin libexec plugins pyenv.d shims version versions"),
    ("RBENV_ROOT", ".rbenv", "bin libexec rbenv.d shims version versions"),
    ("VOLTA_HOME", ".volta", "bin tools layout.v3 layout.v4"),
    ("ASDF_DATA_DIR", ".asdf", "bin lib installs plugins shims"),
    ("MISE_DATA_DIR", ".local/share/mise", "installs"),
    ("HOMEBREW_PREFIX", ".linuxbrew", "bin Cellar lib opt"),
];

#[derive(Default)]
pub struct Toolchains {
    /// Each at the path that it has on the host, since toolchains know their own.
    pub visible: BTreeSet<PathBuf>,
    /// A tool's name on `PATH`, and the file that it leads to.
    pub links: BTreeMap<PathBuf, PathBuf>,
    pub variables: Vec<(&'static str, OsString)>,
    tools: Vec<PathBuf>,
}

impl Toolchains {
    pub fn find() -> Self {
        let home = env::home_dir().unwrap_or_default();
        let mut found = Self::default();
        for (variable, name, parts) in MANAGERS {
            let near_path = || {
                let folders = search_path();
                let above = folders.iter().flat_map(|folder| folder.ancestors());
                above.chain([home.as_path()]).map(|up| up.join(name)).find(|root| root.is_dir())
            };
            if let Some(root) = env::var_os(variable).map(PathBuf::from).or_else(near_path) {
                found.show_parts(&root, parts);
                found.variables.push((variable, root.into()));
            }
        }
        for tool in TOOLS.split(' ').filter_map(on_path) {
            found.show_tool(tool, &home);
        }
        found.settle();
        found
    }

    /// Changes when a tool is installed, moved or upgraded.
    pub fn fingerprint(&self) -> String {
        let changed = |path: &Path| path.metadata().and_then(|data| data.modified()).ok();
        let named =
            |name: &'static str| self.visible.iter().filter(move |path| path.ends_with(name));
        let within = |name| named(name).flat_map(|folder| entries(folder));
        let compilers = within("toolchains").map(|folder| folder.join("bin/rustc"));
        // A version manager's shims stay as they are while what they lead to changes.
        let managed = within("versions").chain(within("installs")).chain(named("version").cloned());
        let tools: BTreeSet<_> =
            self.tools.iter().cloned().chain(compilers).chain(managed).collect();
        let defaults = named("settings.toml").filter_map(|file| std::fs::read_to_string(file).ok());
        tools.iter().map(|tool| format!("{tool:?} {:?}\n", changed(tool))).chain(defaults).collect()
    }

    fn show_parts(&mut self, root: &Path, parts: &str) {
        let paths = parts.split(' ').map(|part| root.join(part));
        self.visible.extend(paths.filter(|path| path.is_absolute() && path.exists()));
    }

    fn show_prefix(&mut self, prefix: &Path) {
        self.show_parts(prefix, PREFIX_PARTS);
        // A JDK cannot start without its `conf`, where other tools keep credentials.
        if prefix.join("release").is_file() && prefix.join("bin/java").is_file() {
            self.show_parts(prefix, "conf");
        }
        let is_cmakes = |path: &PathBuf| {
            path.file_name().is_some_and(|name| name.as_encoded_bytes().starts_with(b"cmake"))
        };
        self.visible.extend(entries(&prefix.join("share")).filter(is_cmakes));
    }

    fn show_tool(&mut self, tool: PathBuf, home: &Path) {
        let Ok(real) = tool.canonicalize() else { return };
        let home = home.canonicalize().unwrap_or_default();
        let is_personal = |prefix: &Path| home.starts_with(prefix) || prefix.ends_with(".local");
        let prefix = real.parent().filter(|folder| folder.ends_with("bin")).and_then(Path::parent);
        match (package_root(&real), prefix) {
            (None, Some(prefix)) if !is_personal(prefix) => self.show_prefix(prefix),
            (package, _) => drop(self.visible.insert(package.unwrap_or(&real).into())),
        }
        self.tools.push(real.clone());
        self.links.insert(tool, real);
    }

    /// Drops what is shown twice, and keeps the folders of `PATH` that lead somewhere inside.
    fn settle(&mut self) {
        let all = std::mem::take(&mut self.visible);
        let in_system = |path: &Path| SYSTEM.iter().any(|folder| path.starts_with(folder));
        let shown = |path: &Path| in_system(path) || path.ancestors().any(|up| all.contains(up));
        self.visible = all.iter().filter(|p| !p.parent().is_some_and(shown)).cloned().collect();
        self.links.retain(|link, _| !shown(link));
        let mut path = search_path();
        path.retain(|folder| {
            shown(folder) || self.links.keys().chain(&all).any(|file| file.parent() == Some(folder))
        });
        path.extend(SYSTEM_PATH.map(PathBuf::from));
        let mut seen = BTreeSet::new();
        path.retain(|folder| seen.insert(folder.clone()));
        self.variables.push(("PATH", env::join_paths(path).unwrap_or_default()));
    }
}

fn entries(folder: &Path) -> impl Iterator<Item = PathBuf> + use<> {
    folder.read_dir().into_iter().flatten().flatten().map(|entry| entry.path())
}

fn search_path() -> Vec<PathBuf> {
    let path = env::var_os("PATH").unwrap_or_else(|| SYSTEM_PATH.join(":").into());
    env::split_paths(&path).filter(|folder| folder.is_absolute()).collect()
}

pub fn on_path(name: &str) -> Option<PathBuf> {
    search_path().into_iter().map(|folder| folder.join(name)).find(|path| {
        path.metadata().is_ok_and(|data| data.is_file() && data.permissions().mode() & 0o111 != 0)
    })
}

/// The `node_modules` that `program` lies in: it needs the packages around it.
pub fn package_root(program: &Path) -> Option<&Path> {
    program.ancestors().filter(|folder| folder.ends_with("node_modules")).last()
}
