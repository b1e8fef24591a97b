//! Which paths of a server belong to its registries. No I/O.

use crate::gateway::registries::{Credential, Kind, Registry};
use parking_lot::{Mutex, MutexGuard};
use percent_encoding::percent_decode_str;
use regex::Regex;
use std::collections::HashMap;
use std::sync::LazyLock;
use url::Url;

const MAX_LINKS: usize = 100_000;
const ARCHIVES: [&str; 7] = [".tgz", ".whl", ".tar.gz", ".zip", ".crate", ".gem", ".jar"];

static LINK: LazyLock<Regex> = LazyLock::new(|| {
    Regex::new(r#"(?:href=|"(?:tarball|url)"\s*:\s*)["']([^"']+)"#).expect("a fixed pattern")
});

pub struct Scope {
    pub registries: Vec<Registry>,
    /// Packages that a registry keeps elsewhere on its server, each with that registry.
    linked: Mutex<HashMap<String, Registry>>,
}

impl Scope {
    pub fn new(registries: Vec<Registry>) -> Self {
        Self { registries, linked: Mutex::default() }
    }

    /// The innermost registry that has a credential, or else one that needs none.
    pub fn registry_of(&self, path: &str) -> Option<Registry> {
        let holding = self.registries.iter().filter(|registry| registry.holds(path));
        let own = holding.max_by_key(|it| (it.credential.is_some(), it.root().len())).cloned();
        let package = path.strip_suffix(".metadata").unwrap_or(path);
        own.or_else(|| self.linked().get(package).cloned()).filter(|_| is_plain(path))
    }

    /// `page` is an answer of `registry`, from `url`.
    pub fn note_links(&self, registry: &Registry, url: &Url, page: &str) {
        for link in LINK.captures_iter(page) {
            self.note_link(registry, url, &link[1].replace("\\/", "/"));
        }
    }

    /// Only a package counts, since those who publish write much of what a registry shows.
    pub fn note_link(&self, registry: &Registry, url: &Url, link: &str) {
        let Some(link) = url.join(link).ok().filter(|link| link.origin() == url.origin()) else {
            return;
        };
        let (path, mut linked) = (link.path(), self.linked());
        let is_package = ARCHIVES.iter().any(|ending| path.ends_with(ending));
        if is_package && !registry.holds(path) && linked.len() < MAX_LINKS {
            linked.insert(path.into(), registry.clone());
        }
    }

    pub fn credentials(&self) -> impl Iterator<Item = &Credential> {
        self.registries.iter().filter_map(|registry| registry.credential.as_ref())
    }

    fn linked(&self) -> MutexGuard<'_, HashMap<String, Registry>> {
        self.linked.lock()
    }
}

/// Where a Cargo registry's `config.json` says that its packages lie, if that is on its server.
pub fn downloads(index: &Registry, config: &serde_json::Value) -> Option<Registry> {
    let template = config["dl"].as_str()?;
    let folder = match template.split_once('{') {
        Some((fixed, _)) => fixed.rsplit_once('/')?.0,
        None => template.trim_end_matches('/'),
    };
    let url =
        Url::parse(&format!("{folder}/")).ok().filter(|url| url.origin() == index.url.origin())?;
    Some(Registry { url, kind: Kind::Other, credential: index.credential.clone() })
}

/// Whether no server could read it as leading upwards, however often it decodes it.
pub fn is_plain(path: &str) -> bool {
    let decoded = percent_decode_str(path).decode_utf8_lossy();
    let climbs = |segment: &str| segment.split(';').next().is_some_and(|name| name.trim() == "..");
    !decoded.contains(['\\', '%', '\0']) && !decoded.split('/').any(climbs)
}
