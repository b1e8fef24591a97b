//! Puts the hooks around a command, and fetches what they and the runners wrote.

use super::report::Tally;
use super::{events, junit};
use crate::domain::{Trouble, TroubleKind};
use crate::sandbox::{HOME, Sandbox, quote};
use std::sync::LazyLock;
use std::time::Duration;

const MAX_REPORT_BYTES: usize = 128 << 20;
const PATIENCE: Duration = Duration::from_mins(2);
const NO_REPORTS: i32 = 3;

const FILES: [(&str, &str); 11] = [
    ("collect.sh", include_str!("hooks/collect.sh")),
    ("hook.rb", include_str!("hooks/hook.rb")),
    ("node/ava.cjs", include_str!("hooks/ava.cjs")),
    ("node/hook.cjs", include_str!("hooks/hook.cjs")),
    ("node/jest.cjs", include_str!("hooks/jest.cjs")),
    ("node/log.cjs", include_str!("hooks/log.cjs")),
    ("node/node-test.cjs", include_str!("hooks/node-test.cjs")),
    ("node/vitest.mjs", include_str!("hooks/vitest.mjs")),
    ("python/fullsend_hook.py", include_str!("hooks/fullsend_hook.py")),
    ("python/fullsend_runners.py", include_str!("hooks/fullsend_runners.py")),
    ("python/sitecustomize.py", include_str!("hooks/sitecustomize.py")),
];

/// Always the same, since a build may remember where it found a program.
static FOLDER: LazyLock<String> = LazyLock::new(|| format!("{HOME}/.fullsend-hooks"));

/// One file that unpacks the others with the shell's built-in commands, which is quickest.
static INSTALLER: LazyLock<String> = LazyLock::new(|| {
    let files = FILES.map(|(path, text)| format!("printf %s {} >\"$hooks/{path}\"\n", quote(text)));
    format!(
        "hooks={} shim={}\nmkdir -p \"$hooks/bin\" \"$hooks/node\" \"$hooks/python\"\n{}{}",
        *FOLDER,
        quote(include_str!("hooks/shim.sh")),
        files.concat(),
        include_str!("hooks/enter.sh"),
    )
});

/// Gives the command that runs `command` under the hooks, in the same shell.
pub(super) async fn install(sandbox: &mut Sandbox, command: &str) -> Result<String, Trouble> {
    let path = format!("{}/install.sh", *FOLDER);
    sandbox.write_file(&path, INSTALLER.as_bytes()).await?;
    Ok(format!(". {path}; exec \"$0\" -c {}", quote(command)))
}

/// `java` has the checkout searched for JUnit files, whatever it looks like.
pub(super) async fn collect(
    sandbox: &mut Sandbox,
    java: bool,
    tally: &mut Tally,
) -> Result<(), Trouble> {
    let (folder, java) = (&*FOLDER, if java { "yes" } else { "" });
    let script = format!("hooks={folder} java={java}; . {folder}/collect.sh");
    let bundle = match sandbox.run(&script, PATIENCE).await?.exit {
        Some(NO_REPORTS) => return Ok(()),
        Some(0) => match sandbox.read_file(&format!("{folder}/reports"), MAX_REPORT_BYTES).await {
            Err(trouble) if trouble.kind == TroubleKind::Limit => None,
            read => read?,
        },
        _ => None,
    };
    match bundle {
        Some(bundle) => {
            let mut parts = bundle.split(|byte| *byte == 0).skip(1);
            read_files(std::iter::from_fn(|| Some((parts.next()?, parts.next()?))), tally);
        }
        None => tally.error("The reports are too large, or could not be collected."),
    }
    Ok(())
}

pub(super) fn read_files<'a>(files: impl Iterator<Item = (&'a [u8], &'a [u8])>, tally: &mut Tally) {
    let mut files: Vec<_> = files.collect();
    // Namesakes are numbered in this order. A log's name starts with its time.
    files.sort_by_key(|file| file.0);
    for (path, text) in files {
        let (path, text) = (String::from_utf8_lossy(path), String::from_utf8_lossy(text));
        if path.ends_with(".events") {
            events::read(&text, tally);
        } else {
            junit::read(&path, &text, tally);
        }
    }
}
