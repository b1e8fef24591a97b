//! Yarn 1's `.yarnrc`, and the `.yarnrc.yml` of later versions.

use super::npm::add_login;
use super::reader::{Reader, unquoted, unusable};
use super::{Credential, Kind};
use serde_json::json;
use std::collections::BTreeMap;
use url::Url;
use yaml_rust2::Yaml;

const SETTING: &str = "A registry in .yarnrc.yml";
const NO_SERVER: &str = "its login has no `npmRegistryServer` beside it";

/// `npm` holds npm's registries by their scopes. They count where Yarn has none of its own.
pub fn read(reader: &mut Reader, npm: &BTreeMap<String, String>) {
    read_classic(reader);
    let mut scopes = npm.clone();
    let file = reader.yaml(reader.in_home(".yarnrc.yml")).unwrap_or_else(|()| {
        scopes.insert(String::new(), unusable());
        Yaml::Null
    });
    let server = reader.var("YARN_NPM_REGISTRY_SERVER").or(file["npmRegistryServer"].as_str());
    let token = reader.var("YARN_NPM_AUTH_TOKEN").and_then(Credential::bearer);
    let credential = token.or_else(|| login(reader, &file));
    match server {
        Some(url) => {
            scopes.insert(String::new(), reader.add_main(SETTING, url, Kind::Other, credential));
        }
        None if credential.is_some() => reader.problem(SETTING, NO_SERVER),
        None => {}
    }
    for (scope, settings) in entries(&file["npmScopes"]) {
        let credential = login(reader, settings);
        match settings["npmRegistryServer"].as_str() {
            Some(url) => {
                scopes.insert(scope.into(), reader.add_main(SETTING, url, Kind::Other, credential));
            }
            None if credential.is_some() => reader.problem(SETTING, NO_SERVER),
            None => {}
        }
    }
    for (place, settings) in entries(&file["npmRegistries"]) {
        login(reader, settings).into_iter().for_each(|it| add_login(reader, SETTING, place, it));
    }
    for key in ["httpsCaFilePath", "caFilePath"] {
        file[key].as_str().into_iter().for_each(|file| reader.trust(file));
    }
    reader.write(".yarnrc.yml", yarnrc(scopes));
}

/// JSON strings, lists and maps are YAML too.
fn yarnrc(mut scopes: BTreeMap<String, String>) -> String {
    let urls = scopes.values().filter_map(|url| Url::parse(url).ok());
    let plain = urls.filter(|url| url.scheme() == "http");
    let plain: Vec<_> = plain.filter_map(|url| url.host_str().map(String::from)).collect();
    let mut text = String::new();
    if let Some(url) = scopes.remove("") {
        text += &format!("npmRegistryServer: {}\n", json!(url));
    }
    if !scopes.is_empty() {
        let scopes = scopes.iter().map(|(scope, url)| (scope, json!({"npmRegistryServer": url})));
        text += &format!("npmScopes: {}\n", json!(scopes.collect::<BTreeMap<_, _>>()));
    }
    if !plain.is_empty() {
        text += &format!("unsafeHttpWhitelist: {}\n", json!(plain));
    }
    text
}

fn entries(map: &Yaml) -> impl Iterator<Item = (&str, &Yaml)> {
    map.as_hash().into_iter().flatten().filter_map(|(key, value)| Some((key.as_str()?, value)))
}

fn login(reader: &mut Reader, settings: &Yaml) -> Option<Credential> {
    let mut get = |key: &str| reader.expand(&format!("Yarn's `{key}`"), settings[key].as_str()?);
    if let Some(token) = get("npmAuthToken") {
        return Credential::bearer(&token);
    }
    match get("npmAuthIdent")? {
        login if login.contains(':') => Credential::basic(&login),
        encoded => Credential::authorization(&format!("Basic {encoded}")),
    }
}

fn read_classic(reader: &mut Reader) {
    let text = reader.text(reader.in_home(".yarnrc")).unwrap_or_default();
    let lines = text.lines().filter(|line| !line.starts_with('#'));
    let lines = lines.filter_map(|line| line.trim().split_once(' '));
    let mut settings: BTreeMap<_, _> =
        lines.map(|(key, url)| (unquoted(key), unquoted(url))).collect();
    settings.extend(reader.var("YARN_REGISTRY").map(|url| ("registry", url)));
    settings.retain(|key, _| {
        *key == "registry" || (key.starts_with('@') && key.ends_with(":registry"))
    });
    let lines = settings.into_iter().map(|(key, url)| {
        let url = reader.add_main("A registry in .yarnrc", url, Kind::Other, None);
        format!("{} {}\n", json!(key), json!(url))
    });
    let yarnrc = lines.collect();
    reader.write(".yarnrc", yarnrc);
}
