//! `pip.conf` and pip's variables.

use super::Kind;
use super::reader::{Reader, unusable};
use configparser::ini::Ini;
use std::collections::BTreeMap;
use std::path::PathBuf;

/// What pip and uv have in common, as a sandbox may see it.
#[derive(Debug, Default, PartialEq)]
pub struct Indexes {
    pub main: Option<String>,
    pub extra: Vec<String>,
    pub find_links: Vec<String>,
    pub trusted_hosts: Vec<String>,
}

impl Indexes {
    pub fn is_empty(&self) -> bool {
        *self == Self::default()
    }
}

pub fn read(reader: &mut Reader) -> Indexes {
    let Ok(settings) = settings(reader) else {
        return Indexes { main: Some(unusable()), ..Indexes::default() };
    };
    let words = |key: &str| settings.get(key).into_iter().flat_map(|list| list.split_whitespace());
    let mut add = |key: &str, url: &str| {
        let login = reader.netrc(url);
        reader.add(&format!("pip's `{key}`"), url, Kind::Python, login)
    };
    let main = words("index-url").next().map(|url| add("index-url", url).unwrap_or_else(unusable));
    let mut list = |key: &str| words(key).filter_map(|url| add(key, url)).collect();
    let (extra, find_links) = (list("extra-index-url"), list("find-links"));
    for (key, value) in &settings {
        let setting = format!("pip's `{key}`");
        match key.as_str() {
            "cert" => reader.trust(value),
            "client-cert" => reader.client_certificate(&setting),
            "proxy" => reader.own_proxy(&setting),
            "keyring-provider" if value != "disabled" => {
                reader.problem(setting, "fullsend reads no keyring")
            }
            _ => {}
        }
    }
    let trusted_hosts = words("trusted-host").map(String::from).collect();
    Indexes { main, extra, find_links, trusted_hosts }
}

pub fn write(reader: &mut Reader, indexes: &Indexes) {
    // uv takes plain http as it is, but pip passes over such an index unless its host is trusted.
    let urls = indexes.main.iter().chain(&indexes.extra).chain(&indexes.find_links);
    let plain = urls.filter_map(|url| url.strip_prefix("http://")?.split('/').next());
    let trusted: Vec<_> = indexes.trusted_hosts.iter().map(String::as_str).chain(plain).collect();
    let keys = [
        ("index-url", indexes.main.clone().unwrap_or_default()),
        ("extra-index-url", indexes.extra.join(" ")),
        ("find-links", indexes.find_links.join(" ")),
        ("trusted-host", trusted.join(" ")),
    ];
    let set = keys.iter().filter(|(_, value)| !value.is_empty());
    let lines: String = set.map(|(key, value)| format!("{key} = {value}\n")).collect();
    if !lines.is_empty() {
        reader.write(".config/pip/pip.conf", format!("[global]\n{lines}"));
    }
}

/// As `pip install` sees them.
fn settings(reader: &mut Reader) -> Result<BTreeMap<String, String>, ()> {
    let named = reader.var("PIP_CONFIG_FILE").map(PathBuf::from);
    let mut files = reader.in_config_dirs("pip/pip.conf");
    files.extend(
        ["/etc/pip.conf", "/Library/Application Support/pip/pip.conf"].map(|it| Some(it.into())),
    );
    if !named.as_ref().is_some_and(|file| file.exists()) {
        files.extend([
            reader.in_home(".pip/pip.conf"),
            reader.in_config_home("pip/pip.conf"),
            reader.in_home("Library/Application Support/pip/pip.conf"),
        ]);
    }
    let site = reader.var("VIRTUAL_ENV").map(PathBuf::from).or_else(|| reader.prefix_of("python3"));
    files.extend([site.map(|prefix| prefix.join("pip.conf")), named]);
    if reader.var("PIP_CONFIG_FILE") == Some("/dev/null") {
        files.clear();
    }
    let mut parsed = Vec::new();
    for file in files {
        parsed.extend(reader.parsed(file, |text| {
            let mut ini = Ini::new();
            ini.set_multiline(true);
            ini.set_inline_comment_symbols(Some(&[]));
            ini.read(text.into()).ok()
        })?);
    }
    let name = |key: &str| key.to_lowercase().replace('_', "-");
    let sections =
        ["global", "install"].map(|section| parsed.iter().filter_map(move |it| it.get(section)));
    let in_files = sections.into_iter().flatten().flatten();
    let in_files = in_files.filter_map(|(key, value)| Some((name(key), value.clone()?)));
    let variables = reader.environment.vars();
    let variables =
        variables.filter_map(|(key, value)| Some((name(key.strip_prefix("PIP_")?), value.into())));
    Ok(in_files.chain(variables).collect())
}
