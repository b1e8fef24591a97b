//! The real binary against a forge and the scripted model, in a home of its own.

mod cast;
mod exchanges;
mod reading;
mod site;

pub use cast::{Cast, FIXED, TITLE, finding, verdict};
pub use site::{Practice, Site, polling};

use fullsend::config::{Paths, Provider};
use fullsend::domain::Number;
use rustix::process::{Pid, Signal, kill_process};
use std::fs::File;
use std::ops::Deref;
use std::path::{Path, PathBuf};
use std::process::{Child, Command, Stdio};
use tempfile::TempDir;
use testkit::github::MAINTAINER;
use testkit::model::ScriptedModel;

pub const WRITER: &str = "writer";
pub const TRIAGER: &str = "triager";
pub const OUTSIDER: &str = "reporter";

pub const FILES: &[(&str, &str)] = &[
    ("greet.sh", "echo Helo\n"),
    ("test.sh", "for test in tests/*.sh; do [ ! -f \"$test\" ] || sh \"$test\" || exit 1; done\n"),
    ("README.md", "Greets.\n"),
];

pub struct World<S: Site = Practice> {
    site: S,
    pub model: ScriptedModel,
    pub cast: Cast,
    /// Keys for the repository's entry, and any tables after it.
    pub settings: String,
    pub env: Vec<(String, String)>,
    daemon: Option<Child>,
    runtime: tokio::runtime::Runtime,
    folder: TempDir,
}

pub struct Ran {
    pub code: Option<i32>,
    pub stdout: String,
    pub stderr: String,
}

impl World {
    /// With the daemon running, and the repository synced.
    pub fn watching(settings: &str) -> Self {
        let mut world = Self::new(settings);
        world.start();
        world
    }

    pub fn new(settings: &str) -> Self {
        Self::with_files(settings, FILES)
    }

    pub fn with_files(settings: &str, files: &[(&str, &str)]) -> Self {
        Self::on(Practice::new(files), settings)
    }
}

impl<S: Site> World<S> {
    pub fn on(site: S, settings: &str) -> Self {
        let folder = TempDir::new().unwrap();
        let runtime = tokio::runtime::Builder::new_multi_thread()
            .worker_threads(1)
            .enable_all()
            .build()
            .unwrap();
        let cast = Cast::default();
        let playing = cast.clone();
        let model = runtime.block_on(ScriptedModel::start(move |turn| playing.play(turn)));
        let env = vec![
            site.token(),
            ("ANTHROPIC_API_KEY".into(), "practice-key".into()),
            ("PATH".into(), "/usr/local/bin:/usr/bin:/bin".into()),
        ];
        let world = Self {
            site,
            model,
            cast,
            settings: settings.into(),
            env,
            daemon: None,
            runtime,
            folder,
        };
        world.save_configuration(&world.configuration());
        world
    }

    pub fn home(&self) -> PathBuf {
        self.folder.path().join("home")
    }

    pub fn state_dir(&self) -> PathBuf {
        self.home().join(".local/state/fullsend")
    }

    pub fn store_file(&self) -> PathBuf {
        self.state_dir().join("fullsend.db")
    }

    pub fn socket(&self) -> PathBuf {
        Paths::under(self.home())
            .socket
            .file_name()
            .map(|name| self.state_dir().join(name))
            .unwrap()
    }

    pub fn set_env(&mut self, name: &str, value: &str) {
        self.env.retain(|(known, _)| known != name);
        self.env.push((name.into(), value.into()));
    }

    pub fn configuration(&self) -> String {
        let unless_set =
            |key: &str, line: &'static str| if self.settings.contains(key) { "" } else { line };
        let (forge, entry) = self.site.configuration();
        format!(
            r#"
{forge}

[agents.main]
provider = "anthropic"
model = "scripted"
base_url = "{}"
price = {{ input = 3, output = 15 }}

[[repos]]
{entry}
{}
{}
{}
"#,
            self.model.base_url(Provider::Anthropic),
            unless_set("settle =", "settle = \"0s\""),
            unless_set("test =", "test = \"sh test.sh\""),
            self.settings
        )
    }

    pub fn save_configuration(&self, text: &str) {
        let folder = self.home().join(".config/fullsend");
        std::fs::create_dir_all(&folder).unwrap();
        std::fs::write(folder.join("fullsend.toml"), text).unwrap();
    }

    pub fn command(&self, words: &[&str]) -> Command {
        let mut command = Command::new(env!("CARGO_BIN_EXE_fullsend"));
        command.args(words).env_clear().envs(self.env.clone()).env("HOME", self.home());
        command.current_dir(self.home()).stdin(Stdio::null());
        command
    }

    pub fn run(&self, words: &[&str]) -> Ran {
        let output = self.command(words).output().unwrap();
        let text = |bytes| String::from_utf8(bytes).unwrap();
        Ran { code: output.status.code(), stdout: text(output.stdout), stderr: text(output.stderr) }
    }

    /// Runs a command that has to succeed, and gives what it printed.
    #[track_caller]
    pub fn ok(&self, line: &str) -> String {
        let ran = self.run(&line.split(' ').collect::<Vec<_>>());
        assert_eq!(ran.code, Some(0), "fullsend {line}: {}\n{}", ran.stderr, self.log());
        ran.stdout
    }

    /// Runs a command that has to be refused, and gives the reason.
    #[track_caller]
    pub fn refused(&self, line: &str) -> String {
        let ran = self.run(&line.split(' ').collect::<Vec<_>>());
        assert_eq!(ran.code, Some(1), "fullsend {line}: {}{}", ran.stdout, ran.stderr);
        ran.stderr
    }

    pub fn start(&mut self) {
        self.launch(self.command(&["daemon"]));
        self.until("the first sync", || {
            self.overview().is_some_and(|all| all.repos.iter().all(|repo| repo.synced))
        });
    }

    /// Starts a daemon without waiting for it.
    pub fn launch(&mut self, mut command: Command) {
        let log = File::options().create(true).append(true).open(self.log_file()).unwrap();
        self.daemon = Some(command.stdout(log.try_clone().unwrap()).stderr(log).spawn().unwrap());
    }

    fn log_file(&self) -> PathBuf {
        self.folder.path().join("daemon.txt")
    }

    pub fn log(&self) -> String {
        std::fs::read_to_string(self.log_file()).unwrap_or_default()
    }

    pub fn pid(&self) -> Pid {
        Pid::from_child(self.daemon.as_ref().unwrap())
    }

    /// Sends the signal, and gives the daemon's exit status.
    pub fn signal(&mut self, signal: Signal) -> Option<i32> {
        kill_process(self.pid(), signal).unwrap();
        self.exit_code()
    }

    /// Waits for the daemon to end.
    pub fn exit_code(&mut self) -> Option<i32> {
        self.daemon.take().unwrap().wait().unwrap().code()
    }

    pub fn stop(&mut self) {
        assert_eq!(self.signal(Signal::TERM), Some(0), "{}", self.log());
    }

    pub fn open_bug(&self, by: &str) -> Number {
        self.site.open_issue(by, TITLE, "`sh greet.sh` prints Helo. It should print Hello.")
    }

    /// The maintainer's issue and its pull request, once the panel has voted as `votes` says.
    pub fn reviewed(&self, votes: &str, state: &str) -> (Number, Number) {
        self.cast.vote(votes);
        let issue = self.open_bug(MAINTAINER);
        self.reach(issue, state);
        (issue, self.row(issue).unwrap().pull.unwrap())
    }

    pub fn split(&self) -> (Number, Number) {
        self.reviewed("RAA", "requires-manual-review")
    }

    pub fn approved(&self) -> (Number, Number) {
        self.reviewed("AAA", "ready-for-merge")
    }

    pub fn scratch(&self) -> &Path {
        self.folder.path()
    }
}

impl<S: Site> Deref for World<S> {
    type Target = S;

    fn deref(&self) -> &S {
        &self.site
    }
}

impl<S: Site> Drop for World<S> {
    fn drop(&mut self) {
        if self.daemon.is_some() {
            self.signal(Signal::KILL);
        }
    }
}
