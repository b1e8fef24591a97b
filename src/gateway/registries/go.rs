//! `go env`.

use super::Kind;
use super::reader::Reader;

const COPIED: [&str; 5] = ["GOPRIVATE", "GONOPROXY", "GONOSUMDB", "GOSUMDB", "GOINSECURE"];

pub fn read(reader: &mut Reader) {
    let on_macos = reader.in_home("Library/Application Support/go/env").filter(|it| it.is_file());
    let file = match reader.var("GOENV") {
        Some("off") => None,
        Some(named) => Some(named.into()),
        None => on_macos.or_else(|| reader.in_config_home("go/env")),
    };
    let (text, environment) = (reader.text(file).unwrap_or_default(), reader.environment);
    let get = |name: &str| {
        let in_file =
            text.lines().rev().find_map(|line| line.strip_prefix(name)?.strip_prefix('='));
        environment.var(name).or(in_file).map(str::trim).filter(|value| !value.is_empty())
    };
    let mut kept = String::new();
    if let Some(list) = get("GOPROXY") {
        let proxies: String =
            list.split_inclusive([',', '|']).map(|it| proxy(reader, it)).collect();
        kept += &format!("GOPROXY={proxies}\n");
    }
    for name in COPIED {
        // The checksum database may be given with a URL.
        match get(name) {
            Some(value) if value.contains('@') => reader.problem(name, "it may hold a credential"),
            Some(value) => kept += &format!("{name}={value}\n"),
            None => {}
        }
    }
    if get("GONOPROXY").or(get("GOPRIVATE")).is_some_and(|direct| direct != "none") {
        let setting = "A login for the modules in GOPRIVATE or GONOPROXY";
        reader.problem(setting, "git fetches them there, and has none");
    }
    reader.write(".config/go/env", kept);
}

/// `entry` ends with the mark that says when the next is tried.
fn proxy(reader: &mut Reader, entry: &str) -> String {
    let (url, mark) = entry.split_at(entry.trim_end_matches([',', '|']).len());
    let url = match url.trim() {
        "" | "direct" | "off" => return entry.into(),
        url if url.contains("://") => url.to_owned(),
        host => format!("https://{host}"),
    };
    let login = reader.netrc(&url);
    reader.add_main("GOPROXY", &url, Kind::Other, login) + mark
}
