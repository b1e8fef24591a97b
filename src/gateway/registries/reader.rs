//! What the readers of all tools' settings share.

use super::{Credential, Kind, Registries, Registry, UNUSABLE_HOST, netrc};
use crate::config::Secrets;
use crate::guard::{find_secrets, terminal_line};
use std::fmt::Display;
use std::io::ErrorKind;
use std::path::{Path, PathBuf};
use url::Url;
use yaml_rust2::{Yaml, YamlLoader};

pub struct Reader<'a> {
    pub environment: &'a Secrets,
    pub found: Registries,
}

impl<'a> Reader<'a> {
    pub fn new(environment: &'a Secrets) -> Self {
        Self { environment, found: Registries::default() }
    }

    pub fn var(&self, name: &str) -> Option<&'a str> {
        self.environment.var(name)
    }

    pub fn in_home(&self, path: &str) -> Option<PathBuf> {
        Some(Path::new(self.var("HOME")?).join(path))
    }

    /// The path in a variable, or else the usual one in the home folder.
    pub fn named_or(&self, variable: &str, usual: &str) -> Option<PathBuf> {
        self.var(variable).map(PathBuf::from).or_else(|| self.in_home(usual))
    }

    pub fn in_config_home(&self, path: &str) -> Option<PathBuf> {
        Some(self.named_or("XDG_CONFIG_HOME", ".config")?.join(path))
    }

    /// For the whole computer, the least important first.
    pub fn in_config_dirs(&self, path: &str) -> Vec<Option<PathBuf>> {
        let folders = self.var("XDG_CONFIG_DIRS").unwrap_or("/etc/xdg").rsplit(':');
        folders.map(|folder| Some(Path::new(folder).join(path))).collect()
    }

    /// The folder that holds the `bin` of a program on `PATH`.
    pub fn prefix_of(&self, program: &str) -> Option<PathBuf> {
        let mut places = self.var("PATH")?.split(':').map(|folder| Path::new(folder).join(program));
        Some(places.find_map(|path| path.canonicalize().ok())?.parent()?.parent()?.into())
    }

    pub fn text(&mut self, path: Option<PathBuf>) -> Option<String> {
        let path = path?;
        match std::fs::read(&path) {
            Ok(bytes) => {
                Some(String::from_utf8_lossy(&bytes).trim_start_matches('\u{feff}').into())
            }
            Err(error)
                if matches!(error.kind(), ErrorKind::NotFound | ErrorKind::NotADirectory) =>
            {
                None
            }
            Err(error) => {
                self.problem(path.display(), format!("it cannot be read ({error})"));
                None
            }
        }
    }

    /// `Err` for a file that does not parse. The parser's words could quote a credential.
    pub fn parsed<T>(
        &mut self,
        path: Option<PathBuf>,
        parse: impl FnOnce(&str) -> Option<T>,
    ) -> Result<Option<T>, ()> {
        let Some((text, path)) = self.text(path.clone()).zip(path) else { return Ok(None) };
        parse(&text).map(Some).ok_or_else(|| self.problem(path.display(), "it is not well formed"))
    }

    pub fn yaml(&mut self, path: Option<PathBuf>) -> Result<Yaml, ()> {
        let documents = self.parsed(path, |text| YamlLoader::load_from_str(text).ok())?;
        Ok(documents.into_iter().flatten().next().unwrap_or(Yaml::Null))
    }

    pub fn problem(&mut self, setting: impl Display, why: impl Display) {
        let problem = terminal_line(&format!("{setting} cannot be used in a sandbox: {why}."));
        if !self.found.problems.contains(&problem) {
            self.found.problems.push(problem);
        }
    }

    pub fn own_proxy(&mut self, setting: &str) {
        let variables = ["https_proxy", "HTTPS_PROXY", "all_proxy", "ALL_PROXY"];
        if variables.iter().all(|name| self.var(name).is_none()) {
            self.problem(setting, "fullsend takes its proxy from HTTPS_PROXY and HTTP_PROXY");
        }
    }

    pub fn client_certificate(&mut self, setting: &str) {
        self.problem(setting, "fullsend does not sign in with client certificates");
    }

    pub fn trust(&mut self, file: &str) {
        let path = file.strip_prefix("~/").map_or(Some(file.into()), |rest| self.in_home(rest));
        let text = self.text(path).unwrap_or_default();
        self.found.certificates += &crate::sandbox::certificates_in(text.as_bytes());
    }

    /// Fills in `${NAME}`, `${env.NAME}`, `${NAME?}` and `${NAME:-default}`.
    pub fn expand(&mut self, setting: &str, text: &str) -> Option<String> {
        let (mut done, mut rest) = (String::new(), text);
        while let Some((before, (inside, after))) =
            rest.split_once("${").and_then(|(before, rest)| Some((before, rest.split_once('}')?)))
        {
            let (name, default) = match inside.split_once(['-', '?']) {
                Some((name, default)) => (name.trim_end_matches(':'), Some(default)),
                None => (inside, None),
            };
            let name = name.strip_prefix("env.").unwrap_or(name);
            let Some(value) = self.var(name).or(default) else {
                self.problem(setting, format!("{name} is not set where fullsend runs"));
                return None;
            };
            done += &format!("{before}{value}");
            rest = after;
        }
        Some(done + rest)
    }

    /// Notes a registry, and gives its URL as a sandbox may see it. A login in the URL comes
    /// before `credential`.
    pub fn add(
        &mut self,
        setting: &str,
        text: &str,
        kind: Kind,
        credential: Option<Credential>,
    ) -> Option<String> {
        let text = self.expand(setting, text.trim())?;
        let parsed = Url::parse(&text).ok().filter(|url| matches!(url.scheme(), "http" | "https"));
        let Some(mut url) = parsed else {
            self.problem(setting, "it is not an http:// or https:// URL");
            return None;
        };
        let in_url = Credential::in_url(&url);
        url.set_username("").and(url.set_password(None)).ok()?;
        // Caches and lock files go by the URL's spelling.
        let is_plain = in_url.is_none() && text.bytes().all(|byte| byte.is_ascii_graphic());
        let shown = if is_plain { text } else { url.to_string() };
        if url.query().is_some() || self.holds_secret(&shown) {
            self.problem(setting, "its path or query may hold a credential");
            return None;
        }
        url.path_segments_mut().ok()?.pop_if_empty().push("");
        self.found.list.push(Registry { url, kind, credential: in_url.or(credential) });
        Some(shown)
    }

    /// For the registry that takes the public one's place.
    pub fn add_main(
        &mut self,
        setting: &str,
        text: &str,
        kind: Kind,
        credential: Option<Credential>,
    ) -> String {
        self.add(setting, text, kind, credential).unwrap_or_else(unusable)
    }

    /// The login for a URL's host in `.netrc`.
    pub fn netrc(&mut self, url: &str) -> Option<Credential> {
        let text = self.text(self.named_or("NETRC", ".netrc"))?;
        Credential::basic(&netrc::login(&text, Url::parse(url).ok()?.host_str()?)?)
    }

    fn holds_secret(&self, url: &str) -> bool {
        let is_secret = |name: &str| {
            ["TOKEN", "SECRET", "PASSWORD", "KEY"].iter().any(|word| name.ends_with(word))
        };
        let mut secrets = self.environment.vars().filter(|(name, _)| is_secret(name));
        secrets.any(|(_, value)| value.len() >= 12 && url.contains(value))
            || !find_secrets(url.as_bytes()).is_empty()
    }

    pub fn write(&mut self, path: &'static str, text: String) {
        if !text.is_empty() {
            self.found.files.insert(path, text);
        }
    }
}

pub fn unusable() -> String {
    format!("https://{UNUSABLE_HOST}/")
}

pub fn unquoted(text: &str) -> &str {
    let text = text.trim();
    ['"', '\'']
        .iter()
        .find_map(|mark| text.strip_prefix(*mark)?.strip_suffix(*mark))
        .unwrap_or(text)
}
