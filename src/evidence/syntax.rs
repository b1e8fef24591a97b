//! Finds changed source files that are not known to parse. A suite passes all the same if it never
//! loads them.

use super::Tester;
use crate::domain::{Sha, Trouble};
use crate::project::{is_in_test_folder, is_source};
use crate::sandbox::quote;
use std::collections::HashSet;
use std::path::Path;

const PYTHON: &str =
    r#"python3 -c 'import sys; compile(open(sys.argv[1], "rb").read(), "", "exec")' "$1""#;
/// Given only a file's name, Node accepts a broken module.
const JAVASCRIPT: &str =
    r#"node --input-type=module --check <"$1" || node --input-type=commonjs --check <"$1""#;
/// The project's own compiler as a library, or as a program from version 7, or else a newer Node's.
const TYPESCRIPT: &str = r#"node -e '
    const file = require("path").resolve(process.argv[1]), modules = require("module");
    const text = require("fs").readFileSync(file, "utf8"), load = modules.createRequire(file);
    try { var home = require("path").dirname(load.resolve("typescript/package.json")) } catch {}
    const parse = home && require("fs").existsSync(home + "/lib/typescript.js") && load("typescript").createSourceFile;
    if (parse) process.exit(parse(file, text, 99).parseDiagnostics.length && 1);
    const options = "--noEmit --noCheck --noResolve --allowJs --jsx preserve".split(" ");
    if (home) require("child_process").execFileSync(home + "/bin/tsc", [...options, file], { cwd: "/" });
    else modules.stripTypeScriptTypes(text, { mode: "transform" })' "$1""#;
const JAVA: &str = "javac -proc:none -d /tmp -XDshould-stop.ifError=PARSE \
    -XDshould-stop.ifNoError=PARSE \"$1\"";
/// A header may be in any folder that has one.
const C: &str = r#"cc -fsyntax-only -I. -Iinclude \
    $(find . -name '*.h' -o -name '*.hpp' | sed 's|/[^/]*$||; s|^|-idirafter |' | sort -u) "$1""#;
/// Extensions or the names of interpreters, with a command that only parses the file `$1`.
const PARSERS: [(&str, &str); 9] = [
    ("py pyi python python3", PYTHON),
    ("js cjs mjs node", JAVASCRIPT),
    ("ts cts mts tsx jsx", TYPESCRIPT),
    ("rs", r#"rustfmt --edition 2024 --config-path /dev/null <"$1""#),
    ("go", r#"gofmt "$1""#),
    ("java", JAVA),
    ("c h cc cpp cxx hh hpp hxx", C),
    ("rb ruby", r#"ruby -c "$1""#),
    ("sh bash", r#"bash -n "$1""#),
];

/// A changed file of code.
pub(super) struct Code<'a> {
    pub path: &'a String,
    /// Its extension, or the interpreter that its first line names.
    kind: String,
}

impl Code<'_> {
    fn parser(&self) -> Option<usize> {
        PARSERS.iter().position(|(kinds, _)| kinds.split(' ').any(|it| it == self.kind))
    }
}

impl Tester<'_> {
    /// Those of `paths` that hold code. Test folders may hold broken code on purpose.
    pub(super) async fn code_among<'a>(
        &self,
        commit: &Sha,
        paths: impl Iterator<Item = &'a String>,
    ) -> Result<Vec<Code<'a>>, Trouble> {
        let mut code = Vec::new();
        for path in paths.filter(|path| !is_in_test_folder(path)) {
            let kind = match Path::new(path).extension() {
                Some(ending) => is_source(path).then(|| ending.to_string_lossy().into()),
                None => {
                    let file = self.workbench.target.mirror.read_file(commit, path).await;
                    file.ok().flatten().and_then(|bytes| interpreter(&bytes))
                }
            };
            code.extend(kind.map(|kind| Code { path, kind }));
        }
        Ok(code)
    }

    /// A file can be among them and be sound, as when its language has no parser here.
    pub(super) async fn unparsed<'a>(
        &self,
        commit: &Sha,
        code: &[Code<'a>],
    ) -> Result<Vec<&'a String>, Trouble> {
        let check = |(at, code): (usize, &Code)| {
            let file = quote(&format!("./{}", code.path));
            Some(format!("parse{} {file} >/dev/null 2>&1 && echo {at}\n", code.parser()?))
        };
        let checks: String = code.iter().enumerate().filter_map(check).collect();
        let mut parsed = HashSet::<usize>::new();
        if !checks.is_empty() {
            let define = |(at, (_, command))| format!("parse{at}() {{ {command}; }}\n");
            let script = PARSERS.into_iter().enumerate().map(define).collect::<String>() + &checks;
            let workbench = self.workbench;
            let mut sandbox = workbench.start_like(&workbench.spec(commit).await?, commit).await?;
            let run = sandbox.run(&script, workbench.host.sandboxes.command_timeout()).await;
            sandbox.stop().await;
            parsed = run?.output.lines().filter_map(|line| line.parse().ok()).collect();
        }
        Ok((0..code.len()).filter(|at| !parsed.contains(at)).map(|at| code[at].path).collect())
    }
}

fn interpreter(script: &[u8]) -> Option<String> {
    let line = script.strip_prefix(b"#!")?.split(|byte| *byte == b'\n').next()?;
    let mut names = str::from_utf8(line).ok()?.split_whitespace().map(|it| it.rsplit('/').next());
    names.find_map(|name| name.filter(|it| *it != "env" && !it.starts_with('-'))).map(Into::into)
}
