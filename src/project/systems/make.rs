//! Make and Autotools. A Makefile often only wraps another system, so it is looked at last.

use super::script;
use crate::project::files::Folder;
use crate::project::{Language, Part, paths};

pub const FILES: [&str; 5] = ["GNUmakefile", "makefile", "Makefile", "configure.ac", "configure"];
const TEST_TARGETS: [&str; 6] = ["test", "check", "tests", "unittest", "unit-test", "run-tests"];
const COMPILER_WORDS: &str = "CC CXX CFLAGS CXXFLAGS cc c++ gcc g++ clang clang++";

pub fn add(folder: &Folder, parts: &mut Vec<Part>) {
    let Some(make) = autotools(folder).or_else(|| plain(folder)) else { return };
    let tested = || parts.iter().filter(|part| part.test.is_some());
    let is_above = |part: &&Part| paths::is_within(&folder.path, &part.folder);
    let is_below = |part: &&Part| paths::is_within(&part.folder, &folder.path);
    let is_native = |part: &&Part| matches!(part.language, None | Some(Language::C));
    let covered = if paths::is_in_tests(&folder.path) {
        tested().any(|part| is_above(&part))
    } else if make.language.is_some() {
        tested().filter(is_above).any(|part| is_native(&part))
    } else {
        let text = folder.text(folder.first(&FILES).unwrap_or_default());
        let wraps =
            |part: &Part| is_above(&part) || (is_below(&part) && mentions(&text, folder, part));
        tested().any(wraps)
    };
    if covered {
        return;
    }
    // A Makefile among the tests speaks for the code beside them.
    let owner = folder.ancestors().next().filter(|_| paths::is_in_tests(&folder.path));
    if let Some((above, way)) = owner {
        let enter = |command| format!("cd {} && {command}", script::path(way));
        let (build, test) = (make.build.as_ref().map(enter), make.test.as_ref().map(enter));
        return replace(parts, Part { folder: above.path, build, test, ..make });
    }
    // Another system may fetch what the Makefile's tests need.
    match parts
        .iter_mut()
        .find(|part| part.folder == folder.path && part.language != Some(Language::C))
    {
        Some(part) if make.language.is_none() => part.test = make.test,
        _ => replace(parts, Part { folder: folder.path.clone(), ..make }),
    }
}

/// Takes the place of a CMake or Meson build that has no tests.
fn replace(parts: &mut Vec<Part>, make: Part) {
    parts.retain(|part| part.folder != make.folder || part.language != Some(Language::C));
    parts.push(make);
}

fn mentions(makefile: &str, folder: &Folder, part: &Part) -> bool {
    let way = part.folder.strip_prefix(&folder.path).unwrap_or_default();
    way.split('/').find(|name| !name.is_empty()).is_some_and(|name| makefile.contains(name))
}

fn autotools(folder: &Folder) -> Option<Part> {
    let generated = folder.has("Makefile.in") || folder.has("Makefile.am");
    if !generated || folder.first(&["configure", "configure.ac"]).is_none() {
        return None;
    }
    let rules = Rules(folder.text("Makefile.in"));
    let target = if folder.has("Makefile.am") { "check" } else { rules.test_target()? };
    let generate = match folder.first(&["configure", "autogen.sh"]) {
        Some("configure") => "",
        Some(_) => "NOCONFIGURE=1 bash autogen.sh",
        None => "autoreconf --install",
    };
    Some(Part {
        build: Some(script::chain([generate, "bash configure"])),
        test: Some(format!("make -k all {target}")),
        ..Part::new("Make", Language::C)
    })
}

/// All is built by the test command, from a clean tree, since few Makefiles list every input.
fn plain(folder: &Folder) -> Option<Part> {
    let rules = Rules(folder.text(folder.first(&FILES[..3])?));
    let target = rules.test_target()?;
    let compiles =
        rules.compiles() && folder.paths().any(|path| Language::of(path) == Some(Language::C));
    let first = rules.build_target(target).filter(|_| compiles);
    Some(Part {
        name: "Make".into(),
        test: Some(format!("make -k{}", script::words(first.into_iter().chain([target])))),
        language: compiles.then_some(Language::C),
        ..Part::default()
    })
}

/// A Makefile's text. Only make can expand it, so this sees just the targets that are spelled out.
struct Rules(String);

impl Rules {
    fn targets(&self) -> impl Iterator<Item = &str> {
        let rules =
            self.0.lines().filter(|line| !line.starts_with(['\t', '#'])).filter_map(|line| {
                let (targets, rest) = line.split_once(':')?;
                let assigns =
                    targets.contains('=') || rest.trim_start_matches(':').starts_with('=');
                (!assigns).then_some(targets)
            });
        rules.flat_map(str::split_whitespace)
    }

    fn test_target(&self) -> Option<&'static str> {
        TEST_TARGETS.into_iter().find(|name| self.targets().any(|target| target == *name))
    }

    /// Many a test target expects that the program has been built already.
    fn build_target(&self, test: &str) -> Option<&str> {
        let first = self.targets().find(|target| !target.starts_with('.'));
        let program = first.filter(|name| {
            !name.contains(['$', '%'])
                && !name.contains(test)
                && !name.starts_with('-')
                && !paths::listed("help usage clean install dist release lint format", name)
        });
        self.targets().find(|target| *target == "all").or(program)
    }

    fn compiles(&self) -> bool {
        let is_sign = |word: &str| word.ends_with(".o") || paths::listed(COMPILER_WORDS, word);
        self.0.split(|c: char| c.is_whitespace() || ":=(){}@".contains(c)).any(is_sign)
    }
}
