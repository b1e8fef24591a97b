use super::script::{self, OPTIONAL};
use crate::project::files::Folder;
use crate::project::{Language, Part, paths};

const INSTALL: &str = "install_gems() {\n\
    { [ -z \"${FULLSEND_OFFLINE-}\" ] && bundle install --retry 1; } || bundle install --local\n}";
const LOAD_TESTS: &str = "ruby -Ilib -Itest -e 'Dir[\"test/**/{test_*,*_test}.rb\"].sort.each { |f| require \"./#{f}\" }'";

pub fn part(folder: &Folder) -> Option<Part> {
    let gemfile = folder.first(&["Gemfile", "gems.rb"]);
    let gemspecs = folder.names().filter(|name| paths::extension(name) == "gemspec");
    let manifests: Vec<_> = gemfile.into_iter().chain(gemspecs).collect();
    let has_tests = folder.paths().any(|path| is_test(path, "test") || is_test(path, "spec"));
    let has_code = folder.paths().any(|path| paths::extension(path) == "rb");
    if !has_code || (manifests.is_empty() && !(has_tests && folder.has("Rakefile"))) {
        return None;
    }
    let declared: String = manifests.iter().map(|file| folder.text(file)).collect();
    let locked = folder.first(&["Gemfile.lock", "gems.locked"]).is_some();
    let (fetch, run) = match gemfile {
        None => (None, ""),
        Some(_) if locked => (Some("install_gems".into()), "bundle exec "),
        // Nothing is pinned, so the installed gems may serve where the whole bundle cannot be had.
        Some(_) => {
            let files: Vec<_> = manifests.iter().map(|file| script::path(file)).collect();
            let fetch = format!(
                "rm -f Gemfile.lock gems.locked && optional \"$(cat {} | cksum)\" install_gems",
                files.join(" ")
            );
            (Some(fetch), "env $(bundle check >/dev/null 2>&1 && echo bundle exec) ")
        }
    };
    let tasks = rake_tasks(folder);
    let command = |command: &str| format!("{run}{command}");
    Some(Part {
        fetch: fetch.map(|fetch| script::with(&[OPTIONAL, INSTALL], &fetch)),
        build: tasks.contains("ExtensionTask").then(|| command("rake compile")),
        lock: locked.then(|| "bundle lock ${FULLSEND_OFFLINE:+--local}".into()),
        test: has_tests.then(|| command(test_command(folder, &declared, &tasks))),
        ..Part::new("Ruby", Language::Ruby)
    })
}

fn is_test(path: &str, folder: &str) -> bool {
    paths::is_within(path, folder) && paths::extension(path) == "rb"
}

fn rake_tasks(folder: &Folder) -> String {
    let files =
        folder.paths().filter(|path| *path == "Rakefile" || paths::extension(path) == "rake");
    files.map(|path| folder.text(path)).collect()
}

fn test_command(folder: &Folder, declared: &str, tasks: &str) -> &'static str {
    let has_specs = folder.paths().any(|path| is_test(path, "spec"));
    let defines = |name: &str| {
        let spellings =
            [format!(":{name}"), format!("\"{name}\""), format!("'{name}'"), format!("{name}:")];
        let words: Vec<_> =
            tasks.split([' ', '(', ')', ',', '\n']).filter(|word| !word.is_empty()).collect();
        words.windows(2).any(|pair| {
            (pair[0] == "task" || pair[0].ends_with("Task.new"))
                && spellings.iter().any(|it| it == pair[1])
        })
    };
    if has_specs && (folder.has(".rspec") || declared.contains("rspec") || tasks.contains("RSpec"))
    {
        "rspec --no-fail-fast"
    } else if folder.has("bin/rails") && folder.has("config/application.rb") {
        "ruby bin/rails test"
    } else if defines("test") {
        "rake test"
    } else if defines("spec") {
        "rake spec"
    } else if tasks.contains("TestTask") || tasks.contains("Hoe.spec") {
        "rake test"
    } else if has_specs {
        "rspec --no-fail-fast"
    } else {
        LOAD_TESTS
    }
}
