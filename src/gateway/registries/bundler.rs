//! Bundler's mirrors.

use super::reader::{Reader, unusable};
use super::{Credential, Kind};
use percent_encoding::percent_decode_str;
use serde_json::json;
use std::collections::BTreeMap;
use url::Url;
use yaml_rust2::Yaml;

const MIRROR: &str = "BUNDLE_MIRROR__";

pub fn read(reader: &mut Reader) {
    let usual = reader.named_or("BUNDLE_USER_HOME", ".bundle").map(|home| home.join("config"));
    let file = reader.yaml(reader.var("BUNDLE_USER_CONFIG").map(Into::into).or(usual));
    let (mut settings, blocked) = (BTreeMap::new(), unusable());
    match &file {
        Ok(Yaml::Hash(file)) => {
            settings
                .extend(file.iter().filter_map(|(key, value)| key.as_str().zip(value.as_str())));
        }
        Ok(_) => {}
        Err(()) => _ = settings.insert("BUNDLE_MIRROR__ALL", blocked.as_str()),
    }
    settings.extend(reader.environment.vars().filter(|(name, _)| name.starts_with("BUNDLE_")));
    let is_mirror = |key: &str| key.starts_with(MIRROR) && !key.contains("FALLBACK_TIMEOUT");
    let mut kept = String::new();
    for (key, url) in settings.iter().filter(|(key, _)| is_mirror(key)) {
        let host = Url::parse(url).ok().and_then(|url| url.host_str().map(String::from));
        let login = [Some(url.to_string()), Some(format!("{url}/")), host].into_iter().flatten();
        let login = login.filter_map(|place| settings.get(&*key_of(&place))).next();
        let login = login.and_then(|login| {
            let login = percent_decode_str(login).decode_utf8_lossy();
            Credential::basic(&if login.contains(':') { login.into() } else { format!("{login}:") })
        });
        let url = reader.add_main("Bundler's mirror", url, Kind::Other, login);
        kept += &format!("{key}: {}\n", json!(url));
    }
    if !kept.is_empty() {
        reader.write(".bundle/config", format!("---\n{kept}"));
    }
    settings.get("BUNDLE_SSL_CA_CERT").into_iter().for_each(|file| reader.trust(file));
}

fn key_of(name: &str) -> String {
    format!("BUNDLE_{}", name.replace('.', "__").replace('-', "___").to_uppercase())
}
