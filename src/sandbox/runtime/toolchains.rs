//! The host's toolchains that lie outside the system's folders.
//!
//! Their folders also hold credentials, such as `~/.cargo/credentials.toml` and a prefix's
//! `etc/npmrc`. So only the parts named here are shown, never a whole folder less some files.

use super::view::View;
use std::collections::BTreeSet;
use std::env;
use std::ffi::OsString;
use std::io::Read;
use std::os::unix::fs::PermissionsExt;
use std::path::{Path, PathBuf};

const TOOLS: &str = "cargo rustc node npm npx corepack pnpm yarn bun deno python3 python pip \
    uv uvx poetry tox nox pdm hatch pipenv go gofmt java javac mvn gradle ruby gem bundle rake \
    zig cc c++ gcc g++ clang clang++ make cmake ctest meson ninja pkg-config just rg git bash";
/// Of an installation's prefix.
const PREFIX_PARTS: &str = "bin lib lib64 libexec include pkg src api go.env VERSION release \
    boot conf/logging jmods pyvenv.cfg";
/// What conda's packages add to a prefix.
const CONDA_PARTS: &str =
    "share go ssl/cacert.pem x86_64-conda-linux-gnu aarch64-conda-linux-gnu compiler_compat";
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
    pub view: View,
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
            found.show_tool(&tool, &home);
        }
        found.show_java_home(&home);
        found.keep_path();
        found
    }

    /// Changes when a tool is installed, moved or upgraded.
    pub fn fingerprint(&self) -> String {
        let changed = |path: &Path| path.metadata().and_then(|data| data.modified()).ok();
        let named =
            |name: &'static str| self.view.mounts().filter(move |path| path.ends_with(name));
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
        parts.split(' ').for_each(|part| self.view.show(&root.join(part)));
    }

    fn show_prefix(&mut self, prefix: &Path) {
        self.show_parts(prefix, PREFIX_PARTS);
        // A JDK cannot start without its `conf`, where other tools keep credentials.
        if is_jdk(prefix) {
            self.show_parts(prefix, "conf");
        }
        let is_cmakes = |path: &PathBuf| {
            path.file_name().is_some_and(|name| name.as_encoded_bytes().starts_with(b"cmake"))
        };
        entries(&prefix.join("share")).filter(is_cmakes).for_each(|path| self.view.show(&path));
    }

    fn show_tool(&mut self, tool: &Path, home: &Path) {
        let Some(real) = self.view.follow(tool).filter(|real| !self.tools.contains(real)) else {
            return;
        };
        let real_home = home.canonicalize().unwrap_or_default();
        let is_shared =
            |prefix: &&Path| !real_home.starts_with(prefix) && !prefix.ends_with(".local");
        let prefix = real.parent().filter(|folder| folder.ends_with("bin")).and_then(Path::parent);
        self.tools.push(real.clone());
        match (package_root(&real), prefix.filter(is_shared)) {
            (Some(package), _) => self.view.show(package),
            (None, Some(prefix)) => {
                self.show_prefix(prefix);
                // pipx and uv give each tool a virtual environment, whose Python lies elsewhere.
                if prefix.join("pyvenv.cfg").is_file() {
                    self.show_tool(&prefix.join("bin/python"), home);
                }
            }
            // What `pip install --user` leaves here needs packages in the real home folder.
            (None, None) if is_python_script(&real) => {}
            (None, None) => self.view.show(&real),
        }
        for conda in
            real.ancestors().filter(is_shared).filter(|up| up.join("conda-meta").is_dir()).take(1)
        {
            self.show_prefix(conda);
            self.show_parts(conda, CONDA_PARTS);
        }
    }

    /// The JDK that `JAVA_HOME` names, or else the one on `PATH`.
    fn show_java_home(&mut self, home: &Path) {
        let named = env::var_os("JAVA_HOME").map(|jdk| Path::new(&jdk).join("bin/java"));
        let mut candidates = named
            .into_iter()
            .chain(on_path("java"))
            .filter_map(|java| Some(java.canonicalize().ok()?.parent()?.parent()?.to_owned()));
        if let Some(jdk) = candidates.find(|prefix| is_jdk(prefix)) {
            self.show_tool(&jdk.join("bin/java"), home);
            self.variables.push(("JAVA_HOME", jdk.into()));
        }
    }

    /// Keeps the folders of `PATH` that lead somewhere inside.
    fn keep_path(&mut self) {
        let mut path = search_path();
        path.retain(|folder| self.view.has_any_in(folder) && self.view.follow(folder).is_some());
        path.extend(SYSTEM_PATH.map(PathBuf::from));
        let mut seen = BTreeSet::new();
        path.retain(|folder| seen.insert(folder.clone()));
        self.variables.push(("PATH", env::join_paths(path).unwrap_or_default()));
    }
}

fn is_jdk(prefix: &Path) -> bool {
    prefix.join("release").is_file() && prefix.join("bin/java").is_file()
}

fn is_python_script(program: &Path) -> bool {
    let mut start = Vec::new();
    let _ = std::fs::File::open(program).and_then(|file| file.take(256).read_to_end(&mut start));
    let start = String::from_utf8_lossy(&start);
    start.lines().next().is_some_and(|line| line.starts_with("#!") && line.contains("python"))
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
