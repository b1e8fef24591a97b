use super::script::{self, PROVIDE};
use crate::project::files::Folder;
use crate::project::{Language, Part, paths};

pub fn part(folder: &Folder) -> Option<Part> {
    if !folder.has("meson.build") || folder.ancestors().any(|(above, _)| above.has("meson.build")) {
        return None;
    }
    let declares_test = |path| {
        let text = folder.text(path);
        text.lines().any(|line| line.split('(').next().is_some_and(|call| call.trim() == "test"))
    };
    let mut files = folder.paths().filter(|path| paths::name(path) == "meson.build");
    let out = format!("~/{}", script::own("meson-build", folder));
    Some(Part {
        fetch: Some(script::with(&[PROVIDE], "provide meson && provide ninja")),
        // A configured folder would keep an option's old default.
        build: Some(format!(
            "rm -rf {out}/meson-private && meson setup {out} && meson compile -C {out}"
        )),
        test: (files.any(declares_test))
            .then(|| format!("meson compile -C {out} && meson test -C {out} --print-errorlogs")),
        ..Part::new("Meson", Language::C)
    })
}
