//! `.npmrc`, which npm, pnpm, Bun and Yarn 1 read.

use super::reader::{Reader, unquoted};
use super::{Credential, Kind};
use base64::Engine;
use base64::engine::general_purpose::STANDARD;
use std::collections::{BTreeMap, BTreeSet};
use std::path::PathBuf;
use url::Url;

const LOGIN_KEYS: [&str; 3] = ["_authToken", "_auth", "_password"];
/// These say how a registry is used, and hold no secret.
const COPIED: [&str; 3] =
    ["strict-ssl", "replace-registry-host", "omit-lockfile-registry-resolved"];

type Settings = BTreeMap<String, String>;

/// Gives the registries by their scopes, of which the empty one is for all other packages.
pub fn read(reader: &mut Reader) -> BTreeMap<String, String> {
    let settings = settings(reader);
    let (mut scopes, mut npmrc) = (BTreeMap::new(), String::new());
    // Old files have a login that names no registry.
    let mut unscoped = login(reader, &settings, "");
    for (key, value) in &settings {
        let setting = format!("npm's `{key}`");
        let scope = key.strip_prefix('@').and_then(|key| key.strip_suffix(":registry"));
        match key.rsplit(':').next().unwrap_or_default() {
            "registry" if scope.is_some() || key == "registry" => {
                let credential = unscoped.take_if(|_| scope.is_none());
                let url = reader.add_main(&setting, value, Kind::Other, credential);
                npmrc += &format!("{key}={url}\n");
                scopes.insert(scope.unwrap_or_default().to_owned(), url);
            }
            "cafile" => {
                let file = reader.expand(&setting, value);
                file.iter().for_each(|file| reader.trust(file));
            }
            "ca" | "ca[]" => {
                let pem = value.replace("\\n", "\n") + "\n";
                reader.found.certificates += &crate::sandbox::certificates_in(pem.as_bytes());
            }
            "certfile" | "cert" => reader.client_certificate(&setting),
            "proxy" | "https-proxy" => reader.own_proxy(&setting),
            "tokenHelper" => reader.problem(setting, "fullsend runs no credential helper"),
            _ if COPIED.contains(&&**key) => npmrc += &format!("{key}={value}\n"),
            _ => {}
        }
    }
    if unscoped.is_some() {
        reader.problem("npm's login", "it names no registry, which `npm config fix` mends");
    }
    if let Some(url) = reader.var("COREPACK_NPM_REGISTRY") {
        let token = reader.var("COREPACK_NPM_TOKEN").and_then(Credential::bearer);
        let url = reader.add_main("COREPACK_NPM_REGISTRY", url, Kind::Other, token);
        reader.found.variables.insert("COREPACK_NPM_REGISTRY", url);
    }
    // A login counts by itself too, since the project's own file may name its registry.
    let logins = settings.keys().filter_map(|key| key.rsplit_once(':'));
    let logins = logins.filter(|(place, key)| place.starts_with("//") && LOGIN_KEYS.contains(key));
    for place in logins.map(|(place, _)| place).collect::<BTreeSet<_>>() {
        if let Some(credential) = login(reader, &settings, &format!("{place}:")) {
            add_login(reader, "A login of npm's", place, credential);
        }
    }
    reader.write(".npmrc", npmrc);
    scopes
}

/// `place` may lack its scheme, as in `//host/path/`.
pub fn add_login(reader: &mut Reader, setting: &str, place: &str, credential: Credential) {
    let plain = Url::parse(&format!("http:{place}")).ok();
    let is_plain = plain.is_some_and(|plain| {
        reader.found.list.iter().any(|known| known.url.origin() == plain.origin())
    });
    let scheme = if is_plain { "http:" } else { "https:" };
    let url = if place.starts_with("//") { format!("{scheme}{place}") } else { place.into() };
    reader.add(setting, &url, Kind::Other, Some(credential));
}

fn login(reader: &mut Reader, settings: &Settings, prefix: &str) -> Option<Credential> {
    let mut get = |key: &str| {
        reader.expand(&format!("npm's `{prefix}{key}`"), settings.get(&format!("{prefix}{key}"))?)
    };
    if let Some(token) = get("_authToken") {
        return Credential::bearer(&token);
    }
    if let Some(login) = get("_auth") {
        return Credential::authorization(&format!("Basic {login}"));
    }
    let password = STANDARD.decode(get("_password")?).ok()?;
    Credential::basic(&format!("{}:{}", get("username")?, String::from_utf8_lossy(&password)))
}

fn settings(reader: &mut Reader) -> Settings {
    let variables = reader.environment.vars().filter_map(|(name, value)| {
        let (prefix, key) = name.split_at_checked("npm_config_".len())?;
        let key = match key {
            _ if key.starts_with("//") => key.to_owned(),
            _ if key.eq_ignore_ascii_case("_authtoken") => "_authToken".into(),
            _ if key.starts_with('_') => key.to_lowercase(),
            _ => key.to_lowercase().replace('_', "-"),
        };
        prefix.eq_ignore_ascii_case("npm_config_").then(|| (key, value.to_owned()))
    });
    let variables: Settings = variables.collect();
    let named = |key: &str| variables.get(key).map(PathBuf::from);
    let prefix = named("prefix").or_else(|| reader.prefix_of("node"));
    let files = [
        Some("/etc/npmrc".into()),
        named("globalconfig").or(prefix.map(|prefix| prefix.join("etc/npmrc"))),
        reader.in_config_home("pnpm/rc"),
        named("userconfig").or_else(|| reader.in_home(".npmrc")),
    ];
    let mut settings = Settings::new();
    for text in files.into_iter().filter_map(|file| reader.text(file)) {
        let lines = text.lines().filter(|line| !line.trim_start().starts_with([';', '#']));
        for (key, value) in lines.filter_map(|line| line.split_once('=')) {
            let uncommented = [" ;", " #"].iter().find_map(|mark| value.split_once(mark));
            let (key, value) = (unquoted(key), unquoted(uncommented.map_or(value, |it| it.0)));
            let entry: &mut String = settings.entry(key.into()).or_default();
            *entry = if key.ends_with("[]") { format!("{entry}\n{value}") } else { value.into() };
        }
    }
    settings.extend(variables);
    settings.retain(|_, value| !matches!(value.as_str(), "" | "null"));
    settings
}
