//! npm, pnpm and Yarn.

mod manager;
mod output;
mod scripts;

use super::script::{self, chain};
use crate::project::files::{Folder, entries, strings};
use crate::project::{Language, Part, paths};
use globset::GlobBuilder;
use manager::Manager;
use output::Output;
use serde_json::Value;

/// What a package manager runs for the project's own packages after it has installed.
const LIFECYCLE: [&str; 4] = ["preinstall", "install", "postinstall", "prepare"];
/// Kept with what they describe, so that both go together.
const INSTALLED: &str = "node_modules/.fullsend-installed";
const COMPILED: &str = "node_modules/.fullsend-compiled";

struct Package<'a> {
    folder: Folder<'a>,
    manifest: Value,
}

impl<'a> Package<'a> {
    fn read(folder: &Folder<'a>) -> Self {
        Self { folder: folder.clone(), manifest: folder.json("package.json") }
    }

    fn script(&self, name: &str) -> Option<&str> {
        self.manifest["scripts"][name].as_str()
    }

    /// Whether the package at `way` is one of this one's workspaces.
    fn has_member(&self, way: &str) -> bool {
        let listed = &self.manifest["workspaces"];
        let patterns: Vec<_> = strings(listed).chain(strings(&listed["packages"])).collect();
        let matches = |pattern: &str| {
            let pattern = pattern.trim_start_matches("./").trim_end_matches('/');
            let glob = GlobBuilder::new(pattern).literal_separator(true).build();
            glob.is_ok_and(|glob| glob.compile_matcher().is_match(way))
        };
        if !self.folder.has("pnpm-workspace.yaml") {
            return patterns.iter().any(|pattern| matches(pattern))
                && !patterns.iter().filter_map(|it| it.strip_prefix('!')).any(matches);
        }
        // The lock file lists the members that the patterns come to.
        let lock = self.folder.text("pnpm-lock.yaml");
        lock.is_empty() || lock.contains(&format!("\n  {way}:"))
    }

    fn members(&self) -> Vec<Self> {
        let manifests = self.folder.paths().filter_map(|path| path.strip_suffix("/package.json"));
        let members = manifests.filter(|way| !way.contains("node_modules") && self.has_member(way));
        members.map(|way| Self::read(&self.folder.child(way))).collect()
    }

    /// Some managers install such a dependency as a copy, which an edit would leave behind.
    fn depends_on_a_folder(&self) -> bool {
        let kinds = ["dependencies", "devDependencies", "optionalDependencies"];
        let mut versions = kinds.iter().flat_map(|kind| entries(&self.manifest[kind]));
        versions.any(|(_, it)| {
            it.as_str().is_some_and(|it| it.starts_with("file:") || it.starts_with('.'))
        })
    }
}

pub fn part(folder: &Folder) -> Option<Part> {
    let claims = |(above, way): (Folder, &str)| Package::read(&above).has_member(way);
    if !folder.has("package.json") || folder.ancestors().any(claims) {
        return None;
    }
    let root = Package::read(folder);
    let (manager, members) = (Manager::of(&root), root.members());
    let output = Output::needed(&root, &members);
    let compile = match root.script("build") {
        Some(_) => manager.run("build"),
        None => manager.run_in_members("build"),
    };
    let compile_if = |wanted| if output == Some(wanted) { compile.as_str() } else { "" };
    let in_members = || {
        let tested = members.iter().any(|it| scripts::test_name(it) == Some("test"));
        tested.then(|| manager.test_members())
    };
    let test = scripts::test_command(&root, &manager).or_else(in_members);
    let enter = manager.enter(folder);
    let fetch = [manager.provide(folder), enter.clone(), install(&root, &members, &manager)];
    Some(Part {
        fetch: Some(chain(fetch)),
        build: Some(chain([
            &enter,
            &lifecycle(&root, &members, &manager),
            compile_if(Output::Ignored),
        ])),
        lock: manager.lock().map(|lock| chain([&manager.provide(folder), &enter, lock])),
        // What set-up does to committed files is undone.
        test: test.map(|test| chain([&enter, compile_if(Output::Committed), &test])),
        ..Part::new(manager.name(), Language::JavaScript)
    })
}

/// Installs anew, unless all that decides the result is as it was the last time.
fn install(root: &Package, members: &[Package], manager: &Manager) -> String {
    let within = |package: &Package, file: &str| {
        let path = paths::join(&package.folder.path, file);
        script::path(path[root.folder.path.len()..].trim_start_matches('/'))
    };
    let packages = || [root].into_iter().chain(members);
    let stores: Vec<_> = packages().map(|package| within(package, "node_modules")).collect();
    let install =
        format!("rm -rf {} && {} && mkdir -p node_modules", stores.join(" "), manager.install());
    if packages().any(Package::depends_on_a_folder) {
        return install;
    }
    let settings = root.folder.names().filter(|name| paths::is_dependency_file(name));
    let patches = root.folder.paths().filter(|path| paths::extension(path) == "patch");
    let inputs: Vec<_> = (settings.chain(patches).map(script::path))
        .chain(members.iter().map(|member| within(member, "package.json")))
        .collect();
    format!(
        "inputs=$(cat {} | sha256sum) && {{ [ \"$inputs\" = \"$(cat {INSTALLED} 2>/dev/null)\" ] || \
         {{ {install} && echo \"$inputs\" > {INSTALLED}; }}; }}",
        inputs.join(" ")
    )
}

/// Runs the scripts that installing left out: the dependencies' once, the project's own each time.
/// A dependency's may fail, as many only download a browser or the like, and the tests will tell.
fn lifecycle(root: &Package, members: &[Package], manager: &Manager) -> String {
    let dependencies =
        format!("{{ [ -e {COMPILED} ] || {{ {}; touch {COMPILED}; }}; }}", manager.rebuild());
    let in_members = |name: &&str| members.iter().any(|member| member.script(name).is_some());
    let of_members =
        LIFECYCLE.into_iter().filter(in_members).map(|name| manager.run_in_members(name));
    let of_root = LIFECYCLE.into_iter().filter(|name| root.script(name).is_some());
    chain([dependencies].into_iter().chain(of_members).chain(of_root.map(|name| manager.run(name))))
}
