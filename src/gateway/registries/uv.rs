//! `uv.toml` and uv's variables.

use super::pip::Indexes;
use super::reader::{Reader, unusable};
use super::{Credential, Kind};
use toml::{Table, Value};

/// Each with the key that it stands for. They hold URLs, some of them after `name=`.
const VARIABLES: [(&str, &str); 5] = [
    ("UV_INDEX_URL", "index-url"),
    ("UV_DEFAULT_INDEX", "index-url"),
    ("UV_EXTRA_INDEX_URL", "extra-index-url"),
    ("UV_INDEX", "extra-index-url"),
    ("UV_FIND_LINKS", "find-links"),
];
const COPIED: [&str; 2] = ["index-strategy", "allow-insecure-host"];
const COPIED_OF_INDEX: [&str; 4] = ["name", "default", "explicit", "format"];

#[derive(Default)]
pub struct Settings {
    pub indexes: Indexes,
    file: Table,
}

pub fn read(reader: &mut Reader) -> Settings {
    let mut found = Settings::default();
    let file = merged_files(reader)
        .unwrap_or_else(|()| Table::from_iter([("index-url".to_owned(), Value::from(unusable()))]));
    found.file = without_credentials(reader, &file, &mut found.indexes);
    for (variable, key) in VARIABLES {
        let Some(value) = reader.var(variable) else { continue };
        let separator = if key == "find-links" { "," } else { " " };
        let entries = value.split(separator).filter(|entry| !entry.is_empty());
        let entries = entries.filter_map(|entry| {
            match entry.split_once('=').filter(|(name, _)| !name.contains('/')) {
                Some((name, url)) => {
                    Some(format!("{name}={}", add(reader, key, name, url, &mut found.indexes)?))
                }
                None => add(reader, key, "", entry, &mut found.indexes),
            }
        });
        let value = entries.collect::<Vec<_>>().join(separator);
        if !value.is_empty() {
            reader.found.variables.insert(variable, value);
        }
    }
    for variable in ["UV_INDEX_STRATEGY", "UV_INSECURE_HOST"] {
        reader.found.variables.extend(reader.var(variable).map(|value| (variable, value.into())));
    }
    found
}

/// pip's indexes count for `uv pip` alone, so that they change no `uv.lock`.
pub fn write(reader: &mut Reader, Settings { indexes, mut file }: Settings, pip: &Indexes) {
    if indexes.is_empty() && !pip.is_empty() {
        let mut table =
            Table::from_iter(pip.main.clone().map(|url| ("index-url".into(), url.into())));
        table.insert("extra-index-url".into(), pip.extra.clone().into());
        table.insert("find-links".into(), pip.find_links.clone().into());
        // As pip chooses among indexes.
        table.insert("index-strategy".into(), "unsafe-best-match".into());
        file.insert("pip".into(), table.into());
        file.insert("allow-insecure-host".into(), pip.trusted_hosts.clone().into());
    }
    reader.write(".config/uv/uv.toml", file.to_string());
}

/// The user's keys win over the system's, and the user's lists come first.
fn merged_files(reader: &mut Reader) -> Result<Table, ()> {
    let mut system = reader.in_config_dirs("uv/uv.toml").into_iter().rev().flatten();
    let system = system.find(|file| file.is_file()).unwrap_or("/etc/uv/uv.toml".into());
    let files = match reader.var("UV_CONFIG_FILE") {
        _ if reader.var("UV_NO_CONFIG").is_some() => Vec::new(),
        Some(named) => vec![Some(named.into())],
        None => vec![reader.in_config_home("uv/uv.toml"), Some(system)],
    };
    let mut merged = Table::new();
    for file in files {
        for (key, value) in
            reader.parsed(file, |text| text.parse::<Table>().ok())?.unwrap_or_default()
        {
            match (merged.get_mut(&key), value) {
                (Some(Value::Array(first)), Value::Array(rest)) => first.extend(rest),
                (Some(_), _) => {}
                (None, value) => drop(merged.insert(key, value)),
            }
        }
    }
    Ok(merged)
}

fn without_credentials(reader: &mut Reader, table: &Table, indexes: &mut Indexes) -> Table {
    let mut kept = Table::new();
    for (key, value) in table {
        let value = match (key.as_str(), value) {
            ("pip", Value::Table(pip)) => Some(without_credentials(reader, pip, indexes).into()),
            ("index-url", Value::String(url)) => {
                add(reader, key, "", url, indexes).map(Value::from)
            }
            ("extra-index-url" | "find-links", Value::Array(urls)) => {
                let urls =
                    urls.iter().filter_map(|url| add(reader, key, "", url.as_str()?, indexes));
                Some(urls.collect::<Vec<_>>().into())
            }
            ("index", Value::Array(list)) => {
                let list = list.iter().filter_map(|it| index(reader, it.as_table()?, indexes));
                Some(list.collect::<Vec<_>>().into())
            }
            ("keyring-provider", provider) if provider.as_str() != Some("disabled") => {
                reader.problem("uv's `keyring-provider`", "fullsend reads no keyring");
                None
            }
            (key, value) => COPIED.contains(&key).then(|| value.clone()),
        };
        kept.extend(value.map(|value| (key.clone(), value)));
    }
    kept
}

fn index(reader: &mut Reader, index: &Table, indexes: &mut Indexes) -> Option<Table> {
    let is = |key: &str| index.get(key).and_then(Value::as_bool) == Some(true);
    let text = |key: &str| index.get(key).and_then(Value::as_str);
    let key = match text("format") {
        _ if is("explicit") => "index",
        _ if is("default") => "index-url",
        Some("flat") => "find-links",
        _ => "extra-index-url",
    };
    let url = add(reader, key, text("name").unwrap_or_default(), text("url")?, indexes)?;
    let mut kept = index.clone();
    kept.retain(|key, _| COPIED_OF_INDEX.contains(&key));
    kept.insert("url".into(), url.into());
    Some(kept)
}

fn add(
    reader: &mut Reader,
    key: &str,
    name: &str,
    url: &str,
    indexes: &mut Indexes,
) -> Option<String> {
    let name = name.to_uppercase().replace(|c: char| !c.is_ascii_alphanumeric(), "_");
    let [user, password] =
        ["USERNAME", "PASSWORD"].map(|part| reader.var(&format!("UV_INDEX_{name}_{part}")));
    let login = match user.or(password) {
        Some(_) => Credential::basic(&[user, password].map(Option::unwrap_or_default).join(":")),
        None => reader.netrc(url),
    };
    let url = reader.add("An index of uv's", url, Kind::Python, login);
    match key {
        "index-url" => return Some(indexes.main.insert(url.unwrap_or_else(unusable)).clone()),
        "extra-index-url" => indexes.extra.extend(url.clone()),
        "find-links" => indexes.find_links.extend(url.clone()),
        _ => {}
    }
    url
}
