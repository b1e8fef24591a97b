//! Finds changed source files that are not known to parse. A suite passes all the same if it never
//! loads them.

use super::Tester;
use crate::domain::{Sha, Trouble};
use crate::sandbox::quote;
use std::collections::HashSet;

const PYTHON: &str =
    r#"python3 -c 'import sys; compile(open(sys.argv[1], "rb").read(), "", "exec")' "$1""#;
/// The project's own compiler, or else the one in newer versions of Node.
const TYPESCRIPT: &str = r#"node -e '
    const file = require("path").resolve(process.argv[1]), modules = require("module");
    const text = require("fs").readFileSync(file, "utf8");
    try { var compiler = modules.createRequire(file)("typescript") } catch {}
    if (compiler) process.exit(compiler.createSourceFile(file, text, 99).parseDiagnostics.length && 1);
    modules.stripTypeScriptTypes(text, { mode: "transform" })' "$1""#;
const JAVA: &str = "javac -proc:none -d /tmp -XDshould-stop.ifError=PARSE \
    -XDshould-stop.ifNoError=PARSE \"$1\"";
/// Extensions, with a command that only parses the file `$1`.
const PARSERS: [(&str, &str); 10] = [
    ("py pyi", PYTHON),
    ("js cjs mjs", r#"node --check "$1""#),
    ("ts cts mts tsx jsx", TYPESCRIPT),
    ("rs", r#"rustfmt --edition 2024 <"$1""#),
    ("go", r#"gofmt "$1""#),
    ("java", JAVA),
    ("c h", r#"cc -fsyntax-only -I. -Iinclude -Isrc "$1""#),
    ("cc cpp cxx hh hpp hxx", r#"c++ -fsyntax-only -I. -Iinclude -Isrc "$1""#),
    ("rb", r#"ruby -c "$1""#),
    ("sh bash", r#"bash -n "$1""#),
];

impl Tester<'_> {
    /// A file can be among them and be sound, as when its language has no parser here.
    pub(super) async fn unparsed<'a>(
        &self,
        commit: &Sha,
        paths: &[&'a String],
    ) -> Result<Vec<&'a String>, Trouble> {
        let check = |(at, path): (usize, &&String)| {
            let extension = path.rsplit_once('.')?.1;
            let parser = PARSERS.iter().position(|it| it.0.split(' ').any(|it| it == extension))?;
            let file = quote(&format!("./{path}"));
            Some(format!("parse{parser} {file} >/dev/null 2>&1 && echo {at}\n"))
        };
        let checks: String = paths.iter().enumerate().filter_map(check).collect();
        if checks.is_empty() {
            return Ok(paths.into());
        }
        let define = |(at, (_, command))| format!("parse{at}() {{ {command}; }}\n");
        let script = PARSERS.into_iter().enumerate().map(define).collect::<String>() + &checks;
        let workbench = self.workbench;
        let mut sandbox = workbench.start_like(&workbench.spec(commit).await?, commit).await?;
        let run = sandbox.run(&script, workbench.host.sandboxes.command_timeout()).await;
        sandbox.stop().await;
        let parsed: HashSet<usize> = run?.output.lines().filter_map(|it| it.parse().ok()).collect();
        Ok((0..paths.len()).filter(|at| !parsed.contains(at)).map(|at| paths[at]).collect())
    }
}
