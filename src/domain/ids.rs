//! Names of repositories, items and commits.

use serde::{Deserialize, Serialize};
use std::fmt;
use std::hash::{Hash, Hasher};
use std::str::FromStr;

/// An issue's or a pull request's number.
pub type Number = u64;

/// `owner/repo`. Like GitHub, it ignores letter case in comparisons.
#[derive(Debug, Clone, Eq, Serialize, Deserialize)]
#[serde(try_from = "String", into = "String")]
pub struct RepoName {
    path: String,
    host: Option<Box<RepoHost>>,
}

/// What is kept of the URL that a repository was named by.
#[derive(Debug, Clone, PartialEq, Eq)]
pub struct RepoHost {
    /// In lower case, without a user or a port.
    pub name: String,
    pub port: Option<u16>,
    /// Then `name` may be an alias.
    pub is_ssh: bool,
    /// The whole path, which on a server under a sub-path starts with that.
    path: String,
}

impl RepoHost {
    fn new(authority: &str, path: &str, is_ssh: bool) -> Box<Self> {
        let host = authority.rsplit('@').next().unwrap_or_default();
        let (name, port) =
            host.rsplit_once(':').filter(|_| !host.ends_with(']')).unwrap_or((host, ""));
        Box::new(Self {
            name: name.trim_end_matches('.').to_lowercase(),
            port: port.parse().ok(),
            is_ssh,
            path: path.split(['?', '#']).next().unwrap_or_default().trim_matches('/').into(),
        })
    }
}

/// `owner/repo` from the start of a path.
fn owner_and_name(path: &str) -> Option<String> {
    let mut parts = path.split('/').map(str::trim);
    let (owner, name) = (parts.next()?, parts.next()?);
    let name = name.strip_suffix(".git").unwrap_or(name);
    let valid = |part: &str| {
        !matches!(part, "" | "." | "..")
            && part.chars().all(|c| c.is_ascii_alphanumeric() || "-_.".contains(c))
    };
    (valid(owner) && valid(name)).then(|| format!("{owner}/{name}"))
}

impl RepoName {
    /// It is kept until the configuration has checked it, and counts in no comparison.
    pub fn host(&self) -> Option<&RepoHost> {
        self.host.as_deref()
    }

    pub fn without_host(&self) -> Self {
        Self { path: self.path.clone(), host: None }
    }

    /// The sub-path and the repository, if its URL ends with the repository.
    pub fn split_url(&self) -> Option<(&str, Self)> {
        let path = &self.host()?.path;
        let sub_path = &path[..path.rmatch_indices('/').nth(1).map_or(0, |(at, _)| at + 1)];
        Some((sub_path, self.below(sub_path)?))
    }

    /// What its URL names on a server under `sub_path`, which is empty or like `git/`.
    pub fn below(&self, sub_path: &str) -> Option<Self> {
        let path = owner_and_name(self.host()?.path.strip_prefix(sub_path)?)?;
        Some(Self { path, host: self.host.clone() })
    }

    pub fn as_str(&self) -> &str {
        &self.path
    }

    pub fn owner(&self) -> &str {
        self.path.split('/').next().unwrap_or_default()
    }
}

impl FromStr for RepoName {
    type Err = String;

    /// Takes `owner/repo` or any web or clone URL of the repository.
    fn from_str(input: &str) -> Result<Self, String> {
        let text = input.trim();
        let bare = text.trim_matches('/');
        let is_pair = bare.matches('/').count() == 1;
        let host = match (text.split_once("://"), text.split_once(':')) {
            (Some((scheme, rest)), _) => {
                let (authority, path) = rest.split_once('/').unwrap_or((rest, ""));
                Some(RepoHost::new(authority, path, scheme.contains("ssh")))
            }
            (None, Some((host, path))) if host.contains('@') => {
                Some(RepoHost::new(host, path, true))
            }
            // A host without its scheme. On Gitea an account's name can have a dot too.
            _ => text
                .split_once('/')
                .filter(|(host, _)| host.contains('.') && (!is_pair || *host == "github.com"))
                .map(|(host, path)| RepoHost::new(host, path, false)),
        };
        let path = host.as_ref().map(|host| &*host.path).or(is_pair.then_some(bare));
        match path.and_then(owner_and_name) {
            Some(path) => Ok(Self { path, host }),
            None => Err(format!("{input:?} is not a repository: write OWNER/REPO or its URL")),
        }
    }
}

impl TryFrom<String> for RepoName {
    type Error = String;

    fn try_from(text: String) -> Result<Self, String> {
        text.parse()
    }
}

impl From<RepoName> for String {
    fn from(name: RepoName) -> Self {
        let Some(host) = name.host else { return name.path };
        let scheme = if host.is_ssh { "ssh" } else { "https" };
        let port = host.port.map(|port| format!(":{port}")).unwrap_or_default();
        format!("{scheme}://{}{port}/{}", host.name, host.path)
    }
}

impl PartialEq for RepoName {
    fn eq(&self, other: &Self) -> bool {
        self.path.eq_ignore_ascii_case(&other.path)
    }
}

impl Hash for RepoName {
    fn hash<H: Hasher>(&self, state: &mut H) {
        self.path.to_ascii_lowercase().hash(state);
    }
}

impl fmt::Display for RepoName {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.pad(&self.path)
    }
}

/// An item as a person names it: `owner/repo#12`, a URL, or a bare number.
#[derive(Debug, Clone, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub struct ItemRef {
    pub repo: Option<RepoName>,
    pub number: Number,
}

impl FromStr for ItemRef {
    type Err = String;

    fn from_str(input: &str) -> Result<Self, String> {
        let text = input.trim();
        let in_url = ["/issues/", "/pull/", "/pulls/"].iter().find_map(|kind| {
            let (repo, rest) = text.rsplit_once(kind)?;
            let number = rest.split(['/', '#', '?']).next()?;
            number.trim().parse::<u32>().is_ok().then_some((repo, number))
        });
        let (repo, number) = in_url.or_else(|| text.rsplit_once('#')).unwrap_or(("", text));
        let mistake =
            || format!("{input:?} is not an item: write OWNER/REPO#12, its URL or its number");
        let number: u32 = number.trim().parse().map_err(|_| mistake())?;
        let repo = match repo {
            "" => None,
            name => Some(name.parse().map_err(|_| mistake())?),
        };
        Ok(Self { repo, number: number.into() })
    }
}

impl fmt::Display for ItemRef {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let repo = self.repo.as_ref().map_or("", RepoName::as_str);
        write!(f, "{repo}#{}", self.number)
    }
}

/// A commit's full id.
#[derive(Debug, Clone, Default, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
#[serde(transparent)]
pub struct Sha(pub String);

impl Sha {
    pub fn as_str(&self) -> &str {
        &self.0
    }

    pub fn short(&self) -> &str {
        self.0.get(..7).unwrap_or(&self.0)
    }

    /// Whether `typed` is this id or an abbreviation of at least seven digits.
    pub fn is_named_by(&self, typed: &str) -> bool {
        let typed = typed.trim().to_ascii_lowercase();
        typed.len() >= 7 && self.0.starts_with(&typed)
    }
}

impl fmt::Display for Sha {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.pad(&self.0)
    }
}

/// Names a run within its item, such as `triage-1` or `review-2-3`. Safe as a file name.
pub type RunKey = String;
