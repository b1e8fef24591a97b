//! A project's usual commands, from the files at its root.

use super::disk::{digest, tree_of};
use super::{failure, quote};
use crate::domain::{Sha, Trouble};
use git2::{Repository, Tree, TreeWalkMode, TreeWalkResult};
use std::path::Path;

const PLAIN_IMAGE: &str = "docker.io/library/debian";
const MANIFEST_BYTES: usize = 4 << 20;
/// A change to one of these calls for a new set-up.
const DEPENDENCY_FILES: &str = "Cargo.lock Cargo.toml rust-toolchain rust-toolchain.toml \
    package.json package-lock.json npm-shrinkwrap.json pnpm-lock.yaml pnpm-workspace.yaml \
    yarn.lock .yarnrc.yml .npmrc uv.lock poetry.lock pyproject.toml setup.py setup.cfg \
    .python-version go.mod go.sum go.work Gemfile.lock composer.lock .gitmodules";
/// Each manifest, with the lock files that would follow its kind in every folder.
const MANIFESTS: [(&str, &[&str]); 2] = [
    ("Cargo.toml", &["Cargo.lock"]),
    ("package.json", &["package-lock.json", "npm-shrinkwrap.json", "pnpm-lock.yaml", "yarn.lock"]),
];
/// The extras and groups in which Python projects list what their tests need.
const FOR_TESTS: [&str; 4] = ["test", "tests", "testing", "dev"];
/// Like Cargo, pytest would stop at a failure that the base has, and so hide a change's own.
const PYTEST: &str = "python -m pytest --continue-on-collection-errors";
const VENV: &str = "python3 -m venv ~/.venv";
const PIP: &str = "~/.venv/bin/pip install";

#[derive(Debug, Clone, PartialEq, Eq)]
pub struct Project {
    pub setup: Option<String>,
    pub test: Option<String>,
    /// What a container engine runs when the configuration names no image.
    pub image: String,
    /// Of the lock files and manifests: the key for [`prepare`](super::Sandboxes::prepare).
    pub lock_hash: String,
}

struct Usual {
    setup: String,
    test: Option<String>,
    image: &'static str,
}

impl Project {
    /// A project of several languages gets the first of Cargo, Go, Python and Node.
    pub fn recognise(git_dir: &Path, commit: &Sha) -> Result<Self, Trouble> {
        let read = || {
            let repository = Repository::open_bare(git_dir)?;
            let root = Root { repository: &repository, tree: tree_of(&repository, commit)? };
            let usual = root.cargo().or_else(|| root.go()).or_else(|| root.python());
            let usual = usual.or_else(|| root.node());
            Ok(Self {
                image: usual.as_ref().map_or(PLAIN_IMAGE, |usual| usual.image).into(),
                test: usual.as_ref().and_then(|usual| usual.test.clone()),
                setup: usual.map(|usual| usual.setup),
                lock_hash: root.lock_hash()?,
            })
        };
        read().map_err(|error| failure::explain("read the project's files", error))
    }
}

struct Root<'a> {
    repository: &'a Repository,
    tree: Tree<'a>,
}

impl Root<'_> {
    fn has(&self, name: &str) -> bool {
        self.tree.get_name(name).is_some()
    }

    fn text(&self, name: &str) -> Option<String> {
        let blob = self.repository.find_blob(self.tree.get_name(name)?.id()).ok()?;
        let text = String::from_utf8_lossy(&blob.content()[..blob.size().min(MANIFEST_BYTES)]);
        Some(text.trim_start_matches('\u{feff}').into())
    }

    fn lock_hash(&self) -> anyhow::Result<String> {
        let counts = |name: &str| {
            name.contains("requirements") || DEPENDENCY_FILES.split(' ').any(|known| known == name)
        };
        let mut files: Vec<_> = (self.tree.iter())
            .filter_map(|entry| {
                let name = entry.name().ok().filter(|name| counts(name))?;
                Some(format!("{name} {}", entry.id()))
            })
            .collect();
        for (manifest, locks) in MANIFESTS {
            if self.has(manifest) && !locks.iter().any(|lock| self.has(lock)) {
                self.tree.walk(TreeWalkMode::PreOrder, |_, entry| {
                    let counts = entry.name_bytes() == manifest.as_bytes();
                    files.extend(counts.then(|| entry.id().to_string()));
                    TreeWalkResult::Ok
                })?;
            }
        }
        Ok(digest(&[&files.join("\n")]))
    }

    fn cargo(&self) -> Option<Usual> {
        self.has("Cargo.toml").then(|| Usual {
            setup: "cargo fetch && cargo test --workspace --no-run".into(),
            test: Some("cargo test --workspace --no-fail-fast".into()),
            image: "docker.io/library/rust",
        })
    }

    fn go(&self) -> Option<Usual> {
        self.has("go.mod").then(|| Usual {
            setup: "go mod download && go test -exec true ./...".into(),
            test: Some("go test ./...".into()),
            image: "docker.io/library/golang",
        })
    }

    fn node(&self) -> Option<Usual> {
        const COREPACK: &str = "mkdir -p ~/.local/bin && { corepack enable --install-directory \
            ~/.local/bin || npm install --global corepack; } && ";
        let package: serde_json::Value =
            serde_json::from_str(&self.text("package.json")?).unwrap_or_default();
        let (manager, install) = if self.has("pnpm-lock.yaml") {
            ("pnpm", "install --frozen-lockfile")
        } else if let Some(lock) = self.text("yarn.lock") {
            let modern = lock.contains("\n__metadata:");
            ("yarn", if modern { "install --immutable" } else { "install --frozen-lockfile" })
        } else if self.has("package-lock.json") || self.has("npm-shrinkwrap.json") {
            ("npm", "ci --no-audit --no-fund")
        } else {
            ("npm", "install --no-audit --no-fund --no-package-lock")
        };
        let provide = match manager {
            "npm" => String::new(),
            _ if package["packageManager"].is_string() => COREPACK.into(),
            _ => match self.pnpm_lock_version() {
                // Later ones refuse these lock files.
                Some('5') => "npm install --global pnpm@7 && ".into(),
                Some('6') => "npm install --global pnpm@8 && ".into(),
                // A later one needs a recent Node, and each dependency's build script approved.
                Some('9') => "{ pnpm --version || npm install --global pnpm@10; } && ".into(),
                _ => format!("{{ {manager} --version || npm install --global {manager}; }} && "),
            },
        };
        // `npm init` writes a test script that only fails.
        let test = package["scripts"]["test"].as_str().filter(|s| !s.contains("no test specified"));
        Some(Usual {
            setup: format!("{provide}{manager} {install}"),
            test: test.map(|_| format!("{manager} test")),
            image: "docker.io/library/node",
        })
    }

    fn pnpm_lock_version(&self) -> Option<char> {
        let lock = self.text("pnpm-lock.yaml")?;
        lock.strip_prefix("lockfileVersion:")?.chars().find(char::is_ascii_digit)
    }

    fn python(&self) -> Option<Usual> {
        let manifest =
            self.text("pyproject.toml").and_then(|text| text.parse::<toml::Table>().ok());
        let manifest = manifest.unwrap_or_default();
        let extras = manifest.get("project").and_then(|it| it.get("optional-dependencies"));
        let groups = manifest.get("dependency-groups");
        if self.has("uv.lock") {
            let options: String = [("extra", extras), ("group", groups)]
                .into_iter()
                .flat_map(|(option, table)| {
                    for_tests(table).map(move |(name, _)| format!(" --{option} {name}"))
                })
                .collect();
            return Some(Usual {
                setup: format!(
                    "{{ uv --version || {{ {VENV} && {PIP} uv; }}; }} && \
                     uv sync --frozen --all-packages{options} && uv pip install pytest"
                ),
                test: Some(format!("uv run --no-sync {PYTEST}")),
                image: "docker.io/library/python",
            });
        }
        // One at a time: hashes in a file would be demanded of all that is installed with it.
        let requirements = requirement_files().filter(|name| self.has(name));
        let mut steps: Vec<_> = requirements.map(|name| format!("{PIP} -r {name}")).collect();
        let is_package = ["project", "build-system"].iter().any(|key| manifest.contains_key(*key));
        if is_package || self.has("setup.py") {
            // pip only warns of an extra that the package lacks.
            let install = format!("{PIP} -e '.[{}]'", FOR_TESTS.join(","));
            steps.push(if manifest.contains_key("build-system") || self.has("setup.py") {
                install
            } else {
                // An application may list its dependencies here and not be installable itself.
                let own = manifest.get("project").and_then(|it| it.get("dependencies"));
                let lists = own.into_iter().chain(for_tests(extras).map(|(_, list)| list));
                format!("{{ {install} || {PIP}{} pytest; }}", arguments(lists))
            });
        } else if self.has("package.json") {
            // Requirements beside a Node package are for its tooling.
            return None;
        }
        // Only the newest pip reads groups itself.
        let grouped = arguments(for_tests(groups).map(|(_, list)| list));
        (!steps.is_empty() || !grouped.is_empty()).then(|| Usual {
            setup: [vec![VENV.into()], steps, vec![format!("{PIP}{grouped} pytest")]]
                .concat()
                .join(" && "),
            test: Some(PYTEST.into()),
            image: "docker.io/library/python",
        })
    }
}

fn requirement_files() -> impl Iterator<Item = String> {
    let spellings = |name| {
        ['-', '_'].map(|by| {
            [format!("requirements{by}{name}.txt"), format!("{name}{by}requirements.txt")]
        })
    };
    ["requirements.txt".into()]
        .into_iter()
        .chain(FOR_TESTS.into_iter().flat_map(spellings).flatten())
}

/// The requirements in these lists, each after a space.
fn arguments<'a>(lists: impl Iterator<Item = &'a toml::Value>) -> String {
    let listed = lists.filter_map(toml::Value::as_array).flatten().filter_map(toml::Value::as_str);
    listed.map(|requirement| format!(" {}", quote(requirement))).collect()
}

fn for_tests(table: Option<&toml::Value>) -> impl Iterator<Item = (&str, &toml::Value)> {
    FOR_TESTS.into_iter().filter_map(move |name| Some((name, table?.get(name)?)))
}
