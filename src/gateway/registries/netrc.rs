//! `.netrc`, which pip, uv and Go read.

use super::reader::unquoted;

/// `user:password` for exactly this host. The `default` entry is for any host, so it is not used.
pub fn login(text: &str, host: &str) -> Option<String> {
    let lines = text.lines().filter(|line| !line.trim_start().starts_with('#'));
    let mut words = lines.flat_map(str::split_whitespace).map(unquoted);
    let (mut is_wanted, mut user, mut password) = (false, "", None);
    while let Some(word) = words.next() {
        match word {
            "machine" | "default" | "macdef" if is_wanted => break,
            "machine" => is_wanted = words.next()?.eq_ignore_ascii_case(host),
            "login" if is_wanted => user = words.next()?,
            "password" if is_wanted => password = words.next(),
            "login" | "password" | "account" => _ = words.next(),
            _ => {}
        }
    }
    Some(format!("{user}:{}", password?))
}
