//! Each build system's usual commands.

use super::files::Files;
use super::{Language, Part};
use crate::sandbox::quote;

/// The extras and groups in which Python projects list what their tests need.
const FOR_TESTS: [&str; 4] = ["test", "tests", "testing", "dev"];
/// Like Cargo, pytest would stop at a failure that the base has, and so hide a change's own.
const PYTEST: &str = "python -m pytest --continue-on-collection-errors";
const VENV: &str = "python3 -m venv ~/.venv";
const PIP: &str = "~/.venv/bin/pip install";

struct Usual {
    setup: String,
    test: Option<String>,
    language: Language,
}

pub fn parts(files: &Files) -> Vec<Part> {
    let found = [
        ("Cargo", files.cargo()),
        ("Go", files.go()),
        ("Python", files.python()),
        ("npm", files.node()),
    ];
    let part = |(name, usual): (&str, Option<Usual>)| {
        let Usual { setup, test, language } = usual?;
        Some(Part {
            name: name.into(),
            fetch: Some(setup),
            test,
            language: Some(language),
            ..Part::default()
        })
    };
    found.into_iter().filter_map(part).collect()
}

impl Files<'_> {
    fn cargo(&self) -> Option<Usual> {
        self.has("Cargo.toml").then(|| Usual {
            setup: "cargo fetch && cargo test --workspace --no-run".into(),
            test: Some("cargo test --workspace --no-fail-fast".into()),
            language: Language::Rust,
        })
    }

    fn go(&self) -> Option<Usual> {
        self.has("go.mod").then(|| Usual {
            setup: "go mod download && go test -exec true ./...".into(),
            test: Some("go test ./...".into()),
            language: Language::Go,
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
            language: Language::JavaScript,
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
                language: Language::Python,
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
            language: Language::Python,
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
