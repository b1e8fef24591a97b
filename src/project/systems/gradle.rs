use super::script::{Launcher, OFFLINE_FLAG, chain};
use crate::project::files::Folder;
use crate::project::{Language, Part};
use crate::sandbox::quote;

const BUILDS: [&str; 2] = ["build.gradle", "build.gradle.kts"];
const SETTINGS: [&str; 2] = ["settings.gradle", "settings.gradle.kts"];

pub fn part(folder: &Folder) -> Option<Part> {
    if !is_project(folder) || folder.ancestors().any(|(above, way)| includes(&above, way, folder)) {
        return None;
    }
    let Launcher { choose, command } = Launcher::new(folder, "gradlew", "gradle");
    let gradle = format!("{command} --no-daemon {OFFLINE_FLAG}");
    Some(Part {
        fetch: Some(chain([
            choose,
            format!("printf %s {} > ~/.fetch.gradle", quote(include_str!("fetch.gradle"))),
            format!("{gradle} --init-script ~/.fetch.gradle fetchDependencies"),
        ])),
        // This fetches compilers' plugins. The test command compiles too.
        build: Some(format!(
            "{{ [ -n \"${{FULLSEND_OFFLINE-}}\" ] || {gradle} --continue testClasses; }}"
        )),
        // Gradle would not run again a test whose result it has.
        test: Some(format!("{gradle} --continue --no-build-cache cleanTest test")),
        ..Part::new("Gradle", Language::Java)
    })
}

fn is_project(folder: &Folder) -> bool {
    folder.first(&BUILDS).or(folder.first(&SETTINGS)).is_some()
}

/// Settings are a program, so a folder without its own is taken to be included.
fn includes(above: &Folder, way: &str, folder: &Folder) -> bool {
    let settings = above.first(&SETTINGS).map(|file| above.text(file));
    (way == "buildSrc" && is_project(above))
        || settings.is_some_and(|text| folder.first(&SETTINGS).is_none() || text.contains(way))
}
