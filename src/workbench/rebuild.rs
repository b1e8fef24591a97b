//! Bringing an environment up to date with another commit, with no network.

use super::{Opened, Workbench};
use crate::domain::{Sha, Step, Trouble};
use crate::git::{EditKind, FileEdit};
use crate::project::{self, OFFLINE, orphans, pip};
use crate::sandbox::{Environment, SCRATCH, Sandbox, Spec, quote};
use std::collections::BTreeSet;
use std::path::Path;

const MAX_SHOWN_LINES: usize = 2000;
/// The endings of files that a build tool may look for.
const SETTINGS: [&str; 9] = ["json", "toml", "yaml", "yml", "cfg", "ini", "in", "mk", "cmake"];
/// Hidden folders are tools' own. Go and Python keep dependencies in others too, and the build
/// folders of Cargo, CMake and Meson are kept up to date by those.
const CLEAR_HOME: &str = r#"for it in ~/*; do
    [ "$it" = ~/go ] || [ -e "$it/pyvenv.cfg" ] || [ -e "$it/CACHEDIR.TAG" ] ||
        [ -e "$it/CMakeCache.txt" ] || [ -e "$it/meson-private" ] || rm -rf "$it"
done"#;
/// Removes what was installed in `~/.local`, but for the package managers' own stores.
const CLEAR_LOCAL: &str = "find ~/.local ~/.local/share -mindepth 1 -maxdepth 1 ! -name share \
    ! -name pnpm ! -name uv ! -name gem ! -name mise -exec rm -rf {} +";

impl Workbench {
    /// Starts a sandbox on `environment`, and repeats set-up there if the commit calls for it.
    pub(super) async fn open_on(
        &self,
        environment: Option<&Environment>,
        spec: &Spec,
    ) -> Result<Opened, Trouble> {
        let is_current = match environment {
            Some(it) if *it.commit() == spec.commit => true,
            // A step that failed may have stopped before it read what this commit mends.
            Some(it) => {
                it.failed_steps().is_empty()
                    && self.changed_inputs(it, &spec.commit).await?.is_empty()
            }
            None => self.trusted.is_none(),
        };
        if !is_current {
            return self.rebuild_on(environment, spec).await;
        }
        let failed_steps = environment.map(|it| it.failed_steps().to_vec()).unwrap_or_default();
        let sandbox = self.start_on(environment, spec).await?;
        Ok(Opened { sandbox, failed_steps, is_rebuilt: false, go_ahead: None })
    }

    pub(super) async fn rebuild_on(
        &self,
        environment: Option<&Environment>,
        spec: &Spec,
    ) -> Result<Opened, Trouble> {
        let steps = self.recipe(&spec.commit).await?.steps;
        let mut sandbox = self.start_on(environment, spec).await?;
        if let Some(environment) = environment {
            self.remove_outputs(&mut sandbox, environment, &spec.commit).await?;
            self.remove_leftovers(&mut sandbox, environment, &spec.commit).await?;
        }
        let mut prelude = offline_prelude();
        if self.target.policy.setup.is_some() {
            // A script would go on past a line that lacks the network.
            prelude += &format!("export PIP_FIND_LINKS={}\nset -e\n", pip::WHEELS);
        }
        let show = self.step_output("Repeating set-up for these files, offline.".into());
        let sandboxes = &self.host.sandboxes;
        let failed_steps = sandboxes.run_steps(&mut sandbox, &steps, &prelude, show).await?;
        Ok(Opened { sandbox, failed_steps, is_rebuilt: !steps.is_empty(), go_ahead: None })
    }

    pub(super) async fn start_on(
        &self,
        environment: Option<&Environment>,
        spec: &Spec,
    ) -> Result<Sandbox, Trouble> {
        self.host.sandboxes.start(Spec { environment: environment.cloned(), ..spec.clone() }).await
    }

    /// The files that differ at `commit`, and on which the environment's set-up may depend.
    pub(super) async fn changed_inputs(
        &self,
        environment: &Environment,
        commit: &Sha,
    ) -> Result<Vec<FileEdit>, Trouble> {
        let edits = self.target.mirror.edits(environment.commit(), commit).await?;
        let counts = |edit: &FileEdit| {
            project::is_dependency_file(&edit.path)
                || environment.inputs().is_none_or(|inputs| is_input(edit, inputs, environment))
        };
        Ok(edits.into_iter().filter(counts).collect())
    }

    /// Writes set-up's lines into the transcript, under `heading`.
    pub(super) fn step_output(&self, heading: String) -> impl FnMut(&str) + Send + use<> {
        let (transcript, mut lines) = (self.transcript.clone(), 0);
        move |line| {
            if lines == 0 {
                transcript.note(heading.clone());
            }
            lines += 1;
            if lines <= MAX_SHOWN_LINES {
                transcript.push(Step::Output { text: line.into(), failed: false });
            }
        }
    }

    /// Repeating set-up adds and updates. What the commit has taken away has to be removed first.
    async fn remove_leftovers(
        &self,
        sandbox: &mut Sandbox,
        environment: &Environment,
        commit: &Sha,
    ) -> Result<(), Trouble> {
        let inputs = self.changed_inputs(environment, commit).await?;
        let deletes = inputs.iter().any(|it| it.kind == EditKind::Deleted);
        let mut script = Vec::new();
        if deletes
            || inputs
                .iter()
                .any(|it| it.kind == EditKind::Modified && orphans::shapes_the_build(&it.path))
        {
            let built = built_by(environment);
            let kept: Vec<_> = environment.outputs().filter(|it| !built.contains(it)).collect();
            script.push(orphans::remove_orphans(&kept));
        }
        if self.target.policy.setup.is_some() {
            if deletes || inputs.iter().any(|it| project::is_dependency_file(&it.path)) {
                script.push(pip::remove_installed());
            }
            script.extend(deletes.then(|| CLEAR_LOCAL.into()));
            script.push(CLEAR_HOME.into());
        }
        if !script.is_empty() {
            sandbox.run(&script.join("\n"), self.host.sandboxes.command_timeout()).await?;
        }
        Ok(())
    }

    /// So that nothing stale can pass for a build.
    async fn remove_outputs(
        &self,
        sandbox: &mut Sandbox,
        environment: &Environment,
        commit: &Sha,
    ) -> Result<(), Trouble> {
        let built = built_by(environment);
        if built.is_empty() {
            return Ok(());
        }
        let list = format!("{SCRATCH}/.built");
        sandbox.write_file(&list, built.join("\0").as_bytes()).await?;
        let remove = format!("xargs -0 rm -rf -- <{list}; rm {list}");
        sandbox.run(&remove, self.host.sandboxes.command_timeout()).await?;

        // The commit may have begun to track something that set-up used to make.
        let was_removed = |path: &Path| built.iter().any(|built| path.starts_with(built));
        let mirror = &self.target.mirror;
        let edits = mirror.edits(environment.commit(), commit).await?;
        if edits.iter().any(|edit| was_removed(Path::new(&edit.path))) {
            let mut changes = mirror.changes(environment.commit(), commit).await?;
            changes.retain(|it| was_removed(Path::new(&*String::from_utf8_lossy(&it.path))));
            sandbox.apply(&changes).await?;
        }
        Ok(())
    }
}

/// What set-up added to the checkout, less what its own tool keeps up to date.
pub(super) fn built_by(environment: &Environment) -> Vec<&str> {
    let is_store = |path: &str| {
        project::is_dependency_store(path, |name| environment.holds(&format!("{path}/{name}")))
    };
    environment.outputs().filter(|path| !is_store(path)).collect()
}

/// A script after which every package client works from its cache.
pub(super) fn offline_prelude() -> String {
    let variables = OFFLINE.iter().map(|(name, value)| format!(" {name}={}", quote(value)));
    format!("export{}; ", variables.collect::<String>())
}

/// Set-up cannot have read a file that is new. It would have, if it read that file's neighbours.
fn is_input(edit: &FileEdit, inputs: &BTreeSet<String>, environment: &Environment) -> bool {
    if edit.kind != EditKind::Added {
        return inputs.contains(&edit.path);
    }
    let mut folders = Path::new(&edit.path).ancestors().skip(1).filter_map(Path::to_str);
    match folders.find(|folder| !folder.is_empty() && environment.holds(folder)) {
        Some(folder) => {
            let prefix = format!("{folder}/");
            inputs.range(prefix.clone()..).next().is_some_and(|read| read.starts_with(&prefix))
        }
        // Every set-up reads something at the root.
        None => {
            let name = edit.path.rsplit('/').next().unwrap_or_default();
            let is_setting = name.starts_with('.') && name != ".gitignore"
                || name.rsplit_once('.').is_some_and(|(_, ending)| SETTINGS.contains(&ending));
            !inputs.is_empty()
                && (is_setting || project::is_source(name))
                && !project::is_test(&edit.path)
        }
    }
}
