//! Each kind of project gets its usual commands.

use super::lab::{Flavour, Lab, file};
use fullsend::sandbox::Project;

fn recognise(files: &[(&str, &str)]) -> Project {
    let lab = Lab::new(Flavour::Overlay);
    let files: Vec<_> = files.iter().map(|(path, text)| file(path, text)).collect();
    Project::recognise(&lab.path("repo.git"), &lab.commit(&files)).unwrap()
}

#[test]
fn each_package_manager_is_recognised() {
    let package = ("package.json", "\u{feff}{\"scripts\": {\"test\": \"node --test\"}}");
    let pytest = "python -m pytest --continue-on-collection-errors";
    let uv_pytest = format!("uv run --no-sync {pytest}");
    let cases: [(&[_], _, &str, _); 10] = [
        (
            &[("Cargo.toml", ""), package],
            "cargo fetch",
            "cargo test --workspace --no-fail-fast",
            "rust",
        ),
        (&[("go.mod", "")], "go mod download", "go test ./...", "golang"),
        (&[package], "--no-package-lock", "npm test", "node"),
        (
            &[package, ("package-lock.json", ""), ("requirements.txt", "")],
            "npm ci",
            "npm test",
            "node",
        ),
        (&[package, ("pnpm-lock.yaml", "")], "pnpm install --frozen-lockfile", "pnpm test", "node"),
        (&[package, ("yarn.lock", "")], "yarn install --frozen-lockfile", "yarn test", "node"),
        (
            &[package, ("yarn.lock", "#\n__metadata:")],
            "yarn install --immutable",
            "yarn test",
            "node",
        ),
        (&[("uv.lock", "")], "uv sync --frozen", &uv_pytest, "python"),
        (&[("requirements.txt", "")], "pip install -r requirements.txt", pytest, "python"),
        (&[("pyproject.toml", "[project]")], "pip install -e", pytest, "python"),
    ];
    for (files, setup, test, image) in cases {
        let project = recognise(files);
        assert!(project.setup.as_ref().unwrap().contains(setup), "{project:?}");
        assert_eq!(
            (project.test.unwrap().as_str(), project.image),
            (test, format!("docker.io/library/{image}"))
        );
    }
}

#[test]
fn a_pinned_package_manager_comes_through_corepack() {
    let package = ("package.json", r#"{"packageManager": "pnpm@9.0.0"}"#);
    let setup = recognise(&[package, ("pnpm-lock.yaml", "")]).setup.unwrap();
    assert!(setup.contains("corepack enable"), "{setup}");
}

#[test]
fn no_command_is_made_up() {
    let unknown = recognise(&[("README", ""), ("pyproject.toml", "[tool.ruff]")]);
    assert_eq!((unknown.setup, unknown.test), (None, None));
    for text in [r#"{"scripts": {"test": "echo \"Error: no test specified\""}}"#, "{}", "broken"] {
        assert_eq!(recognise(&[("package.json", text)]).test, None);
    }
}

#[test]
fn the_hash_follows_the_lock_files_alone() {
    let hash = |lock, code| recognise(&[("Cargo.lock", lock), ("main.rs", code)]).lock_hash;
    assert_eq!(hash("1", "a"), hash("1", "b"));
    assert_ne!(hash("1", "a"), hash("2", "a"));
}

#[test]
fn without_a_lock_file_the_hash_follows_every_manifest() {
    for (manifest, lock) in [("Cargo.toml", "Cargo.lock"), ("package.json", "yarn.lock")] {
        let member = format!("members/one/{manifest}");
        let hash =
            |other, text| recognise(&[(manifest, ""), (&member, text), (other, "")]).lock_hash;
        assert_ne!(hash("README", "1"), hash("README", "2"));
        assert_eq!(hash(lock, "1"), hash(lock, "2"));
    }
}

#[test]
fn what_a_python_projects_tests_need_is_installed() {
    let text = "[project.optional-dependencies]\ntest = []\ngpu = []\n[dependency-groups]\n\
        dev = ['six>1; os_name != \"nt\"', {include-group = 'tests'}]\ntests = ['idna']\ndocs = ['x']";
    let setup = |other| recognise(&[("pyproject.toml", text), (other, "")]).setup.unwrap();
    assert!(setup("uv.lock").contains("--all-packages --extra test --group tests --group dev &&"));
    assert!(setup("README").ends_with(r#"pip install 'idna' 'six>1; os_name != "nt"' pytest"#));
}

#[test]
fn an_old_lock_file_gets_the_pnpm_that_reads_it() {
    for (version, wanted) in [("5.4", "pnpm@7 "), ("'6.0'", "pnpm@8 "), ("'9.0'", "pnpm@10;")] {
        let lock = format!("lockfileVersion: {version}\n");
        let setup = recognise(&[("package.json", "{}"), ("pnpm-lock.yaml", &lock)]).setup.unwrap();
        assert!(setup.contains(wanted), "{setup}");
    }
}
