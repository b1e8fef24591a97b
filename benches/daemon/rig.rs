//! The binary in a home of its own, with a cleared environment and loopback URLs.

use fullsend::config::Provider;
use fullsend::domain::Overview;
use fullsend::protocol::{Call, Client, Reply};
use std::fmt::Write;
use std::path::PathBuf;
use std::process::{Child, Command, Stdio};
use std::time::{Duration, Instant};
use tempfile::TempDir;
use testkit::github::{MAINTAINER, PracticeGitHub, PracticeRepo};
use testkit::model::{Move, ScriptedModel, Turn};

/// For where polling is not what is measured.
pub const EAGER: &str =
    "poll_interval = \"200ms\"\nrequests_per_minute = 60000\nwrite_interval = \"0s\"";

pub struct Rig {
    pub github: PracticeGitHub,
    pub model: ScriptedModel,
    pub repos: Vec<PracticeRepo>,
    pub runtime: tokio::runtime::Runtime,
    daemon: Option<Child>,
    folder: TempDir,
}

impl Rig {
    pub fn new(repos: usize, script: impl Fn(&Turn) -> Move + Send + Sync + 'static) -> Self {
        let (folder, runtime) = (TempDir::new().unwrap(), tokio::runtime::Runtime::new().unwrap());
        let github =
            runtime.block_on(PracticeGitHub::start(&folder.path().join("github"))).unwrap();
        github.set_hourly_limit(100_000_000);
        let repo = |index| {
            github.create_repo(&format!("practice/r{index}"), &[("README.md", "A project.\n")])
        };
        let (repos, model) =
            ((0..repos).map(repo).collect(), runtime.block_on(ScriptedModel::start(script)));
        Self { github, model, repos, runtime, daemon: None, folder }
    }

    /// Spreads open issues of about 700 bytes over the repositories, in words of natural frequencies.
    pub fn add_backlog(&self, issues: usize) {
        let mut random = fastrand::Rng::with_seed(1);
        let mut words = |count| {
            let word = |_| format!("w{:x}", 40_000_f64.powf(random.f64()) as u32 * 7919);
            (0..count).map(word).collect::<Vec<_>>().join(" ")
        };
        for index in 0..issues {
            self.repos[index % self.repos.len()].open_issue("reporter", &words(7), &words(90));
        }
        // The backlog is from before.
        self.github.advance_clock(Duration::from_secs(5));
    }

    pub fn home(&self) -> PathBuf {
        self.folder.path().join("home")
    }

    pub fn state_dir(&self) -> PathBuf {
        self.home().join(".local/state/fullsend")
    }

    /// Starts the daemon with these keys under `[github]` and `[defaults]`, and waits for its sync.
    pub fn start(&mut self, github: &str, defaults: &str) {
        let mut text = format!(
            "[github]\napi_url = \"{}\"\n{github}\n[defaults]\n{defaults}\n\
             [budget]\nrun_usd = 1e6\nitem_usd = 1e6\nday_usd = 1e6\nday_runs = 1000000\n\
             [agents.main]\nprovider = \"anthropic\"\nmodel = \"scripted\"\nbase_url = \"{}\"\n\
             price = {{ input = 3, output = 15 }}\n",
            self.github.api_url(),
            self.model.base_url(Provider::Anthropic),
        );
        self.repos
            .iter()
            .for_each(|repo| writeln!(text, "[[repos]]\nname = \"{}\"", repo.name()).unwrap());
        let folder = self.home().join(".config/fullsend");
        std::fs::create_dir_all(&folder).unwrap();
        std::fs::write(folder.join("fullsend.toml"), text).unwrap();
        self.daemon = Some(self.command(&["daemon"]).stderr(Stdio::null()).spawn().unwrap());
        let mut watch = None;
        self.until("the socket", || {
            watch = self.runtime.block_on(Client::connect(&self.socket())).ok();
            watch.is_some()
        });
        self.runtime.block_on(async {
            let mut watch = watch.unwrap();
            let mut reply = watch.call(Call::Watch).await.unwrap();
            while !matches!(&reply, Reply::Overview(Overview { repos, .. }) | Reply::Changed { repos, .. } if repos.iter().all(|repo| repo.synced)) {
                reply = watch.next().await.unwrap();
            }
        });
    }

    pub fn stop(&mut self) {
        if let Some(mut daemon) = self.daemon.take() {
            rustix::process::kill_process(
                rustix::process::Pid::from_child(&daemon),
                rustix::process::Signal::TERM,
            )
            .unwrap();
            daemon.wait().unwrap();
        }
    }

    fn socket(&self) -> PathBuf {
        self.state_dir().join("daemon.sock")
    }

    pub fn command(&self, words: &[&str]) -> Command {
        let mut command = Command::new(env!("CARGO_BIN_EXE_fullsend"));
        command
            .args(words)
            .env_clear()
            .env("HOME", self.home())
            .env("PATH", format!("{}/bin:/usr/local/bin:/usr/bin:/bin", self.home().display()));
        command
            .env("GH_TOKEN", self.github.token_for(MAINTAINER))
            .env("ANTHROPIC_API_KEY", "practice-key");
        command.current_dir(self.home()).stdin(Stdio::null());
        command
    }

    /// The median time of a command, from its start to its exit, with its output read.
    pub fn time(&self, line: &str, runs: usize) -> f64 {
        let words: Vec<_> = line.split(' ').collect();
        let run = || {
            let output = self.command(&words).output().unwrap();
            assert!(output.status.success(), "{line}: {}", String::from_utf8_lossy(&output.stderr));
        };
        crate::table::median((0..runs).map(|_| crate::table::millis(run)))
    }

    pub fn overview(&self) -> Overview {
        let reply = self
            .runtime
            .block_on(async { Client::connect(&self.socket()).await?.call(Call::Overview).await });
        let Ok(Reply::Overview(overview)) = reply else { panic!("no overview: {reply:?}") };
        overview
    }

    pub fn until(&self, what: &str, mut holds: impl FnMut() -> bool) {
        let began = Instant::now();
        while !holds() {
            assert!(
                began.elapsed() < Duration::from_mins(10),
                "waited in vain for {what}: {:#?}",
                self.overview().items.iter().rev().take(3).collect::<Vec<_>>()
            );
            std::thread::sleep(Duration::from_millis(5));
        }
    }

    pub fn until_labelled(&self, repo: &PracticeRepo, number: u64, label: &str) {
        self.until(label, || repo.labels(number) == [label]);
    }

    fn process_file(&self, name: &str) -> String {
        std::fs::read_to_string(format!("/proc/{}/{name}", self.daemon.as_ref().unwrap().id()))
            .unwrap()
    }

    /// The daemon's resident set, shared libraries included.
    pub fn resident_mib(&self) -> f64 {
        let status = self.process_file("status");
        let line = status.lines().find_map(|line| line.strip_prefix("VmRSS:")).unwrap();
        line.trim().trim_end_matches(" kB").parse::<f64>().unwrap() / 1024.0
    }

    /// User and system time, of the daemon and its children.
    pub fn cpu_seconds(&self) -> f64 {
        self.process_file("stat")
            .split(' ')
            .skip(13)
            .take(4)
            .map(|ticks| ticks.parse::<f64>().unwrap())
            .sum::<f64>()
            / 100.0
    }

    pub fn open_files(&self) -> usize {
        std::fs::read_dir(format!("/proc/{}/fd", self.daemon.as_ref().unwrap().id()))
            .unwrap()
            .count()
    }
}

impl Drop for Rig {
    fn drop(&mut self) {
        self.stop();
    }
}
