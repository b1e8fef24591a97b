//! Cargo's source replacement and named registries.

use super::reader::{Reader, unusable};
use super::{Credential, Kind};
use std::collections::BTreeMap;
use toml::{Table, Value};

/// Cargo asks for a token of its own before it reads a registry that wants one.
const STAND_IN_TOKEN: &str = "added-by-the-proxy";

pub fn read(reader: &mut Reader) {
    let mut kept = Table::new();
    let config = file(reader, "config").unwrap_or_else(|()| {
        toml::toml! {
            [source.crates-io]
            replace-with = "unusable"
            [source.unusable]
            directory = ""
        }
    });
    let (registries, tokens) = registries(reader, &config);
    let sources =
        tables(&config, "source").map(|(name, it)| (name.clone(), source(reader, name, it).into()));
    kept.insert("source".into(), Value::Table(sources.collect()));
    kept.insert("registries".into(), registries.into());
    kept.retain(|_, table| table.as_table().is_some_and(|table| !table.is_empty()));
    if !tokens.is_empty() {
        kept.extend(toml::toml! { [registry] global-credential-providers = ["cargo:token"] });
        let credentials = Table::from_iter([("registries".to_owned(), Value::Table(tokens))]);
        reader.write(".cargo/credentials.toml", credentials.to_string());
    }
    let http = |key: &str| config.get("http")?.get(key)?.as_str();
    http("cainfo").into_iter().for_each(|file| reader.trust(file));
    http("proxy").into_iter().for_each(|_| reader.own_proxy("Cargo's `http.proxy`"));
    reader.write(".cargo/config.toml", kept.to_string());
}

/// The old name, without the extension, wins.
fn file(reader: &mut Reader, name: &str) -> Result<Table, ()> {
    let Some(home) = reader.named_or("CARGO_HOME", ".cargo") else { return Ok(Table::new()) };
    let path = Some(home.join(name)).filter(|old| old.is_file());
    let path = path.unwrap_or_else(|| home.join(format!("{name}.toml")));
    Ok(reader.parsed(Some(path), |text| text.parse().ok())?.unwrap_or_default())
}

fn tables<'a>(
    file: &'a Table,
    key: &str,
) -> impl Iterator<Item = (&'a String, &'a Table)> + use<'a> {
    let entries = file.get(key).and_then(Value::as_table).into_iter().flatten();
    entries.filter_map(|(name, table)| Some((name, table.as_table()?)))
}

/// The `[registries]` of the configuration, and those of the credentials.
fn registries(reader: &mut Reader, config: &Table) -> (Table, Table) {
    let credentials = file(reader, "credentials").unwrap_or_default();
    let variable = |name: &str, key: &str| {
        format!("CARGO_REGISTRIES_{}_{key}", name.to_uppercase().replace('-', "_"))
    };
    let value = |file: &Table, name: &str, key: &str| {
        Some(file.get("registries")?.get(name)?.get(key)?.as_str()?.to_owned())
    };
    let named = tables(config, "registries").chain(tables(&credentials, "registries"));
    let mut indexes: BTreeMap<_, _> =
        named.map(|(name, _)| (name.clone(), value(config, name, "index"))).collect();
    indexes.remove("crates-io");
    for (key, url) in reader.environment.vars() {
        let Some(name) =
            key.strip_prefix("CARGO_REGISTRIES_").and_then(|it| it.strip_suffix("_INDEX"))
        else {
            continue;
        };
        let known = indexes.keys().find(|known| variable(known, "INDEX") == key).cloned();
        // The variable does not tell which spelling a manifest uses.
        let spellings = [name.to_lowercase(), name.to_lowercase().replace('_', "-")];
        for name in known.map_or(spellings.to_vec(), |known| vec![known]) {
            indexes.insert(name, Some(url.into()));
        }
    }
    let (mut kept, mut tokens) = (Table::new(), Table::new());
    for (name, index) in indexes {
        let setting = format!("Cargo's registry `{name}`");
        let Some(index) = index else {
            reader.problem(setting, "its `index` is not in your own configuration");
            continue;
        };
        let token = reader.var(&variable(&name, "TOKEN")).map(String::from);
        let token = token.or(value(&credentials, &name, "token")).or(value(config, &name, "token"));
        let has_provider =
            config.get("registries").and_then(|all| all.get(&name)?.get("credential-provider"));
        if token.is_none() && has_provider.is_some() {
            reader.problem(&setting, "fullsend runs no credential provider, and found no token");
        }
        if token.is_some() {
            tokens.insert(name.clone(), toml::toml! { token = STAND_IN_TOKEN }.into());
        }
        let index =
            add(reader, &setting, &index, token.as_deref().and_then(Credential::authorization));
        kept.insert(name, toml::toml! { index = index }.into());
    }
    (kept, tokens)
}

fn source(reader: &mut Reader, name: &str, source: &Table) -> Table {
    let (setting, mut kept) = (format!("Cargo's source `{name}`"), Table::new());
    for (key, value) in
        source.iter().filter_map(|(key, value)| Some((key.as_str(), value.as_str()?)))
    {
        let (key, value) = match key {
            "replace-with" | "branch" | "tag" | "rev" => (key, value.into()),
            "registry" | "git" => (key, add(reader, &setting, value, None)),
            "directory" | "local-registry" => {
                reader.problem(&setting, "a sandbox does not see that folder");
                ("registry", format!("sparse+{}{name}/", unusable()))
            }
            _ => continue,
        };
        kept.insert(key.into(), value.into());
    }
    kept
}

/// A token is for a sparse index. One in git is read without it.
fn add(reader: &mut Reader, setting: &str, index: &str, token: Option<Credential>) -> String {
    match index.strip_prefix("sparse+") {
        Some(url) => format!("sparse+{}", reader.add_main(setting, url, Kind::Cargo, token)),
        None => {
            let has_login =
                url::Url::parse(index).is_ok_and(|url| Credential::in_url(&url).is_some());
            if token.is_some() || has_login {
                reader
                    .problem(format!("The login of {setting}"), "only a sparse index can have one");
            }
            reader.add_main(setting, index, Kind::Other, None)
        }
    }
}
