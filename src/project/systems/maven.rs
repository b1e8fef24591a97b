use super::script::{Launcher, OFFLINE_FLAG, chain};
use crate::project::files::Folder;
use crate::project::{Language, Part, paths};

/// Surefire fetches its provider only when it has found a test class, so it is shown every class
/// and asked for a method that none has.
const NO_TESTS: &str = "'-Dtest=*Test*#noSuchMethod' -DfailIfNoTests=false \
    -Dsurefire.failIfNoSpecifiedTests=false -Dmaven.test.failure.ignore=true";

pub fn part(folder: &Folder) -> Option<Part> {
    if !folder.has("pom.xml") || folder.ancestors().any(|(above, way)| lists_module(&above, way)) {
        return None;
    }
    let Launcher { choose, command } = Launcher::new(folder, "mvnw", "mvn");
    let maven = format!("{command} -B {OFFLINE_FLAG}");
    Some(Part {
        // Unlike `dependency:go-offline`, this resolves just what the build does.
        fetch: Some(chain([
            choose,
            format!("{maven} test -Dmaven.main.skip=true -Dmaven.test.skip=true"),
        ])),
        // The test command compiles too, so with no network there is nothing to gain.
        build: Some(format!(
            "{{ [ -n \"${{FULLSEND_OFFLINE-}}\" ] || {maven} -fae test {NO_TESTS}; }}"
        )),
        test: Some(format!("{maven} -fae test")),
        ..Part::new("Maven", Language::Java)
    })
}

fn lists_module(folder: &Folder, way: &str) -> bool {
    let text = folder.text("pom.xml");
    let Ok(pom) = roxmltree::Document::parse(&text) else { return !text.is_empty() };
    let modules =
        pom.descendants().filter(|node| matches!(node.tag_name().name(), "module" | "subproject"));
    let is_listed = modules.filter_map(|node| node.text()).any(|module| {
        let module = module.trim().trim_start_matches("./").trim_end_matches("pom.xml");
        paths::is_within(way, module.trim_end_matches('/'))
    });
    // A project within another's sources is an input to its tests.
    is_listed || paths::is_within(way, "src")
}
