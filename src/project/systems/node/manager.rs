//! Which package manager a project uses, and how each is spoken to.

use super::Package;
use crate::project::files::Folder;
use crate::project::systems::script::{OFFLINE_FLAG, word};

#[derive(Clone, Copy, PartialEq)]
enum Kind {
    Npm,
    Pnpm,
    YarnClassic,
    YarnModern,
}

pub struct Manager {
    kind: Kind,
    /// Of the manager itself: exact, or a major version.
    version: String,
    locked: bool,
}

impl Manager {
    pub(super) fn of(package: &Package) -> Self {
        let folder = &package.folder;
        let pinned = package.manifest["packageManager"].as_str().and_then(|it| it.split_once('@'));
        let lock_of = |name: &str| match name {
            "pnpm" => folder.first(&["pnpm-lock.yaml"]),
            "yarn" => folder.first(&["yarn.lock"]),
            _ => folder.first(&["npm-shrinkwrap.json", "package-lock.json"]),
        };
        let by_files = ["pnpm", "yarn", "npm"].into_iter().find(|name| lock_of(name).is_some());
        let by_files = by_files.or(folder.has("pnpm-workspace.yaml").then_some("pnpm"));
        let name = pinned.map(|(name, _)| name).or(by_files).unwrap_or_default();
        let lock = lock_of(name).map(|file| folder.text(file));
        let is_version = |text: &&str| {
            text.starts_with(|c: char| c.is_ascii_digit())
                && text.chars().all(|c| c.is_ascii_alphanumeric() || ".-".contains(c))
        };
        let version = pinned.and_then(|(_, it)| it.split('+').next()).filter(is_version);
        let version =
            version.unwrap_or_else(|| usual_version(name, lock.as_deref().unwrap_or_default()));
        let kind = match name {
            "pnpm" => Kind::Pnpm,
            "yarn" if version.split('.').next() == Some("1") => Kind::YarnClassic,
            "yarn" => Kind::YarnModern,
            _ => Kind::Npm,
        };
        Self { kind, version: version.into(), locked: lock.is_some() }
    }

    pub fn name(&self) -> &'static str {
        match self.kind {
            Kind::Npm => "npm",
            Kind::Pnpm => "pnpm",
            Kind::YarnClassic | Kind::YarnModern => "Yarn",
        }
    }

    fn program(&self) -> String {
        self.name().to_ascii_lowercase()
    }

    fn prefix(&self) -> String {
        format!("~/.tools/{}-{}", self.program(), self.version)
    }

    /// Through npm and not Corepack, which newer Nodes lack and which passes over `.npmrc`.
    pub fn provide(&self, folder: &Folder) -> String {
        let package = match self.kind {
            Kind::Npm => return String::new(),
            Kind::Pnpm => "pnpm",
            Kind::YarnClassic => "yarn",
            Kind::YarnModern => "@yarnpkg/cli-dist",
        };
        let (prefix, program, version) = (self.prefix(), self.program(), &self.version);
        let install = format!(
            "{{ [ -x {prefix}/bin/{program} ] || \
             npm install --global --prefix {prefix} --no-audit --no-fund {package}@{version}; }}"
        );
        match folder.is_root() {
            true => {
                format!("{install} && mkdir -p ~/.local/bin && ln -sf {prefix}/bin/* ~/.local/bin")
            }
            false => install,
        }
    }

    /// Only the root's manager is on `PATH` already, as folders may differ in its version.
    pub fn enter(&self, folder: &Folder) -> String {
        if self.kind == Kind::Npm || folder.is_root() {
            return String::new();
        }
        format!("export PATH={}/bin:\"$PATH\"", self.prefix())
    }

    /// Runs no script, since the project's own would run too.
    pub fn install(&self) -> String {
        const NPM: &str = "--ignore-scripts --no-audit --no-fund";
        match (self.kind, self.locked) {
            // Older npms wrote lock files, and took peer dependencies, that newer ones refuse.
            (Kind::Npm, true) => {
                format!("{{ npm ci {NPM} || npm install {NPM} --no-save --legacy-peer-deps; }}")
            }
            (Kind::Npm, false) => format!(
                "{{ npm install {NPM} --no-package-lock || \
                 npm install {NPM} --no-package-lock --legacy-peer-deps; }}"
            ),
            (Kind::Pnpm, locked) => {
                let lock = if locked { "--frozen-lockfile" } else { "--no-frozen-lockfile" };
                format!("pnpm install {lock} --ignore-scripts {OFFLINE_FLAG}")
            }
            (Kind::YarnClassic, locked) => {
                let lock = if locked { " --frozen-lockfile" } else { "" };
                format!("yarn install{lock} --ignore-scripts --ignore-engines {OFFLINE_FLAG}")
            }
            (Kind::YarnModern, locked) => {
                let lock = if locked { "--immutable" } else { "--no-immutable" };
                format!("yarn install {lock} --mode=skip-build")
            }
        }
    }

    /// Runs the dependencies' own install scripts.
    pub fn rebuild(&self) -> &'static str {
        match self.kind {
            Kind::Npm | Kind::YarnClassic => "npm rebuild",
            Kind::Pnpm => "pnpm --recursive rebuild",
            Kind::YarnModern => "yarn rebuild",
        }
    }

    pub fn lock(&self) -> Option<&'static str> {
        self.locked.then_some(match self.kind {
            Kind::Npm => "npm install --package-lock-only --ignore-scripts --no-audit --no-fund",
            Kind::Pnpm => "pnpm install --lockfile-only --no-frozen-lockfile --ignore-scripts",
            Kind::YarnClassic => {
                "yarn install --ignore-scripts --ignore-engines ${FULLSEND_OFFLINE:+--offline}"
            }
            Kind::YarnModern => "yarn install --mode=update-lockfile",
        })
    }

    pub fn run(&self, script: &str) -> String {
        match script {
            "test" => format!("{} test", self.program()),
            _ => format!("{} run {}", self.program(), word(script)),
        }
    }

    pub fn run_with(&self, script: &str, arguments: &str) -> String {
        let separator = if self.kind == Kind::Npm { " --" } else { "" };
        format!("{}{separator} {arguments}", self.run(script))
    }

    /// In each workspace that has the script.
    pub fn run_in_members(&self, script: &str) -> String {
        match self.kind {
            // Yarn 1 fails at a workspace that lacks the script.
            Kind::Npm | Kind::YarnClassic => format!("npm run {script} --workspaces --if-present"),
            Kind::Pnpm => format!("pnpm --recursive --if-present run {script}"),
            Kind::YarnModern => {
                format!("yarn workspaces foreach --all --topological-dev --exclude . run {script}")
            }
        }
    }

    pub fn test_members(&self) -> String {
        match self.kind {
            Kind::Npm | Kind::YarnClassic => self.run_in_members("test"),
            Kind::Pnpm => "pnpm --recursive --no-bail --if-present run test".into(),
            Kind::YarnModern => "yarn workspaces foreach --all --exclude . run test".into(),
        }
    }
}

/// The major version that reads this lock file as it is.
fn usual_version(manager: &str, lock: &str) -> &'static str {
    let format =
        |key| lock.split_once(key).and_then(|(_, rest)| rest.chars().find(char::is_ascii_digit));
    match manager {
        "pnpm" => match format("lockfileVersion:") {
            Some('5') => "7",
            Some('6') => "8",
            // A later one needs a recent Node, and each dependency's build script approved.
            _ => "10",
        },
        _ => match format("\n__metadata:") {
            None => "1",
            Some('4'..='6') => "3",
            Some(_) => "4",
        },
    }
}
