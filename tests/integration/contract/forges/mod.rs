//! A repository on some forge, and the daemon's way to it.

mod clone;
mod gitea;
mod github;
mod proxy;
mod repo;

pub use clone::GitClone;
pub use github::GitHubRepo;
pub use proxy::{Interruption, Proxy};
pub use repo::{Access, Repo};

use crate::gitea::server::BOT;
use crate::scenarios::world::{Site, World, polling};
use fullsend::domain::{ForgeKind, Number};
use std::time::Duration;

pub struct Hosted {
    pub repo: Box<dyn Repo>,
    /// How often the daemon polls.
    pub interval: Duration,
    /// Stands in front of every forge but a live one.
    proxy: Option<Proxy>,
}

impl Hosted {
    pub fn on_practice_github() -> Self {
        Self::behind_proxy(GitHubRepo::practice(), Duration::from_millis(100))
    }

    pub fn on_gitea() -> Self {
        Self::behind_proxy(gitea::GiteaRepo::new(), Duration::from_millis(500))
    }

    /// A new repository on the same kind of forge.
    pub fn another(&self) -> Self {
        if self.is_github() { Self::on_practice_github() } else { Self::on_gitea() }
    }

    fn is_github(&self) -> bool {
        self.repo.kind() == ForgeKind::GitHub
    }

    pub fn direct(repo: impl Repo + 'static, interval: Duration) -> Self {
        Self { repo: Box::new(repo), interval, proxy: None }
    }

    fn behind_proxy(repo: impl Repo + 'static, interval: Duration) -> Self {
        Self { proxy: Some(Proxy::start(&repo.access().api)), ..Self::direct(repo, interval) }
    }

    pub fn proxy(&self) -> &Proxy {
        self.proxy.as_ref().expect("a scenario that needs the proxy cannot run live")
    }

    /// With the daemon running as the bot, and the repository synced.
    pub fn watching(self, settings: &str) -> World<Self> {
        let mut world = World::on(self, settings);
        world.start();
        world
    }
}

impl Site for Hosted {
    fn name(&self) -> &str {
        &self.repo.access().name
    }

    fn token(&self) -> (String, String) {
        let variable = if self.is_github() { "GH_TOKEN" } else { "GITEA_TOKEN" };
        (variable.into(), self.repo.access().token(BOT).into())
    }

    fn configuration(&self) -> (String, String) {
        let api = self.proxy.as_ref().map_or(&self.repo.access().api, |proxy| &proxy.url);
        let (name, keys) = (format!("name = \"{}\"", self.name()), polling(self.interval));
        if self.is_github() {
            return (format!("[github]\napi_url = \"{api}\"\n{keys}"), name);
        }
        let url = api.trim_end_matches("/api/v1");
        let table = format!("kind = \"gitea\"\nurl = \"{url}\"\ntoken_env = \"GITEA_TOKEN\"");
        (format!("[forges.work]\n{table}\n{keys}"), format!("{name}\nforge = \"work\""))
    }

    fn pause(&self) -> Duration {
        self.interval / 2
    }

    fn open_issue(&self, by: &str, title: &str, body: &str) -> Number {
        self.repo.open_issue(by, title, body)
    }

    fn labels(&self, on: Number) -> Vec<String> {
        self.repo.labels(on)
    }

    fn comment_bodies(&self, on: Number) -> Vec<String> {
        self.repo.comments(on).into_iter().map(|comment| comment.body).collect()
    }
}

impl World<Hosted> {
    /// Returns once the daemon has had several polls in which to act, and has written nothing.
    pub fn quiet(&self) {
        let Some(proxy) = &self.proxy else { return std::thread::sleep(self.interval * 5) };
        let from = proxy.requests().len();
        self.until("the daemon to fall quiet", || {
            let requests = proxy.requests().split_off(from);
            let since_a_write = requests.iter().rev().take_while(|request| !request.is_write());
            since_a_write.filter(|request| request.is_poll()).count() >= 6
        });
    }

    #[track_caller]
    pub fn until_labels(&self, on: Number, names: &[&str]) {
        self.until(&format!("#{on} to have {names:?}"), || self.repo.labels(on) == names);
    }
}
