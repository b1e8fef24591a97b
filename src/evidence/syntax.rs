//! Finds changed scripts that do not parse. A suite passes all the same if it never loads them.

use super::Tester;
use crate::domain::{Sha, Trouble};
use crate::sandbox::quote;

const MAX_CHECKED: usize = 50;
/// Each extension, with a command that only parses the file that it is given.
const CHECKERS: [(&str, &str); 6] = [
    ("py", "python3 -c 'import sys; compile(open(sys.argv[1], \"rb\").read(), \"\", \"exec\")'"),
    ("js", "node --check"),
    ("cjs", "node --check"),
    ("mjs", "node --check"),
    ("rb", "ruby -c"),
    ("sh", "bash -n"),
];

impl Tester<'_> {
    /// A file can be among them and be sound, as when a build has to translate it first.
    pub(super) async fn unparsed(
        &self,
        commit: &Sha,
        paths: &[&String],
    ) -> Result<Vec<String>, Trouble> {
        let checker = |path: &str| {
            let extension = path.rsplit_once('.')?.1;
            CHECKERS.iter().find(|(known, _)| *known == extension).map(|(_, command)| command)
        };
        let checks = paths.iter().enumerate().filter_map(|(at, path)| {
            let file = quote(&format!("./{path}"));
            Some(format!("{} {file} >/dev/null 2>&1 || echo {at}\n", checker(path)?))
        });
        let script: String = checks.take(MAX_CHECKED).collect();
        if script.is_empty() {
            return Ok(Vec::new());
        }
        let workbench = self.workbench;
        let mut sandbox = workbench.start_like(&workbench.spec(commit).await?, commit).await?;
        let run = sandbox.run(&script, workbench.host.sandboxes.command_timeout()).await;
        sandbox.stop().await;
        let failed = |line: &str| paths.get(line.parse::<usize>().ok()?).map(|it| (*it).clone());
        Ok(run?.output.lines().filter_map(failed).collect())
    }
}
