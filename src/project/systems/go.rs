//! Each module is a part, in a workspace too, since `./...` stops at another module.

use crate::project::files::Folder;
use crate::project::{Language, Part};

pub fn part(folder: &Folder) -> Option<Part> {
    if !folder.has("go.mod") {
        return None;
    }
    let go = if is_left_out_of_workspace(folder) { "GOWORK=off go" } else { "go" };
    let vendored = folder.has("vendor/modules.txt");
    let vendor = if vendored { format!(" && {go} mod vendor") } else { String::new() };
    Some(Part {
        fetch: (!vendored).then(|| format!("{go} mod download")),
        build: Some(format!("{go} test -exec true ./...")),
        // Even without a go.sum, as a first dependency cannot be used until there is one.
        lock: Some(format!(
            "{{ {go} list -deps -test ./... >/dev/null || {{ {go} mod tidy{vendor}; }}; }}"
        )),
        // A cached result would make a rerun worthless.
        test: Some(format!("{go} test -count=1 ./...")),
        ..Part::new("Go", Language::Go)
    })
}

fn is_left_out_of_workspace(folder: &Folder) -> bool {
    let mut around = [(folder.clone(), ".")].into_iter().chain(folder.ancestors());
    around.find(|(above, _)| above.has("go.work")).is_some_and(|(above, way)| {
        let text = above.text("go.work");
        let code = text.lines().filter_map(|line| line.split("//").next());
        let mut words = code.filter(|line| !line.contains("=>")).flat_map(str::split_whitespace);
        !words.any(|word| {
            let path = word.trim_matches(['"', '(', ')']).trim_end_matches('/');
            path.strip_prefix("./").unwrap_or(path) == way
        })
    })
}
